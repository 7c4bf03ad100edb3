#include "controller/core/workflow/licenses.h"

#include "controller/core/jobs/arrays.h"
#include "controller/core/jobs/components.h"
#include "controller/core/output.h"
#include "controller/core/requests/handlers.h"
#include "controller/core/reservations/reservations.h"
#include "controller/core/schedule/queue.h"
#include "controller/core/timeline/timeline.h"
#include "schemas/base/text.h"
#include "schemas/values/licenses.h"

struct licenses *licenses_new(const struct core *core, const char *text, struct error *error)
{
    SCOPED_ARENA(arena);
    const struct workflow_settings *settings = &core->settings->workflow;
    struct license *asked = NULL;
    size_t count = 0;
    (void)licenses_parse(text, &arena, &asked, &count, error);
    struct licenses *licenses = xcalloc(1, sizeof *licenses + count * sizeof(struct need));
    for (const struct license *one = asked; count--; one++) {
        uint32_t index = 0;
        while (index < settings->license_count &&
               !text_equal(settings->licenses[index].name, one->name))
            index++;
        if (index == settings->license_count) {
            error_set(error, ERROR_CODE_LICENSES,
                      "there is no license %s; scontrol show licenses lists them", one->name);
            continue;
        }
        if (one->count > settings->licenses[index].count)
            error_set(error, ERROR_CODE_LICENSES, "%u of %s are asked for, and there are %u",
                      one->count, one->name, settings->licenses[index].count);
        if (one->count)
            licenses->needs[licenses->count++] = (struct need){ index, one->count };
    }
    return licenses;
}

int licenses_demand(struct core *core, struct shape *shape, const char *text, struct error *error)
{
    if (!text)
        return 0;
    error->code = ERROR_CODE_NONE;
    shape->licenses = licenses_new(core, text, error);
    shape->licenses->shape = shape;
    shape->licenses->list = &core->license_demands;
    DL_APPEND(core->license_demands, shape->licenses);
    return error->code ? -1 : 0;
}

struct licenses *licenses_copy(const struct licenses *licenses)
{
    if (!licenses)
        return NULL;
    struct licenses *copy = xcalloc(1, sizeof *copy + licenses->count * sizeof(struct need));
    copy->count = licenses->count;
    memcpy(copy->needs, licenses->needs, licenses->count * sizeof(struct need));
    return copy;
}

void licenses_destroy(struct licenses **licenses)
{
    if (*licenses && (*licenses)->list)
        DL_DELETE(*(*licenses)->list, *licenses);
    free(*licenses);
    *licenses = NULL;
}

uint32_t licenses_count_of(const struct licenses *licenses, uint32_t index)
{
    for (size_t i = 0; licenses && i < licenses->count; i++)
        if (licenses->needs[i].index == index)
            return licenses->needs[i].count;
    return 0;
}

static bool goes_first(struct core *core, struct shape *other, const struct shape *shape)
{
    return other->lanes.count && queue_first_of(other) != queue_first_of(shape) &&
           queue_is_ahead(other, shape) && !array_is_at_limit(queue_first_of(other)) &&
           !components_obstacle(core, queue_first_of(other)) && shape_fits_alive(core, other);
}

/* This looks at the queue and not at the scheduler's pass, which skips partitions that are full. */
static bool need_is_met(struct core *core, const struct shape *shape, struct need need)
{
    int64_t left = (int64_t)core->settings->workflow.licenses[need.index].count -
                   core->licenses_used[need.index] - core->licenses_promised[need.index] -
                   need.count;
    for (const struct licenses *other = core->license_demands; other && left >= 0;
         other = other->next) {
        uint32_t count = licenses_count_of(other, need.index);
        if (count && goes_first(core, other->shape, shape))
            left -= count;
    }
    return left >= 0;
}

bool licenses_suffice(struct core *core, const struct shape *shape)
{
    for (size_t i = 0; shape->licenses && i < shape->licenses->count; i++)
        if (!need_is_met(core, shape, shape->licenses->needs[i]))
            return false;
    return true;
}

struct licenses *licenses_of(const struct core *core, const struct job *job)
{
    struct error ignored; /* the settings may have changed since it was admitted */
    return job->spec->licenses ? licenses_new(core, job->spec->licenses, &ignored) : NULL;
}

void licenses_add_to(int64_t *counts, const struct licenses *licenses, int sign)
{
    for (size_t i = 0; licenses && i < licenses->count; i++)
        counts[licenses->needs[i].index] += sign * (int64_t)licenses->needs[i].count;
}

bool licenses_are_within(const struct licenses *licenses, const int64_t *counts)
{
    for (size_t i = 0; i < licenses->count; i++)
        if (licenses->needs[i].count > counts[licenses->needs[i].index])
            return false;
    return true;
}

void licenses_update(struct core *core, struct run *run, const struct job *job)
{
    licenses_give_back(core, run);
    if (!job->spec->licenses || !run->allocation)
        return;
    struct licenses *held = run_annex(run)->licenses = licenses_of(core, job);
    held->run = run;
    held->list = &core->licenses_held;
    DL_APPEND(core->licenses_held, held);
    timeline_touch_licenses(core);
    for (size_t i = 0; i < held->count; i++)
        core->licenses_used[held->needs[i].index] += held->needs[i].count;
}

void licenses_give_back(struct core *core, struct run *run)
{
    const struct licenses *held = run->annex->licenses;
    if (!held)
        return;
    for (size_t i = 0; i < held->count; i++)
        core->licenses_used[held->needs[i].index] -= held->needs[i].count;
    licenses_destroy(&run_annex(run)->licenses);
    timeline_touch_licenses(core);
    core->must_schedule = true;
}

int handle_license_query(struct core *core, const struct request *request, struct error *error)
{
    const struct workflow_settings *settings = &core->settings->workflow;
    struct license *licenses = SCRATCH_NEW(core, struct license, settings->license_count);
    for (size_t i = 0; i < settings->license_count; i++) {
        licenses[i] = settings->licenses[i];
        licenses[i].used = core->licenses_used[i];
        licenses[i].reserved = reservations_count_license(core, (uint32_t)i);
    }
    answer(core, &request->asker, &license_list_type,
           &(struct license_list){ .licenses = licenses,
                                   .licenses_count = settings->license_count,
                                   .cluster = core->settings->cluster_name });
    return 0;
}
