#include "schemas/values/hostlist.h"

#include "tests/unit/schemas/fixtures/expect.h"

static struct hostlist expanded(const char *folded, struct arena *arena)
{
    struct hostlist list;
    struct error error;
    if (hostlist_expand(folded, arena, &list, &error) < 0)
        fail_msg("%s", error.message);
    return list;
}

static void lists_expand_in_the_order_written(void **state)
{
    static const char *const cases[][2] = {
        { NULL, "" },
        { "n[1,3-4],g2", "n1 n3 n4 g2" },
        { "node[008-010]", "node008 node009 node010" },
        { "c[9-11]", "c9 c10 c11" },
        { "r[1-2]n[01-02]", "r1n01 r1n02 r2n01 r2n02" },
        { "n[1-2]-ib", "n1-ib n2-ib" },
        { " b2, a1\nb2,,", "b2 a1 b2" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED_ARENA(arena);
        SCOPED_BUFFER(names);
        struct hostlist list = expanded(cases[i][0], &arena);
        for (size_t n = 0; n < list.count; n++)
            buffer_printf(&names, "%s%s", n ? " " : "", list.names[n]);
        assert_string_equal(buffer_text(&names), cases[i][1]);
    }
}

static void names_fold_and_sort_as_in_slurm(void **state)
{
    static const char *const cases[][3] = {
        { "n1", "n1", "n1" },
        { "n1,n2,n4,g1", "n[1-2,4],g1", "g1,n[1-2,4]" },
        { "n3,n1,n2,n1", "n[3,1-2,1]", "n[1-3]" },
        { "n099,n100,n98", "n[099-100,98]", "n[98,099-100]" },
        { "n9,n010", "n[9,010]", "n[9,010]" },
        { "r10n1,r2n1,r2n2", "r10n1,r2n[1-2]", "r2n[1-2],r10n1" },
        { "a2b,a1b,login", "a2b,a1b,login", "a1b,a2b,login" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED_ARENA(arena);
        struct hostlist list = expanded(cases[i][0], &arena);
        assert_writes(cases[i][1], hostlist_fold(list.names, list.count, &out));
        hostlist_sort_unique(&list);
        assert_writes(cases[i][2], hostlist_fold(list.names, list.count, &out));
    }
}

static void bad_and_huge_lists_are_refused_before_any_name_is_made(void **state)
{
    static const char *const cases[][2] = {
        { "n[1-", "brackets hold" },
        { "n[3-1]", "rising" },
        { "n[]", "brackets hold" },
        { "n[a]", "brackets hold" },
        { "n[[1]]", "brackets hold" },
        { "n1]", "has no [" },
        { "n[1-99999999999999999999999]", "brackets hold" },
        { "n[1-1000000000]", "more than 131072" },
        { "a[0-65535]b[0-65535]c[0-65535]d[0-65535]", "more than 131072" },
        { "n[1-131072],x", "more than 131072" },
    };
    SCOPED_ARENA(arena);
    struct hostlist list;
    struct error error;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(hostlist_expand(cases[i][0], &arena, &list, &error), -1);
        assert_contains(error.message, cases[i][1]);
        assert_null(arena.newest);
    }
    assert_int_equal(expanded("n[1-131072]", &arena).count, MAX_NODES);
}

static void a_name_has_at_most_255_bytes(void **state)
{
    SCOPED_ARENA(arena);
    struct hostlist list = expanded(arena_printf(&arena, "%0253d[9-10]", 0), &arena);
    assert_int_equal(strlen(list.names[1]), 255);
    struct error error;
    const char *longer = arena_printf(&arena, "%0254d[9-10]", 0);
    assert_int_equal(hostlist_expand(longer, &arena, &list, &error), -1);
    assert_contains(error.message, "longer than 255");
}

static void whatever_expands_folds_back_to_the_same_names(void **state)
{
    static const char *const pieces[] = {
        "n",  "n",      ",n",        ",n", ",", "0", "1",         "2",  "9",
        "10", "[8-11]", "[08-10,0]", "[",  "]", "-", "999999999", NULL,
    };
    uint64_t seed = 1;
    int accepted = 0;
    for (int round = 0; round < 5000; round++) {
        SCOPED_ARENA(arena);
        SCOPED_BUFFER(text);
        SCOPED_BUFFER(folded);
        add_random_pieces(&seed, pieces, 10, &text);
        struct hostlist list;
        struct error error;
        if (hostlist_expand(buffer_text(&text), &arena, &list, &error) < 0)
            continue;
        accepted++;
        hostlist_fold(list.names, list.count, &folded);
        struct hostlist again = expanded(buffer_text(&folded), &arena);
        assert_int_equal(again.count, list.count);
        for (size_t i = 0; i < list.count; i++)
            assert_string_equal(again.names[i], list.names[i]);
        hostlist_sort_unique(&list);
        for (size_t i = 1; i < list.count; i++)
            assert_true(hostname_compare(list.names[i], list.names[i / 2]) > 0);
    }
    assert_in_range(accepted, 1000, 4999);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_expand_in_the_order_written),
        cmocka_unit_test(names_fold_and_sort_as_in_slurm),
        cmocka_unit_test(bad_and_huge_lists_are_refused_before_any_name_is_made),
        cmocka_unit_test(a_name_has_at_most_255_bytes),
        cmocka_unit_test(whatever_expands_folds_back_to_the_same_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
