#include "tests/unit/core/fixtures/clusters.h"
#include "tests/unit/core/fixtures/sim.h"

#define AFTER(text, ...) SPEC(.dependency = (text), __VA_ARGS__)

static const struct job_results *depend(struct sim *sim, const char *jobs, const char *dependency)
{
    return update(sim, ALICE, jobs, WIRE_TAG(job_spec, dependency), SPEC(.dependency = dependency));
}

static void each_kind_waits_for_its_own_event(void **state)
{
    SCOPED_SIM(sim, FOUR_NODES);
    submit(sim, ALICE, SPEC(.command = "100", .wckey = "1", .hold = HOLD_USER));
    const char *kinds[] = { "after:1",      "after:1+1", "1", "afterburstbuffer:1",
                            "afternotok:1", "afterok:1" };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        submit(sim, BOB, AFTER(kinds[i]));
    assert_string_equal(show(sim, 3)->dependency, "after:1+1(unfulfilled)");
    sim_run_until(sim, 10);
    hold(sim, ALICE, "1", HOLD_NONE);
    sim_restart_controller(sim);
    sim_run_until(sim, 200);
    const int64_t starts[] = { [2] = 10, 70, 110, 110, 110 };
    for (uint32_t id = 2; id < COUNT_OF(starts); id++) {
        assert_int_equal(show(sim, id)->start_time, SIM_EPOCH + starts[id]);
        assert_int_equal(show(sim, id)->eligible_time, SIM_EPOCH + starts[id]);
        assert_null(show(sim, id)->dependency);
    }
    assert_int_equal(show(sim, 7)->reason, JOB_REASON_DEPENDENCY_NEVER);
    assert_string_equal(show(sim, 7)->dependency, "afterok:1(failed)");
}

static void any_of_several_fails_only_with_the_last(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    submit(sim, ALICE, SPEC(.command = "10", .wckey = "1"));
    submit(sim, ALICE, SPEC(.command = "20"));
    submit(sim, ALICE, AFTER("afterok:1?afterok:2"));
    submit(sim, ALICE, AFTER("afterok:1?afternotok:2"));
    sim_run_until(sim, 10);
    assert_string_equal(queue(sim), "2 R n1; 3 PD Dependency; 4 PD Dependency");
    assert_string_equal(show(sim, 3)->dependency, "afterok:1(failed)?afterok:2(unfulfilled)");
    sim_run_until(sim, 20);
    assert_string_equal(queue(sim), "3 R n1; 4 PD DependencyNeverSatisfied");
}

static void an_outcome_outlasts_its_job_and_a_restart(void **state)
{
    SCOPED_SIM(sim, ONE_NODE "MinJobAge=5\n");
    submit(sim, ALICE, SPEC(.command = "10"));
    submit(sim, ALICE, SPEC(.command = "10", .wckey = "1"));
    submit(sim, ALICE, SPEC(.command = "100"));
    submit(sim, ALICE, AFTER("afterok:1:3,afternotok:2", .command = "1"));
    submit(sim, ALICE, AFTER("afterok:2?afternotok:3"));
    sim_run_until(sim, 50);
    sim_restart_controller(sim);
    assert_string_equal(show(sim, 4)->dependency, "afterok:3(unfulfilled)");
    sim_run_until(sim, 100);
    assert_string_equal(queue(sim), "4 R n1; 5 PD DependencyNeverSatisfied");
    cancel(sim, ALICE, "5");
    assert_int_equal(sim_row_count(sim, TABLE_FATES), 0);
}

static void an_unknown_job_has_ended_but_nobody_knows_how(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    submit(sim, ALICE, AFTER("afterany:99,after:98"));
    assert_string_equal(queue(sim), "1 R n1");
    assert_non_null(strstr(refusal(sim, ALICE, AFTER("afterok:99"))->message, "check its id"));
}

static void bad_lists_are_refused(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    submit(sim, ALICE, SPEC());
    const char *texts[] = { "afterok",      "afterok:",    "afterok:0",    "afterok:1:",
                            "whenever:1",   "afterok:1+5", "after:1+",     "afterok:1,1?1",
                            "afterok:1_",   "afterok:1_2", "singleton:1",  "afterok:1 ",
                            "afterok:1;ls", ",",           "1:4294967296", "after:1+999999" };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_int_equal(refusal(sim, ALICE, AFTER(texts[i]))->code, ERROR_CODE_DEPENDENCY);
    SCOPED_BUFFER(many);
    buffer_add_text(&many, "afterok");
    for (int i = 0; i <= MAX_DEPENDENCIES; i++)
        buffer_add_text(&many, ":1");
    assert_int_equal(refusal(sim, ALICE, AFTER(buffer_text(&many)))->code, ERROR_CODE_DEPENDENCY);
}

static void a_requeue_is_no_end_and_mends_no_failure(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    submit(sim, ALICE, SPEC(.command = "10"));
    submit(sim, ALICE, AFTER("afterok:1"));
    requeue(sim, "1", false);
    sim_run_until(sim, 3);
    assert_string_equal(queue(sim), "2 PD Dependency; 1 R n1");
    cancel(sim, ALICE, "1");
    requeue(sim, "1", false);
    submit(sim, ALICE, AFTER("afterok:1"));
    sim_run_until(sim, 16);
    sim_restart_controller(sim);
    assert_string_equal(queue(sim), "2 PD DependencyNeverSatisfied; 3 R n1");
}

static void a_long_chain_is_searched_and_cancelled(void **state)
{
    enum { LENGTH = 3000 };
    SCOPED_SIM(sim, ONE_NODE "DependencyParameters=kill_invalid_depend\n");
    submit(sim, ALICE, SPEC(.hold = HOLD_USER));
    for (uint32_t id = 1; id < LENGTH; id++)
        submit(sim, ALICE, AFTER(arena_printf(&sim->arena, "afterok:%u", id)));
    submit(sim, ALICE, AFTER("afterok:3000", .kill_on_invalid_dependency = CHOICE_NO));
    assert_int_equal(depend(sim, "1", "after:3000")->failures[0].code, ERROR_CODE_DEPENDENCY_CYCLE);
    assert_int_equal(depend(sim, "1", "after:1")->failures[0].code, ERROR_CODE_DEPENDENCY_CYCLE);
    cancel(sim, ALICE, "1");
    assert_string_equal(queue(sim), "3001 PD DependencyNeverSatisfied");
    assert_string_equal(show(sim, LENGTH)->dependency, "afterok:2999(failed)");
}

static void one_that_waits_for_many_is_written_only_when_it_is_released(void **state)
{
    enum { COUNT = 50 };
    SCOPED_SIM(sim, ONE_NODE);
    SCOPED_BUFFER(list);
    buffer_add_text(&list, "afterany");
    for (int i = 0; i < COUNT; i++)
        buffer_printf(&list, ":%u", submit(sim, ALICE, SPEC(.hold = HOLD_USER)));
    uint32_t last = submit(sim, BOB, AFTER(buffer_text(&list), .hold = HOLD_USER));
    size_t puts = sim->puts[TABLE_JOBS];
    for (int id = 1; id <= COUNT; id++)
        cancel(sim, ALICE, arena_printf(&sim->arena, "%d", id));
    assert_null(show(sim, last)->dependency);
    assert_int_equal(sim->puts[TABLE_JOBS] - puts, COUNT + 1);
}

static void singletons_take_turns_even_through_a_requeue(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    for (int i = 0; i < 3; i++)
        submit(sim, ALICE, AFTER("singleton", .name = "a", .command = "10"));
    submit(sim, BOB, AFTER("singleton", .name = "a", .command = "1"));
    assert_string_equal(queue(sim), "1 R n1; 2 PD Dependency; 3 PD Dependency; 4 R n1");
    assert_int_equal(depend(sim, "2", "afterok:3")->failures[0].code, ERROR_CODE_DEPENDENCY_CYCLE);
    sim_run_until(sim, 5);
    requeue(sim, "1", false);
    sim_run_until(sim, 8);
    assert_string_equal(queue(sim), "2 PD Dependency; 3 PD Dependency; 1 R n1");
    sim_run_until(sim, 18);
    requeue(sim, "1", false);
    sim_run_until(sim, 21);
    sim_restart_controller(sim);
    assert_string_equal(queue(sim), "2 R n1; 3 PD Dependency; 1 PD Dependency");
    update(sim, ALICE, "2", WIRE_TAG(job_spec, name), SPEC(.name = "b"));
    assert_string_equal(queue(sim), "2 R n1; 3 PD Dependency; 1 R n1");
}

static void an_array_remembers_the_failure_of_a_forgotten_task(void **state)
{
    SCOPED_SIM(sim, ONE_NODE "MinJobAge=5\n");
    submit(sim, ALICE, SPEC(.array = "1-3%1", .command = "20"));
    uint32_t all_started = submit(sim, ALICE, AFTER("after:1", .command = "100"));
    uint32_t task = submit(sim, ALICE, AFTER("afterok:1_2", .command = "100"));
    cancel(sim, ALICE, "1_1");
    sim_run_until(sim, 10);
    sim_restart_controller(sim);
    uint32_t ok = submit(sim, ALICE, AFTER("afterok:1"));
    uint32_t not_ok = submit(sim, ALICE, AFTER("afternotok:1"));
    assert_string_equal(show(sim, ok)->dependency, "afterok:1_*(unfulfilled)");
    sim_run_until(sim, 50);
    assert_int_equal(show(sim, all_started)->start_time, SIM_EPOCH + 20);
    assert_int_equal(show(sim, task)->start_time, SIM_EPOCH + 20);
    assert_int_equal(show(sim, not_ok)->start_time, SIM_EPOCH + 40);
    assert_int_equal(show(sim, ok)->reason, JOB_REASON_DEPENDENCY_NEVER);
    assert_int_equal(sim_row_count(sim, TABLE_TALLIES), 0);
}

static void a_failed_task_that_is_run_again_mends_its_array(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    submit(sim, ALICE, SPEC(.array = "1-4", .command = "10", .hold = HOLD_USER));
    uint32_t ok = submit(sim, ALICE, AFTER("afterok:1"));
    cancel(sim, ALICE, "1_[1-3]");
    requeue(sim, "1_2", false);
    requeue(sim, "1_[1,3]", false);
    hold(sim, ALICE, "1", HOLD_NONE);
    sim_run_until(sim, 13);
    assert_int_equal(show(sim, ok)->state, JOB_STATE_RUNNING);
}

static void aftercorr_pairs_tasks_that_end_before_and_after(void **state)
{
    SCOPED_SIM(sim, TWO_NODES);
    submit(sim, ALICE, SPEC(.array = "1-6", .command = "10", .hold = HOLD_USER));
    hold(sim, ALICE, "1_1", HOLD_NONE);
    cancel(sim, ALICE, "1_2");
    sim_run_until(sim, 10);
    assert_int_equal(submit(sim, ALICE, AFTER("aftercorr:1", .array = "1-7")), 4);
    assert_string_equal(queue(sim), "1_[3-6] PD JobHeldUser; 4_[3-7] PD Dependency; 4_1 R n1; "
                                    "4_2 PD DependencyNeverSatisfied");
    cancel(sim, ALICE, "4_[1-2]");
    update(sim, ALICE, "4_3", WIRE_TAG(job_spec, comment), SPEC(.comment = "split off"));
    sim_restart_controller(sim);
    cancel(sim, ALICE, "1_[5-6]");
    hold(sim, ALICE, "1", HOLD_NONE);
    sim_run_until(sim, 20);
    assert_string_equal(queue(sim), "4_[7] PD DependencyNeverSatisfied; 4_3 R n1; "
                                    "4_[5-6] PD DependencyNeverSatisfied; 4_4 R n1");
}

static void a_task_may_wait_for_another_of_its_array(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    submit(sim, ALICE, SPEC(.array = "1-2", .command = "10", .hold = HOLD_USER));
    assert_int_equal(depend(sim, "1_1", "afterok:1")->failures_count, 1);
    assert_int_equal(depend(sim, "1_1", "afterok:1_2")->failures_count, 0);
    assert_int_equal(depend(sim, "1_2", "afterok:2")->failures_count, 1);
    hold(sim, ALICE, "1", HOLD_NONE);
    assert_string_equal(queue(sim), "1_2 R n1; 1_1 PD Dependency");
    sim_run_until(sim, 10);
    assert_string_equal(queue(sim), "1_1 R n1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_waits_for_its_own_event),
        cmocka_unit_test(any_of_several_fails_only_with_the_last),
        cmocka_unit_test(an_outcome_outlasts_its_job_and_a_restart),
        cmocka_unit_test(an_unknown_job_has_ended_but_nobody_knows_how),
        cmocka_unit_test(bad_lists_are_refused),
        cmocka_unit_test(a_requeue_is_no_end_and_mends_no_failure),
        cmocka_unit_test(a_long_chain_is_searched_and_cancelled),
        cmocka_unit_test(one_that_waits_for_many_is_written_only_when_it_is_released),
        cmocka_unit_test(singletons_take_turns_even_through_a_requeue),
        cmocka_unit_test(an_array_remembers_the_failure_of_a_forgotten_task),
        cmocka_unit_test(a_failed_task_that_is_run_again_mends_its_array),
        cmocka_unit_test(aftercorr_pairs_tasks_that_end_before_and_after),
        cmocka_unit_test(a_task_may_wait_for_another_of_its_array),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
