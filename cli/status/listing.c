#include "cli/status/listing.h"

#include "cli/columns/typesetter.h"
#include "cli/command/logins.h"
#include "cli/command/report.h"
#include "schemas/base/text.h"
#include "schemas/values/hostlist.h"
#include "schemas/values/job_name.h"
#include "schemas/values/timestamp.h"
#include "schemas/wire/wire.h"

#include <grp.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

int read_letter_format(const char *text, void *field, const struct option_parser *parser,
                       struct error *error)
{
    *(struct format_choice *)field = (struct format_choice){ text, layout_parse_letters };
    return 0;
}

int read_named_format(const char *text, void *field, const struct option_parser *parser,
                      struct error *error)
{
    *(struct format_choice *)field = (struct format_choice){ text, layout_parse_names };
    return 0;
}

static void *with_room(struct arena *arena, const void *items, size_t count, size_t more,
                       size_t size)
{
    void *larger = arena_alloc(arena, count + more + 1, size);
    return count ? memcpy(larger, items, count * size) : larger;
}

static int find_user(const char *name, uint32_t *id, struct error *error)
{
    if (!login_uid(name, id))
        return fail(error, ERROR_CODE_USER, "%s; give a login name or a uid", name);
    return 0;
}

static int find_group(const char *name, uint32_t *id, struct error *error)
{
    const struct group *group = getgrnam(name);
    if (group)
        *id = group->gr_gid;
    else if (text_to_u32(name, 0, UINT32_MAX, id, error) < 0)
        return fail(error, ERROR_CODE_INVALID, "Invalid group id: %s; give a group or a gid", name);
    return 0;
}

static int read_ids(const char *text, struct id_list *list,
                    int (*find)(const char *, uint32_t *, struct error *), struct arena *arena,
                    struct error *error)
{
    size_t count;
    const char **words = text_split(arena, text, ',', &count);
    list->ids = with_room(arena, list->ids, list->count, count, sizeof *list->ids);
    for (size_t i = 0; i < count; i++) {
        uint32_t *id = &list->ids[list->count++];
        if (find(words[i], id, error) < 0)
            return -1;
    }
    return 0;
}

int read_users(const char *text, void *field, const struct option_parser *parser,
               struct error *error)
{
    return read_ids(text, field, find_user, parser->arena, error);
}

int read_groups(const char *text, void *field, const struct option_parser *parser,
                struct error *error)
{
    return read_ids(text, field, find_group, parser->arena, error);
}

int read_me(const char *text, void *field, const struct option_parser *parser, struct error *error)
{
    struct id_list *list = field;
    list->ids = with_room(parser->arena, list->ids, list->count, 1, sizeof *list->ids);
    list->ids[list->count++] = login_own(parser->arena).uid;
    return 0;
}

int read_job_states(const char *text, void *field, const struct option_parser *parser,
                    struct error *error)
{
    size_t count;
    const char **words = text_split(parser->arena, text, ',', &count);
    struct state_list list = { .states = ARENA_NEW(parser->arena, enum job_state, count + 1) };
    uint64_t seen = 0;
    for (size_t i = 0; i < count; i++) {
        const struct wire_value *state = wire_enum_parse(&job_state_enum, words[i]);
        if (text_equal_nocase(words[i], "all"))
            list.all = true;
        else if (!state)
            return fail(error, ERROR_CODE_INVALID,
                        "Invalid job state specified: %s; use a name such as RUNNING, a code such "
                        "as R, or all",
                        words[i]);
        else if (!(seen >> state->number & 1)) {
            seen |= 1ULL << state->number;
            list.states[list.count++] = state->number;
        }
    }
    if (list.all)
        list.count = 0;
    *(struct state_list *)field = list;
    return 0;
}

int read_job_refs(const char *text, void *field, const struct option_parser *parser,
                  struct error *error)
{
    struct ref_list *list = field, more;
    if (job_refs_parse(text, parser->arena, &more.refs, &more.count, error) < 0)
        return -1;
    list->refs = with_room(parser->arena, list->refs, list->count, more.count, sizeof *more.refs);
    for (size_t i = 0; i < more.count; i++)
        list->refs[list->count++] = more.refs[i];
    return 0;
}

int read_jobs(const char *text, void *field, const struct option_parser *parser,
              struct error *error)
{
    struct chosen_jobs *jobs = field;
    jobs->list_follows |= !text;
    return text ? read_job_refs(text, &jobs->list, parser, error) : 0;
}

int read_job_operands(const struct option_parser *parser, struct chosen_jobs *jobs, char **operands,
                      struct error *error)
{
    for (; *operands; operands++) {
        if (!jobs->list_follows)
            return fail(error, ERROR_CODE_INVALID,
                        "Unrecognized option: %s; name jobs with -j, and see %s --help", *operands,
                        command_name);
        if (read_job_refs(*operands, &jobs->list, parser, error) < 0)
            return -1;
    }
    return 0;
}

int listing_read_options(const struct option_parser *parser, struct listing_options *options,
                         int argc, char **argv, struct error *error)
{
    if (options_parse_variables(parser, error) < 0)
        return -1;
    struct format_choice from_variable = options->format;
    options->format.text = NULL;
    int first = options_parse(parser, argc, argv, error);
    if (!options->format.text && !options->is_long)
        options->format = from_variable;
    return first;
}

int listing_parse_format(const struct listing_options *options, const char *default_format,
                         const struct column_table *table, struct layout *layout,
                         struct arena *arena, struct error *error)
{
    if (options->format.text)
        return options->format.parse(layout, table, options->format.text, arena, error);
    return layout_parse_letters(layout, table, default_format, arena, error);
}

void listing_print_title(const struct listing_options *options, const char *cluster)
{
    if (options->no_header)
        return;
    if (options->is_long || options->interval) {
        char date[64];
        time_t now = timestamp_now();
        struct tm local;
        if (localtime_r(&now, &local) && strftime(date, sizeof date, "%a %b %d %T %Y", &local))
            puts(date);
    }
    clusters_print_title(cluster, &options->clusters);
}

void listing_print_part_title(const struct listing_options *options, const struct source *source)
{
    if (!options->no_header && source != source->canvass->sources[0])
        putchar('\n');
    listing_print_title(options, source->cluster);
}

static const void *row_at(struct row_set rows, size_t position)
{
    return (const char *)rows.rows + position * rows.row_size;
}

void listing_print(const struct listing_options *options, struct layout *layout,
                   const struct sort_order *order, struct row_set rows)
{
    OWNED(typesetter_release) struct typesetter typesetter = { .layout = layout, .order = order };
    const struct line **lines = ARENA_NEW(&typesetter.lines, const struct line *, rows.count + 1);
    for (size_t i = 0; i < rows.count; i++)
        lines[i] = typesetter_set(&typesetter, row_at(rows, i));
    typesetter_print(&typesetter, lines, rows.count, !options->no_header);
}

void listing_print_document(const struct listing_options *options, const char *key,
                            const char *cluster, json_t *(*row_json)(const void *row),
                            const struct sort_order *order, struct row_set rows)
{
    SCOPED_ARENA(arena);
    const size_t *positions = sort_rows(order, rows.rows, rows.count, rows.row_size, &arena);
    struct document document = { .notation = options->notation, .key = key };
    for (size_t i = 0; i < rows.count; i++)
        document_add(&document, row_json(row_at(rows, positions[i])));
    document_end(&document, cluster);
}

int listing_repeat(const struct listing_options *options, int (*show)(void *context), void *context)
{
    for (;;) {
        int status = show(context);
        if (status != 0 || !options->interval)
            return status;
        putchar('\n');
        if (fflush(stdout) != 0)
            return 1;
        sleep(options->interval);
    }
}

int report_load_failure(const char *what, const struct error *error)
{
    report_bare("slurm_load_%s error: %s", what, error->message);
    return 1;
}

int read_all_clusters(const char *text, void *field, const struct option_parser *parser,
                      struct error *error)
{
    return read_words("all", field, parser, error);
}

int read_past_moment(const char *text, void *field, const struct option_parser *parser,
                     struct error *error)
{
    struct moment *moment = field;
    moment->set = true;
    return timestamp_parse(text, timestamp_now(), TIMESTAMP_PAST, &moment->time, error);
}

int read_hosts(const char *text, void *field, const struct option_parser *parser,
               struct error *error)
{
    if (hostlist_expand(text, parser->arena, &(struct hostlist){ 0 }, error) < 0)
        return -1;
    return read_text(text, field, parser, error);
}
