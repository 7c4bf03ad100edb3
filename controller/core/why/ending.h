/* How a job ended, from its stored rows alone. So any thread may tell it, of a job of any age. */
#pragma once

#include "controller/core/why/story.h"

void explain_ending(struct story *story, const struct job *job, const struct step *steps,
                    size_t step_count);
