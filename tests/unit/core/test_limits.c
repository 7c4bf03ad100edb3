/* The limits of associations and QOS, under the virtual clock. */
#include "controller/core/accounts/notices.h"
#include "tests/unit/core/fixtures/clusters.h"
#include "tests/unit/core/fixtures/limits.h"

#define UNENFORCED                                                                              \
    POLICY NODES("1-4") "NodeName=g CPUs=4 RealMemory=4000 Gres=gpu:4 Weight=9\nLicenses=a:9\n" \
                        "AccountingStorageTRES=gres/gpu,license/a\n" PARTITION                  \
                        "PartitionName=capped Nodes=ALL QOS=cap\n"                              \
                        "PartitionName=billed Nodes=ALL "                                       \
                        "TRESBillingWeights=CPU=2,Mem=4G,GRES/gpu=10\n"                         \
                        "PartitionName=tight Nodes=ALL MaxTime=10 MinNodes=2 MaxNodes=2\n"
#define CONF UNENFORCED ENFORCED
#define SAFE UNENFORCED "AccountingStorageEnforce=safe\n"
#define NORMAL(...) ((struct qos){ .name = "normal", __VA_ARGS__ })

#define SCOPED_SITE(sim, conf) \
    SCOPED_SIM(sim, conf);     \
    put_sciences(sim)

static const struct gres_request two_gpus = { .per_node = "gpu:2" };

static const char *reason_of(struct sim *sim, uint32_t id)
{
    return wire_enum_label(&job_reason_enum, show(sim, id)->reason);
}

static void assert_refused(struct sim *sim, uint32_t uid, const struct job_spec *spec,
                           const char *reason)
{
    const struct failure *failure = refusal(sim, uid, spec);
    assert_int_equal(failure->code, ERROR_CODE_POLICY);
    if (!strstr(failure->message, reason))
        fail_msg("\"%s\" is not about %s", failure->message, reason);
}

static void submit_pair(struct sim *sim, const struct job_spec *spec)
{
    struct job_submit request = submission(spec);
    request.components = spec;
    request.components_count = 1;
    sim_ask(sim, ALICE, &job_submit_type, &request);
}

/* Each job has 2 CPUs, 1,000 MiB, 2 GPUs if the limit is on those, and a license, for 10 minutes.
 */
struct example {
    const char *account; /* whose limit it is, or else the QOS's */
    const char *limit;
    const char *starts; /* Alice twice, Bob in physics, Bob in chemistry */
    const char *reason;
};

static const struct example examples[] = {
    { NULL, "GrpJobs=3", "RRR-", "QOSGrpJobsLimit" },
    { NULL, "GrpTRES=cpu=5", "RR--", "QOSGrpCpuLimit" },
    { NULL, "GrpTRES=mem=3500", "RRR-", "QOSGrpMemLimit" },
    { NULL, "GrpTRES=node=1", "RR--", "QOSGrpNodeLimit" },
    { NULL, "GrpTRES=billing=2", "R---", "QOSGrpBilling" },
    { NULL, "GrpTRES=gres/gpu=3", "R---", "QOSGrpGRES" },
    { NULL, "GrpTRES=license/a=2", "RR--", "QOSGrpLicense" },
    { NULL, "GrpTRESMins=cpu=45", "RR--", "QOSGrpCPUMinutesLimit" },
    { NULL, "GrpTRESRunMins=cpu=60", "RRR-", "QOSGrpCPURunMinutesLimit" },
    { NULL, "GrpWall=25", "RR--", "QOSGrpWallLimit" },
    { NULL, "MaxJobs=1", "R-R-", "QOSMaxJobsPerUserLimit" },
    { NULL, "MaxJobsPerAccount=2", "RR-R", "MaxJobsPerAccount" },
    { NULL, "MaxTRESPerUser=cpu=3", "R-R-", "QOSMaxCpuPerUserLimit" },
    { NULL, "MaxTRESPerAccount=mem=1000", "R--R", "MaxMemoryPerAccount" },
    { NULL, "MaxTRESRunMinsPerUser=cpu=20", "R-R-", "MaxCpuRunMinsPerUser" },
    { NULL, "MaxTRESRunMinsPerAccount=cpu=20", "R--R", "MaxCpuRunMinsPerAccount" },
    { NULL, "MaxWallDurationPerJob=9", "----", "QOSMaxWallDurationPerJobLimit" },
    { NULL, "MaxTRESPerJob=cpu=1", "----", "QOSMaxCpuPerJobLimit" },
    { NULL, "MaxTRESPerJob=gres/gpu=1", "----", "QOSMaxGRESPerJob" },
    { NULL, "MaxTRESPerNode=mem=999", "----", "QOSMaxMemoryPerNode" },
    { NULL, "MaxTRESMinsPerJob=cpu=19", "----", "QOSMaxCpuMinutesPerJobLimit" },
    { NULL, "MinTRESPerJob=cpu=3", "----", "QOSMinCpuNotSatisfied" },
    { "science", "GrpJobs=3", "RRR-", "AssocGrpJobsLimit" },
    { "physics", "GrpJobs=0", "---R", "AssocGrpJobsLimit" },
    { "physics", "GrpTRES=cpu=4", "RR-R", "AssocGrpCpuLimit" },
    { "root", "GrpTRES=mem=1000", "R---", "AssocGrpMemLimit" },
    { "physics", "GrpTRESMins=cpu=20", "R--R", "AssocGrpCPUMinutesLimit" },
    { "physics", "GrpTRESRunMins=node=20", "RR-R", "AssocGrpNodeRunMinutes" },
    { "physics", "GrpWall=10", "R--R", "AssocGrpWallLimit" },
    { "science", "MaxJobs=1", "R-RR", "AssocMaxJobsLimit" },
    { "physics", "MaxWallDurationPerJob=9", "---R", "AssocMaxWallDurationPerJobLimit" },
    { "physics", "MaxTRESPerJob=mem=999", "---R", "AssocMaxMemPerJob" },
    { "physics", "MaxTRESPerNode=cpu=1", "---R", "AssocMaxCpuPerNode" },
    { "physics", "MaxTRESMinsPerJob=cpu=19", "---R", "AssocMaxCpuMinutesPerJobLimit" },
};

static void check_example(struct sim *sim, const struct example *example)
{
    char starts[] = "----";
    for (uint32_t id = 1; id <= 4; id++) {
        if (show(sim, id)->state == JOB_STATE_RUNNING)
            starts[id - 1] = 'R';
        else
            assert_string_equal(reason_of(sim, id), example->reason);
    }
    assert_string_equal(starts, example->starts);
}

static void set_example(struct sim *sim, const struct example *example, const char *qos,
                        const char *limit)
{
    if (example->account)
        limit_association(sim, example->account, NULL, limit);
    else
        limit_qos(sim, (struct qos){ .name = qos }, limit);
}

static void try_example(const struct example *example, const char *qos, const char *partition)
{
    print_message("%s of %s\n", example->limit, example->account ? example->account : qos);
    SCOPED_SITE(sim, SAFE);
    set_example(sim, example, qos, example->limit);
    for (int i = 0; i < 4; i++)
        submit(sim, i < 2 ? ALICE : BOB,
               SPEC(.partition = partition, .account = i < 3 ? "physics" : "chemistry",
                    .cpus_per_task = 2, .memory_per_node = 1000, .licenses = "a",
                    .gres = strstr(example->limit, "gpu") ? &two_gpus : NULL, .time_limit = 10,
                    .command = "5"));
    check_example(sim, example);
    sim_restart_controller(sim);
    check_example(sim, example);
    set_example(sim, example, qos, "");
    sim_run_until(sim, 10);
    assert_string_equal(queue(sim), "");
}

static void each_limit_holds_its_own_jobs_until_it_is_lifted(void **state)
{
    for (const struct example *example = examples; example < examples + COUNT_OF(examples);
         example++) {
        try_example(example, "normal", "main");
        if (!example->account)
            try_example(example, "cap", "capped");
    }
}

static void limits_count_only_where_they_are_enforced(void **state)
{
    SCOPED_SITE(sim, UNENFORCED);
    limit_qos(sim, NORMAL(), "GrpJobs=1");
    submit(sim, ALICE, SPEC());
    submit(sim, ALICE, SPEC());
    sim_stop_controller(sim);
    sim_start_controller(sim, CONF);
    sim_settle(sim);
    submit(sim, ALICE, SPEC());
    assert_string_equal(queue(sim), "1 R n1; 2 R n1; 3 PD QOSGrpJobsLimit");
}

static void the_first_to_set_a_limit_decides(void **state)
{
    SCOPED_SITE(sim, CONF);
    limit_association(sim, "physics", "alice", "MaxJobs=1");
    for (int i = 0; i < 5; i++)
        submit(sim, ALICE, SPEC(.partition = "capped"));
    assert_string_equal(limit_holding(sim, 2), "user alice in account physics has MaxJobs=1, "
                                               "with 1 used, and the job counts as 1");
    limit_qos(sim, (struct qos){ .name = "cap" }, "MaxJobs=2");
    limit_qos(sim, NORMAL(), "MaxJobs=4");
    assert_string_equal(limit_holding(sim, 3), "the partition's QOS cap has MaxJobsPerUser=2, "
                                               "with 2 used, and the job counts as 1");
    limit_qos(sim, NORMAL(.flags = FLAG(OVER_PART_QOS)), "MaxJobs=4");
    assert_string_equal(limit_holding(sim, 5),
                        "QOS normal has MaxJobsPerUser=4, with 4 used, and the job counts as 1");
}

static void an_explanation_names_the_account_that_set_the_limit(void **state)
{
    SCOPED_SITE(sim, CONF);
    limit_association(sim, "science", NULL, "MaxTRESPerJob=mem=2048 MaxWallDurationPerJob=90");
    submit(sim, ALICE, SPEC(.memory_per_node = 3072));
    submit(sim, ALICE, SPEC(.time_limit = 120));
    assert_string_equal(limit_holding(sim, 1),
                        "account science has MaxTRESPerJob=mem=2G, and the job counts as 3G!");
    assert_string_equal(limit_holding(sim, 2), "account science has MaxWallDurationPerJob=1:30:00, "
                                               "and the job counts as 2:00:00!");
}

static void submissions_are_counted_by_task_until_they_end(void **state)
{
    static const struct example counts[] = {
        { NULL, "GrpSubmitJobs=3", .reason = "QOSGrpSubmitJobsLimit" },
        { NULL, "MaxSubmitJobs=3", .reason = "QOSMaxSubmitJobPerUserLimit" },
        { NULL, "MaxSubmitJobsPerAccount=3", .reason = "MaxSubmitJobsPerAccount" },
        { "science", "GrpSubmitJobs=3", .reason = "AssocGrpSubmitJobsLimit" },
        { "science", "MaxSubmitJobs=3", .reason = "AssocMaxSubmitJobLimit" },
    };
    for (const struct example *count = counts; count < counts + COUNT_OF(counts); count++) {
        SCOPED_SITE(sim, CONF);
        set_example(sim, count, "normal", count->limit);
        assert_refused(sim, ALICE, SPEC(.array = "1-4"), count->reason);
        submit(sim, ALICE, SPEC(.hold = HOLD_USER));
        submit(sim, ALICE, SPEC(.array = "1-2", .command = "5"));
        sim_restart_controller(sim);
        assert_refused(sim, ALICE, SPEC(), count->reason);
        update(sim, ALICE, "1", WIRE_TAG(job_spec, time_limit), SPEC(.time_limit = 5));
        assert_int_equal(show(sim, 1)->time_limit, 5);
        sim_run_until(sim, 5);
        submit_pair(sim, SPEC());
        requeue(sim, "2_1", false);
        assert_null(strstr(queue(sim), "2_1"));
        assert_refused(sim, ALICE, SPEC(), count->reason);
    }
}

static void a_requeue_returns_a_job_to_the_partitions_that_have_a_place(void **state)
{
    SCOPED_SITE(sim, CONF);
    limit_qos(sim, (struct qos){ .name = "cap" }, "MaxSubmitJobs=1 MaxJobs=0");
    submit(sim, ALICE, SPEC(.partition = "main,capped"));
    submit(sim, ALICE, SPEC(.partition = "capped"));
    requeue(sim, "1", false);
    assert_string_equal(show(sim, 1)->partition, "main");
    sim_restart_controller(sim);
    cancel(sim, ALICE, "2");
    sim_run_until(sim, 10);
    requeue(sim, "1", false);
    assert_string_equal(show(sim, 1)->partition, "main,capped");
}

static void a_job_that_never_started_needs_a_place_to_be_requeued(void **state)
{
    SCOPED_SITE(sim, CONF "PartitionName=also Nodes=ALL QOS=cap\n");
    limit_qos(sim, (struct qos){ .name = "cap" }, "MaxSubmitJobs=1 MaxJobs=0");
    submit(sim, ALICE, SPEC(.partition = "capped,also"));
    cancel(sim, ALICE, "1");
    submit(sim, ALICE, SPEC(.partition = "capped,main", .hold = HOLD_USER));
    cancel(sim, ALICE, "2");
    submit(sim, ALICE, SPEC(.partition = "capped"));
    requeue(sim, "1", false);
    requeue(sim, "2", false);
    assert_int_equal(show(sim, 1)->state, JOB_STATE_CANCELLED);
    assert_string_equal(show(sim, 2)->partition, "main");
}

static void a_preemptor_keeps_its_places_until_it_starts(void **state)
{
    SCOPED_SITE(sim, POLICY NODES("1") ENFORCED PARTITION
                "PreemptType=preempt/partition_prio\nPreemptMode=CANCEL\n"
                "PartitionName=capped Nodes=ALL PriorityTier=0 QOS=cap\n"
                "PartitionName=spot Nodes=ALL PriorityTier=0 GraceTime=30\n");
    limit_qos(sim, (struct qos){ .name = "cap" }, "MaxSubmitJobs=1 MaxJobs=0");
    submit(sim, BOB, SPEC(.partition = "spot", .tasks = 4));
    submit(sim, ALICE, SPEC(.partition = "main,capped"));
    assert_int_equal(show(sim, 1)->preempt_time, SIM_EPOCH);
    assert_refused(sim, ALICE, SPEC(.partition = "capped"), "QOSMaxSubmitJobPerUserLimit");
    sim_run_until(sim, 30);
    submit(sim, ALICE, SPEC(.partition = "capped"));
    assert_string_equal(queue(sim), "2 R n1; 3 PD QOSMaxJobsPerUserLimit");
}

static void deny_on_limit_refuses_only_what_could_never_run(void **state)
{
    SCOPED_SITE(sim, CONF);
    limit_qos(sim, NORMAL(.flags = FLAG(DENY_ON_LIMIT)), "GrpTRES=cpu=4 MinTRESPerJob=cpu=2");
    limit_association(sim, "physics", NULL, "MaxWallDurationPerJob=10");
    assert_refused(sim, ALICE, SPEC(.tasks = 5), "QOSGrpCpuLimit");
    assert_refused(sim, ALICE, SPEC(.tasks = 1), "QOSMinCpuNotSatisfied");
    assert_refused(sim, ALICE, SPEC(.tasks = 2, .time_limit = 11), "AssocMaxWall");
    submit(sim, ALICE, SPEC(.tasks = 4));
    submit(sim, ALICE, SPEC(.tasks = 4));
    assert_string_equal(queue(sim), "1 R n1; 2 PD QOSGrpCpuLimit");
    assert_int_equal(show(sim, 1)->time_limit, 10);
    update(sim, ALICE, "2", WIRE_TAG(job_spec, tasks), SPEC(.tasks = 5));
    assert_int_equal(show(sim, 2)->spec->tasks, 4);
}

static void a_job_that_is_held_blocks_nobody_and_keeps_its_place(void **state)
{
    SCOPED_SITE(sim, CONF);
    limit_qos(sim, NORMAL(), "MaxJobs=1");
    submit(sim, ALICE, SPEC(.tasks = 4, .command = "10"));
    submit(sim, ALICE, SPEC(.tasks = 20));
    submit(sim, ALICE, SPEC());
    submit(sim, BOB, SPEC(.tasks = 4, .command = "20"));
    sim_run_until(sim, 10);
    assert_string_equal(queue(sim), "2 PD Resources; 3 PD Priority; 4 R n2");
    sim_run_until(sim, 20);
    assert_string_equal(queue(sim), "2 R n[1-4],g; 3 PD QOSMaxJobsPerUserLimit");
}

static void what_a_job_gets_counts_and_not_what_it_names(void **state)
{
    SCOPED_SITE(sim, CONF);
    limit_qos(sim, NORMAL(), "MaxTRESPerUser=cpu=3");
    submit(sim, ALICE, SPEC(.sharing = SHARING_EXCLUSIVE));
    assert_string_equal(queue(sim), "1 PD QOSMaxCpuPerUserLimit");
    submit(sim, BOB, SPEC(.min_nodes = 1, .max_nodes = 5));
    assert_int_equal(show(sim, 2)->node_count, 3);
}

static void a_job_takes_the_whole_node_that_its_limits_allow(void **state)
{
    SCOPED_SITE(sim, MIXED_NODES ENFORCED "NodeName=big[1-9] CPUs=16 RealMemory=4000\n");
    limit_qos(sim, NORMAL(), "MaxTRESPerJob=cpu=4");
    submit(sim, ALICE,
           SPEC(.sharing = SHARING_EXCLUSIVE, .tasks = 3, .min_nodes = 1, .max_nodes = 1));
    assert_string_equal(queue(sim), "1 R w3");
}

static void tasks_are_spread_to_keep_within_a_limit_by_node(void **state)
{
    SCOPED_SITE(sim, CONF);
    limit_qos(sim, NORMAL(), "MaxTRESPerNode=cpu=2");
    submit(sim, ALICE, SPEC(.tasks = 4, .min_nodes = 2));
    assert_int_equal(show(sim, 1)->placement->cpus[0], 2);
}

static void components_pass_a_limit_together_or_not_at_all(void **state)
{
    SCOPED_SITE(sim, CONF);
    limit_qos(sim, NORMAL(), "GrpTRES=cpu=4");
    submit(sim, ALICE, SPEC(.command = "10"));
    submit_pair(sim, SPEC(.tasks = 2));
    assert_string_equal(limit_holding(sim, 2),
                        "QOS normal has GrpTRES=cpu=4, with 1 used, and the job counts as 4");
    sim_run_until(sim, 10);
    assert_int_equal(show(sim, 3)->state, JOB_STATE_RUNNING);
}

static void time_min_takes_what_the_limits_leave(void **state)
{
    SCOPED_SITE(sim, CONF);
    limit_qos(sim, NORMAL(), "GrpTRESRunMins=cpu=100");
    submit(sim, ALICE, SPEC(.tasks = 2, .time_limit = 20));
    submit(sim, ALICE, SPEC(.tasks = 2, .time_limit = 90, .time_min = 5));
    assert_int_equal(show(sim, 2)->time_limit, 30);
}

static void running_minutes_come_free_as_jobs_run(void **state)
{
    SCOPED_SITE(sim, CONF);
    limit_association(sim, "physics", NULL, "GrpTRESRunMins=cpu=15");
    submit(sim, ALICE, SPEC(.time_limit = 10));
    submit(sim, BOB, SPEC(.time_limit = 10));
    sim_run_until(sim, 400);
    assert_in_range(show(sim, 2)->start_time - SIM_EPOCH, 300, 310);
}

static void a_quota_that_is_used_up_ends_its_jobs_until_it_is_reset(void **state)
{
    SCOPED_SITE(sim, CONF);
    limit_association(sim, "physics", NULL, "GrpTRESMins=cpu=10");
    submit(sim, ALICE, SPEC(.tasks = 2, .time_limit = 60));
    submit(sim, BOB, SPEC(.account = "chemistry"));
    sim_run_until(sim, 100);
    sim_restart_controller(sim);
    sim_run_until(sim, 299);
    assert_int_equal(show(sim, 1)->state, JOB_STATE_RUNNING);
    sim_run_until(sim, 301);
    assert_int_equal(show(sim, 1)->state, JOB_STATE_TIMEOUT);
    submit(sim, BOB, SPEC());
    assert_string_equal(queue(sim), "2 R n1; 3 PD AssocGrpCPUMinutesLimit");
    assert_string_equal(limit_holding(sim, 3),
                        "account physics has GrpTRESMins=cpu=10, with 10 used");
    association_usage_reset(sim->core, association_find(sim->core, "physics", NULL, NULL));
    sim_settle(sim);
    assert_string_equal(queue(sim), "2 R n1; 3 R n1");
}

static void imported_usage_ends_the_jobs_whose_quota_it_uses_up(void **state)
{
    SCOPED_SITE(sim, CONF);
    limit_association(sim, "physics", NULL, "GrpTRESMins=cpu=100");
    submit(sim, ALICE, SPEC(.time_limit = 600));
    sim_run_until(sim, 60);
    struct job past = *sim_stored_job(sim, 1);
    past.serial = 0;
    past.id = 900;
    past.state = JOB_STATE_COMPLETED;
    past.submit_time = past.eligible_time = past.start_time = SIM_EPOCH - 98 * 60;
    past.end_time = SIM_EPOCH;
    sim_ask(
        sim, ROOT, &history_import_type,
        &(struct history_import){ .jobs = &(struct past_run){ .job = &past }, .jobs_count = 1 });
    sim_run_until(sim, 119);
    assert_int_equal(show(sim, 1)->state, JOB_STATE_RUNNING);
    sim_run_until(sim, 121);
    assert_int_equal(show(sim, 1)->state, JOB_STATE_TIMEOUT);
}

static void a_quota_grows_back_unless_it_does_not_decay(void **state)
{
    SCOPED_SITE(sim, SAFE MULTIFACTOR "PriorityDecayHalfLife=10\n");
    limit_qos(sim, (struct qos){ .name = "cap" }, "GrpWall=3");
    limit_qos(sim, (struct qos){ .name = "grant", .flags = FLAG(NO_DECAY) }, "GrpWall=3");
    for (int i = 0; i < 2; i++) {
        submit(sim, ALICE, SPEC(.partition = "capped", .time_limit = 2, .command = "119"));
        submit(sim, ALICE, SPEC(.qos = "grant", .time_limit = 2, .command = "119"));
    }
    sim_run_until(sim, 1000);
    assert_in_range(show(sim, 3)->start_time - SIM_EPOCH, 640, 670);
    assert_string_equal(queue(sim), "4 PD QOSGrpWallLimit");
}

static void a_usage_factor_weighs_what_is_spent(void **state)
{
    SCOPED_SITE(sim, SAFE);
    limit_association(sim, "physics", NULL, "GrpTRESMins=cpu=30");
    limit_qos(sim, (struct qos){ .name = "cheap", .usage_factor = 0.5 }, "");
    limit_qos(sim, NORMAL(.usage_factor = 2, .flags = FLAG(USAGE_FACTOR_SAFE)), "");
    submit(sim, ALICE, SPEC(.qos = "cheap", .time_limit = 40));
    submit(sim, ALICE, SPEC(.time_limit = 6));
    assert_string_equal(limit_holding(sim, 2), "account physics has GrpTRESMins=cpu=30, "
                                               "with 20 used, and the job counts as 12");
    limit_qos(sim, NORMAL(.usage_factor = 2), "");
    assert_string_equal(queue(sim), "1 R n1; 2 R n1");
}

static void a_limit_factor_scales_the_limits_of_associations(void **state)
{
    SCOPED_SITE(sim, CONF);
    limit_association(sim, "physics", NULL, "GrpTRES=cpu=2");
    limit_qos(sim, (struct qos){ .name = "double", .limit_factor = 2 }, "");
    submit(sim, ALICE, SPEC(.tasks = 3));
    submit(sim, ALICE, SPEC(.tasks = 4, .qos = "double"));
    assert_string_equal(queue(sim), "1 PD AssocGrpCpuLimit; 2 R n1");
}

static void billing_is_by_the_partitions_weights(void **state)
{
    const struct job_spec *spec =
        SPEC(.partition = "billed", .tasks = 2, .memory_per_node = 2048, .gres = &two_gpus);
    SCOPED_SITE(sim, CONF);
    limit_qos(sim, NORMAL(), "MaxTRESPerJob=billing=31");
    submit(sim, ALICE, spec);
    assert_string_equal(limit_holding(sim, 1),
                        "QOS normal has MaxTRESPerJob=billing=31, and the job counts as 32!");
    sim_stop_controller(sim);
    sim_start_controller(sim, CONF MULTIFACTOR "PriorityFlags=MAX_TRES\nPriorityDecayHalfLife=0\n"
                                               "PriorityUsageResetPeriod=YEARLY\n");
    sim_run_until(sim, 10);
    assert_close(show(sim, 1)->placement->billing, 20);
    assert_close(share_of(sim, "alice", "physics")->raw_usage, 200);
}

static void flags_lift_the_limits_of_a_partition(void **state)
{
    SCOPED_SITE(sim, CONF);
    submit(sim, ALICE, SPEC(.partition = "tight", .time_limit = 11));
    submit(sim, ALICE, SPEC(.partition = "tight", .min_nodes = 3));
    submit(sim, ALICE, SPEC(.partition = "tight", .min_nodes = 1, .max_nodes = 1));
    assert_string_equal(
        queue(sim), "1 PD PartitionTimeLimit; 2 PD PartitionNodeLimit; 3 PD PartitionNodeLimit");
    limit_qos(sim,
              NORMAL(.flags = FLAG(PARTITION_TIME_LIMIT) | FLAG(PARTITION_MAX_NODES) |
                              FLAG(PARTITION_MIN_NODES)),
              "");
    assert_string_equal(queue(sim), "1 R n1; 2 R n[1-3]; 3 R n1");
    assert_int_equal(show(sim, 1)->time_limit, 11);
}

static void no_nodes_are_kept_for_no_reserve_or_a_low_priority(void **state)
{
    static const char *const queues[] = { "1 R n1; 2 PD Resources; 3 PD Priority",
                                          "1 R n1; 2 PD Resources; 3 R n1",
                                          "1 R n1; 2 PD Resources; 3 R n1" };
    for (size_t i = 0; i < COUNT_OF(queues); i++) {
        SCOPED_SITE(sim, ONE_NODE ENFORCED);
        limit_qos(sim, (struct qos){ .name = "standby", .flags = i == 1 ? FLAG(NO_RESERVE) : 0 },
                  i == 2 ? "MinPrioThreshold=4000000000" : "");
        submit(sim, ALICE, SPEC(.time_limit = 10));
        submit(sim, ALICE, SPEC(.tasks = 4, .time_limit = 10, .qos = "standby"));
        submit(sim, BOB, SPEC(.time_limit = 60));
        sim_run_until(sim, 60);
        assert_string_equal(queue(sim), queues[i]);
    }
}

static void only_so_many_jobs_gain_age(void **state)
{
    SCOPED_SITE(sim,
                ONE_NODE ENFORCED MULTIFACTOR "PriorityWeightAge=1000\nPriorityMaxAge=0:1000\n");
    limit_qos(sim, NORMAL(), "MaxJobsAccrue=1");
    for (int i = 0; i < 3; i++)
        submit(sim, ALICE, SPEC(.tasks = 4, .command = "300"));
    submit(sim, BOB, SPEC(.tasks = 4, .command = "300"));
    sim_run_until(sim, 200);
    sim_restart_controller(sim);
    assert_int_equal(show(sim, 3)->priority, 1);
    assert_int_equal(show(sim, 3)->accrue_time, 0);
    assert_in_range(show(sim, 4)->priority, 190, 200);
    sim_run_until(sim, 600);
    assert_int_equal(show(sim, 3)->accrue_time, SIM_EPOCH + 300);
    assert_string_equal(queue(sim), "3 PD Resources; 4 R n1");
}

static void a_usage_threshold_holds_those_with_a_low_fair_share(void **state)
{
    SCOPED_SITE(sim, CONF MULTIFACTOR "PriorityFlags=NO_FAIR_TREE\nPriorityWeightFairshare=10\n");
    limit_qos(sim, NORMAL(.usage_threshold = 0.5, .flags = FLAG(ENFORCE_USAGE_THRESHOLD)), "");
    add_past_usage(sim, "alice", "physics", 100, 0);
    submit(sim, ALICE, SPEC());
    assert_string_equal(queue(sim), "1 PD QOSUsageThreshold");
    add_past_usage(sim, "root", "root", 100000, 0);
    sim_run_until(sim, 70);
    assert_string_equal(queue(sim), "1 R n1");
}

static void running_jobs_move_with_their_account(void **state)
{
    SCOPED_SITE(sim, CONF);
    limit_association(sim, "science", NULL, "GrpJobs=1");
    submit(sim, ALICE, SPEC());
    submit(sim, BOB, SPEC(.account = "chemistry"));
    assert_string_equal(reason_of(sim, 2), "AssocGrpJobsLimit");
    put_account(sim, "physics", "root", 1);
    assert_string_equal(queue(sim), "1 R n1; 2 R n1");
}

static void nobody_makes_way_for_a_job_that_a_limit_would_hold(void **state)
{
    SCOPED_SITE(sim, POLICY NODES("1-2") ENFORCED PARTITION
                "PreemptType=preempt/partition_prio\nPreemptMode=CANCEL\n"
                "PartitionName=spot Nodes=ALL PriorityTier=0 GraceTime=30\n");
    limit_association(sim, "physics", "alice", "MaxJobs=1");
    for (int i = 0; i < 4; i++)
        submit(sim, i < 2 ? BOB : ALICE, SPEC(.partition = i < 2 ? "spot" : "main", .tasks = 4));
    sim_run_until(sim, 10);
    sim_restart_controller(sim);
    sim_run_until(sim, 100);
    assert_string_equal(queue(sim), "2 R n2; 3 R n1; 4 PD AssocMaxJobsLimit");
}

static void a_partitions_qos_sets_the_exempt_time_first(void **state)
{
    SCOPED_SITE(sim, CONF "PreemptType=preempt/qos\nPreemptMode=CANCEL\n");
    limit_qos(sim, (struct qos){ .name = "cap", .has_exempt_time = true, .exempt_time = 7 }, "");
    limit_qos(sim, NORMAL(.has_exempt_time = true, .exempt_time = 9), "");
    submit(sim, ALICE, SPEC(.partition = "capped"));
    assert_int_equal(show(sim, 1)->preemptable_time, SIM_EPOCH + 7);
    limit_qos(sim, NORMAL(.has_exempt_time = true, .exempt_time = 9, .flags = FLAG(OVER_PART_QOS)),
              "");
    assert_int_equal(show(sim, 1)->preemptable_time, SIM_EPOCH + 9);
}

static void the_log_tells_of_what_has_no_effect(void **state)
{
    SCOPED_SITE(sim, UNENFORCED "PreemptType=preempt/qos\n");
    limit_association(sim, "physics", NULL, "GrpJobs=1");
    limit_qos(sim, NORMAL(.preempt_mode = QOS_PREEMPT_MODE_CANCEL), "GrpJobs=1");
    sim->log.size = 0;
    sim_restart_controller(sim);
    const char *log = buffer_text(&sim->log);
    assert_non_null(strstr(log, "nothing enforces the limits of QOS normal and 1 more;"));
    assert_non_null(strstr(log, "PreemptMode of QOS normal until another has Preempt=normal"));
    assert_non_null(strstr(log, "until sacctmgr adds QOS cap"));
}

static void a_job_remembers_the_limit_that_held_it(void **state)
{
    SCOPED_SITE(sim, CONF);
    limit_qos(sim, NORMAL(), "MaxJobs=1");
    submit(sim, ALICE, SPEC(.command = "10"));
    submit(sim, ALICE, SPEC(.command = "10"));
    submit(sim, ALICE, SPEC());
    cancel(sim, ALICE, "3");
    sim_run_until(sim, 30);
    submit(sim, ALICE, SPEC());
    for (uint32_t id = 1; id <= 4; id++)
        assert_int_equal(sim_stored_job(sim, id)->last_obstacle,
                         id == 2 || id == 3 ? JOB_REASON_USER_JOBS : JOB_REASON_NONE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_limit_holds_its_own_jobs_until_it_is_lifted),
        cmocka_unit_test(limits_count_only_where_they_are_enforced),
        cmocka_unit_test(the_first_to_set_a_limit_decides),
        cmocka_unit_test(an_explanation_names_the_account_that_set_the_limit),
        cmocka_unit_test(submissions_are_counted_by_task_until_they_end),
        cmocka_unit_test(a_requeue_returns_a_job_to_the_partitions_that_have_a_place),
        cmocka_unit_test(a_job_that_never_started_needs_a_place_to_be_requeued),
        cmocka_unit_test(a_preemptor_keeps_its_places_until_it_starts),
        cmocka_unit_test(deny_on_limit_refuses_only_what_could_never_run),
        cmocka_unit_test(a_job_that_is_held_blocks_nobody_and_keeps_its_place),
        cmocka_unit_test(what_a_job_gets_counts_and_not_what_it_names),
        cmocka_unit_test(a_job_takes_the_whole_node_that_its_limits_allow),
        cmocka_unit_test(tasks_are_spread_to_keep_within_a_limit_by_node),
        cmocka_unit_test(components_pass_a_limit_together_or_not_at_all),
        cmocka_unit_test(time_min_takes_what_the_limits_leave),
        cmocka_unit_test(running_minutes_come_free_as_jobs_run),
        cmocka_unit_test(a_quota_that_is_used_up_ends_its_jobs_until_it_is_reset),
        cmocka_unit_test(imported_usage_ends_the_jobs_whose_quota_it_uses_up),
        cmocka_unit_test(a_quota_grows_back_unless_it_does_not_decay),
        cmocka_unit_test(a_usage_factor_weighs_what_is_spent),
        cmocka_unit_test(a_limit_factor_scales_the_limits_of_associations),
        cmocka_unit_test(billing_is_by_the_partitions_weights),
        cmocka_unit_test(flags_lift_the_limits_of_a_partition),
        cmocka_unit_test(no_nodes_are_kept_for_no_reserve_or_a_low_priority),
        cmocka_unit_test(only_so_many_jobs_gain_age),
        cmocka_unit_test(a_usage_threshold_holds_those_with_a_low_fair_share),
        cmocka_unit_test(running_jobs_move_with_their_account),
        cmocka_unit_test(nobody_makes_way_for_a_job_that_a_limit_would_hold),
        cmocka_unit_test(a_partitions_qos_sets_the_exempt_time_first),
        cmocka_unit_test(the_log_tells_of_what_has_no_effect),
        cmocka_unit_test(a_job_remembers_the_limit_that_held_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
