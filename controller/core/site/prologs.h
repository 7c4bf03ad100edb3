/* A run's way through the site's prologs and epilogs. Nothing of a run starts on a node before that
 * node's prolog has ended, since no credential is signed until then. Of all this only the job's
 * site_stage is stored: after a restart the programs are asked for again, and whoever ran them
 * answers from memory. */
#pragma once

#include "controller/core/steps/layout.h"

/* For a run that is about to be stored as started, or as ended. */
enum site_stage prologs_first_stage(const struct core *core, const struct job *job);
enum site_stage epilogs_first_stage(const struct core *core, const struct run *run);

/* Asks for what the job's stage waits for: after it has been stored, and after a restart. */
void prologs_pursue(struct core *core, struct run *run, const struct job *job);
/* For a node that has registered. */
void prologs_send_owed(struct core *core, struct share *share);

/* Fails as busy until the step's nodes have run the prolog, and has them do so. */
int prologs_check_step(struct core *core, const struct job *job, const struct layout *layout,
                       struct error *error);

bool prologs_are_running(const struct allocation *allocation);

void prologs_node_answered(struct core *core, struct share *share, bool has_failed);
/* When a run has given back a share that its stage may have been waiting for. */
void prologs_review(struct core *core, struct run *run);
void prologs_controller_answered(struct core *core, struct run *run, enum site_stage stage,
                                 const char *failure);

/* For run_stop; NULL if there is no epilog. */
const struct site_run *epilog_variables(struct core *core, const struct share *share);
/* Task plugins count, since they are told of a job's end on the way to the epilog. */
bool has_epilog(const struct settings *settings);
