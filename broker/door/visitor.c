#include "broker/door/visitor.h"

#include "broker/runtime/log.h"

#include <inttypes.h>
#include <utlist.h>

enum {
    MAX_USER_REQUESTS = 16384,
    MAX_USER_BYTES = 256 << 20,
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
        tree_forget_client(visitor->door->tree, visitor->link);
    feed_forget(visitor->door->feed, visitor->link);
    visitor->tally->bytes -= visitor->gathering;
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
        .uid = visitor->sender.uid,
        .gid = visitor->sender.gid,
        .controller = given->controller,
    };
    struct errand *errand = xmalloc(sizeof *errand);
    *errand = (struct errand){ .visitor = visitor,
                               .type = message->type,
                               .visitor_id = given->id,
                               .size = message->body.size };
    errand->uplink_id = uplink_ask(visitor->door->uplink, &vouched, on_answer, errand);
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
        visitor->tie = (struct tie){ 0 };
        send_errand(visitor, &message);
    }
    if (!visitor->errands)
        door_see_off(visitor);
}

/* A change that the controller may have seen is followed up, since its reply may bring a tie. */
static void on_closed(void *owner, const struct error *error)
{
    struct visitor *visitor = owner;
    struct errand *errand, *next;
    if (error)
        log_debug("closed a connection of uid %" PRIu32 ": %s", visitor->sender.uid,
                  error->message);
    close_link(visitor);
    DL_FOREACH_SAFE (visitor->errands, errand, next)
        if (!errand->type->changes || !uplink_has_sent(visitor->door->uplink, errand->uplink_id))
            end_errand(errand);
    wind_up(visitor);
}

static void on_answer(void *context, const struct message *reply)
{
    struct errand *errand = context;
    struct visitor *visitor = errand->visitor;
    struct message passed = *reply;
    passed.envelope.id = errand->visitor_id;
    if (reply->envelope.tie_job)
        visitor->tie =
            (struct tie){ .job_id = reply->envelope.tie_job, .step = reply->envelope.tie_step };
    else if (errand->releases == visitor->tie.job_id && reply->type == &ack_type)
        visitor->tie = (struct tie){ 0 };
    end_errand(errand);

    if (!visitor->link)
        wind_up(visitor);
    else if (link_backlog(visitor->link) > CLOSING_BACKLOG && !visitor->has_trees)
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

static int take_for_tree(struct visitor *visitor, const struct message *message,
                         struct error *error)
{
    SCOPED_BUFFER(storage);
    if (!tree_has_started(visitor->door->tree) && message->type == &tree_open_type) {
        buffer_add(&visitor->postponed_body, message->body.data, message->body.size);
        visitor->postponed = *message;
        visitor->postponed.body = buffer_bytes(&visitor->postponed_body);
        link_pause(visitor->link, true);
        return 0;
    }
    if (tree_take(visitor->door->tree, visitor->link, &visitor->sender, message, error) < 0)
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
    if (envelope->vouched || envelope->uid || envelope->gid)
        return fail(error, ERROR_CODE_DENIED,
                    "the kernel says who is calling (uid %" PRIu32
                    "); leave it out of the envelope",
                    visitor->sender.uid);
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
    if (refused)
        visitor_refuse(visitor, message->envelope.id, &error);
    /* An srun's signals must pass however much output is waiting for it. */
    if ((refused || !visitor->has_trees) && link_backlog(visitor->link) > PAUSING_BACKLOG)
        link_pause(visitor->link, true);
}

static void on_drained(void *owner)
{
    struct visitor *visitor = owner;
    if (!visitor->postponed.type)
        link_pause(visitor->link, false);
}

void visitor_resume(struct visitor *visitor)
{
    struct message message = visitor->postponed;
    if (!message.type)
        return;
    visitor->postponed.type = NULL;
    link_pause(visitor->link, false);
    on_message(visitor, &message);
    buffer_release(&visitor->postponed_body);
}

static void on_subscribed(void *owner, struct bytes prefix, bool wanted)
{
    struct visitor *visitor = owner;
    if (feed_subscribe(visitor->door->feed, visitor->link, prefix, wanted) < 0)
        on_closed(visitor, NULL);
}

static bool may_hold(void *owner, size_t size)
{
    struct visitor *visitor = owner;
    visitor->tally->bytes -= visitor->gathering;
    visitor->gathering = visitor->tally->bytes + size <= MAX_USER_BYTES ? size : 0;
    visitor->tally->bytes += visitor->gathering;
    return visitor->gathering == size;
}

void visitor_greet(struct visitor *visitor, int fd)
{
    static const struct link_handlers handlers = {
        .message = on_message,
        .closed = on_closed,
        .drained = on_drained,
        .subscribed = on_subscribed,
        .may_hold = may_hold,
    };
    visitor->link = link_new(visitor->door->loop, fd, LINK_SERVER, &handlers, visitor);
}
