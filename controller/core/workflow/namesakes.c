#include "controller/core/workflow/namesakes.h"

#include "controller/core/jobs/runs.h"
#include "controller/core/workflow/dependencies.h"
#include "schemas/base/text.h"

#include <sodium.h>

struct namesakes {
    struct heap runs;
    struct index_entry entry;
    uint32_t uid; /* with the name, the key */
    char name[];
};

static struct run *run_of(const struct heap_item *item)
{
    return CONTAINER_OF(item, struct run, namesake.item);
}

static bool is_ahead(const struct heap_item *left, const struct heap_item *right)
{
    const struct run *a = run_of(left), *b = run_of(right);
    if (a->namesake.is_under_way != b->namesake.is_under_way)
        return a->namesake.is_under_way;
    if (a->namesake.first_serial != b->namesake.first_serial)
        return a->namesake.first_serial < b->namesake.first_serial;
    return a->serial > b->serial; /* tasks that were split off go before their bundle */
}

static const char *name_of(const struct job *job)
{
    return job->spec->name ? job->spec->name : "";
}

static struct namesakes *find(struct core *core, const struct job *job, bool or_make)
{
    char key[sizeof job->uid + MAX_NAME];
    size_t length = strnlen(name_of(job), MAX_NAME), size = sizeof job->uid + length;
    memcpy(mempcpy(key, &job->uid, sizeof job->uid), name_of(job), length);
    uint64_t hash; /* users choose names, and must not be able to choose buckets */
    crypto_shorthash((uint8_t *)&hash, (const uint8_t *)key, size, core->hash_key.bytes);
    for (struct index_entry *entry = NULL;
         (entry = index_next(&core->namesakes, (uint32_t)hash, entry));) {
        struct namesakes *group = CONTAINER_OF(entry, struct namesakes, entry);
        if (group->uid == job->uid && strncmp(group->name, name_of(job), MAX_NAME) == 0)
            return group;
    }
    if (!or_make)
        return NULL;
    struct namesakes *group =
        xcalloc(1, MAX(sizeof *group, offsetof(struct namesakes, name) + length + 1));
    group->runs.before = is_ahead;
    group->uid = job->uid;
    memcpy(group->name, name_of(job), length);
    index_add(&core->namesakes, &group->entry, (uint32_t)hash);
    return group;
}

static bool is_for(const struct namesakes *group, const struct job *job)
{
    return group && group->uid == job->uid && text_equal(group->name, name_of(job));
}

static void wake_first(struct core *core, const struct namesakes *group)
{
    struct wait *wait = run_of(heap_first(&group->runs))->annex->wait;
    if (wait && wait->for_namesakes)
        wait_wake(core, wait);
}

/* One that has been let go stays ahead of an earlier one that is requeued. */
static bool is_under_way(const struct job *job)
{
    return job->state != JOB_STATE_PENDING ||
           (job->spec->dependency && !job->dependencies_count && !job->spec->hold &&
            !job->het_offset && strcasestr(job->spec->dependency, "singleton"));
}

void namesakes_update(struct core *core, struct run *run, const struct job *job)
{
    struct namesake *self = &run->namesake;
    if (run->is_settled || !is_for(self->group, job))
        namesakes_leave(core, run);
    if (run->is_settled)
        return;
    if (!self->group)
        self->group = find(core, job, true);
    self->first_serial = job_first_serial(job);
    self->is_under_way = is_under_way(job);
    heap_put(&self->group->runs, &self->item);
    wake_first(core, self->group);
}

void namesakes_leave(struct core *core, struct run *run)
{
    struct namesakes *group = run->namesake.group;
    if (!group)
        return;
    run->namesake.group = NULL;
    heap_remove(&group->runs, &run->namesake.item);
    if (group->runs.count) {
        wake_first(core, group);
        return;
    }
    index_remove(&core->namesakes, &group->entry);
    heap_release(&group->runs);
    free(group);
}

bool namesakes_exist(struct core *core, const struct job *job)
{
    return find(core, job, false);
}

const struct run *namesakes_first(struct core *core, uint32_t uid, const char *name)
{
    const struct job job = { .uid = uid, .spec = &(struct job_spec){ .name = name } };
    const struct namesakes *group = find(core, &job, false);
    return group ? run_of(heap_first(&group->runs)) : NULL;
}

bool namesakes_let_go(const struct run *run)
{
    return run_of(heap_first(&run->namesake.group->runs)) == run;
}

bool namesake_follows(const struct run *run, const struct job *job)
{
    return is_for(run->namesake.group, job) && run->namesake.first_serial > job_first_serial(job);
}
