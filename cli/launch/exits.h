/* Tasks that failed, gathered so that those with the same fate on one node share a line. */
#pragma once

#include "schemas/base/buffer.h"

struct task_failure {
    uint32_t node, wait_status, task;
};

struct task_failures {
    struct task_failure *items;
    size_t count;
};

typedef void failure_teller(void *context, uint32_t node, const char *text);

void task_failures_add(struct task_failures *failures, struct task_failure failure);
/* Tells each group, as in "tasks 0-1: Exited with exit code 3", and forgets them all. */
void task_failures_tell(struct task_failures *failures, failure_teller *tell, void *context);
