#include "nodes/step/mpi/keys.h"
#include "nodes/step/mpi/mapping.h"
#include "nodes/step/mpi/pmi_wire.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

enum { MUTATIONS = 20000, MANY_TASKS = 3000, MAPPING_LIMIT = 100 };

static const struct {
    enum pmi_version version;
    const char *text, *command, *field, *value;
} samples[] = {
    { PMI_1, "cmd=put  kvsname=7.0 key=a value=b c=d\n", "put", "value", "b c=d" },
    { PMI_1, "mcmd=spawn\narg1=x y\nendcmd\n", "spawn", "arg1", "x y" },
    { PMI_2, "32    cmd=kvs-put;key=a;value=;;b;;;;;", "kvs-put", "value", ";b;;" },
    { PMI_2, "    17cmd=abort;msg= =;", "abort", "msg", " =" },
};

static void a_request_is_read_only_when_it_is_whole(void **state)
{
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        OWNED(pmi_request_release) struct pmi_request request = { 0 };
        size_t length = strlen(samples[i].text), size;
        struct error error;
        for (size_t have = 0; have <= length; have++) {
            assert_int_equal(pmi_request_read(samples[i].version, bytes_of(samples[i].text, have),
                                              &request, &size, &error),
                             0);
            assert_int_equal(size, have == length ? length : 0);
        }
        assert_string_equal(pmi_request_command(&request), samples[i].command);
        assert_string_equal(pmi_request_field(&request, samples[i].field), samples[i].value);
        assert_null(pmi_request_field(&request, "absent"));
    }
}

static void damaged_requests_are_refused_or_read_within_bounds(void **state)
{
    static const char alphabet[] = "=; \n9c";
    unsigned seed = 1, refused = 0;
    for (size_t turn = 0; turn < MUTATIONS; turn++) {
        size_t sample = turn % COUNT_OF(samples), length = strlen(samples[sample].text), size;
        FREED char *text = memcpy(xmalloc(length), samples[sample].text, length);
        for (int changes = 0; changes < 2; changes++)
            text[(size_t)rand_r(&seed) % length] =
                alphabet[(size_t)rand_r(&seed) % sizeof alphabet];
        OWNED(pmi_request_release) struct pmi_request request = { 0 };
        struct error error;
        if (pmi_request_read(samples[sample].version, bytes_of(text, length), &request, &size,
                             &error) < 0) {
            refused++;
        } else if (size > 0) {
            assert_true(size <= length && strlen(pmi_request_command(&request)) < length);
            assert_null(pmi_request_field(&request, "absent"));
        }
    }
    assert_in_range(refused, 1, MUTATIONS - 1);
}

static void a_length_over_the_limit_is_refused_before_its_data(void **state)
{
    struct pmi_request request = { 0 };
    size_t size;
    struct error error;
    assert_int_equal(pmi_request_read(PMI_2, bytes_of_text("999999"), &request, &size, &error), -1);
    assert_non_null(strstr(error.message, "more than 65536 bytes"));
}

static void assert_mapping(const uint32_t *nodes, size_t count, const char *expected)
{
    SCOPED_BUFFER(text);
    assert_int_equal(mapping_format(nodes, count, MAPPING_LIMIT, &text), *expected != '\0');
    assert_string_equal(buffer_text(&text), expected);
}

static void mappings_are_folded_or_withheld(void **state)
{
    assert_mapping((uint32_t[]){ 0, 0, 1, 1, 2 }, 5, "(vector,(0,2,2),(2,1,1))");
    assert_mapping((uint32_t[]){ 1, 0, 0 }, 3, "(vector,(1,1,1),(0,1,2))");
    static uint32_t nodes[MANY_TASKS];
    for (uint32_t rank = 0; rank < MANY_TASKS; rank++)
        nodes[rank] = rank % 7;
    assert_mapping(nodes, MANY_TASKS, "(vector,(0,7,1))");
    nodes[MANY_TASKS - 1] = 0;
    assert_mapping(nodes, MANY_TASKS, "");
}

static void keys_are_replaced_and_cut_pairs_refused(void **state)
{
    OWNED(keys_release) struct keys keys = { 0 };
    assert_true(keys_put_all(&keys, bytes_of("a\0x\0b\0\0a\0y", 11)));
    assert_string_equal(keys_get(&keys, "a"), "y");
    assert_string_equal(keys_get(&keys, "b"), "");
    assert_false(keys_put_all(&keys, bytes_of("c\0x", 3)));
    assert_null(keys_get(&keys, "c"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_request_is_read_only_when_it_is_whole),
        cmocka_unit_test(damaged_requests_are_refused_or_read_within_bounds),
        cmocka_unit_test(a_length_over_the_limit_is_refused_before_its_data),
        cmocka_unit_test(mappings_are_folded_or_withheld),
        cmocka_unit_test(keys_are_replaced_and_cut_pairs_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
