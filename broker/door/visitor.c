#include "broker/door/visitor.h"

#include "broker/door/proofs.h"
#include "broker/runtime/log.h"

#include <inttypes.h>
#include <utlist.h>

enum {
    MAX_USER_REQUESTS = 16384,
    MAX_USER_BYTES = 256 << 20,
    MAX_USER_BUFFER_BYTES = 512 << 20,
    MAX_USER_TREE_BYTES = 1 << 30,
    MAX_USER_SUBSCRIPTIONS = 16384,
    SMALL_REQUEST = 1024,
    PAUSING_BACKLOG = 4 << 20,  /* a client that is this far behind in reading may ask no more */
    CLOSING_BACKLOG = 64 << 20, /* and at this it is cut off */
};

/* A request that is with the controller. */
struct errand {
    struct visitor *visitor;
    const struct wire_type *type;
    uint64_t visitor_id, uplink_id;
    size_t size;
    uint32_t releases; /* the job that it gives back */
    struct errand *prev, *next;
};

static void end_errand(struct errand *errand)
{
    struct visitor *visitor = errand->visitor;
    uplink_forget(visitor->door->uplink, errand->uplink_id);
    visitor->tally->requests--;
    visitor->tally->bytes -= errand->size;
    DL_DELETE(visitor->errands, errand);
    free(errand);
}

static void close_link(struct visitor *visitor)
{
    if (!visitor->link)
        return;
    if (visitor->has_trees)
        tree_forget_client(visitor->door->tree, &visitor->tree_client);
    stream_close(&visitor->stream);
    feed_forget(visitor->door->feed, visitor->link);
    struct tally *tally = visitor->tally;
    tally->bytes -= visitor->gathering;
    tally->buffer_bytes -= visitor->buffer_bytes;
    tally->tree_bytes -= visitor->tree_bytes;
    tally->subscriptions -= visitor->subscriptions;
    proofs_forget(visitor);
    pace_leave(&tally->pace, &visitor->place);
    visitor->postponed.type = NULL;
    buffer_release(&visitor->postponed_body);
    link_destroy(&visitor->link);
}

void visitor_release(struct visitor *visitor)
{
    struct errand *errand, *next;
    close_link(visitor);
    DL_FOREACH_SAFE (visitor->errands, errand, next)
        end_errand(errand);
}

static void on_answer(void *context, const struct message *reply);

static struct errand *send_errand(struct visitor *visitor, const struct message *message)
{
    const struct envelope *given = &message->envelope;
    uint32_t usual_ttl_ms = message->type->waits ? 0 : DEFAULT_TTL_MS;
    struct message vouched = *message;
    vouched.envelope = (struct envelope){
        .type = given->type,
        .token = given->token,
        .ttl_ms = given->ttl_ms ? given->ttl_ms : usual_ttl_ms,
        .vouched = true,
        .uid = given->anonymous ? UID_NOBODY : visitor->sender.uid,
        .gid = given->anonymous ? UID_NOBODY : visitor->sender.gid,
        .controller = given->controller,
        .cluster = given->cluster,
    };
    if (tree_is_in_cluster(visitor->door->tree, given->cluster))
        vouched.envelope.cluster = 0;
    if (message->type == &stream_open_type)
        vouched.envelope.stream = stream_id(visitor->stream);
    struct errand *errand = xmalloc(sizeof *errand);
    *errand = (struct errand){ .visitor = visitor,
                               .type = message->type,
                               .visitor_id = given->id,
                               .size = message->body.size };
    errand->uplink_id = uplink_ask(visitor->door->uplink, &vouched, on_answer, errand);
    pace_sent(&visitor->tally->pace, errand->size);
    visitor->tally->requests++;
    visitor->tally->bytes += errand->size;
    DL_APPEND(visitor->errands, errand);
    return errand;
}

/* For a visitor whose link has closed: ends what is tied to it, and frees it once nothing is open.
 */
static void wind_up(struct visitor *visitor)
{
    if (visitor->tie.job_id) {
        SCOPED_BUFFER(storage);
        struct client_gone gone = { .job_id = visitor->tie.job_id, .step = visitor->tie.step };
        struct message message = message_of(&client_gone_type, &gone, &storage);
        message.envelope.ttl_ms = MAX_TTL_MS;
        message.envelope.cluster = visitor->tie_cluster;
        visitor->tie = (struct tie){ 0 };
        send_errand(visitor, &message);
    }
    if (!visitor->errands)
        door_see_off(visitor);
}

/* The reply to a change may bring a tie. Any other request that has been sent still takes memory on
 * its way, and so counts against its user; but the answer to a wait may never come. */
static bool is_followed_up(const struct errand *errand)
{
    return uplink_has_sent(errand->visitor->door->uplink, errand->uplink_id) &&
           (errand->type->changes || !errand->type->waits || errand->size > SMALL_REQUEST);
}

static void on_closed(void *owner, const struct error *error)
{
    struct visitor *visitor = owner;
    struct errand *errand, *next;
    if (error)
        log_debug("closed a connection of uid %" PRIu32 ": %s", visitor->sender.uid,
                  error->message);
    close_link(visitor);
    DL_FOREACH_SAFE (visitor->errands, errand, next)
        if (!is_followed_up(errand))
            end_errand(errand);
    wind_up(visitor);
}

void visitor_send_round(struct visitor *visitor)
{
    visitor->tie = (struct tie){ 0 };
    on_closed(visitor, NULL);
}

static void on_answer(void *context, const struct message *reply)
{
    struct errand *errand = context;
    struct visitor *visitor = errand->visitor;
    struct message passed = *reply;
    passed.envelope.id = errand->visitor_id;
    if (reply->envelope.tie_job) {
        visitor->tie =
            (struct tie){ .job_id = reply->envelope.tie_job, .step = reply->envelope.tie_step };
        visitor->tie_cluster = reply->envelope.cluster;
    } else if (errand->releases == visitor->tie.job_id && reply->type == &ack_type) {
        visitor->tie = (struct tie){ 0 };
    }
    if (errand->type == &stream_open_type && reply->type == &ack_type && visitor->stream)
        stream_opened(visitor->stream);
    pace_answered(&visitor->tally->pace, errand->size);
    end_errand(errand);

    if (!visitor->link)
        wind_up(visitor);
    else if (link_backlog(visitor->link) > (visitor->has_trees ? MAX_USER_BYTES : CLOSING_BACKLOG))
        on_closed(visitor, NULL);
    else
        link_send_message(visitor->link, &passed);
}

static int forward(struct visitor *visitor, const struct message *message, struct error *error)
{
    const struct tally *tally = visitor->tally;
    struct job_release release = { 0 };
    if (tally->requests >= MAX_USER_REQUESTS || tally->bytes + message->body.size > MAX_USER_BYTES)
        return fail(
            error, ERROR_CODE_OVERLOADED,
            "a user may have %d requests and %d MiB open at one host; wait for some answers",
            MAX_USER_REQUESTS, MAX_USER_BYTES >> 20);
    if (message->type == &job_release_type &&
        wire_decode(message->type, message->body, NULL, &release, error) < 0)
        return -1;
    send_errand(visitor, message)->releases = release.job_id;
    return 0;
}

static void review_pause(struct visitor *visitor)
{
    link_pause(visitor->link, visitor->postponed.type || visitor->check || visitor->is_behind ||
                                  visitor->place.is_waiting);
}

/* A root keeps its credential and its command, to mend the tree with. Those that have been closed
 * are counted until the next is opened. */
static int make_room_for_tree(struct visitor *visitor, size_t size, struct error *error)
{
    struct tally *tally = visitor->tally;
    size_t others = tally->tree_bytes - visitor->tree_bytes;
    size_t own = size + TREE_OVERHEAD;
    if (visitor->has_trees)
        own += tree_held_for(visitor->door->tree, &visitor->tree_client);
    if (others + own > MAX_USER_TREE_BYTES)
        return fail(error, ERROR_CODE_OVERLOADED,
                    "a user's steps may take %d MiB at one host; wait for some to end",
                    MAX_USER_TREE_BYTES >> 20);
    visitor->tree_bytes = own;
    tally->tree_bytes = others + own;
    return 0;
}

static int take_for_stream(struct visitor *visitor, const struct message *message,
                           struct error *error)
{
    if (message->type != &tree_open_type)
        return visitor->stream ? stream_pass_down(visitor->stream, message, error) : 0;
    if (stream_prepare(&visitor->stream, visitor, message->envelope.cluster, error) < 0)
        return -1;
    struct message open = *message;
    open.type = &stream_open_type;
    open.envelope.type = TAG_STREAM_OPEN;
    visitor->has_trees = true;
    return forward(visitor, &open, error);
}

static int take_for_tree(struct visitor *visitor, const struct message *message,
                         struct error *error)
{
    SCOPED_BUFFER(storage);
    if (!tree_has_started(visitor->door->tree) && message->type == &tree_open_type) {
        buffer_add(&visitor->postponed_body, message->body.data, message->body.size);
        visitor->postponed = *message;
        visitor->postponed.body = buffer_bytes(&visitor->postponed_body);
        review_pause(visitor);
        return 0;
    }
    if (!tree_is_in_cluster(visitor->door->tree, message->envelope.cluster))
        return take_for_stream(visitor, message, error);
    if (message->type == &tree_open_type &&
        make_room_for_tree(visitor, message->body.size, error) < 0)
        return -1;
    if (tree_take(visitor->door->tree, &visitor->tree_client, &visitor->sender, message, error) < 0)
        return -1;
    if (message->type == &tree_open_type) {
        struct message ack =
            message_reply(message->envelope.id, &ack_type, &(struct ack){ 0 }, &storage);
        visitor->has_trees = true;
        link_send_message(visitor->link, &ack);
    }
    return 0;
}

static int take(struct visitor *visitor, const struct message *message, struct error *error)
{
    const struct envelope *envelope = &message->envelope;
    if (visitor->refusal) {
        *error = *visitor->refusal;
        return -1;
    }
    if (message->type == &identify_type)
        return proofs_check(visitor, message, error);
    if (envelope->vouched || envelope->uid || envelope->gid)
        return fail(error, ERROR_CODE_DENIED,
                    "the kernel says who is calling (uid %" PRIu32
                    "); leave it out of the envelope",
                    visitor->sender.uid);
    if (envelope->anonymous && message->type->changes)
        return fail(error, ERROR_CODE_DENIED, "a change cannot be anonymous");
    if (message->type->receivers & ROLE_CONTROLLER)
        return forward(visitor, message, error); /* which alone knows who is an operator */
    if (access_check(message->type, visitor->sender.roles, ROLE_DOOR, error) < 0)
        return -1;
    if (message->type != &tie_type)
        return take_for_tree(visitor, message, error);
    struct tie tie;
    if (wire_decode(&tie_type, message->body, NULL, &tie, error) < 0)
        return -1;
    visitor->tie = tie;
    visitor->tie_cluster = envelope->cluster;
    return 0;
}

void visitor_refuse(struct visitor *visitor, uint64_t id, const struct error *error)
{
    SCOPED_BUFFER(storage);
    struct message failure = message_failure(id, error, &storage);
    link_send_message(visitor->link, &failure);
}

static void on_message(void *owner, const struct message *message)
{
    struct visitor *visitor = owner;
    struct error error;
    bool refused = take(visitor, message, &error) < 0;
    visitor->has_spoken = true;
    if (refused)
        visitor_refuse(visitor, message->envelope.id, &error);
    /* Its stream now has a gap, so nothing that follows is of any use. */
    if (refused && message->type == &tree_down_type && error.code == ERROR_CODE_OVERLOADED) {
        log_warning("closed a connection: %s", error.message);
        on_closed(visitor, NULL);
        return;
    }
    /* An srun's signals must pass however much output is waiting for it. */
    if ((refused || !visitor->has_trees) && link_backlog(visitor->link) > PAUSING_BACKLOG)
        visitor->is_behind = true;
}

static void on_took(void *owner)
{
    struct visitor *visitor = owner;
    pace_took(&visitor->tally->pace, &visitor->place);
    review_pause(visitor);
}

void visitor_take_turn(struct place_in_line *place)
{
    review_pause(CONTAINER_OF(place, struct visitor, place));
}

static void on_drained(void *owner)
{
    struct visitor *visitor = owner;
    visitor->is_behind = false;
    review_pause(visitor);
}

void visitor_resume(struct visitor *visitor)
{
    struct message message = visitor->postponed;
    if (!message.type)
        return;
    visitor->postponed.type = NULL;
    on_message(visitor, &message);
    review_pause(visitor);
    buffer_release(&visitor->postponed_body);
}

static void on_subscribed(void *owner, struct bytes prefix, bool wanted)
{
    struct visitor *visitor = owner;
    struct tally *tally = visitor->tally;
    int count = feed_subscribe(visitor->door->feed, visitor->link, prefix, wanted);
    if (count >= 0) {
        tally->subscriptions = tally->subscriptions - visitor->subscriptions + (size_t)count;
        visitor->subscriptions = (size_t)count;
    }
    if (count < 0 || tally->subscriptions > MAX_USER_SUBSCRIPTIONS)
        on_closed(visitor, NULL);
}

static void count_buffers(struct visitor *visitor, size_t size)
{
    visitor->tally->buffer_bytes = visitor->tally->buffer_bytes - visitor->buffer_bytes + size;
    visitor->buffer_bytes = size;
}

/* If giving back what is empty is not enough, the user loses the connection that holds most. */
static void on_resized(void *owner, size_t size)
{
    struct visitor *largest = owner;
    struct tally *tally = largest->tally;
    count_buffers(largest, size);
    if (tally->buffer_bytes <= MAX_USER_BUFFER_BYTES)
        return;
    for (struct visitor *each = largest->door->visitors; each; each = each->next) {
        if (each->tally != tally || !each->link)
            continue;
        count_buffers(each, link_trim(each->link));
        largest = each->buffer_bytes > largest->buffer_bytes ? each : largest;
    }
    if (tally->buffer_bytes > MAX_USER_BUFFER_BYTES)
        on_closed(largest, NULL);
}

static bool may_hold(void *owner, size_t size)
{
    struct visitor *visitor = owner;
    visitor->tally->bytes -= visitor->gathering;
    visitor->gathering = visitor->tally->bytes + size <= MAX_USER_BYTES ? size : 0;
    visitor->tally->bytes += visitor->gathering;
    return visitor->gathering == size;
}

static void take_reports(struct tree_client *client, const struct tree_up *up)
{
    link_send(CONTAINER_OF(client, struct visitor, tree_client)->link, &tree_up_type, up);
}

void visitor_greet(struct visitor *visitor, int fd)
{
    static const struct link_handlers handlers = {
        .message = on_message,
        .closed = on_closed,
        .drained = on_drained,
        .subscribed = on_subscribed,
        .may_hold = may_hold,
        .took = on_took,
        .resized = on_resized,
    };
    visitor->tree_client.take = take_reports;
    visitor->link = link_new(visitor->door->loop, fd, LINK_SERVER, &handlers, visitor);
}
