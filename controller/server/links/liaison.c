#include "controller/server/links/parts.h"

#include "broker/runtime/clock.h"
#include "broker/runtime/log.h"
#include "schemas/base/text.h"
#include "schemas/values/cluster_name.h"

#include <sodium.h>
#include <utlist.h>

#define FAREWELL_SECONDS 2.0

enum { REQUEST_BYTES = 512 << 20, REQUEST_BYTES_PER_USER = 64 << 20 };

/* Three for each controller, and those that have been closed are freed only later. */
enum { MAX_SOCKETS = 4 * 3 * MAX_CONTACTS * MAX_LINKS };

/* One of the core's messages. */
struct dispatch {
    struct dispatch *prev, *next;
    uint64_t written; /* the store's count when it was made */
    struct message message;
    uint8_t body[];
};

struct partner *partner_with_tag(const struct liaison *liaison, uint64_t tag)
{
    struct partner *partner;
    DL_SEARCH_SCALAR(liaison->partners, partner, tag, tag);
    return partner;
}

const struct bus *liaison_bus(struct liaison *liaison)
{
    if (!liaison->bus.context) {
        bus_open(&liaison->bus, liaison->server->loop);
        zmq_ctx_set(liaison->bus.context, ZMQ_MAX_SOCKETS, MAX_SOCKETS);
    }
    return &liaison->bus;
}

/* This cluster, as others reach it. */
static struct cluster_link own_link(const struct server *server, struct arena *arena)
{
    const struct directory *roster = server->configuration.roster;
    const struct passport *passport = server->options.passport;
    struct contact *contacts = ARENA_NEW(arena, struct contact, MAX_CONTACTS);
    struct cluster_link link = { .name = server->configuration.settings->cluster_name,
                                 .controllers = contacts };
    for (const struct host *host = roster->hosts; host < roster->hosts + roster->hosts_count;
         host++) {
        if (!host->controller || link.controllers_count == MAX_CONTACTS)
            continue;
        struct contact contact = { .address = host->requests, .key = host->key };
        if (!contact.address && text_equal(host->name, passport->name))
            contact.address = passport->listen;
        if (contact.address)
            contacts[link.controllers_count++] = contact;
    }
    return link;
}

static struct link_contacts own_contacts(const struct liaison *liaison)
{
    return (struct link_contacts){ .controllers = liaison->own->controllers,
                                   .controllers_count = liaison->own->controllers_count };
}

/* A controller with a new key is about to start anew. Before that, the hub waits until all that it
 * has sent has been read, so this goes by the other's connection. */
static void announce_contacts(const struct partner *partner)
{
    SCOPED_BUFFER(storage);
    const struct server *server = partner->liaison->server;
    struct link_contacts contacts = own_contacts(partner->liaison);
    struct message message = message_of(&link_contacts_type, &contacts, &storage);
    for (size_t i = 0; i < partner->record->controllers_count; i++) {
        int host = hub_find_peer(server->hub, partner->record->controllers[i].key);
        if (host >= 0)
            outbox_add(server->outbox, (uint32_t)host, &message);
    }
}

static void take_contacts(const struct partner *partner, const struct message *message)
{
    struct server *server = partner->liaison->server;
    struct host speaker = { .name = partner->record->name, .peer = true };
    if (partner == partner_with_tag(partner->liaison, partner->tag) && !server->finishing)
        server_take_request(
            server,
            &(struct incoming){ .host = UINT32_MAX,
                                .sender = { .roles = ROLE_PEER, .host = &speaker },
                                .message = { .type = message->type, .body = message->body } });
}

void liaison_follow_roster(struct liaison *liaison)
{
    SCOPED_ARENA(arena);
    struct cluster_link own = own_link(liaison->server, &arena);
    if (liaison->own &&
        cluster_link_has_contacts(liaison->own, own.controllers, own.controllers_count))
        return;
    free(liaison->own);
    liaison->own = wire_clone(&cluster_link_type, &own);
    for (struct partner *partner = liaison->partners; partner; partner = partner->next)
        announce_contacts(partner);
}

const char *liaison_find_absent(const struct liaison *liaison)
{
    for (const struct partner *partner = liaison->partners; partner; partner = partner->next)
        if (!partner->is_up)
            return partner->record->name;
    return NULL;
}

static void set_up(struct partner *partner, bool is_up)
{
    partner->is_up = partner->is_news = is_up;
    partner->changed = instant_now();
    server_stir(partner->liaison->server);
}

static void on_connected(void *context)
{
    struct partner *partner = context;
    log_info("the link with cluster %s is up", partner->record->name);
    set_up(partner, true);
    struct link_contacts contacts = own_contacts(partner->liaison);
    liaison_tell(partner->liaison->server, partner->record->name, &link_contacts_type, &contacts);
}

static void on_lost(void *context)
{
    struct partner *partner = context;
    log_warning("the link with cluster %s is down", partner->record->name);
    set_up(partner, false);
}

/* The door holds the stream against the cluster, so one cannot write into another's. */
static void on_command(void *context, const struct message *message)
{
    const struct partner *partner = context;
    struct message item = *message;
    item.envelope = (struct envelope){ .type = TAG_STREAM_ITEM,
                                       .cluster = partner->tag,
                                       .stream = message->envelope.stream };
    if (message->type == &stream_item_type)
        hub_send_within(partner->liaison->server->hub, message->envelope.door, &item, MAX_UNSENT);
    else if (message->type == &link_contacts_type)
        take_contacts(partner, message);
}

static void connect_partner(struct partner *partner)
{
    static const struct uplink_handlers handlers = { .connected = on_connected,
                                                     .command = on_command,
                                                     .lost = on_lost };
    const struct passport *own = partner->liaison->server->options.passport;
    const struct contact *contacts = partner->record->controllers;
    struct passport *passport = &partner->passport;
    struct error error;
    *passport = (struct passport){ .name = own->name,
                                   .controller = cluster_link_address(partner->record, 0) };
    memcpy(passport->secret_key, own->secret_key, KEY_SIZE);
    memcpy(passport->public_key, own->public_key, KEY_SIZE);
    memcpy(passport->controller_key, contacts[0].key.data, KEY_SIZE);
    if (partner->record->controllers_count > 1) {
        passport->standby = cluster_link_address(partner->record, 1);
        memcpy(passport->standby_key, contacts[1].key.data, KEY_SIZE);
    }
    set_up(partner, false);
    partner->uplink =
        uplink_new(liaison_bus(partner->liaison), passport, NULL, &handlers, partner, &error);
    if (!partner->uplink)
        log_error("cluster %s: %s", partner->record->name, error.message);
}

static void drop_dispatch(struct partner *partner)
{
    struct dispatch *dispatch = partner->dispatches;
    partner->dispatch_bytes -= sizeof *dispatch + dispatch->message.body.size;
    DL_DELETE(partner->dispatches, dispatch);
    free(dispatch);
}

static void partner_destroy(struct partner **list, struct partner *partner)
{
    DL_DELETE(*list, partner);
    ev_timer_stop(partner->liaison->server->loop, &partner->farewell);
    while (partner->dispatches)
        drop_dispatch(partner);
    uplink_destroy(&partner->uplink);
    sodium_memzero(&partner->passport, sizeof partner->passport);
    free(partner->record);
    free(partner);
}

static void on_farewell(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct partner *partner = CONTAINER_OF(timer, struct partner, farewell);
    partner_destroy(&partner->liaison->former, partner);
}

static void retire(struct partner *partner)
{
    struct liaison *liaison = partner->liaison;
    DL_DELETE(liaison->partners, partner);
    DL_APPEND(liaison->former, partner);
    relays_start_over(partner);
    ev_timer_init(&partner->farewell, on_farewell, FAREWELL_SECONDS, 0);
    ev_timer_start(liaison->server->loop, &partner->farewell);
}

static bool is_reached_alike(const struct cluster_link *a, const struct cluster_link *b)
{
    bool is_alike = a->controllers_count == b->controllers_count;
    for (size_t i = 0; is_alike && i < a->controllers_count; i++)
        is_alike = text_equal(cluster_link_address(a, i), cluster_link_address(b, i)) &&
                   bytes_equal(a->controllers[i].key, b->controllers[i].key);
    return is_alike;
}

static void follow_link(struct liaison *liaison, const struct cluster_link *record)
{
    uint64_t tag = cluster_tag(record->name);
    struct partner *old = partner_with_tag(liaison, tag);
    if (old && is_reached_alike(old->record, record))
        return;
    struct partner *partner = xmalloc(sizeof *partner);
    *partner = (struct partner){ .liaison = liaison,
                                 .tag = tag,
                                 .record = wire_clone(&cluster_link_type, record) };
    connect_partner(partner);
    DL_PREPEND(liaison->partners, partner);
    if (!old)
        return;
    relays_start_over(old);
    partner_destroy(&liaison->partners, old);
}

const struct live_link *link_with_tag(const struct link_table *links, uint64_t tag)
{
    for (size_t i = 0; i < links->count; i++)
        if (cluster_tag(links->items[i].record->name) == tag)
            return &links->items[i];
    return NULL;
}

void server_admit_peers(struct server *server)
{
    const struct link_table *links = core_links(server->core);
    if (server->admitted_links == links->version + 1)
        return;
    FREED struct host *peers = NULL;
    size_t count = 0;
    for (size_t i = 0; i < links->count; i++) {
        const struct cluster_link *link = links->items[i].record;
        for (size_t j = 0; j < link->controllers_count; j++)
            APPEND(peers, count,
                   (struct host){ .name = link->name,
                                  .key = link->controllers[j].key,
                                  .peer = true,
                                  .trusted = link->trusted });
    }
    hub_admit_peers(server->hub, peers, count);
    server->admitted_links = links->version + 1;
}

static void follow_links(struct liaison *liaison)
{
    struct server *server = liaison->server;
    const struct link_table *links = core_links(server->core);
    struct partner *partner, *next;
    if (liaison->followed_core == server->core && liaison->followed_version == links->version)
        return;
    liaison->followed_core = server->core;
    liaison->followed_version = links->version;
    server->admitted_links = 0;
    server_admit_peers(server);
    DL_FOREACH_SAFE (liaison->partners, partner, next)
        if (!link_with_tag(links, partner->tag))
            retire(partner);
    for (size_t i = 0; i < links->count; i++)
        follow_link(liaison, links->items[i].record);
}

void liaison_follow_core(struct liaison *liaison)
{
    struct server *server = liaison->server;
    const struct link_table *links = core_links(server->core);
    follow_links(liaison);
    if (server->paused || store_trouble(server->store))
        return;
    for (size_t i = 0; i < links->count; i++) {
        const struct live_link *link = &links->items[i];
        struct partner *partner = partner_with_tag(liaison, cluster_tag(link->record->name));
        if (link->is_up == partner->is_up && !partner->is_news)
            continue;
        partner->is_news = false;
        core_link_changed(server->core, instant_now(), link->record->name, partner->is_up);
    }
}

void liaison_heard_from(struct liaison *liaison, const char *cluster)
{
    const struct partner *partner = partner_with_tag(liaison, cluster_tag(cluster));
    if (partner && partner->uplink)
        uplink_knock_again(partner->uplink);
}

void liaison_tell(void *context, const char *cluster, const struct wire_type *type,
                  const void *body)
{
    const struct server *server = context;
    struct partner *partner = partner_with_tag(server->liaison, cluster_tag(cluster));
    if (!partner || !partner->is_up || partner->dispatch_bytes >= MAX_UNSENT)
        return;
    SCOPED_BUFFER(encoded);
    struct message message = message_of(type, body, &encoded);
    struct dispatch *dispatch = xmalloc(sizeof *dispatch + encoded.size);
    *dispatch = (struct dispatch){ .written = store_written(server->store), .message = message };
    dispatch->message.body.data = memcpy(dispatch->body, message.body.data, encoded.size);
    partner->dispatch_bytes += sizeof *dispatch + encoded.size;
    DL_APPEND(partner->dispatches, dispatch);
}

static void flush(struct partner *partners, uint64_t durable)
{
    for (struct partner *partner = partners; partner; partner = partner->next)
        for (; partner->dispatches && partner->dispatches->written <= durable;
             drop_dispatch(partner))
            uplink_tell(partner->uplink, &partner->dispatches->message, MAX_UNSENT);
}

void liaison_flush(struct liaison *liaison)
{
    flush(liaison->partners, store_durable(liaison->server->store));
    flush(liaison->former, store_durable(liaison->server->store));
}

struct liaison *liaison_new(struct server *server)
{
    struct liaison *liaison = xmalloc(sizeof *liaison);
    *liaison = (struct liaison){
        .server = server,
        .relayed = { "requests waiting for other clusters", REQUEST_BYTES, REQUEST_BYTES_PER_USER },
        .arriving = { "requests from other clusters waiting for the name service", REQUEST_BYTES,
                      REQUEST_BYTES_PER_USER },
    };
    return liaison;
}

void liaison_destroy(struct liaison **pointer)
{
    struct liaison *liaison = *pointer;
    if (!liaison)
        return;
    *pointer = NULL;
    relays_release(liaison);
    offers_release(liaison);
    gateway_destroy(&liaison->gateway);
    while (liaison->partners)
        partner_destroy(&liaison->partners, liaison->partners);
    while (liaison->former)
        partner_destroy(&liaison->former, liaison->former);
    if (liaison->bus.context)
        bus_close(&liaison->bus);
    free(liaison->own);
    free(liaison);
}
