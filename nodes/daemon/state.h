/* The node daemon's state, which its parts share. */
#pragma once

#include "broker/broker.h"
#include "nodes/daemon/ledger.h"

struct daemon {
    struct ev_loop *loop;
    const struct passport *passport;
    const char *spool, *conf, *supervisor_program; /* absolute */
    bool is_trusted;                               /* for the hardware that is declared for it */
    struct broker *broker;
    struct ledger *ledger;
    struct nursery *nursery;

    struct registration *registration;
    bool registered;
    struct node_settings *settings; /* NULL until it has first registered */
    uint64_t since_serial;
    char *cgroup;         /* the node's, if it has one */
    bool constrains;      /* it is fit for all that the settings constrain */
    char *cgroup_trouble; /* why it has no cgroup, though the settings ask for one */
    struct rescue *rescues;

    struct news *news;           /* for the controller, and not yet acknowledged */
    struct held *held;           /* steps and copies, by serial */
    struct channel *channels;    /* open trees, by serial */
    struct site_work *site_work; /* runs with a prolog or an epilog, by serial */
    struct checks *checks;
};

/* Puts an entry in the ledger, to be kept at least while a credential signed now is valid. */
int node_record(struct daemon *node, const struct ledger_entry *entry, struct error *error);
/* Likewise, where a failure can only be logged. */
void node_note(struct daemon *node, const struct ledger_entry *entry);

bool node_has_noted(const struct daemon *node, uint64_t serial, enum ledger_state state);

/* The controller's clock less this host's monotonic clock. */
int64_t node_clock_offset_us(const struct daemon *node);
int64_t node_now(const struct daemon *node);
