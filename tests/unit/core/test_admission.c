#include "tests/unit/core/fixtures/clusters.h"
#include "tests/unit/core/fixtures/sim.h"

static void impossible_jobs_are_told_what_there_is(void **state)
{
    const struct {
        const struct job_spec *spec;
        enum error_code code;
        const char *words;
    } cases[] = {
        { SPEC(.min_nodes = 4), ERROR_CODE_NODE_COUNT,
          "asks for 4 nodes, and partition main has 3" },
        { SPEC(.tasks = 15), ERROR_CODE_CPU_COUNT,
          "15 CPUs, and 3 nodes in partition main have 14" },
        { SPEC(.cpus_per_task = 9), ERROR_CODE_NODE_CONFIG, "9 CPUs on a node" },
        { SPEC(.memory_per_node = 16001), ERROR_CODE_MEMORY, "is 16000M" },
        { SPEC(.memory_per_cpu = UINT64_MAX - 1, .cpus_per_task = 4), ERROR_CODE_MEMORY,
          "is 16000M" },
        { SPEC(.tmp_disk = 6000), ERROR_CODE_TMP_DISK, "is 5000M" },
        { SPEC(.required_nodes = "w2", .min_cpus = 3), ERROR_CODE_NODE_CONFIG, "on w2 is 2" },
        { SPEC(.required_nodes = "w9"), ERROR_CODE_NODE_NAME, "no node w9" },
        { SPEC(.required_nodes = "w[1-2]", .min_nodes = 1), ERROR_CODE_NODE_COUNT,
          "needs 2 nodes" },
        { SPEC(.features = "sparc"), ERROR_CODE_FEATURE, "'sparc'" },
        { SPEC(.features = "(amd|"), ERROR_CODE_FEATURE, "character 6" },
        { SPEC(.features = "intel&amd"), ERROR_CODE_NODE_CONFIG, "leave no node" },
        { SPEC(.partition = "main,other"), ERROR_CODE_PARTITION, "no partition other" },
        { SPEC(.tasks = UINT32_MAX), ERROR_CODE_CPU_COUNT, "--ntasks" },
        { SPEC(.min_nodes = 3, .max_nodes = 2), ERROR_CODE_NODE_COUNT, "backwards" },
        { SPEC(.begin = INT64_MAX), ERROR_CODE_INVALID, "begin time" },
        { SPEC(.array = "0-1001"), ERROR_CODE_ARRAY, "MaxArraySize is 1001" },
        { SPEC(.array = ""), ERROR_CODE_ARRAY, "must name indices" },
        { SPEC(.nice = -1), ERROR_CODE_DENIED, "negative nice" },
        { SPEC(.priority = UINT32_MAX), ERROR_CODE_DENIED, "raise" },
    };
    SCOPED_SIM(sim, MIXED_NODES);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct failure *failure = refusal(sim, ALICE, cases[i].spec);
        if (failure->code != cases[i].code || !strstr(failure->message, cases[i].words))
            fail_msg("case %zu: %s", i, failure->message);
    }
    assert_int_equal(sim_row_count(sim, TABLE_JOBS), 0);
}

#define LIMITED                                                                 \
    POLICY NODES("1-4") "PartitionName=short Nodes=ALL MaxTime=30 MaxNodes=2\n" \
                        "PartitionName=long Nodes=ALL\n"

static void limits_are_enforced_as_the_site_says(void **state)
{
    SCOPED_SIM(lenient, LIMITED "EnforcePartLimits=NO\n");
    submit(lenient, ALICE, SPEC(.partition = "short", .time_limit = 31));
    submit(lenient, ALICE, SPEC(.partition = "short", .tasks = 9));
    assert_string_equal(queue(lenient), "1 PD PartitionTimeLimit; 2 PD PartitionNodeLimit");
    submit(lenient, ALICE, SPEC(.partition = "long", .min_nodes = 80));
    submit(lenient, ALICE, SPEC(.partition = "long", .tasks = 80));
    submit(lenient, ALICE, SPEC(.partition = "long", .cpus_per_task = 80));
    submit(lenient, ALICE, SPEC(.partition = "long"));
    sim_restart_controller(lenient);
    for (uint32_t id = 3; id <= 5; id++)
        assert_int_equal(show(lenient, id)->reason, JOB_REASON_PARTITION_CONFIG);
    assert_int_equal(show(lenient, 6)->state, JOB_STATE_RUNNING);
    refusal(lenient, ALICE, SPEC(.partition = "long", .memory_per_node = 1000000));

    SCOPED_SIM(any, LIMITED "EnforcePartLimits=ANY\n");
    assert_int_equal(refusal(any, ALICE, SPEC(.partition = "short", .time_limit = 31))->code,
                     ERROR_CODE_TIME_LIMIT);
    submit(any, ALICE, SPEC(.partition = "short,long", .time_limit = 31));
    assert_string_equal(show(any, 1)->partition, "long");

    SCOPED_SIM(all, LIMITED "EnforcePartLimits=ALL\n");
    assert_int_equal(refusal(all, ALICE, SPEC(.partition = "long,short", .min_nodes = 3))->code,
                     ERROR_CODE_NODE_COUNT);
    submit(all, ALICE, SPEC(.partition = "short", .min_nodes = 1, .max_nodes = 4));
    assert_int_equal(show(all, 1)->node_count, 2);
    assert_int_equal(show(all, 1)->time_limit, 30);
}

#define RATIONED                                                          \
    POLICY NODES("1") "PartitionName=node Nodes=ALL MaxMemPerNode=1000\n" \
                      "PartitionName=cpu Nodes=ALL MaxMemPerCPU=500\n"

static void too_much_memory_waits_only_if_the_site_says_so(void **state)
{
    const struct job_spec *greedy[] = {
        SPEC(.partition = "node", .memory_per_node = 1001),
        SPEC(.partition = "node", .memory_per_cpu = 600, .cpus_per_task = 2),
        SPEC(.partition = "cpu", .memory_per_node = 2001),
        SPEC(.partition = "cpu", .memory_per_cpu = 2500),
    };
    SCOPED_SIM(strict, RATIONED);
    SCOPED_SIM(lenient, RATIONED "EnforcePartLimits=NO\n");
    for (size_t i = 0; i < COUNT_OF(greedy); i++) {
        assert_non_null(strstr(refusal(strict, ALICE, greedy[i])->message, "MaxMemPer"));
        assert_int_equal(show(lenient, submit(lenient, ALICE, greedy[i]))->reason,
                         JOB_REASON_MAX_MEMORY);
    }
    assert_int_equal(
        refusal(lenient, ALICE, SPEC(.partition = "node", .memory_per_node = 4001))->code,
        ERROR_CODE_MEMORY);
    sim_stop_controller(lenient);
    sim_start_controller(
        lenient,
        POLICY NODES(
            "1") "PartitionName=node Nodes=ALL\nPartitionName=cpu Nodes=ALL MaxMemPerCPU=500\n");
    sim_run_until(lenient, 60);
    assert_string_equal(queue(lenient), "1 R n1; 2 R n1; 3 PD MaxMemPerLimit; 4 PD MaxMemPerLimit");
}

static void the_jobs_of_a_partition_share_its_cpus_of_a_node(void **state)
{
    SCOPED_SIM(sim, POLICY NODES(
                        "1") "PartitionName=cpu Nodes=ALL Default=YES MaxTime=30 MaxCPUsPerNode=3\n"
                             "PartitionName=gpu Nodes=ALL\n");
    assert_non_null(
        strstr(refusal(sim, ALICE, SPEC(.cpus_per_task = 4))->message, "is 3 (MaxCPUsPerNode)"));
    assert_non_null(strstr(refusal(sim, ALICE, SPEC(.sharing = SHARING_EXCLUSIVE))->message,
                           "whole nodes, and MaxCPUsPerNode"));
    submit(sim, ALICE, SPEC(.tasks = 2));
    submit(sim, ALICE, SPEC());
    submit(sim, ALICE, SPEC());
    sim_restart_controller(sim);
    sim_run_until(sim, 100);
    assert_string_equal(queue(sim), "1 R n1; 2 R n1; 3 PD Resources");
    submit(sim, BOB, SPEC(.partition = "gpu"));
    sim_run_until(sim, 200);
    assert_string_equal(queue(sim), "1 R n1; 2 R n1; 3 PD Resources; 4 R n1");
    cancel(sim, ALICE, "2");
    assert_string_equal(queue(sim), "1 R n1; 3 R n1; 4 R n1");
}

static void a_partition_takes_jobs_from_its_alloc_nodes(void **state)
{
    SCOPED_SIM(sim, ONE_NODE "PartitionName=inner Nodes=ALL AllocNodes=login[1-2]\n");
    assert_int_equal(
        refusal(sim, ALICE, SPEC(.partition = "inner", .submit_host = "login12"))->code,
        ERROR_CODE_DENIED);
    assert_int_equal(refusal(sim, ALICE, SPEC(.partition = "inner"))->code, ERROR_CODE_DENIED);
    submit(sim, ALICE, SPEC(.partition = "inner", .submit_host = "login2.example.org"));
    submit(sim, ALICE, SPEC(.partition = "inner,main", .submit_host = "desk"));
    assert_string_equal(show(sim, 1)->partition, "inner");
    assert_string_equal(show(sim, 2)->partition, "main");
}

static void a_job_shows_the_sharing_that_its_partition_imposes(void **state)
{
    SCOPED_SIM(sim, ONE_NODE "PartitionName=whole Nodes=ALL OverSubscribe=EXCLUSIVE\n"
                             "PartitionName=crowd Nodes=ALL OverSubscribe=FORCE\n");
    assert_int_equal(show(sim, submit(sim, ALICE, SPEC(.partition = "whole")))->spec->sharing,
                     SHARING_EXCLUSIVE);
    assert_int_equal(show(sim, submit(sim, ALICE, SPEC(.partition = "crowd")))->spec->sharing,
                     SHARING_OVERSUBSCRIBE);
    assert_int_equal(show(sim, submit(sim, ALICE, SPEC()))->spec->sharing, SHARING_DEFAULT);
}

static void partitions_choose_their_users(void **state)
{
    SCOPED_SIM(sim, POLICY NODES("1") "PartitionName=staff Nodes=ALL RootOnly=YES\n"
                                      "PartitionName=club Nodes=ALL AllowGroups=club\n"
                                      "PartitionName=lab Nodes=ALL AllowAccounts=lab\n"
                                      "PartitionName=closed Nodes=ALL State=DRAIN\n"
                                      "PartitionName=resting Nodes=ALL State=DOWN\n");
    assert_int_equal(refusal(sim, ALICE, SPEC(.partition = "staff"))->code, ERROR_CODE_DENIED);
    assert_int_equal(refusal(sim, BOB, SPEC(.partition = "club"))->code, ERROR_CODE_GROUP);
    assert_int_equal(refusal(sim, BOB, SPEC(.partition = "lab"))->code, ERROR_CODE_ACCOUNT);
    assert_int_equal(refusal(sim, BOB, SPEC(.partition = "closed"))->code,
                     ERROR_CODE_PARTITION_STATE);
    assert_int_equal(refusal(sim, BOB, SPEC())->code, ERROR_CODE_PARTITION);
    submit(sim, ROOT, SPEC(.partition = "staff"));
    submit(sim, ALICE, SPEC(.partition = "club"));
    submit(sim, BOB, SPEC(.partition = "lab", .account = "LAB"));
    submit(sim, BOB, SPEC(.partition = "staff,resting"));
    assert_string_equal(queue(sim), "1 R n1; 2 R n1; 3 R n1; 4 PD PartitionDown");
}

static void much_memory_for_a_cpu_takes_more_cpus(void **state)
{
    SCOPED_SIM(sim, TWO_NODES "MaxMemPerCPU=1000\n");
    const struct job *job = show(sim, submit(sim, ALICE, SPEC(.memory_per_cpu = 1500)));
    assert_int_equal(job->cpu_count, 2);
    assert_int_equal(job->placement->memory[0], 1500);
    assert_int_equal(show(sim, submit(sim, ALICE, SPEC(.memory_per_node = 2500)))->cpu_count, 3);
}

static void ids_wrap_around_those_in_use(void **state)
{
    SCOPED_SIM(sim, ONE_NODE "FirstJobId=5\nMaxJobId=7\nMinJobAge=10\n");
    assert_int_equal(submit(sim, ALICE, SPEC()), 5);
    assert_int_equal(submit(sim, ALICE, SPEC(.command = "1")), 6);
    assert_int_equal(submit(sim, ALICE, SPEC()), 7);
    assert_int_equal(refusal(sim, ALICE, SPEC())->code, ERROR_CODE_OVERLOADED);
    sim_run_until(sim, 11);
    assert_int_equal(submit(sim, BOB, SPEC()), 6);
    sim_restart_controller(sim);
    assert_int_equal(show(sim, 6)->uid, BOB);
}

static void max_job_count_counts_waiting_tasks(void **state)
{
    SCOPED_SIM(sim, ONE_NODE "MaxJobCount=10\n");
    submit(sim, ALICE, SPEC(.array = "1-10"));
    assert_int_equal(refusal(sim, ALICE, SPEC())->code, ERROR_CODE_OVERLOADED);
    cancel(sim, ALICE, "1_10");
    submit(sim, ALICE, SPEC());
}

static void only_root_submits_as_another(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    struct job_submit request = submission(SPEC());
    request.run_as = &(struct run_as){ .uid = BOB, .gid = 100 };
    assert_int_equal(sim_refusal(sim, ALICE, &job_submit_type, &request)->code, ERROR_CODE_DENIED);
    sim_ask(sim, ROOT, &job_submit_type, &request);
    assert_string_equal(show(sim, 1)->user, "bob");
}

static void a_node_speaks_only_for_its_own_jobs(void **state)
{
    SCOPED_SIM(sim, TWO_NODES);
    submit(sim, ALICE, SPEC(.required_nodes = "n1"));
    submit(sim, BOB, SPEC(.required_nodes = "n2"));
    sim->via_node = "n1";
    assert_int_equal(refusal(sim, BOB, SPEC())->code, ERROR_CODE_DENIED);
    assert_int_equal(refusal(sim, ROOT, SPEC())->code, ERROR_CODE_DENIED);
    assert_int_equal(cancel(sim, BOB, "2")->failures[0].code, ERROR_CODE_DENIED);
    assert_int_equal(cancel(sim, ROOT, "2")->failures[0].code, ERROR_CODE_DENIED);
    assert_int_equal(submit(sim, ALICE, SPEC(.hold = HOLD_USER)), 3);
    assert_int_equal(cancel(sim, ROOT, "1")->changed, 1);
    assert_int_equal(cancel(sim, ALICE, "3")->failures[0].code, ERROR_CODE_DENIED);

    sim_send_as_node(sim, sim_node(sim, "n1"), &step_ended_type,
                     &(struct step_ended){ .job_serial = show(sim, 2)->serial,
                                           .step = sim_node(sim, "n2")->steps[0].serial });
    assert_string_equal(queue(sim), "2 R n2; 3 PD JobHeldUser");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(impossible_jobs_are_told_what_there_is),
        cmocka_unit_test(limits_are_enforced_as_the_site_says),
        cmocka_unit_test(too_much_memory_waits_only_if_the_site_says_so),
        cmocka_unit_test(the_jobs_of_a_partition_share_its_cpus_of_a_node),
        cmocka_unit_test(a_partition_takes_jobs_from_its_alloc_nodes),
        cmocka_unit_test(a_job_shows_the_sharing_that_its_partition_imposes),
        cmocka_unit_test(partitions_choose_their_users),
        cmocka_unit_test(much_memory_for_a_cpu_takes_more_cpus),
        cmocka_unit_test(ids_wrap_around_those_in_use),
        cmocka_unit_test(max_job_count_counts_waiting_tasks),
        cmocka_unit_test(only_root_submits_as_another),
        cmocka_unit_test(a_node_speaks_only_for_its_own_jobs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
