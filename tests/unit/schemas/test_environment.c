#include "schemas/values/environment.h"

#include "schemas/base/arena.h"
#include "tests/unit/schemas/fixtures/expect.h"

static void assert_variable(const struct environment *environment, const char *name,
                            const char *expected)
{
    const char *value = environment_get(environment, name);
    if (strcmp(value ? value : "unset", expected) != 0)
        fail_msg("%s is %s, not %s", name, value ? value : "unset", expected);
}

static void later_entries_replace_earlier_ones_in_place(void **state)
{
    SCOPED_ENVIRONMENT(environment);
    environment_set(&environment, "AB", "%d", 1);
    environment_set(&environment, "GONE", "soon");
    const char *const entries[] = { "A=1", "junk", "=x", "AB=x=y", "A=2", "EMPTY=" };
    environment_import(&environment, entries, COUNT_OF(entries));
    environment_set(&environment, "A", "%s3", environment_get(&environment, "A"));
    environment_unset(&environment, "GONE");
    environment_unset(&environment, "NEVER");
    assert_int_equal(environment.count, 3);
    assert_string_equal(environment.entries[0], "AB=x=y");
    assert_string_equal(environment.entries[1], "A=23");
    assert_string_equal(environment.entries[2], "EMPTY=");
    assert_null(environment.entries[3]);
}

static void a_large_environment_is_imported(void **state)
{
    enum { COUNT = 100000 };
    SCOPED_ARENA(arena);
    SCOPED_ENVIRONMENT(environment);
    const char **entries = ARENA_NEW(&arena, const char *, COUNT);
    for (int i = 0; i < COUNT; i++)
        entries[i] = arena_printf(&arena, "V%d=%d", i / 2, i);
    environment_import(&environment, entries, COUNT);
    assert_int_equal(environment.count, COUNT / 2);
    assert_variable(&environment, "V49999", "99999");
}

static void a_job_is_described_and_an_outer_one_forgotten(void **state)
{
    const struct job outer = {
        .id = 8,
        .node_count = 4,
        .task_count = 7,
        .memory_per_node = 1024,
        .restarts = 1,
        .start_time = 100,
        .end_time = 160,
        .array_job_id = 7,
        .array_count = 3,
        .spec = &(
            struct job_spec){ .name = "100%s", .tasks_per_node = 2, .open_mode = OPEN_MODE_APPEND },
        .placement = &(struct placement){ .nodes = "n[1-4]",
                                          .tasks = (uint32_t[]){ 2, 2, 2, 1 },
                                          .tasks_count = 4 },
    };
    const struct job inner = { .id = 9, .node_count = 1, .task_count = 1, .memory_per_cpu = 500 };
    static const char *const variables[][3] = {
        { "SLURM_JOBID", "8", "9" },
        { "SLURM_JOB_NAME", "100%s", "unset" },
        { "SLURM_NTASKS", "7", "unset" },
        { "SLURM_TASKS_PER_NODE", "2(x3),1", "unset" },
        { "SLURM_MEM_PER_NODE", "1024", "unset" },
        { "SLURM_MEM_PER_CPU", "unset", "500" },
        { "SLURM_ARRAY_TASK_ID", "0", "unset" },
        { "SLURM_RESTART_COUNT", "1", "unset" },
        { "SLURM_JOB_END_TIME", "160", "unset" },
        { "SLURM_OPEN_MODE", "a", "unset" },
        { "HYDRA_BOOTSTRAP", "slurm", "slurm" },
        { "PRTE_MCA_plm_slurm_args", "--external-launcher", "--external-launcher" },
    };
    SCOPED_ENVIRONMENT(environment);
    environment_describe_job(&environment, &outer, "alpha");
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        assert_variable(&environment, variables[i][0], variables[i][1]);
    environment_describe_job(&environment, &inner, "alpha");
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        assert_variable(&environment, variables[i][0], variables[i][2]);
}

static void the_users_choices_for_mpi_are_kept(void **state)
{
    SCOPED_ENVIRONMENT(environment);
    environment_set(&environment, "HYDRA_BOOTSTRAP", "ssh");
    environment_set(&environment, "OMPI_MCA_plm_slurm_args", "-v");
    environment_describe_job(&environment, &(struct job){ .id = 1 }, "alpha");
    assert_variable(&environment, "HYDRA_BOOTSTRAP", "ssh");
    assert_variable(&environment, "HYDRA_LAUNCHER_EXTRA_ARGS", "unset");
    assert_variable(&environment, "OMPI_MCA_plm_slurm_args", "-v --external-launcher");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(later_entries_replace_earlier_ones_in_place),
        cmocka_unit_test(a_large_environment_is_imported),
        cmocka_unit_test(a_job_is_described_and_an_outer_one_forgotten),
        cmocka_unit_test(the_users_choices_for_mpi_are_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
