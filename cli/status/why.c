/* sluice why: prints the controller's explanation of jobs and nodes. */
#include "cli/columns/cell.h"
#include "cli/command/clusters.h"
#include "cli/command/commands.h"
#include "cli/command/options.h"
#include "cli/command/report.h"
#include "schemas/base/text.h"
#include "schemas/values/hostlist.h"
#include "schemas/values/job_name.h"
#include "schemas/values/timestamp.h"
#include "schemas/wire/wire.h"

#include <ctype.h>
#include <stdio.h>

struct curiosity {
    bool as_json, of_nodes, no_changes;
    struct word_list clusters;
    size_t printed;
};

#define INTO(reader, field) .read = (reader), .offset = offsetof(struct curiosity, field)

// clang-format off
static const struct option_row rows[] = {
    { .name = "node", .letter = 'N', INTO(read_flag, of_nodes),
      .help = "take each word for nodes, even if it looks like a job's id" },
    { .name = "no-changes", INTO(read_flag, no_changes),
      .help = "do not look for changes that would start a job now" },
    { .name = "json", INTO(read_flag, as_json), .help = "print a JSON object on one line for each" },
    CLUSTERS_OPTION(offsetof(struct curiosity, clusters)),
};
// clang-format on

static const struct option_table table = {
    .rows = rows,
    .count = COUNT_OF(rows),
    .usage = "[OPTION]... JOB|NODES...\n"
             "Tells why a job waits and what would start it, why it failed, or why a node takes no "
             "work.",
};

static void print_sentences(const struct why_answer *answer)
{
    for (const struct why_line *line = answer->lines; line < answer->lines + answer->lines_count;
         line++) {
        SCOPED_BUFFER(text);
        text_add_printable(&text, line->text ? line->text : "");
        if (line->time) {
            buffer_add_text(&text, " [");
            timestamp_format(line->time, &text);
            buffer_add_char(&text, ']');
        }
        if (line->command) {
            buffer_add_text(&text, "\n    ");
            text_add_printable(&text, line->command);
        }
        puts(buffer_text(&text));
    }
}

static void print_object(const struct why_answer *answer)
{
    json_t *lines = json_array();
    for (const struct why_line *line = answer->lines; line < answer->lines + answer->lines_count;
         line++)
        json_array_append_new(lines, json_pack("{s:s, s:o, s:o, s:o}", "kind",
                                               wire_enum_label(&why_kind_enum, line->kind), "text",
                                               json_text_or_null(line->text), "command",
                                               json_text_or_null(line->command), "time",
                                               json_number_or_null(line->time)));
    json_t *object = json_pack(
        "{s:o, s:o, s:o, s:o, s:o}", "subject", json_text_or_null(answer->subject), "state",
        json_text_or_null(answer->state), "reason", json_text_or_null(answer->reason), "start_time",
        json_number_or_null(answer->start_time), "lines", lines);
    json_dumpf(object, stdout, JSON_ENSURE_ASCII);
    putchar('\n');
    json_decref(object);
}

/* Returns an exit status. */
static int explain(struct client *client, struct curiosity *self, struct why_query query)
{
    SCOPED_ARENA(arena);
    struct error error;
    query.no_changes = self->no_changes;
    const struct why_answer *answer = client_call(client, &why_query_type, &query, &arena, &error);
    if (!answer)
        return report_failure(&error);
    if (self->printed++ && !self->as_json)
        putchar('\n');
    (self->as_json ? print_object : print_sentences)(answer);
    return 0;
}

static int explain_word(struct client *client, struct curiosity *self, const char *word)
{
    SCOPED_ARENA(arena);
    struct error error;
    int status = 0;
    if (self->of_nodes || !isdigit((unsigned char)*word)) {
        struct hostlist nodes;
        if (hostlist_expand(word, &arena, &nodes, &error) < 0)
            return report_failure(&error);
        for (size_t i = 0; i < nodes.count && !status; i++)
            status = explain(client, self, (struct why_query){ .node = nodes.names[i] });
        return status;
    }
    struct job_ref *refs;
    size_t count;
    if (job_refs_parse(word, &arena, &refs, &count, &error) < 0)
        return report_failure(&error);
    for (size_t i = 0; i < count; i++) {
        refs[i].has_step = false; /* a job's explanation has its steps */
        status |= explain(client, self, (struct why_query){ .job = &refs[i] });
    }
    return status;
}

int why_main(int argc, char **argv)
{
    SCOPED_ARENA(arena);
    struct error error;
    struct curiosity self = { 0 };
    struct option_parser parser = { .table = &table, .target = &self, .arena = &arena };
    int first = options_read(&parser, argc, argv, &error);
    if (first < 0)
        return report_failure(&error);
    if (first == argc || !*argv[first]) {
        report_error("which job or node? See %s --help", command_name);
        return 1;
    }
    OWNED(client_destroy) struct client *client = client_new(NULL);
    if (clusters_enter(client, &self.clusters, &error) < 0)
        return report_failure(&error);
    int status = 0;
    for (int i = first; i < argc; i++)
        status |= explain_word(client, &self, argv[i]);
    return status;
}
