/* Licenses. A job that waits for some leaves the nodes to others, and no job behind it in the queue
 * may take those that it will need. */
#pragma once

#include "controller/core/schedule/shapes.h"

/* What a shape asks for, what a run holds, or what is booked. */
struct licenses {
    struct shape *shape;
    const struct run *run;
    struct licenses **list, *prev, *next; /* among those of shapes, or of runs */
    size_t count;
    struct need {
        uint32_t index, count; /* the index is in the settings */
    } needs[];
};

/* It takes NULL. */
#define FOR_EACH_NEED(name, licenses)                                     \
    for (const struct need *name = (licenses) ? (licenses)->needs : NULL; \
         (name) && (name) < (licenses)->needs + (licenses)->count; (name)++)

/* Leaves out the names that the settings do not have, and then also fills in the error. */
struct licenses *licenses_new(const struct core *core, const char *text, struct error *error);
uint32_t licenses_count_of(const struct licenses *licenses, uint32_t index); /* takes NULL */

/* Gives a new shape what the text asks for. Fails if the cluster does not have that. */
int licenses_demand(struct core *core, struct shape *shape, const char *text, struct error *error);
struct licenses *licenses_copy(const struct licenses *licenses); /* NULL for NULL */
void licenses_destroy(struct licenses **licenses);

/* For a shape with tickets: whether there are enough for its first job. */
bool licenses_suffice(struct core *core, const struct shape *shape);

struct licenses *licenses_of(const struct core *core, const struct job *job); /* or NULL */
/* For counts in the order of the settings. The first takes NULL. */
void licenses_add_to(int64_t *counts, const struct licenses *licenses, int sign);
bool licenses_are_within(const struct licenses *licenses, const int64_t *counts);

/* A run holds them for as long as it has an allocation. */
void licenses_update(struct core *core, struct run *run, const struct job *job);
void licenses_give_back(struct core *core, struct run *run);
