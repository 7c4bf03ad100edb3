#include "cli/monitor/sums.h"

#include "cli/monitor/picture.h"
#include "schemas/wire/wire.h"

#include <uthash.h>

/* A list of sums, while it is being made. */
struct ledger {
    struct sum_list list;
    struct place {
        size_t at;
        UT_hash_handle hh;
    } * index;
    struct arena arena;
};

static void ledger_release(struct ledger *ledger)
{
    HASH_CLEAR(hh, ledger->index);
    arena_release(&ledger->arena);
}

#define SCOPED_LEDGER(name) OWNED(ledger_release) struct ledger name = { 0 }

static struct sum *find_sum(const struct ledger *ledger, const char *name, size_t length)
{
    struct place *place;
    HASH_FIND(hh, ledger->index, name, length, place);
    return place ? &ledger->list.items[place->at] : NULL;
}

static struct sum *sum_named(struct ledger *ledger, const char *name)
{
    struct sum *sum = find_sum(ledger, name, strlen(name));
    if (sum)
        return sum;
    struct place *place = ARENA_NEW(&ledger->arena, struct place, 1);
    place->at = ledger->list.count;
    HASH_ADD_KEYPTR(hh, ledger->index, name, strlen(name), place);
    APPEND(ledger->list.items, ledger->list.count, (struct sum){ .name = name });
    return &ledger->list.items[place->at];
}

static void add_node(struct sum *sum, const struct seen_node *node)
{
    sum->nodes[node->look]++;
    load_add(&sum->cpus, node->cpus);
    load_add(&sum->memory, node->memory);
    load_add(&sum->gpus, node->gpus);
}

static bool only_lacks_room(const struct seen_job *job)
{
    return job->state == JOB_STATE_PENDING && job->eligible_time &&
           (job->reason == JOB_REASON_PRIORITY || job->reason == JOB_REASON_RESOURCES);
}

static void add_job(struct sum *sum, const struct seen_job *job)
{
    struct demand *demand = &sum->phases[seen_job_phase(job)];
    sum->jobs[job->state] += job->tasks;
    demand->jobs += job->tasks;
    demand->cpus += (uint64_t)job->tasks * job->cpus;
    demand->gpus += (uint64_t)job->tasks * job->gpus;
    if (only_lacks_room(job) && (!sum->waiting_since || job->eligible_time < sum->waiting_since))
        sum->waiting_since = job->eligible_time;
}

static void add_to_partitions(const struct ledger *partitions, const struct seen_job *job)
{
    for (const char *at = job->partition; *at; at += *at == ',') {
        size_t length = strcspn(at, ",");
        struct sum *sum = find_sum(partitions, at, length);
        if (sum)
            add_job(sum, job);
        at += length;
    }
}

static int compare_demands(const void *left, const void *right)
{
    const struct sum *a = left, *b = right;
    if (a->phases[PHASE_RUNNING].cpus != b->phases[PHASE_RUNNING].cpus)
        return a->phases[PHASE_RUNNING].cpus > b->phases[PHASE_RUNNING].cpus ? -1 : 1;
    if (a->phases[PHASE_PENDING].jobs != b->phases[PHASE_PENDING].jobs)
        return a->phases[PHASE_PENDING].jobs > b->phases[PHASE_PENDING].jobs ? -1 : 1;
    return strcmp(a->name, b->name);
}

static struct sum_list ranked(struct sum_list list)
{
    if (list.count)
        qsort(list.items, list.count, sizeof *list.items, compare_demands);
    return list;
}

struct sums sums_of(const struct picture *picture)
{
    const struct scenery *scenery = &picture->scenery;
    struct sum cluster = { .name = "" };
    SCOPED_LEDGER(partitions);
    SCOPED_LEDGER(users);
    SCOPED_LEDGER(reasons);
    SCOPED_LEDGER(gpu_types);
    for (size_t i = 0; i < scenery->partition_count; i++)
        sum_named(&partitions, scenery->partitions[i]->name);
    for (size_t i = 0; i < scenery->node_count; i++) {
        const struct seen_node *node = &scenery->nodes[i];
        add_node(&cluster, node);
        for (size_t k = 0; k < node->gpu_type_count; k++)
            load_add(&sum_named(&gpu_types, node->gpu_types[k].type)->gpus,
                     node->gpu_types[k].load);
        for (size_t k = 0; k < node->record->partitions_count; k++) {
            const char *name = node->record->partitions[k];
            struct sum *sum = find_sum(&partitions, name, strlen(name));
            if (sum)
                add_node(sum, node);
        }
    }
    for (size_t i = 0; i < picture->jobs.count; i++) {
        const struct seen_job *job = picture->jobs.items[i];
        add_job(&cluster, job);
        add_to_partitions(&partitions, job);
        if (seen_job_phase(job) != PHASE_ENDED)
            add_job(sum_named(&users, job->user), job);
        if (seen_job_phase(job) == PHASE_PENDING)
            add_job(sum_named(&reasons, wire_enum_label(&job_reason_enum, job->reason)), job);
    }
    return (struct sums){ .cluster = cluster,
                          .partitions = partitions.list,
                          .users = ranked(users.list),
                          .reasons = ranked(reasons.list),
                          .gpu_types = gpu_types.list };
}

void sums_release(struct sums *sums)
{
    free(sums->partitions.items);
    free(sums->users.items);
    free(sums->reasons.items);
    free(sums->gpu_types.items);
    *sums = (struct sums){ 0 };
}

uint64_t sum_node_count(const struct sum *sum)
{
    uint64_t count = 0;
    for (size_t look = 0; look < LOOK_COUNT; look++)
        count += sum->nodes[look];
    return count;
}
