#include "controller/core/burdens.h"

#include "controller/core/base/fairness.h"
#include "schemas/wire/wire.h"

enum {
    REQUEST_OVERHEAD = 1024,
    USUAL_JOB_BYTES = 4096,
    /* A credential describes all of a heterogeneous job, and must have room for its nodes too. */
    ALL_COMPONENTS_BYTES = MAX_CREDENTIAL / 4 * 3,
};

static const struct {
    const char *what;
    uint64_t bytes;
} limits[BURDEN_COUNT] = {
    [BURDEN_LARGE_JOBS] = { "jobs with long options", 1 << 30 },
    [BURDEN_WAITERS] = { "requests that wait for jobs", 512 << 20 },
    [BURDEN_SWEEPS] = { "changes to many jobs under way", 256 << 20 },
};

struct user_burdens {
    struct index_entry by_uid; /* whose hash is the uid itself */
    uint64_t amounts[BURDEN_COUNT];
};

static struct user_burdens *find(const struct core *core, uint32_t uid)
{
    struct index_entry *entry = index_next(&core->burdens.by_uid, uid, NULL);
    return entry ? CONTAINER_OF(entry, struct user_burdens, by_uid) : NULL;
}

static uint64_t amount_of(const struct core *core, uint32_t uid, enum burden burden)
{
    const struct user_burdens *user = find(core, uid);
    return user ? user->amounts[burden] : 0;
}

bool burden_is_borne(const struct core *core, uint32_t uid, enum burden burden)
{
    return amount_of(core, uid, burden) > 0;
}

void burden_change(struct core *core, uint32_t uid, enum burden burden, int64_t amount)
{
    if (!amount)
        return;
    struct user_burdens *user = find(core, uid);
    if (!user) {
        user = xcalloc(1, sizeof *user);
        index_add(&core->burdens.by_uid, &user->by_uid, uid);
    }
    user->amounts[burden] += (uint64_t)amount;
    core->burdens.totals[burden] += (uint64_t)amount;
}

int burden_check(struct core *core, uint32_t uid, enum burden burden, size_t bytes,
                 struct error *error)
{
    uint64_t total = core->burdens.totals[burden] + bytes;
    if (is_fair_share(amount_of(core, uid, burden) + bytes, total, limits[burden].bytes))
        return 0;
    return fail(error, ERROR_CODE_OVERLOADED, "%s too many %s; try again when some are over",
                total > limits[burden].bytes ? "the controller has" : "you have",
                limits[burden].what);
}

void burdens_release(struct core *core)
{
    index_free_items(&core->burdens.by_uid, offsetof(struct user_burdens, by_uid));
}

size_t burden_of_request(const struct request *request)
{
    return REQUEST_OVERHEAD + wire_footprint(request->type, request->body);
}

static int64_t excess(size_t size)
{
    return size > USUAL_JOB_BYTES ? (int64_t)size - USUAL_JOB_BYTES : 0;
}

void burden_resize_run(struct core *core, struct run *run, uint32_t record_size)
{
    burden_change(core, run->uid, BURDEN_LARGE_JOBS,
                  excess(record_size) - excess(run->record_size));
    run->record_size = record_size;
}

int check_job_size(struct core *core, const struct job *job, struct error *error)
{
    size_t size = wire_footprint(&job_spec_type, job->spec);
    if (job->het_count && size > ALL_COMPONENTS_BYTES / job->het_count)
        return fail(error, ERROR_CODE_INVALID,
                    "each of %u components may have %u bytes of options; shorten them",
                    job->het_count, ALL_COMPONENTS_BYTES / job->het_count);
    return excess(size) ? burden_check(core, job->uid, BURDEN_LARGE_JOBS, size, error) : 0;
}

/* The room for others lies beyond the limit, so that one array can still be as large as that. */
bool queue_has_room_for(struct core *core, uint32_t uid, uint32_t jobs)
{
    uint64_t limit = core->settings->max_job_count, total = core->job_count + jobs;
    return total <= limit || (total <= limit + limit / 100 &&
                              amount_of(core, uid, BURDEN_JOBS) + jobs <= limit / 1000);
}
