#include "cli/control/referrals.h"

#include "cli/command/clusters.h"
#include "cli/control/own_job.h"
#include "schemas/values/job_name.h"
#include "schemas/wire/wire.h"

#include <assert.h>

/* From a copy to the origin, and on to where it runs; and again if it is requeued meanwhile. */
enum { MAX_REFERRALS = 8 };

struct errand {
    struct client *client;
    const struct wire_type *type;
    void *request;                    /* a copy, whose filter is replaced */
    const struct job_filter **filter; /* that field */
    struct job_filter asked;
    struct arena *arena;
    uint32_t changed;
    struct job_failure *failures;
    size_t failure_count;
};

/* Of jobs that the user did not name, some are bound to have ended meanwhile. */
static bool is_worth_telling(const struct errand *errand, enum error_code code)
{
    return errand->asked.jobs_count ||
           (code != ERROR_CODE_JOB_DONE && code != ERROR_CODE_JOB_FINISHED &&
            code != ERROR_CODE_JOB_PENDING && code != ERROR_CODE_JOB_ID);
}

static void fail_all(struct errand *errand, const struct referral *referral,
                     const struct error *error)
{
    const char *message = arena_strdup(errand->arena, error->message);
    for (size_t i = 0; i < referral->jobs_count; i++) {
        SCOPED_BUFFER(name);
        job_ref_format(&referral->jobs[i], &name);
        APPEND(errand->failures, errand->failure_count,
               (struct job_failure){ .job = arena_strdup(errand->arena, buffer_text(&name)),
                                     .code = error->code,
                                     .message = message });
    }
}

static const struct job_results *ask_there(struct errand *errand, const struct referral *referral,
                                           struct error *error)
{
    struct job_filter filter = errand->asked;
    filter.jobs = referral->jobs;
    filter.jobs_count = referral->jobs_count;
    filter.referred = true;
    *errand->filter = &filter;
    bool has_own_uids = client_is_at_home(errand->client);
    uint64_t earlier = client_swap_cluster(errand->client, 0);
    client_set_cluster(errand->client, referral->cluster);
    const struct job_results *results = NULL;
    if (!has_own_uids || clusters_match_users(errand->client, &filter, errand->arena, error) == 0)
        results = client_call(errand->client, errand->type, errand->request, errand->arena, error);
    client_swap_cluster(errand->client, earlier);
    *errand->filter = NULL;
    return results;
}

static void add_up(struct errand *errand, const struct job_results *results, bool is_first)
{
    errand->changed += results->changed;
    for (size_t i = 0; i < results->failures_count; i++)
        if (is_first || is_worth_telling(errand, results->failures[i].code))
            APPEND(errand->failures, errand->failure_count, results->failures[i]);
}

struct hop {
    const struct referral *referral;
    unsigned depth;
};

static void follow(struct errand *errand, const struct job_results *first)
{
    FREED struct hop *hops = NULL;
    size_t count = 0;
    for (size_t i = 0; i < first->referrals_count; i++)
        APPEND(hops, count, (struct hop){ &first->referrals[i], 1 });
    for (size_t done = 0; done < count; done++) {
        const struct hop hop = hops[done];
        struct error error;
        error_set(&error, ERROR_CODE_OVERLOADED, "the job is moving between clusters; try again");
        const struct job_results *results =
            hop.depth > MAX_REFERRALS ? NULL : ask_there(errand, hop.referral, &error);
        if (!results) {
            fail_all(errand, hop.referral, &error);
            continue;
        }
        add_up(errand, results, false);
        for (size_t i = 0; i < results->referrals_count; i++)
            APPEND(hops, count, (struct hop){ &results->referrals[i], hop.depth + 1 });
    }
}

const struct job_results *change_jobs_anywhere(struct client *client, const struct wire_type *type,
                                               const void *request, struct arena *arena,
                                               struct error *error)
{
    outlast_own_job();
    const struct job_results *first = client_call(client, type, request, arena, error);
    if (!first || !first->referrals_count)
        return first;
    const struct wire_field *field = wire_field_by_tag(type, 1);
    assert(field && field->record == &job_filter_type);
    char *copy = memcpy(arena_alloc(arena, 1, type->size), request, type->size);
    struct errand errand = { .client = client,
                             .type = type,
                             .request = copy,
                             .filter = (const struct job_filter **)(void *)(copy + field->offset),
                             .arena = arena };
    errand.asked = **errand.filter;
    add_up(&errand, first, true);
    follow(&errand, first);
    FREED struct job_failure *failures = errand.failures;
    struct job_results *all = ARENA_NEW(arena, struct job_results, 1);
    all->changed = errand.changed;
    all->failures_count = errand.failure_count;
    all->failures =
        (const void *)arena_bytes(arena, bytes_of(failures, all->failures_count * sizeof *failures))
            .data;
    return all;
}
