/* Backfill, expected starts and forecasts, under the virtual clock. */
#include "controller/core/cluster/nodes.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/schedule/queue.h"
#include "controller/core/timeline/forecast.h"
#include "tests/unit/core/fixtures/clusters.h"
#include "tests/unit/core/fixtures/random.h"
#include "tests/unit/core/fixtures/sim.h"

#define WHOLE(nodes, minutes, ...) \
    SPEC(.min_nodes = (nodes), .sharing = SHARING_EXCLUSIVE, .time_limit = (minutes), __VA_ARGS__)
#define WITH(parameters) FOUR_NODES "SchedulerParameters=" parameters "\n"

static int64_t start_of(struct sim *sim, uint32_t id)
{
    int64_t start = show(sim, id)->start_time;
    return start ? start - SIM_EPOCH : -1;
}

/* One node is idle for 30 minutes, and then a job wants all four. */
static void leave_a_gap(struct sim *sim)
{
    submit(sim, ALICE, WHOLE(3, 30, ));
    submit(sim, ALICE, WHOLE(4, 30, ));
}

static void a_job_passes_only_if_it_delays_nobody(void **state)
{
    SCOPED_SIM(sim, FOUR_NODES);
    leave_a_gap(sim);
    submit(sim, BOB, WHOLE(1, 31, ));
    submit(sim, BOB, WHOLE(1, 30, ));
    assert_string_equal(queue(sim), "1 R n[1-3]; 2 PD Resources; 3 PD Priority; 4 R n4");
    assert_true(show(sim, 4)->backfilled);
    assert_int_equal(start_of(sim, 2), 30 * 60);
    assert_string_equal(show(sim, 2)->planned_nodes, "n[1-4]");
    assert_int_equal(start_of(sim, 3), 60 * 60);
    sim_restart_controller(sim);
    assert_int_equal(start_of(sim, 3), 60 * 60);
}

static void a_job_with_time_min_takes_the_gap(void **state)
{
    SCOPED_SIM(sim, FOUR_NODES);
    leave_a_gap(sim);
    assert_true(show_node(sim, "n4")->planned);
    assert_int_equal(show(sim, submit(sim, BOB, WHOLE(1, 90, .time_min = 10)))->time_limit, 30);
}

static enum job_state state_of_third(const char *conf, uint32_t uid, uint32_t minutes)
{
    SCOPED_SIM(sim, conf);
    leave_a_gap(sim);
    return show(sim, submit(sim, uid, WHOLE(1, minutes, )))->state;
}

static void the_parameters_bound_what_is_tried_and_booked(void **state)
{
    assert_int_equal(state_of_third(FOUR_NODES "SchedulerType=sched/builtin\n", BOB, 5),
                     JOB_STATE_PENDING);
    assert_int_equal(state_of_third(WITH("bf_interval=-1"), BOB, 5), JOB_STATE_PENDING);
    assert_int_equal(state_of_third(WITH("bf_max_job_test=1"), BOB, 5), JOB_STATE_PENDING);
    assert_int_equal(state_of_third(WITH("bf_max_job_test=2"), BOB, 5), JOB_STATE_RUNNING);
    assert_int_equal(state_of_third(WITH("bf_max_job_user=1"), ALICE, 5), JOB_STATE_PENDING);
    assert_int_equal(state_of_third(WITH("bf_max_job_user=1"), BOB, 5), JOB_STATE_RUNNING);
    assert_int_equal(state_of_third(WITH("bf_window=31"), BOB, 99), JOB_STATE_PENDING);
    assert_int_equal(state_of_third(WITH("bf_window=29"), BOB, 99), JOB_STATE_RUNNING);

    SCOPED_SIM(sim, WITH("bf_resolution=600"));
    leave_a_gap(sim);
    assert_int_equal(show(sim, 2)->start_time % 600, 0);
    assert_in_range(start_of(sim, 2), 30 * 60, 40 * 60);
}

static void licenses_are_booked_too(void **state)
{
    SCOPED_SIM(sim, FOUR_NODES "Licenses=seat:2\n");
    submit(sim, ALICE, SPEC(.licenses = "seat", .time_limit = 30));
    submit(sim, ALICE, SPEC(.licenses = "seat:2", .time_limit = 30));
    submit(sim, BOB, SPEC(.licenses = "seat", .time_limit = 31));
    submit(sim, BOB, SPEC(.licenses = "seat", .time_limit = 30));
    assert_string_equal(queue(sim), "1 R n1; 2 PD Licenses; 3 PD Licenses; 4 R n1");
}

static int64_t foretold(struct sim *sim, const struct job_spec *spec)
{
    struct job_submit request = submission(spec);
    request.test_only = true;
    const struct job_submitted *reply = sim_ask(sim, ROOT, &job_submit_type, &request);
    return reply->job->start_time - SIM_EPOCH;
}

static void a_test_counts_the_jobs_that_are_ahead(void **state)
{
    SCOPED_SIM(sim, FOUR_NODES);
    leave_a_gap(sim);
    assert_int_equal(foretold(sim, WHOLE(1, 30, )), 0);
    assert_int_equal(foretold(sim, WHOLE(1, 31, )), 60 * 60);
    assert_int_equal(foretold(sim, WHOLE(2, 31, .nice = -100)), 30 * 60);
    assert_int_equal(start_of(sim, 2), 30 * 60);
}

static unsigned shortages_of(struct sim *sim, const struct job_spec *spec)
{
    const struct run *run = run_by_id(sim->core, submit(sim, BOB, spec));
    return forecast_start(sim->core, run->tickets->shape, run_load(sim->core, run)).shortages;
}

static void a_forecast_names_what_is_short(void **state)
{
    SCOPED_SIM(sim, FOUR_NODES "Licenses=seat:1\n");
    submit(sim, ALICE, SPEC(.memory_per_node = 3000, .licenses = "seat", .time_limit = 30));
    assert_int_equal(shortages_of(sim, SPEC(.tasks = 16, .time_limit = 5)), SHORT_OF_CORES);
    assert_int_equal(shortages_of(sim, SPEC(.required_nodes = "n1", .memory_per_node = 2000)),
                     SHORT_OF_MEMORY);
    assert_int_equal(shortages_of(sim, SPEC(.licenses = "seat")), SHORT_OF_LICENSES);
    assert_int_equal(shortages_of(sim, SPEC(.time_limit = 60)), SHORT_OF_PRIORITY);
}

enum { JOBS_IN_A_GAME = 40 };

static void submit_any(struct sim *sim, uint64_t *random, bool ends_early)
{
    uint32_t minutes = 1 + random_below(random, 12);
    uint32_t seconds = 1 + random_below(random, minutes * 60);
    bool is_wide = !random_below(random, 3);
    submit(
        sim, random_below(random, 2) ? ALICE : BOB,
        SPEC(.tasks = 1 + random_below(random, is_wide ? 16 : 3), .time_limit = minutes,
             .memory_per_cpu = 250 << random_below(random, is_wide ? 3 : 5),
             .sharing = !is_wide || random_below(random, 3) ? SHARING_DEFAULT : SHARING_EXCLUSIVE,
             .licenses = random_below(random, 6) ? NULL : "seat",
             .command = ends_early ? arena_printf(&sim->arena, "%u", seconds) : NULL));
}

/* All jobs have one priority, so only those that came earlier may push a start back. They can when
 * an early end lets them move up, and so then only the first that waits has a promise. */
static uint32_t play(uint64_t seed, bool ends_early)
{
    SCOPED_SIM(sim, FOUR_NODES "Licenses=seat:2\nMinJobAge=0\n");
    uint64_t random = seed;
    int64_t promised[JOBS_IN_A_GAME + 1] = { 0 };
    for (uint32_t count = 1; count <= JOBS_IN_A_GAME; count++) {
        submit_any(sim, &random, ends_early);
        for (uint32_t id = 1, ahead = 0; id <= count; id++) {
            const struct job *job = show(sim, id);
            if (job->state != JOB_STATE_PENDING || (ahead++ && ends_early))
                continue;
            assert_true(job->start_time);
            if (!promised[id] || job->start_time < promised[id])
                promised[id] = job->start_time;
        }
        sim_run_until(sim, sim->time + random_below(&random, 90));
    }
    sim_run_until(sim, sim->time + (int64_t)JOBS_IN_A_GAME * 12 * 60);
    uint32_t passed = 0;
    for (uint32_t id = 1; id <= JOBS_IN_A_GAME; id++) {
        const struct job *job = show(sim, id);
        assert_true(job->state != JOB_STATE_PENDING);
        if (promised[id] && job->start_time > promised[id])
            fail_msg("seed %u: job %u started %d seconds late", (unsigned)seed, id,
                     (int)(job->start_time - promised[id]));
        passed += job->backfilled;
    }
    return passed;
}

static void no_job_starts_later_than_it_was_planned(void **state)
{
    uint32_t passed = 0;
    for (uint64_t seed = 1; seed <= 40; seed++)
        passed += play(seed, seed % 2);
    assert_true(passed > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_passes_only_if_it_delays_nobody),
        cmocka_unit_test(a_job_with_time_min_takes_the_gap),
        cmocka_unit_test(the_parameters_bound_what_is_tried_and_booked),
        cmocka_unit_test(licenses_are_booked_too),
        cmocka_unit_test(a_test_counts_the_jobs_that_are_ahead),
        cmocka_unit_test(a_forecast_names_what_is_short),
        cmocka_unit_test(no_job_starts_later_than_it_was_planned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
