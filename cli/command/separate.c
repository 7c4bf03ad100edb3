/* The verbs that need a library which the other commands should not have to load, and so are
 * programs of their own. */
#include "broker/runtime/install.h"
#include "cli/command/commands.h"
#include "cli/command/report.h"

#include <unistd.h>

static int become(const char *relative, char **argv)
{
    FREED char *program = install_path(relative);
    struct error error;
    argv[0] = program;
    execv(program, argv);
    error_set_errno(&error, "cannot run %s", program);
    return report_failure(&error);
}

int web_main(int argc, char **argv)
{
    return become(PATH_WEB, argv);
}

int top_main(int argc, char **argv)
{
    return become(PATH_TOP, argv);
}

int sim_main(int argc, char **argv)
{
    return become(PATH_STUDY, argv);
}
