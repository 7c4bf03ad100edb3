/* Linking by a token: the controller that presents it, and the one that issued it. Each ends up
 * with the other's keys, and the token is of no more use. */
#include "controller/server/links/parts.h"

#include "broker/bus/guest.h"
#include "controller/server/guests.h"
#include "schemas/base/text.h"
#include "schemas/values/cluster_name.h"

#include <utlist.h>

enum { MAX_OFFERS = 16, OFFER_TTL_MS = 15000 };

struct offer {
    struct offer *next;
    struct liaison *liaison;
    struct incoming *request;
    struct link_offer *order;
    struct guest_call *call;
};

static void drop(struct offer *offer)
{
    LL_DELETE(offer->liaison->offers, offer);
    guest_call_destroy(&offer->call);
    free(offer->order);
    free(offer->request);
    free(offer);
}

/* What another cluster says of itself is only its name and its controllers. */
static struct cluster_link as_ordered(const struct cluster_link *told,
                                      const struct link_offer *order)
{
    return (struct cluster_link){ .name = told->name,
                                  .controllers = told->controllers,
                                  .controllers_count = told->controllers_count,
                                  .trusted = order->trusted,
                                  .via = order->via,
                                  .via_count = order->via_count };
}

static int complete(const struct offer *offer, const struct link_made *made, struct error *error)
{
    SCOPED_BUFFER(storage);
    struct server *server = offer->liaison->server;
    struct cluster_link link = as_ordered(made->link, offer->order);
    if (!text_equal(link.name, offer->order->token->cluster))
        return fail(error, ERROR_CODE_CLUSTER, "the token is that of %s, and %s has answered",
                    offer->order->token->cluster, link.name);
    if (server->paused || store_trouble(server->store))
        return fail(error, ERROR_CODE_OVERLOADED,
                    "this cluster cannot store the link just now; repeat with the same token");
    if (core_add_link(server->core, instant_now(), &link, error) < 0)
        return -1;
    struct message reply = message_reply(offer->request->message.envelope.id, &link_made_type,
                                         &(struct link_made){ &link }, &storage);
    outbox_add(server->outbox, offer->request->host, &reply);
    server_stir(server);
    return 0;
}

static void on_answer(void *context, const void *reply, const struct error *refusal)
{
    struct offer *offer = context;
    struct error error;
    if (!reply) {
        error = *refusal;
        error_prefix(&error, "cluster %s", offer->order->token->cluster);
    }
    if (!reply || complete(offer, reply, &error) < 0)
        incoming_refuse(offer->request, offer->liaison->server->hub, &error);
    drop(offer);
}

/* Whatever this side would refuse must not use the token up. Puts any `via` into the token. */
static int prepare(struct liaison *liaison, const struct link_offer *order,
                   struct join_token *token, struct arena *arena, struct error *error)
{
    if (token->role != TOKEN_ROLE_CLUSTER || !token->cluster || token->secret.size != KEY_SIZE)
        return fail(error, ERROR_CODE_INVALID,
                    "this token is for a %s; get one with sluice token --cluster",
                    wire_enum_label(&token_role_enum, token->role));
    struct contact *contacts = ARENA_NEW(arena, struct contact, token->listeners_count);
    struct listener *listeners = ARENA_NEW(arena, struct listener, token->listeners_count);
    struct cluster_link link =
        as_ordered(&(struct cluster_link){ .name = token->cluster,
                                           .controllers = contacts,
                                           .controllers_count = token->listeners_count },
                   order);
    for (size_t i = 0; i < token->listeners_count; i++) {
        contacts[i] = (struct contact){ .address = token->listeners[i].endpoint,
                                        .key = token->listeners[i].key };
        listeners[i] =
            (struct listener){ .endpoint = cluster_link_address(&link, i), .key = contacts[i].key };
    }
    token->listeners = listeners;
    return core_check_link(liaison->server->core, &link, error);
}

int offer_make(struct liaison *liaison, const struct incoming *request, struct error *error)
{
    SCOPED_ARENA(arena);
    const struct link_offer *order = message_decode(&request->message, &arena, error);
    if (!order)
        return -1;
    struct join_token token = *order->token;
    struct offer *offer;
    int count;
    LL_COUNT(liaison->offers, offer, count);
    if (count >= MAX_OFFERS)
        return fail(error, ERROR_CODE_OVERLOADED, "%d links are being made; wait for one", count);
    if (prepare(liaison, order, &token, &arena, error) < 0)
        return -1;
    offer = xmalloc(sizeof *offer);
    *offer = (struct offer){ .liaison = liaison,
                             .request = incoming_clone(request),
                             .order = wire_clone(&link_offer_type, order) };
    LL_PREPEND(liaison->offers, offer);
    offer->call = guest_call(liaison->server->loop, &token, &link_join_type,
                             &(struct link_join){ liaison->own }, OFFER_TTL_MS, on_answer, offer);
    return 0;
}

void offers_release(struct liaison *liaison)
{
    while (liaison->offers)
        drop(liaison->offers);
}

/* A guest proves none of the keys that it names, so it may never change a link that exists. */
int liaison_admit(const struct visit *visit, const void *body, struct error *error)
{
    struct server *server = visit->server;
    struct cluster_link link =
        as_ordered(((const struct link_join *)body)->link,
                   &(struct link_offer){ .trusted = visit->invitation->trusted });
    const struct link_table *links = core_links(server->core);
    const struct live_link *known = link_with_tag(links, cluster_tag(link.name));
    if (known &&
        !cluster_link_has_contacts(known->record, link.controllers, link.controllers_count))
        return fail(error, ERROR_CODE_CLUSTER,
                    "it is already linked with another cluster named %s; if that is gone, run "
                    "`sluice unlink %s` there first",
                    known->record->name, known->record->name);
    if (!known) {
        if (guest_use_token(visit, error) < 0 ||
            core_add_link(server->core, instant_now(), &link, error) < 0)
            return -1;
        roster_adopt(server, visit->roster);
    }
    guest_reply(visit, &(struct link_made){ server->liaison->own });
    return 0;
}
