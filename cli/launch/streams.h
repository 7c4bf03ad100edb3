/* What srun's --input, --output and --error mean: for the nodes, and for srun itself. */
#pragma once

#include "cli/launch/follow.h"
#include "cli/submit/request.h"

struct streams {
    const char *files[3]; /* by descriptor: the patterns of those that srun opens itself */
    int opened[3];
};

#define NO_STREAMS ((struct streams){ .opened = { -1, -1, -1 } })

/* Sets the routes in request->command. */
int streams_route(struct streams *streams, struct submit_request *request, struct arena *arena,
                  struct error *error);
/* srun opens only the first piece's files, so the nodes open any others of a later piece. */
int streams_follow(struct streams *streams, struct submit_request *request,
                   const struct streams *of_first, const struct submit_request *first,
                   struct arena *arena, struct error *error);
/* Opens srun's own files, whose names may depend on the step, and enters them in the plan. */
int streams_open(struct streams *streams, struct session *session,
                 const struct submit_request *request, struct follow_plan *plan,
                 struct error *error);
void streams_close(struct streams *streams);

/* Whether standard input is /dev/null. */
bool input_is_nothing(void);
