/* What the liaison's own files share. */
#pragma once

#include "broker/bus/uplink.h"
#include "controller/server/parts.h"

/* Of one-way messages to one host or cluster, that wait for the network. More are dropped. */
enum { MAX_UNSENT = 128 << 20 };

/* A linked cluster. */
struct partner {
    struct liaison *liaison;
    uint64_t tag;
    struct cluster_link *record;
    struct passport passport; /* this controller's keys, and that cluster's addresses */
    struct uplink *uplink;    /* NULL if those are no good */
    bool is_up;
    bool is_news;                /* the core has not been told that it came up */
    struct instant changed;      /* when it came up or was lost */
    struct dispatch *dispatches; /* they wait for a commit */
    size_t dispatch_bytes;
    ev_timer farewell; /* it runs once the link is removed, for the last messages to leave */
    struct partner *prev, *next;
};

struct liaison {
    struct server *server;
    struct bus bus; /* its own, since libzmq resolves names on the thread that does all I/O */
    struct cluster_link *own; /* this cluster, as others reach it */
    struct partner *partners, *former;
    const struct core *followed_core;
    uint64_t followed_version;

    struct relay *relays;
    struct offer *offers;
    struct quota relayed, arriving;
    struct gateway *gateway; /* NULL until it is needed */
};

/* liaison.c */
struct partner *partner_with_tag(const struct liaison *liaison, uint64_t tag);       /* or NULL */
const struct live_link *link_with_tag(const struct link_table *links, uint64_t tag); /* likewise */
const struct bus *liaison_bus(struct liaison *liaison);

/* relays.c: our users' requests, on their way to the cluster in the envelope. */
int relay_ask(struct liaison *liaison, const struct incoming *request, struct error *error);
/* The partner has another uplink, or has been removed. */
void relays_start_over(const struct partner *partner);
void relays_release(struct liaison *liaison);

/* tokens.c: presenting another cluster's token to it. */
int offer_make(struct liaison *liaison, const struct incoming *request, struct error *error);
void offers_release(struct liaison *liaison);

/* arrivals.c: the requests of other clusters' users, and who those are here. */
int arrival_take(struct liaison *liaison, const struct incoming *request, struct error *error);
int uids_ask(struct liaison *liaison, const struct incoming *request, struct error *error);

/* gateway.c: the roots of the trees that other clusters' users have on our nodes. */
int gateway_open(struct liaison *liaison, const struct incoming *request, struct error *error);
void gateway_take_item(struct liaison *liaison, const struct incoming *request,
                       const struct stream_item *item);
void gateway_destroy(struct gateway **gateway);
