/* Job ids, file name patterns and filters. */
#include "schemas/values/file_pattern.h"
#include "schemas/values/job_filter.h"
#include "schemas/values/job_name.h"

#include "tests/unit/schemas/fixtures/expect.h"

static const struct job plain = {
    .id = 17,
    .uid = 5,
    .user = "games",
    .restarts = 2,
    .state = JOB_STATE_RUNNING,
    .partition = "batch",
    .spec = &(const struct job_spec){ .name = "sim", .account = "physics", .output = "out" },
    .placement = &(const struct placement){ .nodes = "n[2-3]" },
};
static const struct job task = { .id = 21, .array_job_id = 20, .array_task_id = 13 };
static const struct job waiting = {
    .id = 20,
    .array_job_id = 20,
    .array_pending = "4-9",
    .array_throttle = 2,
    .partition = "batch,debug",
};
static const struct job component = { .id = 31, .het_job_id = 30, .het_offset = 1 };

static void references_read_back(void **state)
{
    static const char *const cases[][2] = {
        { "17", "17" },
        { "17_3", "17_3" },
        { "17_*", "17" },
        { "17_[1-4,9].0", "17_[1-4,9].0" },
        { "17_[4-9%2]", "17_[4-9]" },
        { "17+1.batch", "17+1.batch" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED_ARENA(arena);
        struct job_ref ref;
        struct error error;
        assert_int_equal(job_ref_parse(cases[i][0], &arena, &ref, &error), 0);
        assert_writes(cases[i][1], job_ref_format(&ref, &out));
    }
}

static void bad_references_are_refused(void **state)
{
    static const char *const cases[] = {
        "",    ",",     "0",     "x",        "4294967296",
        "17_", "17_[]", "17_[1", "17_[4-1]", "17_[0-999999999]",
        "17.", "17.x",  "17+",   "17 ",      "1,x",
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED_ARENA(arena);
        struct job_ref *refs;
        size_t count;
        struct error error;
        assert_int_equal(job_refs_parse(cases[i], &arena, &refs, &count, &error), -1);
        assert_int_equal(error.code, ERROR_CODE_JOB_ID);
    }
}

static void jobs_are_named_by_their_kind(void **state)
{
    assert_writes("17", job_id_format(&plain, &out));
    assert_writes("20_13", job_id_format(&task, &out));
    assert_writes("20_[4-9%2]", job_id_format(&waiting, &out));
    assert_writes("30+1", job_id_format(&component, &out));
}

static void patterns_are_filled_in(void **state)
{
    const struct pattern_values step = { &plain, 3, "n3", 1, 7 },
                                batch = { .job = &task, .step_id = STEP_BATCH };
    assert_writes("sim-games-n3-1-07-3-17.3-2",
                  file_pattern_expand("%x-%u-%N-%n-%2t-%s-%J-%r", &step, &out));
    assert_writes("17 4294967294 0000000017",
                  file_pattern_expand("%A %a %99999999999j", &step, &out));
    assert_writes("20_013 3 21 batch %N", file_pattern_expand("%A_%3a %b %J %s %N", &batch, &out));
    assert_writes("100% %j %z %4", file_pattern_expand("100%% %%j %z %4", &step, &out));
    assert_writes("%j-%j", file_pattern_expand("\\%j-%j\\", &step, &out));
    assert_true(file_pattern_is_per_node("a%j-%3t"));
    assert_false(file_pattern_is_per_node("a%j-%%t%"));
    assert_false(file_pattern_is_per_node("\\%t"));
}

static void streams_have_defaults(void **state)
{
    assert_string_equal(job_file_pattern(&plain, 0), "/dev/null");
    assert_string_equal(job_file_pattern(&plain, 2), "out");
    assert_string_equal(job_file_pattern(&task, 1), "slurm-%A_%a.out");
    assert_string_equal(job_file_pattern(&component, 2), "slurm-%j.out");
}

/* Lists the jobs above that the filter chooses, with their waiting tasks and any missing step 0. */
static void assert_chooses(struct job_filter filter, const char *ids, const char *expected)
{
    SCOPED_ARENA(arena);
    SCOPED_BUFFER(chosen);
    struct error error;
    struct job_ref *refs = NULL;
    if (ids)
        assert_int_equal(job_refs_parse(ids, &arena, &refs, &filter.jobs_count, &error), 0);
    filter.jobs = refs;
    OWNED(job_matcher_destroy) struct job_matcher *matcher = job_matcher_new(&filter, &error);
    assert_non_null(matcher);
    const struct job *const jobs[] = { &plain, &waiting, &task, &component };
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        if (!job_matcher_accepts(matcher, jobs[i]))
            continue;
        buffer_printf(&chosen, "%s%u", chosen.size ? " " : "", jobs[i]->id);
        if (jobs[i]->array_pending) {
            SCOPED_RANGES(tasks);
            job_matcher_pending_tasks(matcher, jobs[i], &tasks);
            buffer_add_char(&chosen, ':');
            ranges_format(&tasks, &chosen);
        }
        if (!job_matcher_accepts_step(matcher, jobs[i], 0))
            buffer_add_text(&chosen, "-step0");
    }
    assert_string_equal(buffer_text(&chosen), expected);
}

static void filters_choose_by_id(void **state)
{
    static const char *const cases[][2] = {
        { NULL, "17 20:4-9 21 31" },
        { "99,17,17", "17" },
        { "20", "20:4-9 21" },
        { "21", "21" },
        { "20_13", "21" },
        { "20_0,17_0,21_13", "" },
        { "20_9,20_[1-5,13],20_7.0", "20:4-5,7,9 21" },
        { "20_4,20", "20:4-9 21" },
        { "30", "31" },
        { "30+0", "" },
        { "30+1", "31" },
        { "17.batch", "17-step0" },
        { "17.batch,17.0", "17" },
        { "20_13.1,21", "21" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_chooses((struct job_filter){ 0 }, cases[i][0], cases[i][1]);
}

static void filters_choose_by_traits(void **state)
{
    const uint32_t uids[] = { 9, 5, 7 };
    const char *words[] = { "sim", "debug", "Physics" };
    const enum job_state pending = JOB_STATE_PENDING;
    assert_chooses((struct job_filter){ .uids = uids, .uids_count = 3 }, NULL, "17");
    assert_chooses((struct job_filter){ .uids = uids, .uids_count = 3 }, "21", "");
    assert_chooses((struct job_filter){ .other_uids = uids, .other_uids_count = 3 }, "17,21", "21");
    assert_chooses((struct job_filter){ .names = words, .names_count = 3 }, NULL, "17");
    assert_chooses((struct job_filter){ .accounts = words, .accounts_count = 3 }, NULL, "17");
    assert_chooses((struct job_filter){ .partitions = words, .partitions_count = 3 }, NULL,
                   "20:4-9");
    assert_chooses((struct job_filter){ .states = &pending, .states_count = 1 }, "17,21", "21");
    assert_chooses((struct job_filter){ .nodes = "n[3-9]" }, NULL, "17");
    assert_chooses((struct job_filter){ .nodes = "n1" }, NULL, "");
    struct error error;
    assert_null(job_matcher_new(&(struct job_filter){ .nodes = "n[" }, &error));
}

static void filters_take_long_lists(void **state)
{
    SCOPED_BUFFER(ids);
    for (unsigned i = 50000; i > 0; i--)
        buffer_printf(&ids, "20_%u,%u,", 2 * i + 1, 30 + i);
    assert_chooses((struct job_filter){ 0 }, buffer_text(&ids), "20:5,7,9 21 31");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(references_read_back),
        cmocka_unit_test(bad_references_are_refused),
        cmocka_unit_test(jobs_are_named_by_their_kind),
        cmocka_unit_test(patterns_are_filled_in),
        cmocka_unit_test(streams_have_defaults),
        cmocka_unit_test(filters_choose_by_id),
        cmocka_unit_test(filters_choose_by_traits),
        cmocka_unit_test(filters_take_long_lists),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
