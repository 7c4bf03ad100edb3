/* Notes on their way from libpmix's thread to the supervisor, and the answers that they wait for.
 */
#pragma once

#include "broker/local/link.h"

#include <pmix_common.h>

/* At most one of the two is set. It is called when a note with the same key comes back. */
struct answer_handler {
    pmix_op_cbfunc_t done;
    pmix_modex_cbfunc_t with_data;
    void *context;
};

void questions_start(struct ev_loop *loop, struct link *supervisor);

/* From any thread. They copy the note, whose data may have any size. */
void questions_ask(const struct mpi_note *note, struct answer_handler handler);
void questions_tell(const struct mpi_note *note);
void questions_tell_failure(const char *format, ...) PRINTF_LIKE(1, 2);

void questions_take_answer(const struct mpi_note *note);
