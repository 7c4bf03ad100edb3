#include "controller/core/priority/periods.h"

#include "controller/core/output.h"
#include "controller/core/priority/usage.h"

#include <time.h>

static enum usage_reset reset_of(const struct core *core)
{
    return core->settings->priority.multifactor ? core->settings->priority.reset : USAGE_RESET_NONE;
}

/* The first midnight of the present period, or of one so many after it. */
static int64_t period_start(const struct core *core, int later)
{
    time_t now = wall_time(core);
    struct tm day;
    enum usage_reset reset = reset_of(core);
    if (reset < USAGE_RESET_DAILY || !localtime_r(&now, &day))
        return 0;
    struct tm start = {
        .tm_year = day.tm_year, .tm_mon = day.tm_mon, .tm_mday = 1, .tm_isdst = -1
    };
    if (reset == USAGE_RESET_DAILY) {
        start.tm_mday = day.tm_mday + later;
    } else if (reset == USAGE_RESET_WEEKLY) {
        start.tm_mday = day.tm_mday - day.tm_wday + 7 * later;
    } else {
        int months = reset == USAGE_RESET_MONTHLY ? 1 : reset == USAGE_RESET_QUARTERLY ? 3 : 12;
        start.tm_mon = (day.tm_mon / months + later) * months;
    }
    return mktime(&start);
}

int64_t usage_period_start(const struct core *core)
{
    return period_start(core, 0);
}

static void review(struct core *core, struct timer *timer)
{
    int64_t due = core->counters.next_usage_reset, next = period_start(core, 1);
    if (reset_of(core) == USAGE_RESET_NOW || (due && next && due <= wall_time(core))) {
        note(core, "usage is reset, as PriorityUsageResetPeriod asks");
        usage_reset_all(core);
    }
    core->counters.next_usage_reset = next;
    if (next != due)
        store(core, TABLE_COUNTERS, 0, &core->counters);
    if (next)
        timer_set(&core->calendar, timer, SECONDS(MAX(next, wall_time(core) + 1)), review);
}

void usage_periods_start(struct core *core)
{
    review(core, &core->priority.period_end);
}
