/* The door's publications are quick and may be lost; the store's replays are complete. An event
 * from either is taken only if it is the next in number. A door always follows a loss with a later
 * event, which shows the gap. But a subscription gives no sign that it is in force, so until it has
 * delivered, a replay is kept waiting at the controller. */
#include "cli/control/events/stream.h"

#include "broker/local/client.h"
#include "broker/local/envoy.h"
#include "broker/local/link.h"
#include "cli/command/report.h"

#include <inttypes.h>
#include <stdio.h>

static const double RESUBSCRIBE_SECONDS = 0.25;

struct stream {
    const struct event_source *source;
    struct ev_loop *loop;
    struct client *client;
    struct link *subscription; /* NULL while the door is away */
    ev_timer resubscribe;
    uint64_t last;      /* taken, or passed over */
    uint64_t published; /* the last that the door brought */
    uint64_t newest;    /* known to exist; fixed unless following */
    bool replaying, subscription_works, ended, failed;
    struct error *error;
};

static void end(struct stream *stream, const struct error *error)
{
    if (error && !stream->ended) {
        *stream->error = *error;
        stream->failed = true;
    }
    stream->ended = true;
    ev_break(stream->loop, EVBREAK_ALL);
}

static bool is_of_wanted_topic(const struct stream *stream, const struct event *event)
{
    uint32_t topics = stream->source->topics;
    return !topics || (event->topic < 32 && topics >> event->topic & 1);
}

static void take(struct stream *stream, const struct event *event)
{
    if (stream->ended || event->sequence <= stream->last || event->sequence > stream->newest)
        return;
    stream->last = event->sequence;
    if (!event->withheld && is_of_wanted_topic(stream, event) &&
        !stream->source->take(stream->source->context, event))
        end(stream, NULL);
}

static void learn_of(struct stream *stream, uint64_t sequence)
{
    if (stream->source->follow && sequence > stream->newest)
        stream->newest = sequence;
}

static reply_handler on_replay;

static void replay_if_needed(struct stream *stream)
{
    bool is_behind = stream->last < stream->newest;
    if (!is_behind && !stream->source->follow)
        end(stream, NULL);
    if (stream->ended || stream->replaying || (!is_behind && stream->subscription_works))
        return;
    stream->replaying = true;
    client_ask(stream->client, &event_replay_type,
               &(struct event_replay){ .after = stream->last, .wait = !is_behind }, on_replay,
               stream);
}

static void on_replay(void *context, const void *reply, const struct error *error)
{
    struct stream *stream = context;
    const struct events *page = reply;
    stream->replaying = false;
    if (!page) {
        end(stream, error);
        return;
    }
    if (page->purged && stream->last > 0)
        report_warning("some events after number %" PRIu64 " are no longer stored", stream->last);
    if (page->purged && page->newest < stream->last)
        stream->last = stream->newest = page->newest;
    learn_of(stream, page->newest);
    for (size_t i = 0; i < page->events_count; i++)
        take(stream, &page->events[i]);
    /* Whatever a replay leaves out is gone for good. */
    uint64_t covered =
        page->events_count ? page->events[page->events_count - 1].sequence : page->newest;
    if (covered > stream->last)
        stream->last = covered;
    replay_if_needed(stream);
}

static void on_published(void *owner, struct bytes topic, struct bytes body)
{
    struct stream *stream = owner;
    SCOPED_ARENA(arena);
    struct error error;
    struct event event;
    if (wire_decode(&event_type, body, &arena, &event, &error) < 0) {
        end(stream, &error);
        return;
    }
    /* Numbers go back only when control was forced on a store that was behind. */
    stream->subscription_works = event.sequence > stream->published;
    stream->published = event.sequence;
    learn_of(stream, event.sequence);
    bool needs_replay = event.withheld && is_of_wanted_topic(stream, &event); /* it may be ours */
    if (event.sequence == stream->last + 1 && !needs_replay)
        take(stream, &event);
    replay_if_needed(stream);
}

static void on_closed(void *owner, const struct error *error)
{
    struct stream *stream = owner;
    link_destroy(&stream->subscription);
    ev_timer_again(stream->loop, &stream->resubscribe);
    stream->subscription_works = false;
    replay_if_needed(stream);
}

static void subscribe(struct ev_loop *loop, ev_timer *timer, int events)
{
    static const struct link_handlers handlers = { .closed = on_closed, .published = on_published };
    struct stream *stream = CONTAINER_OF(timer, struct stream, resubscribe);
    FREED char *path = client_door_path();
    int fd = envoy_connect(path);
    if (fd < 0)
        return;
    ev_timer_stop(loop, timer);
    stream->subscription = link_new(loop, fd, LINK_SUBSCRIBER, &handlers, stream);
    link_subscribe(stream->subscription, ""); /* every topic, or the numbers would have gaps */
}

static void flush_output(struct ev_loop *loop, ev_prepare *watcher, int events)
{
    if (fflush(stdout) != 0)
        end(watcher->data, NULL);
}

static int find_beginning(struct stream *stream, struct error *error)
{
    SCOPED_ARENA(arena);
    /* A replay waits for a controller for ever; a ping gives up. */
    if (!client_call(stream->client, &ping_type, &(struct ping){ 0 }, &arena, error))
        return -1;
    const struct events *now =
        client_call(stream->client, &event_replay_type,
                    &(struct event_replay){ .after = INFINITE64 }, &arena, error);
    if (!now)
        return -1;
    stream->newest = now->newest;
    stream->last = stream->source->after == INFINITE64 ? now->newest : stream->source->after;
    if (stream->last > stream->newest)
        return fail(error, ERROR_CODE_INVALID,
                    "there is no event %" PRIu64 " yet; the newest is %" PRIu64, stream->last,
                    stream->newest);
    return 0;
}

static void run(struct stream *stream)
{
    ev_prepare before_waiting;
    ev_prepare_init(&before_waiting, flush_output);
    before_waiting.data = stream;
    ev_prepare_start(stream->loop, &before_waiting);
    ev_timer_init(&stream->resubscribe, subscribe, 0, RESUBSCRIBE_SECONDS);
    if (stream->source->follow)
        ev_timer_start(stream->loop, &stream->resubscribe);
    replay_if_needed(stream);
    while (!stream->ended)
        ev_run(stream->loop, EVRUN_ONCE);
    ev_prepare_stop(stream->loop, &before_waiting);
}

int event_stream_run(const struct event_source *source, struct error *error)
{
    struct stream stream = { .source = source, .loop = ev_loop_new(EVFLAG_AUTO), .error = error };
    if (!stream.loop)
        return fail_errno(error, "cannot make an event loop");
    stream.client = client_new(stream.loop);
    stream.failed = find_beginning(&stream, error) < 0;
    if (!stream.failed)
        run(&stream);
    stream.ended = true;
    link_destroy(&stream.subscription);
    client_destroy(&stream.client);
    ev_loop_destroy(stream.loop);
    return stream.failed ? -1 : 0;
}
