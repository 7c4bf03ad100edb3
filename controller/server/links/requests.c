/* Which requests are the liaison's, and its own answers. */
#include "controller/server/links/parts.h"

#include "broker/runtime/clock.h"
#include "controller/core/membership/listing.h"
#include "schemas/values/cluster_name.h"

#include <strings.h>

/* Also while commits fail: commands ask these questions on their way to the history. */
static void answer(const struct liaison *liaison, const struct incoming *request, const void *body)
{
    SCOPED_BUFFER(storage);
    struct message reply =
        message_reply(request->message.envelope.id, request->message.type->reply, body, &storage);
    outbox_send_history(liaison->server->outbox, request->host, &reply);
}

static struct link_status status_of(const struct liaison *liaison, const struct cluster_link *link)
{
    const struct partner *partner = partner_with_tag(liaison, cluster_tag(link->name));
    bool is_up = partner && partner->is_up;
    bool is_standby = is_up && uplink_follows_standby(partner->uplink);
    return (struct link_status){
        .link = link,
        .is_up = is_up,
        .changed = (partner ? partner->changed.wall_us : clock_wall_us()) / MICROSECONDS_PER_SECOND,
        .address = is_standby ? partner->passport.standby : cluster_link_address(link, 0),
    };
}

static int by_name(const void *a, const void *b)
{
    return strcasecmp(((const struct link_status *)a)->link->name,
                      ((const struct link_status *)b)->link->name);
}

static void list_links(const struct liaison *liaison, const struct incoming *request)
{
    SCOPED_ARENA(arena);
    const struct link_table *links = core_links(liaison->server->core);
    const struct cluster_link *own = liaison->own;
    struct link_status *all = ARENA_NEW(&arena, struct link_status, links->count + 1);
    for (size_t i = 0; i < links->count; i++)
        all[i] = status_of(liaison, links->items[i].record);
    all[links->count] =
        (struct link_status){ .link = own, .is_up = true, .address = own->controllers[0].address };
    qsort(all, links->count + 1, sizeof *all, by_name);
    struct link_list list = { .cluster = own->name,
                              .clusters = all,
                              .clusters_count = links->count + 1 };
    answer(liaison, request, &list);
}

static void list_federations(const struct liaison *liaison, const struct incoming *request)
{
    SCOPED_ARENA(arena);
    struct federation_list list = membership_list(liaison->server->core, &arena);
    answer(liaison, request, &list);
}

static int pass_item(struct liaison *liaison, const struct incoming *request, struct error *error)
{
    struct stream_item item;
    if (wire_decode(&stream_item_type, request->message.body, NULL, &item, error) < 0)
        return -1;
    const struct envelope *given = &request->message.envelope;
    const struct partner *partner = partner_with_tag(liaison, given->cluster);
    struct message onward = request->message;
    onward.envelope = (struct envelope){ .type = TAG_STREAM_ITEM,
                                         .stream = given->stream,
                                         .door = request->host };
    if (request->sender.roles & ROLE_PEER)
        gateway_take_item(liaison, request, &item);
    else if (partner && partner->is_up)
        uplink_tell(partner->uplink, &onward, MAX_UNSENT);
    return 0;
}

bool liaison_takes(const struct incoming *request)
{
    const struct wire_type *type = request->message.type;
    return request->message.envelope.cluster || type == &link_request_type ||
           type == &link_query_type || type == &federation_query_type || type == &uid_query_type ||
           type == &stream_item_type || type == &stream_open_type || type == &link_offer_type;
}

int liaison_ask(struct liaison *liaison, const struct incoming *request, struct error *error)
{
    const struct wire_type *type = request->message.type;
    if (type == &stream_item_type)
        return pass_item(liaison, request, error);
    if (request->message.envelope.cluster)
        return relay_ask(liaison, request, error);
    if (type == &link_request_type)
        return arrival_take(liaison, request, error);
    if (type == &uid_query_type)
        return uids_ask(liaison, request, error);
    if (type == &stream_open_type)
        return gateway_open(liaison, request, error);
    if (type == &link_offer_type)
        return offer_make(liaison, request, error);
    if (type == &federation_query_type)
        list_federations(liaison, request);
    else
        list_links(liaison, request);
    return 0;
}
