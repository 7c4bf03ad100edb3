#include "broker/bus/upkeep.h"

#include "broker/keys/bearings.h"
#include "broker/runtime/log.h"
#include "broker/runtime/restart.h"

static void start_anew(struct upkeep *upkeep, const struct passport *passport, const char *why)
{
    struct error error;
    if (passport_keep(passport, &error) < 0)
        log_error("%s, and this daemon cannot follow: %s", why, error.message);
    else
        daemon_restart(upkeep->loop, why);
}

static void on_confirmed(void *context, const void *reply, const struct error *error)
{
    struct upkeep *upkeep = context;
    upkeep->offer = 0;
    if (!reply)
        log_warning("the new key is not taken: %s", error->message);
}

/* Both keys work from now on, so it does no harm if this daemon dies before it has saved one. */
static void on_accepted(void *context, const void *reply, const struct error *error)
{
    struct upkeep *upkeep = context;
    on_confirmed(upkeep, reply, error);
    upkeep->has_new_key = reply;
    if (reply)
        upkeep_review(upkeep);
}

static void offer(struct upkeep *upkeep, const struct passport *holder, bool in_use)
{
    struct key_offer request = { .name = holder->name,
                                 .key = bytes_of(holder->public_key, KEY_SIZE),
                                 .in_use = in_use };
    upkeep->offer = uplink_call(upkeep->uplink, &key_offer_type, &request,
                                in_use ? on_confirmed : on_accepted, upkeep);
}

void upkeep_review(struct upkeep *upkeep)
{
    SCOPED_ARENA(arena);
    const struct directory *directory = upkeep->hosts->directory;
    const struct host *self = hosts_named(upkeep->hosts, upkeep->passport->name);
    struct passport next = upkeep->has_new_key ? upkeep->successor : *upkeep->passport;
    if (!self || !self->enrolment)
        return;
    bool has_moved =
        passport_take_bearings(&next, self, directory->hosts, directory->hosts_count, &arena);
    /* More directories may be read before the loop ends. They are saved too, and bring no further
     * offer, which would take the place of the key that is saved. */
    if (has_moved || upkeep->has_new_key || daemon_is_restarting()) {
        start_anew(upkeep, &next,
                   upkeep->has_new_key ? "this host has a new key"
                                       : "the controllers or this host's address have changed");
    } else if (!upkeep->offer && bytes_equal(self->next_key, bytes_of(next.public_key, KEY_SIZE))) {
        offer(upkeep, &next, true);
    } else if (!upkeep->offer && self->enrolment->must_renew) {
        upkeep->successor = *upkeep->passport;
        passport_make_keys(&upkeep->successor);
        offer(upkeep, &upkeep->successor, false);
    }
}
