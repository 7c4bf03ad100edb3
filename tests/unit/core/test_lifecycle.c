#include "tests/unit/core/fixtures/clusters.h"
#include "tests/unit/core/fixtures/sim.h"

#include <signal.h>

static void a_script_s_status_becomes_its_job_s(void **state)
{
    SCOPED_SIM(sim, ONE_NODE "MinJobAge=30\n");
    submit(sim, ALICE, SPEC(.command = "5", .wckey = "3"));
    sim_run_until(sim, 34);
    CHECK_TRACE(sim, "0s job 1 PENDING\n0s job 1 RUNNING on n1\n5s job 1 FAILED\n");
    assert_int_equal(show(sim, 1)->wait_status, 3 << 8);
    assert_int_equal(show(sim, 1)->reason, JOB_REASON_NON_ZERO_EXIT);
    sim_run_until(sim, 35);
    sim_refusal(sim, BOB, &job_query_type, &(struct job_query){ .filter = named(sim, "1") });
}

static void limits_and_warnings_follow_updates_and_restarts(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    submit(sim, ALICE,
           SPEC(.time_limit = 2, .warn_signal = SIGUSR1, .warn_seconds = 30, .warn_batch = true));
    sim->trace.size = 0;
    sim_run_until(sim, 100);
    const struct job_spec *longer = SPEC(.time_limit = 4);
    uint32_t tag = WIRE_TAG(job_spec, time_limit);
    assert_int_equal(update(sim, ALICE, "1", tag, longer)->failures[0].code, ERROR_CODE_DENIED);
    assert_int_equal(update(sim, ROOT, "1", tag, longer)->changed, 1);
    sim_run_until(sim, 215);
    sim_restart_controller(sim);
    sim_run_until(sim, 300);
    CHECK_TRACE(sim, "90s n1 signal 10 to batch\n100s job 1 UPDATED\n"
                     "210s n1 signal 10 to batch\n240s job 1 TIMEOUT\n");
}

static void a_limit_that_is_cut_below_the_time_used_ends_the_job_now(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    submit(sim, ALICE, SPEC(.time_limit = 60));
    sim_run_until(sim, 600);
    update(sim, ALICE, "1", WIRE_TAG(job_spec, time_limit), SPEC(.time_limit = 1));
    assert_int_equal(show(sim, 1)->state, JOB_STATE_TIMEOUT);
    assert_int_equal(show(sim, 1)->end_time, SIM_EPOCH + 600);
}

static void what_ended_while_the_controller_was_away_keeps_its_outcome(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    submit(sim, ALICE, SPEC(.time_limit = 1, .command = "30"));
    submit(sim, ALICE, SPEC(.time_limit = 1));
    submit(sim, ALICE, SPEC());
    sim_stop_controller(sim);
    sim_run_until(sim, 1000);
    sim_start_controller(sim, NULL);
    assert_int_equal(show(sim, 1)->state, JOB_STATE_COMPLETED);
    assert_int_equal(show(sim, 1)->end_time, SIM_EPOCH + 30);
    assert_int_equal(show(sim, 2)->state, JOB_STATE_TIMEOUT);
    assert_int_equal(show(sim, 2)->end_time, SIM_EPOCH + 60);
    assert_string_equal(queue(sim), "3 R n1");
}

static void an_admin_s_hold_is_not_the_owner_s_to_release(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    submit(sim, ALICE, SPEC(.begin = SIM_EPOCH + 100));
    assert_int_equal(hold(sim, BOB, "1", HOLD_USER)->failures[0].code, ERROR_CODE_DENIED);
    hold(sim, ALICE, "1", HOLD_ADMIN);
    assert_string_equal(queue(sim), "1 PD JobHeldUser");
    hold(sim, ROOT, "1", HOLD_ADMIN);
    hold(sim, ALICE, "1", HOLD_USER);
    assert_int_equal(hold(sim, ALICE, "1", HOLD_NONE)->failures[0].code, ERROR_CODE_DENIED);
    assert_int_equal(show(sim, 1)->priority, 0);
    hold(sim, ROOT, "1", HOLD_NONE);
    assert_string_equal(queue(sim), "1 PD BeginTime");
}

static void a_cancel_without_ids_takes_only_the_caller_s_jobs(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    submit(sim, ALICE, SPEC());
    submit(sim, BOB, SPEC());
    const struct job_results *results = sim_ask(
        sim, BOB, &job_signal_type, &(struct job_signal){ .filter = &(struct job_filter){ 0 } });
    assert_int_equal(results->failures_count, 0);
    assert_string_equal(queue(sim), "1 R n1");
    assert_int_equal(show(sim, 2)->cancelled_by, BOB);
}

static void nodes_are_freed_one_by_one(void **state)
{
    SCOPED_SIM(sim, TWO_NODES);
    submit(sim, ALICE, SPEC(.tasks = 8, .command = "5"));
    submit(sim, ALICE, SPEC(.tasks = 4));
    submit(sim, ALICE, SPEC(.tasks = 4));
    sim_node(sim, "n2")->is_slow = true;
    sim_run_until(sim, 5);
    assert_string_equal(queue(sim), "1 CG n[1-2]; 2 R n1; 3 PD Resources");
    sim_restart_controller(sim);
    assert_string_equal(queue(sim), "1 CG n[1-2]; 2 R n1; 3 PD Resources");
    sim_node(sim, "n2")->is_slow = false;
    sim_settle(sim);
    assert_string_equal(queue(sim), "2 R n1; 3 R n2");
}

static void a_lost_start_is_sent_again_and_only_once(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    sim_node(sim, "n1")->drops_commands = true;
    submit(sim, ALICE, SPEC());
    sim_run_until(sim, 200);
    assert_int_equal(sim->started_count, 0);
    sim_node(sim, "n1")->drops_commands = false;
    sim_run_until(sim, 210);
    sim_restart_controller(sim);
    assert_int_equal(sim->started_count, 1);
}

static void a_silent_node_goes_down_and_its_jobs_fail_or_run_again(void **state)
{
    SCOPED_SIM(sim, TWO_NODES "ReturnToService=1\n");
    submit(sim, ALICE, SPEC());
    submit(sim, ALICE, SPEC(.requeue = CHOICE_NO));
    uint64_t first_run = show(sim, 1)->serial;
    sim->trace.size = 0;
    sim_node(sim, "n1")->cut_off = true;
    sim_run_until(sim, 100);
    sim_node(sim, "n1")->cut_off = false;
    sim_settle(sim);
    CHECK_TRACE(sim, "30s n1 NOT_RESPONDING\n60s job 1 NODE_FAIL\n60s job 1 PENDING\n"
                     "60s job 2 NODE_FAIL\n60s n1 DOWN\n60s job 1 RUNNING on n2\n100s n1 IDLE\n");
    assert_int_equal(sim_node(sim, "n1")->step_count, 0);
    sim_restart_controller(sim);
    assert_int_equal(show(sim, 1)->restarts, 1);
    assert_true(show(sim, 1)->serial > first_run);
    assert_string_equal(show(sim, 2)->failed_node, "n1");
}

static void a_node_gets_no_work_until_a_superseded_run_is_gone(void **state)
{
    SCOPED_SIM(sim, ONE_NODE "ReturnToService=1\n");
    submit(sim, ALICE, SPEC());
    struct fake_node *node = sim_node(sim, "n1");
    node->cut_off = node->is_slow = true;
    sim_run_until(sim, 100);
    node->cut_off = false;
    sim_settle(sim);
    assert_string_equal(queue(sim), "1 PD Resources");
    node->is_slow = false;
    sim_settle(sim);
    assert_string_equal(queue(sim), "1 R n1");
}

static void a_node_stays_down_unless_the_site_lets_it_return(void **state)
{
    SCOPED_SIM(sim, ONE_NODE "ReturnToService=0\n");
    sim_node(sim, "n1")->cut_off = true;
    sim_run_until(sim, 100);
    sim_node(sim, "n1")->cut_off = false;
    sim_restart_controller(sim);
    assert_true(show_node(sim, "n1")->down);
    assert_string_equal(show_node(sim, "n1")->reason, "Not responding");
}

static void a_new_run_waits_for_the_old_one_to_be_gone(void **state)
{
    SCOPED_SIM(sim, FOUR_NODES "ReturnToService=2\n");
    submit(sim, ALICE, SPEC(.min_nodes = 2));
    sim_node(sim, "n1")->is_slow = true;
    fake_node_reboot(sim_node(sim, "n2"));
    sim_settle(sim);
    sim_restart_controller(sim);
    assert_string_equal(queue(sim), "1 PD BeginTime");
    sim_node(sim, "n1")->is_slow = false;
    sim_settle(sim);
    assert_string_equal(queue(sim), "1 R n[1-2]");
    assert_int_equal(sim->started_count, 2);
}

static void no_kill_goes_on_without_the_node(void **state)
{
    SCOPED_SIM(sim, FOUR_NODES);
    submit(sim, ALICE, SPEC(.tasks = 12, .no_kill = true));
    const struct credential *step = make_step(sim, 1, STEP());
    sim_launch(sim, step, 0, 0);
    fake_node_reboot(sim_node(sim, "n2"));
    sim_settle(sim);
    assert_int_equal(sim_stored_step(sim, step->serial)->state, JOB_STATE_NODE_FAIL);
    sim_restart_controller(sim);
    assert_string_equal(queue(sim), "1 R n[1,3]");
    assert_string_equal(make_step(sim, 1, STEP())->step->placement->nodes, "n[1,3]");
}

static void a_step_that_lost_a_node_says_so_though_its_job_ends_first(void **state)
{
    SCOPED_SIM(sim, FOUR_NODES);
    submit(sim, ALICE, SPEC(.tasks = 12, .no_kill = true));
    const struct credential *step = make_step(sim, 1, STEP(.no_kill = true));
    sim_launch(sim, step, 0, 0);
    fake_node_reboot(sim_node(sim, "n2"));
    sim_settle(sim);
    cancel(sim, ALICE, "1");
    assert_int_equal(sim_stored_step(sim, step->serial)->state, JOB_STATE_NODE_FAIL);
}

static void a_step_whose_job_ended_before_its_node_was_lost_is_cancelled(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    submit(sim, ALICE, SPEC());
    const struct credential *step = make_step(sim, 1, STEP());
    sim_launch(sim, step, 0, 0);
    sim_node(sim, "n1")->cut_off = true;
    cancel(sim, ALICE, "1");
    sim_run_until(sim, 100);
    assert_int_equal(sim_stored_step(sim, step->serial)->state, JOB_STATE_CANCELLED);
}

static void a_restart_copes_with_settings_that_have_lost_things(void **state)
{
    SCOPED_SIM(sim, FOUR_NODES "PartitionName=extra Nodes=ALL\n");
    submit(sim, ALICE, SPEC(.required_nodes = "n1", .partition = "extra"));
    submit(sim, ALICE, SPEC(.required_nodes = "n[3-4]", .requeue = CHOICE_NO));
    submit(sim, ALICE, SPEC(.required_nodes = "n4"));
    submit(sim, ALICE, SPEC(.required_nodes = "n[2,4]", .no_kill = true));
    submit(sim, ALICE, SPEC(.partition = "extra", .begin = SIM_EPOCH + 5));
    const struct credential *step = make_step(sim, 4, STEP());
    const struct credential *of_failed_job =
        make_step(sim, 2, STEP(.min_nodes = 1, .required_nodes = "n4"));
    sim_launch(sim, step, 0, 0);
    sim_launch(sim, of_failed_job, 0, 0);
    sim_stop_controller(sim);
    sim_node(sim, "n4")->cut_off = true;
    sim_start_controller(sim, POLICY NODES("1-3") PARTITION);
    sim_run_until(sim, 5);
    assert_string_equal(queue(sim), "1 R n1; 4 R n2; 5 PD PartitionConfig; 3 PD BadConstraints");
    assert_int_equal(show(sim, 2)->state, JOB_STATE_NODE_FAIL);
    assert_int_equal(sim_stored_step(sim, step->serial)->state, JOB_STATE_NODE_FAIL);
    assert_int_equal(sim_stored_step(sim, of_failed_job->serial)->state, JOB_STATE_CANCELLED);
}

static void a_job_whose_holder_is_lost_is_ended(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    struct job_submit request = { .spec = &(struct job_spec){ .kind = JOB_KIND_INTERACTIVE } };
    assert_int_equal(sim_reply(sim, sim_send(sim, ALICE, &job_submit_type, &request, 0))->tie_job,
                     1);
    submit(sim, ALICE, ALLOCATION());
    const struct job_await await = { .job_id = 1, .until = JOB_MILESTONE_ENDED, .holder = true };
    assert_int_equal(sim_refusal(sim, BOB, &job_await_type, &await)->code, ERROR_CODE_DENIED);
    uint64_t token = 0;
    for (int64_t time = 20; time <= 200; time += 20) {
        token = sim_send(sim, ALICE, &job_await_type, &await, token);
        sim_run_until(sim, time);
    }
    sim_stop_controller(sim);
    sim_run_until(sim, 1000);
    sim_start_controller(sim, NULL);
    sim->trace.size = 0;
    sim_run_until(sim, 2000);
    CHECK_TRACE(sim, "1120s job 1 TIMEOUT\n");
    assert_int_equal(sim_stored_job(sim, 1)->reason, JOB_REASON_INACTIVE_LIMIT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_script_s_status_becomes_its_job_s),
        cmocka_unit_test(limits_and_warnings_follow_updates_and_restarts),
        cmocka_unit_test(a_limit_that_is_cut_below_the_time_used_ends_the_job_now),
        cmocka_unit_test(what_ended_while_the_controller_was_away_keeps_its_outcome),
        cmocka_unit_test(an_admin_s_hold_is_not_the_owner_s_to_release),
        cmocka_unit_test(a_cancel_without_ids_takes_only_the_caller_s_jobs),
        cmocka_unit_test(nodes_are_freed_one_by_one),
        cmocka_unit_test(a_lost_start_is_sent_again_and_only_once),
        cmocka_unit_test(a_silent_node_goes_down_and_its_jobs_fail_or_run_again),
        cmocka_unit_test(a_node_gets_no_work_until_a_superseded_run_is_gone),
        cmocka_unit_test(a_node_stays_down_unless_the_site_lets_it_return),
        cmocka_unit_test(a_new_run_waits_for_the_old_one_to_be_gone),
        cmocka_unit_test(no_kill_goes_on_without_the_node),
        cmocka_unit_test(a_step_that_lost_a_node_says_so_though_its_job_ends_first),
        cmocka_unit_test(a_step_whose_job_ended_before_its_node_was_lost_is_cancelled),
        cmocka_unit_test(a_restart_copes_with_settings_that_have_lost_things),
        cmocka_unit_test(a_job_whose_holder_is_lost_is_ended),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
