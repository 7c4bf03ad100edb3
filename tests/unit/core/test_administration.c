/* Suspension, OverTimeLimit, nodes out of service and reboots, under the virtual clock. */
#include "schemas/values/job_name.h"
#include "tests/unit/core/fixtures/clusters.h"
#include "tests/unit/core/fixtures/sim.h"

#include <signal.h>

static void suspend(struct sim *sim, const char *jobs, bool resume)
{
    const struct job_results *results =
        sim_ask(sim, ROOT, &job_suspend_type,
                &(struct job_suspend){ .filter = named(sim, jobs), .resume = resume });
    assert_int_equal(results->changed, 1);
}

static void set_node(struct sim *sim, struct node_update update)
{
    update.nodes = "n1";
    sim_ask(sim, ROOT, &node_update_type, &update);
}

static void a_suspension_does_not_count_against_the_limits(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    submit(sim, ALICE, SPEC(.time_limit = 2));
    const struct credential *step = make_step(sim, 1, STEP(.time_limit = 1));
    sim_launch(sim, step, 0, 0);
    sim_run_until(sim, 30);
    suspend(sim, "1", false);
    sim_run_until(sim, 500);
    sim_restart_controller(sim);
    sim_run_until(sim, 1030);
    assert_string_equal(queue(sim), "1 S n1");
    suspend(sim, "1", true);
    sim_restart_controller(sim);
    sim_run_until(sim, 1200);
    assert_int_equal(sim_stored_step(sim, step->serial)->state, JOB_STATE_TIMEOUT);
    assert_int_equal(sim_stored_step(sim, step->serial)->end_time, SIM_EPOCH + 1060);
    assert_int_equal(sim_stored_job(sim, 1)->state, JOB_STATE_TIMEOUT);
    assert_int_equal(sim_stored_job(sim, 1)->end_time, SIM_EPOCH + 1120);
    assert_int_equal(sim_stored_job(sim, 1)->suspended_seconds, 1000);
}

static enum job_state state_after(struct sim *sim, uint32_t signal)
{
    sim_ask(sim, ALICE, &job_signal_type,
            &(struct job_signal){ .filter = named(sim, "1"), .signal = signal });
    return job_shown_state(show(sim, 1));
}

static void a_job_is_stopped_until_something_continues_it(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    submit(sim, ALICE, SPEC());
    assert_int_equal(state_after(sim, SIGSTOP), JOB_STATE_STOPPED);
    sim_restart_controller(sim);
    assert_int_equal(state_after(sim, SIGUSR1), JOB_STATE_STOPPED);
    assert_int_equal(state_after(sim, SIGCONT), JOB_STATE_RUNNING);
    state_after(sim, SIGSTOP);
    suspend(sim, "1", false);
    suspend(sim, "1", true);
    assert_int_equal(job_shown_state(show(sim, 1)), JOB_STATE_RUNNING);
    state_after(sim, SIGSTOP);
    requeue(sim, "1", false);
    sim_run_until(sim, 600);
    assert_int_equal(job_shown_state(show(sim, 1)), JOB_STATE_RUNNING);
}

static void cores_of_two_jobs_are_free_only_when_both_have_ended(void **state)
{
    for (int order = 0; order < 4; order++) {
        SCOPED_SIM(sim, ONE_NODE);
        submit(sim, ALICE, SPEC(.tasks = 4));
        suspend(sim, "1", false);
        assert_int_equal(show_node(sim, "n1")->used_cpus, 0);
        assert_int_equal(show_node(sim, "n1")->used_memory, 400);
        submit(sim, BOB, SPEC(.tasks = 4));
        suspend(sim, "1", true);
        submit(sim, BOB, SPEC(.tasks = 4));
        if (order / 2)
            sim_restart_controller(sim);
        cancel(sim, ROOT, order % 2 ? "1" : "2");
        assert_int_equal(show(sim, 3)->state, JOB_STATE_PENDING);
        cancel(sim, ROOT, order % 2 ? "2" : "1");
        assert_string_equal(queue(sim), "3 R n1");
    }
}

static void a_partitions_over_time_limit_overrides_the_clusters(void **state)
{
    SCOPED_SIM(sim, ONE_NODE "OverTimeLimit=2\nPartitionName=strict Nodes=ALL OverTimeLimit=0\n"
                             "PartitionName=lax Nodes=ALL OverTimeLimit=UNLIMITED\n");
    submit(sim, ALICE, SPEC(.time_limit = 1));
    submit(sim, ALICE, SPEC(.time_limit = 1, .partition = "strict"));
    submit(sim, ALICE, SPEC(.time_limit = 1, .partition = "lax"));
    sim_stop_controller(sim);
    sim_run_until(sim, 100);
    sim_start_controller(sim, NULL);
    sim_run_until(sim, 1000);
    assert_int_equal(sim_stored_job(sim, 1)->end_time, SIM_EPOCH + 180);
    assert_int_equal(sim_stored_job(sim, 2)->end_time, SIM_EPOCH + 60);
    assert_string_equal(queue(sim), "3 R n1");
}

static void a_node_that_is_set_down_stays_so_until_resume_after(void **state)
{
    SCOPED_SIM(sim, ONE_NODE "ReturnToService=2\n");
    submit(sim, ALICE, SPEC(.tasks = 1));
    set_node(sim, (struct node_update){
                      .action = NODE_ACTION_DOWN, .reason = "fan", .resume_after = 300 });
    assert_int_equal(sim_node(sim, "n1")->step_count, 0);
    sim_restart_controller(sim);
    sim_run_until(sim, 299);
    assert_true(show_node(sim, "n1")->down);
    assert_int_equal(show(sim, 1)->state, JOB_STATE_PENDING);
    sim_run_until(sim, 300);
    assert_null(show_node(sim, "n1")->reason);
    assert_string_equal(queue(sim), "1 R n1");
}

static void root_on_a_node_may_drain_that_node_alone(void **state)
{
    SCOPED_SIM(sim, TWO_NODES);
    sim->via_node = "n1";
    struct node_update update = { .nodes = "n[1-2]",
                                  .action = NODE_ACTION_DRAIN,
                                  .reason = "check" };
    assert_int_equal(sim_refusal(sim, ROOT, &node_update_type, &update)->code, ERROR_CODE_DENIED);
    update.nodes = "n1";
    assert_int_equal(sim_refusal(sim, ALICE, &node_update_type, &update)->code, ERROR_CODE_DENIED);
    set_node(sim, update);
    sim->via_node = NULL;
    assert_true(show_node(sim, "n1")->drain);
    assert_false(show_node(sim, "n2")->drain);
}

static void a_reboot_waits_for_jobs_and_may_come_late(void **state)
{
    SCOPED_SIM(sim, ONE_NODE "RebootProgram=/sbin/reboot\nResumeTimeout=20\n");
    submit(sim, ALICE, SPEC(.command = "100"));
    set_node(sim, (struct node_update){ .reboot = &(struct reboot_order){ .asap = true } });
    submit(sim, ALICE, SPEC(.tasks = 1));
    sim_restart_controller(sim);
    sim_run_until(sim, 119);
    assert_non_null(strstr(buffer_text(&sim->trace), "100s n1 node_reboot"));
    assert_string_equal(show_node(sim, "n1")->reason, "Reboot ASAP : reboot issued");
    sim_run_until(sim, 120);
    assert_int_equal(show_node(sim, "n1")->reboot, REBOOT_STAGE_OVERDUE);
    assert_int_equal(show(sim, 2)->state, JOB_STATE_PENDING);
    fake_node_reboot(sim_node(sim, "n1"));
    sim_settle(sim);
    assert_null(show_node(sim, "n1")->reason);
    assert_string_equal(queue(sim), "2 R n1");
}

static void a_reboot_can_leave_the_node_down(void **state)
{
    SCOPED_SIM(sim, ONE_NODE "RebootProgram=/sbin/reboot\nReturnToService=2\n");
    set_node(sim, (struct node_update){
                      .reason = "bios",
                      .reboot = &(struct reboot_order){ .next_state = NODE_ACTION_DOWN } });
    fake_node_reboot(sim_node(sim, "n1"));
    sim_restart_controller(sim);
    sim_restart_controller(sim);
    assert_true(show_node(sim, "n1")->down);
    assert_string_equal(show_node(sim, "n1")->reason, "bios : reboot issued : reboot complete");
}

static void a_node_that_was_given_up_waits_until_it_is_empty(void **state)
{
    SCOPED_SIM(sim, TWO_NODES);
    submit(sim, ALICE, SPEC(.min_nodes = 2, .sharing = SHARING_EXCLUSIVE));
    const struct credential *step = make_step(sim, 1, STEP(.min_nodes = 2));
    sim_launch(sim, step, 0, 0);
    submit(sim, BOB, SPEC(.tasks = 1));
    sim_node(sim, "n2")->is_slow = true;
    update(sim, ALICE, "1", WIRE_TAG(job_spec, min_nodes), SPEC(.min_nodes = 1));
    assert_int_equal(sim_stored_step(sim, step->serial)->state, JOB_STATE_CANCELLED);
    assert_int_equal(show(sim, 2)->state, JOB_STATE_PENDING);
    sim_node(sim, "n2")->is_slow = false;
    sim_settle(sim);
    sim_restart_controller(sim);
    assert_string_equal(queue(sim), "1 R n1; 2 R n2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_suspension_does_not_count_against_the_limits),
        cmocka_unit_test(a_job_is_stopped_until_something_continues_it),
        cmocka_unit_test(cores_of_two_jobs_are_free_only_when_both_have_ended),
        cmocka_unit_test(a_partitions_over_time_limit_overrides_the_clusters),
        cmocka_unit_test(a_node_that_is_set_down_stays_so_until_resume_after),
        cmocka_unit_test(root_on_a_node_may_drain_that_node_alone),
        cmocka_unit_test(a_reboot_waits_for_jobs_and_may_come_late),
        cmocka_unit_test(a_reboot_can_leave_the_node_down),
        cmocka_unit_test(a_node_that_was_given_up_waits_until_it_is_empty),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
