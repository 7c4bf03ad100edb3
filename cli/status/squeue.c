/* squeue: the jobs that wait or run, or their steps. */
#include "cli/command/commands.h"
#include "cli/command/report.h"
#include "cli/status/copies.h"
#include "cli/status/listing.h"
#include "cli/status/node_pages.h"
#include "cli/status/queue_rows.h"
#include "schemas/base/text.h"
#include "schemas/values/duration.h"

#define DEFAULT_FORMAT "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R"
#define LONG_FORMAT "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R"
#define START_FORMAT "%.18i %.9P %.8j %.8u %.2t %.19S %.6D %20Y %R"
#define STATE_FORMAT "%.18i %.2t"
#define STEP_FORMAT "%.15i %.8j %.9P %.8u %.9M %N"

struct squeue {
    struct listing_options listing;
    struct chosen_jobs jobs;
    struct id_list users, other_users;
    struct word_list accounts, partitions, names, qos, licenses, reservations;
    struct state_list states;
    const char *nodes;
    bool all, start, only_state, keep_unique, expand_patterns;
    struct queue_rules rules;

    struct client *client;
    struct job_filter filter;
    struct layout layout;
    struct sort_order order;
    struct typesetter typesetter;
    struct wanted_fields job_fields, spec_fields;
};

static int read_steps(const char *text, void *field, const struct option_parser *parser,
                      struct error *error)
{
    ((struct chosen_jobs *)field)->steps = true;
    /* In -sl or -sh the rest of the word is a mistaken bundle, so say what -s takes. */
    if (read_jobs(text, field, parser, error) < 0)
        return fail_within(error, "a list of steps, or nothing, must follow -s");
    return 0;
}

static int read_only_users(const char *text, void *field, const struct option_parser *parser,
                           struct error *error)
{
    ((struct id_list *)field)->count = 0;
    return text ? read_users(text, field, parser, error) : read_me(text, field, parser, error);
}

static int read_seconds(const char *text, void *field, const struct option_parser *parser,
                        struct error *error)
{
    return duration_parse_seconds(text, field, error);
}

#define INTO(reader, member) .read = (reader), .offset = offsetof(struct squeue, member)

/* Plural names let getopt take the singular too. */
// clang-format off
static const struct option_row rows[] = {
    { "accounts", 'A', .argument = "LIST", "SQUEUE_ACCOUNT", INTO(read_words, accounts), "only the jobs of these accounts" },
    { "all", 'a', .variables = "SQUEUE_ALL", INTO(read_flag, all), "hidden partitions too, and revoked copies of federated jobs" },
    { "array", 'r', .variables = "SQUEUE_ARRAY", INTO(read_flag, rules.each_task), "a line for each task of an array" },
    { "array-unique", .variables = "SQUEUE_ARRAY_UNIQUE", INTO(read_flag, keep_unique), "a line for each waiting task that was changed on its own" },
    CLUSTERS_OPTION(offsetof(struct squeue, listing.clusters)),
    { "expand-patterns", INTO(read_flag, expand_patterns), "fill in %j and the like in file names" },
    FEDERATION_OPTION("SQUEUE", offsetof(struct squeue, listing.breadth)),
    { "format", 'o', .argument = "FORMAT", "SQUEUE_FORMAT", INTO(read_letter_format, listing.format), "fields by letter, each as %[.][WIDTH]LETTER; or %all" },
    { "Format", 'O', .argument = "LIST", "SQUEUE_FORMAT2", INTO(read_named_format, listing.format), "fields by name, each as NAME[:[.][WIDTH][SUFFIX]]" },
    { "helpformat", INTO(read_flag, listing.help_format), "list the fields" },
    { "helpFormat", INTO(read_flag, listing.help_format) },
    { "hide", INTO(read_flag_off, all), "no hidden partitions, as by default" },
    { "iterate", 'i', .argument = "SECONDS", INTO(read_count, listing.interval), "list again and again, this far apart" },
    { "jobs", 'j', true, .argument = "IDS", INTO(read_jobs, jobs), "only these jobs" },
    { "json", 0, true, .argument = "SCHEMA", INTO(read_json, listing.notation), "all fields, as JSON" },
    { "licenses", 'L', .argument = "LIST", "SQUEUE_LICENSES", INTO(read_words, licenses), "only the jobs that ask for any of these" },
    LOCAL_OPTION("SQUEUE", offsetof(struct squeue, listing.breadth)),
    { "long", 'l', INTO(read_flag, listing.is_long), "states in full, and time limits" },
    { "me", INTO(read_only_users, users), "only your own jobs" },
    { "names", 'n', .argument = "LIST", "SQUEUE_NAMES", INTO(read_words, names), "only the jobs with these names" },
    { "noconvert", INTO(read_flag, listing.units.no_convert), "write 2048M, not 2G" },
    { "nodelist", 'w', .argument = "NODES", INTO(read_text, nodes), "only the jobs on these nodes" },
    { "node", .argument = "NODES", INTO(read_text, nodes) },
    { "nodes", .argument = "NODES", INTO(read_text, nodes) },
    { "noheader", 'h', INTO(read_flag, listing.no_header), "no headings" },
    { "notme", INTO(read_only_users, other_users), "only the jobs of others" },
    { "only-job-state", INTO(read_flag, only_state), "ids and states alone" },
    { "partitions", 'p', .argument = "LIST", "SQUEUE_PARTITION", INTO(read_words, partitions), "only the jobs in these partitions" },
    { "priority", 'P', .variables = "SQUEUE_PRIORITY", INTO(read_flag, rules.each_partition), "a line for each partition of a job; tiers count as priority" },
    { "qos", 'q', .argument = "LIST", "SQUEUE_QOS", INTO(read_words, qos), "only the jobs with these qualities of service" },
    { "reservation", 'R', .argument = "NAME", INTO(read_words, reservations), "only the jobs in this reservation" },
    { "running-over", .argument = "TIME", INTO(read_seconds, rules.over_seconds), "only the jobs that have run for longer" },
    { "running-under", .argument = "TIME", INTO(read_seconds, rules.under_seconds), "only the jobs that have run for less" },
    SIBLING_OPTION("SQUEUE", offsetof(struct squeue, listing.breadth)),
    { "sort", 'S', .argument = "KEYS", "SQUEUE_SORT", INTO(read_text, listing.sort), "order by these fields; - reverses one (P,t,-p)" },
    { "start", INTO(read_flag, start), "waiting jobs, by when they are expected to start" },
    { "states", 't', .argument = "LIST", "SQUEUE_STATES", INTO(read_job_states, states), "only the jobs in these states; all adds those that ended" },
    { "steps", 's', true, .argument = "IDS", INTO(read_steps, jobs), "steps instead of jobs: all, or these" },
    { "users", 'u', .argument = "LIST", "SQUEUE_USERS", INTO(read_only_users, users), "only the jobs of these users" },
    { "verbose", 'v', INTO(read_counter, listing.verbose), "tell what was asked of the controller" },
    { "yaml", 0, true, .argument = "SCHEMA", INTO(read_yaml, listing.notation), "all fields, as YAML" },
};
// clang-format on

static void print_fields(void)
{
    columns_print_help(&queue_columns);
    columns_print_help(&step_columns);
}

static const struct option_table option_table = {
    .rows = rows,
    .count = COUNT_OF(rows),
    .usage = "[OPTION]...\nList the jobs that wait or run, or their steps.",
    .print_more = print_fields,
};

static int read_command_line(struct squeue *self, int argc, char **argv, struct arena *arena,
                             struct error *error)
{
    struct option_parser parser = { .table = &option_table, .target = self, .arena = arena };
    int first = listing_read_options(&parser, &self->listing, argc, argv, error);
    return first < 0 ? -1 : read_job_operands(&parser, &self->jobs, argv + first, error);
}

static void choose_jobs(struct squeue *self)
{
    static enum job_state pending = JOB_STATE_PENDING;
    if (self->start && !self->states.count && !self->states.all)
        self->states = (struct state_list){ &pending, 1, false };
    self->filter = (struct job_filter){
        LIST_FIELD(jobs, self->jobs.list.refs, self->jobs.list.count),
        LIST_FIELD(uids, self->users.ids, self->users.count),
        LIST_FIELD(other_uids, self->other_users.ids, self->other_users.count),
        LIST_FIELD(states, self->states.states, self->states.count),
        WORDS_FIELD(accounts, self->accounts),
        WORDS_FIELD(partitions, self->partitions),
        WORDS_FIELD(names, self->names),
        WORDS_FIELD(qos, self->qos),
        WORDS_FIELD(licenses, self->licenses),
        WORDS_FIELD(reservations, self->reservations),
    };
    self->rules.filter = &self->filter;
    self->rules.revoked = self->all;
    for (size_t i = 0; i < self->states.count; i++)
        self->rules.revoked |= self->states.states[i] == JOB_STATE_REVOKED;
    self->all |= self->filter.jobs_count > 0 || self->filter.partitions_count > 0;
}

/* What an unset shell variable leaves of -u $NAME must not list everybody's jobs, for xargs
 * scancel. */
static bool chooses_nothing(const struct squeue *self)
{
    const struct word_list *lists[] = { &self->accounts, &self->partitions, &self->names,
                                        &self->qos,      &self->licenses,   &self->reservations };
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (words_given_empty(lists[i]))
            return true;
    return self->users.ids && !self->users.count;
}

static const char *default_format(const struct squeue *self)
{
    if (self->jobs.steps)
        return STEP_FORMAT;
    if (self->start || self->only_state)
        return self->start ? START_FORMAT : STATE_FORMAT;
    return self->listing.is_long ? LONG_FORMAT : DEFAULT_FORMAT;
}

static void want_fields(const struct squeue *self, struct wanted_fields *wanted)
{
    queue_rules_want(&self->rules, wanted);
    for (size_t i = 0; i < self->layout.count; i++)
        wanted_add_column(wanted, self->layout.slots[i].column);
    for (size_t i = 0; i < self->order.count; i++)
        wanted_add_column(wanted, self->order.keys[i].column);
}

/* Without headings, nothing else would tell the parts of several clusters apart. */
static bool names_clusters_in_lines(const struct listing_options *options)
{
    return options->no_header && !options->format.text && options->clusters.count &&
           (options->clusters.count > 1 || text_equal_nocase(options->clusters.words[0], "all"));
}

static int choose_columns(struct squeue *self, struct arena *arena, struct error *error)
{
    const struct column_table *table = self->jobs.steps ? &step_columns : &queue_columns;
    const char *sort = self->listing.sort;
    if (!sort)
        sort = self->jobs.steps ? "P,i" : self->start ? "S" : "P,t,-Q";
    if ((names_clusters_in_lines(&self->listing) &&
         layout_parse_names(&self->layout, table, "Cluster:10 ", arena, error) < 0) ||
        listing_parse_format(&self->listing, default_format(self), table, &self->layout, arena,
                             error) < 0 ||
        sort_order_parse(table, sort, &self->order, error) < 0)
        return -1;
    if (self->listing.notation != NOTATION_TEXT)
        return 0;
    self->job_fields.type = &job_type;
    self->spec_fields.type = &job_spec_type;
    want_fields(self, &self->job_fields);
    want_fields(self, &self->spec_fields);
    if (self->spec_fields.count)
        wanted_add_fields(&self->job_fields, NEEDS(JOB(spec)));
    return 0;
}

/* What one cluster has. */
struct part {
    struct job_view view;
    struct queue_rows rows;
    bool lacks_job; /* the one that was named; then the source has the error */
};

static void part_release(void *part)
{
    queue_rows_release(&((struct part *)part)->rows);
}

static void ask_for_page(const struct squeue *self, struct source *source,
                         const struct job_filter *filter, uint64_t after, struct arena *arena,
                         struct call_outcome *outcome)
{
    if (self->jobs.steps) {
        struct step_query query = { .filter = filter, .hidden = self->all, .after = after };
        client_begin(source->client, &step_query_type, &query, arena, outcome);
        return;
    }
    struct job_query query = {
        .filter = filter,
        .ended = self->states.all,
        .hidden = self->all,
        LIST_FIELD(fields, self->job_fields.tags, self->job_fields.count),
        LIST_FIELD(spec_fields, self->spec_fields.tags, self->spec_fields.count),
        .after = after,
    };
    client_begin(source->client, &job_query_type, &query, arena, outcome);
}

/* Among several clusters, each may lack some of the nodes. */
static const struct job_filter *filter_for(const struct squeue *self, struct source *source,
                                           struct error *error)
{
    struct job_filter *filter = source_filter(source, &self->filter, error);
    if (!filter || !self->nodes)
        return filter;
    filter->nodes = node_names_resolve(source->client, self->nodes, &source->arena, error);
    if (!filter->nodes && error->code == ERROR_CODE_NODE_NAME && source->canvass->count > 1 &&
        *self->nodes)
        filter->nodes = self->nodes;
    return filter->nodes ? filter : NULL;
}

static int take_page(const struct squeue *self, struct source *source,
                     const struct queue_rules *rules, const struct job_page *page,
                     struct error *error)
{
    struct part *part = source->found;
    if (page->fed_display)
        canvass_widen(source->canvass);
    if (page_leaves_jobs_open(page, rules->filter))
        canvass_follow_jobs(source->canvass, rules->filter);
    if (!part->view.now) { /* all lines show one moment */
        part->view.now = page->now;
        part->view.cluster = arena_strdup(&source->arena, page->cluster);
    }
    if (chooses_nothing(self))
        return 0;
    if (self->listing.verbose)
        report_note("received a page of %zu jobs and %zu steps", page->jobs_count,
                    page->steps_count);
    if (!self->jobs.steps)
        return queue_rows_add_jobs(&part->rows, page, rules, &part->view, &source->arena, error);
    queue_rows_add_steps(&part->rows, page, &part->view);
    return 0;
}

static int take_failure(struct source *source, const struct job_filter *filter,
                        const struct error *error)
{
    struct part *part = source->found;
    part->lacks_job = error->code == ERROR_CODE_JOB_ID &&
                      (source->canvass->count > 1 || canvass_follow_jobs(source->canvass, filter));
    return part->lacks_job ? 0 : -1;
}

/* The controller makes each page while the one before is turned into rows. */
static int read_pages(const struct squeue *self, struct source *source,
                      const struct queue_rules *rules, struct error *error)
{
    SCOPED_ARENA(coming);
    struct arena *arena =
        ((struct part *)source->found)->rows.typesetter ? &coming : &source->arena;
    struct call_outcome outcome;
    ask_for_page(self, source, rules->filter, 0, arena, &outcome);
    for (bool has_more = true; has_more;) {
        const struct job_page *page = client_await(source->client, &outcome, error);
        if (!page)
            return take_failure(source, rules->filter, error);
        OWNED(arena_release) struct arena present = coming;
        coming = (struct arena){ 0 };
        has_more = page->next && !chooses_nothing(self);
        if (has_more)
            ask_for_page(self, source, rules->filter, page->next, arena, &outcome);
        if (take_page(self, source, rules, page, error) < 0) {
            if (has_more)
                client_await(source->client, &outcome, &(struct error){ 0 });
            return -1;
        }
    }
    return 0;
}

static int read_part(struct source *source, void *context, struct error *error)
{
    struct squeue *self = context;
    struct arena *arena = &source->arena;
    struct part *part = source->found = ARENA_NEW(arena, struct part, 1);
    part->view = (struct job_view){
        .cluster = source->cluster,
        .units = self->listing.units,
        .index_limit =
            self->listing.notation ? 0 : index_limit_from_environment(DEFAULT_INDEX_LIMIT),
        .expand_patterns = self->expand_patterns,
    };
    struct queue_rules rules = self->rules;
    struct node_query tiers = { .partitions_only = true, .hidden = true };
    if (!(rules.filter = filter_for(self, source, error)) ||
        (rules.each_partition &&
         !(rules.partitions = client_call(source->client, &node_query_type, &tiers, arena, error))))
        return -1;
    if (!self->listing.notation && !self->jobs.steps)
        part->rows.typesetter = &self->typesetter;
    return read_pages(self, source, &rules, error);
}

/* Moves the rows of all parts into one, and returns that. */
static struct part *merge_parts(const struct canvass *canvass)
{
    struct part *own = canvass_home(canvass)->found;
    if (canvass->count == 1)
        return own;
    SCOPED_COPIES(copies);
    FOR_EACH_SOURCE (source, canvass) {
        struct part *part = source->found;
        for (size_t i = 0; canvass_merges(canvass) && i < part->rows.count; i++)
            copies_consider(&copies, part->rows.rows[i].job, source);
    }
    struct queue_rows all = { 0 };
    FOR_EACH_SOURCE (source, canvass) {
        struct part *part = source->found;
        for (size_t i = 0; i < part->rows.count; i++)
            if (copies_choose(&copies, part->rows.rows[i].job->id, source))
                APPEND(all.rows, all.count, part->rows.rows[i]);
        queue_rows_release(&part->rows);
    }
    own->rows = all;
    return own;
}

static void print_lines(struct squeue *self, const struct queue_rows *queue, struct arena *arena)
{
    const struct line **lines = ARENA_NEW(arena, const struct line *, queue->count + 1);
    for (size_t i = 0; i < queue->count; i++) {
        const struct job_row *row = &queue->rows[i];
        lines[i] = row->line ? row->line : typesetter_set(&self->typesetter, row);
    }
    typesetter_print(&self->typesetter, lines, queue->count, !self->listing.no_header);
}

static void print_part(struct squeue *self, struct part *part, struct arena *arena)
{
    if (!self->jobs.steps && !self->keep_unique && !self->rules.each_task)
        queue_rows_fold(&part->rows, arena);
    struct row_set set = { part->rows.rows, part->rows.count, sizeof *part->rows.rows };
    if (self->listing.notation)
        listing_print_document(
            &self->listing, self->jobs.steps ? "steps" : "jobs", part->view.cluster,
            self->jobs.steps ? step_row_json : queue_row_json, &self->order, set);
    else
        print_lines(self, &part->rows, arena);
}

static bool all_lack_job(const struct canvass *canvass)
{
    FOR_EACH_SOURCE (source, canvass)
        if (!((const struct part *)source->found)->lacks_job)
            return false;
    return true;
}

static int show(void *context)
{
    struct squeue *self = context;
    const struct listing_options *options = &self->listing;
    typesetter_release(&self->typesetter); /* of the last time round */
    SCOPED_CANVASS(canvass, self->client, options->clusters, options->breadth, read_part,
                   part_release, self, .begins_at_home = !self->nodes);
    struct error error;
    if (!canvass.begins_at_home)
        canvass_follow_jobs(&canvass, &self->filter);
    if (canvass_take(&canvass, &error) < 0)
        return error.code == ERROR_CODE_CLUSTER ||
                       (self->nodes && error.code != ERROR_CODE_UNREACHABLE)
                   ? report_failure(&error)
                   : report_load_failure("jobs", &error);
    if (all_lack_job(&canvass))
        return report_load_failure("jobs", &canvass_home(&canvass)->error);
    if (options->notation || !options->clusters.count) {
        if (!options->notation)
            listing_print_title(options, NULL);
        print_part(self, merge_parts(&canvass), &canvass.arena);
    } else {
        FOR_EACH_SOURCE (source, &canvass) {
            listing_print_part_title(options, source);
            if (!source->has_failed)
                print_part(self, source->found, &canvass.arena);
        }
    }
    return canvass_report_failures(&canvass);
}

static void squeue_release(struct squeue *self)
{
    typesetter_release(&self->typesetter);
    layout_release(&self->layout);
    client_destroy(&self->client);
}

int squeue_main(int argc, char **argv)
{
    SCOPED_ARENA(arena);
    OWNED(squeue_release)
    struct squeue self = { .typesetter = { .layout = &self.layout, .order = &self.order } };
    struct error error;
    if (read_command_line(&self, argc, argv, &arena, &error) < 0)
        return report_failure(&error);
    if (self.listing.help_format) {
        print_fields();
        return 0;
    }
    choose_jobs(&self);
    if (choose_columns(&self, &arena, &error) < 0)
        return report_failure(&error);
    self.client = client_new(NULL);
    return listing_repeat(&self.listing, show, &self);
}
