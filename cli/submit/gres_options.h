/* The options that ask for GPUs and other generic resources. */
#pragma once

#include "cli/submit/request.h"

option_reader read_gres;           /* struct text_request */
option_reader read_gpus;           /* struct text_request */
option_reader read_gpu_bind;       /* struct text_request */
option_reader read_tres_bind;      /* struct text_request */
option_reader read_accel_bind;     /* struct text_request */
option_reader read_gres_flags;     /* enum gres_binding */
option_reader read_tres_per_task;  /* struct gres_options; it also sets the CPUs of a task */
option_reader read_memory_per_gpu; /* struct gres_options */

/* For srun: drops what was inherited from the surrounding job and is not to apply. */
void gres_options_yield(struct submit_request *request, bool is_other_job, struct arena *arena);

/* Settles them against the other options, and sets the spec's gres. */
int gres_options_settle(struct submit_request *request, struct arena *arena, struct error *error);
