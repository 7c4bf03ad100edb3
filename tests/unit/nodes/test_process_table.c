#include "broker/runtime/process_table.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

static void a_name_cannot_pass_for_other_fields(void **state)
{
    struct process process;
    assert_true(process_parse(
        "42 (a) Z 1 1 1 (b) S 7 8 9 0 -1 4194304 1 0 0 0 0 0 0 0 20 0 1 0 555 9", &process));
    assert_int_equal(process.pid, 42);
    assert_int_equal(process.parent, 7);
    assert_int_equal(process.group, 8);
    assert_int_equal(process.session, 9);
    assert_int_equal(process.start_ticks, 555);
    assert_false(process.is_zombie);
    assert_false(process_parse("42 (cut) S 7 8", &process));
    assert_false(process_parse("", &process));
}

static bool has_id(const struct process *process, void *pid)
{
    return process->pid == *(pid_t *)pid;
}

static void families_list_parents_first_and_survive_a_loop(void **state)
{
    /* Ids that are used again while /proc is read can make a process seem its own ancestor. */
    struct process items[] = { { .pid = 60, .parent = 1 },
                               { .pid = 50, .parent = 10 },
                               { .pid = 10, .parent = 20 },
                               { .pid = 20, .parent = 50 },
                               { .pid = 70, .parent = 60 } };
    SCOPED_PROCESS_TABLE(family);
    process_table_families(&(struct process_table){ items, COUNT_OF(items) }, has_id,
                           &(pid_t){ 50 }, &family);
    assert_int_equal(family.count, 3);
    assert_int_equal(family.items[0].pid, 50);
    assert_int_equal(family.items[1].pid, 20);
    assert_int_equal(family.items[2].pid, 10);
}

static void a_signal_misses_a_process_that_only_has_the_same_id(void **state)
{
    uint64_t before = process_ticks_now();
    pid_t child = fork();
    if (child == 0)
        _exit(pause());
    SCOPED_PROCESS_TABLE(all);
    SCOPED_PROCESS_TABLE(found);
    process_table_read(&all);
    process_table_families(&all, has_id, &child, &found);
    assert_int_equal(found.count, 1);
    assert_in_range(found.items[0].start_ticks, before, process_ticks_now());
    assert_true(process_belongs_to(&found.items[0], getuid()));
    assert_false(process_belongs_to(&found.items[0], getuid() + 1));

    struct process earlier = found.items[0];
    earlier.start_ticks--;
    process_signal(&earlier, SIGKILL);
    process_signal(&found.items[0], SIGTERM);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(WTERMSIG(status), SIGTERM);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_cannot_pass_for_other_fields),
        cmocka_unit_test(families_list_parents_first_and_survive_a_loop),
        cmocka_unit_test(a_signal_misses_a_process_that_only_has_the_same_id),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
