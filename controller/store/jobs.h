/* The rows of jobs and steps: writing them, and finding them without reading the whole history. */
#pragma once

#include "controller/store/contents.h"
#include "controller/store/layout.h"

void jobs_put(struct database *database, uint64_t serial, struct bytes record,
              struct content_changes *contents);
void jobs_erase(struct database *database, uint64_t serial, struct content_changes *contents);
void jobs_put_step(struct database *database, uint64_t serial, struct bytes record);

bool jobs_read(struct database *database, uint64_t serial, struct arena *arena, struct job *out);

bool state_has_ended(enum job_state state);

/* Gets a query whose column 0 is a job's serial and 1 its record. False stops the search. */
typedef bool job_visitor(void *context, const struct query *row);

/* These visit jobs above the serial `after`, in order of serial. They return the last serial that
 * was visited if they stopped early, and else zero. */
uint64_t jobs_visit_open_since(struct database *database, int64_t since, uint64_t after,
                               job_visitor *visit, void *context);
/* Those with one of these ids, or in a family with one. It stops early by itself after thousands.
 */
uint64_t jobs_visit_named(struct database *database, const struct job_ref *refs, size_t count,
                          uint64_t after, job_visitor *visit, void *context);

/* Likewise those that ended before a time, without reading their records. */
typedef bool serial_visitor(void *context, uint64_t serial, int64_t end_time);
uint64_t jobs_visit_closed_before(struct database *database, int64_t before, uint64_t after,
                                  serial_visitor *visit, void *context);
