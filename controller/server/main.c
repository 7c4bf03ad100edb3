/* sluicectld: the daemon that decides and remembers. */
#include "broker/runtime/daemon.h"
#include "broker/runtime/install.h"
#include "broker/runtime/log.h"
#include "controller/server/name_service.h"
#include "controller/server/server.h"

#include <signal.h>
#include <unistd.h>

struct paths {
    const char *conf, *passport, *roster, *state;
};

static int find_operator(const struct settings *settings, uint32_t *uid, struct error *error)
{
    if (name_service_uid(settings->slurm_user, uid, error) < 0)
        return fail_within(error, "SlurmUser");
    /* Root, the default, is an operator in any case. */
    if (*uid == 0)
        *uid = getuid();
    return 0;
}

static int serve(struct ev_loop *loop, const struct paths *paths, struct error *error)
{
    OWNED(settings_destroy) struct settings *settings = settings_load(paths->conf, error);
    if (!settings)
        return -1;
    for (size_t i = 0; i < settings->warning_count; i++)
        log_warning("%s", settings->warnings[i]);

    SCOPED_ARENA(arena);
    struct passport passport;
    struct directory roster = { 0 };
    struct server_options options = { settings, &passport, .state_folder = paths->state };
    if (passport_load(paths->passport, &arena, &passport, error) < 0 ||
        roster_load(paths->roster, &arena, &roster, error) < 0 ||
        find_operator(settings, &options.operator_uid, error) < 0)
        return -1;
    options.hosts = roster.hosts;
    options.host_count = roster.hosts_count;

    OWNED(server_destroy) struct server *server = server_new(loop, &options, error);
    if (!server)
        return -1;
    log_info("Sluice %s controls the cluster %s at %s", sluice_version, settings->cluster_name,
             passport.listen);
    ev_run(loop, 0);
    return server_finish(server, error);
}

int main(int argc, char **argv)
{
    struct paths paths = { 0 };
    const struct daemon_path options[] = {
        { "conf", "the cluster's slurm.conf", &paths.conf },
        { "passport", "this daemon's keys and addresses", &paths.passport },
        { "roster", "the hosts that may join", &paths.roster },
        { "state", "the folder for the store", &paths.state },
    };
    struct ev_loop *loop = daemon_start(argc, argv, options, COUNT_OF(options));
    /* A limit on the size of files is then an error like a full disk, and not fatal. */
    signal(SIGXFSZ, SIG_IGN);

    struct error error;
    if (serve(loop, &paths, &error) == 0)
        return 0;
    log_error("%s", error.message);
    return 1;
}
