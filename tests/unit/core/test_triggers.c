/* Triggers, under the virtual clock. */
#include "controller/core/state.h"
#include "schemas/values/trigger.h"
#include "tests/unit/core/fixtures/clusters.h"
#include "tests/unit/core/fixtures/sim.h"

#define ON(kind) .kinds = TRIGGER_ON(kind)
#define SET_AS(uid, ...)                            \
    (uid), &trigger_set_type, &(struct trigger_set) \
    {                                               \
        &(struct trigger)                           \
        {                                           \
            __VA_ARGS__                             \
        }                                           \
    }
#define SET(...) sim_ask(sim, SET_AS(ROOT, __VA_ARGS__))

#define CHECK_PROGRAMS(expected)                                    \
    do {                                                            \
        assert_string_equal(buffer_text(&sim->programs), expected); \
        sim->programs.size = 0;                                     \
    } while (0)

static void set_nodes(struct sim *sim, const char *nodes, enum node_action action)
{
    const char *reason = action == NODE_ACTION_RESUME ? NULL : "test";
    sim_ask(sim, ROOT, &node_update_type,
            &(struct node_update){ .nodes = nodes, .action = action, .reason = reason });
}

static size_t count_listed(struct sim *sim)
{
    const struct trigger_list *list =
        sim_ask(sim, BOB, &trigger_query_type, &(struct trigger_query){ 0 });
    return list->triggers_count;
}

static void nodes_that_go_together_fire_once_and_only_a_permanent_trigger_stays(void **state)
{
    SCOPED_SIM(sim, FOUR_NODES);
    SET(ON(DOWN), .program = "/down");
    SET(ON(UP), .program = "/up", .nodes = "n[2-4]", .permanent = true, .offset = 30);
    set_nodes(sim, "n[1-3]", NODE_ACTION_DOWN);
    set_nodes(sim, "n4", NODE_ACTION_DOWN);
    CHECK_PROGRAMS("0s /down n[1-3]\n");
    set_nodes(sim, "n[1-2]", NODE_ACTION_RESUME);
    set_nodes(sim, "n3", NODE_ACTION_RESUME);
    sim_run_until(sim, 10);
    set_nodes(sim, "n4", NODE_ACTION_RESUME);
    sim_run_until(sim, 100);
    CHECK_PROGRAMS("30s /up n[2-3]\n40s /up n4\n");
    assert_int_equal(count_listed(sim), 1);
}

static void a_node_is_drained_when_its_last_job_has_left(void **state)
{
    SCOPED_SIM(sim, TWO_NODES);
    submit(sim, ALICE, SPEC(.command = "50"));
    SET(ON(DRAINED), .program = "/drained");
    SET(ON(DRAINED), .program = "/mine", .job_id = 1);
    SET(ON(FAIL), .program = "/fail");
    set_nodes(sim, "n1", NODE_ACTION_DRAIN);
    sim_run_until(sim, 10);
    set_nodes(sim, "n2", NODE_ACTION_FAIL);
    sim_run_until(sim, 100);
    CHECK_PROGRAMS("0s /mine 1\n10s /fail n2\n50s /drained n1\n");
}

static void each_spell_of_idleness_counts_once(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    submit(sim, ALICE, SPEC(.command = "100"));
    SET(ON(IDLE), .program = "/idle", .offset = 60, .permanent = true);
    sim_run_until(sim, 130);
    submit(sim, ALICE, SPEC(.command = "70"));
    sim_run_until(sim, 1000);
    submit(sim, ALICE, SPEC(.command = "10"));
    sim_run_until(sim, 2000);
    CHECK_PROGRAMS("261s /idle n1\n1071s /idle n1\n");
}

static void a_jobs_triggers_follow_its_limit_and_go_with_it(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    submit(sim, ALICE, SPEC(.time_limit = 10));
    SET(ON(TIME), .program = "/soon", .job_id = 1, .offset = -120, .permanent = true);
    SET(ON(TIME), .program = "/late", .job_id = 1, .offset = 5);
    SET(ON(FINI), .program = "/fini", .job_id = 1, .offset = 60);
    SET(ON(DOWN), .program = "/never", .job_id = 1);
    update(sim, ROOT, "1", WIRE_TAG(job_spec, time_limit), SPEC(.time_limit = 20));
    sim_run_until(sim, 2000);
    CHECK_PROGRAMS("1080s /soon 1\n1205s /late 1\n1260s /fini 1\n");
    assert_int_equal(count_listed(sim), 0);
}

static void an_array_is_over_with_its_last_task_and_a_requeue_is_no_end(void **state)
{
    SCOPED_SIM(sim, TWO_NODES);
    submit(sim, ALICE, SPEC(.array = "1-3%1", .command = "10", .required_nodes = "n2"));
    uint32_t job = submit(sim, ALICE, SPEC(.command = "100", .required_nodes = "n1"));
    SET(ON(FINI), .program = "/array", .job_id = 1);
    SET(ON(FINI), .program = "/fini", .job_id = job);
    SET(ON(DOWN), .program = "/lost", .job_id = job);
    sim_run_until(sim, 50);
    set_nodes(sim, "n1", NODE_ACTION_DOWN);
    CHECK_PROGRAMS("30s /array 1\n50s /lost 3\n");
    assert_int_equal(count_listed(sim), 1);
}

static void a_firing_is_kept_until_its_program_has_ended(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    sim_add_standby(sim);
    SET(ON(DOWN), .program = "/down", .offset = 20);
    sim_restart_controller(sim);
    set_nodes(sim, "n1", NODE_ACTION_DOWN);
    sim_restart_controller(sim);
    sim_run_until(sim, 30);
    sim_restart_controller(sim);
    CHECK_PROGRAMS("20s /down n1\n30s /down n1\n");
    core_trigger_ended(sim->core, sim->core->now, sim->last_firing);
    sim_restart_controller(sim);
    CHECK_PROGRAMS("");
    assert_int_equal(sim_row_count(sim, TABLE_TRIGGERS), 0);
}

static void a_permanent_trigger_fires_once_a_second_at_most(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    SET(ON(RECONFIG), .program = "/changed", .permanent = true);
    for (int i = 0; i < 50; i++)
        set_nodes(sim, "n1", NODE_ACTION_DRAIN);
    sim_run_until(sim, 10);
    CHECK_PROGRAMS("0s /changed\n1s /changed\n");
}

static void users_set_triggers_only_where_the_site_allows_and_a_node_never_for_root(void **state)
{
    SCOPED_SIM(closed, ONE_NODE);
    assert_int_equal(sim_refusal(closed, SET_AS(ALICE, ON(UP), .program = "/a"))->code,
                     ERROR_CODE_DENIED);
    SCOPED_SIM(sim, ONE_NODE "SlurmctldParameters=allow_user_triggers\n");
    for (int i = 0; i < 500; i++)
        sim_ask(sim, SET_AS(ALICE, ON(UP), .program = "/a"));
    assert_int_equal(sim_refusal(sim, SET_AS(ALICE, ON(UP), .program = "/a"))->code,
                     ERROR_CODE_OVERLOADED);
    const struct trigger_clear clear = { &(struct trigger_filter){ .has_uid = true,
                                                                   .uid = ALICE } };
    assert_int_equal(sim_refusal(sim, BOB, &trigger_clear_type, &clear)->code, ERROR_CODE_DENIED);
    sim_ask(sim, ALICE, &trigger_clear_type, &clear);
    assert_int_equal(count_listed(sim), 0);
    sim->via_node = "n1";
    assert_int_equal(sim_refusal(sim, SET_AS(ROOT, ON(UP), .program = "/a"))->code,
                     ERROR_CODE_DENIED);
    assert_int_equal(sim_refusal(sim, SET_AS(BOB, ON(UP), .program = "/a"))->code,
                     ERROR_CODE_DENIED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nodes_that_go_together_fire_once_and_only_a_permanent_trigger_stays),
        cmocka_unit_test(a_node_is_drained_when_its_last_job_has_left),
        cmocka_unit_test(each_spell_of_idleness_counts_once),
        cmocka_unit_test(a_jobs_triggers_follow_its_limit_and_go_with_it),
        cmocka_unit_test(an_array_is_over_with_its_last_task_and_a_requeue_is_no_end),
        cmocka_unit_test(a_firing_is_kept_until_its_program_has_ended),
        cmocka_unit_test(a_permanent_trigger_fires_once_a_second_at_most),
        cmocka_unit_test(users_set_triggers_only_where_the_site_allows_and_a_node_never_for_root),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
