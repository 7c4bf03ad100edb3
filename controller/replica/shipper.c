#include "controller/replica/shipper.h"

#include "broker/bus/witness.h"
#include "broker/runtime/clock.h"
#include "broker/runtime/log.h"
#include "controller/store/snapshot.h"
#include "controller/store/workers.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>
#include <unistd.h>
#include <utlist.h>

enum {
    PIECES_IN_FLIGHT = 16,
    CLOSE_COMMITS = 4 * PIECES_IN_FLIGHT,
    KEPT_BYTES = 32 << 20,       /* of commits, for a follower that is away */
    MOST_KEPT_BYTES = 512 << 20, /* for one that is catching up */
    BEATS_UNTIL_PIECE_IS_LOST = 8,
    BEATS_BETWEEN_SNAPSHOTS = 40, /* after one that failed */
};

struct shipment {
    struct shipment *prev, *next;
    uint64_t commits, written;
    int64_t made_us;
    size_t size;
    uint8_t data[];
};

/* The worker's thread owns this while it runs. */
struct taking {
    struct task task;
    bool is_running;
    uint64_t session;
    char *path;
    int fd;
    struct error error;
};

struct session {
    enum { NO_SESSION, TAKING, SENDING_SNAPSHOT, INSTALLING, STREAMING } stage;
    uint64_t id, follower_life;
    uint64_t sent, received; /* pieces */
    unsigned unreceived_beats;
    int snapshot;
    struct shipment *next; /* NULL if all are sent */
    size_t offset;         /* in the snapshot or that shipment */
};

struct shipper {
    struct store *store;
    struct links *links;
    struct workers *workers;
    struct taking taking;

    uint64_t epoch;
    struct position base, newest; /* the store's when this spell began, and now */
    struct shipping status;
    struct shipment *log; /* those that are not confirmed, or the newest of them */
    size_t log_size;
    struct session session;
    unsigned unconfirmed_beats, resting_beats;
};

static void end_session(struct shipper *shipper)
{
    close_fd(&shipper->session.snapshot);
    shipper->session = (struct session){ .snapshot = -1 };
}

static void give_up_snapshot(struct shipper *shipper, const char *why)
{
    log_error("the other controller cannot catch up: %s", why);
    end_session(shipper);
    shipper->resting_beats = BEATS_BETWEEN_SNAPSHOTS;
}

static void drop_oldest(struct shipper *shipper)
{
    struct shipment *oldest = shipper->log;
    if (shipper->session.next == oldest)
        end_session(shipper);
    DL_DELETE(shipper->log, oldest);
    shipper->log_size -= oldest->size;
    free(oldest);
}

static bool send_piece(struct shipper *shipper, struct bytes data, bool is_last)
{
    struct session *session = &shipper->session;
    struct replica_piece piece = { .epoch = shipper->epoch,
                                   .session = session->id,
                                   .index = session->sent++,
                                   .snapshot = session->stage == SENDING_SNAPSHOT,
                                   .last = is_last,
                                   .data = data };
    session->offset = is_last ? 0 : session->offset + data.size;
    if (links_tell_other(shipper->links, &replica_piece_type, &piece) == 0)
        return true;
    end_session(shipper);
    return false;
}

static void send_snapshot_piece(struct shipper *shipper)
{
    struct session *session = &shipper->session;
    FREED uint8_t *data = xmalloc(MAX_PIECE);
    ssize_t size = pread(session->snapshot, data, MAX_PIECE, (off_t)session->offset);
    if (size < 0) {
        give_up_snapshot(shipper, "the snapshot cannot be read");
    } else if (send_piece(shipper, bytes_of(data, (size_t)size), size == 0) && size == 0) {
        close_fd(&session->snapshot);
        session->stage = INSTALLING;
    }
}

static void send_commit_piece(struct shipper *shipper)
{
    struct session *session = &shipper->session;
    const struct shipment *shipment = session->next;
    size_t left = shipment->size - session->offset;
    bool is_last = left <= MAX_PIECE;
    struct bytes data = bytes_of(shipment->data + session->offset, is_last ? left : MAX_PIECE);
    if (send_piece(shipper, data, is_last) && is_last)
        session->next = shipment->next;
}

static void send_what_fits(struct shipper *shipper)
{
    const struct session *session = &shipper->session;
    while (session->sent < session->received + PIECES_IN_FLIGHT) {
        if (session->stage == SENDING_SNAPSHOT)
            send_snapshot_piece(shipper);
        else if (session->next)
            send_commit_piece(shipper);
        else
            return;
    }
}

static void ship(void *context, struct bytes encoded, struct position position)
{
    struct shipper *shipper = context;
    struct shipment *shipment = xmalloc(sizeof *shipment + encoded.size);
    *shipment = (struct shipment){ .commits = position.commits,
                                   .written = store_written(shipper->store),
                                   .made_us = clock_monotonic_us(),
                                   .size = encoded.size };
    memcpy(shipment->data, encoded.data, encoded.size);
    while (shipper->log &&
           shipper->log_size > (shipper->session.stage ? MOST_KEPT_BYTES : KEPT_BYTES))
        drop_oldest(shipper);
    DL_APPEND(shipper->log, shipment);
    shipper->log_size += shipment->size;
    shipper->newest = position;
    shipper->status.newest_written = shipment->written;
    if (!shipper->status.behind_since_us)
        shipper->status.behind_since_us = shipment->made_us;
    if (shipper->session.stage == STREAMING && !shipper->session.next)
        shipper->session.next = shipment;
    send_what_fits(shipper);
}

/* Whether this store has passed through that position in this spell. */
static bool is_ours(const struct shipper *shipper, struct position position)
{
    if (position.commits == shipper->base.commits)
        return position.stamp && position.stamp == shipper->base.stamp;
    return position.commits > shipper->base.commits && position.stamp == shipper->newest.stamp;
}

static void take_confirmation(struct shipper *shipper, struct position position)
{
    struct shipping *status = &shipper->status;
    if (!is_ours(shipper, position)) {
        status->confirmed = 0;
        return;
    }
    if (position.commits != status->confirmed)
        shipper->unconfirmed_beats = 0;
    status->confirmed = position.commits;
    while (shipper->log && shipper->log->commits <= position.commits) {
        status->confirmed_written = shipper->log->written;
        drop_oldest(shipper);
    }
    status->behind_since_us = shipper->log ? shipper->log->made_us : 0;
}

static bool try_to_stream(struct shipper *shipper, struct position from)
{
    uint64_t first_kept = shipper->log ? shipper->log->commits : shipper->newest.commits + 1;
    if (!is_ours(shipper, from) || from.commits + 1 != first_kept)
        return false;
    shipper->session.stage = STREAMING;
    shipper->session.next = shipper->log;
    return true;
}

/* The file needs no name once it is open, and so is never left behind. */
static void take_snapshot(struct task *task)
{
    struct shipper *shipper = CONTAINER_OF(task, struct shipper, taking.task);
    struct taking *taking = &shipper->taking;
    OWNED(database_close)
    struct database *reader = store_open_reader(shipper->store, &taking->error);
    if (!reader || snapshot_take(reader, taking->path, &taking->error) < 0)
        return;
    taking->fd = open(taking->path, O_RDONLY | O_CLOEXEC);
    if (taking->fd < 0)
        error_set_errno(&taking->error, "cannot open %s", taking->path);
    snapshot_remove(taking->path);
}

static void on_snapshot_taken(struct task *task)
{
    struct shipper *shipper = CONTAINER_OF(task, struct shipper, taking.task);
    struct taking *taking = &shipper->taking;
    taking->is_running = false;
    if (taking->session != shipper->session.id) {
        close_fd(&taking->fd);
    } else if (taking->fd < 0) {
        give_up_snapshot(shipper, taking->error.message);
    } else {
        shipper->session.stage = SENDING_SNAPSHOT;
        shipper->session.snapshot = taking->fd;
        taking->fd = -1;
    }
}

static void begin_session(struct shipper *shipper, const struct replica_beat *follower)
{
    struct session *session = &shipper->session;
    /* A store that has never been written to is at no position that could be sent. */
    bool can_snapshot = !shipper->taking.is_running && !shipper->resting_beats &&
                        store_position(shipper->store).stamp;
    if (!try_to_stream(shipper, *follower->position) && !can_snapshot)
        return;
    session->id = random_u64();
    session->follower_life = follower->life;
    if (session->stage == STREAMING)
        return;
    log_info("the other controller needs a snapshot: it has %" PRIu64 " commits, and this %" PRIu64,
             follower->position->commits, shipper->newest.commits);
    session->stage = TAKING;
    shipper->taking.is_running = true;
    shipper->taking.session = session->id;
    workers_add(shipper->workers, &shipper->taking.task);
}

void shipper_advance(struct shipper *shipper, const struct replica_beat *follower)
{
    struct session *session = &shipper->session;
    if (!follower || follower->failing ||
        (session->stage && follower->life != session->follower_life))
        end_session(shipper);
    if (!follower || follower->failing)
        return;
    take_confirmation(shipper, *follower->position);
    if (session->stage && follower->session == session->id &&
        follower->pieces > session->received) {
        session->received = follower->pieces;
        session->unreceived_beats = 0;
    }
    if (session->stage == INSTALLING && session->received == session->sent && follower->idle &&
        !try_to_stream(shipper, *follower->position))
        give_up_snapshot(shipper, "it could not use a snapshot, or took too long; see its log");
    if (session->stage == NO_SESSION && follower->idle)
        begin_session(shipper, follower);
    send_what_fits(shipper);
}

/* Time that this controller's own disk takes does not count against the other. */
void shipper_beat(struct shipper *shipper)
{
    struct session *session = &shipper->session;
    shipper->resting_beats -= shipper->resting_beats > 0;
    if (store_position(shipper->store).commits > shipper->status.confirmed)
        shipper->unconfirmed_beats += shipper->unconfirmed_beats < BEATS_UNTIL_LOST;
    if (session->received < session->sent &&
        ++session->unreceived_beats >= BEATS_UNTIL_PIECE_IS_LOST)
        end_session(shipper);
}

struct shipping shipper_status(const struct shipper *shipper)
{
    struct shipping status = shipper->status;
    status.newest = shipper->newest.commits;
    status.keeps_up =
        shipper->session.stage == STREAMING && shipper->unconfirmed_beats < BEATS_UNTIL_LOST;
    status.is_close = status.keeps_up && status.newest - status.confirmed <= CLOSE_COMMITS;
    return status;
}

void shipper_begin(struct shipper *shipper, uint64_t epoch)
{
    uint64_t written = store_written(shipper->store);
    shipper->epoch = epoch;
    shipper->base = shipper->newest = store_position(shipper->store);
    shipper->status = (struct shipping){ .newest_written = written,
                                         .confirmed_written = written,
                                         .behind_since_us = clock_monotonic_us() };
    shipper->unconfirmed_beats = shipper->resting_beats = 0;
    store_set_shipper(shipper->store, ship, shipper);
}

void shipper_end(struct shipper *shipper)
{
    store_set_shipper(shipper->store, NULL, NULL);
    end_session(shipper);
    while (shipper->log)
        drop_oldest(shipper);
}

struct shipper *shipper_new(struct ev_loop *loop, struct store *store, struct links *links,
                            const char *folder)
{
    struct shipper *shipper = xmalloc(sizeof *shipper);
    *shipper = (struct shipper){
        .store = store,
        .links = links,
        .workers = workers_new(loop, "snapshot", 1),
        .taking = { .task = { .work = take_snapshot, .done = on_snapshot_taken },
                    .path = xasprintf("%s/snapshot.out", folder),
                    .fd = -1 },
        .session.snapshot = -1,
    };
    snapshot_remove(shipper->taking.path);
    store_set_shipper(store, NULL, NULL);
    return shipper;
}

void shipper_destroy(struct shipper **pointer)
{
    struct shipper *shipper = *pointer;
    if (!shipper)
        return;
    *pointer = NULL;
    workers_destroy(&shipper->workers);
    shipper_end(shipper);
    close_fd(&shipper->taking.fd);
    free(shipper->taking.path);
    free(shipper);
}
