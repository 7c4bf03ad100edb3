/* The text that srun reads and writes itself: labels, exit messages and --multi-prog files. */
#include "cli/launch/exits.h"
#include "cli/launch/labels.h"
#include "cli/launch/programs.h"

#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/wait.h>

#include <cmocka.h>

static void no_labelled_line_has_two_authors(void **state)
{
    SCOPED_BUFFER(out);
    struct labeller labeller = labeller_for(11);
    labeller_add(&labeller, 3, bytes_of_text("one\n\ntw"), &out);
    labeller_add(&labeller, 3, bytes_of_text("o\nthr"), &out);
    labeller_add(&labeller, 10, bytes_of_text("other"), &out);
    labeller_end_line(&labeller, &out);
    labeller_end_line(&labeller, &out);
    assert_string_equal(buffer_text(&out), " 3: one\n 3: \n 3: two\n 3: thr\n10: other\n");
}

static void collect(void *context, uint32_t node, const char *text)
{
    buffer_printf(context, "%u %s\n", node, text);
}

static void failures_are_grouped_by_node_and_fate(void **state)
{
    const uint32_t three = W_EXITCODE(3, 0);
    const struct task_failure all[] = {
        { 1, three, 9 }, { 0, three, 4 }, { 0, SIGKILL, 3 }, { 0, three, 1 }, { 0, three, 0 },
    };
    SCOPED_BUFFER(out);
    struct task_failures failures = { 0 };
    for (size_t i = 0; i < COUNT_OF(all); i++)
        task_failures_add(&failures, all[i]);
    task_failures_tell(&failures, collect, &out);
    task_failures_tell(&failures, collect, &out);
    assert_string_equal(buffer_text(&out), "0 task 3: Killed\n"
                                           "0 tasks 0-1,4: Exited with exit code 3\n"
                                           "1 task 9: Exited with exit code 3\n");
}

static void programs_get_their_ranks_and_the_extra_words(void **state)
{
    SCOPED_ARENA(arena);
    struct step_command command = { 0 };
    struct error error;
    struct word_list extra = { (const char *[]){ "more" }, 1 };
    assert_int_equal(programs_parse("# x\n\n0,2 a 'b c' #d\n1 e", extra, &arena, &command, &error),
                     0);
    assert_int_equal(command.programs_count, 2);
    assert_int_equal(command.programs[0].argv_count, 4);
    assert_string_equal(command.programs[0].argv[1], "b c");
    assert_string_equal(command.programs[1].argv[1], "more");
    assert_int_equal(programs_task_count(&command), 3);
    assert_int_equal(programs_check(&command, 3, &error), 0);
}

static void each_rank_needs_exactly_one_program(void **state)
{
    static const char *const cases[][2] = {
        { "", "no program" },
        { "0\n", "line 1: write the ranks" },
        { "0 a\nx b\n", "line 2: invalid task ranks" },
        { "* a\n0 b\n", "must be the last" },
        { "0 a\n", "rank 1" },
        { "0-1 a\n1 b\n", "task 1 is given two" },
        { "0-2 a\n", "Invalid task id 2" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED_ARENA(arena);
        struct step_command command = { 0 };
        struct error error;
        assert_true(programs_parse(cases[i][0], (struct word_list){ 0 }, &arena, &command, &error) <
                        0 ||
                    programs_check(&command, 2, &error) < 0);
        assert_non_null(strstr(error.message, cases[i][1]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_labelled_line_has_two_authors),
        cmocka_unit_test(failures_are_grouped_by_node_and_fate),
        cmocka_unit_test(programs_get_their_ranks_and_the_extra_words),
        cmocka_unit_test(each_rank_needs_exactly_one_program),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
