/* sluicectld: the daemon that decides and remembers. */
#include "broker/runtime/daemon.h"
#include "broker/runtime/heap.h"
#include "broker/runtime/log.h"
#include "broker/runtime/places.h"
#include "broker/runtime/restart.h"
#include "controller/server/office.h"
#include "controller/server/settings_copy.h"

#include <signal.h>
#include <sodium.h>

struct paths {
    const char *conf, *passport, *roster, *state;
};

static void on_hangup(struct ev_loop *loop, ev_signal *watcher, int events)
{
    office_reload(watcher->data);
}

/* An admin replaces the secret by taking it out of the passport. */
static int complete_passport(const char *copy, struct passport *passport, struct error *error)
{
    if (settings_copy_choose_key(copy, passport, error) < 0)
        return -1;
    if (passport_has_signing_secret(passport))
        return 0;
    log_warning("making a new secret to sign credentials with");
    randombytes_buf(passport->signing_secret, KEY_SIZE);
    return passport_keep(passport, error);
}

static int serve(struct ev_loop *loop, const struct paths *paths, struct error *error)
{
    SCOPED_ARENA(arena);
    struct passport passport;
    const char *copy = paths->roster ? NULL : SITE_CONTROLLER_HOME HOME_SETTINGS;
    struct server_options options = { { paths->conf, paths->roster, copy },
                                      &passport,
                                      paths->state };
    if (passport_load(paths->passport, &arena, &passport, error) < 0 ||
        (copy && complete_passport(copy, &passport, error) < 0))
        return -1;
    OWNED(office_destroy) struct office *office = office_new(loop, &options, error);
    if (!office)
        return -1;
    ev_signal hangup;
    ev_signal_init(&hangup, on_hangup, SIGHUP);
    hangup.data = office;
    ev_signal_start(loop, &hangup);
    ev_run(loop, 0);
    int result = office_finish(office, error);
    ev_signal_stop(loop, &hangup);
    return result;
}

int main(int argc, char **argv)
{
    struct paths paths = { 0 };
    const struct daemon_path options[] = {
        { "passport", "this daemon's keys and addresses", &paths.passport,
          SITE_CONTROLLER_HOME HOME_PASSPORT },
        { "conf", "the cluster's slurm.conf", &paths.conf, SITE_CONF },
        { "roster", "a file of the hosts, for a cluster that they do not join", &paths.roster,
          NULL },
        { "state", "the folder for the store", &paths.state, SITE_STORE },
    };
    struct ev_loop *loop = daemon_start(argc, argv, options, COUNT_OF(options));
    heap_give_back_large_blocks();
    /* A limit on the size of files is then an error like a full disk, and not fatal. */
    signal(SIGXFSZ, SIG_IGN);

    struct error error;
    if (serve(loop, &paths, &error) == 0)
        return daemon_end(0);
    log_error("%s", error.message);
    return daemon_end(1);
}
