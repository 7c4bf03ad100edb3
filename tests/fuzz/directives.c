/* A script's #SBATCH, #PBS and #BSUB lines, with every option behind them. */
#include "cli/command/report.h"
#include "cli/submit/components.h"
#include "cli/submit/shape.h"
#include "tests/fuzz/fuzz.h"

#include <setjmp.h>

/* --help and its kin end the program; the linker sends those calls here. */
static jmp_buf after_help;
static bool is_reading; /* or else it is libFuzzer that leaves */
_Noreturn void really_exit(int status) __asm__("__real_exit");
_Noreturn void leave_help(int status) __asm__("__wrap_exit");
const char *leaks_of_help(void) __asm__("__lsan_default_suppressions");

void leave_help(int status)
{
    if (!is_reading)
        really_exit(status);
    assert(status == 0);
    longjmp(after_help, 1);
}

/* The jump passes the frame that would free these. */
const char *leaks_of_help(void)
{
    return "leak:describe_to_getopt";
}

static void read_component(const struct directives *directives, size_t index, struct arena *arena)
{
    struct submit_request request = { .quiet = true };
    struct option_parser parser = request_parser(SBATCH, &request, arena);
    struct command_line line = { &(struct part){ 1, (char *[]){ "sbatch", NULL } }, 1 };
    struct error error = { 0 };
    if (setjmp(after_help))
        return;
    if (accepted(component_read(&parser, &line, directives, index, NULL, &error), &error))
        accepted(shape_settle(&request, arena, &error), &error);
}

void fuzz(struct bytes input, const char *text, struct arena *arena)
{
    struct directives directives = { 0 };
    struct error error = { 0 };
    command_name = "sbatch";
    accepted(script_check(input, &error), &error);
    is_reading = true;
    if (accepted(directives_find(text, true, arena, &directives, &error), &error))
        for (size_t i = 0; i < directives.component_count; i++)
            read_component(&directives, i, arena);
    is_reading = false;
}
