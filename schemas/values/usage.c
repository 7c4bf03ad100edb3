#include "schemas/values/usage.h"

static void spread_add(struct task_spread *sum, const struct task_spread *more)
{
    sum->total += more->total;
    if (more->most > sum->most || (more->most == sum->most && more->most_task < sum->most_task)) {
        sum->most = more->most;
        sum->most_task = more->most_task;
        sum->most_node = more->most_node;
    }
    if (more->least < sum->least ||
        (more->least == sum->least && more->least_task < sum->least_task)) {
        sum->least = more->least;
        sum->least_task = more->least_task;
        sum->least_node = more->least_node;
    }
}

void usage_add(struct usage_sum *sum, const struct usage *more)
{
    if (!more)
        return;
    sum->user_us += more->user_us;
    sum->system_us += more->system_us;
    sum->tasks += more->tasks;
    for (uint32_t i = 0; i < more->spreads_count && i < GAUGE_COUNT; i++) {
        if (i < sum->measures)
            spread_add(&sum->spreads[i], &more->spreads[i]);
        else
            sum->spreads[sum->measures++] = more->spreads[i];
    }
}

struct usage usage_of_sum(const struct usage_sum *sum)
{
    return (struct usage){ .user_us = sum->user_us,
                           .system_us = sum->system_us,
                           .tasks = sum->tasks,
                           .spreads = sum->spreads,
                           .spreads_count = sum->measures };
}

const struct task_spread *usage_spread(const struct usage *usage, enum gauge measure)
{
    return usage && usage->tasks && measure < usage->spreads_count ? &usage->spreads[measure]
                                                                   : NULL;
}
