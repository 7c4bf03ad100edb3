#include "broker/local/link.h"

#include "broker/local/zmtp.h"
#include "broker/runtime/soon.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    MAX_FIRST_FRAME = 2048, /* an envelope, a topic or a command */
    READ_AHEAD = 32 * 1024,
    LARGE_MESSAGE = 64 * 1024,
    KEPT_CAPACITY = 4 << 20, /* an empty buffer that is larger is given back */
    SOCKET_BUFFER = 1 << 20,
};

enum phase { AWAITS_GREETING, AWAITS_READY, OPEN, CLOSED };

struct link {
    struct ev_loop *loop;
    ev_io reader, writer;
    struct soon flush, resume, measure;
    const struct link_handlers *handlers;
    void *owner;
    enum link_end end;
    enum phase phase;

    struct buffer in, out;
    size_t written;    /* from the front of out */
    size_t missing;    /* bytes that the message at the front still lacks */
    size_t told_size;  /* to the resized handler */
    uint64_t skipping; /* bytes of a refused message that are yet to come */

    unsigned calls; /* handlers in progress, during which the link must stay in memory */
    bool ready_sent, peer_subscribes, holding, paused, broken, enlarged, destroyed;
};

static void enter(struct link *link)
{
    link->calls++;
}

static void leave(struct link *link)
{
    if (--link->calls > 0 || !link->destroyed)
        return;
    buffer_release(&link->in);
    buffer_release(&link->out);
    free(link);
}

static size_t buffered_size(const struct link *link)
{
    size_t in = link->holding ? 0 : link->in.capacity, out = link->out.capacity;
    return (in > LARGE_MESSAGE ? in : 0) + (out > LARGE_MESSAGE ? out : 0);
}

static void measure(void *context)
{
    struct link *link = context;
    if (buffered_size(link) == link->told_size)
        return;
    link->told_size = buffered_size(link);
    link->handlers->resized(link->owner, link->told_size);
}

static void measure_soon(struct link *link)
{
    if (link->handlers->resized && !link->destroyed)
        soon_schedule(&link->measure);
}

size_t link_trim(struct link *link)
{
    if (link->in.size == 0)
        buffer_release(&link->in);
    if (link->out.size == 0)
        buffer_release(&link->out);
    return link->told_size = buffered_size(link);
}

/* Writing. */

static void write_out(struct link *link)
{
    while (link->written < link->out.size && !link->broken) {
        ssize_t sent = send(link->writer.fd, link->out.data + link->written,
                            link->out.size - link->written, MSG_NOSIGNAL);
        if (sent >= 0) {
            link->written += (size_t)sent;
        } else if (errno == EAGAIN && !link->enlarged) {
            link->enlarged = true;
            setsockopt(link->writer.fd, SOL_SOCKET, SO_SNDBUF, &(int){ SOCKET_BUFFER },
                       sizeof(int));
        } else if (errno == EAGAIN) {
            break;
        } else if (errno != EINTR) {
            link->broken = true; /* what the peer sent before it left is still to be read */
        }
    }
    if (link->broken)
        link->written = link->out.size;
    if (link->written >= link->out.size - link->written) {
        buffer_drop_front(&link->out, link->written);
        link->written = 0;
    }
    if (link->out.size == 0 && link->out.capacity > KEPT_CAPACITY)
        buffer_release(&link->out);
}

static void flush(void *context)
{
    struct link *link = context;
    write_out(link);
    measure_soon(link);
    if (link_backlog(link) > 0) {
        ev_io_start(link->loop, &link->writer);
        return;
    }
    ev_io_stop(link->loop, &link->writer);
    if (link->handlers->drained && link->phase != CLOSED)
        link->handlers->drained(link->owner);
}

static void on_writable(struct ev_loop *loop, ev_io *watcher, int events)
{
    flush(CONTAINER_OF(watcher, struct link, writer));
}

static struct buffer *output(struct link *link)
{
    if (!ev_is_active(&link->writer))
        soon_schedule(&link->flush);
    else
        measure_soon(link);
    if (!link->ready_sent) {
        const char *served = link->peer_subscribes ? "PUB" : "ROUTER";
        const char *own = link->end == LINK_DEALER ? "DEALER" : "SUB";
        zmtp_add_ready(&link->out, link->end == LINK_SERVER ? served : own);
        link->ready_sent = true;
    }
    return &link->out;
}

static void add_record(struct buffer *out, unsigned flags, const struct wire_type *type,
                       const void *record)
{
    size_t begun = zmtp_begin_frame(out, flags);
    wire_encode(type, record, out);
    zmtp_end_frame(out, begun);
}

void link_send(struct link *link, const struct wire_type *type, const void *body)
{
    add_record(output(link), ZMTP_MORE, &envelope_type, &(struct envelope){ .type = type->tag });
    add_record(&link->out, 0, type, body);
}

void link_send_message(struct link *link, const struct message *message)
{
    add_record(output(link), ZMTP_MORE, &envelope_type, &message->envelope);
    zmtp_add_frame(&link->out, 0, message->body);
}

void link_subscribe(struct link *link, const char *prefix)
{
    size_t begun = zmtp_begin_frame(output(link), 0);
    buffer_add_char(&link->out, 1);
    buffer_add_text(&link->out, prefix);
    zmtp_end_frame(&link->out, begun);
}

void link_frame_publication(struct buffer *frames, struct bytes topic, struct bytes body)
{
    zmtp_add_frame(frames, ZMTP_MORE, topic);
    zmtp_add_frame(frames, 0, body);
}

void link_send_frames(struct link *link, struct bytes frames)
{
    buffer_add(output(link), frames.data, frames.size);
}

size_t link_backlog(const struct link *link)
{
    return link->out.size - link->written;
}

void link_flush(struct link *link)
{
    write_out(link);
}

/* Reading. Each take_ function returns the bytes that it used, or 0 to wait for more. */

static void answer_failure(struct link *link, uint64_t id, const struct error *error)
{
    SCOPED_BUFFER(storage);
    struct message failure = message_failure(id, error, &storage);
    if (link->end == LINK_SERVER && link->phase == OPEN && !link->peer_subscribes)
        link_send_message(link, &failure);
}

static void shut(struct link *link, const struct error *error)
{
    link->phase = CLOSED;
    ev_io_stop(link->loop, &link->reader);
    link->handlers->closed(link->owner, error);
}

static size_t break_off(struct link *link, const char *why)
{
    struct error error;
    error_set(&error, ERROR_CODE_MALFORMED, "%s", why);
    answer_failure(link, 0, &error);
    shut(link, &error);
    return 0;
}

static size_t take_greeting(struct link *link, struct bytes input)
{
    if (!zmtp_greeting_fits(input))
        return break_off(link, "the peer does not speak ZMTP 3 with the NULL mechanism");
    if (input.size < ZMTP_GREETING_SIZE)
        return 0;
    link->phase = AWAITS_READY;
    return ZMTP_GREETING_SIZE;
}

static void take_ready(struct link *link, struct bytes content)
{
    struct bytes properties;
    if (!zmtp_read_command(content, "READY", &properties)) {
        break_off(link, "the peer refused the handshake");
        return;
    }
    struct bytes type = zmtp_socket_type(properties);
    link->peer_subscribes = bytes_equal(type, bytes_of_text("SUB"));
    if (link->end == LINK_SERVER && !link->peer_subscribes &&
        !bytes_equal(type, bytes_of_text("DEALER"))) {
        zmtp_add_command(&link->out, "ERROR", bytes_of_text("\x15use a DEALER or a SUB"));
        break_off(link, "the peer is neither a DEALER nor a SUB");
        return;
    }
    link->phase = OPEN;
    if (!link->ready_sent)
        output(link);
}

static void take_command(struct link *link, struct bytes content)
{
    enum { TTL_SIZE = 2 };
    struct bytes data;
    if (link->phase == AWAITS_READY)
        take_ready(link, content);
    else if (zmtp_read_command(content, "PING", &data) && data.size >= TTL_SIZE &&
             link_backlog(link) < LARGE_MESSAGE)
        zmtp_add_command(output(link), "PONG",
                         bytes_of(data.data + TTL_SIZE, data.size - TTL_SIZE));
}

static void deliver(struct link *link, struct bytes first, struct bytes body)
{
    const struct link_handlers *handlers = link->handlers;
    struct message message;
    struct error error;
    if (link->peer_subscribes) {
        if (handlers->subscribed && first.size > 0 && first.data[0] <= 1)
            handlers->subscribed(link->owner, bytes_of(first.data + 1, first.size - 1),
                                 first.data[0]);
    } else if (link->end == LINK_SUBSCRIBER) {
        if (handlers->published)
            handlers->published(link->owner, first, body);
    } else if (message_parse(first, body, &message, &error) < 0) {
        if (link_backlog(link) > KEPT_CAPACITY)
            break_off(link, "the peer sends bad messages and reads no answers");
        else
            answer_failure(link, message.envelope.id, &error);
    } else if (handlers->message) {
        handlers->message(link->owner, &message);
    }
}

static int admit(struct link *link, uint64_t size, struct error *error)
{
    if (size > MAX_MESSAGE)
        return fail(error, ERROR_CODE_MALFORMED, "%" PRIu64 " bytes are more than the limit of %d",
                    size, MAX_MESSAGE);
    if (size < LARGE_MESSAGE || link->holding || !link->handlers->may_hold)
        return 0;
    link->holding = link->handlers->may_hold(link->owner, size);
    if (!link->holding)
        return fail(error, ERROR_CODE_OVERLOADED,
                    "your other requests hold too much memory; try again when they are answered");
    return 0;
}

static size_t take_body(struct link *link, struct bytes first, struct bytes input)
{
    struct zmtp_frame frame;
    struct error error, ignored;
    if (!zmtp_read_header(input, &frame))
        return 0;
    if (frame.flags & (ZMTP_MORE | ZMTP_COMMAND))
        return break_off(link, "a message is two frames: an envelope and a body");
    if (admit(link, frame.size, &error) < 0) {
        struct message refused;
        message_parse(first, bytes_of("", 0), &refused, &ignored);
        answer_failure(link, refused.envelope.id, &error);
        link->skipping = frame.size;
        return frame.header_size;
    }
    size_t size = frame.header_size + frame.size;
    if (input.size < size) {
        link->missing = size - input.size;
        return 0;
    }
    if (link->holding)
        link->handlers->may_hold(link->owner, 0);
    link->holding = false;
    deliver(link, first, bytes_of(input.data + frame.header_size, frame.size));
    return size;
}

static size_t take_next(struct link *link, struct bytes input)
{
    struct zmtp_frame frame;
    if (link->skipping > 0) {
        size_t skipped = link->skipping < input.size ? link->skipping : input.size;
        link->skipping -= skipped;
        return skipped;
    }
    if (link->phase == AWAITS_GREETING)
        return take_greeting(link, input);
    if (!zmtp_read_header(input, &frame))
        return 0;
    if (frame.size > MAX_FIRST_FRAME)
        return break_off(link, "the first frame is an envelope, of at most 2048 bytes");
    size_t size = frame.header_size + frame.size;
    if (input.size < size)
        return 0;

    struct bytes content = bytes_of(input.data + frame.header_size, frame.size);
    if ((frame.flags & ZMTP_COMMAND) || link->phase == AWAITS_READY) {
        take_command(link, content);
    } else if (frame.flags & ZMTP_MORE) {
        size_t rest = take_body(link, content, bytes_of(input.data + size, input.size - size));
        return rest ? size + rest : 0;
    } else {
        deliver(link, content, bytes_of("", 0));
    }
    return size;
}

static bool is_listening(const struct link *link)
{
    return !link->paused && !link->destroyed && link->phase != CLOSED;
}

static void take_all(struct link *link)
{
    size_t consumed = 0, used = 1;
    link->missing = 0;
    while (used > 0 && is_listening(link) && consumed < link->in.size) {
        used = take_next(link, bytes_of(link->in.data + consumed, link->in.size - consumed));
        consumed += used;
        if (used > 0 && link->handlers->took && !link->destroyed && link->phase != CLOSED)
            link->handlers->took(link->owner);
    }
    measure_soon(link);
    buffer_drop_front(&link->in, consumed);
    if (link->in.size == 0 && link->in.capacity > KEPT_CAPACITY)
        buffer_release(&link->in);
}

static void resume(void *context)
{
    struct link *link = context;
    enter(link);
    take_all(link);
    if (is_listening(link))
        ev_io_start(link->loop, &link->reader);
    leave(link);
}

static void on_readable(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct link *link = CONTAINER_OF(watcher, struct link, reader);
    size_t room = link->missing + READ_AHEAD;
    ssize_t got = read(watcher->fd, buffer_reserve(&link->in, room), room);
    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    enter(link);
    if (got > 0) {
        link->in.size += (size_t)got;
        take_all(link);
    } else {
        shut(link, NULL);
    }
    leave(link);
}

void link_pause(struct link *link, bool paused)
{
    if (paused)
        ev_io_stop(link->loop, &link->reader);
    else if (link->paused)
        soon_schedule(&link->resume);
    link->paused = paused;
}

struct link *link_new(struct ev_loop *loop, int fd, enum link_end end,
                      const struct link_handlers *handlers, void *owner)
{
    struct link *link = xmalloc(sizeof *link);
    *link = (struct link){ .loop = loop, .handlers = handlers, .owner = owner, .end = end };
    ev_io_init(&link->reader, on_readable, fd, EV_READ);
    ev_io_init(&link->writer, on_writable, fd, EV_WRITE);
    soon_init(&link->flush, loop, SOON_WRITE, flush, link);
    soon_init(&link->resume, loop, SOON_GATHER, resume, link);
    soon_init(&link->measure, loop, SOON_WRITE, measure, link);
    ev_io_start(loop, &link->reader);

    /* A server says READY only when it knows whether the peer wants a ROUTER or a PUB. */
    zmtp_add_greeting(&link->out);
    if (end != LINK_SERVER)
        output(link);
    soon_schedule(&link->flush);
    return link;
}

void link_skip_handshake(struct link *link)
{
    link->out.size = 0;
    link->ready_sent = true;
    link->phase = OPEN;
}

void link_destroy(struct link **pointer)
{
    struct link *link = *pointer;
    if (!link)
        return;
    *pointer = NULL;
    enter(link);
    write_out(link);
    ev_io_stop(link->loop, &link->reader);
    ev_io_stop(link->loop, &link->writer);
    soon_cancel(&link->flush);
    soon_cancel(&link->resume);
    soon_cancel(&link->measure);
    close(link->reader.fd);
    link->destroyed = true;
    leave(link);
}
