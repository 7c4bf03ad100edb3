#include "controller/core/jobs/runs.h"
#include "controller/core/schedule/walk.h"
#include "tests/unit/core/fixtures/shares.h"

#define NODES                                                                           \
    "SelectTypeParameters=CR_Core_Memory\nDefMemPerCPU=500\n"                           \
    "NodeName=n[1-4] CPUs=4 RealMemory=8000\n"                                          \
    "PartitionName=main Nodes=n[1-4] Default=YES DefaultTime=60 PriorityJobFactor=10\n" \
    "PartitionName=debug Nodes=n[1-2] PriorityJobFactor=40\n"
#define BY_AGE "PriorityWeightAge=1000\nPriorityMaxAge=10\n"
#define BY_SHARE "PriorityWeightFairshare=3000\n"

/* Job 1 takes every node, at no user's cost. */
static struct sim *full_cluster(const char *conf)
{
    struct sim *sim = sim_new(conf);
    put_account(sim, "lab", "root", 1);
    put_user(sim, "alice", "lab", 1);
    put_user(sim, "bob", "lab", 1);
    put_qos(sim, (struct qos){ .name = "free" }, 0);
    submit(sim, ROOT, SPEC(.tasks = 16, .qos = "free", .time_limit = 100000));
    return sim;
}

#define FULL_CLUSTER(name, conf) OWNED(sim_destroy) struct sim *name = full_cluster(NODES conf)

static void walk_all(struct queue_walk *walk, const struct core *core)
{
    for (const struct shape *shape = core->shapes_by_key; shape; shape = shape->hh.next)
        queue_walk_add_shape(walk, shape);
}

static const char *order(struct sim *sim)
{
    OWNED(queue_walk_release) struct queue_walk walk = { 0 };
    SCOPED_BUFFER(ids);
    walk_all(&walk, sim->core);
    for (const struct ticket *ticket; (ticket = queue_walk_next(&walk));)
        buffer_printf(&ids, "%s%u", ids.size ? " " : "", ticket->run->id);
    return arena_strdup(&sim->arena, buffer_text(&ids));
}

static const struct job_page *explained(struct sim *sim, const char *job)
{
    return sim_ask(sim, ALICE, &job_query_type,
                   &(struct job_query){ .filter = named(sim, job), .factors = true });
}

/* The figures are those that Slurm's sprio gave. */
static void each_partition_of_a_job_has_its_own_factors(void **state)
{
    FULL_CLUSTER(sim, MULTIFACTOR "PriorityWeightJobSize=3000\nPriorityWeightPartition=1000\n"
                                  "PriorityWeightTRES=CPU=1000,Mem=2000,Node=100\n");
    submit(sim, ROOT, SPEC(.tasks = 3, .partition = "main,debug", .site_factor = 12, .nice = 2));
    const struct job_page *page = explained(sim, "2");
    assert_int_equal(page->factors_count, 2);
    assert_close(page->factors[0].factors->size, 0.21875);
    assert_close(page->factors[0].factors->partition, 0.25);
    assert_close(page->factors[0].factors->tres[1].value, 1500.0 / 32000);
    assert_int_equal(page->factors[0].priority, 1222);
    assert_int_equal(page->factors[1].priority, 2278);
    assert_int_equal(show(sim, 2)->priority, 2278);
}

static void flags_change_the_factors(void **state)
{
    static const struct {
        const char *conf;
        uint32_t priority;
    } cases[] = {
        { "PriorityWeightJobSize=100000\nPriorityFavorSmall=YES", 78125 },
        { "PriorityWeightJobSize=100000\nPriorityFlags=SMALL_RELATIVE_TO_TIME", 2500 },
        { "PriorityWeightPartition=3\nPriorityFlags=NO_NORMAL_PART", 30 },
        { "PriorityWeightQOS=100", 25 },
        { "PriorityWeightQOS=100\nPriorityFlags=NO_NORMAL_QOS", 500 },
        { "PriorityWeightTRES=cpu=10,mem=1\nPriorityFlags=NO_NORMAL_ALL", 1530 },
        { "PriorityWeightTRES=cpu=-10", 1 },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        FREED char *conf = xasprintf(NODES MULTIFACTOR "%s\n", cases[i].conf);
        OWNED(sim_destroy) struct sim *sim = full_cluster(conf);
        put_qos(sim, (struct qos){ .name = "low" }, 5);
        put_qos(sim, (struct qos){ .name = "high" }, 20);
        submit(sim, ALICE, SPEC(.tasks = 3, .time_limit = 10, .qos = "low"));
        assert_int_equal(show(sim, 2)->priority, cases[i].priority);
    }
}

static void age_counts_from_eligibility_up_to_its_limit(void **state)
{
    FULL_CLUSTER(sim, MULTIFACTOR BY_AGE);
    submit(sim, ALICE, SPEC(.begin = SIM_EPOCH + 300));
    submit(sim, ALICE, SPEC(.nice = 100));
    submit(sim, ROOT, SPEC(.priority = 600));
    sim_run_until(sim, 240);
    assert_int_equal(explained(sim, "2")->factors_count, 0);
    assert_string_equal(order(sim), "4 3");
    sim_run_until(sim, 600);
    assert_int_equal(show(sim, 2)->priority, 500);
    assert_string_equal(order(sim), "3 4 2");
    sim_run_until(sim, 2000);
    assert_string_equal(order(sim), "2 3 4");
    sim_restart_controller(sim);
    assert_string_equal(order(sim), "2 3 4");
    cancel(sim, ROOT, "1");
    sim_run_until(sim, 2010);
    assert_int_equal(sim_stored_job(sim, 3)->priority, 900);
}

static void accrue_always_and_calculate_running(void **state)
{
    FULL_CLUSTER(sim, MULTIFACTOR BY_AGE "PriorityFlags=ACCRUE_ALWAYS,CALCULATE_RUNNING\n");
    submit(sim, ALICE, SPEC(.hold = HOLD_USER));
    sim_run_until(sim, 300);
    hold(sim, ALICE, "2", HOLD_NONE);
    assert_int_equal(show(sim, 2)->priority, 500);
    update(sim, ROOT, "1", 75, SPEC(.site_factor = 7));
    assert_int_equal(explained(sim, "1")->factors[0].priority, 7);
}

static void usage_reorders_the_queue_without_a_write(void **state)
{
    FULL_CLUSTER(sim, MULTIFACTOR BY_SHARE);
    for (int i = 0; i < 4; i++)
        submit(sim, i % 2 ? BOB : ALICE, SPEC(.tasks = 1));
    assert_string_equal(order(sim), "2 3 4 5");
    size_t puts = sim->puts[TABLE_JOBS];
    add_past_usage(sim, "alice", "lab", 100, 0);
    sim_run_until(sim, 60);
    assert_string_equal(order(sim), "3 5 2 4");
    assert_int_equal(sim->puts[TABLE_JOBS], puts);
}

static void with_incr_only_a_job_keeps_the_best_share_that_it_had(void **state)
{
    FULL_CLUSTER(sim, MULTIFACTOR BY_SHARE "PriorityFlags=INCR_ONLY\n");
    submit(sim, ALICE, SPEC(.tasks = 1));
    add_past_usage(sim, "alice", "lab", 100, 0);
    submit(sim, ALICE, SPEC(.tasks = 1));
    submit(sim, BOB, SPEC(.tasks = 1));
    assert_int_equal(show(sim, 2)->priority, 3000);
    assert_int_equal(show(sim, 3)->priority, 1000);
    assert_string_equal(order(sim), "2 4 3");
}

static void top_and_a_fixed_priority_and_the_way_back(void **state)
{
    FULL_CLUSTER(sim, MULTIFACTOR BY_AGE BY_SHARE);
    submit(sim, ALICE, SPEC(.tasks = 1));
    sim_run_until(sim, 120);
    submit(sim, ALICE, SPEC(.tasks = 1));
    sim_ask(sim, ROOT, &job_top_type, &(struct job_top){ .filter = named(sim, "3") });
    sim_run_until(sim, 240);
    assert_string_equal(order(sim), "3 2");
    assert_int_equal(show(sim, 3)->priority, 3400);
    update(sim, ALICE, "2", 39, SPEC(.priority = 5000));
    update(sim, ALICE, "2", 75, SPEC(.site_factor = 5000));
    assert_int_equal(show(sim, 2)->priority, 3399);
    update(sim, ROOT, "2", 39, SPEC(.priority = 5000));
    assert_string_equal(order(sim), "2 3");
    hold(sim, ROOT, "2", HOLD_ADMIN);
    hold(sim, ROOT, "2", HOLD_NONE);
    assert_string_equal(order(sim), "3 2");
}

static void the_shortest_go_first_but_none_waits_for_ever(void **state)
{
    FULL_CLUSTER(sim, "PriorityParameters=shortest_first,promote_after=10\n");
    submit(sim, ALICE, SPEC(.time_limit = 300));
    submit(sim, ALICE, SPEC(.time_limit = 200));
    sim_run_until(sim, 100);
    submit(sim, ALICE, SPEC(.time_limit = 100));
    assert_string_equal(order(sim), "4 3 2");
    sim_run_until(sim, 600);
    assert_string_equal(order(sim), "2 3 4");
}

static void run_times_are_learned_by_user_and_outlast_a_restart(void **state)
{
    SCOPED_SIM(sim, NODES "PriorityParameters=shortest_first,learn_run_times\n");
    submit(sim, ALICE, SPEC(.time_limit = 100, .command = "60"));
    submit(sim, BOB, SPEC(.time_limit = 1, .command = "59"));
    sim_run_until(sim, 100);
    sim_restart_controller(sim);
    submit(sim, ROOT, SPEC(.tasks = 16, .time_limit = 100000));
    submit(sim, BOB, SPEC(.time_limit = 30));
    submit(sim, ALICE, SPEC(.time_limit = 200)); /* taken for 20 minutes */
    submit(sim, ROOT, SPEC(.time_limit = 19));
    submit(sim, ROOT, SPEC(.time_limit = 21));
    assert_string_equal(order(sim), "6 5 7 4");
    sim_restart_controller(sim);
    assert_string_equal(order(sim), "6 5 7 4");
}

/* What was worked out by lane is held against each job's own sum. */
static void the_order_is_that_of_the_priorities_at_each_recalculation(void **state)
{
    for (unsigned seed = 1; seed <= 10; seed++) {
        SCOPED_SIM(sim, NODES MULTIFACTOR BY_AGE BY_SHARE "PriorityWeightJobSize=500\n"
                                                          "PriorityDecayHalfLife=5\n");
        put_account(sim, "lab", "root", 1);
        put_user(sim, "alice", "lab", 1);
        put_user(sim, "bob", "lab", 2);
        unsigned random = seed;
        for (int round = 0; round < 80; round++) {
            submit(sim, rand_r(&random) % 2 ? ALICE : BOB,
                   SPEC(.tasks = 8 << rand_r(&random) % 2, .nice = rand_r(&random) % 900,
                        .command = "90"));
            if (rand_r(&random) % 20 == 0)
                sim_restart_controller(sim);
            sim_run_until(sim, sim->time + 1 + rand_r(&random) % 40);
            share_of(sim, NULL, "lab");
            OWNED(queue_walk_release) struct queue_walk walk = { 0 };
            walk_all(&walk, sim->core);
            uint64_t count = 0;
            uint32_t ahead = UINT32_MAX - 1;
            for (const struct ticket *ticket; (ticket = queue_walk_next(&walk)); count++) {
                uint32_t priority =
                    priority_of_run(sim->core, ticket->run, run_load(sim->core, ticket->run));
                if (priority > ahead + 1) /* for rounding */
                    fail_msg("seed %u: job %u has %u, and is behind %u", seed, ticket->run->id,
                             priority, ahead);
                ahead = priority;
            }
            assert_int_equal(count, core_census(sim->core).pending);
        }
    }
}

static void settings_that_cannot_work_are_refused_or_draw_a_warning(void **state)
{
    static const struct {
        const char *line, *words;
        bool is_refused;
    } cases[] = {
        { "PriorityType=priority/other", "priority/multifactor", true },
        { "PriorityFlags=FAIR", "NO_FAIR_TREE", true },
        { "PriorityCalcPeriod=0", "length of time", true },
        { "PriorityParameters=promote_after=soon", "promote_after", true },
        { "PriorityParameters=learn_run_times", "add shortest_first", true },
        { MULTIFACTOR "PriorityWeightTRES=cpu", "no weight", true },
        { MULTIFACTOR "PriorityWeightTRES=gres/gpu=5", "AccountingStorageTRES", false },
        { "PriorityWeightAge=10", "without PriorityType", false },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        FREED char *conf = xasprintf(NODES "%s\n", cases[i].line);
        struct error error;
        OWNED(settings_destroy) struct settings *settings = settings_parse(conf, "conf", &error);
        assert_int_equal(!settings, cases[i].is_refused);
        assert_non_null(strstr(settings ? settings->warnings[0] : error.message, cases[i].words));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_partition_of_a_job_has_its_own_factors),
        cmocka_unit_test(flags_change_the_factors),
        cmocka_unit_test(age_counts_from_eligibility_up_to_its_limit),
        cmocka_unit_test(accrue_always_and_calculate_running),
        cmocka_unit_test(usage_reorders_the_queue_without_a_write),
        cmocka_unit_test(with_incr_only_a_job_keeps_the_best_share_that_it_had),
        cmocka_unit_test(top_and_a_fixed_priority_and_the_way_back),
        cmocka_unit_test(the_shortest_go_first_but_none_waits_for_ever),
        cmocka_unit_test(run_times_are_learned_by_user_and_outlast_a_restart),
        cmocka_unit_test(the_order_is_that_of_the_priorities_at_each_recalculation),
        cmocka_unit_test(settings_that_cannot_work_are_refused_or_draw_a_warning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
