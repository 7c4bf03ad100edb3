/* What the processes of a job or step used, as sacct shows it. */
#include "broker/runtime/clock.h"
#include "cli/status/history.h"
#include "schemas/values/duration.h"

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

/* Each adds one figure of a step that has ended, divided among `tasks`. */
typedef void figure(const struct job_row *row, uint32_t tasks, struct buffer *out);

static void cpu(const struct job_row *row, uint32_t tasks, struct buffer *out)
{
    uint64_t microseconds = (row->usage->user_us + row->usage->system_us) / tasks;
    duration_format(microseconds / MICROSECONDS_PER_SECOND, DURATION_FULL, out);
}

static void peak_memory(const struct job_row *row, uint32_t tasks, struct buffer *out)
{
    amount_format(row->usage->max_rss_kb * 1024, 0, row->view->units, out);
}

static void add_transfer(const struct job_row *row, uint64_t bytes, struct buffer *out)
{
    struct units units = row->view->units;
    if (!units.unit && !units.no_convert)
        units.unit = 'M';
    amount_format(bytes, 0, units, out);
}

static void bytes_read(const struct job_row *row, uint32_t tasks, struct buffer *out)
{
    add_transfer(row, row->usage->read_bytes / tasks, out);
}

static void bytes_written(const struct job_row *row, uint32_t tasks, struct buffer *out)
{
    add_transfer(row, row->usage->write_bytes / tasks, out);
}

static void peak_tres(const struct job_row *row, uint32_t tasks, struct buffer *out)
{
    buffer_add_text(out, "mem=");
    peak_memory(row, tasks, out);
}

static void tres_in(const struct job_row *row, uint32_t tasks, struct buffer *out)
{
    buffer_add_text(out, "cpu=");
    cpu(row, tasks, out);
    buffer_printf(out, ",fs/disk=%" PRIu64, row->usage->read_bytes / tasks);
    if (row->step->task_count == 1) {
        buffer_add_char(out, ',');
        peak_tres(row, tasks, out);
    }
}

static void highest_tres_in(const struct job_row *row, uint32_t tasks, struct buffer *out)
{
    (row->step->task_count == 1 ? tres_in : peak_tres)(row, tasks, out);
}

static void tres_out(const struct job_row *row, uint32_t tasks, struct buffer *out)
{
    buffer_printf(out, "fs/disk=%" PRIu64, row->usage->write_bytes / tasks);
}

static void first_task(const struct job_row *row, uint32_t tasks, struct buffer *out)
{
    buffer_add_char(out, '0');
}

static void single_node(const struct job_row *row, uint32_t tasks, struct buffer *out)
{
    if (row->step->node_count == 1 && row->placement && row->placement->nodes)
        buffer_add_text(out, row->placement->nodes);
}

enum scope { WHOLE_STEP, MEAN_TASK, ONLY_TASK };

static struct cell figure_cell(const struct job_row *row, figure *add, enum scope scope,
                               struct buffer *scratch)
{
    if (!row->step || !row->usage || (scope == ONLY_TASK && row->step->task_count != 1))
        return (struct cell){ 0 };
    add(row, scope == MEAN_TASK && row->step->task_count ? row->step->task_count : 1, scratch);
    return text_cell(buffer_text(scratch));
}

#define FIGURE(name, add, scope)                                           \
    static struct cell get_##name(const void *row, struct buffer *scratch) \
    {                                                                      \
        return figure_cell(row, add, scope, scratch);                      \
    }                                                                      \
    const struct formula name = { .get = get_##name }

FIGURE(used_mean_cpu, cpu, MEAN_TASK);
FIGURE(used_mean_read, bytes_read, MEAN_TASK);
FIGURE(used_mean_write, bytes_written, MEAN_TASK);
FIGURE(used_mean_tres_in, tres_in, MEAN_TASK);
FIGURE(used_mean_tres_out, tres_out, MEAN_TASK);
FIGURE(used_peak_memory, peak_memory, WHOLE_STEP);
FIGURE(used_peak_tres_in, highest_tres_in, WHOLE_STEP);
FIGURE(used_total_tres_in, tres_in, WHOLE_STEP);
FIGURE(used_total_tres_out, tres_out, WHOLE_STEP);
FIGURE(only_node, single_node, WHOLE_STEP);
FIGURE(only_task, first_task, ONLY_TASK);
FIGURE(only_task_cpu, cpu, ONLY_TASK);
FIGURE(only_task_memory, peak_memory, ONLY_TASK);
FIGURE(only_task_read, bytes_read, ONLY_TASK);
FIGURE(only_task_write, bytes_written, ONLY_TASK);
FIGURE(only_task_tres_in, tres_in, ONLY_TASK);
FIGURE(only_task_tres_out, tres_out, ONLY_TASK);
