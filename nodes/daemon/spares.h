/* Supervisors that have finished a step and wait for another. Each serves only the user that it has
 * served before, since its tasks begin as copies of its memory. */
#pragma once

#include <ev.h>
#include <stdint.h>
#include <sys/types.h>

struct spares {
    struct ev_loop *loop;
    struct spare *busy, *idle; /* the one that finished last is first */
    unsigned idle_count;
};

/* Takes the socket on which a new supervisor will offer itself. */
void spares_expect(struct spares *spares, int socket, pid_t pid, uint32_t uid);

/* Gives the step's descriptors to a spare of that user, and returns its id; zero if there is none.
 */
pid_t spares_order(struct spares *spares, uint32_t uid, const char *title, const int *fds);

/* The idle ones end, and the others do with their steps. Once their nursery is dead they are our
 * children, and the idle ones are then waited for. */
void spares_dismiss(struct spares *spares);
