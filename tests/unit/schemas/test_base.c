#include "schemas/base/text.h"
#include "tests/unit/schemas/fixtures/expect.h"

static void numbers_that_overflow_are_refused(void **state)
{
    struct error error;
    uint64_t wide = 7;
    uint32_t narrow;
    int64_t negative;
    assert_int_equal(text_to_u64("18446744073709551616", 0, UINT64_MAX, &wide, &error), -1);
    assert_int_equal(wide, 7);
    assert_int_equal(text_to_u64("18446744073709551615", 0, UINT64_MAX, &wide, &error), 0);
    assert_true(wide == UINT64_MAX);
    assert_int_equal(text_to_i64("-5", -5, 5, &negative, &error), 0);
    assert_true(negative == -5);

    static const char *const bad[] = { "", "-1", "1x", " 1", "1.5", "0", "4294967297" };
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_int_equal(text_to_u32(bad[i], 1, 9, &narrow, &error), -1);
    assert_string_equal(error.message, "\"4294967297\" is not a whole number from 1 to 9");
}

static void control_characters_are_escaped_and_letters_are_not(void **state)
{
    SCOPED_BUFFER(out);
    text_add_printable(&out, "a\x1b[2J\n\xc2\x9b \xc3\xa9\x7f");
    assert_string_equal(buffer_text(&out), "a\\x1b[2J\\n\\x9b \xc3\xa9\\x7f");

    /* Alone, as an overlong form, and within a letter; and Latin-1, which is no UTF-8. */
    out.size = 0;
    text_add_printable(&out, "\x9b \xc0\x9b \xc4\x9b \xe9 \xc2");
    assert_string_equal(buffer_text(&out), "\\x9b \xc0\\x9b \xc4\x9b \xe9 \xc2");
}

static void lists_match_whole_items(void **state)
{
    SCOPED_ARENA(arena);
    size_t count;
    assert_true(text_list_has("ab,abc", "abc"));
    assert_false(text_list_has("ab,abc", "a"));
    assert_false(text_list_has(NULL, "a"));
    const char **pieces = text_split(&arena, ",a,,bc,", ',', &count);
    assert_int_equal(count, 2);
    assert_string_equal(pieces[1], "bc");
    assert_null(pieces[2]);
}

static void a_long_error_keeps_its_beginning_and_its_cure(void **state)
{
    SCOPED_BUFFER(name);
    struct error error;
    buffer_add_repeated(&name, 'x', 5000);
    error_set(&error, ERROR_CODE_PARTITION, "%s; see sinfo", buffer_text(&name));
    assert_non_null(text_after(error.message, "Invalid partition name specified: xxx"));
    assert_string_equal(strchr(error.message, ';'), "; see sinfo");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_that_overflow_are_refused),
        cmocka_unit_test(control_characters_are_escaped_and_letters_are_not),
        cmocka_unit_test(lists_match_whole_items),
        cmocka_unit_test(a_long_error_keeps_its_beginning_and_its_cure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
