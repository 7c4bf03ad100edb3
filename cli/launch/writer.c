#include "cli/launch/writer.h"

#include "broker/runtime/heap.h"
#include "schemas/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utlist.h>

enum { MARK = -1, USUAL_PIPE_SIZE = 64 << 10, LARGE_PIPE_SIZE = 1 << 20 };

struct piece {
    struct piece *prev, *next;
    int fd; /* or MARK */
    int error_number;
    uint32_t node;
    uint64_t sequence;
    size_t size;
    char data[];
};

struct writer {
    struct ev_loop *loop;
    const struct writer_handlers *handlers;
    void *context;
    size_t outstanding; /* pieces that the loop has yet to get back */

    bool has_thread, has_had_bulk;
    pthread_t thread;
    ev_async wake_loop;
    pthread_cond_t wake_thread;
    pthread_mutex_t lock; /* over what follows */
    struct piece *waiting, *written;
    bool stopping;
};

static int perform(int fd, const void *data, size_t size)
{
    return fd != MARK && write_all(fd, data, size) < 0 ? errno : 0;
}

/* It can be cancelled only while it writes, when it holds no lock and its piece is still listed. */
static void *write_pieces(void *argument)
{
    struct writer *writer = argument;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    pthread_mutex_lock(&writer->lock);
    while (!writer->stopping) {
        struct piece *piece = writer->waiting;
        if (!piece) {
            pthread_cond_wait(&writer->wake_thread, &writer->lock);
            continue;
        }
        pthread_mutex_unlock(&writer->lock);
        pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
        piece->error_number = perform(piece->fd, piece->data, piece->size);
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
        pthread_mutex_lock(&writer->lock);
        DL_DELETE(writer->waiting, piece);
        DL_APPEND(writer->written, piece);
        if (piece->fd == MARK || piece->error_number || !writer->waiting)
            ev_async_send(writer->loop, &writer->wake_loop);
    }
    pthread_mutex_unlock(&writer->lock);
    return NULL;
}

static void conclude(const struct writer *writer, const struct piece *piece)
{
    if (piece->fd == MARK)
        writer->handlers->marked(writer->context, piece->node, piece->sequence);
    else if (piece->error_number)
        writer->handlers->failed(writer->context, piece->fd, piece->error_number);
}

static void on_written(struct ev_loop *loop, ev_async *watcher, int events)
{
    struct writer *writer = CONTAINER_OF(watcher, struct writer, wake_loop);
    pthread_mutex_lock(&writer->lock);
    struct piece *pieces = writer->written, *piece, *next;
    writer->written = NULL;
    pthread_mutex_unlock(&writer->lock);
    DL_FOREACH_SAFE (pieces, piece, next) {
        writer->outstanding--;
        conclude(writer, piece);
        free(piece);
    }
}

static bool start_thread(struct writer *writer)
{
    sigset_t all, before;
    sigfillset(&all);
    sigdelset(&all, SIGTTOU);
    ev_async_start(writer->loop, &writer->wake_loop);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    writer->has_thread = pthread_create(&writer->thread, NULL, write_pieces, writer) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return writer->has_thread;
}

static void enqueue(struct writer *writer, const struct piece *header, struct bytes data)
{
    struct piece *piece = xmalloc(sizeof *piece + data.size);
    *piece = *header;
    piece->size = data.size;
    if (data.size > 0)
        memcpy(piece->data, data.data, data.size);
    writer->outstanding++;
    pthread_mutex_lock(&writer->lock);
    DL_APPEND(writer->waiting, piece);
    pthread_mutex_unlock(&writer->lock);
    pthread_cond_signal(&writer->wake_thread);
}

struct writer *writer_new(struct ev_loop *loop, const struct writer_handlers *handlers,
                          void *context)
{
    struct writer *writer = xmalloc(sizeof *writer);
    *writer = (struct writer){ .loop = loop,
                               .handlers = handlers,
                               .context = context,
                               .wake_thread = PTHREAD_COND_INITIALIZER,
                               .lock = PTHREAD_MUTEX_INITIALIZER };
    ev_async_init(&writer->wake_loop, on_written);
    return writer;
}

static void free_pieces(struct piece *pieces)
{
    for (struct piece *next; pieces; pieces = next) {
        next = pieces->next;
        free(pieces);
    }
}

void writer_destroy(struct writer *writer)
{
    if (writer->has_thread) {
        pthread_mutex_lock(&writer->lock);
        writer->stopping = true;
        bool is_busy = writer->waiting;
        pthread_mutex_unlock(&writer->lock);
        pthread_cond_signal(&writer->wake_thread);
        if (is_busy)
            pthread_cancel(writer->thread);
        pthread_join(writer->thread, NULL);
    }
    ev_async_stop(writer->loop, &writer->wake_loop);
    free_pieces(writer->waiting);
    free_pieces(writer->written);
    free(writer);
}

bool writer_is_patient(int fd)
{
    struct stat file;
    return fstat(fd, &file) == 0 &&
           (S_ISREG(file.st_mode) || (S_ISCHR(file.st_mode) && !isatty(fd)));
}

static bool fits_now(int fd, size_t size)
{
    return size <= PIPE_BUF && poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, 0) == 1;
}

/* Through a small pipe, each piece would go in many turns with its reader. */
static void prepare_for_bulk(struct writer *writer, int fd)
{
    writer->has_had_bulk = true;
    heap_keep_for_chunks();
    if (fcntl(fd, F_GETPIPE_SZ) == USUAL_PIPE_SIZE)
        fcntl(fd, F_SETPIPE_SZ, LARGE_PIPE_SIZE);
}

void writer_write(struct writer *writer, int fd, bool is_patient, struct bytes data)
{
    struct piece piece = { .fd = fd };
    if (data.size > USUAL_PIPE_SIZE && !writer->has_had_bulk)
        prepare_for_bulk(writer, fd);
    bool at_once = writer_is_idle(writer) && (is_patient || fits_now(fd, data.size));
    /* Where no more threads may be made, waiting is better than losing output. */
    if (!at_once && (writer->has_thread || start_thread(writer))) {
        enqueue(writer, &piece, data);
        return;
    }
    piece.error_number = perform(fd, data.data, data.size);
    conclude(writer, &piece);
}

void writer_mark(struct writer *writer, uint32_t node, uint64_t sequence)
{
    struct piece piece = { .fd = MARK, .node = node, .sequence = sequence };
    if (writer_is_idle(writer))
        conclude(writer, &piece);
    else
        enqueue(writer, &piece, (struct bytes){ 0 });
}

bool writer_is_idle(const struct writer *writer)
{
    return writer->outstanding == 0;
}
