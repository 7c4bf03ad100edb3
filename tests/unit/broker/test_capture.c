/* Real programs, run for what they print. */
#include "broker/runtime/capture.h"
#include "tests/unit/schemas/fixtures/expect.h"

#include <signal.h>

#define SHELL(script) .program = "/bin/sh", .argv = ((const char *[]){ "sh", "-c", script, NULL })

static void assert_captured(struct capture capture, int code, const char *printed)
{
    SCOPED_BUFFER(output);
    struct error error;
    assert_int_equal(capture_run(&capture, &output, &error), code);
    assert_string_equal(code < 0 ? error.message : buffer_text(&output), printed);
}

static void output_comes_with_any_exit_code(void **state)
{
    assert_captured((struct capture){ SHELL("cat; echo said; exit 3") }, 3, "said\n");
    assert_captured((struct capture){ SHELL("echo said; kill $$") }, 128 + SIGTERM, "said\n");
}

static void a_folder_that_cannot_be_entered_is_passed_over(void **state)
{
    assert_captured((struct capture){ SHELL("pwd -P"), .folder = "/usr" }, 0, "/usr\n");
    assert_captured((struct capture){ SHELL("echo ran"), .folder = "/no/such" }, 0, "ran\n");
    assert_captured((struct capture){ SHELL("echo ran"), .folder = "/bin/sh" }, 0, "ran\n");
}

static void a_missing_or_slow_program_is_named(void **state)
{
    assert_captured((struct capture){ .program = "/no/such" }, -1,
                    "cannot run /no/such: No such file or directory");
    assert_captured((struct capture){ SHELL("sleep 600"), .seconds = 1 }, -1,
                    "/bin/sh took more than 1 s");
}

static void a_caller_may_ignore_its_children(void **state)
{
    signal(SIGCHLD, SIG_IGN);
    assert_captured((struct capture){ SHELL("echo said"), .seconds = 600 }, 0, "said\n");
    signal(SIGCHLD, SIG_DFL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(output_comes_with_any_exit_code),
        cmocka_unit_test(a_folder_that_cannot_be_entered_is_passed_over),
        cmocka_unit_test(a_missing_or_slow_program_is_named),
        cmocka_unit_test(a_caller_may_ignore_its_children),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
