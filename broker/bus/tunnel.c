#include "broker/bus/tunnel.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#define PULSE_SECONDS 5.0

enum {
    WINDOW = 1 << 20,
    PIECE_COST = 1024, /* beyond its bytes, so that the window bounds the number of pieces too */
    SILENT_PULSES = 12,
};

struct tunnel {
    struct ev_loop *loop;
    struct bus_socket *socket;
    struct route route;
    bool has_route, is_closing;
    ev_io reader, writer;
    ev_timer pulse, end;
    unsigned silence;
    size_t credit;
    size_t owed; /* the cost of what has come, and has not been credited */
    struct buffer unwritten;
    tunnel_end_handler *ended;
    void *owner;
};

static void end(struct tunnel *tunnel)
{
    ev_io_stop(tunnel->loop, &tunnel->reader);
    ev_io_stop(tunnel->loop, &tunnel->writer);
    ev_feed_event(tunnel->loop, &tunnel->end, EV_TIMER);
}

static void on_end(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct tunnel *tunnel = CONTAINER_OF(timer, struct tunnel, end);
    tunnel->ended(tunnel->owner);
}

static void send_piece(struct tunnel *tunnel, struct tunnel_piece piece)
{
    SCOPED_BUFFER(storage);
    struct message message = message_of(&tunnel_piece_type, &piece, &storage);
    if (bus_socket_send(tunnel->socket, tunnel->has_route ? &tunnel->route : NULL, &message) < 0)
        end(tunnel);
}

static void on_readable(struct ev_loop *loop, ev_io *reader, int events)
{
    struct tunnel *tunnel = CONTAINER_OF(reader, struct tunnel, reader);
    uint8_t data[MAX_TUNNEL_PIECE];
    if (tunnel->credit <= PIECE_COST) {
        ev_io_stop(loop, reader);
        return;
    }
    ssize_t size = read(reader->fd, data, MIN(sizeof data, tunnel->credit - PIECE_COST));
    if (size > 0) {
        tunnel->credit -= (size_t)size + PIECE_COST;
        send_piece(tunnel, (struct tunnel_piece){ .data = bytes_of(data, (size_t)size) });
    } else if (size == 0 || (errno != EAGAIN && errno != EINTR)) {
        end(tunnel);
    }
}

/* A client that has gone may have left words to be read, so only reading ends the tunnel. */
static void on_writable(struct ev_loop *loop, ev_io *writer, int events)
{
    struct tunnel *tunnel = CONTAINER_OF(writer, struct tunnel, writer);
    struct buffer *unwritten = &tunnel->unwritten;
    ssize_t size = send(writer->fd, unwritten->data, unwritten->size, MSG_NOSIGNAL);
    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    buffer_drop_front(unwritten, size < 0 ? unwritten->size : (size_t)size);
    size_t spent = tunnel->owed - unwritten->size;
    if (spent >= WINDOW / 4) {
        tunnel->owed -= spent;
        send_piece(tunnel, (struct tunnel_piece){ .credit = (uint32_t)spent });
    }
    if (unwritten->size)
        return;
    ev_io_stop(loop, writer);
    if (tunnel->is_closing)
        end(tunnel);
}

static void on_pulse(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct tunnel *tunnel = CONTAINER_OF(timer, struct tunnel, pulse);
    if (++tunnel->silence > SILENT_PULSES)
        end(tunnel);
    else if (!tunnel->is_closing)
        send_piece(tunnel, (struct tunnel_piece){ 0 });
    ev_timer_again(loop, timer); /* so that pulses missed in a stall are not made up for */
}

void tunnel_take(struct tunnel *tunnel, const struct tunnel_piece *piece)
{
    if (ev_is_pending(&tunnel->end) || tunnel->is_closing)
        return;
    tunnel->silence = 0;
    tunnel->credit += piece->credit;
    tunnel->owed += piece->data.size ? piece->data.size + PIECE_COST : 0;
    tunnel->is_closing = piece->closes;
    if (tunnel->owed > WINDOW || tunnel->credit > WINDOW) {
        end(tunnel);
        return;
    }
    buffer_add(&tunnel->unwritten, piece->data.data, piece->data.size);
    if (tunnel->is_closing)
        ev_io_stop(tunnel->loop, &tunnel->reader);
    else if (piece->credit)
        ev_io_start(tunnel->loop, &tunnel->reader);
    if (tunnel->unwritten.size || tunnel->is_closing)
        ev_io_start(tunnel->loop, &tunnel->writer);
}

struct tunnel *tunnel_new(struct ev_loop *loop, int fd, struct bus_socket *socket,
                          const struct route *route, tunnel_end_handler *ended, void *owner)
{
    struct tunnel *tunnel = xmalloc(sizeof *tunnel);
    *tunnel = (struct tunnel){ .loop = loop,
                               .socket = socket,
                               .has_route = route,
                               .credit = WINDOW,
                               .ended = ended,
                               .owner = owner };
    if (route)
        tunnel->route = *route;
    ev_io_init(&tunnel->reader, on_readable, fd, EV_READ);
    ev_io_init(&tunnel->writer, on_writable, fd, EV_WRITE);
    ev_timer_init(&tunnel->pulse, on_pulse, 0, PULSE_SECONDS);
    ev_init(&tunnel->end, on_end);
    ev_io_start(loop, &tunnel->reader);
    ev_timer_again(loop, &tunnel->pulse);
    if (!route)
        send_piece(tunnel, (struct tunnel_piece){ .opens = true });
    return tunnel;
}

void tunnel_destroy(struct tunnel **pointer)
{
    struct tunnel *tunnel = *pointer;
    if (!tunnel)
        return;
    *pointer = NULL;
    if (!tunnel->is_closing)
        send_piece(tunnel, (struct tunnel_piece){ .closes = true });
    ev_io_stop(tunnel->loop, &tunnel->reader);
    ev_io_stop(tunnel->loop, &tunnel->writer);
    ev_timer_stop(tunnel->loop, &tunnel->pulse);
    ev_clear_pending(tunnel->loop, &tunnel->end);
    close(tunnel->reader.fd);
    buffer_release(&tunnel->unwritten);
    free(tunnel);
}
