/* How fast the door reads from one user. Connections that are ahead of it wait in that user's own
 * line, so that neither the door's loop nor the way to the controller fills up with one user's
 * messages. Private to broker/door. */
#pragma once

#include <ev.h>
#include <stdbool.h>
#include <stddef.h>

struct place_in_line {
    struct place_in_line *prev, *next;
    bool is_waiting;
};

struct pace {
    struct ev_loop *loop;
    void (*call)(struct place_in_line *place);
    struct place_in_line *line;
    ev_timer timer;
    unsigned turn, frames; /* of the loop, and taken in it */
    ev_tstamp window_end;
    size_t unanswered; /* the weight of what was sent in this window */
};

/* `call` is told, from the loop, of each place that has stopped waiting. */
void pace_init(struct pace *pace, struct ev_loop *loop, void (*call)(struct place_in_line *place));

/* Something was read from this connection, which may now have to wait. */
void pace_took(struct pace *pace, struct place_in_line *place);
void pace_leave(struct pace *pace,
                struct place_in_line *place); /* all must, before the pace goes */

/* A request with a body of this size has gone to the controller, or come back. */
void pace_sent(struct pace *pace, size_t size);
void pace_answered(struct pace *pace, size_t size);
