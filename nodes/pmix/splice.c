#include "nodes/pmix/splice.h"

#include "schemas/base/buffer.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

enum { READ_SIZE = 65536 };

/* One direction. It reads only when it has written all that it holds. */
struct flow {
    ev_io readable, writable;
    struct buffer held;
    struct splice *splice;
};

struct splice {
    struct flow from_rank, from_server;
    struct splicer *splicer;
    bool rank_is_there;
};

static void stop_flow(struct ev_loop *loop, struct flow *flow)
{
    ev_io_stop(loop, &flow->readable);
    ev_io_stop(loop, &flow->writable);
    buffer_release(&flow->held);
}

/* libpmix corrupts its tables if it cannot finish a handshake, so it is left to close first. */
static void take_end(struct ev_loop *loop, struct flow *flow)
{
    struct splice *splice = flow->splice;
    splice->splicer->open_count -= splice->rank_is_there;
    splice->rank_is_there = false;
    stop_flow(loop, &splice->from_rank);
    if (flow == &splice->from_rank && shutdown(flow->writable.fd, SHUT_WR) == 0)
        return;
    stop_flow(loop, &splice->from_server);
    close_fd(&splice->from_rank.readable.fd);
    close_fd(&splice->from_server.readable.fd);
    free(splice);
}

/* What a closed end does not take is dropped; the other flow sees that end. */
static void pass_on(struct ev_loop *loop, struct flow *flow)
{
    struct buffer *held = &flow->held;
    ssize_t sent = send(flow->writable.fd, held->data, held->size, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent >= 0 || errno != EAGAIN)
        buffer_drop_front(held, sent >= 0 ? (size_t)sent : held->size);
    ev_io_stop(loop, held->size > 0 ? &flow->readable : &flow->writable);
    ev_io_start(loop, held->size > 0 ? &flow->writable : &flow->readable);
}

static void on_writable(struct ev_loop *loop, ev_io *watcher, int events)
{
    pass_on(loop, CONTAINER_OF(watcher, struct flow, writable));
}

static void send_without_delay(int fd)
{
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
}

static bool reach_server(struct ev_loop *loop, struct splice *splice)
{
    struct splicer *splicer = splice->splicer;
    if (splicer->was_used && splicer->open_count == 0)
        splicer->reused();
    struct sockaddr_in address = { .sin_family = AF_INET,
                                   .sin_port = htons(splicer->port),
                                   .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) < 0) {
        splicer->failed("cannot connect a rank to the PMIx server");
        close_fd(&fd);
        return false;
    }
    send_without_delay(fd);
    splicer->was_used = splice->rank_is_there = true;
    splicer->open_count++;
    ev_io_set(&splice->from_rank.writable, fd, EV_WRITE);
    ev_io_set(&splice->from_server.readable, fd, EV_READ);
    ev_io_start(loop, &splice->from_server.readable);
    return true;
}

/* libpmix serves nobody while a new connection is silent, so it gets one only with its first words.
 */
static void on_readable(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct flow *flow = CONTAINER_OF(watcher, struct flow, readable);
    ssize_t size =
        recv(watcher->fd, buffer_reserve(&flow->held, READ_SIZE), READ_SIZE, MSG_DONTWAIT);
    if (size < 0 && errno == EAGAIN)
        return;
    if (size <= 0 || (flow->writable.fd < 0 && !reach_server(loop, flow->splice))) {
        take_end(loop, flow);
        return;
    }
    flow->held.size = (size_t)size;
    pass_on(loop, flow);
}

static void prepare_flow(struct flow *flow, struct splice *splice, int from, int to)
{
    flow->splice = splice;
    ev_io_init(&flow->readable, on_readable, from, EV_READ);
    ev_io_init(&flow->writable, on_writable, to, EV_WRITE);
}

static void on_connection(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct splicer *splicer = CONTAINER_OF(watcher, struct splicer, listener);
    int fd = accept4(watcher->fd, NULL, NULL, SOCK_CLOEXEC);
    if (fd < 0 && errno != EAGAIN && errno != ECONNABORTED) {
        splicer->failed("the PMIx server cannot accept a rank");
        ev_io_stop(loop, watcher);
    }
    if (fd < 0)
        return;
    send_without_delay(fd);
    struct splice *splice = xcalloc(1, sizeof *splice);
    splice->splicer = splicer;
    prepare_flow(&splice->from_rank, splice, fd, -1);
    prepare_flow(&splice->from_server, splice, -1, fd);
    ev_io_start(loop, &splice->from_rank.readable);
}

void splicer_start(struct splicer *splicer, struct ev_loop *loop, int listener)
{
    ev_io_init(&splicer->listener, on_connection, listener, EV_READ);
    ev_io_start(loop, &splicer->listener);
}
