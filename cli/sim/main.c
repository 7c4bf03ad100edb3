/* sluice sim: replays a workload through the controller's core, under one configuration or several.
 */
#include "cli/command/options.h"
#include "cli/command/report.h"
#include "cli/sim/print.h"
#include "cli/sim/sources.h"
#include "schemas/base/file.h"
#include "schemas/base/text.h"
#include "schemas/values/timestamp.h"

#include <fcntl.h>

enum { DEFAULT_HISTORY_SECONDS = 30 * 24 * 3600 };

struct sim {
    struct study study;
    const char *page;
    bool history, json, quiet, skips_damage;
};

static int add_trial(struct study *study, enum trial_kind kind, const char *argument,
                     struct error *error)
{
    if (study->trial_count == MAX_TRIALS)
        return fail(error, ERROR_CODE_INVALID, "at most %d configurations can be compared",
                    MAX_TRIALS);
    study->trials[study->trial_count++] = (struct trial){ .kind = kind, .argument = argument };
    return 0;
}

static int read_conf(const char *text, void *field, const struct option_parser *parser,
                     struct error *error)
{
    return add_trial(field, TRIAL_FILE, text, error);
}

static int read_easy(const char *text, void *field, const struct option_parser *parser,
                     struct error *error)
{
    return add_trial(field, TRIAL_EASY, NULL, error);
}

/* A change is always shown beside something. */
static int read_try(const char *text, void *field, const struct option_parser *parser,
                    struct error *error)
{
    struct study *study = field;
    if (!study->trial_count && add_trial(study, TRIAL_BASE, NULL, error) < 0)
        return -1;
    if (add_trial(study, TRIAL_LINES, text, error) < 0)
        return -1;
    struct trial *trial = &study->trials[study->trial_count - 1];
    SCOPED_BUFFER(lines);
    size_t count;
    for (const char **line = text_split(parser->arena, text, ';', &count); *line; line++) {
        const char *command = text_after(*line + strspn(*line, " \t\n"), "sacctmgr ");
        if (command)
            APPEND(trial->commands, trial->command_count, command);
        else
            buffer_printf(&lines, "%s\n", *line);
    }
    trial->lines = arena_strdup(parser->arena, buffer_text(&lines));
    return 0;
}

static int read_command(const char *text, void *field, const struct option_parser *parser,
                        struct error *error)
{
    struct study *study = field;
    APPEND(study->commands, study->command_count, text);
    return 0;
}

static int read_dump(const char *text, void *field, const struct option_parser *parser,
                     struct error *error)
{
    struct study *study = field;
    APPEND(study->dumps, study->dump_count, text);
    return 0;
}

static int read_time(const char *text, void *field, const struct option_parser *parser,
                     struct error *error)
{
    return timestamp_parse(text, timestamp_now(), TIMESTAMP_PAST, field, error);
}

static int read_cpus(const char *text, void *field, const struct option_parser *parser,
                     struct error *error)
{
    return text_to_u32(text, 1, MAX_TASKS, field, error);
}

#define INTO(reader, field) .read = (reader), .offset = offsetof(struct sim, field)

// clang-format off
static const struct option_row rows[] = {
    { "history", INTO(read_flag, history), "replay this cluster's jobs; by default, those of 30 days" },
    { "starttime", 'S', .argument = "TIME", INTO(read_time, study.workload.since), "only jobs that arrived since then" },
    { "endtime", 'E', .argument = "TIME", INTO(read_time, study.workload.until), "only jobs that arrived before then" },
    { "skip-damaged", INTO(read_flag, skips_damage), "warn of damaged lines, and go on" },
    { "conf", .argument = "FILE", INTO(read_conf, study), "try this slurm.conf; one without nodes amends the base" },
    { "try", .argument = "CHANGE;...", INTO(read_try, study), "try the base with slurm.conf lines or sacctmgr commands" },
    { "easy", INTO(read_easy, study), "try classic EASY backfilling" },
    { "cpus", .argument = "COUNT", INTO(read_cpus, study.workload.cpus), "the base is a machine of so many CPUs" },
    { "accounts", .argument = "FILE", INTO(read_dump, study), "load this dump of sacctmgr" },
    { "live-accounts", INTO(read_flag, study.has_live_accounts), "begin with this cluster's accounts, as --history does" },
    { "sacctmgr", .argument = "COMMAND", INTO(read_command, study), "change the accounts of every configuration" },
    { "json", INTO(read_flag, json), "print JSON" },
    { "html", .argument = "FILE", INTO(read_text, page), "also write a page with charts" },
    { "quiet", 'Q', INTO(read_flag, quiet), "show no progress" },
};
// clang-format on

static const struct option_table table = {
    .rows = rows,
    .count = COUNT_OF(rows),
    .usage = "[OPTION]... TRACE|--history\n"
             "Replays a workload under a virtual clock, and compares up to four configurations.\n"
             "TRACE is in the Standard Workload Format or from sacct -P, plain or gzipped.\n"
             "The base is the first --conf with nodes, the trace's machine, or else $SLURM_CONF.",
};

static int read_workload(struct sim *self, int count, char **operands, struct error *error)
{
    struct workload *workload = &self->study.workload;
    if (count != !self->history)
        return fail(error, ERROR_CODE_INVALID, "name one trace, or give --history; see %s --help",
                    command_name);
    self->study.has_live_accounts |= self->history;
    if (self->history && !workload->since)
        workload->since =
            (workload->until ? workload->until : timestamp_now()) - DEFAULT_HISTORY_SECONDS;
    if ((self->history ? read_history(workload, error)
                       : read_trace(operands[0], self->skips_damage, workload, error)) < 0)
        return -1;
    return workload_finish(workload, error);
}

static int simulate(struct sim *self, int argc, char **argv, struct error *error)
{
    struct study *study = &self->study;
    const struct option_parser parser = { .table = &table, .target = self, .arena = &study->arena };
    int first = options_parse(&parser, argc, argv, error);
    if (first < 0 || (!study->trial_count && add_trial(study, TRIAL_BASE, NULL, error) < 0) ||
        read_workload(self, argc - first, argv + first, error) < 0 ||
        study_configure(study, error) < 0 || study_open_accounts(study, error) < 0 ||
        study_replay(study, !self->quiet, error) < 0)
        return -1;
    struct figures figures = figures_of(study);
    if (self->json)
        print_document(study, &figures);
    else
        print_tables(study, &figures);
    if (!self->page)
        return 0;
    SCOPED_BUFFER(page);
    write_page(study, &figures, &page);
    OWNED(close_fd) int fd = open(self->page, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (fd < 0 || write_all(fd, page.data, page.size) < 0)
        return fail_errno(error, "cannot write %s", self->page);
    return 0;
}

int main(int argc, char **argv)
{
    struct sim self = { 0 };
    struct error error;
    command_name = "sluice sim";
    int status = simulate(&self, argc, argv, &error) < 0 ? report_failure(&error) : 0;
    study_release(&self.study);
    return report_unwritten_output(status);
}
