/* A step's use of memory: samples of it, and telling when it ran out. */
#pragma once

#include <ev.h>
#include <stdbool.h>
#include <stdint.h>

struct supervisor;

struct memory_watch {
    ev_timer sample;
    bool over_limit; /* a sample found it so, and the step is being killed */
    bool blamed;     /* some task has ended as out of memory */
};

/* The first sample is a whole interval away, so a short step never pays for one. */
void memory_watch_start(struct supervisor *supervisor);
void memory_watch_stop(struct supervisor *supervisor);

/* The status to report for a task that has just stopped counting as running: its own, or
 * WAIT_OUT_OF_MEMORY. After the last task, tells the user what the OOM killer did. */
uint32_t memory_watch_judge(struct supervisor *supervisor, uint32_t wait_status);
