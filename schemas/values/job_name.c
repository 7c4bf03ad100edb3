#include "schemas/values/job_name.h"

#include <signal.h>

#include "schemas/base/text.h"
#include "schemas/values/ranges.h"

static bool scan_u32(const char **cursor, uint32_t max, uint32_t *out)
{
    uint64_t number;
    if (!text_scan_u64(cursor, &number) || number > max)
        return false;
    *out = (uint32_t)number;
    return true;
}

/* What follows the underscore. squeue shows a throttle inside the brackets, and people paste it. */
static bool scan_tasks(const char **cursor, struct arena *arena, const char **tasks)
{
    const char *at = *cursor;
    if (*at == '*') {
        ++*cursor;
        return true;
    }
    bool bracketed = *at == '[';
    at += bracketed;
    size_t length = strspn(at, bracketed ? "0123456789,-:" : "0123456789");
    *tasks = arena_strndup(arena, at, length);
    at += length;
    if (bracketed && *at == '%')
        at += 1 + strspn(at + 1, "0123456789");
    if (!length || (bracketed && *at++ != ']'))
        return false;
    *cursor = at;
    return true;
}

static const struct {
    uint32_t id;
    const char *name;
} named_steps[] = { { STEP_BATCH, "batch" },
                    { STEP_INTERACTIVE, "interactive" },
                    { STEP_EXTERN, "extern" } };

bool step_id_parse(const char *text, uint32_t *out)
{
    for (size_t i = 0; i < COUNT_OF(named_steps); i++) {
        if (text_equal(text, named_steps[i].name)) {
            *out = named_steps[i].id;
            return true;
        }
    }
    return scan_u32(&text, STEP_BATCH, out) && !*text;
}

static bool scan_ref(const char *at, struct arena *arena, struct job_ref *ref)
{
    if (!scan_u32(&at, UINT32_MAX, &ref->id) || !ref->id)
        return false;
    if (*at == '_') {
        at++;
        if (!scan_tasks(&at, arena, &ref->tasks))
            return false;
    } else if (*at == '+') {
        at++;
        ref->has_component = true;
        if (!scan_u32(&at, UINT32_MAX, &ref->component))
            return false;
    }
    if (*at != '.')
        return !*at;
    at++;
    ref->has_step = true;
    return step_id_parse(at, &ref->step_id);
}

int job_ref_parse(const char *text, struct arena *arena, struct job_ref *out, struct error *error)
{
    struct job_ref ref = { 0 };
    if (!scan_ref(text, arena, &ref))
        return fail(error, ERROR_CODE_JOB_ID,
                    "\"%s\" is not of the form 17, 17_3, 17_[1-4], 17.0 or 17.batch", text);
    SCOPED_RANGES(tasks);
    struct error cause;
    if (ranges_parse(ref.tasks, MAX_ARRAY_SIZE, &tasks, &cause) < 0)
        return fail(error, ERROR_CODE_JOB_ID, "in %s, %s", text, cause.message);
    *out = ref;
    return 0;
}

static size_t length_of_ref(const char *text)
{
    size_t length = 0;
    for (bool inside = false; text[length] && (inside || text[length] != ','); length++)
        inside = text[length] == '[' || (inside && text[length] != ']');
    return length;
}

int job_refs_parse(const char *text, struct arena *arena, struct job_ref **out, size_t *count,
                   struct error *error)
{
    size_t total = 0;
    const char *start = text + strspn(text, ",");
    for (const char *at = start; *at; at += strspn(at, ","), total++)
        at += length_of_ref(at);
    if (!total || total > MAX_WORDS)
        return fail(error, ERROR_CODE_JOB_ID, "a list takes from 1 to %u jobs, and this has %zu",
                    (unsigned)MAX_WORDS, total);
    struct job_ref *refs = ARENA_NEW(arena, struct job_ref, total), *next = refs;
    for (const char *at = start; *at; at += strspn(at, ",")) {
        size_t length = length_of_ref(at);
        if (job_ref_parse(arena_strndup(arena, at, length), arena, next++, error) < 0)
            return -1;
        at += length;
    }
    *out = refs;
    *count = total;
    return 0;
}

void job_ref_format(const struct job_ref *ref, struct buffer *out)
{
    buffer_add_number(out, ref->id);
    if (!text_is_empty(ref->tasks))
        buffer_printf(out, strpbrk(ref->tasks, ",-") ? "_[%s]" : "_%s", ref->tasks);
    if (ref->has_component)
        buffer_printf(out, "+%u", ref->component);
    if (ref->has_step) {
        buffer_add_char(out, '.');
        step_id_format(ref->step_id, out);
    }
}

static void add_pair(struct buffer *out, uint32_t first, char mark, uint32_t second)
{
    buffer_add_number(out, first);
    buffer_add_char(out, mark);
    buffer_add_number(out, second);
}

void job_id_format(const struct job *job, struct buffer *out)
{
    if (job->het_job_id)
        add_pair(out, job->het_job_id, '+', job->het_offset);
    else if (!job->array_job_id)
        buffer_add_number(out, job->id);
    else if (text_is_empty(job->array_pending))
        add_pair(out, job->array_job_id, '_', job->array_task_id);
    else if (job->array_throttle)
        buffer_printf(out, "%u_[%s%%%u]", job->array_job_id, job->array_pending,
                      job->array_throttle);
    else
        buffer_printf(out, "%u_[%s]", job->array_job_id, job->array_pending);
}

void step_id_format(uint32_t step_id, struct buffer *out)
{
    for (size_t i = 0; i < COUNT_OF(named_steps); i++) {
        if (step_id == named_steps[i].id) {
            buffer_add_text(out, named_steps[i].name);
            return;
        }
    }
    buffer_add_number(out, step_id);
}

bool job_state_has_ended(enum job_state state)
{
    switch (state) {
    case JOB_STATE_COMPLETED:
    case JOB_STATE_CANCELLED:
    case JOB_STATE_FAILED:
    case JOB_STATE_TIMEOUT:
    case JOB_STATE_NODE_FAIL:
    case JOB_STATE_PREEMPTED:
    case JOB_STATE_BOOT_FAIL:
    case JOB_STATE_DEADLINE:
    case JOB_STATE_OUT_OF_MEMORY:
    case JOB_STATE_REQUEUED:
    case JOB_STATE_RESIZING: /* in imported history */
    case JOB_STATE_REVOKED:
        return true;
    default:
        return false;
    }
}

enum job_state job_shown_state(const struct job *job)
{
    if (job->state == JOB_STATE_PENDING && job->special_exit)
        return JOB_STATE_SPECIAL_EXIT;
    if (job->state == JOB_STATE_PENDING && job->hold_reason == JOB_REASON_RESERVATION_DELETED)
        return JOB_STATE_RESV_DEL_HOLD;
    if (job->state == JOB_STATE_RUNNING && job->site_stage == SITE_STAGE_CONTROLLER_PROLOG)
        return JOB_STATE_CONFIGURING;
    if (job->state == JOB_STATE_RUNNING && job->is_stopped)
        return JOB_STATE_STOPPED;
    return job->completing ? JOB_STATE_COMPLETING : job->state;
}

bool job_is_away(const struct job *job)
{
    return job->remote_state == JOB_STATE_RUNNING;
}

struct job job_as_it_fares(const struct job *job)
{
    struct job fared = *job;
    if (!job->remote_state)
        return fared;
    fared.state = job->remote_state;
    fared.start_time = job->remote_start;
    fared.end_time = job_is_away(job) ? 0 : job->end_time;
    return fared;
}

uint32_t job_outcome_status(const struct job *job)
{
    enum job_state state = job_as_it_fares(job).state;
    bool went_wrong = job_state_has_ended(state) && state != JOB_STATE_COMPLETED;
    if (went_wrong && !job->wait_status && job->spec->kind == JOB_KIND_BATCH)
        return SIGTERM;
    return job->wait_status;
}
