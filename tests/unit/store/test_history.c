/* Which jobs sacct gets, in what pages, and at what cost. */
#include "tests/unit/store/fixtures/bench.h"

#include <inttypes.h>

static const struct placement somewhere = { .nodes = "n1" };

static struct job ran(uint64_t serial, uint32_t id, int64_t eligible, int64_t start, int64_t end,
                      enum job_state state)
{
    return (struct job){ .serial = serial,
                         .id = id,
                         .submit_time = eligible,
                         .eligible_time = eligible,
                         .start_time = start,
                         .end_time = end,
                         .state = state,
                         .placement = &somewhere };
}

static struct job_page page_of(struct bench *bench, const struct history_query *query)
{
    struct job_page page = { 0 };
    struct error error;
    int result =
        history_jobs(bench->reader, query, &(struct audience){ 0 }, &bench->arena, &page, &error);
    assert_string_equal(result < 0 ? error.message : "", "");
    return page;
}

/* The serials of the jobs, and of their steps after a dot. */
static const char *ask(struct bench *bench, struct job_filter filter, struct history_query query)
{
    SCOPED_BUFFER(text);
    query.filter = &filter;
    do {
        struct job_page page = page_of(bench, &query);
        for (size_t i = 0; i < page.jobs_count; i++)
            buffer_printf(&text, " %" PRIu64, page.jobs[i].serial);
        for (size_t i = 0; i < page.steps_count; i++)
            buffer_printf(&text, " .%" PRIu64, page.steps[i].serial);
        query.after = page.next;
    } while (query.after);
    return arena_strdup(&bench->arena, buffer_text(&text) + (text.size > 0));
}

#define ALL ((struct job_filter){ 0 })
#define NAMED(...) \
    ((struct job_filter){ .jobs = &(struct job_ref){ __VA_ARGS__ }, .jobs_count = 1 })
#define IN_STATE(state) \
    ((struct job_filter){ .states = &(enum job_state){ JOB_STATE_##state }, .states_count = 1 })
#define WINDOW(from, to) ((struct history_query){ .since = (from), .until = (to) })
#define EVER WINDOW(0, 0)

static void the_window_chooses_as_sacct_s_manual_says(void **state)
{
    struct bench *bench = *state;
    bench_put_job(bench, ran(1, 1, 100, 100, 200, JOB_STATE_COMPLETED));
    bench_put_job(bench, ran(2, 2, 110, 200, 300, JOB_STATE_FAILED));
    bench_put_job(bench, ran(3, 3, 120, 300, 350, JOB_STATE_RUNNING)); /* 350 is its limit */
    bench_put_job(bench, (struct job){ .serial = 4, .id = 4, .submit_time = 130 }); /* held */
    bench_put_job(bench, (struct job){ .serial = 5, .id = 5, .eligible_time = 900 });
    bench_put_job(bench, (struct job){ .serial = 6,
                                       .id = 6,
                                       .eligible_time = 140,
                                       .start_time = 160,
                                       .end_time = 160,
                                       .state = JOB_STATE_CANCELLED });
    bench_commit(bench);

    assert_string_equal(ask(bench, ALL, EVER), "1 2 3 5 6");
    assert_string_equal(ask(bench, ALL, WINDOW(0, 110)), "1 2");
    assert_string_equal(ask(bench, ALL, WINDOW(200, 500)), "1 2 3");
    assert_string_equal(ask(bench, ALL, WINDOW(400, 500)), "3");
    assert_string_equal(ask(bench, NAMED(.id = 4), WINDOW(0, 500)), "4");
    assert_string_equal(ask(bench, NAMED(.id = 5), WINDOW(0, 500)), "5");
    assert_string_equal(ask(bench, NAMED(.id = 1), WINDOW(201, 500)), "");

    assert_string_equal(ask(bench, IN_STATE(PENDING), WINDOW(150, 150)), "2 3 6");
    assert_string_equal(ask(bench, IN_STATE(PENDING), WINDOW(250, 1000)), "3 5");
    assert_string_equal(ask(bench, IN_STATE(RUNNING), WINDOW(150, 250)), "1 2");
    assert_string_equal(ask(bench, IN_STATE(RUNNING), WINDOW(300, 300)), "3");
    assert_string_equal(ask(bench, IN_STATE(FAILED), WINDOW(0, 299)), "");
    assert_string_equal(ask(bench, IN_STATE(FAILED), WINDOW(0, 300)), "2");
}

static void the_newest_of_an_id_hides_the_others(void **state)
{
    struct bench *bench = *state;
    bench_put_job(bench, ran(1, 7, 100, 100, 200, JOB_STATE_COMPLETED));
    bench_put_job(bench, ran(2, 7, 500, 500, 600, JOB_STATE_NODE_FAIL));
    bench_put_job(bench, ran(3, 7, 600, 600, 700, JOB_STATE_COMPLETED));
    bench_commit(bench);
    assert_string_equal(ask(bench, NAMED(.id = 7), EVER), "3");
    assert_string_equal(ask(bench, ALL, EVER), "3");
    assert_string_equal(ask(bench, ALL, WINDOW(0, 300)), "1");
    assert_string_equal(ask(bench, IN_STATE(NODE_FAIL), EVER), "2");
    assert_string_equal(ask(bench, NAMED(.id = 7), (struct history_query){ .duplicates = true }),
                        "1 2 3");
}

static void arrays_and_steps_are_found_by_name(void **state)
{
    struct bench *bench = *state;
    bench_put_job(
        bench, (struct job){ .serial = 1, .id = 10, .array_job_id = 10, .array_pending = "2-9" });
    bench_put_job(bench,
                  (struct job){ .serial = 2, .id = 11, .array_job_id = 10, .array_task_id = 0 });
    bench_put_job(bench,
                  (struct job){ .serial = 3, .id = 12, .array_job_id = 10, .array_task_id = 1 });
    for (uint32_t id = 0; id < 2; id++)
        store_put(bench->store, TABLE_STEPS, 4 + id,
                  &(struct step){ .serial = 4 + id, .job_serial = 3, .id = id });
    bench_commit(bench);

    struct history_query with_steps = { .steps = true };
    assert_string_equal(ask(bench, NAMED(.id = 10), EVER), "1 2 3");
    assert_string_equal(ask(bench, NAMED(.id = 11), with_steps), "2");
    assert_string_equal(ask(bench, NAMED(.id = 10, .tasks = "5"), with_steps), "1");
    assert_string_equal(ask(bench, NAMED(.id = 10, .tasks = "1"), with_steps), "3 .4 .5");
    assert_string_equal(ask(bench, NAMED(.id = 12, .has_step = true, .step_id = 1), with_steps),
                        "3 .5");
    assert_string_equal(ask(bench, ALL, (struct history_query){ .after = UINT64_MAX }), "");
}

static void an_id_that_is_given_out_again_no_longer_names_its_old_array(void **state)
{
    struct bench *bench = *state;
    struct job leader = { .serial = 1, .id = 10, .array_job_id = 10, .array_task_id = 1 };
    bench_put_job(bench, leader);
    bench_put_job(bench, (struct job){ .serial = 2, .id = 11, .array_job_id = 10 });
    leader.serial = 3;
    leader.restarts = 1;
    bench_put_job(bench, leader);
    bench_commit(bench);
    assert_string_equal(ask(bench, NAMED(.id = 10), EVER), "2 3");

    bench_put_job(bench, (struct job){ .serial = 4, .id = 10, .submit_time = 500 });
    bench_commit(bench);
    assert_string_equal(ask(bench, NAMED(.id = 10), EVER), "4");
    assert_string_equal(ask(bench, NAMED(.id = 11), EVER), "2");
    assert_string_equal(ask(bench, NAMED(.id = 10), WINDOW(0, 499)), "2 3");
}

static void assert_pages_count_up_to(struct bench *bench, struct job_filter filter, uint64_t last)
{
    struct history_query query = { .filter = &filter };
    uint64_t expected = 1;
    do {
        SCOPED_BUFFER(encoded);
        struct job_page page = page_of(bench, &query);
        wire_encode(&job_page_type, &page, &encoded);
        assert_true(page.jobs_count <= MAX_PAGE && encoded.size < 2 * HISTORY_PAGE_BYTES);
        for (size_t i = 0; i < page.jobs_count; i++)
            assert_int_equal(page.jobs[i].serial, expected++);
        query.after = page.next;
    } while (query.after);
    assert_int_equal(expected, last + 1);
}

static void pages_are_bounded_and_lose_nothing(void **state)
{
    enum { JOBS = 13000 };
    struct bench *bench = *state;
    struct job_ref *refs = ARENA_NEW(&bench->arena, struct job_ref, JOBS);
    char *comment = memset(arena_alloc(&bench->arena, 1, MAX_TEXT), 'x', MAX_TEXT - 1);
    for (uint32_t id = 1; id <= JOBS; id++) {
        refs[JOBS - id].id = id;
        bench_put_job(bench, (struct job){ .serial = id,
                                           .id = id,
                                           .eligible_time = 1,
                                           .array_job_id = 1,
                                           .array_task_id = id,
                                           .admin_comment = id <= 50 ? comment : NULL });
    }
    bench_commit(bench);
    assert_pages_count_up_to(bench, ALL, JOBS);
    assert_pages_count_up_to(bench, NAMED(.id = 1), JOBS);
    assert_pages_count_up_to(bench, (struct job_filter){ .jobs = refs, .jobs_count = JOBS }, JOBS);
    assert_string_equal(ask(bench, NAMED(.id = 1, .tasks = "12999"), EVER), "12999");
}

static int count_instruction(void *count)
{
    ++*(unsigned *)count;
    return 0;
}

static void ignore_row(void *context, enum table table, uint64_t key, const void *record)
{
}

/* The cost is counted in SQLite's instructions, of which reading a row takes several. */
static void old_history_is_not_read(void **state)
{
    enum { JOBS = 30000 };
    struct bench *bench = *state;
    for (uint32_t id = 1; id <= JOBS; id++) {
        bench_put_job(bench,
                      ran(id, id, id, id, id, id == 1 ? JOB_STATE_RUNNING : JOB_STATE_FAILED));
        store_put(
            bench->store, TABLE_STEPS, JOBS + id,
            &(struct step){ .serial = JOBS + id, .job_serial = id, .state = JOB_STATE_FAILED });
    }
    bench_commit(bench);

    unsigned instructions = 0;
    uint64_t newest;
    struct error error;
    struct job_script script;
    sqlite3_progress_handler(database_handle(bench->reader), 1, count_instruction, &instructions);
    assert_string_equal(ask(bench, NAMED(.id = 777), (struct history_query){ .steps = true }),
                        "777 .30777");
    assert_string_equal(ask(bench, ALL, WINDOW(JOBS, 0)), "1 30000");
    assert_int_equal(
        history_script(bench->reader,
                       &(struct job_script_query){ .job = &(struct job_ref){ .id = JOBS + 1 } },
                       &(struct sender){ 0 }, &bench->arena, &script, &error),
        -1);
    struct restorer restorer = { .row = ignore_row, .ended_since = JOBS };
    assert_int_equal(restore(bench->reader, &restorer, &newest, &error), 0);
    assert_in_range(instructions, 1, JOBS / 10);
}

static const char *script_for(struct bench *bench, uint32_t id, uint32_t uid, unsigned roles)
{
    struct job_script reply;
    struct error error;
    if (history_script(
            bench->reader, &(struct job_script_query){ .job = &(struct job_ref){ .id = id } },
            &(struct sender){ .roles = roles, .uid = uid }, &bench->arena, &reply, &error) < 0)
        return arena_strdup(&bench->arena, error.message);
    return arena_strndup(&bench->arena, (const char *)reply.script.data, reply.script.size);
}

static void a_script_is_for_its_owner_and_operators(void **state)
{
    struct bench *bench = *state;
    const char *scripts[] = { "old", "new" };
    for (uint32_t i = 0; i < COUNT_OF(scripts); i++) {
        struct hash hash = hash_of(bytes_of_text(scripts[i]));
        store_put_content(bench->store, hash_bytes(&hash), bytes_of_text(scripts[i]));
        bench_put_job(bench, (struct job){ .serial = i + 1,
                                           .id = 1,
                                           .uid = 100 + i,
                                           .script_hash = hash_bytes(&hash),
                                           .command_hash = hash_bytes(&hash) });
    }
    bench_put_job(bench, (struct job){ .serial = 3, .id = 2, .uid = 100 });
    bench_commit(bench);

    assert_string_equal(script_for(bench, 1, 101, ROLE_USER), "new");
    assert_string_equal(script_for(bench, 1, 5, ROLE_USER | ROLE_OPERATOR), "new");
    assert_contains(script_for(bench, 1, 100, ROLE_USER), "permission denied");
    assert_contains(script_for(bench, 1, 0, ROLE_USER), "permission denied");
    assert_contains(script_for(bench, 2, 100, ROLE_USER), "has no script");
    assert_contains(script_for(bench, 3, 100, ROLE_USER), "Invalid job id");

    struct job_page page = page_of(bench, &(struct history_query){ .filter = &NAMED(.id = 1) });
    assert_int_equal(page.jobs_count, 1);
    assert_int_equal(page.jobs[0].script_hash.size + page.jobs[0].command_hash.size, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BENCH_TEST(the_window_chooses_as_sacct_s_manual_says),
        BENCH_TEST(the_newest_of_an_id_hides_the_others),
        BENCH_TEST(arrays_and_steps_are_found_by_name),
        BENCH_TEST(an_id_that_is_given_out_again_no_longer_names_its_old_array),
        BENCH_TEST(pages_are_bounded_and_lose_nothing),
        BENCH_TEST(old_history_is_not_read),
        BENCH_TEST(a_script_is_for_its_owner_and_operators),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
