#include "cli/sim/figures.h"

#include "schemas/base/text.h"
#include "schemas/values/duration.h"

#include <math.h>
#include <sys/param.h>

/* A shorter run counts as this long, or a few jobs that fail at once would outweigh all others. */
enum { SLOWDOWN_BOUND_SECONDS = 10 };

const struct measure_row measures[MEASURE_COUNT] = {
    [MEASURE_JOBS] = { "jobs", "Jobs that ran to their end", "JOBS", UNIT_COUNT },
    [MEASURE_SLOWDOWN] = { "mean_bounded_slowdown", "Mean bounded slowdown", "SLOWDOWN",
                           UNIT_RATIO },
    [MEASURE_MEAN_WAIT] = { "mean_wait", "Mean wait", "MEAN_WAIT", UNIT_SECONDS },
    [MEASURE_MEDIAN_WAIT] = { "median_wait", "Median wait", NULL, UNIT_SECONDS },
    [MEASURE_P95_WAIT] = { "p95_wait", "95th percentile of wait", NULL, UNIT_SECONDS },
    [MEASURE_MAX_WAIT] = { "max_wait", "Longest wait", "MAX_WAIT", UNIT_SECONDS },
    [MEASURE_TURNAROUND] = { "mean_turnaround", "Mean time from arrival to end", NULL,
                             UNIT_SECONDS },
    [MEASURE_UTILIZATION] = { "utilization", "Utilization", "USE", UNIT_SHARE },
};

const struct grouping_row groupings[GROUPING_COUNT] = {
    [BY_PARTITION] = { "by_partition", "PARTITION", "partition" },
    [BY_ACCOUNT] = { "by_account", "ACCOUNT", "account" },
    [BY_SIZE] = { "by_size", "CPUS", "job size in CPUs" },
};

struct sample {
    uint32_t group;
    int64_t wait, turnaround;
    double slowdown;
};

static int compare_samples(const void *left, const void *right)
{
    const struct sample *a = left, *b = right;
    if (a->group != b->group)
        return a->group < b->group ? -1 : 1;
    return (a->wait > b->wait) - (a->wait < b->wait);
}

/* In order of group and wait. With GROUPING_COUNT, all are in one group. */
static struct sample *take_samples(const struct study *study, const struct trial *trial,
                                   enum grouping grouping, size_t *count)
{
    struct sample *samples = xcalloc(study->workload.count, sizeof *samples);
    *count = 0;
    for (size_t i = 0; i < study->workload.count; i++) {
        const struct past_job *job = &study->workload.jobs[i];
        const struct passage *passage = &trial->passages[i];
        if (!passage->is_done)
            continue;
        int64_t turnaround = passage->end - job->arrival;
        uint32_t run = MAX(MIN(job->run_seconds, passage->seconds), SLOWDOWN_BOUND_SECONDS);
        samples[(*count)++] =
            (struct sample){ .group = grouping < GROUPING_COUNT ? passage->groups[grouping] : 0,
                             .wait = passage->start - job->arrival,
                             .turnaround = turnaround,
                             .slowdown = fmax(1, (double)turnaround / run) };
    }
    qsort(samples, *count, sizeof *samples, compare_samples);
    return samples;
}

/* By nearest rank. */
static double wait_at(const struct sample *samples, size_t count, size_t percent)
{
    size_t rank = (count * percent + 99) / 100;
    return (double)samples[rank - 1].wait;
}

static void summarize(const struct sample *samples, size_t count, double *values)
{
    double slowdown = 0, wait = 0, turnaround = 0;
    for (const struct sample *sample = samples; sample < samples + count; sample++) {
        slowdown += sample->slowdown;
        wait += (double)sample->wait;
        turnaround += (double)sample->turnaround;
    }
    values[MEASURE_JOBS] = (double)count;
    values[MEASURE_SLOWDOWN] = slowdown / (double)count;
    values[MEASURE_MEAN_WAIT] = wait / (double)count;
    values[MEASURE_TURNAROUND] = turnaround / (double)count;
    values[MEASURE_MEDIAN_WAIT] = wait_at(samples, count, 50);
    values[MEASURE_P95_WAIT] = wait_at(samples, count, 95);
    values[MEASURE_MAX_WAIT] = wait_at(samples, count, 100);
}

static uint64_t partition_cpus(const struct settings *settings, const char *name)
{
    for (size_t i = 0; i < settings->partition_count; i++)
        if (text_equal(settings->partitions[i].name, name))
            return settings->partitions[i].total_cpus;
    return 0;
}

static void measure_groups(struct study *study, size_t index, enum grouping grouping,
                           struct group_list list, struct figures *figures)
{
    const struct trial *trial = &study->trials[index];
    size_t count;
    FREED struct sample *samples = take_samples(study, trial, grouping, &count);
    for (size_t first = 0, next = 0; first < count; first = next) {
        while (next < count && samples[next].group == samples[first].group)
            next++;
        summarize(samples + first, next - first, list.groups[samples[first].group].values[index]);
    }
    for (const struct spell *spell = trial->spells; spell < trial->spells + trial->spell_count;
         spell++) {
        struct group_figures *group =
            &list.groups[grouping < GROUPING_COUNT ? spell->groups[grouping] : 0];
        group->values[index][MEASURE_UTILIZATION] +=
            (double)spell->cpus * (double)(spell->until - spell->since);
    }
    for (struct group_figures *group = list.groups; group < list.groups + list.count; group++) {
        double *use = &group->values[index][MEASURE_UTILIZATION];
        uint64_t cpus = grouping == BY_PARTITION ? partition_cpus(trial->settings, group->name)
                                                 : figures->cpus[index];
        group->cpu_seconds += *use;
        *use /= fmax(1, (double)cpus * (double)(figures->until[index] - figures->since));
    }
    if (grouping < GROUPING_COUNT)
        return;
    int64_t *waits = ARENA_NEW(&study->arena, int64_t, count);
    for (size_t i = 0; i < count; i++)
        waits[i] = samples[i].wait;
    figures->waits[index] = waits;
}

static void survey(const struct study *study, size_t index, struct figures *figures)
{
    const struct trial *trial = &study->trials[index];
    for (size_t i = 0; i < trial->settings->node_count; i++)
        figures->cpus[index] += trial->settings->nodes[i].hardware.cpus;
    figures->until[index] = figures->since;
    for (size_t i = 0; i < study->workload.count; i++) {
        const struct passage *passage = &trial->passages[i];
        figures->until[index] = MAX(figures->until[index], passage->end);
        figures->not_started[index] += !passage->start;
        figures->cut_short[index] += passage->start && !passage->is_done;
    }
}

static int compare_names(const void *left, const void *right)
{
    const struct group_figures *a = left, *b = right;
    return strverscmp(a->name, b->name);
}

static int compare_use(const void *left, const void *right)
{
    const struct group_figures *a = left, *b = right;
    if (a->cpu_seconds != b->cpu_seconds)
        return a->cpu_seconds > b->cpu_seconds ? -1 : 1;
    return compare_names(a, b);
}

struct figures figures_of(struct study *study)
{
    struct figures figures = { .since = study->workload.jobs->arrival };
    for (size_t i = 0; i < study->trial_count; i++) {
        survey(study, i, &figures);
        measure_groups(study, i, GROUPING_COUNT, (struct group_list){ &figures.overall, 1 },
                       &figures);
    }
    for (enum grouping grouping = 0; grouping < GROUPING_COUNT; grouping++) {
        const struct names *names = &study->groups[grouping];
        struct group_list list = { ARENA_NEW(&study->arena, struct group_figures, names->count + 1),
                                   names->count };
        for (size_t i = 0; i < list.count; i++)
            list.groups[i].name = names->texts[i];
        for (size_t i = 0; i < study->trial_count; i++)
            measure_groups(study, i, grouping, list, &figures);
        qsort(list.groups, list.count, sizeof *list.groups,
              grouping == BY_SIZE ? compare_names : compare_use);
        figures.by[grouping] = list;
    }
    return figures;
}

const char *value_text(double value, enum unit unit, struct arena *arena)
{
    if (unit == UNIT_SHARE)
        return arena_printf(arena, "%.1f%%", value * 100);
    if (unit != UNIT_SECONDS)
        return arena_printf(arena, "%.*f", unit == UNIT_RATIO ? 2 : 0, value);
    SCOPED_BUFFER(text);
    duration_format((uint64_t)llround(value), DURATION_FULL, &text);
    return arena_strdup(arena, buffer_text(&text));
}
