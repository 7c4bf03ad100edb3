/* Seeded runs in which jobs are suspended, preempted, shrunk, requeued, cancelled and timed out,
 * and the controller restarts. What the nodes are seen to run, second by second,
 * must be what the records, each grouping of a report, and fair share say was used. */
#include "schemas/base/text.h"
#include "schemas/values/job_use.h"
#include "schemas/values/use_sheet.h"
#include "tests/unit/core/fixtures/clusters.h"
#include "tests/unit/core/fixtures/random.h"
#include "tests/unit/core/fixtures/shares.h"

#define CONF                                                                                \
    FOUR_NODES MULTIFACTOR "PriorityDecayHalfLife=0\nPriorityUsageResetPeriod=NONE\n"       \
                           "PreemptType=preempt/partition_prio\nPreemptMode=SUSPEND,GANG\n" \
                           "PartitionName=again Nodes=ALL PreemptMode=REQUEUE\n"            \
                           "PartitionName=top Nodes=ALL PriorityTier=2\n"

enum { SEEDS = 12, MOVES = 80, LONGEST_GAME = 4000, MOST_RUNS = 4 * MOVES };

struct game {
    struct sim *sim;
    uint64_t random;
    uint32_t last_id;
    uint64_t cpus_held[LONGEST_GAME]; /* in each second */
    struct script {
        uint64_t serial;
        uint32_t seconds;
    } scripts[MOST_RUNS];
};

struct coverage {
    size_t suspended, shrunk, rerun, timed_out;
};

static uint32_t below(struct game *game, uint32_t limit)
{
    return random_below(&game->random, limit);
}

static bool is_suspended(const struct fake_node *node, uint64_t serial)
{
    for (size_t i = 0; i < node->run_count; i++)
        if (node->runs[i].serial == serial)
            return node->runs[i].is_suspended;
    return false;
}

static struct script *script_of(struct game *game, uint64_t serial)
{
    struct script *script = game->scripts;
    while (script->serial && script->serial != serial)
        assert_true(++script < game->scripts + MOST_RUNS - 1);
    script->serial = serial;
    return script;
}

static uint32_t cpus_of(const struct job_page *page, uint64_t serial)
{
    size_t i = 0;
    while (i < page->jobs_count && page->jobs[i].serial != serial)
        i++;
    assert_true(i < page->jobs_count);
    return page->jobs[i].cpu_count;
}

static void watch_a_second(struct game *game)
{
    struct sim *sim = game->sim;
    sim_settle(sim);
    const struct job_page *page = sim_ask(sim, ROOT, &job_query_type, &(struct job_query){ 0 });
    assert_in_range(sim->time, 0, LONGEST_GAME - 1);
    for (const struct fake_node *node = sim->nodes; node < sim->nodes + sim->node_count; node++) {
        for (const struct fake_step *step = node->steps; step < node->steps + node->step_count;
             step++) {
            if (is_suspended(node, step->job_serial))
                continue;
            script_of(game, step->job_serial)->seconds++;
            game->cpus_held[sim->time] += cpus_of(page, step->job_serial);
        }
    }
    sim_run_until(sim, sim->time + 1);
}

static void pass_time(struct game *game)
{
    for (uint32_t seconds = below(game, 20); seconds; seconds--)
        watch_a_second(game);
}

static void submit_job(struct game *game)
{
    static const char *const partitions[] = { "main", "main", "again", "top" };
    struct job_spec spec = { .kind = JOB_KIND_BATCH };
    spec.partition = partitions[below(game, COUNT_OF(partitions))];
    spec.command = arena_printf(&game->sim->arena, "%u", 1 + below(game, 80));
    spec.min_nodes = 1 + below(game, 3);
    spec.tasks = spec.min_nodes + below(game, 4);
    spec.time_limit = below(game, 2);
    spec.array = below(game, 8) ? NULL : "1-3%2";
    game->last_id = submit(game->sim, below(game, 2) ? ALICE : BOB, &spec);
}

static const struct job_filter *some_running_job(struct game *game)
{
    const struct job_page *page =
        sim_ask(game->sim, ROOT, &job_query_type, &(struct job_query){ 0 });
    uint32_t id = game->last_id, seen = 0;
    for (size_t i = 0; i < page->jobs_count; i++)
        if (page->jobs[i].state != JOB_STATE_PENDING && !below(game, ++seen))
            id = page->jobs[i].id;
    return named(game->sim, arena_printf(&game->sim->arena, "%u", id));
}

static void try(struct game *game, const struct wire_type *type, const void *body)
{
    sim_send(game->sim, ROOT, type, body, 0);
}

static void meddle(struct game *game)
{
    const struct job_filter *job = some_running_job(game);
    switch (below(game, 6)) {
    case 0:
        try(game, &job_signal_type, &(struct job_signal){ .filter = job });
        break;
    case 1:
        try(game, &job_requeue_type, &(struct job_requeue){ .filter = job });
        break;
    case 2:
        try(game, &job_suspend_type, &(struct job_suspend){ .filter = job });
        pass_time(game);
        try(game, &job_suspend_type, &(struct job_suspend){ .filter = job, .resume = true });
        break;
    case 3:
        sim_restart_controller(game->sim);
        break;
    default:
        try(game, &job_update_type,
            &(struct job_update){ .filter = job,
                                  .spec = &(struct job_spec){ .min_nodes = 1 },
                                  .spec_fields = &(uint32_t){ WIRE_TAG(job_spec, min_nodes) },
                                  .spec_fields_count = 1 });
    }
}

static uint64_t seen_within(const struct game *game, int64_t since, int64_t until)
{
    uint64_t sum = 0;
    for (int64_t second = since; second < until; second++)
        sum += game->cpus_held[second];
    return sum;
}

static uint64_t reported_within(const struct game *game, const void *const *jobs,
                                enum use_grouping grouping, int64_t since, int64_t until)
{
    struct use_query query = { .since = SIM_EPOCH + since,
                               .until = SIM_EPOCH + until,
                               .tres = (const char *[]){ "cpu" },
                               .tres_count = 1,
                               .grouping = grouping };
    OWNED(use_sheet_release) struct use_sheet sheet = { .query = &query };
    for (; *jobs; jobs++)
        use_sheet_add_job(&sheet, *jobs, SIM_EPOCH + game->sim->time);
    uint64_t sum = 0;
    for (size_t i = 0; i < sheet.count; i++)
        sum += sheet.rows[i].used[0];
    return sum;
}

static void check_runs(struct game *game, const void *const *jobs, struct coverage *coverage)
{
    for (; *jobs; jobs++) {
        const struct job *job = *jobs;
        int64_t seconds = 0;
        for (size_t i = 0; i < job_stretch_count(job); i++)
            seconds += job_stretch(job, i, SIM_EPOCH + game->sim->time).seconds;
        assert_int_equal(seconds, script_of(game, job->serial)->seconds);
        coverage->suspended += job->suspended_seconds > 0;
        coverage->shrunk += job->earlier_sizes_count > 0;
        coverage->rerun += job->restarts > 0;
        coverage->timed_out += job->state == JOB_STATE_TIMEOUT;
    }
}

/* It holds at any moment, with jobs still running and suspended. */
static void check_accounts(struct game *game, struct coverage *coverage)
{
    static const enum use_grouping groupings[] = { USE_GROUPING_OWNER, USE_GROUPING_SIZE,
                                                   USE_GROUPING_HOUR, USE_GROUPING_DAY };
    struct sim *sim = game->sim;
    const void *const *jobs = sim_stored_rows(sim, TABLE_JOBS);
    uint64_t seen = seen_within(game, 0, sim->time);
    int64_t cut = below(game, (uint32_t)sim->time + 1);
    check_runs(game, jobs, coverage);
    for (size_t i = 0; i < COUNT_OF(groupings); i++) {
        assert_int_equal(reported_within(game, jobs, groupings[i], 0, sim->time), seen);
        assert_int_equal(reported_within(game, jobs, groupings[i], 0, cut) +
                             reported_within(game, jobs, groupings[i], cut, sim->time),
                         seen);
    }
    assert_float_equal(share_of(sim, NULL, "lab")->raw_usage, (double)seen, 0.01);
}

static void play(uint64_t seed, struct coverage *coverage)
{
    static void (*const moves[])(struct game *) = { submit_job, pass_time, pass_time, meddle };
    SCOPED_SIM(sim, CONF);
    FREED struct game *game = xcalloc(1, sizeof *game);
    game->sim = sim;
    game->random = seed;
    sim->fails_over = seed % 3 == 0;
    put_account(sim, "lab", "root", 1);
    put_user(sim, "alice", "lab", 1);
    put_user(sim, "bob", "lab", 1);
    submit_job(game);
    for (int move = 1; move <= MOVES; move++) {
        moves[below(game, COUNT_OF(moves))](game);
        if (move % 20 == 0)
            check_accounts(game, &(struct coverage){ 0 });
    }
    while (*queue(sim))
        watch_a_second(game);
    check_accounts(game, coverage);
}

static void accounted_use_equals_what_ran(void **state)
{
    const char *wanted = getenv("SLUICE_SEEDS");
    struct coverage coverage = { 0 };
    for (uint64_t seed = 1; seed <= (wanted ? strtoull(wanted, NULL, 10) : SEEDS); seed++) {
        print_message("seed %u\n", (unsigned)seed);
        play(seed, &coverage);
    }
    print_message("%zu suspended, %zu shrunk, %zu run again, %zu timed out\n", coverage.suspended,
                  coverage.shrunk, coverage.rerun, coverage.timed_out);
    assert_true(coverage.suspended && coverage.shrunk && coverage.rerun && coverage.timed_out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(accounted_use_equals_what_ran),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
