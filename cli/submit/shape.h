/* Reconciles the nodes, tasks, CPUs and memory that options and variables ask for. */
#pragma once

#include "cli/submit/request.h"

/* For srun, before shape_settle: drops what was inherited from the surrounding job wherever the
 * command line contradicts it. */
void shape_yield_to_options(struct submit_request *request, struct arena *arena);

/* Reads lists of hosts from their files, and writes the shape into the spec. */
int shape_settle(struct submit_request *request, struct arena *arena, struct error *error);

/* The step that a settled request asks for: in the job request->job_id, or if that is zero in the
 * job that the same request makes. */
struct step_request shape_of_step(const struct submit_request *request);

/* A piece of a step in a plain job has some of the job's nodes: one, unless it asks otherwise. */
void shape_yield_to_pieces(struct submit_request *request);
