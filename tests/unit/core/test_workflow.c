/* Requeues, deadlines, licenses and mail. */
#include "schemas/values/mail_types.h"
#include "tests/unit/core/fixtures/clusters.h"
#include "tests/unit/core/fixtures/sim.h"

static void a_requeued_job_waits_until_its_last_run_is_gone(void **state)
{
    SCOPED_SIM(sim, TWO_NODES);
    submit(sim, ALICE, SPEC());
    sim->nodes[0].is_slow = true;
    requeue(sim, "1", false);
    assert_int_equal(requeue(sim, "1", true)->failures[0].code, ERROR_CODE_JOB_PENDING);
    cancel(sim, ALICE, "1");
    requeue(sim, "1", false);
    sim_restart_controller(sim);
    assert_int_equal(sim->started_count, 1);
    sim->nodes[0].is_slow = false;
    sim_run_until(sim, 3);
    assert_string_equal(queue(sim), "1 R n1");
    assert_int_equal(show(sim, 1)->restarts, 2);
}

static void some_jobs_are_not_requeued(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    submit(sim, ALICE, SPEC(.requeue = CHOICE_NO));
    submit(sim, ALICE, ALLOCATION());
    submit(sim, BOB, SPEC());
    const struct job_results *results = requeue(sim, "1,2,3,4", false);
    const enum error_code codes[] = { ERROR_CODE_REQUEUE_DISABLED, ERROR_CODE_BATCH_ONLY,
                                      ERROR_CODE_DENIED, ERROR_CODE_JOB_ID };
    assert_int_equal(results->failures_count, COUNT_OF(codes));
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        assert_int_equal(results->failures[i].code, codes[i]);
}

static void exit_codes_requeue_and_hold(void **state)
{
    SCOPED_SIM(sim, ONE_NODE "RequeueExit=1-3\nRequeueExitHold=9\nMaxBatchRequeue=2\n");
    submit(sim, ALICE, SPEC(.command = "1", .wckey = "2"));
    submit(sim, ALICE, SPEC(.command = "10", .wckey = "9"));
    submit(sim, ALICE, SPEC(.command = "60", .wckey = "2"));
    submit(sim, ALICE, SPEC(.command = "1", .wckey = "2", .requeue = CHOICE_NO));
    sim_run_until(sim, 600);
    sim_restart_controller(sim);
    assert_string_equal(queue(sim), "1 PD JobHoldMaxRequeue; 2 SE JobHeldUser; 3 R n1");
    assert_int_equal(show(sim, 1)->restarts, 3);
    assert_int_equal(show(sim, 2)->wait_status, 9 << 8);
    assert_int_equal(show(sim, 3)->restarts, 10);
    assert_int_equal(sim_stored_job(sim, 4)->state, JOB_STATE_FAILED);
    assert_int_equal(hold(sim, ALICE, "1,2", HOLD_NONE)->failures[0].code, ERROR_CODE_DENIED);
    hold(sim, ROOT, "1", HOLD_NONE);
    assert_string_equal(queue(sim), "1 R n1; 2 R n1; 3 R n1");
    assert_int_equal(show(sim, 2)->wait_status, 0);
}

static void a_deadline_drops_a_job_or_shortens_it(void **state)
{
    const int64_t deadline = SIM_EPOCH + 1800;
    SCOPED_SIM(sim, ONE_NODE);
    assert_int_equal(refusal(sim, ALICE, SPEC(.time_limit = 31, .deadline = deadline))->code,
                     ERROR_CODE_TIME_LIMIT);
    assert_int_equal(refusal(sim, ALICE, SPEC(.time_limit = 1, .time_min = 2))->code,
                     ERROR_CODE_TIME_MIN);
    submit(sim, ALICE, SPEC(.tasks = 4, .command = "900"));
    submit(sim, ALICE, SPEC(.time_limit = 20, .deadline = deadline, .array = "1-3"));
    submit(sim, ALICE, SPEC(.time_limit = 60, .time_min = 5, .deadline = deadline));
    submit(sim, ALICE, SPEC(.deadline = deadline));
    sim_restart_controller(sim);
    sim_run_until(sim, 700);
    assert_int_equal(sim_stored_job(sim, 2)->state, JOB_STATE_DEADLINE);
    assert_int_equal(sim_stored_job(sim, 2)->end_time, SIM_EPOCH + 601);
    sim_run_until(sim, 900);
    assert_int_equal(show(sim, 3)->time_limit, 15);
    assert_int_equal(show(sim, 4)->end_time, deadline);
}

static void time_min_fits_a_job_into_its_partition(void **state)
{
    SCOPED_SIM(sim, POLICY NODES("1") "PartitionName=p Nodes=ALL Default=YES MaxTime=30\n");
    submit(sim, ALICE, SPEC(.time_limit = 60, .time_min = 10));
    submit(sim, ALICE, SPEC(.time_limit = 60, .time_min = 40));
    assert_string_equal(queue(sim), "1 R n1; 2 PD PartitionTimeLimit");
    assert_int_equal(show(sim, 1)->time_limit, 30);
}

static void a_job_that_waits_for_licenses_blocks_no_node_and_does_not_starve(void **state)
{
    SCOPED_SIM(sim, ONE_NODE "Licenses=a:2,b\n");
    submit(sim, ALICE, SPEC(.licenses = "a", .command = "10"));
    submit(sim, ALICE, SPEC(.licenses = "a,a"));
    submit(sim, ALICE, SPEC(.licenses = "a:1"));
    submit(sim, ALICE, SPEC(.licenses = "b"));
    sim_restart_controller(sim);
    assert_string_equal(queue(sim), "1 R n1; 2 PD Licenses; 3 PD Licenses; 4 R n1");
    sim_run_until(sim, 10);
    assert_string_equal(queue(sim), "2 R n1; 3 PD Licenses; 4 R n1");
    const char *refused[] = { "a:3", "c", "a:x", ":1", "a:2,a" };
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_int_equal(refusal(sim, ALICE, SPEC(.licenses = refused[i]))->code,
                         ERROR_CODE_LICENSES);

    sim_stop_controller(sim);
    sim_start_controller(sim, ONE_NODE "Licenses=b\n");
    cancel(sim, ALICE, "2");
    assert_string_equal(queue(sim), "3 PD Licenses; 4 R n1");
}

static void a_job_in_a_full_partition_keeps_its_claim_on_a_license(void **state)
{
    SCOPED_SIM(sim, TWO_NODES "Licenses=a\nPartitionName=side Nodes=n1\n");
    submit(sim, ALICE, SPEC(.partition = "side", .tasks = 4, .command = "10"));
    submit(sim, ALICE, SPEC(.partition = "side", .licenses = "a"));
    submit(sim, ALICE, SPEC(.licenses = "a"));
    assert_string_equal(queue(sim), "1 R n1; 2 PD Resources; 3 PD Licenses");
    cancel(sim, ALICE, "2");
    assert_string_equal(queue(sim), "1 R n1; 3 R n2");
}

#define MAILED(types, ...) \
    SPEC(.name = "j", .mail_user = "ann", .mail_types = mail_types(types), __VA_ARGS__)

static uint32_t mail_types(const char *text)
{
    uint32_t types = 0;
    struct error error;
    assert_int_equal(mail_types_parse(text, &types, &error), 0);
    return types;
}

static void each_occasion_is_mailed_once(void **state)
{
    SCOPED_SIM(sim, ONE_NODE "MailDomain=example.org\n");
    submit(sim, ALICE, MAILED("all,time_limit,time_limit_50,time_limit_90", .time_limit = 10));
    submit(sim, ALICE, MAILED("ALL", .dependency = "afterok:1"));
    sim_run_until(sim, 5);
    requeue(sim, "1", false);
    sim_run_until(sim, 400);
    sim_restart_controller(sim);
    sim_run_until(sim, 700);
    sim_restart_controller(sim);
    assert_string_equal(
        buffer_text(&sim->mail),
        "0s ann@example.org: Slurm Job_id=1 Name=j Began, Queued time 00:00:00\n"
        "5s ann@example.org: Slurm Job_id=1 Name=j Requeued, Run time 00:00:05\n"
        "8s ann@example.org: Slurm Job_id=1 Name=j Began, Queued time 00:00:03\n"
        "308s ann@example.org: Slurm Job_id=1 Name=j Reached 50% of time limit, Run time 00:05:00\n"
        "548s ann@example.org: Slurm Job_id=1 Name=j Reached 90% of time limit, Run time 00:09:00\n"
        "608s ann@example.org: Slurm Job_id=1 Name=j Reached time limit, Run time 00:10:00\n"
        "608s ann@example.org: Slurm Job_id=1 Name=j Failed, Run time 00:10:00, TIMEOUT, ExitCode "
        "0\n"
        "608s ann@example.org: Slurm Job_id=2 Name=j Invalid dependency\n");
}

static void an_array_is_mailed_as_a_whole_or_by_task(void **state)
{
    SCOPED_SIM(sim, ONE_NODE "MinJobAge=1\n");
    submit(sim, ALICE, MAILED("ALL", .array = "1-3%1", .command = "10"));
    update(sim, ALICE, "1_2", WIRE_TAG(job_spec, wckey), SPEC(.wckey = "3"));
    sim_run_until(sim, 25);
    sim_restart_controller(sim);
    sim_run_until(sim, 40);
    submit(sim, ALICE, MAILED("END,ARRAY_TASKS", .array = "7", .command = "1"));
    sim_run_until(sim, 41);
    assert_string_equal(
        buffer_text(&sim->mail),
        "0s ann: Slurm Array Summary Job_id=1_* (1) Name=j Began\n"
        "30s ann: Slurm Array Summary Job_id=1_* (1) Name=j Failed, Mixed, ExitCode [0-3]\n"
        "41s ann: Slurm Array Task Job_id=4_7 (4) Name=j Ended, Run time 00:00:01, COMPLETED, "
        "ExitCode 0\n");
}

static void an_address_cannot_be_an_option_a_file_or_a_command(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    const char *addresses[] = { "-a", "/tmp/x", "|id", "+box", "a,-b", "a b", "a\nb", "<you>" };
    for (size_t i = 0; i < COUNT_OF(addresses); i++) {
        struct job_submit request = submission(
            SPEC(.mail_user = addresses[i], .mail_types = mail_types("ALL"), .command = "1"));
        const struct job_submitted *reply = sim_ask(sim, ALICE, &job_submit_type, &request);
        assert_non_null(strstr(reply->warnings[0], "no mail"));
    }
    sim_run_until(sim, 5);
    assert_string_equal(queue(sim), "");
    assert_int_equal(sim->mail.size, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_requeued_job_waits_until_its_last_run_is_gone),
        cmocka_unit_test(some_jobs_are_not_requeued),
        cmocka_unit_test(exit_codes_requeue_and_hold),
        cmocka_unit_test(a_deadline_drops_a_job_or_shortens_it),
        cmocka_unit_test(time_min_fits_a_job_into_its_partition),
        cmocka_unit_test(a_job_that_waits_for_licenses_blocks_no_node_and_does_not_starve),
        cmocka_unit_test(a_job_in_a_full_partition_keeps_its_claim_on_a_license),
        cmocka_unit_test(each_occasion_is_mailed_once),
        cmocka_unit_test(an_array_is_mailed_as_a_whole_or_by_task),
        cmocka_unit_test(an_address_cannot_be_an_option_a_file_or_a_command),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
