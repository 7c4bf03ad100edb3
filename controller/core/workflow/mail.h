/* --mail-type: which changes are told, and in what words. The driver runs MailProg. */
#pragma once

#include "controller/core/state.h"

/* Completes the spec's address. Fails if it is one that mail is not sent to. */
int mail_settle_address(struct core *core, struct job *job, struct error *error);

/* These send nothing unless the job has asked for it. */
void mail_about(struct core *core, const struct job *job, enum mail_type type);
void mail_about_start(struct core *core, const struct job *job, bool begins_array);
void mail_about_end(struct core *core, const struct job *job, bool ends_array);

/* For the reminders of a time limit. */
void mail_update(struct core *core, struct run *run, const struct job *job);
void mail_forget(struct core *core, struct run *run);
