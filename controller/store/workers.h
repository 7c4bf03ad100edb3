/* Threads for work that may wait on a disk or a name service, while the event loop goes on. */
#pragma once

#include <ev.h>
#include <stdbool.h>
#include <stdint.h>

/* Embed it in a struct that holds the work's input and output. */
struct task {
    void (*work)(struct task *task);    /* on a worker's thread */
    void (*done)(struct task *task);    /* then on the loop's; may be NULL */
    void (*release)(struct task *task); /* last, even if the workers end first; may be NULL */
    uint32_t owner;                     /* owners take turns, and each one's tasks begin in order */
    struct task *prev, *next;
};

struct workers;

/* Threads are started as they are needed. */
struct workers *workers_new(struct ev_loop *loop, const char *name, unsigned max_threads);
/* Waits for the work that has begun, and calls no more of `done`. */
void workers_destroy(struct workers **workers);
/* For work that may never return: the same, but after a second it leaves them to the exit. */
void workers_abandon(struct workers **workers);

void workers_add(struct workers *workers, struct task *task);
