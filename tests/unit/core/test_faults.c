/* What the fault suite found in the core: clocks that are stepped, and nodes that cannot start
 * work. */
#include "tests/unit/core/fixtures/clusters.h"
#include "tests/unit/core/fixtures/sim.h"

#include <sys/wait.h>

enum { HOUR = 3600 };

static void jobs_start_whichever_way_the_clock_is_stepped(void **state)
{
    SCOPED_SIM(sim, TWO_NODES);
    for (sim->clock_stepped = -HOUR; sim->clock_stepped <= HOUR; sim->clock_stepped += 2 * HOUR) {
        uint32_t id = submit(sim, ALICE, ALLOCATION(.min_nodes = 1));
        const struct credential *credential = make_step(sim, id, STEP());
        assert_int_equal(credential->expires_us,
                         SIM_MICROSECONDS(SIM_EPOCH + sim->time + CREDENTIAL_LIFE_SECONDS));
        sim_launch(sim, credential, 1, 0);
        sim_run_until(sim, sim->time + 2);
        assert_int_equal(sim_stored_step(sim, credential->serial)->state, JOB_STATE_COMPLETED);
    }
}

static void a_step_on_its_way_outlasts_a_step_of_the_clock(void **state)
{
    SCOPED_SIM(sim, TWO_NODES);
    submit(sim, ALICE, ALLOCATION(.min_nodes = 2));
    uint64_t serial = make_step(sim, 1, STEP())->serial;
    sim->clock_stepped = HOUR;
    sim_restart_controller(sim);
    sim_run_until(sim, CREDENTIAL_LIFE_SECONDS);
    assert_int_equal(sim_stored_step(sim, serial)->state, JOB_STATE_RUNNING);
    sim_run_until(sim, 200);
    assert_int_equal(sim_stored_step(sim, serial)->state, JOB_STATE_FAILED);
}

static void report_unfit(struct sim *sim, struct fake_node *node)
{
    struct fake_step step = node->steps[--node->step_count];
    sim_send_as_node(sim, node, &step_ended_type,
                     &(struct step_ended){ .job_serial = step.job_serial,
                                           .step = step.serial,
                                           .wait_status = W_EXITCODE(1, 0),
                                           .cause = END_CAUSE_NODE_FAIL,
                                           .detail = "no supervisor" });
    sim_settle(sim);
}

static void a_script_that_its_node_could_not_start_is_requeued_if_it_may_be(void **state)
{
    SCOPED_SIM(sim, TWO_NODES);
    submit(sim, ALICE, SPEC(.required_nodes = "n1"));
    submit(sim, ALICE, SPEC(.required_nodes = "n2", .requeue = CHOICE_NO));
    report_unfit(sim, sim_node(sim, "n1"));
    report_unfit(sim, sim_node(sim, "n2"));
    assert_int_equal(sim_stored_job(sim, 1)->restarts, 1);
    assert_int_equal(sim_stored_job(sim, 1)->state, JOB_STATE_RUNNING);
    assert_int_equal(sim_stored_job(sim, 2)->state, JOB_STATE_NODE_FAIL);
}

static void a_node_is_drained_only_by_failures_in_a_row(void **state)
{
    SCOPED_SIM(sim, TWO_NODES);
    struct fake_node *node = sim_node(sim, "n1");
    for (int round = 0; round < 2; round++) {
        submit(sim, ALICE, SPEC(.required_nodes = "n1", .command = "1"));
        report_unfit(sim, node);
        report_unfit(sim, node);
        sim_run_until(sim, sim->time + 2);
    }
    assert_string_equal(queue(sim), "");
    uint32_t id = submit(sim, ALICE, SPEC());
    for (int failure = 0; failure < 3; failure++)
        report_unfit(sim, node);
    assert_string_equal(show_node(sim, "n1")->reason,
                        "Could not begin 3 scripts in a row: no supervisor");
    assert_string_equal(show(sim, id)->placement->nodes, "n2");
}

static void failures_on_a_drained_node_do_not_count_once_it_is_resumed(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    struct fake_node *node = sim_node(sim, "n1");
    for (int job = 0; job < 3; job++)
        submit(sim, ALICE, SPEC());
    while (node->step_count)
        report_unfit(sim, node);
    cancel(sim, ALICE, "1,2");
    sim_ask(sim, ROOT, &node_update_type,
            &(struct node_update){ .nodes = "n1", .action = NODE_ACTION_RESUME });
    sim_settle(sim);
    report_unfit(sim, node);
    assert_string_equal(queue(sim), "3 R n1");
}

static void runs_keep_their_order_when_the_clock_is_set_back(void **state)
{
    SCOPED_SIM(sim, TWO_NODES);
    submit(sim, ALICE, SPEC(.required_nodes = "n1"));
    sim->clock_stepped = -HOUR;
    requeue(sim, "1", false);
    assert_int_equal(sim_stored_job(sim, 1)->restarts, 1);
    assert_int_equal(sim_stored_job(sim, 1)->submit_time, SIM_EPOCH);
}

static void a_node_hears_that_a_run_whose_output_it_keeps_is_over(void **state)
{
    enum { FORGOTTEN = 999 };
    SCOPED_SIM(sim, TWO_NODES);
    struct fake_node *node = sim_node(sim, "n1");
    submit(sim, ALICE, ALLOCATION(.min_nodes = 2));
    const uint64_t runs[] = { sim_stored_job(sim, 1)->serial, FORGOTTEN };
    sim_send_as_node(sim, node, &node_register_type,
                     &(struct node_register){ .incarnation = node->incarnation,
                                              .lingering = runs,
                                              .lingering_count = COUNT_OF(runs) });
    assert_int_equal(node->barred_count, 1);
    assert_int_equal(node->barred[0], FORGOTTEN);
}

static void a_node_that_stopped_a_run_unasked_is_told_only_of_an_epilog(void **state)
{
    for (int has_epilog = 0; has_epilog < 2; has_epilog++) {
        SCOPED_SIM(sim, has_epilog ? TWO_NODES "Epilog=/bin/true\n" : TWO_NODES);
        struct fake_node *first = sim_node(sim, "n1"), *second = sim_node(sim, "n2");
        uint32_t id = submit(sim, ALICE, SPEC(.min_nodes = 2));
        first->is_slow = true;
        struct fake_step script = first->steps[--first->step_count];
        sim_send_as_node(
            sim, first, &step_ended_type,
            &(struct step_ended){ script.job_serial, script.serial, .run_stopped = true });
        sim_settle(sim);
        assert_int_equal(first->barred_count, has_epilog);
        assert_int_equal(second->barred_count, 1);
        assert_int_equal(sim_stored_job(sim, id)->state, JOB_STATE_COMPLETED);
        assert_int_equal(sim_stored_job(sim, id)->completing, has_epilog);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(jobs_start_whichever_way_the_clock_is_stepped),
        cmocka_unit_test(a_step_on_its_way_outlasts_a_step_of_the_clock),
        cmocka_unit_test(a_script_that_its_node_could_not_start_is_requeued_if_it_may_be),
        cmocka_unit_test(a_node_is_drained_only_by_failures_in_a_row),
        cmocka_unit_test(failures_on_a_drained_node_do_not_count_once_it_is_resumed),
        cmocka_unit_test(runs_keep_their_order_when_the_clock_is_set_back),
        cmocka_unit_test(a_node_hears_that_a_run_whose_output_it_keeps_is_over),
        cmocka_unit_test(a_node_that_stopped_a_run_unasked_is_told_only_of_an_epilog),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
