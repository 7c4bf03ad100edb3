#include "tests/unit/core/fixtures/clusters.h"
#include "tests/unit/core/fixtures/sim.h"

/* As in "w[2-3] 2,1": the nodes, and the CPUs on each. */
static void check_placement(const char *conf, const struct job_spec *spec, const char *expected)
{
    SCOPED_SIM(sim, conf);
    const struct placement *placement = show(sim, submit(sim, ALICE, spec))->placement;
    assert_non_null(placement);
    SCOPED_BUFFER(text);
    buffer_add_text(&text, placement->nodes);
    for (size_t i = 0; i < placement->cpus_count; i++)
        buffer_printf(&text, "%c%u", i ? ',' : ' ', placement->cpus[i]);
    assert_string_equal(buffer_text(&text), expected);
}

static void tasks_add_up_to_nodes_and_cpus(void **state)
{
    check_placement(FOUR_NODES, SPEC(.tasks = 5), "n[1-2] 4,1");
    check_placement(FOUR_NODES, SPEC(.min_nodes = 3, .tasks = 7), "n[1-3] 4,2,1");
    check_placement(FOUR_NODES, SPEC(.tasks = 2, .cpus_per_task = 3), "n[1-2] 3,3");
    check_placement(FOUR_NODES, SPEC(.tasks = 6, .tasks_per_node = 2), "n[1-3] 2,2,2");
    check_placement(FOUR_NODES, SPEC(.min_nodes = 2, .max_nodes = 8), "n[1-4] 1,1,1,1");
    check_placement(FOUR_NODES, SPEC(.min_nodes = 1, .max_nodes = 3, .tasks = 2), "n[1-2] 1,1");
    check_placement(FOUR_NODES, SPEC(.min_nodes = 2, .tasks = 9, .overcommit = true), "n[1-2] 1,1");
    check_placement(FOUR_NODES, SPEC(.tasks = 4, .memory_per_cpu = 2000), "n[1-2] 2,2");
    check_placement(FOUR_NODES, SPEC(.sharing = SHARING_EXCLUSIVE), "n1 4");
    check_placement(FOUR_NODES, SPEC(.required_nodes = "n[3-4]", .tasks = 1), "n3 1");
    check_placement(FOUR_NODES,
                    SPEC(.required_nodes = "n3,n1,n3", .distribution = DISTRIBUTION_ARBITRARY),
                    "n[1,3] 1,2");
}

static void the_lightest_nodes_that_fit_are_chosen(void **state)
{
    check_placement(MIXED_NODES, SPEC(), "w2 1");
    check_placement(MIXED_NODES, SPEC(.min_nodes = 1, .tasks = 3), "w3 3");
    check_placement(MIXED_NODES, SPEC(.min_nodes = 2, .tasks = 11), "w[1,3] 8,3");
    check_placement(MIXED_NODES, SPEC(.tmp_disk = 2000), "w3 1");
    check_placement(MIXED_NODES, SPEC(.excluded_nodes = "w[2-3]"), "w1 1");
    check_placement(MIXED_NODES, SPEC(.features = "intel|ib&ssd"), "w1 1");
    check_placement(MIXED_NODES, SPEC(.min_nodes = 2, .features = "ssd,(amd|intel)"), "w[1,3] 1,1");
    check_placement(MIXED_NODES, SPEC(.min_nodes = 2, .features = "[intel|ssd]"), "w[1,3] 1,1");
    check_placement(MIXED_NODES, SPEC(.min_nodes = 2, .features = "intel*1"), "w[1-2] 1,1");
    check_placement(MIXED_NODES, SPEC(.features = "[intel*1&amd*2]"), "w[1-3] 1,1,1");
}

static void cores_sockets_and_nodes_are_given_whole(void **state)
{
#define THREADED(select)                                                                     \
    "ClusterName=test\n" select "\nNodeName=t1 Sockets=2 CoresPerSocket=2 ThreadsPerCore=2 " \
    "RealMemory=4000\n" PARTITION
    check_placement(THREADED("SelectTypeParameters=CR_Core"), SPEC(), "t1 2");
    check_placement(THREADED("SelectTypeParameters=CR_Socket"), SPEC(.tasks = 3), "t1 4");
    check_placement(THREADED("SelectType=select/linear"), SPEC(), "t1 8");
}

static void contiguous_jobs_wait_for_a_row(void **state)
{
    SCOPED_SIM(sim, FOUR_NODES);
    submit(sim, ALICE, SPEC(.required_nodes = "n2", .sharing = SHARING_EXCLUSIVE, .command = "10"));
    submit(sim, ALICE, SPEC(.min_nodes = 2, .contiguous = true));
    submit(sim, ALICE, SPEC(.min_nodes = 3, .contiguous = true));
    assert_string_equal(queue(sim), "1 R n2; 2 R n[3-4]; 3 PD Resources");
    sim_run_until(sim, 10);
    assert_string_equal(queue(sim), "2 R n[3-4]; 3 R n[1-3]");
}

static void a_node_can_be_kept_for_one_user(void **state)
{
    SCOPED_SIM(sim, TWO_NODES);
    submit(sim, BOB, SPEC());
    submit(sim, ALICE, SPEC(.sharing = SHARING_USER));
    submit(sim, ALICE, SPEC(.required_nodes = "n2"));
    sim_restart_controller(sim);
    submit(sim, BOB, SPEC(.required_nodes = "n2"));
    assert_string_equal(queue(sim), "1 R n1; 2 R n2; 3 R n2; 4 PD Resources");
}

static void a_partition_can_keep_each_node_for_one_user(void **state)
{
    SCOPED_SIM(sim, TWO_NODES "PartitionName=own Nodes=ALL ExclusiveUser=YES\n");
    submit(sim, BOB, SPEC());
    submit(sim, ALICE, SPEC(.partition = "own"));
    submit(sim, ALICE, SPEC(.partition = "own"));
    sim_restart_controller(sim);
    submit(sim, BOB, SPEC(.required_nodes = "n2"));
    assert_string_equal(queue(sim), "1 R n1; 2 R n2; 3 R n2; 4 PD Resources");
}

static void a_closed_partition_passes_jobs_to_its_alternate(void **state)
{
    SCOPED_SIM(sim, ONE_NODE "PartitionName=old Nodes=ALL State=DRAIN Alternate=older\n"
                             "PartitionName=older Nodes=ALL State=INACTIVE Alternate=main\n"
                             "PartitionName=loop Nodes=ALL State=DRAIN Alternate=loop\n");
    assert_string_equal(show(sim, submit(sim, ALICE, SPEC(.partition = "old,main")))->partition,
                        "main");
    assert_int_equal(refusal(sim, ALICE, SPEC(.partition = "loop"))->code,
                     ERROR_CODE_PARTITION_STATE);
}

static void root_can_be_kept_out_of_partitions(void **state)
{
    SCOPED_SIM(sim,
               ONE_NODE "PartitionName=admin Nodes=ALL DisableRootJobs=NO\nDisableRootJobs=YES\n");
    assert_int_equal(refusal(sim, ROOT, SPEC())->code, ERROR_CODE_USER);
    submit(sim, ROOT, SPEC(.partition = "admin"));
    submit(sim, ALICE, SPEC());
    assert_string_equal(queue(sim), "1 R n1; 2 R n1");
}

static void a_moved_job_keeps_its_default_time_and_can_lose_its_age(void **state)
{
    SCOPED_SIM(sim, ONE_NODE "PartitionName=short Nodes=ALL DefaultTime=10\n");
    submit(sim, ALICE, SPEC(.tasks = 4));
    uint32_t id = submit(sim, ALICE, SPEC(.partition = "short"));
    sim_run_until(sim, 50);
    update(sim, ALICE, "2", WIRE_TAG(job_spec, partition), SPEC(.partition = "main"));
    assert_string_equal(show(sim, id)->partition, "main");
    assert_int_equal(show(sim, id)->time_limit, 10);
    assert_int_equal(show(sim, id)->accrue_time, SIM_EPOCH);
    sim_ask(sim, ALICE, &job_update_type,
            &(struct job_update){ .filter = named(sim, "2"), .restart_age = true });
    assert_int_equal(show(sim, id)->accrue_time, SIM_EPOCH + 50);
}

static void jobs_start_by_tier_then_priority_then_age(void **state)
{
    SCOPED_SIM(sim, ONE_NODE "PartitionName=urgent Nodes=ALL PriorityTier=9\n");
    submit(sim, ALICE, SPEC(.tasks = 4, .command = "10"));
    submit(sim, ALICE, SPEC(.tasks = 4, .command = "10", .nice = 5));
    submit(sim, ALICE, SPEC(.tasks = 3, .command = "10"));
    submit(sim, ALICE, SPEC(.tasks = 4, .command = "10"));
    submit(sim, ALICE, SPEC(.tasks = 4, .command = "10", .nice = 9, .partition = "main,urgent"));
    sim->trace.size = 0;
    sim_run_until(sim, 40);
    CHECK_TRACE(sim, "10s job 1 COMPLETED\n10s job 5 RUNNING on n1\n"
                     "20s job 5 COMPLETED\n20s job 3 RUNNING on n1\n"
                     "30s job 3 COMPLETED\n30s job 4 RUNNING on n1\n"
                     "40s job 4 COMPLETED\n40s job 2 RUNNING on n1\n");
    assert_string_equal(show(sim, 5)->partition, "urgent");
}

static void a_wide_job_does_not_starve(void **state)
{
    SCOPED_SIM(sim, TWO_NODES);
    submit(sim, ALICE, SPEC(.command = "10"));
    submit(sim, ALICE, SPEC(.tasks = 8));
    submit(sim, ALICE, SPEC());
    assert_string_equal(queue(sim), "1 R n1; 2 PD Resources; 3 PD Priority");
    sim_run_until(sim, 10);
    assert_string_equal(queue(sim), "2 R n[1-2]; 3 PD Resources");
}

static void a_job_blocks_only_the_nodes_that_it_could_use(void **state)
{
    SCOPED_SIM(sim, TWO_NODES);
    submit(sim, ALICE, SPEC());
    submit(sim, ALICE, SPEC(.required_nodes = "n1", .min_cpus = 4));
    submit(sim, ALICE, SPEC());
    assert_string_equal(queue(sim), "1 R n1; 2 PD Resources; 3 R n2");
}

static void jobs_that_wait_for_something_else_block_nobody(void **state)
{
    SCOPED_SIM(sim, TWO_NODES);
    sim_node(sim, "n2")->cut_off = true;
    sim_run_until(sim, 40);
    submit(sim, ALICE, SPEC(.min_nodes = 2));
    submit(sim, ALICE, SPEC(.hold = HOLD_USER));
    submit(sim, ALICE, SPEC(.begin = SIM_EPOCH + 50));
    submit(sim, ALICE, SPEC());
    assert_string_equal(queue(sim),
                        "1 PD ReqNodeNotAvail; 2 PD JobHeldUser; 3 PD BeginTime; 4 R n1");
    sim_node(sim, "n2")->cut_off = false;
    sim_run_until(sim, 49);
    assert_string_equal(queue(sim), "1 R n[1-2]; 2 PD JobHeldUser; 3 PD BeginTime; 4 R n1");
    sim_restart_controller(sim);
    sim_run_until(sim, 50);
    assert_int_equal(show(sim, 3)->start_time, SIM_EPOCH + 50);
    assert_int_equal(show(sim, 3)->state, JOB_STATE_RUNNING);
}

static void a_test_tells_when_there_is_room_and_queues_nothing(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    submit(sim, ALICE, SPEC(.tasks = 2, .time_limit = 30));
    submit(sim, ALICE, SPEC(.tasks = 1, .time_limit = 10));
    const int64_t minutes[] = { 0, 10, 30, 30 };
    for (uint32_t tasks = 1; tasks <= 4; tasks++) {
        struct job_submit request = submission(SPEC(.tasks = tasks));
        request.test_only = true;
        const struct job_submitted *told = sim_ask(sim, ALICE, &job_submit_type, &request);
        assert_int_equal(told->job->start_time, SIM_EPOCH + minutes[tasks - 1] * 60);
    }
    struct job_submit request = submission(ALLOCATION(.tasks = 2));
    request.immediate = true;
    assert_int_equal(sim_refusal(sim, ALICE, &job_submit_type, &request)->code, ERROR_CODE_BUSY);
    assert_int_equal(sim_row_count(sim, TABLE_JOBS), 2);
}

static void a_long_queue_is_cancelled_in_slices(void **state)
{
    enum { JOBS = 2500 };
    SCOPED_SIM(sim, ONE_NODE);
    for (uint32_t i = 0; i < JOBS; i++)
        submit(sim, ALICE, SPEC(.hold = HOLD_USER));
    const struct request request = {
        .type = &job_signal_type,
        .body = &(struct job_signal){ .filter = &(struct job_filter){ 0 } },
        .sender = { .roles = ROLE_USER, .uid = ALICE },
        .asker = { .uid = ALICE, .token = ++sim->last_token },
    };
    const struct instant now = { .wall_us = SIM_MICROSECONDS(SIM_EPOCH) };
    core_handle(sim->core, now, &request);
    core_handle(sim->core, now, &request); /* the door asks again */
    assert_null(sim_reply(sim, request.asker.token));
    sim_settle(sim);
    const struct job_results *results = sim_reply(sim, request.asker.token)->body;
    assert_int_equal(results->changed, JOBS);
    assert_string_equal(queue(sim), "");
}

static void a_long_queue_is_listed_in_pages(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    for (uint32_t i = 0; i < MAX_PAGE + 500; i++)
        submit(sim, ALICE, SPEC(.memory_per_node = 3000 + i % 900));
    const uint32_t fields[] = { WIRE_TAG(job, id) };
    struct job_query query = { .fields = fields, .fields_count = 1 };
    uint32_t listed = 0, pages = 0;
    do {
        const struct job_page *page = sim_ask(sim, BOB, &job_query_type, &query);
        for (size_t i = 0; i < page->jobs_count; i++) {
            assert_int_equal(page->jobs[i].id, ++listed);
            assert_null(page->jobs[i].spec);
        }
        query.after = page->next;
        pages++;
    } while (query.after);
    assert_int_equal(listed, MAX_PAGE + 500);
    assert_int_equal(pages, 3); /* of 1,024 */
    assert_int_equal(show(sim, 2)->script_hash.size, 0);
    assert_int_equal(
        sim_refusal(sim, BOB, &job_query_type, &(struct job_query){ .filter = named(sim, "9999") })
            ->code,
        ERROR_CODE_JOB_ID);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tasks_add_up_to_nodes_and_cpus),
        cmocka_unit_test(the_lightest_nodes_that_fit_are_chosen),
        cmocka_unit_test(cores_sockets_and_nodes_are_given_whole),
        cmocka_unit_test(contiguous_jobs_wait_for_a_row),
        cmocka_unit_test(a_node_can_be_kept_for_one_user),
        cmocka_unit_test(a_partition_can_keep_each_node_for_one_user),
        cmocka_unit_test(a_closed_partition_passes_jobs_to_its_alternate),
        cmocka_unit_test(root_can_be_kept_out_of_partitions),
        cmocka_unit_test(a_moved_job_keeps_its_default_time_and_can_lose_its_age),
        cmocka_unit_test(jobs_start_by_tier_then_priority_then_age),
        cmocka_unit_test(a_wide_job_does_not_starve),
        cmocka_unit_test(a_job_blocks_only_the_nodes_that_it_could_use),
        cmocka_unit_test(jobs_that_wait_for_something_else_block_nobody),
        cmocka_unit_test(a_test_tells_when_there_is_room_and_queues_nothing),
        cmocka_unit_test(a_long_queue_is_cancelled_in_slices),
        cmocka_unit_test(a_long_queue_is_listed_in_pages),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
