/* The options for sockets, cores, threads, binding and switches. */
#pragma once

#include "cli/command/options.h"

struct submit_request;

option_reader read_hint;        /* struct hint_request */
option_reader read_node_info;   /* struct submit_request: -B */
option_reader read_least;       /* uint32_t: a count, or the lower end of a range; * is none */
option_reader read_specialized; /* uint32_t */
option_reader read_cpu_bind;    /* const char * */
option_reader read_memory_bind; /* const char * */
option_reader read_switches;    /* struct job_spec */

/* Completes the spec, and the command's binding. The counts of nodes and tasks must be settled. */
int cpus_settle(struct submit_request *request, struct arena *arena, struct error *error);
