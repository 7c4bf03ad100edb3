/* sluice-sim: the controller's core under a virtual clock. `sluice sim` runs one for each
 * configuration; schemas/replay.schema says what it reads and writes. */
#include "controller/sim/world.h"
#include "schemas/base/file.h"
#include "schemas/wire/frames.h"

#include <sodium.h>
#include <stdio.h>
#include <unistd.h>

static void print_outcome(void *context, const struct replay_outcome *outcome)
{
    struct buffer *frame = context;
    frame->size = 0;
    frame_add(&replay_outcome_type, outcome, frame);
    fwrite(frame->data, 1, frame->size, stdout);
}

static int take(struct bytes *input, const struct wire_type *type, struct arena *arena, void *out,
                struct error *error)
{
    struct bytes body;
    if (!frame_take(input, &body))
        return fail(error, ERROR_CODE_INVALID, "the input has no %s; sluice sim runs this program",
                    type->name);
    return wire_decode(type, body, arena, out, error);
}

static int replay(struct bytes input, struct error *error)
{
    SCOPED_ARENA(arena);
    SCOPED_BUFFER(frame);
    struct replay_plan plan;
    struct replay_job job;
    if (take(&input, &replay_plan_type, &arena, &plan, error) < 0)
        return -1;
    OWNED(settings_destroy)
    struct settings *settings = settings_load_version(plan.settings, NULL, error);
    struct bytes jobs = input;
    if (!settings || take(&input, &replay_job_type, &arena, &job, error) < 0)
        return -1;
    OWNED(world_destroy)
    struct world *world = world_new(settings, &plan, job.arrival, print_outcome, &frame);
    while (jobs.size) {
        SCOPED_ARENA(scratch);
        if (take(&jobs, &replay_job_type, &scratch, &job, error) < 0)
            return -1;
        world_submit(world, &job);
    }
    world_finish(world);
    return fflush(stdout) == 0 ? 0 : fail_errno(error, "cannot write the outcomes");
}

int main(void)
{
    SCOPED_BUFFER(input);
    struct error error = { .message = "cannot start libsodium" };
    if (sodium_init() >= 0 &&
        file_read_fd(STDIN_FILENO, "the workload", SIZE_MAX / 2, &input, &error) == 0 &&
        replay(buffer_bytes(&input), &error) == 0)
        return 0;
    fprintf(stderr, "sluice-sim: error: %s\n", error.message);
    return 1;
}
