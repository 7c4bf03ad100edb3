/* sacctmgr modify job. */
#include "cli/control/dialogue.h"
#include "cli/history/conditions.h"
#include "cli/history/records.h"
#include "cli/status/listing.h"
#include "schemas/base/text.h"
#include "schemas/values/sacct_cells.h"
#include "schemas/values/timestamp.h"

enum { WHERE = 1 << 0, SET = 1 << 1 };

struct order {
    struct ref_list jobs;
    struct id_list users;
    struct word_list clusters, wckeys;
    struct moment start, end;
    struct history_amend amend;
};

static int read_status(const char *text, void *field, const struct option_parser *parser,
                       struct error *error)
{
    struct history_amend *amend = field;
    amend->sets_status = true;
    return sacct_status_parse(strchr(text, ':') ? text : arena_printf(parser->arena, "%s:0", text),
                              &amend->derived_status, error);
}

#define TO(reader, member) .read = (reader), .offset = offsetof(struct order, member)

// clang-format off
static const struct condition rows[] = {
    { { "JobID", 1 }, TO(read_job_refs, jobs), KEY_OPTIONAL, WHERE },
    { { "Clusters", 1 }, TO(read_words, clusters), .only = WHERE },
    { { "EndTime", 1 }, TO(read_past_moment, end), .only = WHERE },
    { { "StartTime", 1 }, TO(read_past_moment, start), .only = WHERE },
    { { "Users", 1 }, TO(read_users, users), .only = WHERE },
    { { "WCKeys", 1 }, TO(read_more_words, wckeys), .only = WHERE },
    { { "AdminComment", 1 }, TO(read_text, amend.admin_comment), .only = SET },
    { { "Comment", 1 }, TO(read_text, amend.comment), .only = SET },
    { { "DerivedExitCode", 1 }, TO(read_status, amend), .only = SET },
    { { "NewWCKey", 1 }, TO(read_text, amend.wckey), .only = SET },
    { { "SystemComment", 1 }, TO(read_text, amend.system_comment), .only = SET },
};
// clang-format on

static int read_order(struct sacctmgr *self, struct words words, struct order *order,
                      struct error *error)
{
    struct option_parser parser = { .command = WHERE, .target = order, .arena = self->arena };
    size_t changes = 0;
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i];
        if (text_equal_nocase(word, "set") || text_equal_nocase(word, "where"))
            parser.command = text_equal_nocase(word, "set") ? SET : WHERE;
        else if (conditions_read((struct condition_table){ rows, COUNT_OF(rows) },
                                 (struct words){ &words.items[i], 1 }, &parser, error) < 0)
            return -1;
        else
            changes += parser.command == SET;
    }
    if (!changes || (!order->jobs.count && !order->wckeys.count))
        return fail(
            error, ERROR_CODE_INVALID,
            "say which jobs and what to change, as in modify job where JobID=17 set Comment=TEXT");
    return 0;
}

/* Returns whether there were any, or -1. */
static int amend_all(const struct sacctmgr *self, struct history_amend amend, bool tells,
                     struct error *error)
{
    struct history_query query = *amend.query;
    bool found = false;
    amend.query = &query;
    do {
        SCOPED_ARENA(arena);
        const struct history_amended *reply =
            client_call(self->client, &history_amend_type, &amend, &arena, error);
        if (!reply)
            return -1;
        for (size_t i = 0; tells && i < reply->jobs_count; i++) {
            SCOPED_BUFFER(time);
            timestamp_format(reply->jobs[i].submit_time, &time);
            if (!found && !i)
                say(" Modified jobs...");
            say("  %u submitted at %s", reply->jobs[i].id, buffer_text(&time));
        }
        found |= reply->jobs_count > 0;
        query.after = reply->next;
    } while (query.after);
    return found;
}

struct errand {
    struct sacctmgr *self;
    struct order order;
};

static int modify_in_cluster(void *context, struct error *error)
{
    struct sacctmgr *self = ((struct errand *)context)->self;
    struct order order = ((struct errand *)context)->order;
    struct job_filter filter = { LIST_FIELD(jobs, order.jobs.refs, order.jobs.count),
                                 LIST_FIELD(uids, order.users.ids, order.users.count),
                                 WORDS_FIELD(wckeys, order.wckeys) };
    if (clusters_match_users(self->client, &filter, self->arena, error) < 0)
        return -1;
    struct history_query query = { .filter = &filter,
                                   .since = order.start.time,
                                   .until = order.end.time,
                                   .duplicates = !order.jobs.count };
    order.amend.query = &query;
    order.amend.dry_run = !self->immediate;
    int found = amend_all(self, order.amend, !self->immediate || !self->quiet, error);
    if (!found)
        return fail(error, ERROR_CODE_INVALID,
                    "Nothing modified: no job that you may change matches");
    order.amend.dry_run = false;
    if (found > 0 && !self->immediate && user_commits(self))
        found = amend_all(self, order.amend, false, error);
    return found < 0 ? -1 : 0;
}

int modify_jobs(struct sacctmgr *self, enum entity entity, struct words words, struct error *error)
{
    struct errand errand = { .self = self };
    if (read_order(self, words, &errand.order, error) < 0)
        return -1;
    int missed =
        clusters_visit(self->client, &errand.order.clusters, modify_in_cluster, &errand, error);
    return missed > 0 ? fail(error, ERROR_CODE_INVALID, "not every cluster's jobs were modified")
                      : missed;
}
