#include "tests/unit/core/fixtures/clusters.h"
#include "tests/unit/core/fixtures/sim.h"

static void tasks_start_in_order_within_the_throttle(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    submit(sim, ALICE, SPEC(.array = "1-5%2", .command = "10"));
    assert_string_equal(queue(sim), "1_[3-5%2] PD JobArrayTaskLimit; 1_1 R n1; 1_2 R n1");
    submit(sim, BOB, SPEC());
    sim_restart_controller(sim);
    assert_string_equal(queue(sim), "1_[3-5%2] PD JobArrayTaskLimit; 1_1 R n1; 1_2 R n1; 4 R n1");
    cancel(sim, BOB, "4");
    sim_run_until(sim, 10);
    assert_string_equal(queue(sim), "1_[5%2] PD JobArrayTaskLimit; 1_3 R n1; 1_4 R n1");
    sim_ask(sim, ALICE, &job_update_type,
            &(struct job_update){ .filter = named(sim, "1"), .has_throttle = true });
    assert_string_equal(queue(sim), "1_5 R n1; 1_3 R n1; 1_4 R n1");
    assert_int_equal(sim_stored_job(sim, 1)->array_task_id, 5);
}

static void named_tasks_are_split_off(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    submit(sim, ALICE, SPEC(.array = "0-9", .hold = HOLD_USER));
    cancel(sim, ALICE, "1_3,1_[5-6,9]");
    hold(sim, ALICE, "1_[0-1]", HOLD_NONE);
    assert_string_equal(queue(sim), "1_[2,4,7-8] PD JobHeldUser; 1_0 R n1; 1_1 R n1");
    assert_int_equal(cancel(sim, ALICE, "1_3")->failures[0].code, ERROR_CODE_JOB_DONE);
    assert_int_equal(cancel(sim, ALICE, "1_77")->failures[0].code, ERROR_CODE_JOB_ID);

    size_t rows = sim_row_count(sim, TABLE_JOBS);
    const struct job_results *results =
        update(sim, ALICE, "1_4", WIRE_TAG(job_spec, partition), SPEC(.partition = "nowhere"));
    assert_int_equal(results->failures[0].code, ERROR_CODE_PARTITION);
    assert_int_equal(sim_row_count(sim, TABLE_JOBS), rows);

    const struct job_page *page =
        sim_ask(sim, BOB, &job_query_type, &(struct job_query){ .filter = named(sim, "1_7") });
    assert_int_equal(page->jobs_count, 1);
    assert_int_equal(page->jobs[0].array_task_id, 7);
    assert_int_equal(cancel(sim, ALICE, "1")->failures_count, 0);
    assert_string_equal(queue(sim), "");
}

static void a_million_waiting_tasks_are_cancelled_in_one_record(void **state)
{
    SCOPED_SIM(sim, ONE_NODE "MaxArraySize=1000001\nMaxJobCount=2000000\n");
    submit(sim, ALICE, SPEC(.array = "1-1000000", .hold = HOLD_USER));
    cancel(sim, ALICE, "1_[1-500000]");
    assert_string_equal(queue(sim), "1_[500001-1000000] PD JobHeldUser");
    cancel(sim, ALICE, "1");
    assert_int_equal(sim_row_count(sim, TABLE_JOBS), 2);
}

static void awaiting_an_array_gives_its_highest_status(void **state)
{
    SCOPED_SIM(sim, ONE_NODE "MinJobAge=5\n");
    submit(sim, ALICE, SPEC(.array = "1-3%1", .command = "10", .hold = HOLD_USER));
    update(sim, ALICE, "1_1", WIRE_TAG(job_spec, wckey), SPEC(.wckey = "7"));
    hold(sim, ALICE, "1_1", HOLD_NONE);
    hold(sim, ALICE, "1", HOLD_NONE);
    const struct job_await await = { .job_id = 1, .until = JOB_MILESTONE_ENDED };
    uint64_t token = sim_send(sim, ALICE, &job_await_type, &await, 0);
    sim_run_until(sim, 29);
    assert_null(sim_reply(sim, token));
    sim_run_until(sim, 30);
    const struct job_outcome *outcome = sim_reply(sim, token)->body;
    assert_int_equal(outcome->wait_status, 7 << 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tasks_start_in_order_within_the_throttle),
        cmocka_unit_test(named_tasks_are_split_off),
        cmocka_unit_test(a_million_waiting_tasks_are_cancelled_in_one_record),
        cmocka_unit_test(awaiting_an_array_gives_its_highest_status),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
