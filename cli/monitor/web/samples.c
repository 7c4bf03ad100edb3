#include "cli/monitor/web/site.h"

void samples_take(struct samples *samples, const struct picture *picture)
{
    int64_t slot = picture->read_at / SAMPLE_SECONDS;
    size_t stale = 0;
    while (samples->count && samples->items[samples->count - 1].time / SAMPLE_SECONDS >= slot)
        samples->count--;
    while (stale < samples->count &&
           samples->items[stale].time / SAMPLE_SECONDS <= slot - MAX_SAMPLES)
        stale++;
    samples->count -= stale;
    memmove(samples->items, samples->items + stale, samples->count * sizeof *samples->items);
    samples->items[samples->count++] = (struct sample){ .time = picture->read_at,
                                                        .cpus = picture->sums.cluster.cpus,
                                                        .gpus = picture->sums.cluster.gpus,
                                                        .running = picture->totals->running,
                                                        .pending = picture->totals->pending };
}

json_t *view_samples(struct site *site, const struct parameters *given, struct error *error)
{
    json_t *points = json_array();
    for (size_t i = 0; i < site->samples.count; i++) {
        const struct sample *sample = &site->samples.items[i];
        json_array_append_new(
            points, OBJECT(NUMBER("time", sample->time), VALUE("cpus", json_of_load(sample->cpus)),
                           VALUE("gpus", json_of_load(sample->gpus)),
                           NUMBER("running", sample->running), NUMBER("pending", sample->pending)));
    }
    return OBJECT(VALUE("points", points));
}
