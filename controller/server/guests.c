#include "controller/server/guests.h"

#include "controller/server/joining.h"
#include "controller/server/parts.h"

#include <utlist.h>

enum { MAX_WAITING_BYTES = 64 << 20 };

#define ADMITS(role) (1U << TOKEN_ROLE_##role)

static const struct row {
    const struct wire_type *type;
    unsigned roles; /* of the tokens that are good for it */
    guest_handler *handle;
} rows[] = {
    { &join_request_type, ADMITS(NODE) | ADMITS(LOGIN) | ADMITS(STANDBY), joining_admit },
    { &link_join_type, ADMITS(CLUSTER), liaison_admit },
};

struct guest_reply {
    struct guest_reply *prev, *next;
    uint64_t written;
    struct route route;
    struct message message;
    struct buffer body;
};

int guest_use_token(const struct visit *visit, struct error *error)
{
    struct invitation *invitation = visit->invitation;
    if (invitation->most_uses && invitation->uses >= invitation->most_uses)
        return fail(error, ERROR_CODE_DENIED,
                    "the token has been used up; get another with sluice token");
    invitation->uses++;
    return 0;
}

void guest_reply(const struct visit *visit, const void *reply)
{
    struct server *server = visit->server;
    const struct message *request = &visit->guest->message;
    if (server->guests.size > MAX_WAITING_BYTES)
        return;
    struct guest_reply *waiting = xmalloc(sizeof *waiting);
    *waiting = (struct guest_reply){ .written = store_written(server->store),
                                     .route = visit->guest->route };
    waiting->message =
        message_reply(request->envelope.id, request->type->reply, reply, &waiting->body);
    server->guests.size += sizeof *waiting + waiting->body.size;
    DL_APPEND(server->guests.replies, waiting);
}

static void drop_first(struct server *server)
{
    struct guest_reply *first = server->guests.replies;
    DL_DELETE(server->guests.replies, first);
    server->guests.size -= sizeof *first + first->body.size;
    buffer_release(&first->body);
    free(first);
}

void guests_advance(struct server *server)
{
    const struct guest_reply *first;
    while ((first = server->guests.replies) && first->written <= store_durable(server->store)) {
        hub_send_to_guest(server->hub, &first->route, &first->message);
        drop_first(server);
    }
    joining_advance(server);
}

void guests_release(struct server *server)
{
    while (server->guests.replies)
        drop_first(server);
    buffer_release(&server->guests.new_nodes);
}

static int receive(struct server *server, const struct guest_request *guest, struct error *error)
{
    SCOPED_ROSTER_DRAFT(roster, server);
    struct visit visit = { server, guest, &roster, roster_invitation(&roster, guest->key) };
    if (!visit.invitation)
        return fail(error, ERROR_CODE_DENIED,
                    "the token has expired or is revoked; get another with sluice token");
    if (store_trouble(server->store)) {
        *error = *store_trouble(server->store);
        return -1;
    }
    for (const struct row *row = rows; row < rows + COUNT_OF(rows); row++) {
        if (row->type != guest->message.type || !(row->roles & 1U << visit.invitation->role))
            continue;
        const void *body = message_decode(&guest->message, &roster.arena, error);
        return body ? row->handle(&visit, body, error) : -1;
    }
    return fail(error, ERROR_CODE_DENIED, "a token for a %s is no good for this",
                wire_enum_label(&token_role_enum, visit.invitation->role));
}

void server_take_guest(struct server *server, const struct guest_request *guest)
{
    SCOPED_BUFFER(body);
    struct error error;
    if (!server->finishing && receive(server, guest, &error) < 0) {
        struct message failure = message_failure(guest->message.envelope.id, &error, &body);
        hub_send_to_guest(server->hub, &guest->route, &failure);
    }
    server_stir(server);
}
