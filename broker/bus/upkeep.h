/* Keeps the passport of a daemon that joined up to date: with the controllers and the address that
 * the directory gives, and with a new key when one is asked for. The daemon then starts anew. */
#pragma once

#include "broker/bus/uplink.h"

/* All is borrowed. */
struct upkeep {
    struct ev_loop *loop;
    const struct passport *passport;
    const struct hosts *hosts;
    struct uplink *uplink;

    uint64_t offer; /* the open request */
    struct passport successor;
    bool has_new_key; /* the controller has taken the successor's */
};

void upkeep_review(struct upkeep *upkeep); /* whenever there is a new directory */
