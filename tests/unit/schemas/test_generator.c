/* The generator refuses, by file and line, what would break the protocol. */
#include "schemas/base/file.h"
#include "tests/unit/schemas/fixtures/expect.h"

#include <stdio.h>

static void mistakes_are_named_with_their_line(void **state)
{
    static const char command[] = "echo \"$SCHEMA\" | ASAN_OPTIONS=detect_leaks=0 \"$GENERATOR\" "
                                  "/dev/null /dev/null /dev/null /dev/null /dev/stdin 2>&1";
    static const char *const cases[][2] = {
        { "message a = 1 from user to door \"A.\"\nmessage b = 1 from user to door \"B.\"",
          ":2: error: tag 1 belongs to a" },
        { "record a \"A.\"\n 1 x u32 \"X.\"\n 1 y u32 \"Y.\"", ":3: error: tag 1 is used twice" },
        { "message a = 1 to door \"A.\"", ":1: error: a message must say who may send it" },
        { "record a \"A.\"\n 1 x list u32 \"X.\"", ":2: error: a list must state its limit" },
        { "record a \"A.\"\n 1 x float \"X.\"", ":2: error: no type is named float" },
        { "record a \"A.\"\n 1 x u32", ":2: error: x has no description" },
        { "message a = 1 from user to door reply b \"A.\"", ":1: error: no message is named b" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED_BUFFER(said);
        struct error error;
        setenv("SCHEMA", cases[i][0], 1);
        FILE *generator = popen(command, "r"); // NOLINT(cert-env33-c): the command is fixed
        assert_int_equal(file_read_fd(fileno(generator), "its output", 4096, &said, &error), 0);
        assert_int_not_equal(pclose(generator), 0);
        assert_contains(buffer_text(&said), cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(mistakes_are_named_with_their_line) };
    setenv("GENERATOR", GENERATOR, 1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
