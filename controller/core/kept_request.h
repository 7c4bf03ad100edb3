/* A request with copies of all that it points to, so that it can outlast the call that brought it.
 */
#pragma once

#include "controller/core/state.h"

/* It points into itself, and must not be moved. */
struct kept_request {
    struct request request;
    struct host host;
    struct recall recall;
    struct arena arena;
};

void request_keep(struct kept_request *kept, const struct request *request);
void kept_request_release(struct kept_request *kept);
/* If the request is a repeat of the kept one, its asker is the one to answer from now on. */
bool kept_request_is_repeated(struct kept_request *kept, const struct request *request);
