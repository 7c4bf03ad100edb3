#include "nodes/cgroups/cgroup.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

enum { HOST_MEBIBYTES = 10000 };

static void limits_follow_the_percentages_of_cgroup_conf(void **state)
{
    static const struct {
        bool constrain_ram;
        uint32_t allowed_ram, allowed_swap, max_ram, max_swap;
        uint64_t allocated, ram, swap;
    } cases[] = {
        { true, 100, 0, 100, 100, 1000, 1000, 0 },
        { true, 150, 50, 100, 100, 1000, 1500, 500 },
        { true, 50, 0, 100, 100, 1000, 500, 0 },
        { true, 100, 0, 100, 100, 1, 30, 0 },         /* MinRAMSpace */
        { true, 100, 100, 40, 60, 5000, 4000, 2000 }, /* both bounds */
        { true, 50, 0, 80, 80, 0, 8000, 0 },          /* memory is not counted */
        { false, 50, 25, 100, 100, 1000, 1250, 0 },   /* ConstrainSwapSpace alone */
        { true, 1000000, 0, 100, 100, UINT64_C(1) << 32, HOST_MEBIBYTES, 0 },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct cgroup_settings settings = { .constrain_ram = cases[i].constrain_ram,
                                            .constrain_swap = true,
                                            .allowed_ram = cases[i].allowed_ram * ONE_PERCENT,
                                            .allowed_swap = cases[i].allowed_swap * ONE_PERCENT,
                                            .max_ram = cases[i].max_ram * ONE_PERCENT,
                                            .max_swap = cases[i].max_swap * ONE_PERCENT,
                                            .min_ram = 30 };
        struct memory_limits limits =
            cgroup_memory_limits(&settings, cases[i].allocated, (uint64_t)HOST_MEBIBYTES << 20);
        assert_int_equal(limits.ram, cases[i].ram << 20);
        assert_int_equal(limits.swap, cases[i].swap << 20);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(limits_follow_the_percentages_of_cgroup_conf),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
