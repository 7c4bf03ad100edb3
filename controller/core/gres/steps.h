/* The generic resources that a step asks of its job. */
#pragma once

#include "controller/core/gres/choice.h"
#include "controller/core/state.h"

/* A step that names none, or just what its job did, has what the job asked for. This sets
 * asked->gres and the counts that follow from it. *out is scratch, or NULL if nothing is wanted. */
int step_gres_settle(struct core *core, const struct job *job, struct step_request *asked,
                     struct gres_demand **out, struct error *error);

/* Once its nodes are counted. The demand may be NULL. */
int step_gres_limit_nodes(struct gres_demand *demand, const struct step_request *asked,
                          struct node_counts *nodes, struct error *error);

/* All that the job has on a node, or what its steps leave of that. */
struct gres_supply step_gres_supply(const struct share *share, bool sees_all);

/* For a step that the job's generic resources would not hold even if it had no other. */
int step_gres_refuse(struct core *core, const struct allocation *allocation,
                     const struct gres_demand *demand, uint32_t tasks, struct error *error);
