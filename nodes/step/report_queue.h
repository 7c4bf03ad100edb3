/* The numbered reports for one client, each kept until it is acknowledged. Nothing here does I/O.
 */
#pragma once

#include "schemas/messages.h"

/* Set the window in a zeroed one. Sizes are in bytes, and include an allowance for each report. */
struct report_queue {
    size_t window;
    size_t held, in_flight; /* all that is kept, and the part of that which has been sent */
    size_t since_ack_wanted;
    uint64_t last_sequence, last_sent;
    struct queued_report *first, *last, *unsent;
};

/* The window for each node of a step, so that all of them together do not swamp the client. */
size_t report_window(uint32_t node_count);

void report_queue_release(struct report_queue *queue);

/* Copies the report, and numbers it. */
void report_queue_add(struct report_queue *queue, const struct step_report *report);

/* False if there is nothing to send, or a window is in flight. The report's data is borrowed. */
bool report_queue_next(struct report_queue *queue, struct step_report *out);

void report_queue_acknowledge(struct report_queue *queue, uint64_t sequence);

/* What has not been acknowledged is to be sent again. */
void report_queue_rewind(struct report_queue *queue);

/* Adds copies of all that one queue holds to another. */
void report_queue_copy(const struct report_queue *from, struct report_queue *to);
/* Forgets the oldest reports until no more than `size` is held. */
void report_queue_trim(struct report_queue *queue, size_t size);

static inline bool report_queue_is_full(const struct report_queue *queue)
{
    return queue->held >= queue->window;
}
