/* The limits on what one user can have the core hold or do at once. */
#include "controller/core/burdens.h"
#include "controller/core/jobs/runs.h"
#include "schemas/wire/wire.h"
#include "tests/unit/core/fixtures/clusters.h"
#include "tests/unit/core/fixtures/sim.h"

enum { CAROL = 1003 };

static const char *long_text(struct sim *sim, size_t length)
{
    return memset(arena_alloc(&sim->arena, length + 1, 1), 'x', length);
}

/* Without the rounds that sim_send lets follow. */
static uint64_t begin(struct sim *sim, uint32_t uid, const struct wire_type *type, const void *body)
{
    struct request request = { .type = type,
                               .body = body,
                               .sender = { .roles = ROLE_USER, .uid = uid },
                               .asker = { .uid = uid, .token = ++sim->last_token } };
    core_handle(sim->core, sim->core->now, &request);
    return request.asker.token;
}

static void a_full_queue_still_takes_a_few_jobs_of_others(void **state)
{
    SCOPED_SIM(sim, ONE_NODE "MaxJobCount=2000\nMaxArraySize=3000\n");
    submit(sim, ALICE, SPEC(.hold = HOLD_USER, .array = "1-2000"));
    sim_restart_controller(sim);
    assert_int_equal(refusal(sim, ALICE, SPEC(.hold = HOLD_USER))->code, ERROR_CODE_OVERLOADED);
    submit(sim, BOB, SPEC(.hold = HOLD_USER, .array = "1-2"));
    assert_int_equal(refusal(sim, BOB, SPEC(.hold = HOLD_USER))->code, ERROR_CODE_OVERLOADED);
    sim->core->job_count += 18; /* of nine more like him */
    assert_int_equal(refusal(sim, ROOT, SPEC(.hold = HOLD_USER))->code, ERROR_CODE_OVERLOADED);
    sim->core->job_count -= 18;
    cancel(sim, ALICE, "1");
    submit(sim, ALICE, SPEC(.hold = HOLD_USER, .array = "1-1998"));
}

static void a_site_may_lower_the_limits_on_scripts_and_arrays(void **state)
{
    SCOPED_SIM(sim, ONE_NODE "SchedulerParameters=max_script_size=10,max_array_tasks=3\n");
    assert_int_equal(sim->settings->warning_count, 0);
    submit(sim, ALICE, SPEC(.array = "1,500,1000"));
    assert_non_null(strstr(refusal(sim, ALICE, SPEC(.array = "1-4"))->message, "max_array_tasks"));
    struct job_submit larger = { .spec = SPEC(.nice = 0),
                                 .script = bytes_of_text("#!/bin/sh\n\n") };
    assert_non_null(
        strstr(sim_refusal(sim, ALICE, &job_submit_type, &larger)->message, "max_script_size"));
}

static void long_options_count_against_their_owner(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    const uint64_t *total = &sim->core->burdens.totals[BURDEN_LARGE_JOBS];
    const struct job_spec *large = SPEC(.hold = HOLD_USER, .comment = long_text(sim, MAX_TEXT));
    submit(sim, ALICE, SPEC(.hold = HOLD_USER));
    assert_int_equal(*total, 0);
    submit(sim, ALICE, large);
    assert_in_range(*total, MAX_TEXT - 4096, MAX_TEXT);

    burden_change(sim->core, ALICE, BURDEN_LARGE_JOBS, 768 << 20);
    assert_int_equal(refusal(sim, ALICE, large)->code, ERROR_CODE_OVERLOADED);
    assert_int_equal(update(sim, ALICE, "1", WIRE_TAG(job_spec, comment), large)->changed, 0);
    submit(sim, ALICE, SPEC(.hold = HOLD_USER));
    submit(sim, BOB, large);
    burden_change(sim->core, ALICE, BURDEN_LARGE_JOBS, -(768 << 20));

    cancel(sim, ROOT, "1,2,3,4");
    sim_run_until(sim, 1000);
    assert_int_equal(*total, 0);
}

static void all_components_must_fit_one_credential(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    const char *text = long_text(sim, MAX_TEXT);
    struct job_submit request = submission(SPEC(.command = text, .memory_bind = text));
    request.components = ARENA_NEW(&sim->arena, struct job_spec, MAX_COMPONENTS);
    request.components_count = MAX_COMPONENTS - 1;
    assert_non_null(
        strstr(sim_refusal(sim, ALICE, &job_submit_type, &request)->message, "bytes of options"));
}

static void one_users_waits_leave_room_for_anothers(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    struct job_await await = { .job_id = submit(sim, ALICE, SPEC(.hold = HOLD_USER)) };
    assert_null(sim_reply(sim, sim_send(sim, BOB, &job_await_type, &await, 0)));
    uint64_t one = sim->core->burdens.totals[BURDEN_WAITERS];
    assert_in_range(one, 1024, 2048);
    burden_change(sim->core, BOB, BURDEN_WAITERS, 384 << 20);
    assert_int_equal(sim_refusal(sim, BOB, &job_await_type, &await)->code, ERROR_CODE_OVERLOADED);
    assert_null(sim_reply(sim, sim_send(sim, CAROL, &job_await_type, &await, 0)));
    cancel(sim, ALICE, "1");
    assert_int_equal(sim->core->burdens.totals[BURDEN_WAITERS], 384 << 20);
}

static struct job_filter repeated(struct sim *sim, struct job_ref ref, size_t count)
{
    struct job_ref *refs = ARENA_NEW(&sim->arena, struct job_ref, count);
    for (size_t i = 0; i < count; i++)
        refs[i] = ref;
    return (struct job_filter){ .jobs = refs, .jobs_count = count };
}

static void a_long_list_of_jobs_is_changed_in_slices_and_users_take_turns(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    submit(sim, ALICE, SPEC(.hold = HOLD_USER));
    submit(sim, BOB, SPEC(.hold = HOLD_USER));
    struct job_filter hers = repeated(sim, (struct job_ref){ .id = 1 }, 1000);
    struct job_filter his = repeated(sim, (struct job_ref){ .id = 2 }, 1000);
    uint64_t last = 0;
    for (int i = 0; i < 5; i++)
        last = begin(sim, ALICE, &job_hold_type,
                     &(struct job_hold){ .filter = &hers, .hold = HOLD_USER });
    uint64_t token =
        begin(sim, BOB, &job_hold_type, &(struct job_hold){ .filter = &his, .hold = HOLD_USER });
    assert_null(sim_reply(sim, token));
    for (int round = 0; round < 4; round++)
        core_advance(sim->core, sim->core->now);
    assert_non_null(sim_reply(sim, token));
    assert_null(sim_reply(sim, last));
    sim_settle(sim);
    assert_int_equal(((const struct job_results *)sim_reply(sim, last)->body)->changed, 1000);
    assert_int_equal(sim->core->burdens.totals[BURDEN_SWEEPS], 0);
}

static void a_user_has_so_many_changes_under_way(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    submit(sim, ALICE, SPEC(.hold = HOLD_USER));
    struct job_filter filter = repeated(sim, (struct job_ref){ .id = 1 }, 1000);
    struct job_hold slow = { .filter = &filter, .hold = HOLD_USER };
    for (int i = 0; i < 256; i++)
        assert_null(sim_reply(sim, begin(sim, ALICE, &job_hold_type, &slow)));
    const struct reply *refused = sim_reply(sim, begin(sim, ALICE, &job_hold_type, &slow));
    assert_non_null(refused);
    assert_ptr_equal(refused->type, &failure_type);
    assert_non_null(strstr(((const struct failure *)refused->body)->message, "256 changes"));
    assert_null(sim_reply(sim, begin(sim, BOB, &job_hold_type, &slow)));
    while (core_is_sweeping(sim->core))
        core_advance(sim->core, sim->core->now);
    assert_null(sim_reply(sim, begin(sim, ALICE, &job_hold_type, &slow)));
}

static void a_task_that_starts_between_two_slices_is_still_cancelled(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    submit(sim, BOB, SPEC(.tasks = 4));
    submit(sim, ALICE, SPEC(.tasks = 4, .array = "1-300"));
    hold(sim, ALICE, "2_[101-200]", HOLD_USER);
    hold(sim, ALICE, "2_[201-300]", HOLD_USER);
    hold(sim, ALICE, "2_[1-100]", HOLD_USER);
    hold(sim, ALICE, "2_[201-300]", HOLD_NONE);
    /* Indices with a step take a slice for each bundle, and the one that can start is the last. */
    begin(sim, ALICE, &job_signal_type,
          &(struct job_signal){ .filter = named(sim, "2_[1-300:1]") });
    begin(sim, BOB, &job_signal_type, &(struct job_signal){ .filter = named(sim, "1") });
    for (size_t i = 0; i < sim->node_count; i++)
        while (fake_node_work(sim, &sim->nodes[i]))
            continue;
    sim_run_until(sim, 100);
    assert_string_equal(queue(sim), "");
    assert_int_equal(sim->started_count, 2);
}

static void a_filter_cannot_name_tasks_without_end(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    struct job_filter filter =
        repeated(sim, (struct job_ref){ .id = 1, .tasks = "1-4000000" }, 1000);
    const struct failure *failure =
        sim_refusal(sim, BOB, &job_query_type, &(struct job_query){ .filter = &filter });
    assert_non_null(strstr(failure->message, "name whole arrays"));
}

/* The simulator does not decode requests, so this stands for any text that the core builds. */
static void a_record_with_an_overlong_text_is_still_read(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    submit(sim, ALICE, SPEC(.hold = HOLD_USER, .name = long_text(sim, MAX_NAME + 1)));
    assert_int_equal(strlen(run_load(sim->core, run_by_id(sim->core, 1))->spec->name),
                     MAX_NAME + 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_queue_still_takes_a_few_jobs_of_others),
        cmocka_unit_test(a_site_may_lower_the_limits_on_scripts_and_arrays),
        cmocka_unit_test(long_options_count_against_their_owner),
        cmocka_unit_test(all_components_must_fit_one_credential),
        cmocka_unit_test(one_users_waits_leave_room_for_anothers),
        cmocka_unit_test(a_long_list_of_jobs_is_changed_in_slices_and_users_take_turns),
        cmocka_unit_test(a_user_has_so_many_changes_under_way),
        cmocka_unit_test(a_task_that_starts_between_two_slices_is_still_cancelled),
        cmocka_unit_test(a_filter_cannot_name_tasks_without_end),
        cmocka_unit_test(a_record_with_an_overlong_text_is_still_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
