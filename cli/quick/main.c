/* sluice-quick: the commands that scripts run in loops, linked statically. Loading the C library
 * is a fifth of the CPU time of an sbatch. Whatever needs a shared library is left to `sluice`. */
#include "broker/local/client.h"
#include "broker/plugins/poster.h"
#include "broker/runtime/install.h"
#include "cli/command/commands.h"
#include "cli/command/launcher.h"
#include "cli/command/report.h"
#include "schemas/base/text.h"

#include <unistd.h>

#define QUICK_ROW(name) SLURM_COMMAND_ROW(name, NULL)
static const struct command commands[] = { QUICK_COMMANDS(QUICK_ROW) };

static bool needs_libraries(void)
{
    SCOPED_ARENA(arena);
    FREED char *door = client_door_path();
    return !text_is_empty(getenv("LD_PRELOAD")) || poster_read(door, &arena);
}

int main(int argc, char **argv)
{
    for (size_t i = 0; argc > 0 && i < COUNT_OF(commands); i++)
        if (text_equal(commands[i].word, basename(argv[0])) && !needs_libraries())
            return command_run(&commands[i], argc, argv);

    FREED char *program = install_path(PATH_SLUICE);
    struct error error;
    execv(program, argv);
    error_set_errno(&error, "cannot run %s", program);
    return report_failure(&error);
}
