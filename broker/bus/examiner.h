/* A daemon's part in sluice doctor: it looks at its host when the controller asks, and reports. */
#pragma once

#include "broker/bus/uplink.h"

/* All is borrowed. */
struct examiner {
    struct ev_loop *loop;
    struct uplink *uplink;
    /* Adds what only a node knows; or NULL. */
    void (*describe)(void *context, struct arena *arena, struct host_report *report);
    void *context;

    struct examination *examinations; /* that wait for the name service */
};

void examiner_take_order(struct examiner *examiner, const struct message *order);
void examiner_release(struct examiner *examiner);
