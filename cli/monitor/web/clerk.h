/* Asks the controller on visitors' behalf: one thing at a time, on a thread, with a rest after
 * each. That is what bounds the load that visitors can cause. */
#pragma once

#include "cli/monitor/web/site.h"

struct errand {
    site_lookup *look_up;
    struct parameters given;
    /* Called from the loop. Without a result, the error says why. */
    void (*done)(struct errand *errand);
    json_t *result;
    struct error error;
    struct errand *prev, *next;
};

struct clerk;

struct clerk *clerk_new(struct ev_loop *loop, bool is_anonymous);
/* Errands that are left are done, with an error. */
void clerk_destroy(struct clerk **clerk);

/* Borrows the errand until it is done. Fails if too many wait. */
int clerk_add(struct clerk *clerk, struct errand *errand, struct error *error);
