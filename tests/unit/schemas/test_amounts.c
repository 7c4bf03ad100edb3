/* Sizes, trackable resources, signals and wait statuses. */
#include "schemas/values/signals.h"
#include "schemas/values/size.h"
#include "schemas/values/tres.h"

#include "tests/unit/schemas/fixtures/expect.h"

#include <signal.h>
#include <sys/wait.h>

static void sizes_are_read_and_written_as_in_slurm(void **state)
{
    static const char *const cases[][2] = {
        { "0", "0" },          { "100m", "100M" }, { "1024", "1G" }, { "2GB", "2G" },
        { "1500MB", "1500M" }, { "4096K", "4M" },  { "1k", "1M" },   { "512", "512M" },
        { "64000", "62.50G" }, { "1024G", "1T" },  { "4P", "4P" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint64_t size;
        struct error error;
        assert_int_equal(size_parse(cases[i][0], &size, &error), 0);
        assert_writes(cases[i][1], size_format(size, &out));
    }
}

static void bad_sizes_are_refused(void **state)
{
    static const char *const cases[][2] = {
        { "", "not a size" },
        { "lots", "not a size" },
        { "-1", "not a size" },
        { "1.5G", "not a size" },
        { "2GBs", "not a size" },
        { "4097T", "too large" },
        { "17592186044416T", "too large" },
        { "99999999999999999999", "too large" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint64_t size;
        struct error error;
        assert_int_equal(size_parse(cases[i][0], &size, &error), -1);
        assert_contains(error.message, cases[i][1]);
    }
}

static void resources_are_summed_and_ordered(void **state)
{
    const struct placement placement = {
        .cpus = (uint32_t[]){ 4, 2 },
        .cpus_count = 2,
        .memory = (uint64_t[]){ 1024, 2048 },
        .memory_count = 2,
    };
    struct tres tres = tres_placed(&placement);
    assert_writes("cpu=6,mem=3G,node=2,billing=6", tres_format(&tres, TRES_BY_ID, &out));
    assert_writes("billing=6,cpu=6,mem=3G,node=2", tres_format(&tres, TRES_BY_NAME, &out));
    tres = tres_placed(NULL);
    assert_writes("", tres_format(&tres, TRES_BY_ID, &out));

    struct job job = { .request_cpus = 3, .cpu_count = 6, .node_count = 2, .memory_per_cpu = 400 };
    tres = tres_requested(&job);
    assert_writes("cpu=3,mem=1200M,node=2,billing=3", tres_format(&tres, TRES_BY_ID, &out));
    job = (struct job){ .node_count = 2, .memory_per_node = INFINITE64, .placement = &placement };
    assert_int_equal(tres_requested(&job).memory, 3072);
}

static void signals_go_by_name_or_number(void **state)
{
    static const char *const good[] = { "TERM", "SIGTERM", "sigterm", "15" };
    static const char *const bad[] = { "", "SIG", "0", "65", "-9", "TERMINATE" };
    uint32_t signal;
    struct error error;
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        assert_int_equal(signal_parse(good[i], &signal, &error), 0);
        assert_int_equal(signal, SIGTERM);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_int_equal(signal_parse(bad[i], &signal, &error), -1);
}

static void statuses_read_as_in_a_shell(void **state)
{
    uint32_t exited = W_EXITCODE(3, 0), killed = W_EXITCODE(0, SIGKILL);
    assert_writes("3:0", wait_status_format(exited, &out));
    assert_writes("0:9", wait_status_format(killed, &out));
    assert_int_equal(wait_status_exit_code(killed), 137);
    assert_int_equal(wait_status_highest(exited, killed), killed);
    assert_int_equal(wait_status_highest(exited, 0), exited);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_are_read_and_written_as_in_slurm),
        cmocka_unit_test(bad_sizes_are_refused),
        cmocka_unit_test(resources_are_summed_and_ordered),
        cmocka_unit_test(signals_go_by_name_or_number),
        cmocka_unit_test(statuses_read_as_in_a_shell),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
