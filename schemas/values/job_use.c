#include "schemas/values/job_use.h"

#include "schemas/base/text.h"
#include "schemas/values/job_name.h"
#include "schemas/values/job_times.h"

#include <sys/param.h>

size_t job_stretch_count(const struct job *job)
{
    bool started = job->state != JOB_STATE_PENDING && job->placement && job->start_time;
    return started ? job->earlier_sizes_count + 1 : 0;
}

struct stretch job_stretch(const struct job *job, size_t index, int64_t now)
{
    const struct job_size *before = index ? &job->earlier_sizes[index - 1] : NULL;
    struct stretch stretch = { .start = before ? before->until : job->start_time };
    int64_t suspended = before ? -(int64_t)before->suspended_seconds : 0;
    if (index < job->earlier_sizes_count) {
        const struct job_size *size = &job->earlier_sizes[index];
        stretch.end = size->until;
        stretch.tres = (struct tres){ .cpus = size->cpus,
                                      .memory = size->memory,
                                      .nodes = size->nodes,
                                      .billing = size->billing,
                                      .gres = size->gres };
        suspended += size->suspended_seconds;
    } else {
        stretch.end = job_state_has_ended(job->state) ? job->end_time : now;
        stretch.tres = tres_placed(job->placement);
        suspended += job->suspended_seconds + job_present_suspension(job, now);
    }
    stretch.end = MAX(stretch.end, stretch.start);
    stretch.seconds = MAX(stretch.end - stretch.start - MAX(suspended, 0), 0);
    return stretch;
}

static uint64_t amount_before(uint64_t amount, int64_t start, int64_t end, int64_t time)
{
    if (time <= start)
        return 0;
    if (time >= end)
        return amount;
    uint64_t length = (uint64_t)(end - start), gone = (uint64_t)(time - start);
    return amount / length * gone + (uint64_t)((long double)(amount % length) * gone / length);
}

uint64_t amount_within(uint64_t amount, int64_t start, int64_t end, int64_t since, int64_t until)
{
    if (until <= since)
        return 0;
    return amount_before(amount, start, end, until) - amount_before(amount, start, end, since);
}

/* An item that is its name alone counts as one. */
static uint64_t find_amount(const char *list, const char *name, char mark)
{
    for (const char *item = list; item && *item; item += strcspn(item, ","), item += *item == ',') {
        const char *rest = text_after(item, name);
        if (rest && (*rest == mark || *rest == ',' || !*rest))
            return *rest == mark ? strtoull(rest + 1, NULL, 10) : 1;
    }
    return 0;
}

uint64_t amount_listed(const char *list, const char *name)
{
    return find_amount(list, name, '=');
}

uint64_t tres_named(const struct tres *tres, const char *licenses, const char *name)
{
    if (text_equal(name, "cpu"))
        return tres->cpus;
    if (text_equal(name, "mem"))
        return tres->memory;
    if (text_equal(name, "node"))
        return tres->nodes;
    if (text_equal(name, "billing"))
        return tres->billing;
    const char *license = text_after(name, "license/");
    return license ? find_amount(licenses, license, ':') : amount_listed(tres->gres, name);
}

uint64_t job_use_of(const struct job *job, const char *tres_name, int64_t since, int64_t until,
                    int64_t now)
{
    uint64_t use = 0;
    for (size_t i = 0; i < job_stretch_count(job); i++) {
        struct stretch stretch = job_stretch(job, i, now);
        use += tres_named(&stretch.tres, job->spec ? job->spec->licenses : NULL, tres_name) *
               amount_within((uint64_t)stretch.seconds, stretch.start, stretch.end, since, until);
    }
    return use;
}
