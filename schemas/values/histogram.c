#include "schemas/values/histogram.h"

#include "schemas/base/memory.h"

#define MS UINT64_C(1000)
#define SECOND (1000 * MS)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)

// clang-format off
static const uint64_t latencies[] = {
    25, 50, 100, 250, 500, MS, 2500, 5 * MS, 10 * MS, 25 * MS, 50 * MS, 100 * MS, 250 * MS,
    500 * MS, SECOND, 2500 * MS, 5 * SECOND, 10 * SECOND,
}, waits[] = {
    SECOND, 10 * SECOND, MINUTE, 5 * MINUTE, 15 * MINUTE, 30 * MINUTE, HOUR, 2 * HOUR, 4 * HOUR,
    8 * HOUR, 12 * HOUR, 24 * HOUR, 48 * HOUR, 96 * HOUR, 168 * HOUR,
};
// clang-format on

static const struct scale {
    const uint64_t *bounds;
    size_t count;
} scales[] = {
    [HISTOGRAM_LATENCY] = { latencies, COUNT_OF(latencies) },
    [HISTOGRAM_WAIT] = { waits, COUNT_OF(waits) },
};

void histogram_add(struct histogram *histogram, enum histogram_scale scale, int64_t duration_us)
{
    uint64_t duration = duration_us > 0 ? (uint64_t)duration_us : 0;
    size_t bucket = 0;
    while (bucket < scales[scale].count && duration > scales[scale].bounds[bucket])
        bucket++;
    histogram->counts[bucket]++;
    histogram->total_us += duration;
}

struct duration_spread histogram_spread(const struct histogram *histogram,
                                        enum histogram_scale scale)
{
    return (struct duration_spread){ .bounds = scales[scale].bounds,
                                     .bounds_count = scales[scale].count,
                                     .counts = histogram->counts,
                                     .counts_count = scales[scale].count + 1,
                                     .total = histogram->total_us };
}
