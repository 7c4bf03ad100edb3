/* Samples of a step's use of GPUs. sluice-probe takes them, since a driver may hang or crash. */
#pragma once

#include "schemas/base/buffer.h"

#include <ev.h>
#include <stdbool.h>
#include <sys/types.h>

struct supervisor;

struct gpu_watch {
    ev_io pipe; /* active while a sample is being taken */
    pid_t probe;
    struct buffer lines;
    bool owes_answer;
};

/* After meter_sample. Does nothing for a step without GPUs, or while the last one is under way. */
void gpu_watch_sample(struct supervisor *supervisor);
void gpu_watch_stop(struct supervisor *supervisor);

/* Takes a sample of everything, and sends step_measured when it is whole. */
void gpu_watch_answer_with_sample(struct supervisor *supervisor);
