/* sluice import: a Slurm site's history, from what its sacct -P printed. All is read and checked
 * before any of it is sent, so a damaged line changes nothing. */
#include "broker/local/client.h"
#include "cli/command/commands.h"
#include "cli/command/lines.h"
#include "cli/command/report.h"
#include "cli/control/dialogue.h"
#include "cli/history/intake.h"
#include "schemas/accounts/book.h"
#include "schemas/base/text.h"

#include <inttypes.h>
#include <stdio.h>

enum { MOST_STRANGERS_NAMED = 10 };

struct import {
    bool dry_run, skips_damage, keeps_ids;
    uint64_t jobs, steps, uncharged;
    uint32_t next_job_id;
    struct name_list strangers;
    struct arena arena;
};

#define INTO(reader, member) .read = (reader), .offset = offsetof(struct import, member)

// clang-format off
static const struct option_row rows[] = {
    { "dry-run", 'n', INTO(read_flag, dry_run), "only tell what would be added" },
    { "keep-next-id", INTO(read_flag, keeps_ids), "do not move the ids of new jobs past those imported" },
    { "skip-damaged", INTO(read_flag, skips_damage), "warn of damaged lines, and go on" },
};
// clang-format on

static void print_recipe(void)
{
    puts("\nLoad the site's accounts first, with sacctmgr load. Then, where Slurm runs:\n"
         "  SLURM_TIME_FORMAT=%s sacct -a -D -P --delimiter=$'\\x1f' -S 2020-01-01 -o ALL | gzip > "
         "history.gz\n"
         "Fewer fields will do, if JobID, User, Account, Start, End and AllocTRES are among them.\n"
         "What is there already is passed over, so an import may be repeated.");
}

static const struct option_table option_table = {
    .rows = rows,
    .count = COUNT_OF(rows),
    .usage = "[OPTION]... FILE...\n"
             "Add a Slurm site's finished jobs to the history and to fair share. A FILE is what\n"
             "sacct -P printed, plain or gzipped; - is standard input.",
    .print_more = print_recipe,
};

static int send_all(struct import *self, struct client *client, struct intake *intake,
                    struct error *error)
{
    for (;;) {
        SCOPED_ARENA(arena);
        struct history_import piece;
        int got = intake_next(intake, &arena, &piece, error);
        if (got <= 0)
            return got;
        piece.dry_run = self->dry_run;
        piece.last_job_id = self->keeps_ids ? 0 : intake->highest_id;
        const struct history_imported *reply =
            client_call(client, &history_import_type, &piece, &arena, error);
        if (!reply)
            return self->jobs
                       ? fail_within(error, "after %" PRIu64 " jobs; run it again for the rest",
                                     self->jobs)
                       : -1;
        self->jobs += reply->jobs;
        self->steps += reply->steps;
        self->uncharged += reply->strangers_count;
        self->next_job_id = reply->next_job_id;
        for (size_t i = 0;
             i < reply->strangers_count && self->strangers.count < MOST_STRANGERS_NAMED; i++)
            if (!names_have(self->strangers, reply->strangers[i]))
                self->strangers = names_with(
                    self->strangers, arena_strdup(&self->arena, reply->strangers[i]), &self->arena);
    }
}

static void tell(const struct import *self, const struct intake *intake)
{
    say("%s %" PRIu64 " jobs and %" PRIu64 " steps.", self->dry_run ? "Would import" : "Imported",
        self->jobs, self->steps);
    if (intake->jobs > self->jobs)
        say("%" PRIu64 " jobs were there already.", intake->jobs - self->jobs);
    if (intake->unfinished)
        say("%" PRIu64 " jobs had not ended; import again once they have.", intake->unfinished);
    if (intake->orphans)
        say("%" PRIu64 " steps came without their job, and were left out.", intake->orphans);
    if (intake->lines.damaged)
        say("%zu damaged lines were left out.", intake->lines.damaged);
    if (self->jobs && !self->dry_run)
        say("The next job gets id %u.", self->next_job_id);
    SCOPED_BUFFER(names);
    for (size_t i = 0; i < self->strangers.count; i++)
        buffer_printf(&names, "%s%s", i ? ", " : "", self->strangers.items[i]);
    if (self->uncharged)
        report_warning(
            "%" PRIu64
            " jobs have no association here, such as those of %s. They count in reports and "
            "for their account, if it exists, but not in a user's fair share%s",
            self->uncharged, buffer_text(&names), self->dry_run ? "; run sacctmgr load first" : "");
}

static int run_import(struct import *self, char **paths, int count, struct error *error)
{
    SCOPED_ARENA(arena);
    OWNED(client_destroy) struct client *client = client_new(NULL);
    OWNED(intake_release) struct intake intake = { 0 };
    /* A refusal should not wait for a million lines. */
    if (!client_call(client, &history_import_type, &(struct history_import){ .dry_run = true },
                     &arena, error) ||
        intake_open(&intake, self->skips_damage, error) < 0)
        return -1;
    for (int i = 0; i < count; i++)
        if (intake_read(&intake, paths[i], error) < 0)
            return -1;
    if (intake_rewind(&intake, error) < 0 || send_all(self, client, &intake, error) < 0)
        return -1;
    tell(self, &intake);
    return 0;
}

int import_main(int argc, char **argv)
{
    struct import self = { 0 };
    struct error error;
    struct option_parser parser = { .table = &option_table, .target = &self, .arena = &self.arena };
    int result = options_read(&parser, argc, argv, &error);
    if (result == argc)
        result = fail(&error, ERROR_CODE_INVALID, "which file? See sluice import --help");
    if (result >= 0)
        result = run_import(&self, argv + result, argc - result, &error);
    arena_release(&self.arena);
    return result < 0 ? report_failure(&error) : 0;
}
