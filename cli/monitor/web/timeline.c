/* What is to come: running jobs until their limits, and the scheduler's plans for waiting ones. */
#include "cli/monitor/web/site.h"
#include "schemas/base/text.h"

#include <sys/param.h>

enum { SLOTS = 240, MAX_HOURS = 30 * 24, MAX_RUNNING_BARS = 12, MAX_PLANNED_BARS = 40 };

struct forecast {
    int64_t start, slot_seconds;
    int64_t changes[PHASE_ENDED][SLOTS + 1]; /* in CPUs, as each slot begins */
    struct job_list jobs[PHASE_ENDED];
    uint64_t unplanned;
};

static void forecast_release(struct forecast *forecast)
{
    for (size_t phase = 0; phase < PHASE_ENDED; phase++)
        free(forecast->jobs[phase].items);
}

/* The first slot that does not begin before this time. */
static size_t slot_from(const struct forecast *forecast, int64_t time)
{
    int64_t ahead = MAX(time - forecast->start, 0);
    return (size_t)MIN((ahead + forecast->slot_seconds - 1) / forecast->slot_seconds, SLOTS);
}

static void foresee(struct forecast *forecast, struct seen_job *job)
{
    enum job_phase phase = seen_job_phase(job);
    if (phase == PHASE_PENDING) {
        bool has_plan = job->start_time && *job->nodes;
        forecast->unplanned += job->tasks - has_plan;
        if (!has_plan)
            return;
    } else if (job->state != JOB_STATE_RUNNING) {
        return;
    }
    forecast->changes[phase][slot_from(forecast, job->start_time)] += job->cpus;
    forecast->changes[phase][job->end_time ? slot_from(forecast, job->end_time) : SLOTS] -=
        job->cpus;
    APPEND(forecast->jobs[phase].items, forecast->jobs[phase].count, job);
}

static int compare_for_bars(const void *left, const void *right)
{
    const struct seen_job *a = *(struct seen_job *const *)left,
                          *b = *(struct seen_job *const *)right;
    if (a->state != JOB_STATE_RUNNING && a->start_time != b->start_time)
        return a->start_time < b->start_time ? -1 : 1;
    if (a->cpus != b->cpus)
        return a->cpus > b->cpus ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

/* The largest that run, or the first that are planned. */
static json_t *json_layer(struct forecast *forecast, enum job_phase phase, size_t most, int64_t now)
{
    const struct job_list *jobs = &forecast->jobs[phase];
    json_t *cpus = json_array(), *bars = json_array();
    int64_t held = 0;
    for (size_t slot = 0; slot < SLOTS; slot++)
        append_number(cpus, (uint64_t)(held += forecast->changes[phase][slot]));
    if (jobs->count)
        qsort(jobs->items, jobs->count, sizeof(struct seen_job *), compare_for_bars);
    for (size_t i = 0; i < MIN(jobs->count, most); i++)
        json_array_append_new(bars, json_seen_job(jobs->items[i], now));
    return OBJECT(VALUE("cpus", cpus), VALUE("jobs", bars), NUMBER("count", jobs->count));
}

static json_t *json_reservations(const struct scenery *scenery, int64_t until)
{
    json_t *all = json_array();
    for (size_t i = 0; i < scenery->reservation_count && json_array_size(all) < MAX_PLANNED_BARS;
         i++) {
        const struct reservation *each = scenery->reservations[i];
        if (each->start < until)
            json_array_append_new(all,
                                  OBJECT(TEXT("name", each->name), TEXT("nodes", each->nodes),
                                         NUMBER("start", each->start), NUMBER("end", each->end),
                                         NUMBER("cpus", each->cpu_count)));
    }
    return all;
}

static const struct sum *scope_of(const struct sums *sums, const char *partition,
                                  struct error *error)
{
    if (!*partition)
        return &sums->cluster;
    for (size_t i = 0; i < sums->partitions.count; i++)
        if (text_equal(sums->partitions.items[i].name, partition))
            return &sums->partitions.items[i];
    error_set(error, ERROR_CODE_PARTITION, "%s", partition);
    return NULL;
}

json_t *view_timeline(struct site *site, const struct parameters *given, struct error *error)
{
    const struct picture *picture = site->picture;
    const char *partition = given->values[1];
    const struct sum *scope = scope_of(&picture->sums, partition, error);
    uint32_t hours = 24;
    if (!scope ||
        (*given->values[0] && text_to_u32(given->values[0], 1, MAX_HOURS, &hours, error) < 0))
        return NULL;
    int64_t now = picture_now(picture), until = now + hours * INT64_C(3600);
    OWNED(forecast_release)
    struct forecast forecast = { .start = now, .slot_seconds = (until - now) / SLOTS };
    for (size_t i = 0; i < picture->jobs.count; i++)
        if (!*partition || text_list_has(picture->jobs.items[i]->partition, partition))
            foresee(&forecast, picture->jobs.items[i]);
    return OBJECT(NUMBER("start", now), NUMBER("end", until),
                  VALUE("cpus", json_of_load(scope->cpus)),
                  VALUE("running", json_layer(&forecast, PHASE_RUNNING, MAX_RUNNING_BARS, now)),
                  VALUE("planned", json_layer(&forecast, PHASE_PENDING, MAX_PLANNED_BARS, now)),
                  NUMBER("unplanned", forecast.unplanned),
                  VALUE("reservations", json_reservations(&picture->scenery, until)));
}
