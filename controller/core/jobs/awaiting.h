/* The answers to job_await. */
#pragma once

#include "controller/core/state.h"

/* A holder learns of the end at once. Others learn when all the job's processes are gone. */
bool await_is_met(const struct job_await *await, const struct run *run);

void await_answer(struct core *core, const struct asker *asker, const struct run *run);
/* The run that stands for an array. The one with its id may be forgotten before the others. */
const struct run *array_spokesman(struct core *core, const struct array *array);
void await_answer_array(struct core *core, const struct asker *asker, const struct array *array);

/* Answers those who waited for what has now happened to the run, or to its array. */
void awaiting_review(struct core *core, struct run *run);
