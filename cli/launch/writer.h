/* Writes to descriptors that may block, in order, without ever holding up the loop. They are shared
 * with other programs and cannot be made non-blocking, so a thread does the writes that could wait.
 * The queue is bounded by the nodes' windows, since acknowledgements pass through it. */
#pragma once

#include "schemas/base/bytes.h"

#include <ev.h>

struct writer;

struct writer_handlers {
    /* Everything before this mark has been written. */
    void (*marked)(void *context, uint32_t node, uint64_t sequence);
    /* A write failed with this errno. */
    void (*failed)(void *context, int fd, int error_number);
};

struct writer *writer_new(struct ev_loop *loop, const struct writer_handlers *handlers,
                          void *context);
/* Drops what has not been written. */
void writer_destroy(struct writer *writer);

/* A patient descriptor is one, such as a file, that never waits for a reader. */
bool writer_is_patient(int fd);
void writer_write(struct writer *writer, int fd, bool is_patient, struct bytes data);
void writer_mark(struct writer *writer, uint32_t node, uint64_t sequence);
bool writer_is_idle(const struct writer *writer);
