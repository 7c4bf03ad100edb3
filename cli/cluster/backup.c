/* sluice backup and sluice restore. The work needs SQLite, so sluice-store does it. */
#include "broker/runtime/install.h"
#include "broker/runtime/places.h"
#include "cli/cluster/folder.h"
#include "cli/command/commands.h"
#include "cli/command/report.h"

#include <unistd.h>

struct store_options {
    const char *dir, *state;
};

static const struct option_row rows[] = {
    FOLDER_OPTION(struct store_options),
    { .name = "state",
      .argument = "FOLDER",
      .read = read_text,
      .offset = offsetof(struct store_options, state),
      .help = "the folder of a store; on a site's controller, by default its own" },
};

static int run_tool(const char *verb, const char *usage, int argc, char **argv, struct error *error)
{
    SCOPED_ARENA(arena);
    struct store_options options = { 0 };
    const struct option_table table = { .rows = rows, .count = COUNT_OF(rows), .usage = usage };
    struct option_parser parser = { .table = &table, .target = &options, .arena = &arena };
    int first = options_read(&parser, argc, argv, error);
    if (first < 0)
        return -1;
    if (first != argc - 1)
        return fail(error, ERROR_CODE_INVALID, "name one file; see sluice %s --help", verb);

    const char *state = options.state, *standby = NULL;
    if (!state && !options.dir && access(SITE_CONTROLLER_HOME, F_OK) == 0)
        state = SITE_STORE;
    if (!state) {
        const char *folder = folder_locate(options.dir, geteuid(), &arena, error);
        if (!folder)
            return -1;
        if (!folder_has(folder, "keys"))
            return fail(error, ERROR_CODE_INVALID,
                        "there is no cluster in %s; name its folder with --dir, or a controller's "
                        "with --state",
                        folder);
        state = arena_printf(&arena, "%s/" FOLDER_STATE, folder);
        if (folder_has(folder, FOLDER_STANDBY_STATE))
            standby = arena_printf(&arena, "%s/" FOLDER_STANDBY_STATE, folder);
    }
    FREED char *tool = install_path(PATH_STORE_TOOL);
    execl(tool, tool, verb, argv[first], state, standby, (char *)NULL);
    return fail_errno(error, "cannot run %s", tool);
}

int backup_main(int argc, char **argv)
{
    struct error error;
    run_tool("backup",
             "[OPTION]... FILE\nCopy the jobs, accounts, history and settings to a new file, while "
             "the cluster runs.",
             argc, argv, &error);
    return report_failure(&error);
}

int restore_main(int argc, char **argv)
{
    struct error error;
    run_tool("restore",
             "[OPTION]... FILE\nReplace the store of a stopped controller with a backup. Pending "
             "jobs are held,\nsince they may have run after the backup was made.",
             argc, argv, &error);
    return report_failure(&error);
}
