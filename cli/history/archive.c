/* sacctmgr archive dump, and archive load. */
#include "cli/control/dialogue.h"
#include "cli/history/conditions.h"
#include "cli/history/records.h"
#include "schemas/base/text.h"
#include "schemas/settings/purge_keys.h"
#include "schemas/values/archive_file.h"
#include "schemas/wire/wire.h"

#include <fcntl.h>
#include <inttypes.h>

enum { DUMP = 1 << 0, LOAD = 1 << 1 };

struct order {
    struct purge_rule rules[PURGE_SUBJECT_COUNT];
    const char *folder, *file;
};

static int read_age(const char *text, void *field, const struct option_parser *parser,
                    struct error *error)
{
    return purge_age_parse(text, field, error);
}

static int read_folder(const char *text, void *field, const struct option_parser *parser,
                       struct error *error)
{
    if (*text != '/')
        return fail(error, ERROR_CODE_INVALID,
                    "it is on the controller's host, so give its whole path");
    return read_text(text, field, parser, error);
}

static int refuse_suspensions(const char *text, void *field, const struct option_parser *parser,
                              struct error *error)
{
    return fail(error, ERROR_CODE_UNSUPPORTED,
                "suspensions are part of their job's record, and go with it; leave it out");
}

static int refuse_code(const char *text, void *field, const struct option_parser *parser,
                       struct error *error)
{
    return fail(error, ERROR_CODE_UNSUPPORTED,
                "the controller runs no script or SQL on its store; use its archive files");
}

#define AGE(subject) read_age, offsetof(struct order, rules[PURGE_SUBJECT_##subject]), .only = DUMP
#define KEEP(subject) \
    read_flag, offsetof(struct order, rules[PURGE_SUBJECT_##subject].archive), WITHOUT_VALUE, DUMP

// clang-format off
static const struct condition rows[] = {
    { { "Directory", 1 }, read_folder, offsetof(struct order, folder), .only = DUMP },
    { { "Events", 1 }, KEEP(EVENTS) },
    { { "Jobs", 1 }, KEEP(JOBS) },
    { { "Reservations", 1 }, KEEP(RESERVATIONS) },
    { { "Steps", 2 }, KEEP(STEPS) },
    { { "Usage", 1 }, KEEP(USAGE) },
    { { "PurgeEventAfter", 6 }, AGE(EVENTS) },
    { { "PurgeJobAfter", 6 }, AGE(JOBS) },
    { { "PurgeResvAfter", 6 }, AGE(RESERVATIONS) },
    { { "PurgeStepAfter", 7 }, AGE(STEPS) },
    { { "PurgeUsageAfter", 6 }, AGE(USAGE) },
    { { "PurgeSuspendAfter", 7 }, refuse_suspensions, .only = DUMP },
    { { "Suspend", 2 }, refuse_suspensions, 0, WITHOUT_VALUE, DUMP },
    { { "Script", 2 }, refuse_code, .only = DUMP },
    { { "File", 1 }, read_text, offsetof(struct order, file), KEY_OPTIONAL, LOAD },
    { { "Insert", 1 }, refuse_code, .only = LOAD },
};
// clang-format on

static int dump(const struct sacctmgr *self, const struct order *order, struct error *error)
{
    struct history_purge request = { .rules = order->rules,
                                     .rules_count = PURGE_SUBJECT_COUNT,
                                     .folder = order->folder };
    struct history_place place;
    uint64_t counts[PURGE_SUBJECT_COUNT] = { 0 };
    const char *archive = NULL;
    if (!self->immediate)
        say("This purges what is too old. What it does not archive is lost.");
    if (!user_commits(self))
        return 0;
    do {
        SCOPED_ARENA(arena);
        const struct history_purged *reply =
            client_call(self->client, &history_purge_type, &request, &arena, error);
        if (!reply)
            return -1;
        for (size_t i = 0; i < reply->counts_count && i < PURGE_SUBJECT_COUNT; i++)
            counts[i] += reply->counts[i];
        if (reply->archive && !text_equal(reply->archive, archive) && !self->quiet)
            say(" Archiving to %s", archive = arena_strdup(self->arena, reply->archive));
        if (reply->next)
            place = *reply->next;
        request.from = reply->next ? &place : NULL;
    } while (request.from);
    if (!self->quiet)
        say(" Purged %" PRIu64 " jobs, %" PRIu64 " steps, %" PRIu64 " events, %" PRIu64
            " reservations and %" PRIu64 " sums of usage",
            counts[PURGE_SUBJECT_JOBS], counts[PURGE_SUBJECT_STEPS], counts[PURGE_SUBJECT_EVENTS],
            counts[PURGE_SUBJECT_RESERVATIONS], counts[PURGE_SUBJECT_USAGE]);
    return 0;
}

struct loaded {
    uint64_t jobs, steps, periods;
};

/* Without `sum` it only reads, so that a damaged archive is found before any of it is loaded. */
static int load_pieces(const struct sacctmgr *self, int fd, const char *path, struct loaded *sum,
                       struct error *error)
{
    SCOPED_BUFFER(encoded);
    int64_t offset = 0;
    int got;
    while ((got = archive_file_next(fd, path, &offset, &encoded, error)) > 0) {
        SCOPED_ARENA(arena);
        struct history_import piece;
        if (wire_decode(&history_import_type, buffer_bytes(&encoded), &arena, &piece, error) < 0)
            return fail_within(error, "%s is damaged before byte %" PRId64, path, offset);
        if (!sum)
            continue;
        const struct history_imported *reply =
            client_call(self->client, &history_import_type, &piece, &arena, error);
        if (!reply)
            return -1;
        sum->jobs += reply->jobs;
        sum->steps += reply->steps;
        sum->periods += piece.periods_count;
    }
    return got;
}

static int load(const struct sacctmgr *self, const char *path, struct error *error)
{
    if (!path)
        return fail(error, ERROR_CODE_INVALID, "which archive? Name it with File=");
    struct loaded sum = { 0 };
    OWNED(close_fd) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return fail_errno(error, "cannot open %s", path);
    if (load_pieces(self, fd, path, NULL, error) < 0)
        return -1;
    if (!user_commits(self))
        return 0;
    if (load_pieces(self, fd, path, &sum, error) < 0)
        return -1;
    if (!self->quiet)
        say(" Loaded %" PRIu64 " jobs, %" PRIu64 " steps and %" PRIu64 " other records", sum.jobs,
            sum.steps, sum.periods);
    return 0;
}

int archive_history(struct sacctmgr *self, struct words words, struct error *error)
{
    static const struct keyword actions[] = { { "dump", 1 }, { "load", 1 } };
    const char *word = words_take(&words);
    const struct keyword *action = word ? KEYWORD_FIND(actions, word) : NULL;
    if (!action)
        return fail(error, ERROR_CODE_INVALID,
                    "No valid entity in archive command; say dump or load");
    struct order order = { 0 };
    struct option_parser parser = { .command = action == actions ? DUMP : LOAD,
                                    .target = &order,
                                    .arena = self->arena };
    if (conditions_read((struct condition_table){ rows, COUNT_OF(rows) }, words, &parser, error) <
        0)
        return -1;
    return parser.command == DUMP ? dump(self, &order, error) : load(self, order.file, error);
}

int roll_up(struct sacctmgr *self, struct words words, struct error *error)
{
    if (!self->quiet)
        say(" Nothing to roll up: reports are summed from the jobs themselves");
    return 0;
}
