#include "controller/core/workflow/recall.h"

#include "controller/core/workflow/fates.h"
#include "controller/core/workflow/syntax.h"

static int compare_targets(const void *left, const void *right)
{
    const struct fate *a = left, *b = right;
    if (a->job_id != b->job_id)
        return a->job_id < b->job_id ? -1 : 1;
    if (a->has_task != b->has_task)
        return a->has_task ? 1 : -1;
    return (a->task > b->task) - (a->task < b->task);
}

static void add_if_forgotten(struct core *core, const struct dependency *target,
                             struct recall *recall)
{
    struct fate fate;
    if (recall->count < MAX_DEPENDENCIES && target->job_id && !fate_describe(core, target, &fate))
        APPEND(recall->fates, recall->count, fate);
}

static void add_forgotten(struct core *core, const struct job_spec *spec, struct recall *recall)
{
    if (!spec || !spec->dependency)
        return;
    SCOPED_ARENA(arena);
    struct dependency_list list;
    struct error error;
    if (dependencies_parse(spec->dependency, &arena, &list, &error) < 0)
        return;
    for (size_t i = 0; i < list.count; i++)
        add_if_forgotten(core, &list.items[i], recall);
}

struct recall core_forgotten_targets(struct core *core, const struct wire_type *type,
                                     const void *body)
{
    struct recall recall = { 0 };
    if (type == &job_update_type)
        add_forgotten(core, ((const struct job_update *)body)->spec, &recall);
    if (type == &job_submit_type) {
        const struct job_submit *submit = body;
        add_forgotten(core, submit->spec, &recall);
        for (size_t i = 0; i < submit->components_count; i++)
            add_forgotten(core, &submit->components[i], &recall);
    }
    const struct sibling_query *query = type == &sibling_query_type ? body : NULL;
    for (size_t i = 0; query && i < query->fates_count; i++) {
        const struct dependency target = fate_target(&query->fates[i]);
        add_if_forgotten(core, &target, &recall);
    }
    if (!recall.count)
        return recall;
    qsort(recall.fates, recall.count, sizeof *recall.fates, compare_targets);
    size_t kept = 1;
    for (size_t i = 1; i < recall.count; i++)
        if (compare_targets(&recall.fates[i], &recall.fates[kept - 1]) != 0)
            recall.fates[kept++] = recall.fates[i];
    recall.count = kept;
    return recall;
}

bool fate_recall(const struct core *core, struct fate *fate)
{
    const struct recall *recall = core->recall;
    const struct fate *found =
        recall ? bsearch(fate, recall->fates, recall->count, sizeof *fate, compare_targets) : NULL;
    if (!found || !found->is_over)
        return false;
    *fate = *found;
    return true;
}
