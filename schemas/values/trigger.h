/* What strigger and the controller both know of the kinds of trigger. */
#pragma once

#include "schemas/messages.h"

#define TRIGGER_ON(kind) (1U << TRIGGER_KIND_##kind)

enum {
    TRIGGERS_OF_JOBS = TRIGGER_ON(TIME) | TRIGGER_ON(FINI),
    /* With a job, these are about its nodes. */
    TRIGGERS_OF_NODES = TRIGGER_ON(UP) | TRIGGER_ON(DOWN) | TRIGGER_ON(FAIL) | TRIGGER_ON(DRAINED),
    /* Sites have these in their scripts, for parts that Sluice does without. */
    TRIGGERS_THAT_NEVER_FIRE = TRIGGER_ON(BUFFER_FULL) | TRIGGER_ON(DBD_FAILURE) |
                               TRIGGER_ON(DBD_RESUMED) | TRIGGER_ON(BURST_BUFFER),
    MAX_TRIGGER_WORDS = 16, /* of a program with its arguments */
};
