/* sluice-broker: the door of a host that runs no jobs. */
#include "broker/broker.h"
#include "broker/runtime/daemon.h"
#include "broker/runtime/log.h"
#include "broker/runtime/places.h"
#include "broker/runtime/restart.h"

int main(int argc, char **argv)
{
    SCOPED_ARENA(arena);
    const char *passport_path = NULL;
    const struct daemon_path paths[] = {
        { "passport", "this host's key, and where its controller is", &passport_path,
          SITE_BROKER_HOME HOME_PASSPORT },
    };
    struct ev_loop *loop = daemon_start(argc, argv, paths, COUNT_OF(paths));

    struct passport passport;
    struct error error;
    OWNED(broker_destroy) struct broker *broker = NULL;
    if (passport_load(passport_path, &arena, &passport, &error) == 0)
        broker = broker_new(loop, &passport, NULL, NULL, &error);
    if (!broker) {
        log_error("%s", error.message);
        return 1;
    }
    log_info("the door of %s is open at %s", passport.name, passport.door);
    ev_run(loop, 0);
    broker_destroy(&broker);
    return daemon_end(0);
}
