#include "controller/replica/receiver.h"

#include "broker/runtime/log.h"
#include "controller/store/snapshot.h"
#include "schemas/base/file.h"

#include <fcntl.h>

enum { MAX_UNWRITTEN = 256 << 20 };

static void forget_session(struct receiver *receiver)
{
    if (receiver->snapshot >= 0)
        snapshot_remove(receiver->snapshot_path);
    close_fd(&receiver->snapshot);
    buffer_release(&receiver->commit);
    receiver->session = receiver->pieces = 0;
}

void receiver_init(struct receiver *receiver, const struct replica_options *options)
{
    *receiver = (struct receiver){ .options = options,
                                   .snapshot_path = xasprintf("%s/snapshot.in", options->folder),
                                   .snapshot = -1 };
    snapshot_remove(receiver->snapshot_path);
}

void receiver_release(struct receiver *receiver)
{
    forget_session(receiver);
    free(receiver->snapshot_path);
}

static int take_snapshot_piece(struct receiver *receiver, const struct replica_piece *piece,
                               struct error *error)
{
    const struct replica_options *options = receiver->options;
    const char *path = receiver->snapshot_path;
    if (!store_is_idle(options->store) && (piece->index == 0 || piece->last))
        return fail(error, ERROR_CODE_BUSY, "the store has other work to finish");
    if (piece->index == 0) {
        snapshot_remove(path);
        receiver->snapshot = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    }
    if (receiver->snapshot < 0 ||
        write_all(receiver->snapshot, piece->data.data, piece->data.size) < 0)
        return fail_errno(error, "cannot write %s", path);
    if (piece->last) {
        close_fd(&receiver->snapshot);
        store_replace(options->store, path);
        options->absorbed(options->context, NULL);
    }
    return 0;
}

static int take_commit_piece(struct receiver *receiver, const struct replica_piece *piece,
                             struct error *error)
{
    const struct replica_options *options = receiver->options;
    if (store_backlog(options->store) > MAX_UNWRITTEN)
        return fail(error, ERROR_CODE_OVERLOADED, "this controller's disk does not keep up");
    buffer_add(&receiver->commit, piece->data.data, piece->data.size);
    if (!piece->last)
        return 0;
    const struct shipped_commit *commit =
        store_absorb(options->store, buffer_bytes(&receiver->commit), error);
    buffer_release(&receiver->commit);
    if (!commit)
        return -1;
    options->absorbed(options->context, commit);
    return 0;
}

void receiver_take(struct receiver *receiver, const struct replica_piece *piece)
{
    struct error error;
    if (piece->index == 0) {
        forget_session(receiver);
        receiver->session = piece->session;
    }
    if (piece->session != receiver->session || piece->index != receiver->pieces)
        return;
    receiver->pieces++;
    if ((piece->snapshot ? take_snapshot_piece : take_commit_piece)(receiver, piece, &error) < 0) {
        log_warning("cannot follow the other controller: %s", error.message);
        forget_session(receiver);
    }
}
