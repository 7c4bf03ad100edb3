/* Questions to other members that change nothing there: what became of a job that one here depends
 * on, whether a singleton may go, and whether they would run a job that this cluster cannot. */
#pragma once

#include "controller/core/state.h"

/* For an open fate that is new. It does nothing unless the job is of another origin. */
void inquire_after(struct core *core, const struct fate *fate);
/* After news of a job of this origin: tells the members that have asked for it. */
void inquiries_notice(struct core *core, const struct job *job);

/* Whether a singleton of this federated job, or of a plain one, waits for other members too. */
bool singleton_is_shared(const struct core *core, bool is_federated);
bool singleton_is_cleared(const struct core *core, const struct run *run);
void singleton_canvass(struct core *core, const struct run *run); /* it is the first here */

/* For a job_submit that fails here with this error. If another member would take the job, the
 * request is handled again as vouched for, and otherwise refused. Returns -1 if none can be asked.
 */
int plead_for(struct core *core, const struct request *request, const struct job *job,
              struct error *error);

void inquiries_init(struct core *core);
void inquiries_repeat(struct core *core); /* soon, since answers may have been lost */
void inquiries_flush(struct core *core);
void inquiries_release(struct core *core);

/* For this folder: pleas.c. */
void pleas_take_answer(struct core *core, const char *cluster,
                       const struct admission_answer *answer);
void pleas_release(struct core *core);
