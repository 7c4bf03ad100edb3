/* The table of sbatch, salloc and srun, their directives, and how the sources combine. */
#include "cli/command/report.h"
#include "cli/submit/components.h"
#include "cli/submit/shape.h"
#include "cli/submit/surroundings.h"
#include "cli/submit/words.h"
#include "schemas/base/text.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static struct arena arena;
static struct submit_request request;
static struct directives directives;
static struct error error;
static size_t component; /* that is read */

static const char *const names[] = { [SBATCH] = "sbatch", [SALLOC] = "salloc", [SRUN] = "srun" };

static int tidy(void **state)
{
    arena_release(&arena);
    component = 0;
    return clearenv();
}

static int read_all(enum submit_command command, const char *script, const char *line)
{
    struct word_list list;
    command_name = names[command];
    request = (struct submit_request){ .quiet = true };
    struct option_parser parser = request_parser(command, &request, &arena);
    assert_int_equal(words_split(arena_printf(&arena, "%s %s", command_name, line),
                                 &(struct word_rules){ 0 }, &arena, &list, &error),
                     0);
    struct command_line parts;
    if (script && (script_check(bytes_of_text(script), &error) < 0 ||
                   directives_find(script, true, &arena, &directives, &error) < 0))
        return -1;
    if (command_line_split(command, (struct part){ (int)list.count, (char **)list.words }, &arena,
                           &parts, &error) < 0)
        return -1;
    return component_read(&parser, &parts, script ? &directives : NULL, component, NULL, &error);
}

static int settle(enum submit_command command, const char *script, const char *line)
{
    if (read_all(command, script, line) < 0)
        return -1;
    if (command == SRUN)
        shape_yield_to_options(&request, &arena);
    return shape_settle(&request, &arena, &error);
}

static void accepts(enum submit_command command, const char *script, const char *line)
{
    if (settle(command, script, line) < 0)
        fail_msg("%s: %s", line, error.message);
}

static void refuses(enum submit_command command, const char *script, const char *line,
                    const char *words)
{
    assert_int_equal(settle(command, script, line), -1);
    if (!strstr(error.message, words))
        fail_msg("\"%s\" lacks \"%s\"", error.message, words);
}

/* Tries values until one is taken. Returns it, or NULL. */
static const char *good_spelling(enum submit_command command, const struct option_row *row)
{
    static const char *const values[] = { "=2",           "=none",
                                          "=0",           "=now",
                                          "=block",       "=append",
                                          "=cpu=2",       "=no",
                                          "=multithread", "=enforce-binding",
                                          "=gpu:none",    "=g",
                                          "=gpu",         "" };
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        const char *line = arena_printf(&arena, "--%s%s", row->name, values[i]);
        if (read_all(command, NULL, line) == 0 || request.mode.command)
            return values[i];
    }
    return NULL;
}

static void check_variables(enum submit_command command, const struct option_row *row,
                            const char *value)
{
    size_t count;
    const char **variables = text_split(&arena, row->variables ? row->variables : "", ' ', &count);
    for (size_t i = 0; i < count; i++) {
        const char *colon = strchr(variables[i], ':'), *name = colon ? colon + 1 : variables[i];
        if (colon && !text_after(variables[i], names[command]))
            continue;
        setenv(name, value, 1);
        if (row->unsupported)
            refuses(command, NULL, "", name);
        else if (read_all(command, NULL, "") < 0)
            fail_msg("%s: %s", name, error.message);
        unsetenv(name);
    }
}

static void check_row(enum submit_command command, const struct option_row *row)
{
    assert_true(!row->read != !row->unsupported);
    const char *value = row->argument ? "=2" : "";
    if (row->unsupported) {
        const char *line = arena_printf(&arena, "--%s%s", row->name, value);
        refuses(command, NULL, line, arena_printf(&arena, "--%s is a Slurm option", row->name));
        assert_int_equal(error.code, ERROR_CODE_UNSUPPORTED);
    } else if (!(value = good_spelling(command, row))) {
        fail_msg("--%s takes no value: %s", row->name, error.message);
        return;
    }
    check_variables(command, row, *value ? value + 1 : "1");
}

static bool applies(const struct option_row *row, enum submit_command command)
{
    return !row->commands || (row->commands & command);
}

static void every_row_works_or_is_refused_by_name(void **state)
{
    for (enum submit_command command = SBATCH; command <= SRUN; command *= 2) {
        const struct option_table *table = request_parser(command, &request, &arena).table;
        for (const struct option_row *row = table->rows; row < table->rows + table->count; row++) {
            if (!applies(row, command))
                continue;
            check_row(command, row);
            for (const struct option_row *other = table->rows; other < row; other++)
                if (applies(other, command) && (text_equal(other->name, row->name) ||
                                                (row->letter && other->letter == row->letter)))
                    fail_msg("--%s collides with --%s", row->name, other->name);
        }
    }
}

static void directives_are_words_with_quotes_and_comments(void **state)
{
    accepts(SBATCH,
            "#!/bin/sh\n"
            "#SBATCH -J 'a # b' -n 3 # -n 4 \xe2\x80\x93 it's a remark\n"
            "\n  # An indented remark.\n"
            "#SBATCH\t--comment=\"caf\xc3\xa9 \xe2\x80\x93 \\\"x\\\"\" --extra=$HOME\\ 1\n"
            "##SBATCH -n 5\n"
            " #SBATCH -n 6\n"
            "#PBS -l nodes=1\n"
            "true\n"
            "#SBATCH -n 7",
            "");
    assert_string_equal(request.spec.name, "a # b");
    assert_string_equal(request.spec.comment, "caf\xc3\xa9 \xe2\x80\x93 \"x\"");
    assert_string_equal(request.spec.extra, "$HOME 1");
    assert_int_equal(request.spec.tasks, 3);
    assert_int_equal(directives.indented, 7);
    assert_int_equal(request.spec.min_nodes, 1);
    assert_int_equal(directives.after_code, 10);
    accepts(SBATCH, "#!/voil\xc3\xa0/sh\n#SBATCH -J \xc3\xa0\\\xc3\xa0'\xa0'\n", "");
    assert_string_equal(request.spec.name, "\xc3\xa0\xc3\xa0\xa0");
}

static void bad_scripts_are_refused_with_the_line_and_the_cause(void **state)
{
    static const char *const cases[][2] = {
        { " \n", "empty" },
        { "echo hello\n", "#!" },
        { "\xef\xbb\xbf#!/bin/sh\n", "line 1 has a byte order mark" },
        { "#!/bin/sh\ntrue\r\n", "DOS line breaks (\\r\\n), the first on line 2" },
        { "#!/bin/sh\n#SBATCH\xc2\xa0-n 2\n", "line 2: it has a no-break space" },
        { "#!/bin/sh\n\xc2\xa0#SBATCH -n 2\n", "line 2: it has a no-break space" },
        { "#!/bin/sh\n\xc2\xa0\n#SBATCH -n 2\n", "line 2: it has a no-break space" },
        { "#!/bin/sh\xc2\xa0\n", "line 1: it has a no-break space" },
        { "#!/bin/sh\n#SBATCH -J x\xe2\x80\xaf-n2\n", "line 2: it has a no-break space (U+202F)" },
        { "#!/bin/sh\n#SBATCH -J \xe2\x80\x9e"
          "x\n",
          "line 2: it has a curly quote (U+201E)" },
        { "#!/bin/sh\n#SBATCH -J x\xa0-n2\n", "line 2: it has a no-break space (byte 0xA0" },
        { "#!/bin/sh\n#SBATCH -J \xe9\xa0-n2\n", "line 2: it has a no-break space (byte 0xA0" },
        { "#!/bin/sh\n\xa0#SBATCH -n2\n", "line 2: it has a no-break space (byte 0xA0" },
        { "#!/bin/sh\xa0\n", "line 1: it has a no-break space (byte 0xA0" },
        { "#!/bin/sh\r#SBATCH -n 2\r", "carriage returns" },
        { "#!/bin/sh\n\n#SBATCH \xe2\x80\x93time=5\n", "line 3: it has an en dash" },
        { "#!/bin/sh\n#SBATCH -J \xe2\x80\x9cx\xe2\x80\x9d\n", "line 2: it has a curly quote" },
        { "#!/bin/sh\n#SBATCH -J 'x\n", "line 2: a ' is opened and never closed" },
        { "#!/bin/sh\n#SBATCH -J x y\n", "line 2: Invalid directive found in batch script: y" },
        { "#!/bin/sh\n#SBATCH -n\n", "line 2: option '--ntasks' requires an argument" },
        { "#!/bin/sh\n#PBS -N \xe2\x80\x9cx\n", "line 2: it has a curly quote" },
        { "#!/bin/sh\n#SBATCH --mem=1\n#SBATCH --mem-per-cpu=1\n", "mutually exclusive" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        refuses(SBATCH, cases[i][0], "", cases[i][1]);
}

static void components_take_over_some_options_and_share_others(void **state)
{
    const char *script = "#!/bin/sh\n#SBATCH -J pair -n2 -p a --mem=5 -t 9\n#SBATCH hetjob\n"
                         "#SBATCH -c3 --mem-per-cpu=7\n";
    accepts(SBATCH, script, "-A lab : -t 4 --parsable");
    assert_true(request.parsable);
    assert_int_equal(request.spec.time_limit, 9);
    assert_int_equal(request.spec.cpus_per_task, 0);
    component = 1;
    accepts(SBATCH, script, "-A lab : -t 4 --parsable");
    assert_string_equal(request.spec.name, "pair");
    assert_string_equal(request.spec.account, "lab");
    assert_null(request.spec.partition);
    assert_int_equal(request.spec.tasks, 0);
    assert_int_equal(request.spec.time_limit, 4);
    assert_int_equal(request.spec.memory_per_node, 0);
    assert_int_equal(request.spec.memory_per_cpu, 7);
}

static void pbs_lines_are_translated_under_sbatch_lines(void **state)
{
    accepts(SBATCH,
            "#!/bin/sh\n#SBATCH -J mine\n#PBS -N theirs -qlong -o host:/tmp/out -r n\n"
            "#PBS -l nodes=2:ppn=4,walltime=600,mem=2gb,cput=5\n#PBS -t 1-3 -k oe\n",
            "");
    assert_string_equal(request.spec.name, "mine");
    assert_string_equal(request.spec.partition, "long");
    assert_string_equal(request.spec.output, "/tmp/out");
    assert_string_equal(request.spec.array, "1-3");
    assert_int_equal(request.spec.requeue, CHOICE_NO);
    assert_int_equal(request.spec.min_nodes, 2);
    assert_int_equal(request.spec.tasks_per_node, 4);
    assert_int_equal(request.spec.time_limit, 10);
    assert_int_equal(request.spec.memory_per_node, 2048);
    assert_int_equal(directives.remarks.count, 2);
    assert_non_null(strstr(directives.remarks.words[0], "line 4: #PBS -l cput=5 has no effect"));

    accepts(SBATCH, "#!/bin/sh\n#PBS -N theirs\n#SBATCH --ignore-pbs\n", "");
    assert_null(request.spec.name);
}

static void bsub_lines_are_translated(void **state)
{
    accepts(SBATCH, "#!/bin/sh\n#BSUB -J \"fit[1-9]%2\" -W 1:30 -n 4,8 -o out.%J.%I -x\n", "");
    assert_string_equal(request.spec.name, "fit");
    assert_string_equal(request.spec.array, "1-9%2");
    assert_string_equal(request.spec.output, "out.%A.%a");
    assert_int_equal(request.spec.time_limit, 90);
    assert_int_equal(request.spec.tasks, 8);
    assert_int_equal(request.spec.sharing, SHARING_EXCLUSIVE);
}

static void a_later_source_overrides_the_other_kind_of_memory(void **state)
{
    const char *script = "#!/bin/sh\n#SBATCH --mem-per-cpu=100 -t 5\n";
    setenv("SBATCH_MEM_PER_NODE", "1G", 1);
    accepts(SBATCH, script, "");
    assert_int_equal(request.spec.memory_per_node, 1024);
    assert_int_equal(request.spec.memory_per_cpu, 0);
    accepts(SBATCH, script, "--mem-per-cpu=7");
    assert_int_equal(request.spec.memory_per_node, 0);
    assert_int_equal(request.spec.memory_per_cpu, 7);
    assert_int_equal(request.spec.time_limit, 5);
}

static void bad_values_are_refused(void **state)
{
    static const char *const cases[][2] = {
        { "-N 99999999999999999999", "--nodes" },
        { "-N 4-2", "--nodes" },
        { "-N 1m", "--nodes" },
        { "-n 0", "--ntasks" },
        { "-c -1", "--cpus-per-task" },
        { "--signal=USR1@70000", "--signal" },
        { "--signal=X:USR1", "--signal" },
        { "--nice=3000000000", "--nice" },
        { "-m block:sideways", "--distribution" },
        { "-m plane", "needs a size" },
        { "-m arbitrary", "a host for each task" },
        { "-w n[1-1000000000]", "node list" },
        { "-w n[1-1000]*60000", "more than" },
        { "--propagate=STACK,HEAP", "HEAP" },
        { "--mail-type=END,SOON", "\"SOON\" is unknown" },
        { "-n1 : --nothing", "unrecognized" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        refuses(SBATCH, NULL, cases[i][0], cases[i][1]);
}

static void enter_job(void)
{
    static const char *const variables[][2] = {
        { "SLURM_JOB_ID", "17" },        { "SLURM_JOB_NUM_NODES", "3" },
        { "SLURM_NTASKS", "6" },         { "SLURM_NTASKS_PER_NODE", "2" },
        { "SLURM_CPUS_PER_TASK", "4" },  { "SLURM_MEM_PER_NODE", "100" },
        { "SLURM_CPU_BIND", "none" },    { "SLURM_DISTRIBUTION", "plane" },
        { "SLURM_DIST_PLANESIZE", "2" }, { "SLURM_STEP_ID", "0" },
    };
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        setenv(variables[i][0], variables[i][1], 1);
}

static void assert_step(const char *line, const char *expected)
{
    accepts(SRUN, NULL, line);
    struct step_request step = shape_of_step(&request);
    assert_string_equal(arena_printf(&arena, "N%u n%u per%u c%u", step.min_nodes, step.tasks,
                                     step.tasks_per_node, step.cpus_per_task),
                        expected);
}

static void a_step_takes_its_jobs_shape_where_options_are_silent(void **state)
{
    enter_job();
    assert_step("", "N3 n6 per2 c4");
    assert_step("-n1", "N1 n1 per2 c4");
    assert_step("-n9 -c1", "N3 n9 per0 c1");
    assert_step("--ntasks-per-node=1", "N3 n0 per1 c4");
    assert_step("-n2 -r1", "N0 n2 per2 c4");
    assert_step("-m arbitrary -w a,b*2", "N0 n3 per0 c4");
    assert_step("--external-launcher --external-launcher -N2 -n2", "N2 n2 per0 c0");
    assert_step("--jobid=18", "N0 n0 per0 c0");
}

static void a_job_does_not_inherit_the_job_that_submits_it(void **state)
{
    SCOPED_ENVIRONMENT(environment);
    enter_job();
    setenv("SLURM_CONF", "/somewhere", 1);
    setenv("SLURM_CPU_BIND", "none", 1);
    accepts(SBATCH, NULL, "--export=ALL");
    assert_int_equal(request.spec.tasks + request.spec.min_nodes + request.spec.cpus_per_task, 0);
    assert_int_equal(surroundings_of_job(&request, &arena, &environment, &error), 0);
    assert_int_equal(environment.count, 3);
    assert_string_equal(environment_get(&environment, "SLURM_CONF"), "/somewhere");
    assert_string_equal(environment_get(&environment, "SLURM_EXPORT_ENV"), "ALL");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(every_row_works_or_is_refused_by_name, tidy),
        cmocka_unit_test_setup(directives_are_words_with_quotes_and_comments, tidy),
        cmocka_unit_test_setup(bad_scripts_are_refused_with_the_line_and_the_cause, tidy),
        cmocka_unit_test_setup(components_take_over_some_options_and_share_others, tidy),
        cmocka_unit_test_setup(pbs_lines_are_translated_under_sbatch_lines, tidy),
        cmocka_unit_test_setup(bsub_lines_are_translated, tidy),
        cmocka_unit_test_setup(a_later_source_overrides_the_other_kind_of_memory, tidy),
        cmocka_unit_test_setup(bad_values_are_refused, tidy),
        cmocka_unit_test_setup(a_step_takes_its_jobs_shape_where_options_are_silent, tidy),
        cmocka_unit_test_setup(a_job_does_not_inherit_the_job_that_submits_it, tidy),
    };
    return cmocka_run_group_tests(tests, NULL, tidy);
}
