/* sluice env: the shell lines that point Slurm's commands at a local cluster. */
#include "broker/runtime/install.h"
#include "cli/cluster/folder.h"
#include "cli/command/commands.h"
#include "cli/command/report.h"
#include "schemas/base/quote.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <unistd.h>

struct env_options {
    const char *dir;
};

static const struct option_row rows[] = { FOLDER_OPTION(struct env_options) };

static const struct option_table table = {
    .rows = rows,
    .count = COUNT_OF(rows),
    .usage = "[OPTION]...\nPrint shell lines that put a local cluster's commands on PATH: eval "
             "\"$(sluice env)\".\nA user who has no cluster in the default folder gets root's.",
};

static const char *find_cluster(const char *given, struct arena *arena, struct error *error)
{
    const char *folder = folder_locate(given, geteuid(), arena, error);
    if (!folder || folder_has(folder, FOLDER_CONF))
        return folder;
    if (errno == EACCES) {
        error_set_errno(error, "cannot use the cluster in %s", folder);
        return NULL;
    }
    const char *of_root = given ? NULL : folder_locate(NULL, 0, arena, error);
    if (of_root && folder_has(of_root, FOLDER_CONF))
        return of_root;
    error_set(error, ERROR_CODE_INVALID, "there is no cluster in %s; start one with sluice up",
              folder);
    return NULL;
}

int env_main(int argc, char **argv)
{
    SCOPED_ARENA(arena);
    struct env_options options = { 0 };
    struct error error;
    if (folder_read_options(&table, &options, argc, argv, &arena, &error) < 0)
        return report_failure(&error);
    const char *folder = find_cluster(options.dir, &arena, &error);
    if (!folder)
        return report_failure(&error);

    FREED char *slurm_commands = install_path(PATH_SLURM_COMMANDS);
    FREED char *program = install_path(PATH_SLUICE);
    printf("export SLURM_CONF=%s\n",
           shell_quote(&arena, arena_printf(&arena, "%s/" FOLDER_CONF, folder)));
    printf("unset SLUICE_DOOR SLURM_WORKING_CLUSTER\n");
    printf("export PATH=%s:%s:\"$PATH\"\n", shell_quote(&arena, slurm_commands),
           shell_quote(&arena, dirname(program)));
    return 0;
}
