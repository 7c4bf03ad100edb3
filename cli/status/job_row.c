#include "cli/status/job_row.h"

#include "schemas/base/text.h"
#include "schemas/values/file_pattern.h"
#include "schemas/values/job_name.h"
#include "schemas/values/job_times.h"
#include "schemas/wire/wire.h"

#include <unistd.h>

uint32_t index_limit_from_environment(uint32_t otherwise)
{
    const char *text = getenv("SLURM_BITSTR_LEN");
    struct error ignored;
    uint32_t limit;
    return text && text_to_u32(text, 0, UINT32_MAX, &limit, &ignored) == 0 ? limit : otherwise;
}

struct job_row job_row_of(const struct job_view *view, const struct job *job)
{
    static const struct job_spec nothing_asked;
    return (struct job_row){
        .view = view,
        .job = job,
        .spec = job->spec ? job->spec : &nothing_asked,
        .allocation = job,
        .placement = job->placement,
        .partition = job->partition,
        .pending_tasks = text_is_empty(job->array_pending) ? NULL : job->array_pending,
        .task_id = job->array_task_id,
    };
}

struct job_row step_row_of(const struct job_view *view, const struct job *job,
                           const struct step *step)
{
    struct job_row row = job_row_of(view, job);
    row.allocation = NULL;
    row.step = step;
    row.placement = step->placement;
    row.usage = step->usage;
    return row;
}

enum job_state row_state(const struct job_row *row)
{
    bool follows_job = !row->step || (row->step->state == JOB_STATE_RUNNING &&
                                      row->job->state == JOB_STATE_SUSPENDED);
    return follows_job ? row->job->state : row->step->state;
}

int64_t row_time_suspended(const struct job_row *row)
{
    int64_t past = row->step ? row->step->suspended_seconds : row->job->suspended_seconds;
    if (job_state_has_ended(row_state(row)))
        return past;
    return past + job_present_suspension(row->job, row->view->now);
}

int64_t row_time_used(const struct job_row *row)
{
    int64_t start = row->step ? row->step->start_time : row->job->start_time;
    int64_t end = row->step ? row->step->end_time : row->job->end_time;
    if (row_state(row) == JOB_STATE_PENDING || !start)
        return 0;
    if (!job_state_has_ended(row_state(row)) || !end)
        end = row->view->now;
    end -= row_time_suspended(row);
    return end > start ? end - start : 0;
}

static struct cell get_elapsed(const void *row, struct buffer *scratch)
{
    return number_cell(row_time_used(row));
}
const struct formula row_elapsed = { get_elapsed,
                                     NEEDS(JOB(state), JOB(start_time), JOB(end_time),
                                           JOB(suspend_time), JOB(suspended_seconds)) };

/* Ends in ... if they are over the limit, which counts those dots and a NUL. */
static void add_indices(const struct job_row *row, struct buffer *out)
{
    size_t length = strlen(row->pending_tasks), limit = row->view->index_limit;
    bool fits = limit == 0 || length < limit;
    buffer_add(out, row->pending_tasks, fits ? length : limit > 4 ? limit - 4 : 0);
    if (!fits)
        buffer_add_text(out, "...");
}

#define ARRAY_FIELDS JOB(array_job_id), JOB(array_task_id), JOB(array_pending), JOB(array_throttle)

/* A job sorts before its steps, an array's tasks by index, and those that wait folded last. */
static int64_t id_rank(const struct job_row *row)
{
    const struct job *job = row->job;
    uint32_t first = job->het_job_id ? job->het_job_id : job->array_job_id;
    uint32_t part = job->het_job_id      ? job->het_offset
                    : row->pending_tasks ? MAX_ARRAY_SIZE
                                         : row->task_id;
    return (int64_t)(first ? first : job->id) * (MAX_ARRAY_SIZE + 1) + part;
}

static struct cell get_id(const void *data, struct buffer *scratch)
{
    const struct job_row *row = data;
    SCOPED_BUFFER(indices);
    struct job shown = *row->job;
    shown.array_task_id = row->task_id;
    shown.array_pending = NULL;
    if (row->pending_tasks) {
        add_indices(row, &indices);
        shown.array_pending = buffer_text(&indices);
    }
    job_id_format(&shown, scratch);
    if (row->step) {
        buffer_add_char(scratch, '.');
        step_id_format(row->step->id, scratch);
    }
    return spelled_cell(id_rank(row), buffer_text(scratch));
}
const struct formula row_id = { get_id,
                                NEEDS(JOB(id), ARRAY_FIELDS, JOB(het_job_id), JOB(het_offset)) };

static struct cell get_task_id(const void *data, struct buffer *scratch)
{
    const struct job_row *row = data;
    bool is_task = row->job->array_job_id && !row->pending_tasks;
    return is_task ? number_cell(row->task_id) : (struct cell){ 0 };
}
const struct formula row_task_id = { get_task_id, NEEDS(ARRAY_FIELDS) };

static struct cell get_pending_tasks(const void *data, struct buffer *scratch)
{
    const struct job_row *row = data;
    if (!row->pending_tasks)
        return (struct cell){ 0 };
    add_indices(row, scratch);
    if (row->job->array_throttle)
        buffer_printf(scratch, "%%%u", row->job->array_throttle);
    return spelled_cell(MAX_ARRAY_SIZE, buffer_text(scratch));
}
const struct formula row_pending_tasks = { get_pending_tasks, NEEDS(ARRAY_FIELDS) };

static struct cell get_array_tasks(const void *data, struct buffer *scratch)
{
    const struct job_row *row = data;
    return row->pending_tasks ? get_pending_tasks(row, scratch) : get_task_id(row, scratch);
}
const struct formula row_array_tasks = { get_array_tasks, NEEDS(ARRAY_FIELDS) };

static struct cell get_het_offset(const void *data, struct buffer *scratch)
{
    const struct job *job = ((const struct job_row *)data)->job;
    return job->het_job_id ? number_cell(job->het_offset) : (struct cell){ 0 };
}
const struct formula row_het_offset = { get_het_offset, NEEDS(JOB(het_job_id), JOB(het_offset)) };

static struct cell get_cluster(const void *data, struct buffer *scratch)
{
    return text_cell(((const struct job_row *)data)->view->cluster);
}
const struct formula row_cluster = { get_cluster, NULL };

static struct cell get_partition(const void *data, struct buffer *scratch)
{
    return text_cell(((const struct job_row *)data)->partition);
}
const struct formula row_partition = { get_partition, NEEDS(JOB(partition)) };

static struct cell get_nodes(const void *data, struct buffer *scratch)
{
    const struct job_row *row = data;
    bool is_placed = row->placement && row_state(row) != JOB_STATE_PENDING;
    return text_cell(is_placed ? row->placement->nodes : NULL);
}
const struct formula row_nodes = { get_nodes, NEEDS(JOB(state), JOB(placement)) };

static struct cell get_reason(const void *data, struct buffer *scratch)
{
    const struct job_row *row = data;
    return text_cell(wire_enum_label(&job_reason_enum, row->job->reason));
}
const struct formula row_reason = { get_reason, NEEDS(JOB(reason)) };

/* A pattern that the user wrote is shown as written, unless --expand-patterns is given. */
static struct cell file_cell(const struct job_row *row, int fd, bool is_default,
                             struct buffer *scratch)
{
    if (row->spec->kind != JOB_KIND_BATCH)
        return (struct cell){ 0 };
    struct job job = *row->job;
    job.spec = row->spec;
    job.array_task_id = row->task_id;
    const char *pattern = job_file_pattern(&job, fd);
    if (*pattern != '/' && row->spec->work_dir)
        buffer_printf(scratch, "%s/", row->spec->work_dir);
    if (!(is_default || row->view->expand_patterns) || row->pending_tasks) {
        buffer_add_text(scratch, pattern);
        return text_cell(buffer_text(scratch));
    }
    SCOPED_BUFFER(node);
    const char *nodes = get_nodes(row, scratch).text;
    if (nodes)
        hosts_add_first(nodes, &node);
    struct pattern_values values = { &job, STEP_BATCH, .node = nodes ? buffer_text(&node) : NULL };
    file_pattern_expand(pattern, &values, scratch);
    return text_cell(buffer_text(scratch));
}

static struct cell get_input(const void *data, struct buffer *scratch)
{
    return file_cell(data, STDIN_FILENO, false, scratch);
}

static struct cell get_output(const void *data, struct buffer *scratch)
{
    const struct job_row *row = data;
    return file_cell(row, STDOUT_FILENO, !row->spec->output, scratch);
}

static struct cell get_error(const void *data, struct buffer *scratch)
{
    const struct job_row *row = data;
    return file_cell(row, STDERR_FILENO, !row->spec->output && !row->spec->error, scratch);
}

#define FILE_FIELDS                                                                              \
    NEEDS(JOB(id), JOB(user), JOB(uid), JOB(restarts), JOB(state), JOB(placement), ARRAY_FIELDS, \
          SPEC(kind), SPEC(name), SPEC(work_dir), SPEC(input), SPEC(output), SPEC(error))
const struct formula row_input = { get_input, FILE_FIELDS };
const struct formula row_output = { get_output, FILE_FIELDS };
const struct formula row_error = { get_error, FILE_FIELDS };
