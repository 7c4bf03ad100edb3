/* For a client in a linked cluster this controller does what a door does for its own: it keeps the
 * roots of the client's trees. So only controllers need reach each other. broker/door/stream.c is
 * the other end. */
#include "controller/server/links/parts.h"

#include "broker/runtime/log.h"
#include "broker/tree/tree.h"

#include <uthash.h>

#define SILENCE_SECONDS 30.0

enum { TREE_BYTES = 1 << 30, TREE_BYTES_PER_USER = 256 << 20 };

struct guest_key {
    uint64_t stream, host;
};

struct guest {
    struct guest_key key;
    struct gateway *gateway;
    struct tree_client client;
    struct sender sender;
    struct charge charge;
    uint32_t door;
    uint64_t sent, taken;
    ev_timer silence;
    UT_hash_handle hh;
};

struct gateway {
    struct server *server;
    struct passport passport; /* the controller's keys, and nowhere to listen */
    struct tree *tree;
    struct guest *guests;
    struct quota trees;
};

static void send_item(struct hub *hub, struct guest_key key, uint32_t door,
                      const struct stream_item *item)
{
    SCOPED_BUFFER(storage);
    struct message message = message_of(&stream_item_type, item, &storage);
    message.envelope.stream = key.stream;
    message.envelope.door = door;
    hub_send_within(hub, (uint32_t)key.host, &message, MAX_UNSENT);
}

static void send_up(struct guest *guest, struct stream_item item)
{
    item.count = ++guest->sent;
    send_item(guest->gateway->server->hub, guest->key, guest->door, &item);
}

static void take_reports(struct tree_client *client, const struct tree_up *up)
{
    SCOPED_BUFFER(body);
    wire_encode(&tree_up_type, up, &body);
    send_up(CONTAINER_OF(client, struct guest, client),
            (struct stream_item){ .type = TAG_TREE_UP, .body = buffer_bytes(&body) });
}

static void see_off(struct guest *guest)
{
    struct gateway *gateway = guest->gateway;
    tree_forget_client(gateway->tree, &guest->client);
    ev_timer_stop(gateway->server->loop, &guest->silence);
    quota_return(&guest->charge);
    HASH_DEL(gateway->guests, guest);
    free(guest);
}

static void on_silence(struct ev_loop *loop, ev_timer *timer, int events)
{
    see_off(CONTAINER_OF(timer, struct guest, silence));
}

static struct guest_key key_of(const struct incoming *request)
{
    return (struct guest_key){ request->message.envelope.stream, request->host };
}

static struct guest *find(const struct gateway *gateway, struct guest_key key)
{
    struct guest *guest = NULL;
    if (gateway)
        HASH_FIND(hh, gateway->guests, &key, sizeof key, guest);
    return guest;
}

static struct gateway *gateway_new(struct liaison *liaison, struct error *error)
{
    struct server *server = liaison->server;
    struct gateway *gateway = xmalloc(sizeof *gateway);
    *gateway = (struct gateway){
        .server = server,
        .passport = *server->options.passport,
        .trees = { "steps of other clusters' users", TREE_BYTES, TREE_BYTES_PER_USER },
    };
    gateway->passport.listen = NULL;
    gateway->tree = tree_new(liaison_bus(liaison), &gateway->passport, hub_directory(server->hub),
                             NULL, NULL, error);
    if (gateway->tree)
        tree_start(gateway->tree);
    else
        gateway_destroy(&gateway);
    return gateway;
}

static struct guest *welcome(struct gateway *gateway, const struct incoming *request)
{
    struct guest *guest = xmalloc(sizeof *guest);
    *guest = (struct guest){ .key = key_of(request),
                             .gateway = gateway,
                             .client.take = take_reports,
                             .sender = request->sender,
                             .door = request->message.envelope.door };
    ev_timer_init(&guest->silence, on_silence, 0, SILENCE_SECONDS);
    ev_timer_again(gateway->server->loop, &guest->silence);
    HASH_ADD(hh, gateway->guests, key, sizeof guest->key, guest);
    return guest;
}

int gateway_open(struct liaison *liaison, const struct incoming *request, struct error *error)
{
    if (!request->sender.host->peer || !request->message.envelope.stream)
        return fail(error, ERROR_CODE_DENIED, "only a door sends stream_open; send tree_open");
    if (!liaison->gateway && !(liaison->gateway = gateway_new(liaison, error)))
        return -1;
    struct gateway *gateway = liaison->gateway;
    struct guest *guest = find(gateway, key_of(request));
    struct charge charge;
    size_t size = request->message.body.size + TREE_OVERHEAD +
                  (guest ? tree_held_for(gateway->tree, &guest->client) : 0);
    if (quota_take(&gateway->trees, request->sender.uid, size, &charge, error) < 0)
        return -1;
    if (guest)
        quota_return(&guest->charge);
    else
        guest = welcome(gateway, request);
    guest->charge = charge;
    struct message open = { { .type = TAG_TREE_OPEN }, &tree_open_type, request->message.body };
    if (tree_take(gateway->tree, &guest->client, &request->sender, &open, error) < 0)
        return -1;
    incoming_answer(request, gateway->server->hub, &(struct ack){ 0 });
    return 0;
}

static int pass_down(struct guest *guest, const struct stream_item *item, struct error *error)
{
    ev_timer_again(guest->gateway->server->loop, &guest->silence);
    if (item->type != TAG_TREE_DOWN && item->type != TAG_TREE_CLOSE) {
        send_up(guest, (struct stream_item){ 0 });
        return 0;
    }
    struct message message = { { .type = item->type },
                               wire_message_by_tag(item->type),
                               item->body };
    return tree_take(guest->gateway->tree, &guest->client, &guest->sender, &message, error);
}

void gateway_take_item(struct liaison *liaison, const struct incoming *request,
                       const struct stream_item *item)
{
    struct guest *guest = find(liaison->gateway, key_of(request));
    struct error error;
    if (guest && !item->is_cut && item->count == ++guest->taken) {
        if (pass_down(guest, item, &error) == 0)
            return;
        log_warning("cut a stream from cluster %s: %s", request->sender.host->name, error.message);
    }
    if (guest)
        see_off(guest);
    if (!item->is_cut)
        send_item(liaison->server->hub, key_of(request), request->message.envelope.door,
                  &(struct stream_item){ .is_cut = true });
}

void gateway_destroy(struct gateway **pointer)
{
    struct gateway *gateway = *pointer;
    if (!gateway)
        return;
    *pointer = NULL;
    while (gateway->guests)
        see_off(gateway->guests);
    tree_destroy(&gateway->tree);
    explicit_bzero(&gateway->passport, sizeof gateway->passport);
    free(gateway);
}
