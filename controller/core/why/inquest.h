/* What the parts of an explanation of a live job share. They ask the scheduler's own code, and add
 * only the words. */
#pragma once

#include "controller/core/schedule/queue.h"
#include "controller/core/why/story.h"

struct inquest {
    struct core *core;
    const struct request *request;
    struct story *story;
    struct run *run;
    struct job *job; /* its record, with the reason and the start that squeue shows */
};

static inline bool is_hidden(const struct inquest *inquest, uint32_t privacy)
{
    return inquest->request->sender.hidden & privacy;
}

struct inquest inquest_into(struct core *core, const struct request *request, struct story *story,
                            struct run *run);
/* "job 12 of bob", or if the asker may not see it, "another user's job". */
const char *other_job_words(const struct inquest *inquest, const struct run *other);
/* "reservation x", or "a reservation". */
const char *reservation_words(const struct inquest *inquest, const struct live_reservation *live);
/* With a capital. */
const char *opening_words(const struct story *story, const char *text);

void explain_waiting(const struct inquest *inquest);
void explain_running(const struct inquest *inquest);
void explain_node(const struct inquest *inquest, const struct live_node *node); /* without a job */

/* What keeps it out of the queue: holds, dependencies and the like. */
void explain_barriers(const struct inquest *inquest);
/* What keeps it from starting in each of its partitions. */
void explain_places(const struct inquest *inquest);
/* For a ticket that no limit holds. */
bool explain_rivals(const struct inquest *inquest, const struct ticket *ticket); /* if it has any */
void explain_shortages(const struct inquest *inquest, const struct ticket *ticket, bool has_rivals);
/* The changes that would start it now. */
void explain_remedies(const struct inquest *inquest);
