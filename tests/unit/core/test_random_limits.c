/* Seeded runs of all sorts of jobs under random limits, with backfill, preemption and restarts. In
 * each second the jobs are added up anew from what squeue shows: no limit is ever exceeded. In the
 * end only jobs that could never start are left. */
#include "controller/core/jobs/arrays.h"
#include "schemas/base/text.h"
#include "schemas/values/hostlist.h"
#include "schemas/values/job_name.h"
#include "schemas/values/tres.h"
#include "tests/unit/core/fixtures/clusters.h"
#include "tests/unit/core/fixtures/limits.h"
#include "tests/unit/core/fixtures/random.h"

#define CONF                                                                              \
    POLICY NODES("1-4") "NodeName=g CPUs=8 RealMemory=8000 Gres=gpu:4\nMinJobAge=0\n"     \
                        "AccountingStorageEnforce=safe\nAccountingStorageTRES=gres/gpu\n" \
                        "PreemptType=preempt/partition_prio\nPreemptMode=SUSPEND\n"       \
                        "PartitionName=DEFAULT Nodes=ALL\nPartitionName=pause\n"          \
                        "PartitionName=grace PreemptMode=REQUEUE GraceTime=10\n"          \
                        "PartitionName=capped PriorityTier=2 QOS=cap\n"                   \
                        "PartitionName=top PriorityTier=3 TRESBillingWeights=CPU=2,Mem=1G\n"

enum { SEEDS = 10, MOVES = 80, RULES = 5 };
enum resource { JOBS, CPU, MEMORY, NODE, BILLING, GPU, RESOURCE_COUNT };
enum sum { HELD, SUBMITTED, LEFT, SPENT, OF_JOB, ON_NODE, JOB_MINUTES };
enum split { TOGETHER, BY_USER, BY_ACCOUNT };

static const char *const tres_names[] = { "", "cpu=", "mem=", "node=", "billing=", "gres/gpu=" };
static const uint32_t typical[] = { 2, 6, 3000, 2, 8, 2 };

static const struct kind {
    const char *name;
    enum sum sum;
    enum split split;
    bool is_on_tres, is_only_in_qos;
    uint32_t scale;
} kinds[] = {
    { "GrpJobs", HELD, TOGETHER, false, false, 2 },
    { "MaxJobs", HELD, BY_USER, false, false, 1 },
    { "MaxJobsPerAccount", HELD, BY_ACCOUNT, false, true, 1 },
    { "GrpSubmitJobs", SUBMITTED, TOGETHER, false, false, 8 },
    { "MaxSubmitJobs", SUBMITTED, BY_USER, false, false, 6 },
    { "GrpWall", SPENT, TOGETHER, false, false, 5 },
    { "MaxWallDurationPerJob", JOB_MINUTES, TOGETHER, false, false, 1 },
    { "GrpTRES", HELD, TOGETHER, true, false, 1 },
    { "MaxTRESPerUser", HELD, BY_USER, true, true, 1 },
    { "MaxTRESPerAccount", HELD, BY_ACCOUNT, true, true, 1 },
    { "GrpTRESRunMins", LEFT, TOGETHER, true, false, 3 },
    { "MaxTRESRunMinsPerUser", LEFT, BY_USER, true, true, 2 },
    { "GrpTRESMins", SPENT, TOGETHER, true, false, 5 },
    { "MaxTRESPerJob", OF_JOB, TOGETHER, true, false, 1 },
    { "MaxTRESPerNode", ON_NODE, TOGETHER, true, false, 1 },
    { "MaxTRESMinsPerJob", JOB_MINUTES, TOGETHER, true, false, 2 },
};

/* The QOS come first. */
static const char *const owners[] = { "normal", "extra", "cap", "science", "physics" };
enum { QOS_OWNERS = 3 };

/* No two are of one kind, so none overrides another. */
struct rule {
    const struct kind *kind;
    size_t owner;
    enum resource resource;
    uint64_t value;
    uint64_t spent; /* in seconds */
};

struct game {
    struct sim *sim;
    uint64_t random;
    struct rule rules[RULES];
    uint32_t last_id;
    const struct job_page *page; /* as of the last event */
    size_t waits;                /* seconds in which a limit held a job */
};

static uint32_t below(struct game *game, uint32_t limit)
{
    return random_below(&game->random, limit);
}

static void draw_rules(struct game *game)
{
    bool is_taken[COUNT_OF(kinds)] = { false };
    for (struct rule *rule = game->rules; rule < game->rules + RULES; rule++) {
        size_t index = below(game, COUNT_OF(kinds));
        while (is_taken[index])
            index = (index + 1) % COUNT_OF(kinds);
        is_taken[index] = true;
        const struct kind *kind = rule->kind = &kinds[index];
        rule->owner = below(game, kind->is_only_in_qos ? QOS_OWNERS : COUNT_OF(owners));
        if (kind->is_on_tres)
            rule->resource = CPU + below(game, kind->sum == ON_NODE ? 2 : RESOURCE_COUNT - CPU);
        uint32_t usual = typical[rule->resource] * kind->scale;
        rule->value = usual / 2 + below(game, usual + 1);
    }
}

static void set_rules(struct game *game, size_t count)
{
    for (size_t owner = 0; owner < COUNT_OF(owners); owner++) {
        SCOPED_BUFFER(text);
        for (const struct rule *rule = game->rules; rule < game->rules + count; rule++)
            if (rule->owner == owner)
                buffer_printf(&text, "%s%s=%s%u", text.size ? " " : "", rule->kind->name,
                              tres_names[rule->resource], (unsigned)rule->value);
        if (owner < QOS_OWNERS)
            limit_qos(game->sim, (struct qos){ .name = owners[owner] }, buffer_text(&text));
        else
            limit_association(game->sim, owners[owner], NULL, buffer_text(&text));
    }
}

static struct job_spec random_spec(struct game *game, uint32_t uid)
{
    static const struct gres_request gpu = { .per_node = "gpu:1" };
    static const char *const partitions[] = { "pause", "grace", "capped", "top", "grace,capped" };
    struct job_spec spec = { .kind = JOB_KIND_BATCH };
    spec.partition = partitions[below(game, COUNT_OF(partitions))];
    spec.account = uid == BOB && below(game, 2) ? "chemistry" : "physics";
    spec.qos = below(game, 2) ? "normal" : "extra";
    spec.time_limit = 1 + below(game, 3);
    spec.time_min = below(game, 5) ? 0 : 1;
    spec.command = arena_printf(&game->sim->arena, "%u", below(game, 8) ? 1 + below(game, 20) : 70);
    spec.tasks = below(game, 6);
    spec.min_nodes = below(game, 4) ? 0 : 1 + below(game, 2);
    spec.max_nodes = spec.min_nodes ? spec.min_nodes + below(game, 3) : 0;
    spec.memory_per_node = below(game, 3) ? 0 : 1 + below(game, 3000);
    spec.sharing = below(game, 8) ? SHARING_DEFAULT : SHARING_EXCLUSIVE;
    spec.gres = below(game, 6) ? NULL : &gpu;
    return spec;
}

static void submit_job(struct game *game)
{
    uint32_t uid = below(game, 2) ? ALICE : BOB;
    struct job_spec spec = random_spec(game, uid), second = random_spec(game, uid);
    struct job_submit request = submission(&spec);
    request.components = &second;
    request.components_count = !below(game, 8);
    if (!request.components_count && !below(game, 8))
        spec.array = "1-4";
    const struct reply *reply =
        sim_reply(game->sim, sim_send(game->sim, uid, &job_submit_type, &request, 0));
    if (reply->type == &job_submitted_type)
        game->last_id = ((const struct job_submitted *)reply->body)->job_id;
}

static bool is_under(const struct rule *rule, const struct job *job)
{
    const char *owner = owners[rule->owner];
    if (text_equal(owner, "cap"))
        return strstr(job->partition, "capped");
    return text_equal(owner, "science") || text_equal(owner, job->spec->account) ||
           text_equal(owner, job->spec->qos);
}

/* From 0 to 3. In an account, "each user" is each association. */
static size_t group_of(const struct rule *rule, const struct job *job)
{
    enum split split = rule->kind->split;
    bool by_account = split == BY_ACCOUNT || (split == BY_USER && rule->owner >= QOS_OWNERS);
    return (size_t)(split == BY_USER && job->uid == BOB) +
           (by_account && text_equal(job->spec->account, "physics") ? 2 : 0);
}

static uint64_t amount_of(const struct job *job, enum resource resource)
{
    const struct tres tres = tres_placed(job->placement);
    uint64_t gpus = tres.gres ? strtoull(strchr(tres.gres, '=') + 1, NULL, 10) : 0;
    return (uint64_t[]){ 1, tres.cpus, tres.memory, tres.nodes, tres.billing, gpus }[resource];
}

static uint64_t most_on_a_node(const struct placement *placement, enum resource resource)
{
    uint64_t most = 0;
    for (size_t i = 0; i < placement->cpus_count; i++)
        most = MAX(most, resource == CPU ? placement->cpus[i] : placement->memory[i]);
    return most;
}

/* Those that are not yet among the bits. */
static uint64_t new_nodes(struct sim *sim, const struct job *job, uint64_t *bits)
{
    struct hostlist list;
    struct error error;
    uint64_t before = *bits;
    assert_int_equal(hostlist_expand(job->placement->nodes, &sim->arena, &list, &error), 0);
    for (size_t i = 0; i < list.count; i++)
        *bits |= UINT64_C(1) << (sim_node(sim, list.names[i]) - sim->nodes);
    return (uint64_t)__builtin_popcountll(*bits & ~before);
}

static uint64_t seconds_left(const struct sim *sim, const struct job *job)
{
    int64_t until = job->state == JOB_STATE_RUNNING ? SIM_EPOCH + sim->time : job->suspend_time;
    return (uint64_t)MAX(job->start_time + job->suspended_seconds + job->time_limit * 60L - until,
                         0);
}

/* What the job adds to its group's sum, or else what it has by itself. */
static uint64_t measure(struct sim *sim, const struct rule *rule, const struct job *job,
                        uint64_t *nodes)
{
    if (rule->kind->sum == SUBMITTED)
        return array_task_count(job);
    if (job->state == JOB_STATE_PENDING)
        return 0;
    uint64_t amount = amount_of(job, rule->resource);
    switch (rule->kind->sum) {
    case HELD:
        return rule->resource == NODE ? new_nodes(sim, job, nodes) : amount;
    case LEFT:
        return amount * seconds_left(sim, job);
    case SPENT:
        return job->state == JOB_STATE_RUNNING ? amount : 0;
    case ON_NODE:
        return most_on_a_node(job->placement, rule->resource);
    case JOB_MINUTES:
        return amount * job->time_limit;
    default:
        return amount;
    }
}

static void check_rule(struct sim *sim, struct rule *rule, const struct job_page *page)
{
    enum sum sum = rule->kind->sum;
    uint64_t sums[4] = { rule->spent }, nodes[4] = { 0 };
    for (const struct job *job = page->jobs; job < page->jobs + page->jobs_count; job++) {
        if (!is_under(rule, job) || job_state_has_ended(job->state))
            continue;
        size_t group = group_of(rule, job);
        sums[group] = measure(sim, rule, job, &nodes[group]) + (sum < OF_JOB ? sums[group] : 0);
        if (sums[group] > rule->value * (sum == LEFT || sum == SPENT ? 60 : 1))
            fail_msg("at %ds job %u takes %s=%s%u of %s to %u", (int)sim->time, job->id,
                     rule->kind->name, tres_names[rule->resource], (unsigned)rule->value,
                     owners[rule->owner], (unsigned)sums[group]);
    }
    rule->spent = sum == SPENT ? sums[0] : 0;
}

static const struct job_page *jobs_now(struct game *game)
{
    struct sim *sim = game->sim;
    if (sim->trace.size || !game->page)
        game->page = sim_ask(sim, ROOT, &job_query_type, &(struct job_query){ 0 });
    sim->trace.size = 0;
    return game->page;
}

/* Whether any job runs in it. */
static bool pass_a_second(struct game *game)
{
    const struct job_page *page = jobs_now(game);
    bool is_held = false, is_busy = false;
    for (struct rule *rule = game->rules; rule < game->rules + RULES; rule++)
        check_rule(game->sim, rule, page);
    for (const struct job *job = page->jobs; job < page->jobs + page->jobs_count; job++) {
        is_held |= job->reason >= JOB_REASON_QOS_GRP_JOBS;
        is_busy |= job->state != JOB_STATE_PENDING;
    }
    game->waits += is_held;
    sim_run_until(game->sim, game->sim->time + 1);
    return is_busy;
}

/* A restart tries every job anew, so it would start one that a gate had forgotten. */
static void check_that_none_is_forgotten(struct game *game)
{
    enum { LONGER_THAN_A_RETRY = 12 };
    for (int idle = 0; idle < LONGER_THAN_A_RETRY; idle++)
        idle = pass_a_second(game) ? 0 : idle;
    sim_restart_controller(game->sim);
    assert_false(pass_a_second(game));
    set_rules(game, 0);
    for (int round = 0; round < MOVES && *queue(game->sim); round++)
        sim_run_until(game->sim, game->sim->time + 100);
    assert_string_equal(queue(game->sim), "");
}

static size_t play(uint64_t seed)
{
    SCOPED_SIM(sim, CONF);
    struct game game = { sim, .random = seed };
    sim->fails_over = seed % 3 == 0;
    put_sciences(sim);
    draw_rules(&game);
    set_rules(&game, RULES);
    for (int i = 0; i < MOVES; i++) {
        uint32_t move = below(&game, 16);
        const struct job_filter *job =
            named(sim, arena_printf(&sim->arena, "%u", 1 + below(&game, game.last_id + 1)));
        if (move < 7)
            submit_job(&game);
        else if (move == 7)
            sim_restart_controller(sim);
        else if (move == 8)
            sim_send(sim, ROOT, &job_signal_type, &(struct job_signal){ .filter = job }, 0);
        else if (move == 9)
            sim_send(sim, ROOT, &job_requeue_type, &(struct job_requeue){ .filter = job }, 0);
        for (uint32_t seconds = below(&game, 4); seconds; seconds--)
            pass_a_second(&game);
    }
    check_that_none_is_forgotten(&game);
    return game.waits;
}

/* In this one, components wait for idle nodes that a limit keeps from them. */
static void the_scheduler_comes_to_rest(void **state)
{
    assert_true(play(41) > 0);
}

/* In this one, a job is too large on the first nodes that come free, and not on a later one. */
static void a_job_is_tried_again_on_other_nodes(void **state)
{
    assert_true(play(134) > 0);
}

static void no_limit_is_ever_exceeded(void **state)
{
    const char *wanted = getenv("SLUICE_SEEDS");
    uint64_t seeds = wanted ? strtoull(wanted, NULL, 10) : SEEDS, waits = 0;
    for (uint64_t seed = 1; seed <= seeds; seed++) {
        print_message("seed %u\n", (unsigned)seed);
        waits += play(seed);
    }
    print_message("limits held jobs in %u seconds\n", (unsigned)waits);
    assert_true(waits >= seeds * MOVES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_scheduler_comes_to_rest),
        cmocka_unit_test(a_job_is_tried_again_on_other_nodes),
        cmocka_unit_test(no_limit_is_ever_exceeded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
