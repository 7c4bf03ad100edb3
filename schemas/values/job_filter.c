#include "schemas/values/job_filter.h"

#include "schemas/base/search.h"
#include "schemas/base/text.h"
#include "schemas/values/hostlist.h"
#include "schemas/values/job_name.h"
#include "schemas/values/licenses.h"

#include <strings.h>

/* Bounds the work of merging indices. */
enum { MAX_NAMED_TASKS = 8 * MAX_ARRAY_SIZE };

typedef int compare_function(const void *a, const void *b);

/* One of the filter's lists, sorted. */
struct set {
    void *items;
    size_t count, size;
    compare_function *compare;
};

/* All the references that differ only in their indices. Without tasks it means every one. */
struct target {
    const struct job_ref *ref;
    struct ranges tasks;
};

struct job_matcher {
    struct set uids, other_uids, gids, accounts, partitions, names, qos, wckeys, nodes, licenses;
    struct set reservations;
    const struct job_filter *filter;
    struct target *targets; /* in order of id */
    size_t target_count;
    struct arena arena;
};

static int order_of(uint32_t a, uint32_t b)
{
    return (a > b) - (a < b);
}

static int compare_numbers(const void *a, const void *b)
{
    return order_of(*(const uint32_t *)a, *(const uint32_t *)b);
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static int compare_texts_nocase(const void *a, const void *b)
{
    return strcasecmp(*(const char *const *)a, *(const char *const *)b);
}

static int compare_refs(const void *a, const void *b)
{
    const struct job_ref *left = a, *right = b;
    const int orders[] = {
        order_of(left->id, right->id),
        order_of(left->has_component, right->has_component),
        order_of(left->component, right->component),
        order_of(left->has_step, right->has_step),
        order_of(left->step_id, right->step_id),
        order_of(text_is_empty(left->tasks), text_is_empty(right->tasks)),
    };
    for (size_t i = 0; i < COUNT_OF(orders); i++)
        if (orders[i])
            return orders[i];
    return 0;
}

static struct set set_of(struct arena *arena, const void *items, size_t count, size_t size,
                         compare_function *compare)
{
    struct set set = { .count = count, .size = size, .compare = compare };
    if (count) {
        set.items = memcpy(arena_alloc(arena, count, size), items, count * size);
        qsort(set.items, count, size, compare);
    }
    return set;
}

#define SET_OF(arena, owner, list, compare)                                                  \
    set_of(arena, (const void *)(owner)->list, (owner)->list##_count, sizeof *(owner)->list, \
           compare)

static bool set_has(const struct set *set, const void *item)
{
    return set->count && bsearch(item, set->items, set->count, set->size, set->compare);
}

static bool allows_number(const struct set *set, uint32_t number)
{
    return !set->count || set_has(set, &number);
}

static bool allows_text(const struct set *set, const char *text)
{
    text = text ? text : "";
    return !set->count || set_has(set, (const void *)&text);
}

static bool allows_any(const struct set *set, const char *const *texts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (allows_text(set, texts[i]))
            return true;
    return false;
}

static int gather_targets(struct job_matcher *matcher, struct error *error)
{
    struct set sorted = SET_OF(&matcher->arena, matcher->filter, jobs, compare_refs);
    const struct job_ref *refs = sorted.items;
    size_t named_tasks = 0;
    for (size_t i = 0; i < sorted.count; i++)
        named_tasks += ranges_effort(refs[i].tasks);
    if (named_tasks > MAX_NAMED_TASKS)
        return fail(error, ERROR_CODE_JOB_ID,
                    "more than %d array tasks are named; name whole arrays by their ids",
                    MAX_NAMED_TASKS);
    for (size_t first = 0, end = 0; first < sorted.count; first = end) {
        SCOPED_BUFFER(indices);
        for (; end < sorted.count && compare_refs(&refs[first], &refs[end]) == 0; end++) {
            const char *tasks = refs[end].tasks ? refs[end].tasks : "";
            tasks += *tasks == '[';
            buffer_add_text(&indices, indices.size ? "," : "");
            buffer_add(&indices, tasks, strcspn(tasks, "]"));
        }
        struct target target = { .ref = &refs[first] };
        struct error cause;
        if (ranges_parse(buffer_text(&indices), MAX_ARRAY_SIZE, &target.tasks, &cause) < 0)
            return fail(error, ERROR_CODE_JOB_ID, "in job %u, %s", target.ref->id, cause.message);
        APPEND(matcher->targets, matcher->target_count, target);
    }
    return 0;
}

struct job_matcher *job_matcher_new(const struct job_filter *filter, struct error *error)
{
    static const struct job_filter everything = { 0 };
    struct job_matcher *matcher = xcalloc(1, sizeof *matcher);
    struct arena *arena = &matcher->arena;
    filter = filter ? filter : &everything;
    matcher->filter = filter;
    struct hostlist nodes;
    if (hostlist_expand(filter->nodes, arena, &nodes, error) < 0 ||
        gather_targets(matcher, error) < 0) {
        job_matcher_destroy(&matcher);
        return NULL;
    }
    matcher->nodes =
        set_of(arena, (const void *)nodes.names, nodes.count, sizeof *nodes.names, compare_texts);
    matcher->uids = SET_OF(arena, filter, uids, compare_numbers);
    matcher->other_uids = SET_OF(arena, filter, other_uids, compare_numbers);
    matcher->gids = SET_OF(arena, filter, gids, compare_numbers);
    matcher->accounts = SET_OF(arena, filter, accounts, compare_texts_nocase);
    matcher->qos = SET_OF(arena, filter, qos, compare_texts_nocase);
    matcher->partitions = SET_OF(arena, filter, partitions, compare_texts);
    matcher->names = SET_OF(arena, filter, names, compare_texts);
    matcher->wckeys = SET_OF(arena, filter, wckeys, compare_texts);
    matcher->licenses = SET_OF(arena, filter, licenses, compare_texts);
    matcher->reservations = SET_OF(arena, filter, reservations, compare_texts);
    return matcher;
}

void job_matcher_destroy(struct job_matcher **matcher)
{
    if (!*matcher)
        return;
    for (size_t i = 0; i < (*matcher)->target_count; i++)
        ranges_release(&(*matcher)->targets[i].tasks);
    free((*matcher)->targets);
    arena_release(&(*matcher)->arena);
    free(*matcher);
    *matcher = NULL;
}

/* A star marks a default, which is that key all the same. */
static bool allows_wckey(const struct set *wckeys, const char *wckey)
{
    return allows_text(wckeys, wckey) || (wckey && *wckey == '*' && allows_text(wckeys, wckey + 1));
}

static bool allows_listed(const struct set *set, const char *with_commas)
{
    if (!set->count || !with_commas || !strchr(with_commas, ','))
        return allows_text(set, with_commas);
    SCOPED_ARENA(arena);
    size_t count;
    const char **names = text_split(&arena, with_commas, ',', &count);
    return allows_any(set, names, count);
}

static bool allows_placement(const struct set *nodes, const struct placement *placement)
{
    if (!nodes->count)
        return true;
    SCOPED_ARENA(arena);
    struct hostlist placed;
    struct error unused;
    return placement && hostlist_expand(placement->nodes, &arena, &placed, &unused) == 0 &&
           allows_any(nodes, placed.names, placed.count);
}

static bool allows_licenses(const struct set *wanted, const char *text)
{
    if (!wanted->count)
        return true;
    SCOPED_ARENA(arena);
    struct license *licenses;
    size_t count;
    struct error unused;
    if (licenses_parse(text, &arena, &licenses, &count, &unused) < 0)
        return false;
    for (size_t i = 0; i < count; i++)
        if (allows_text(wanted, licenses[i].name))
            return true;
    return false;
}

/* Every list but `jobs` and `states`. */
static bool job_matcher_accepts_traits(const struct job_matcher *matcher, const struct job *job)
{
    static const struct job_spec nothing = { 0 };
    const struct job_spec *spec = job->spec ? job->spec : &nothing;
    return allows_number(&matcher->uids, job->uid) && !set_has(&matcher->other_uids, &job->uid) &&
           allows_number(&matcher->gids, job->gid) &&
           allows_text(&matcher->accounts, spec->account) &&
           allows_text(&matcher->names, spec->name) && allows_text(&matcher->qos, spec->qos) &&
           allows_wckey(&matcher->wckeys, spec->wckey) &&
           allows_licenses(&matcher->licenses, spec->licenses) &&
           allows_listed(&matcher->partitions, job->partition) &&
           allows_listed(&matcher->reservations, job->reservation) &&
           allows_placement(&matcher->nodes, job->placement);
}

/* Walks the targets that bear one of a job's ids. */
struct walk {
    const struct job_matcher *matcher;
    const struct job *job;
    uint32_t id;
    size_t next;
};

static struct walk walk_from(const struct job_matcher *matcher, const struct job *job, uint32_t id)
{
    size_t first = LOWER_BOUND(matcher->targets, matcher->target_count, ref->id, id);
    return (struct walk){ matcher, job, id, first };
}

/* Whether the target can mean the job. Of waiting tasks, it may still choose none. */
static bool can_mean(const struct target *target, const struct job *job)
{
    const struct job_ref *ref = target->ref;
    if (ref->has_component && (ref->id != job->het_job_id || ref->component != job->het_offset))
        return false;
    if (!target->tasks.count)
        return true;
    return ref->id == job->array_job_id && (!text_is_empty(job->array_pending) ||
                                            ranges_contain(&target->tasks, job->array_task_id));
}

static const struct target *next_target(struct walk *walk)
{
    const struct job_matcher *matcher = walk->matcher;
    const struct job *job = walk->job;
    uint32_t family_id = job->array_job_id ? job->array_job_id : job->het_job_id;
    for (;;) {
        if (walk->next < matcher->target_count &&
            matcher->targets[walk->next].ref->id == walk->id) {
            const struct target *target = &matcher->targets[walk->next++];
            bool by_leader = job->het_offset && walk->id != job->id && !target->ref->has_component;
            if (can_mean(target, job) && !(by_leader && matcher->filter->whole_hetjob == CHOICE_NO))
                return target;
        } else if (family_id && walk->id != family_id) {
            *walk = walk_from(matcher, job, family_id);
        } else {
            return NULL;
        }
    }
}

static bool is_named(const struct job_matcher *matcher, const struct job *job)
{
    struct walk walk = walk_from(matcher, job, job->id);
    const struct target *target = next_target(&walk);
    if (!target || !target->tasks.count || text_is_empty(job->array_pending))
        return target;
    SCOPED_RANGES(chosen);
    job_matcher_pending_tasks(matcher, job, &chosen);
    return chosen.count;
}

static bool allows_state(const struct job_filter *filter, enum job_state state)
{
    for (size_t i = 0; i < filter->states_count; i++)
        if (filter->states[i] == state)
            return true;
    return !filter->states_count;
}

bool job_matcher_accepts(const struct job_matcher *matcher, const struct job *job)
{
    enum job_state shown = job_shown_state(job);
    return (allows_state(matcher->filter, shown) ||
            (shown == JOB_STATE_STOPPED && allows_state(matcher->filter, JOB_STATE_RUNNING))) &&
           (!matcher->target_count || is_named(matcher, job)) &&
           job_matcher_accepts_traits(matcher, job);
}

bool job_matcher_accepts_step(const struct job_matcher *matcher, const struct job *job,
                              uint32_t step_id)
{
    struct walk walk = walk_from(matcher, job, job->id);
    for (const struct target *target; (target = next_target(&walk));)
        if (!target->ref->has_step || target->ref->step_id == step_id)
            return true;
    return !matcher->target_count;
}

void job_matcher_pending_tasks(const struct job_matcher *matcher, const struct job *job,
                               struct ranges *out)
{
    struct error unused; /* the controller wrote these indices itself */
    *out = (struct ranges){ 0 };
    SCOPED_RANGES(unchosen);
    if (ranges_parse(job->array_pending, MAX_ARRAY_SIZE, out, &unused) < 0 ||
        !matcher->target_count ||
        ranges_parse(job->array_pending, MAX_ARRAY_SIZE, &unchosen, &unused) < 0)
        return;
    struct walk walk = walk_from(matcher, job, job->id);
    for (const struct target *target; (target = next_target(&walk));) {
        if (!target->tasks.count)
            return;
        SCOPED_RANGES(chosen);
        ranges_extract(&unchosen, &target->tasks, &chosen);
    }
    SCOPED_RANGES(dropped);
    ranges_extract(out, &unchosen, &dropped);
}
