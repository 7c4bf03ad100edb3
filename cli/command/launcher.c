#include "cli/command/launcher.h"

#include "broker/plugins/plugin.h"
#include "cli/command/report.h"
#include "schemas/base/text.h"
#include "schemas/values/cluster_name.h"

#include <fcntl.h>
#include <unistd.h>

/* Otherwise the first socket would become standard input or output. */
static void fill_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            exit(1);
}

/* In an allocation on another cluster, whatever manages a cluster still means this one. */
static bool follows_jobs(const struct command *command)
{
    return command->is_slurm ? !text_equal(command->word, "sacctmgr")
                             : text_list_has("why,wait,top", command->word);
}

static void report_for_plugin(enum sluice_log_level level, const char *line)
{
    if (level == SLUICE_LOG_ERROR)
        report_error("%s", line);
    else if (level == SLUICE_LOG_WARNING)
        report_warning("%s", line);
    else if (level == SLUICE_LOG_INFO)
        report_note("%s", line);
}

int command_run(const struct command *command, int argc, char **argv)
{
    fill_closed_streams();
    command_name = command->full_name;
    if (!follows_jobs(command))
        unsetenv(WORKING_CLUSTER);
    plugin_teller = report_for_plugin;
    return report_unwritten_output(command->run(argc, argv));
}
