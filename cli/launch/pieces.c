#include "cli/launch/pieces.h"

#include "cli/submit/shape.h"
#include "schemas/base/text.h"
#include "schemas/values/environment.h"
#include "schemas/values/ranges.h"

#include <unistd.h>

struct reading {
    struct command_line line;
    struct arena *arena;
    bool in_het_job; /* the variables describe it, and its components */
};

static int read_launch(const struct reading *reading, size_t part, struct launch *launch,
                       struct error *error)
{
    launch->request = (struct submit_request){ .is_piece = launch->request.is_piece };
    struct option_parser parser = request_parser(SRUN, &launch->request, reading->arena);
    return component_read(&parser, &reading->line, NULL, part, &launch->request.operands, error);
}

static uint32_t id_in_variables(void)
{
    const char *text = getenv("SLURM_JOB_ID");
    return text ? (uint32_t)strtoul(text, NULL, 10) : 0;
}

static bool is_taken(const struct launches *launches, uint32_t group)
{
    for (size_t i = 0; i < launches->count; i++)
        if (launches->items[i].has_group && launches->items[i].group == group)
            return true;
    return false;
}

/* One for each of a part's groups. Without --het-group it has the first that is still free. */
static int add_launches(const struct reading *reading, const struct launch *model,
                        struct launches *out, struct error *error)
{
    const char *named = model->request.het_groups;
    SCOPED_RANGES(groups);
    if (named && !model->request.job_id)
        return fail(error, ERROR_CODE_INVALID,
                    "--het-group chooses among the components of a running job, and there is none");
    if (ranges_parse(named, MAX_COMPONENTS - 1, &groups, error) < 0)
        return fail_within(error, "invalid --het-group specification");
    do {
        struct launch launch = *model;
        launch.has_group = groups.count || reading->in_het_job;
        if (groups.count)
            launch.group = ranges_take_first(&groups);
        else
            while (is_taken(out, launch.group))
                launch.group++;
        if (out->count == MAX_COMPONENTS)
            return fail(error, ERROR_CODE_INVALID, "a step may have %d components, and no more",
                        MAX_COMPONENTS);
        APPEND(out->items, out->count, launch);
    } while (groups.count);
    return 0;
}

static int prepare_in_component(const struct reading *reading, struct launch *launch,
                                struct part whole, launch_preparer *prepare, struct error *error)
{
    SCOPED_ENVIRONMENT(own);
    char **outer = environ;
    size_t count = 0;
    while (outer[count])
        count++;
    environment_import(&own, (const char *const *)outer, count);
    environment_enter_component(&own, launch->group);
    uint32_t leader = id_in_variables();
    environ = own.entries;
    int result = read_launch(reading, launch->part, launch, error);
    launch->request.job_id = id_in_variables() ? id_in_variables() : leader;
    if (result == 0)
        result = prepare(launch, whole, reading->arena, error);
    environ = outer;
    return result;
}

int launches_read(struct part whole, launch_preparer *prepare, struct arena *arena,
                  struct launches *out, struct error *error)
{
    struct reading reading = { .arena = arena };
    if (command_line_split(SRUN, whole, arena, &reading.line, error) < 0)
        return -1;
    for (size_t part = 0; part < reading.line.count; part++) {
        struct launch model = { .streams = NO_STREAMS, .part = part };
        int result = read_launch(&reading, part, &model, error);
        if (reading.line.count == 1)
            out->mode = model.request.mode;
        uint32_t job_id = model.request.job_id;
        reading.in_het_job = job_id && getenv("SLURM_HET_SIZE") && job_id == id_in_variables();
        if (result < 0 || add_launches(&reading, &model, out, error) < 0)
            return -1;
    }
    for (size_t i = 0; i < out->count; i++) {
        struct launch *launch = &out->items[i];
        launch->first = out->items;
        launch->request.is_piece = out->count > 1;
        if (launch->request.is_piece && launch->request.job_id && !launch->has_group)
            shape_yield_to_pieces(&launch->request);
        if ((reading.in_het_job ? prepare_in_component(&reading, launch, whole, prepare, error)
                                : prepare(launch, whole, arena, error)) < 0)
            return -1;
        launch->request.next = i + 1 < out->count ? &launch[1].request : NULL;
    }
    return 0;
}

void launches_release(struct launches *launches)
{
    for (size_t i = 0; i < launches->count; i++) {
        streams_close(&launches->items[i].streams);
        buffer_release(&launches->items[i].command);
    }
    free(launches->items);
}
