#include "nodes/step/memory_watch.h"

#include "nodes/step/tasks.h"
#include "schemas/values/signals.h"
#include "schemas/values/size.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/param.h>

enum { MEBIBYTE = 1 << 20, KILLED_EXIT_CODE = 128 + SIGKILL };

static void add_step_id(const struct plan *plan, struct buffer *out)
{
    buffer_printf(out, "StepId=%u.", plan->job->id);
    if (plan->kind == PLAN_BATCH)
        buffer_add_text(out, "batch");
    else
        buffer_add_number(out, plan->step->id);
}

static void add_next_line(const struct plan *plan, struct buffer *out)
{
    buffer_printf(out, "%s\n" SLURM_ERROR_PREFIX, plan->command.terminal ? "\r" : "");
}

static void add_figures(const struct plan *plan, uint64_t peak, uint64_t limit, struct buffer *out)
{
    buffer_printf(out, " on %s: peak ", plan->launch.node_name);
    size_format((peak + MEBIBYTE / 2) / MEBIBYTE, out);
    buffer_add_text(out, ", limit ");
    size_format((limit + MEBIBYTE / 2) / MEBIBYTE, out);
    buffer_add_text(out, "; ask for more with --mem or --mem-per-cpu");
}

static void kill_for_excess(struct supervisor *supervisor, uint64_t used, uint64_t limit)
{
    const struct plan *plan = &supervisor->plan;
    SCOPED_BUFFER(text);
    buffer_add_text(&text, SLURM_ERROR_PREFIX);
    add_step_id(plan, &text);
    buffer_printf(&text, " exceeded memory limit (%" PRIu64 " > %" PRIu64 "), being killed", used,
                  limit);
    add_next_line(plan, &text);
    buffer_add_text(&text, "Exceeded job memory limit");
    add_figures(plan, used, limit, &text);
    tasks_tell_user(supervisor, buffer_text(&text));
    supervisor->memory.over_limit = true;
    supervisor_stop(supervisor, END_CAUSE_OUT_OF_MEMORY, true);
}

static void on_sample(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct supervisor *supervisor = CONTAINER_OF(timer, struct supervisor, memory.sample);
    const struct plan *plan = &supervisor->plan;
    const struct placement *placement = plan->step->placement;
    uint32_t node = plan->launch.node;
    uint64_t limit = node < placement->memory_count ? placement->memory[node] * MEBIBYTE : 0;
    uint64_t used = meter_sample(supervisor);
    gpu_watch_sample(supervisor);
    if (plan->containment.over_memory_kill && limit && used > limit &&
        supervisor->tasks_running > 0 && !supervisor->memory.over_limit)
        kill_for_excess(supervisor, used, limit);
}

/* Where samples enforce the limit, a user may ask for more of them and never for fewer. */
static uint32_t sample_seconds(const struct plan *plan)
{
    uint32_t usual = plan->containment.sample_seconds, asked = plan->command.sample_seconds;
    if (!asked)
        return plan->containment.samples ? usual : 0;
    if (plan->containment.over_memory_kill)
        return MIN(asked, usual);
    return asked == INFINITE32 ? 0 : asked;
}

void memory_watch_start(struct supervisor *supervisor)
{
    ev_timer_init(&supervisor->memory.sample, on_sample, 0, sample_seconds(&supervisor->plan));
    if (supervisor->plan.kind != PLAN_COPY && supervisor->plan.kind != PLAN_SESSION)
        ev_timer_again(supervisor->loop, &supervisor->memory.sample);
    supervisor->meter.samples = ev_is_active(&supervisor->memory.sample);
}

void memory_watch_stop(struct supervisor *supervisor)
{
    ev_timer_stop(supervisor->loop, &supervisor->memory.sample);
}

/* Adds the figures if it is this group's own limit that the OOM killer was called for. */
static bool blame_group(const struct plan *plan, const char *group, const char *whose,
                        struct buffer *out)
{
    if (!cgroup_number(group, "memory.events.local", "oom"))
        return false;
    uint64_t limit = cgroup_number(group, "memory.max", NULL);
    uint64_t peak = cgroup_number(group, "memory.peak", NULL); /* since Linux 5.19 */
    buffer_printf(out, "Exceeded %s memory limit", whose);
    add_figures(plan, peak ? peak : limit, limit, out);
    return true;
}

static void tell_of_kills(struct supervisor *supervisor, uint64_t kills)
{
    const struct plan *plan = &supervisor->plan;
    const struct confinement *groups = &supervisor->confinement;
    SCOPED_BUFFER(text);
    buffer_printf(&text, SLURM_ERROR_PREFIX "Detected %" PRIu64 " oom-kill event(s) in ", kills);
    add_step_id(plan, &text);
    buffer_add_text(&text, ". Some of your processes may have been killed by the cgroup "
                           "out-of-memory handler.");
    add_next_line(plan, &text);
    if (!blame_group(plan, groups->step.text, plan->kind == PLAN_BATCH ? "job" : "step", &text) &&
        !blame_group(plan, groups->run.text, "job", &text))
        buffer_printf(&text, "The job was within its limit, but %s itself ran out of memory",
                      plan->launch.node_name);
    tasks_tell_user(supervisor, buffer_text(&text));
}

uint32_t memory_watch_judge(struct supervisor *supervisor, uint32_t wait_status)
{
    struct memory_watch *watch = &supervisor->memory;
    bool was_killed = wait_status_exit_code(wait_status) == KILLED_EXIT_CODE;
    bool is_last = supervisor->tasks_running == 0;
    uint64_t kills = 0;
    if (supervisor->confinement.limits_memory && (was_killed || is_last))
        kills = cgroup_number(supervisor->confinement.step.text, "memory.events", "oom_kill");
    if (!kills && !watch->over_limit)
        return wait_status;

    if (plan_oom_kills_step(&supervisor->plan) && supervisor->end.cause == END_CAUSE_NONE)
        supervisor->end.cause = END_CAUSE_OUT_OF_MEMORY;
    if (kills && is_last)
        tell_of_kills(supervisor, kills);
    /* The victim may have been a child whose task went on. The last task then stands for it. */
    if (!was_killed && (!is_last || watch->blamed))
        return wait_status;
    watch->blamed = true;
    return WAIT_OUT_OF_MEMORY;
}
