#include "cli/monitor/search.h"

#include "schemas/base/text.h"
#include "schemas/values/hostlist.h"
#include "schemas/wire/wire.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

enum facet { ID, NAME, USER, ACCOUNT, PARTITION, QOS, STATE, REASON, NODE, ANY };

static const char *const facet_names[ANY] = { "id",  "name",  "user",   "account", "partition",
                                              "qos", "state", "reason", "node" };

struct term {
    enum facet facet;
    const char *text;
};

static const char *facet_of(const struct seen_job *job, enum facet facet)
{
    if (facet == STATE)
        return wire_enum_label(&job_state_enum, job->state);
    if (facet == REASON)
        return job->reason ? wire_enum_label(&job_reason_enum, job->reason) : "";
    return (
        const char *[]){ [ID] = job->label,        [NAME] = job->name, [USER] = job->user,
                         [ACCOUNT] = job->account, [QOS] = job->qos,   [PARTITION] = job->partition,
                         [NODE] = job->nodes }[facet];
}

static bool has_node(const char *folded, const char *name)
{
    if (!strchr(folded, '['))
        return text_list_has(folded, name);
    /* Most lists are ruled out by the letters that the name begins with. */
    if (!memmem(folded, strlen(folded), name, strcspn(name, "0123456789")))
        return false;
    SCOPED_ARENA(arena);
    struct hostlist list;
    struct error ignored;
    if (hostlist_expand(folded, &arena, &list, &ignored) < 0)
        return false;
    for (size_t i = 0; i < list.count; i++)
        if (text_equal(list.names[i], name))
            return true;
    return false;
}

static bool matches(const struct seen_job *job, const struct term *term)
{
    switch (term->facet) {
    case ANY:
        for (enum facet facet = 0; facet < ANY; facet++)
            if (strcasestr(facet_of(job, facet), term->text))
                return true;
        return false;
    case NODE:
        return has_node(job->nodes, term->text);
    case PARTITION:
    case REASON:
        return text_list_has(facet_of(job, term->facet), term->text);
    default:
        return text_equal_nocase(facet_of(job, term->facet), term->text);
    }
}

static struct term term_of(const char *word)
{
    for (enum facet facet = 0; facet < ANY; facet++) {
        const char *rest = text_after(word, facet_names[facet]);
        if (rest && *rest == ':') /* with nothing after it yet, it rules nothing out */
            return (struct term){ rest[1] ? facet : ANY, rest + 1 };
    }
    return (struct term){ ANY, word };
}

/* What began last, then what will begin first, then what ended last. */
static int by_queue(const struct seen_job *a, const struct seen_job *b, int64_t now)
{
    enum job_phase phase = seen_job_phase(a);
    if (phase != seen_job_phase(b))
        return COMPARE(phase, seen_job_phase(b));
    if (phase == PHASE_PENDING)
        return COMPARE(b->priority, a->priority);
    return phase == PHASE_RUNNING ? COMPARE(b->start_time, a->start_time)
                                  : COMPARE(b->end_time, a->end_time);
}

#define ORDER(key, comparison)                                                           \
    static int by_##key(const struct seen_job *a, const struct seen_job *b, int64_t now) \
    {                                                                                    \
        return comparison;                                                               \
    }

ORDER(id, COMPARE(a->id, b->id))
ORDER(name, strcmp(a->name, b->name))
ORDER(user, strcmp(a->user, b->user))
ORDER(partition, strcmp(a->partition, b->partition))
ORDER(time, COMPARE(seen_job_seconds(a, now), seen_job_seconds(b, now)))
ORDER(cpus, COMPARE(a->cpus, b->cpus))
ORDER(gpus, COMPARE(a->gpus, b->gpus))

static const struct order {
    const char *name;
    int (*compare)(const struct seen_job *a, const struct seen_job *b, int64_t now);
} orders[] = {
    { "queue", by_queue },         { "id", by_id },     { "name", by_name }, { "user", by_user },
    { "partition", by_partition }, { "time", by_time }, { "cpus", by_cpus }, { "gpus", by_gpus },
};

_Static_assert(COUNT_OF(orders) <= MAX_JOB_ORDERS, "the picture keeps each order");

struct sorting {
    const struct order *order;
    int64_t now;
};

static int compare_jobs(const void *left, const void *right, void *context)
{
    const struct seen_job *a = *(struct seen_job *const *)left,
                          *b = *(struct seen_job *const *)right;
    const struct sorting *sorting = context;
    int order = sorting->order->compare(a, b, sorting->now);
    return order ? order : by_id(a, b, 0);
}

static struct seen_job **sorted(struct picture *picture, size_t index)
{
    size_t count = picture->jobs.count;
    if (picture->orders[index] || !count)
        return picture->orders[index];
    struct seen_job **jobs = xreallocarray(NULL, count, sizeof(struct seen_job *));
    memcpy(jobs, picture->jobs.items, count * sizeof(struct seen_job *));
    qsort_r(jobs, count, sizeof(struct seen_job *), compare_jobs,
            &(struct sorting){ &orders[index], picture_now(picture) });
    return picture->orders[index] = jobs;
}

const char *search_order_name(size_t index)
{
    return index < COUNT_OF(orders) ? orders[index].name : NULL;
}

static int find_order(const char *name, struct error *error)
{
    SCOPED_BUFFER(known);
    for (size_t i = 0; i < COUNT_OF(orders); i++) {
        if (text_is_empty(name) || text_equal(name, orders[i].name))
            return (int)i;
        buffer_printf(&known, "%s%s", i ? ", " : "", orders[i].name);
    }
    return fail(error, ERROR_CODE_INVALID, "jobs cannot be sorted by \"%s\", but by %s", name,
                buffer_text(&known));
}

int search_jobs(struct picture *picture, const struct job_search *search, struct arena *arena,
                struct job_findings *out, struct error *error)
{
    bool descends = search->order && *search->order == '-';
    int order = find_order(descends ? search->order + 1 : search->order, error);
    if (order < 0)
        return -1;
    size_t term_count, count = picture->jobs.count;
    const char **words = text_split(arena, search->words ? search->words : "", ' ', &term_count);
    if (term_count > MAX_SEARCH_WORDS)
        return fail(error, ERROR_CODE_INVALID, "a search may have %d words", MAX_SEARCH_WORDS);
    struct term terms[MAX_SEARCH_WORDS];
    for (size_t i = 0; i < term_count; i++)
        terms[i] = term_of(words[i]);

    struct seen_job **jobs = sorted(picture, (size_t)order);
    *out = (struct job_findings){ .jobs = ARENA_NEW(arena, const struct seen_job *, search->most) };
    for (size_t i = 0; i < count; i++) {
        const struct seen_job *job = jobs[descends ? count - 1 - i : i];
        size_t met = 0;
        while (met < term_count && matches(job, &terms[met]))
            met++;
        if (met < term_count)
            continue;
        enum job_phase phase = seen_job_phase(job);
        out->tasks[phase] += job->tasks;
        if ((search->phases & 1U << phase) && out->total++ >= search->first &&
            out->count < search->most)
            out->jobs[out->count++] = job;
    }
    return 0;
}
