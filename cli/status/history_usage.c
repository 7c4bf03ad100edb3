#include "cli/status/history_usage.h"

#include "broker/runtime/clock.h"
#include "schemas/values/duration.h"
#include "schemas/values/hostlist.h"
#include "schemas/values/usage.h"

#include <inttypes.h>

enum { SECONDS_PER_HOUR = 3600 };

static struct usage usage_of(const struct job_row *row)
{
    return row->usage ? *row->usage : (struct usage){ 0 };
}

/* Milliseconds are shown for times under an hour. */
static struct cell cpu_time_cell(uint64_t microseconds, struct buffer *scratch)
{
    uint64_t seconds = microseconds / MICROSECONDS_PER_SECOND;
    if (microseconds == 0 || seconds >= SECONDS_PER_HOUR)
        duration_format(seconds, DURATION_FULL, scratch);
    else
        buffer_printf(scratch, "%02" PRIu64 ":%02" PRIu64 ".%03" PRIu64, seconds / 60, seconds % 60,
                      microseconds % MICROSECONDS_PER_SECOND / 1000);
    return spelled_cell((int64_t)microseconds, buffer_text(scratch));
}

static struct cell get_total_cpu(const void *row, struct buffer *scratch)
{
    return cpu_time_cell(usage_of(row).user_us + usage_of(row).system_us, scratch);
}

static struct cell get_user_cpu(const void *row, struct buffer *scratch)
{
    return cpu_time_cell(usage_of(row).user_us, scratch);
}

static struct cell get_system_cpu(const void *row, struct buffer *scratch)
{
    return cpu_time_cell(usage_of(row).system_us, scratch);
}

const struct formula used_total_cpu = { .get = get_total_cpu };
const struct formula used_user_cpu = { .get = get_user_cpu };
const struct formula used_system_cpu = { .get = get_system_cpu };

enum side { TOTAL, MEAN, MOST, LEAST, MOST_NODE, LEAST_NODE, MOST_TASK, LEAST_TASK };

/* Subjects beyond the measures, and what Slurm lists among them and nothing here measures. */
enum { TRES_IN = GAUGE_COUNT, TRES_OUT, ENERGY };

/* In the order in which Slurm prints them, with its ids. */
static const struct tracked {
    const char *name;
    unsigned list, measure;
    int id;
} tracked[] = {
    { "cpu", TRES_IN, GAUGE_CPU, 1 },
    { "energy", TRES_IN, ENERGY, 3 },
    { "fs/disk", TRES_IN, GAUGE_READ, 6 },
    { "gres/gpumem", TRES_IN, GAUGE_GPU_MEMORY, 1002 },
    { "gres/gpuutil", TRES_IN, GAUGE_GPU_UTILIZATION, 1003 },
    { "mem", TRES_IN, GAUGE_MEMORY, 2 },
    { "pages", TRES_IN, GAUGE_PAGES, 8 },
    { "vmem", TRES_IN, GAUGE_VIRTUAL_MEMORY, 7 },
    { "energy", TRES_OUT, ENERGY, 3 },
    { "fs/disk", TRES_OUT, GAUGE_WRITTEN, 6 },
};

static const struct task_spread *spread_of(const struct job_row *row, unsigned measure)
{
    static const struct task_spread nothing;
    return measure == ENERGY ? &nothing : usage_spread(row->usage, measure);
}

static uint64_t number_of(const struct job_row *row, const struct task_spread *spread,
                          enum side side)
{
    const uint64_t sides[] = { spread->total,     spread->total / row->usage->tasks,
                               spread->most,      spread->least,
                               spread->most_node, spread->least_node,
                               spread->most_task, spread->least_task };
    return sides[side];
}

static void add_node_name(const struct job_row *row, uint64_t place, struct buffer *out)
{
    SCOPED_ARENA(arena);
    struct hostlist nodes;
    struct error ignored;
    if (row->placement && hostlist_expand(row->placement->nodes, &arena, &nodes, &ignored) == 0 &&
        place < nodes.count)
        buffer_add_text(out, nodes.names[place]);
}

static void add_figure(const struct job_row *row, unsigned measure, enum side side,
                       struct units units, struct buffer *out)
{
    enum { KIBIBYTE = 1024 };
    uint64_t number = number_of(row, spread_of(row, measure), side);
    bool is_size =
        measure == GAUGE_MEMORY || measure == GAUGE_VIRTUAL_MEMORY || measure == GAUGE_GPU_MEMORY;
    if (side == MOST_NODE || side == LEAST_NODE)
        add_node_name(row, number, out);
    else if (side > LEAST || measure == GAUGE_PAGES || measure == GAUGE_GPU_UTILIZATION)
        buffer_add_number(out, number);
    else if (measure == GAUGE_CPU)
        duration_format(number / 1000, DURATION_FULL, out);
    else
        amount_format(is_size ? number - number % KIBIBYTE : number, 0, units, out);
}

static void add_list(const struct job_row *row, unsigned list, enum side side, struct buffer *out)
{
    for (const struct tracked *item = tracked; item < tracked + COUNT_OF(tracked); item++) {
        if (item->list != list || !spread_of(row, item->measure) ||
            (item->measure == ENERGY && side >= MOST_TASK))
            continue;
        buffer_printf(out, "%s%s=", out->size ? "," : "", item->name);
        add_figure(row, item->measure, side, row->view->units, out);
    }
}

static struct cell figure_cell(const struct job_row *row, unsigned subject, enum side side,
                               struct buffer *scratch)
{
    if (!row->step || !usage_spread(row->usage, subject < GAUGE_COUNT ? subject : GAUGE_CPU))
        return (struct cell){ 0 };
    struct units units = row->view->units;
    if ((subject == GAUGE_READ || subject == GAUGE_WRITTEN) && !units.unit && !row->view->is_live)
        units.unit = 'M';
    if (subject < GAUGE_COUNT)
        add_figure(row, subject, side, units, scratch);
    else
        add_list(row, subject, side, scratch);
    return text_cell(buffer_text(scratch));
}

#define DEFINE_FIGURE(name, subject, side)                                 \
    static struct cell get_##name(const void *row, struct buffer *scratch) \
    {                                                                      \
        return figure_cell(row, subject, side, scratch);                   \
    }                                                                      \
    const struct formula name = { .get = get_##name };
USAGE_FIGURES(DEFINE_FIGURE)

static json_t *item_json(const struct job_row *row, const struct tracked *item, enum side side)
{
    const struct task_spread *spread = spread_of(row, item->measure);
    const char *slash = strchrnul(item->name, '/');
    json_t *object = json_pack("{ss% ss si sI}", "type", item->name, (size_t)(slash - item->name),
                               "name", slash + (*slash == '/'), "id", item->id, "count",
                               (json_int_t)number_of(row, spread, side));
    if (side == MOST || side == LEAST) {
        SCOPED_BUFFER(node);
        add_node_name(row, side == MOST ? spread->most_node : spread->least_node, &node);
        json_object_set_new(object, "task",
                            json_integer(side == MOST ? spread->most_task : spread->least_task));
        json_object_set_new(object, "node", json_text(buffer_text(&node)));
    }
    return object;
}

static json_t *list_json(const struct job_row *row, unsigned list)
{
    static const char *const keys[] = {
        [TOTAL] = "total", [MEAN] = "average", [MOST] = "max", [LEAST] = "min"
    };
    json_t *object = json_object();
    for (enum side side = 0; side < COUNT_OF(keys); side++) {
        json_t *items = json_array();
        for (const struct tracked *item = tracked; item < tracked + COUNT_OF(tracked); item++)
            if (item->list == list && usage_spread(row->usage, item->measure))
                json_array_append_new(items, item_json(row, item, side));
        json_object_set_new(object, keys[side], items);
    }
    return object;
}

void usage_add_json(const struct job_row *row, json_t *tres)
{
    json_object_set_new(tres, "requested", list_json(row, TRES_IN));
    json_object_set_new(tres, "consumed", list_json(row, TRES_OUT));
}
