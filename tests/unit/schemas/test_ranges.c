#include "schemas/values/ranges.h"

#include "tests/unit/schemas/fixtures/expect.h"

enum { UNIVERSE = 96 };

static struct ranges parsed(const char *text, uint32_t max)
{
    struct ranges set;
    struct error error;
    if (ranges_parse(text, max, &set, &error) < 0)
        fail_msg("%s", error.message);
    return set;
}

static void sets_are_written_as_squeue_writes_them(void **state)
{
    static const char *const cases[][2] = {
        { NULL, "" },
        { "[5]", "5" },
        { "9,2,1", "1-2,9" },
        { "1,3,4,5", "1,3-5" },
        { "0-12:4", "0,4,8,12" },
        { "1-11:2", "1,3,5,7,9,11" },
        { "0-13:2", "0-12:2" },
        { "1-5,3-9,10", "1-10" },
        { "3-9:100", "3" },
        { "0-4000000:2,1-4000000:2", "0-4000000" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        OWNED(ranges_release) struct ranges set = parsed(cases[i][0], MAX_ARRAY_SIZE);
        assert_writes(cases[i][1], ranges_format(&set, &out));
    }
}

static void bad_ranges_are_refused(void **state)
{
    static const char *const malformed[] = {
        "one", "5-1", "1-", "-1", "1,", ",1",  "1-5:0",
        "1:2", "[",   "[]", "[1", "1]", "1 2", "1-99999999999999999999",
    };
    struct ranges set;
    struct error error;
    for (size_t i = 0; i < COUNT_OF(malformed); i++) {
        assert_int_equal(ranges_parse(malformed[i], 1000, &set, &error), -1);
        assert_contains(error.message, "not a list of numbers");
    }
    assert_int_equal(ranges_parse("0-4294967297", 1000, &set, &error), -1);
    assert_contains(error.message, "above 1000");

    SCOPED_BUFFER(tangle);
    for (int i = 0; i < 1000; i++)
        buffer_printf(&tangle, "%s%d-4000000:2", i ? "," : "", i);
    assert_int_equal(ranges_parse(buffer_text(&tangle), MAX_ARRAY_SIZE, &set, &error), -1);
    assert_contains(error.message, "do not overlap");
}

static struct ranges random_set(uint64_t *seed, bool members[UNIVERSE])
{
    SCOPED_BUFFER(text);
    for (uint32_t left = 1 + random_below(seed, 5); left; left--) {
        uint32_t first = random_below(seed, UNIVERSE / 2), step = 1 + random_below(seed, 4);
        uint32_t last = first + random_below(seed, 1 + random_below(seed, UNIVERSE / 2));
        buffer_printf(&text, "%s%u-%u:%u", text.size ? "," : "", first, last, step);
        for (uint32_t number = first; number <= last; number += step)
            members[number] = true;
    }
    return parsed(buffer_text(&text), UNIVERSE);
}

/* Empties the set. */
static void assert_members(struct ranges *set, const bool members[UNIVERSE])
{
    SCOPED_BUFFER(text);
    ranges_format(set, &text);
    OWNED(ranges_release) struct ranges again = parsed(buffer_text(&text), UNIVERSE);
    SCOPED_RANGES(one_by_one);
    for (uint32_t number = 0; number < UNIVERSE; number++) {
        assert_int_equal(ranges_contain(&again, number), members[number]);
        assert_int_equal(ranges_contain(set, number), members[number]);
        if (members[number]) {
            assert_int_equal(ranges_take_first(set), number);
            ranges_append(&one_by_one, number);
        }
    }
    assert_int_equal(ranges_size(set), 0);
    assert_int_equal(ranges_size(&again), ranges_size(&one_by_one));
    assert_writes(buffer_text(&text), ranges_format(&one_by_one, &out));
}

static void sets_agree_with_arrays_of_flags(void **state)
{
    uint64_t seed = 2;
    for (int round = 0; round < 5000; round++) {
        bool in_set[UNIVERSE] = { 0 }, in_wanted[UNIVERSE] = { 0 }, in_both[UNIVERSE];
        OWNED(ranges_release) struct ranges set = random_set(&seed, in_set);
        OWNED(ranges_release) struct ranges wanted = random_set(&seed, in_wanted);
        SCOPED_RANGES(taken);
        ranges_extract(&set, &wanted, &taken);
        for (size_t i = 0; i < UNIVERSE; i++) {
            in_both[i] = in_set[i] && in_wanted[i];
            in_set[i] &= !in_wanted[i];
        }
        assert_members(&set, in_set);
        assert_members(&taken, in_both);
        assert_members(&wanted, in_wanted);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sets_are_written_as_squeue_writes_them),
        cmocka_unit_test(bad_ranges_are_refused),
        cmocka_unit_test(sets_agree_with_arrays_of_flags),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
