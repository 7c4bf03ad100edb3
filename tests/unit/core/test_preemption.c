/* Preemption and time slicing, under the virtual clock. */
#include "controller/core/accounts/accounts.h"
#include "tests/unit/core/fixtures/clusters.h"
#include "tests/unit/core/fixtures/shares.h"

#include <signal.h>

#define TIERS                                                                          \
    "PreemptType=preempt/partition_prio\nPreemptMode=REQUEUE\n"                        \
    "PartitionName=DEFAULT Nodes=ALL\nPartitionName=main Default=YES PriorityTier=5\n" \
    "PartitionName=top PriorityTier=9\nPartitionName=requeue\n"                        \
    "PartitionName=mid PriorityTier=3\nPartitionName=cancel PreemptMode=CANCEL\n"      \
    "PartitionName=pause PreemptMode=SUSPEND\nPartitionName=grace GraceTime=60\n"      \
    "PartitionName=doze PriorityTier=3 PreemptMode=SUSPEND\n"                          \
    "PartitionName=save PreemptMode=CHECKPOINT\nPartitionName=safe PreemptMode=OFF\n"
#define ONE POLICY NODES("1") TIERS
#define TWO POLICY NODES("1-2") TIERS
#define GANG POLICY NODES("1") "PreemptMode=GANG\nPartitionName=main Nodes=ALL Default=YES "

static void add(struct sim *sim, const char *partition, uint32_t cpus)
{
    submit(sim, ALICE, SPEC(.partition = partition, .cpus_per_task = cpus));
}

static void add_components(struct sim *sim, const struct job_spec *first,
                           const struct job_spec *second)
{
    struct job_submit request = submission(first);
    request.components = second;
    request.components_count = 1;
    sim_ask(sim, ALICE, &job_submit_type, &request);
}

static void each_mode_does_what_it_says(void **state)
{
    SCOPED_SIM(sim, ONE);
    add(sim, "requeue", 1);
    add(sim, "cancel", 1);
    add(sim, "pause", 1);
    submit(sim, ALICE, ALLOCATION(.partition = "requeue"));
    add(sim, "main", 4);
    assert_string_equal(queue(sim), "3 S n1; 5 R n1; 1 PD Resources");
    assert_int_equal(show(sim, 2)->state, JOB_STATE_PREEMPTED);
    assert_int_equal(show(sim, 4)->state, JOB_STATE_PREEMPTED);
    sim_restart_controller(sim);
    cancel(sim, ALICE, "5");
    assert_string_equal(queue(sim), "3 R n1; 1 R n1");
}

static void requeues_for_preemption_never_hold_a_job(void **state)
{
    SCOPED_SIM(sim, ONE "MaxBatchRequeue=1\n");
    submit(sim, ALICE,
           SPEC(.partition = "requeue", .tasks = 4, .mail_types = 1U << MAIL_TYPE_REQUEUE));
    for (int i = 1; i <= 3; i++) {
        submit(sim, BOB, SPEC(.command = "5"));
        sim_run_until(sim, 10L * i);
    }
    assert_string_equal(queue(sim), "1 R n1");
    assert_int_equal(show(sim, 1)->restarts, 3);
    assert_non_null(strstr(buffer_text(&sim->mail), "20s alice: Slurm Job_id=1"));
}

static void nobody_is_preempted_unless_that_lets_the_job_start(void **state)
{
    SCOPED_SIM(sim, ONE);
    add(sim, "safe", 1);
    submit(sim, ALICE, SPEC(.partition = "pause", .memory_per_node = 3000));
    add(sim, "requeue", 2);
    add(sim, "main", 4);
    assert_string_equal(queue(sim), "1 R n1; 2 R n1; 3 R n1; 4 PD Resources");
    cancel(sim, ALICE, "4");
    submit(sim, ALICE, SPEC(.memory_per_node = 2000));
    assert_string_equal(queue(sim), "1 R n1; 2 R n1; 3 R n1; 5 PD Resources");
}

static void the_lowest_go_and_no_more_than_it_takes(void **state)
{
    SCOPED_SIM(sim, TWO);
    add(sim, "mid", 3);
    add(sim, "cancel", 1);
    add(sim, "cancel", 2);
    add(sim, "cancel", 2);
    add(sim, "main", 2);
    assert_string_equal(queue(sim), "1 R n1; 2 R n1; 4 R n2; 5 R n2");
    add(sim, "main", 3);
    assert_string_equal(queue(sim), "2 R n1; 4 R n2; 5 R n2; 6 R n1; 1 PD Resources");
}

static void the_youngest_goes_first_if_the_site_says_so(void **state)
{
    SCOPED_SIM(sim, ONE "SchedulerParameters=max_array_tasks=9,preempt_youngest_first\n");
    add(sim, "cancel", 2);
    sim_run_until(sim, 10);
    add(sim, "doze", 2);
    add(sim, "main", 1);
    assert_string_equal(queue(sim), "1 R n1; 2 S n1; 3 R n1");
}

static void room_is_kept_through_a_grace_time_and_a_restart(void **state)
{
    SCOPED_SIM(sim, TWO);
    add(sim, "grace", 3);
    add(sim, "mid", 4);
    sim->trace.size = 0;
    add(sim, "main", 4);
    CHECK_TRACE(sim, "0s job 3 PENDING\n0s n1 signal 18 to steps\n0s n1 signal 15 to steps\n"
                     "0s job 1 UPDATED\n");
    assert_int_equal(show(sim, 1)->preempt_time, SIM_EPOCH);
    assert_int_equal(show(sim, 1)->end_time, SIM_EPOCH + 60);
    sim_run_until(sim, 30);
    sim_restart_controller(sim);
    add(sim, "safe", 1);
    sim_run_until(sim, 59);
    assert_string_equal(queue(sim), "1 R n1; 2 R n2; 3 PD Resources; 4 PD Resources");
    sim_run_until(sim, 60);
    assert_string_equal(queue(sim), "2 R n2; 3 R n1; 4 PD Resources; 1 PD Resources");
}

static void preemptors_wait_side_by_side(void **state)
{
    SCOPED_SIM(sim, ONE);
    add(sim, "grace", 2);
    add(sim, "grace", 1);
    add(sim, "grace", 1);
    submit(sim, BOB, SPEC(.array = "1-9%3"));
    assert_int_equal(show(sim, 3)->preempt_time, 0);
    sim_run_until(sim, 60);
    const struct job_page *page =
        sim_ask(sim, BOB, &job_query_type,
                &(struct job_query){
                    .filter = &(struct job_filter){
                        .states = &(enum job_state){ JOB_STATE_RUNNING }, .states_count = 1 } });
    assert_int_equal(page->jobs_count, 4);
    assert_int_equal(show(sim, 3)->restarts, 0);
}

static void a_preemptor_starts_on_every_node_that_was_promised(void **state)
{
    SCOPED_SIM(sim, TWO);
    add(sim, "safe", 2);
    add(sim, "grace", 2);
    submit(sim, ALICE, SPEC(.partition = "safe", .tasks = 2, .command = "10"));
    submit(sim, BOB, SPEC(.tasks = 4));
    assert_int_equal(show(sim, 2)->preempt_time, SIM_EPOCH);
    sim_run_until(sim, 60);
    assert_string_equal(show(sim, 4)->placement->nodes, "n[1-2]");
}

static void a_promise_ends_with_its_job_or_its_node(void **state)
{
    SCOPED_SIM(sim, TWO);
    add(sim, "grace", 3);
    add(sim, "mid", 4);
    add(sim, "main", 4);
    add(sim, "safe", 1);
    hold(sim, ALICE, "3", HOLD_USER);
    assert_string_equal(queue(sim), "1 R n1; 2 R n2; 3 PD JobHeldUser; 4 R n1");
    cancel(sim, ALICE, "4");
    hold(sim, ALICE, "3", HOLD_NONE);
    sim_run_until(sim, 5);
    assert_int_equal(show(sim, 2)->restarts, 0);
    sim_ask(sim, ROOT, &node_update_type,
            &(struct node_update){ .nodes = "n1", .action = NODE_ACTION_DRAIN, .reason = "fan" });
    sim_run_until(sim, 10);
    assert_string_equal(show(sim, 3)->placement->nodes, "n2");
}

static void a_checkpoint_is_asked_for_and_found_again(void **state)
{
    SCOPED_SIM(sim, ONE "JobCheckpointDir=/saved\nPreemptParameters=checkpoint_grace=20\n");
    submit(sim, ALICE, SPEC(.partition = "save", .tasks = 2, .command = "5"));
    submit(sim, ALICE,
           SPEC(.partition = "save", .tasks = 2, .warn_signal = SIGUSR2, .warn_batch = true,
                .work_dir = "/home", .checkpoint_dir = "mine"));
    sim->trace.size = 0;
    submit(sim, BOB, SPEC(.tasks = 4, .command = "10"));
    assert_non_null(strstr(buffer_text(&sim->trace), "0s n1 signal 10 to full\n"));
    assert_non_null(strstr(buffer_text(&sim->trace), "0s n1 signal 12 to batch\n"));
    sim_run_until(sim, 6);
    assert_int_equal(show(sim, 1)->restarts, 1);
    sim_run_until(sim, 31);
    assert_int_equal(show(sim, 3)->start_time, SIM_EPOCH + 20);
    assert_string_equal(queue(sim), "1 R n1; 2 R n1");
    assert_string_equal(show(sim, 1)->checkpoint_dir, "/saved/checkpoint-1");
    assert_string_equal(show(sim, 2)->checkpoint_dir, "/home/mine/checkpoint-2");
}

static void the_users_signal_replaces_the_notice_if_the_site_says_so(void **state)
{
    SCOPED_SIM(sim, ONE "SlurmctldParameters=preempt_send_user_signal\n");
    submit(sim, ALICE, SPEC(.partition = "grace", .tasks = 4, .warn_signal = SIGUSR2));
    sim->trace.size = 0;
    add(sim, "main", 4);
    sim_run_until(sim, 59);
    CHECK_TRACE(sim, "0s job 2 PENDING\n0s n1 signal 12 to steps\n0s job 1 UPDATED\n");
}

static void the_exempt_time_shields_from_all_but_suspension(void **state)
{
    SCOPED_SIM(sim, ONE "PreemptExemptTime=2\n");
    add(sim, "cancel", 2);
    add(sim, "pause", 2);
    assert_int_equal(show(sim, 1)->preemptable_time, SIM_EPOCH + 120);
    add(sim, "main", 2);
    add(sim, "main", 2);
    sim_run_until(sim, 119);
    assert_string_equal(queue(sim), "1 R n1; 2 S n1; 3 R n1; 4 PD Resources");
    sim_run_until(sim, 120);
    assert_string_equal(queue(sim), "2 S n1; 3 R n1; 4 R n1");
}

static void a_suspended_job_keeps_its_cores_from_its_equals(void **state)
{
    SCOPED_SIM(sim, ONE);
    submit(sim, ALICE, SPEC(.partition = "pause", .tasks = 4, .command = "10"));
    add(sim, "doze", 1);
    add(sim, "pause", 1);
    submit(sim, BOB, SPEC(.sharing = SHARING_EXCLUSIVE));
    assert_string_equal(queue(sim), "1 S n1; 2 S n1; 3 PD Resources; 4 R n1");
    const struct job_results *results =
        sim_ask(sim, ROOT, &job_suspend_type,
                &(struct job_suspend){ .filter = named(sim, "1"), .resume = true });
    assert_int_equal(results->changed, 0);
    sim_run_until(sim, 100);
    cancel(sim, BOB, "4");
    assert_string_equal(queue(sim), "1 S n1; 2 R n1; 3 PD Resources");
    sim_stop_controller(sim);
    sim_start_controller(sim, ONE "PreemptType=preempt/none\n");
    cancel(sim, ALICE, "2");
    sim_run_until(sim, 200);
    assert_int_equal(show(sim, 1)->end_time, SIM_EPOCH + 110);
}

static void gpus_are_taken_only_from_jobs_that_end(void **state)
{
    SCOPED_SIM(sim, POLICY "NodeName=g CPUs=4 RealMemory=4000 Gres=gpu:2\n" TIERS);
    const struct gres_request gpu = { .per_node = "gpu:1" };
    submit(sim, ALICE, SPEC(.partition = "pause", .gres = &gpu));
    add(sim, "cancel", 1);
    submit(sim, ALICE, SPEC(.partition = "cancel", .gres = &gpu));
    submit(sim, BOB, SPEC(.gres = &gpu));
    submit(sim, BOB, SPEC(.gres = &gpu));
    assert_string_equal(queue(sim), "1 R g; 2 R g; 4 R g; 5 PD Resources");
}

static void licenses_are_reclaimed_only_if_the_site_says_so(void **state)
{
    static const char *const rows[][2] = {
        { TWO "Licenses=a\n", "1 R n1; 2 R n2; 3 PD Licenses" },
        { TWO "Licenses=a\nPreemptParameters=reclaim_licenses\n", "1 R n1; 3 R n2" },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        SCOPED_SIM(sim, rows[i][0]);
        add(sim, "cancel", 4);
        submit(sim, ALICE, SPEC(.partition = "cancel", .licenses = "a"));
        submit(sim, BOB, SPEC(.licenses = "a"));
        assert_string_equal(queue(sim), rows[i][1]);
    }
}

static void components_make_way_together(void **state)
{
    static const char *const rows[][2] = {
        { "safe", "1+0 R n1; 1+1 R n2; 3 PD Resources" },
        { "pause", "1+0 S n1; 1+1 S n2; 3 R n2" },
        { "cancel", "3 R n2" },
        { "requeue", "3 R n2; 1+0 PD Resources; 1+1 PD Resources" },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        SCOPED_SIM(sim, TWO);
        add_components(sim, SPEC(.partition = rows[i][0], .cpus_per_task = 4),
                       SPEC(.partition = "cancel", .cpus_per_task = 4));
        submit(sim, BOB, SPEC(.required_nodes = "n2"));
        assert_string_equal(queue(sim), rows[i][1]);
    }
}

static void components_preempt_together(void **state)
{
    SCOPED_SIM(sim, TWO);
    add(sim, "grace", 4);
    add(sim, "pause", 4);
    add_components(sim, SPEC(.cpus_per_task = 3), SPEC(.cpus_per_task = 3));
    sim_restart_controller(sim);
    sim_run_until(sim, 60);
    assert_string_equal(queue(sim), "2 S n2; 3+0 R n1; 3+1 R n2; 1 PD Resources");
}

#define BY_QOS ONE_NODE "PreemptType=preempt/qos\nPreemptMode=CANCEL\nPreemptExemptTime=0:30\n"
#define PREEMPTS(name) .preempt = (const char *[]){ name }, .preempt_count = 1

static void put_bare_qos(struct sim *sim, struct qos qos)
{
    qos.usage_factor = 1;
    put_rows(sim, &(struct account_rows){ .qos = &qos, .qos_count = 1 });
}

static void a_qos_preempts_those_on_its_list_on_their_own_terms(void **state)
{
    SCOPED_SIM(sim, BY_QOS);
    put_bare_qos(sim, (struct qos){ .id = 2,
                                    .name = "spot",
                                    .preempt_mode = QOS_PREEMPT_MODE_REQUEUE,
                                    .has_exempt_time = true,
                                    .grace_time = 5 });
    put_bare_qos(sim, (struct qos){ .id = 3, .name = "urgent", PREEMPTS("spot") });
    submit(sim, ALICE, SPEC(.tasks = 2));
    submit(sim, ALICE, SPEC(.tasks = 2, .qos = "spot"));
    submit(sim, ALICE, SPEC(.tasks = 3, .qos = "spot"));
    submit(sim, BOB, SPEC(.tasks = 2, .qos = "urgent"));
    submit(sim, BOB, SPEC(.tasks = 2, .qos = "urgent"));
    sim_restart_controller(sim);
    sim_run_until(sim, 100);
    assert_int_equal(show(sim, 4)->start_time, SIM_EPOCH + 5);
    assert_int_equal(show(sim, 2)->restarts, 1);
    assert_int_equal(show(sim, 1)->state, JOB_STATE_RUNNING);
    assert_int_equal(show(sim, 5)->state, JOB_STATE_PENDING);
}

static void a_job_is_not_hidden_behind_one_whose_qos_may_not_preempt(void **state)
{
    SCOPED_SIM(sim, BY_QOS);
    put_bare_qos(sim, (struct qos){ .id = 2, .name = "urgent", PREEMPTS("normal") });
    submit(sim, ALICE, SPEC(.tasks = 4));
    submit(sim, ALICE, SPEC(.tasks = 4));
    submit(sim, ALICE, SPEC(.tasks = 4, .qos = "urgent"));
    sim_run_until(sim, 100);
    assert_int_equal(show(sim, 3)->state, JOB_STATE_RUNNING);
}

static void within_a_qos_the_higher_priority_preempts(void **state)
{
    SCOPED_SIM(sim, BY_QOS);
    put_bare_qos(sim, (struct qos){ .id = 2, .name = "own", .preempt_within = true });
    submit(sim, ALICE, SPEC(.tasks = 4, .qos = "own", .nice = 5));
    submit(sim, ALICE, SPEC(.tasks = 4, .qos = "own", .nice = 5));
    sim_run_until(sim, 100);
    assert_int_equal(show(sim, 1)->state, JOB_STATE_RUNNING);
    submit(sim, BOB, SPEC(.tasks = 4, .qos = "own"));
    assert_string_equal(queue(sim), "2 PD Resources; 3 R n1");
}

static void jobs_on_one_core_take_turns(void **state)
{
    SCOPED_SIM(sim, GANG "OverSubscribe=FORCE:3\n");
    for (int i = 0; i < 4; i++)
        submit(sim, ALICE, SPEC(.tasks = 4, .command = "50"));
    assert_string_equal(queue(sim), "1 R n1; 2 S n1; 3 S n1; 4 PD Resources");
    sim_run_until(sim, 30);
    assert_string_equal(queue(sim), "1 S n1; 2 R n1; 3 S n1; 4 PD Resources");
    sim_run_until(sim, 45);
    sim_restart_controller(sim);
    sim_run_until(sim, 60);
    assert_string_equal(queue(sim), "1 S n1; 2 S n1; 3 R n1; 4 PD Resources");
    sim_run_until(sim, 199);
    assert_string_not_equal(queue(sim), "");
    sim_run_until(sim, 200);
    assert_string_equal(queue(sim), "");
}

static void an_operator_takes_a_job_out_of_its_turns(void **state)
{
    SCOPED_SIM(sim, GANG "OverSubscribe=FORCE:2\n");
    add(sim, "main", 4);
    add(sim, "main", 4);
    sim_ask(sim, ROOT, &job_suspend_type, &(struct job_suspend){ .filter = named(sim, "2") });
    sim_run_until(sim, 45);
    assert_string_equal(queue(sim), "1 R n1; 2 S n1");
    sim_ask(sim, ROOT, &job_suspend_type,
            &(struct job_suspend){ .filter = named(sim, "2"), .resume = true });
    assert_string_equal(queue(sim), "1 R n1; 2 S n1");
    sim_run_until(sim, 75);
    assert_string_equal(queue(sim), "1 S n1; 2 R n1");
}

static void jobs_are_booked_behind_one_that_is_suspended(void **state)
{
    SCOPED_SIM(sim, ONE);
    submit(sim, ALICE, SPEC(.partition = "pause", .tasks = 4, .time_limit = 10));
    sim_run_until(sim, 60);
    submit(sim, BOB, SPEC(.time_limit = 5));
    submit(sim, ALICE, SPEC(.partition = "pause", .tasks = 4, .time_limit = 10));
    assert_int_equal(show(sim, 3)->start_time, SIM_EPOCH + 15 * 60);
    update(sim, ROOT, "2", WIRE_TAG(job_spec, time_limit), SPEC(.time_limit = 7));
    assert_int_equal(show(sim, 3)->start_time, SIM_EPOCH + 17 * 60);
    sim_restart_controller(sim);
    assert_int_equal(show(sim, 3)->start_time, SIM_EPOCH + 17 * 60);
    sim_run_until(sim, 17 * 60 + 5);
    assert_string_equal(queue(sim), "3 R n1");
}

static void a_suspended_job_resumes_after_preemption_is_turned_off(void **state)
{
    SCOPED_SIM(sim, ONE);
    add(sim, "pause", 4);
    add(sim, "main", 4);
    sim_stop_controller(sim);
    sim_start_controller(sim, ONE_NODE "PartitionName=pause Nodes=ALL\n");
    cancel(sim, ALICE, "2");
    assert_string_equal(queue(sim), "1 R n1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_mode_does_what_it_says),
        cmocka_unit_test(requeues_for_preemption_never_hold_a_job),
        cmocka_unit_test(nobody_is_preempted_unless_that_lets_the_job_start),
        cmocka_unit_test(the_lowest_go_and_no_more_than_it_takes),
        cmocka_unit_test(the_youngest_goes_first_if_the_site_says_so),
        cmocka_unit_test(room_is_kept_through_a_grace_time_and_a_restart),
        cmocka_unit_test(preemptors_wait_side_by_side),
        cmocka_unit_test(a_preemptor_starts_on_every_node_that_was_promised),
        cmocka_unit_test(a_promise_ends_with_its_job_or_its_node),
        cmocka_unit_test(a_checkpoint_is_asked_for_and_found_again),
        cmocka_unit_test(the_users_signal_replaces_the_notice_if_the_site_says_so),
        cmocka_unit_test(the_exempt_time_shields_from_all_but_suspension),
        cmocka_unit_test(a_suspended_job_keeps_its_cores_from_its_equals),
        cmocka_unit_test(gpus_are_taken_only_from_jobs_that_end),
        cmocka_unit_test(licenses_are_reclaimed_only_if_the_site_says_so),
        cmocka_unit_test(components_make_way_together),
        cmocka_unit_test(components_preempt_together),
        cmocka_unit_test(a_qos_preempts_those_on_its_list_on_their_own_terms),
        cmocka_unit_test(a_job_is_not_hidden_behind_one_whose_qos_may_not_preempt),
        cmocka_unit_test(within_a_qos_the_higher_priority_preempts),
        cmocka_unit_test(jobs_on_one_core_take_turns),
        cmocka_unit_test(an_operator_takes_a_job_out_of_its_turns),
        cmocka_unit_test(jobs_are_booked_behind_one_that_is_suspended),
        cmocka_unit_test(a_suspended_job_resumes_after_preemption_is_turned_off),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
