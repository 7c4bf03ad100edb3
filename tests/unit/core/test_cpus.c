/* Sockets and threads, shared cores, and the choice among nodes that fit. */
#include "tests/unit/core/fixtures/clusters.h"
#include "tests/unit/core/fixtures/sim.h"

#define THREADED(parameters)                                                    \
    "SelectTypeParameters=" parameters "\nDefMemPerCPU=100\nSlurmdTimeout=60\n" \
    "NodeName=t[1-2] Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=4000\n" PARTITION
#define PLAIN THREADED("CR_Core_Memory")
#define SHARED(how) \
    POLICY NODES("1-2") "PartitionName=p Nodes=ALL Default=YES OverSubscribe=" how "\n"

/* As in "t[1-2] 0-3 0": the nodes, and the cores on each. */
static void check_start(struct sim *sim, const struct job_spec *spec, const char *expected)
{
    const struct placement *placement = show(sim, submit(sim, ALICE, spec))->placement;
    SCOPED_BUFFER(text);
    buffer_add_text(&text, placement ? placement->nodes : "waits");
    for (size_t i = 0; placement && i < placement->cores_count; i++)
        buffer_printf(&text, " %s", placement->cores[i]);
    assert_string_equal(buffer_text(&text), expected);
}

static void check_first(const char *conf, const struct job_spec *spec, const char *expected)
{
    SCOPED_SIM(sim, conf);
    check_start(sim, spec, expected);
}

static void tasks_take_cores_by_their_threads_and_sockets(void **state)
{
    check_first(PLAIN, SPEC(.tasks = 3), "t1 0-1");
    check_first(PLAIN, SPEC(.tasks = 3, .threads_per_core = 1), "t1 0-2");
    check_first(PLAIN, SPEC(.tasks = 10, .threads_per_core = 1), "t[1-2] 0-7 0-1");
    check_first(PLAIN, SPEC(.tasks = 2, .cpus_per_task = 3, .tasks_per_core = 1), "t1 0-3");
    check_first(PLAIN, SPEC(.tasks = 3, .tasks_per_socket = 1), "t[1-2] 0,4 0");
    check_first(PLAIN, SPEC(.tasks = 6, .tasks_per_socket = 3), "t1 0-1,4-5");
    check_first(PLAIN, SPEC(.tasks = 4, .socket_order = CPU_ORDER_CYCLIC), "t1 0,4");
    check_first(THREADED("CR_Socket"), SPEC(.tasks = 2, .tasks_per_socket = 1), "t1 0-7");
    check_first(THREADED("CR_Core,CR_ONE_TASK_PER_CORE"), SPEC(.tasks = 4), "t1 0-3");
    check_first(THREADED("CR_Core,CR_ONE_TASK_PER_CORE"),
                SPEC(.tasks = 4, .tasks_per_core = INFINITE32), "t1 0-1");
    check_first(MIXED_NODES, SPEC(.sockets_per_node = 2, .cores_per_socket = 4), "w1 0");
}

static void a_full_socket_takes_no_more_tasks(void **state)
{
    SCOPED_SIM(sim, PLAIN);
    check_start(sim, SPEC(.cpus_per_task = 8), "t1 0-3");
    check_start(sim, SPEC(.min_nodes = 1, .tasks = 2, .tasks_per_socket = 1), "t2 0,4");
}

static void steps_keep_their_threads_across_a_restart(void **state)
{
    SCOPED_SIM(sim, PLAIN);
    uint32_t id = submit(sim, ALICE, ALLOCATION(.tasks = 4));
    const char *expected[] = { "0", "1", "2" };
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        const struct credential *made = make_step(sim, id, STEP(.tasks = 1, .exact = true));
        assert_string_equal(made->step->threads[0], expected[i]);
        sim_launch(sim, made, 0, 0);
        sim_restart_controller(sim);
    }
}

static void steps_are_packed_if_they_ask(void **state)
{
    SCOPED_SIM(sim, TWO_NODES);
    uint32_t id = submit(sim, ALICE, ALLOCATION(.tasks = 8));
    const struct step *step = make_step(sim, id, STEP(.tasks = 5, .pack = CHOICE_YES))->step;
    assert_int_equal(step->placement->tasks[0], 4);
}

static void nodes_are_chosen_as_preferred(void **state)
{
    check_first(FOUR_NODES, SPEC(.tasks = 6, .spread = true), "n[1-4] 0-1 0-1 0 0");
    check_first(FOUR_NODES, SPEC(.min_nodes = 2, .max_nodes = 4, .use_min_nodes = true),
                "n[1-2] 0 0");
    SCOPED_SIM(mixed, MIXED_NODES);
    const struct job_spec *spec =
        SPEC(.preferred = "intel", .features = "ib", .sharing = SHARING_EXCLUSIVE);
    check_start(mixed, spec, "w1 0-7");
    check_start(mixed, spec, "w2 0-1");
    check_start(mixed, spec, "waits");

    SCOPED_SIM(balanced, THREADED("CR_Core,CR_LLN"));
    check_start(balanced, SPEC(.tasks = 4), "t1 0-1");
    check_start(balanced, SPEC(), "t2 0");
    check_start(balanced, SPEC(), "t2 1");
    check_start(balanced, SPEC(), "t1 2");
}

static void cores_are_shared_last_and_up_to_the_count(void **state)
{
    SCOPED_SIM(sim, SHARED("FORCE:2"));
    const struct job_spec *whole = SPEC(.cpus_per_task = 4);
    check_start(sim, whole, "n1 0-3");
    check_start(sim, whole, "n2 0-3");
    check_start(sim, whole, "n1 0-3");
    sim_restart_controller(sim);
    check_start(sim, whole, "n2 0-3");
    check_start(sim, SPEC(), "waits");
    cancel(sim, ALICE, "5,1");
    assert_int_equal(show_node(sim, "n1")->used_cpus, 4);
    cancel(sim, ALICE, "3");
    assert_int_equal(show_node(sim, "n1")->used_cpus, 0);
}

static void only_willing_jobs_share_and_never_their_memory(void **state)
{
    SCOPED_SIM(sim, SHARED("YES"));
    const struct job_spec *willing =
        SPEC(.cpus_per_task = 4, .memory_per_node = 2000, .sharing = SHARING_OVERSUBSCRIBE);
    check_start(sim, SPEC(.cpus_per_task = 4), "n1 0-3");
    check_start(sim, willing, "n2 0-3");
    check_start(sim, willing, "n2 0-3");
    check_start(sim, willing, "waits");
    cancel(sim, ALICE, "3,4");
    check_start(sim, SPEC(), "waits");
    check_first(SHARED("NO"), willing, "n1 0-3");
}

#define RESERVED(how)                                                                    \
    POLICY "NodeName=r Sockets=2 CoresPerSocket=3 ThreadsPerCore=2 RealMemory=4000 " how \
           "\n" PARTITION

static void a_job_may_leave_cores_idle(void **state)
{
    check_first(RESERVED(""), SPEC(.core_spec = 2), "r 0-1,3-4");
    check_first(RESERVED(""), SPEC(.thread_spec = 3), "r 0-1,3-4");
    check_first(RESERVED("CoreSpecCount=3"), SPEC(.core_spec = 1), "r 0-1,3");

    SCOPED_SIM(sim, RESERVED(""));
    refusal(sim, ALICE, SPEC(.core_spec = 6));
    refusal(sim, ALICE, SPEC(.core_spec = 1, .tasks = 11));
    check_start(sim, SPEC(.core_spec = 1, .tasks = 10), "r 0-4");
    check_start(sim, SPEC(), "waits");
    sim_restart_controller(sim);
    assert_string_equal(queue(sim), "1 R r; 2 PD Resources");
}

static void what_a_node_keeps_goes_to_no_job(void **state)
{
    check_first(RESERVED("CoreSpecCount=3"), SPEC(.sharing = SHARING_EXCLUSIVE), "r 0-1,3");
    check_first(RESERVED("CpuSpecList=1,4"), SPEC(.tasks = 4), "r 1,3");

    SCOPED_SIM(sim, RESERVED("CoreSpecCount=1 MemSpecLimit=1000 CpuBind=socket"));
    assert_non_null(strstr(refusal(sim, ALICE, SPEC(.cpus_per_task = 11))->message, "is 10"));
    assert_int_equal(refusal(sim, ALICE, SPEC(.memory_per_node = 3001))->code, ERROR_CODE_MEMORY);
    uint32_t id = submit(sim, ALICE, ALLOCATION(.memory_per_node = INFINITE64));
    assert_int_equal(show_node(sim, "r")->used_memory, 3000);
    assert_int_equal(show_node(sim, "r")->used_cpus, 2);
    assert_string_equal(show_node(sim, "r")->reserved_cpus, "10-11");
    assert_int_equal(make_step(sim, id, STEP(.tasks = 1))->step->cpu_bind, CPU_UNIT_SOCKETS);
}

static void wire(struct sim *sim, struct network_switch *switches, size_t count)
{
    sim_stop_controller(sim);
    sim->settings->placing.switches = switches;
    sim->settings->placing.switch_count = count;
    sim_start_controller(sim, NULL);
}

#define TEN_NODES POLICY "NodeName=n[0-9] CPUs=1 RealMemory=1000\n" PARTITION

static struct network_switch tree[] = {
    { .name = "a", .nodes = "n[0-3]" },
    { .name = "b", .nodes = "n[4-6]" },
    { .name = "c", .nodes = "n[7-8]" },
    { .name = "d", .nodes = "n9" },
    { .name = "top", .nodes = "n[0-9]", .level = 1 },
};

static void check_packed(const struct job_spec *spec, size_t switches, const char *nodes)
{
    SCOPED_SIM(sim, TEN_NODES);
    wire(sim, tree, switches);
    assert_string_equal(show(sim, submit(sim, ALICE, spec))->placement->nodes, nodes);
}

static void jobs_go_under_the_fewest_and_fullest_switches(void **state)
{
    check_packed(SPEC(.min_nodes = 2), COUNT_OF(tree), "n[7-8]");
    check_packed(SPEC(.tasks = 3), COUNT_OF(tree), "n[4-6]");
    check_packed(SPEC(.min_nodes = 5), COUNT_OF(tree), "n[0-3,9]");
    check_packed(SPEC(.min_nodes = 6), COUNT_OF(tree), "n[0-3,7-8]");
    check_packed(SPEC(.min_nodes = 2, .max_nodes = 7), COUNT_OF(tree), "n[0-6]");
    check_packed(SPEC(.min_nodes = 2, .required_nodes = "n5"), COUNT_OF(tree), "n[4-5]");
    check_packed(SPEC(.min_nodes = 5, .spread = true), COUNT_OF(tree), "n[0-4]");

    SCOPED_SIM(parted, TEN_NODES);
    wire(parted, tree, COUNT_OF(tree) - 1);
    assert_int_equal(refusal(parted, ALICE, SPEC(.min_nodes = 5))->code, ERROR_CODE_NODE_CONFIG);
}

static void a_job_waits_for_its_switches_only_so_long(void **state)
{
    SCOPED_SIM(sim, TEN_NODES);
    wire(sim, tree, COUNT_OF(tree));
    uint32_t id = submit(sim, ALICE, SPEC(.min_nodes = 5, .switches = 1, .switch_wait = 9999));
    sim_run_until(sim, 100);
    sim_restart_controller(sim);
    sim_run_until(sim, 400);
    assert_int_equal(show(sim, id)->start_time, SIM_EPOCH + 300); /* max_switch_wait */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tasks_take_cores_by_their_threads_and_sockets),
        cmocka_unit_test(a_full_socket_takes_no_more_tasks),
        cmocka_unit_test(steps_keep_their_threads_across_a_restart),
        cmocka_unit_test(steps_are_packed_if_they_ask),
        cmocka_unit_test(nodes_are_chosen_as_preferred),
        cmocka_unit_test(cores_are_shared_last_and_up_to_the_count),
        cmocka_unit_test(only_willing_jobs_share_and_never_their_memory),
        cmocka_unit_test(a_job_may_leave_cores_idle),
        cmocka_unit_test(what_a_node_keeps_goes_to_no_job),
        cmocka_unit_test(jobs_go_under_the_fewest_and_fullest_switches),
        cmocka_unit_test(a_job_waits_for_its_switches_only_so_long),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
