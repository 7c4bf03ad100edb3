/* A host of two sockets, each with two cores of two threads, numbered as Intel's are: the second
 * thread of core N is CPU N + 4. */
#include "nodes/step/cpu_deal.h"
#include "schemas/base/file.h"
#include "schemas/base/memory.h"

#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#undef fail
#include <cmocka.h>

static char folder[] = "/tmp/sluice-cpus-XXXXXX";
static struct arena arena;
static struct host_cpus host;

static void put(const char *name, const char *text)
{
    FREED char *path = xasprintf("%s/%s", folder, name);
    for (char *slash = path + strlen(folder); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    struct error error;
    assert_int_equal(file_replace(path, bytes_of_text(text), 0600, &error), 0);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    return remove(path);
}

static int read_host(void **state)
{
    const char *sockets[] = { "0-1,4-5\n", "2-3,6-7\n" };
    struct cpu_mask allowed = { 0 };
    assert_non_null(mkdtemp(folder));
    for (uint32_t cpu = 0; cpu < 8; cpu++) {
        put(arena_printf(&arena, "cpu/cpu%u/topology/core_siblings_list", cpu),
            sockets[cpu / 2 % 2]);
        put(arena_printf(&arena, "cpu/cpu%u/topology/thread_siblings_list", cpu),
            arena_printf(&arena, "%u,%u\n", cpu % 4, cpu % 4 + 4));
        cpu_mask_set(&allowed, cpu);
    }
    put("node/node0/cpulist", sockets[0]);
    put("node/node1/cpulist", sockets[1]);
    host = host_cpus_read(folder, &allowed, &arena);
    return nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void check_core(struct hardware declared, const char *core, const char *expected)
{
    struct cpu_map map;
    struct cpu_mask mask = { 0 };
    SCOPED_BUFFER(text);
    if (cpu_map_make(&host, &declared, &arena, &map))
        cpu_map_add_cores(&map, core, &mask);
    cpu_mask_add_list(&mask, &text);
    assert_string_equal(buffer_text(&text), expected);
}

#define HARDWARE(sockets_, cores, threads)                               \
    (struct hardware)                                                    \
    {                                                                    \
        .cpus = (sockets_) * (cores) * (threads), .sockets = (sockets_), \
        .cores_per_socket = (cores), .threads_per_core = (threads)       \
    }

static void declared_cores_stand_for_the_host_s(void **state)
{
    check_core(HARDWARE(2, 2, 2), "1-2", "1-2,5-6");
    check_core(HARDWARE(2, 2, 1), "1", "1,5");
    check_core(HARDWARE(8, 1, 1), "0-2", "0-1,4");
    check_core(HARDWARE(2, 4, 2), "0", "");
}

static void check_deal(struct cpu_deal deal, const char *expected)
{
    struct cpu_map map;
    assert_true(cpu_map_make(&host, &HARDWARE(2, 2, 2), &arena, &map));
    deal.map = &map;
    deal.cpus = (const uint32_t[]){ 0, 1, 2, 3, 4, 5, 6, 7 };
    deal.cpu_count = 8;
    deal.unit = deal.unit ? deal.unit : cpu_deal_match(&deal);
    struct cpu_mask *masks = ARENA_NEW(&arena, struct cpu_mask, deal.tasks);
    cpu_deal(&deal, masks);
    SCOPED_BUFFER(text);
    for (uint32_t task = 0; task < deal.tasks; task++) {
        buffer_add_text(&text, task ? " " : "");
        cpu_mask_add_list(&masks[task], &text);
    }
    assert_string_equal(buffer_text(&text), expected);
}

#define DEAL(tasks_, cpus, unit_, sockets, cores)                             \
    (struct cpu_deal)                                                         \
    {                                                                         \
        .tasks = (tasks_), .cpus_per_task = (cpus), .unit = CPU_UNIT_##unit_, \
        .socket_order = CPU_ORDER_##sockets, .core_order = CPU_ORDER_##cores  \
    }

static void cpus_are_dealt_in_the_order_asked(void **state)
{
    check_deal(DEAL(8, 1, DEFAULT, CYCLIC, CYCLIC), "0 2 1 3 4 6 5 7");
    check_deal(DEAL(8, 1, THREADS, BLOCK, BLOCK), "0 4 1 5 2 6 3 7");
    check_deal(DEAL(4, 1, THREADS, BLOCK, CYCLIC), "0 1 4 5");
    check_deal(DEAL(4, 1, DEFAULT, BLOCK, BLOCK), "0,4 1,5 2,6 3,7");
    check_deal(DEAL(5, 1, CORES, CYCLIC, CYCLIC), "0,4 2,6 1,5 3,7 0,4");
    check_deal(DEAL(2, 1, DEFAULT, CYCLIC, CYCLIC), "0-1,4-5 2-3,6-7");
    check_deal(DEAL(2, 1, LDOMS, CYCLIC, CYCLIC), "0-1,4-5 2-3,6-7");
    check_deal(DEAL(4, 2, DEFAULT, CYCLIC, CYCLIC), "0,4 2,6 1,5 3,7");
    check_deal(DEAL(2, 2, THREADS, FCYCLIC, FCYCLIC), "0,2 1,3");
    check_deal(DEAL(2, 2, THREADS, BLOCK, FCYCLIC), "0-1 4-5");
    check_deal(DEAL(1, 99, THREADS, CYCLIC, CYCLIC), "0-7");
}

static void tasks_that_match_the_cores_get_one_for_each_cpu(void **state)
{
    check_deal(DEAL(2, 2, DEFAULT, CYCLIC, CYCLIC), "0-1,4-5 2-3,6-7");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(declared_cores_stand_for_the_host_s),
        cmocka_unit_test(cpus_are_dealt_in_the_order_asked),
        cmocka_unit_test(tasks_that_match_the_cores_get_one_for_each_cpu),
    };
    int failures = cmocka_run_group_tests(tests, read_host, NULL);
    arena_release(&arena);
    return failures;
}
