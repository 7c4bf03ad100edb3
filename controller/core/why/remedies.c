/* The smallest changes that would start a pending job now. Each is the very job_update that its
 * command sends, applied to a copy of the job and then rehearsed. */
#include "controller/core/gres/demand.h"
#include "controller/core/jobs/arrays.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/requests/handlers.h"
#include "controller/core/rights.h"
#include "controller/core/schedule/rehearsal.h"
#include "controller/core/why/inquest.h"
#include "schemas/base/quote.h"
#include "schemas/base/text.h"
#include "schemas/values/gres.h"
#include "schemas/wire/wire.h"

enum { REMEDIES_TOLD = 3, LONGEST_TIME_TRIED = 7 * 24 * 60, MAX_EDITS = 4 };

/* How much a change gives up: 1 is all of something. */
static const double COST_OF_PARTITION = 0.4, COST_OF_RESHAPING = 0.25;

struct remedy {
    struct job_spec spec;
    uint32_t tags[MAX_EDITS];
    size_t tag_count;
    uint32_t throttle;
    const char *keys;  /* for scontrol update; NULL for a release */
    const char *words; /* "with a time limit of 5:00" */
    double cost;
};

struct quest {
    const struct inquest *inquest;
    const struct job *job; /* as it is stored */
    struct rehearsal rehearsal;
    struct remedy best[REMEDIES_TOLD];
    size_t count;
};

#define EDIT(remedy, field, value)   \
    ((remedy)->spec.field = (value), \
     (remedy)->tags[(remedy)->tag_count++] = WIRE_TAG(job_spec, field))

static void describe(const struct quest *quest, struct remedy *remedy, const char *key,
                     const char *words, double cost)
{
    struct arena *arena = quest->inquest->story->arena;
    remedy->keys = remedy->keys ? arena_printf(arena, "%s %s", remedy->keys, key) : key;
    remedy->words = remedy->words ? arena_printf(arena, "%s%s %s", remedy->words,
                                                 remedy->spec.partition ? "" : " and", words)
                                  : words;
    remedy->cost += cost;
}

static bool works(struct quest *quest, const struct remedy *remedy)
{
    struct core *core = quest->inquest->core;
    struct run *run = quest->inquest->run;
    struct job job = *quest->job;
    struct error error;
    const struct job_update update = { .spec = &remedy->spec,
                                       .spec_fields = remedy->tags,
                                       .spec_fields_count = remedy->tag_count };
    if (rehearsal_is_spent(&quest->rehearsal) || (array_is_at_limit(run) && !remedy->throttle))
        return false;
    return job_update_rehearse(core, &update, run, &job, &error) == 0 &&
           rehearsal_starts(&quest->rehearsal, &job);
}

static void keep(struct quest *quest, const struct remedy *remedy)
{
    size_t place = quest->count;
    while (place && quest->best[place - 1].cost > remedy->cost)
        place--;
    if (place == REMEDIES_TOLD)
        return;
    quest->count = MIN(quest->count + 1, REMEDIES_TOLD);
    memmove(&quest->best[place + 1], &quest->best[place],
            (quest->count - 1 - place) * sizeof *remedy);
    quest->best[place] = *remedy;
}

static bool try_remedy(struct quest *quest, const struct remedy *remedy)
{
    bool is_good = works(quest, remedy);
    if (is_good)
        keep(quest, remedy);
    return is_good;
}

/* Amounts that can be turned down. */

struct knob {
    uint64_t (*present)(const struct quest *quest); /* 1 or less if there is nothing to turn */
    void (*set)(const struct quest *quest, uint64_t value, struct remedy *remedy);
    bool is_memory;
};

#define WORDS(...) arena_printf(quest->inquest->story->arena, __VA_ARGS__)

static uint64_t present_time(const struct quest *quest)
{
    return quest->job->time_limit == INFINITE32 ? LONGEST_TIME_TRIED + 1 : quest->job->time_limit;
}

static void set_time(const struct quest *quest, uint64_t minutes, struct remedy *remedy)
{
    const char *text = limit_words(quest->inquest->story, (uint32_t)minutes);
    EDIT(remedy, time_limit, (uint32_t)minutes);
    describe(quest, remedy, WORDS("TimeLimit=%s", text),
             WORDS("with a time limit of %s in place of %s", text,
                   limit_words(quest->inquest->story, quest->job->time_limit)),
             0);
}

static uint64_t present_memory(const struct quest *quest)
{
    const struct core *core = quest->inquest->core;
    const struct job *job = quest->job;
    if (job->memory_per_gpu)
        return 0;
    if (job->memory_per_cpu || (job->memory_per_node && job->memory_per_node != INFINITE64))
        return job->memory_per_cpu ? job->memory_per_cpu : job->memory_per_node;
    uint64_t largest = 0;
    for (size_t i = 0; core->settings->count_memory && i < core->node_count; i++)
        largest = MAX(largest, core->empty_rooms[i].memory);
    return largest;
}

static void set_memory(const struct quest *quest, uint64_t amount, struct remedy *remedy)
{
    const char *size = size_words(quest->inquest->story, amount);
    bool is_by_cpu = quest->job->memory_per_cpu;
    if (is_by_cpu)
        EDIT(remedy, memory_per_cpu, amount);
    else
        EDIT(remedy, memory_per_node, amount);
    describe(quest, remedy,
             WORDS("MinMemory%s=%llu", is_by_cpu ? "CPU" : "Node", (unsigned long long)amount),
             WORDS("with %s of memory for each %s", size, is_by_cpu ? "CPU" : "node"), 0);
}

static uint64_t present_cpus(const struct quest *quest)
{
    return quest->job->spec->cpus_per_task;
}

static void set_cpus(const struct quest *quest, uint64_t count, struct remedy *remedy)
{
    EDIT(remedy, cpus_per_task, (uint32_t)count);
    describe(quest, remedy, WORDS("CPUsPerTask=%u", (uint32_t)count),
             WORDS("with %s for each task", count_words(quest->inquest->story, count, "CPU")),
             COST_OF_RESHAPING);
}

static uint64_t present_tasks(const struct quest *quest)
{
    return quest->job->spec->tasks;
}

static void set_tasks(const struct quest *quest, uint64_t count, struct remedy *remedy)
{
    EDIT(remedy, tasks, (uint32_t)count);
    describe(quest, remedy, WORDS("NumTasks=%u", (uint32_t)count),
             WORDS("with %s", count_words(quest->inquest->story, count, "task")),
             COST_OF_RESHAPING);
}

static uint64_t present_nodes(const struct quest *quest)
{
    return quest->job->spec->min_nodes;
}

static void set_nodes(const struct quest *quest, uint64_t count, struct remedy *remedy)
{
    EDIT(remedy, min_nodes, (uint32_t)count);
    EDIT(remedy, max_nodes, (uint32_t)count);
    describe(quest, remedy, WORDS("NumNodes=%u", (uint32_t)count),
             WORDS("on %s", count_words(quest->inquest->story, count, "node")), COST_OF_RESHAPING);
}

/* scontrol changes only what is asked of each node, and a list of one is simple to turn. */
static const struct gres_want *only_want(const struct quest *quest)
{
    struct gres_wants wants;
    struct error error;
    if (gres_wants_of(quest->job->spec->gres, quest->inquest->story->arena, &wants, &error) < 0)
        return NULL;
    return wants.count == 1 && wants.items->per[PER_NODE] ? wants.items : NULL;
}

static uint64_t present_devices(const struct quest *quest)
{
    const struct gres_want *want = only_want(quest);
    return want ? want->per[PER_NODE] : 0;
}

static void set_devices(const struct quest *quest, uint64_t count, struct remedy *remedy)
{
    struct arena *arena = quest->inquest->story->arena;
    struct gres_request *request = ARENA_NEW(arena, struct gres_request, 1);
    request->per_node =
        WORDS("%s:%llu", want_name(only_want(quest), arena), (unsigned long long)count);
    EDIT(remedy, gres, request);
    describe(quest, remedy, WORDS("Gres=%s", shell_quote(arena, request->per_node)),
             WORDS("with %s on each node", request->per_node), COST_OF_RESHAPING);
}

enum { KNOB_OF_TIME };

static const struct knob knobs[] = {
    [KNOB_OF_TIME] = { present_time, .set = set_time },
    { present_memory, set_memory, .is_memory = true },
    { present_cpus, .set = set_cpus },
    { present_tasks, .set = set_tasks },
    { present_nodes, .set = set_nodes },
    { present_devices, .set = set_devices },
};

static struct remedy turned(const struct quest *quest, const struct knob *knob, uint64_t value,
                            struct remedy base)
{
    knob->set(quest, value, &base);
    base.cost += 1 - (double)value / (double)knob->present(quest);
    return base;
}

/* The largest value that works on top of the base, by halving; zero if the least does not. Memory
 * goes in round steps. Whatever this returns has been rehearsed. */
static uint64_t turn_down(struct quest *quest, const struct knob *knob, const struct remedy *base)
{
    uint64_t present = knob->present(quest);
    uint64_t step = !knob->is_memory       ? 1
                    : present >= 32 * 1024 ? 1024
                    : present >= 1000      ? 100
                    : present >= 100       ? 10
                                           : 1;
    uint64_t good = 0, bad = divide_up(present, step);
    for (uint64_t next = 1; bad > good + 1; next = good + (bad - good) / 2) {
        const struct remedy remedy = turned(quest, knob, next * step, *base);
        *(works(quest, &remedy) ? &good : &bad) = next;
    }
    return good * step;
}

/* Returns the value, and keeps it if it is above the floor. */
static uint64_t try_knob(struct quest *quest, const struct knob *knob, const struct remedy *base,
                         uint64_t floor)
{
    uint64_t value = turn_down(quest, knob, base);
    if (value > floor) {
        const struct remedy remedy = turned(quest, knob, value, *base);
        keep(quest, &remedy);
    }
    return value;
}

/* Wishes that can be dropped. */

static void try_dropping(struct quest *quest)
{
    const struct job_spec *spec = quest->job->spec;
    const struct {
        bool is_asked;
        uint32_t tag;
        const char *key, *words;
        double cost;
    } wishes[] = {
        { spec->hold, WIRE_TAG(job_spec, hold), NULL, "if it were released", 0 },
        { spec->begin > quest->inquest->story->now, WIRE_TAG(job_spec, begin), "StartTime=now",
          "without its begin time", 0 },
        { spec->required_nodes, WIRE_TAG(job_spec, required_nodes),
          "ReqNodeList=", "on other nodes than those that it names", 0.2 },
        { spec->excluded_nodes, WIRE_TAG(job_spec, excluded_nodes),
          "ExcNodeList=", "on nodes that it excludes", 0.6 },
        { spec->contiguous, WIRE_TAG(job_spec, contiguous), "Contiguous=no", "without --contiguous",
          0.3 },
        { spec->sharing == SHARING_EXCLUSIVE, WIRE_TAG(job_spec, sharing), "OverSubscribe=OK",
          "without --exclusive", 0.5 },
        { spec->reservation, WIRE_TAG(job_spec, reservation),
          "ReservationName=", "outside its reservation", 0.3 },
        { spec->features, WIRE_TAG(job_spec, features), "Features=", "without its --constraint",
          0.8 },
        { quest->inquest->run->annex->wait, WIRE_TAG(job_spec, dependency),
          "Dependency=", "without its dependency", 0.9 },
    };
    for (size_t i = 0; i < COUNT_OF(wishes); i++)
        if (wishes[i].is_asked)
            try_remedy(quest, &(struct remedy){ .tags = { wishes[i].tag },
                                                .tag_count = 1,
                                                .keys = wishes[i].key,
                                                .words = wishes[i].words,
                                                .cost = wishes[i].cost });
}

static void try_throttle(struct quest *quest)
{
    if (!array_is_at_limit(quest->inquest->run))
        return;
    struct remedy remedy = { .throttle = quest->inquest->run->member->array->running + 1 };
    describe(quest, &remedy, WORDS("ArrayTaskThrottle=%u", remedy.throttle),
             WORDS("with %u tasks at a time", remedy.throttle), 0);
    try_remedy(quest, &remedy);
}

/* Moving is worth telling only for more time than the job could have where it is. */
static void try_partitions(struct quest *quest, uint64_t minutes_here)
{
    const struct core *core = quest->inquest->core;
    struct arena *arena = quest->inquest->story->arena;
    if (is_hidden(quest->inquest, PRIVATE_PARTITIONS))
        return;
    for (const struct live_partition *live = core->partitions;
         live < core->partitions + core->partition_count; live++) {
        const struct partition *partition = live->declared;
        if (partition->hidden || partition->state != PARTITION_STATE_UP ||
            rehearsal_is_spent(&quest->rehearsal) ||
            text_list_has(quest->job->partition, partition->name) ||
            !hwloc_bitmap_intersects(live->nodes, core->open))
            continue;
        struct remedy remedy = { 0 };
        EDIT(&remedy, partition, partition->name);
        describe(quest, &remedy, WORDS("Partition=%s", shell_quote(arena, partition->name)),
                 WORDS("in partition %s", partition->name), COST_OF_PARTITION);
        if (!try_remedy(quest, &remedy))
            try_knob(quest, &knobs[KNOB_OF_TIME], &remedy, minutes_here);
    }
}

/* A gap that is both small and short. */
static void try_with_less_time(struct quest *quest, const struct knob *knob)
{
    const struct knob *time = &knobs[KNOB_OF_TIME];
    if (time->present(quest) <= 1)
        return;
    const struct remedy brief = turned(quest, time, 1, (struct remedy){ 0 });
    uint64_t amount = turn_down(quest, knob, &brief);
    if (!amount)
        return;
    const struct remedy small = turned(quest, knob, amount, (struct remedy){ 0 });
    try_knob(quest, time, &small, 0);
}

static void try_changes(struct quest *quest)
{
    const struct remedy none = { 0 };
    const struct knob *sizes = &knobs[KNOB_OF_TIME + 1], *end = knobs + COUNT_OF(knobs);
    try_dropping(quest);
    try_throttle(quest);
    uint64_t minutes = try_knob(quest, &knobs[KNOB_OF_TIME], &none, 0);
    for (const struct knob *knob = sizes; knob < end; knob++)
        try_knob(quest, knob, &none, 0);
    try_partitions(quest, minutes);
    if (quest->count)
        return;
    for (const struct knob *knob = sizes; knob < end; knob++)
        try_with_less_time(quest, knob);
}

static const char *command_for(const struct quest *quest, const struct remedy *remedy)
{
    if (remedy->throttle)
        return WORDS("scontrol update JobId=%u %s", quest->job->array_job_id, remedy->keys);
    if (!remedy->keys)
        return WORDS("scontrol release %s", job_operand(quest->inquest->story, quest->job));
    return WORDS("scontrol update JobId=%s %s", job_operand(quest->inquest->story, quest->job),
                 remedy->keys);
}

static void tell_of_none(const struct quest *quest)
{
    const struct inquest *inquest = quest->inquest;
    const struct job *job = quest->job;
    bool may_release = job->spec->hold == HOLD_USER ||
                       oversees(inquest->core, &inquest->request->sender, inquest->run);
    if (job->spec->hold && may_release)
        narrate(inquest->story, WHY_KIND_ADVICE, "This lets it join the queue:")->command =
            command_for(quest, &(struct remedy){ 0 });
    else if (rehearsal_is_spent(&quest->rehearsal))
        narrate(inquest->story, WHY_KIND_ADVICE,
                "There were too many changes to try them all, and none of those tried would start "
                "it now.");
    else if (inquest->run->tickets && rehearsal_can_tell(inquest->core, inquest->run, job))
        narrate(
            inquest->story, WHY_KIND_ADVICE,
            "No change to its time, memory, size or partition that scontrol can make was found to "
            "start it now.");
}

void explain_remedies(const struct inquest *inquest)
{
    struct core *core = inquest->core;
    struct error error;
    struct quest quest = { inquest, .job = run_load(core, inquest->run) };
    if (check_may_manage(core, &inquest->request->sender, inquest->run, &error) < 0 ||
        !job_operand(inquest->story, quest.job))
        return;
    quest.rehearsal = rehearsal_begin(core, inquest->run);
    /* If it starts as it is, the scheduler has yet to come to it, and any change would seem to
     * help. */
    bool is_due = works(&quest, &(struct remedy){ 0 });
    if (!is_due && rehearsal_can_tell(core, inquest->run, quest.job))
        try_changes(&quest);
    rehearsal_end(&quest.rehearsal);
    for (size_t i = 0; i < quest.count; i++)
        narrate(inquest->story, WHY_KIND_CHANGE, "%s %s:", i ? "Or" : "It would start now",
                quest.best[i].words)
            ->command = command_for(&quest, &quest.best[i]);
    if (is_due)
        narrate(inquest->story, WHY_KIND_OUTLOOK,
                "Nothing is in its way any more, so the scheduler's next pass starts it.");
    else if (!quest.count)
        tell_of_none(&quest);
}
