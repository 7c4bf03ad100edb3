#include "controller/core/cluster/service.h"

#include "controller/core/cluster/health.h"
#include "controller/core/cluster/nodes.h"
#include "controller/core/output.h"
#include "schemas/base/text.h"
#include "schemas/wire/wire.h"

static void clear_reason(struct node_memory *memory)
{
    memory->reason = memory->reason_user = NULL;
    memory->reason_time = 0;
}

static void settle_reason(struct node_memory *memory)
{
    if (memory->down || memory->drain || memory->reboot)
        return;
    clear_reason(memory);
    memory->resume_time = 0;
}

static void add_to_reason(struct core *core, struct node_memory *memory, const char *news)
{
    memory->reason = arena_printf(&core->scratch, "%.*s : %s", MAX_TEXT / 2,
                                  memory->reason ? memory->reason : "Reboot", news);
}

static void undrain(const struct live_node *node, struct node_memory *memory)
{
    memory->drain = memory->failing = false;
    memory->undeclared_drain = node->declared->drain;
}

static void resume(const struct live_node *node, struct node_memory *memory)
{
    undrain(node, memory);
    memory->down = memory->set_down = false;
    memory->undeclared_down = node->declared->down;
    memory->reboot = NULL;
    settle_reason(memory);
}

static enum reboot_stage reboot_stage_of(const struct live_node *node)
{
    return node->memory->reboot ? node->memory->reboot->stage : REBOOT_STAGE_NONE;
}

static bool takes_out(enum node_action action)
{
    return action == NODE_ACTION_DOWN || action == NODE_ACTION_DRAIN || action == NODE_ACTION_FAIL;
}

int service_check(const struct core *core, const struct live_node *node,
                  const struct node_update *update, struct error *error)
{
    const char *name = node->declared->name;
    bool is_out = node_is_down(node) || node_is_drained(node);
    if (takes_out(update->action) && text_is_empty(update->reason))
        return fail(error, ERROR_CODE_INVALID,
                    "You must specify a reason when DOWNING or DRAINING a node; add Reason=TEXT");
    if (update->resume_after && update->resume_after != INFINITE32 && !takes_out(update->action) &&
        (update->action || !is_out))
        return fail(error, ERROR_CODE_NODE_STATE,
                    "ResumeAfter is for a node that is down or drained, and %s would not be", name);
    if (update->reboot && !core->settings->reboot_program)
        return fail(error, ERROR_CODE_INVALID,
                    "RebootProgram isn't defined; set it in slurm.conf, and run scontrol "
                    "reconfigure");
    if (update->reboot && reboot_stage_of(node) == REBOOT_STAGE_ISSUED)
        return fail(error, ERROR_CODE_NODE_STATE, "node %s is rebooting already", name);
    if (update->action == NODE_ACTION_CANCEL_REBOOT && reboot_stage_of(node) >= REBOOT_STAGE_ISSUED)
        return fail(error, ERROR_CODE_NODE_STATE,
                    "node %s has been told to reboot; State=RESUME stops the wait for it", name);
    return 0;
}

static void change_state(const struct live_node *node, enum node_action action,
                         struct node_memory *memory)
{
    if (takes_out(action))
        memory->resume_time = 0;
    switch (action) {
    case NODE_ACTION_DOWN:
        memory->down = memory->set_down = true;
        break;
    case NODE_ACTION_DRAIN:
    case NODE_ACTION_FAIL:
        memory->drain = true;
        memory->failing = action == NODE_ACTION_FAIL;
        break;
    case NODE_ACTION_RESUME:
    case NODE_ACTION_IDLE:
        resume(node, memory);
        break;
    case NODE_ACTION_UNDRAIN:
        undrain(node, memory);
        settle_reason(memory);
        break;
    case NODE_ACTION_CANCEL_REBOOT:
        memory->reboot = NULL;
        settle_reason(memory);
        break;
    case NODE_ACTION_NONE:
        break;
    }
}

static void commit(struct core *core, struct live_node *node, const struct node_memory *memory)
{
    bool was_down = node_is_down(node);
    node_store(core, node, memory);
    if (was_down && !node_is_down(node))
        node_expect(core, node);
    node_changed(core, node);
}

static const char *text_or_none(const char *text)
{
    return text_is_empty(text) ? NULL : text;
}

void service_apply(struct core *core, struct live_node *node, const struct node_update *update,
                   const char *user)
{
    struct node_memory memory = *node->memory;
    struct reboot_order reboot = { .stage = REBOOT_STAGE_REQUESTED };
    const char *reason = update->reason;
    change_state(node, update->action, &memory);
    if (update->reboot) {
        reboot.asap = update->reboot->asap;
        reboot.next_state = update->reboot->next_state;
        memory.reboot = &reboot;
        if (!reason && !memory.reason)
            reason = reboot.asap ? "Reboot ASAP" : "reboot requested";
    }
    if (!text_is_empty(reason)) {
        memory.reason = reason;
        memory.reason_user = user;
        memory.reason_time = wall_time(core);
    } else if (reason) {
        clear_reason(&memory);
    }
    if (update->comment)
        memory.comment = text_or_none(update->comment);
    if (update->extra)
        memory.extra = text_or_none(update->extra);
    if (update->resume_after)
        memory.resume_time =
            update->resume_after == INFINITE32 ? 0 : wall_time(core) + update->resume_after;
    if (update->action)
        note(core, "%s sets node %s to %s", user, memory.name,
             wire_enum_label(&node_action_enum, update->action));
    commit(core, node, &memory);
    if (update->action == NODE_ACTION_DOWN)
        node_evict(core, node);
}

void service_start(struct core *core, struct live_node *node)
{
    struct node_memory memory = *node->memory;
    memory.undeclared_down &= node->declared->down;
    memory.undeclared_drain &= node->declared->drain;
    if (memory.undeclared_down != node->memory->undeclared_down ||
        memory.undeclared_drain != node->memory->undeclared_drain)
        node_store(core, node, &memory);
}

static void end_absence(struct core *core, struct timer *timer)
{
    struct live_node *node = CONTAINER_OF(timer, struct live_node, chore);
    struct node_memory memory = *node->memory;
    note(core, "node %s resumes, as ResumeAfter said", memory.name);
    resume(node, &memory);
    commit(core, node, &memory);
}

static void advance_reboot(struct core *core, struct timer *timer)
{
    struct live_node *node = CONTAINER_OF(timer, struct live_node, chore);
    struct node_memory memory = *node->memory;
    struct reboot_order reboot = *memory.reboot;
    bool issues = reboot.stage == REBOOT_STAGE_REQUESTED;
    memory.reboot = &reboot;
    reboot.stage = issues ? REBOOT_STAGE_ISSUED : REBOOT_STAGE_OVERDUE;
    if (issues)
        reboot.issue_time = wall_time(core);
    const char *news = issues ? "reboot issued" : "reboot timed out";
    add_to_reason(core, &memory, news);
    note(core, "node %s: %s", memory.name, news);
    commit(core, node, &memory);
    if (issues)
        command_node(core, node, &node_reboot_type,
                     &(struct node_reboot){ .incarnation = node->memory->incarnation,
                                            .program = core->settings->reboot_program });
}

static bool can_reboot(const struct core *core, const struct live_node *node)
{
    return core->settings->reboot_program && node->registered && node->responding && !node->shares;
}

void service_set_timer(struct core *core, struct live_node *node)
{
    const struct node_memory *memory = node->memory;
    enum reboot_stage stage = reboot_stage_of(node);
    if (stage == REBOOT_STAGE_REQUESTED && can_reboot(core, node))
        timer_set(&core->calendar, &node->chore, core->now.wall_us, advance_reboot);
    else if (stage == REBOOT_STAGE_ISSUED)
        timer_set(&core->calendar, &node->chore,
                  SECONDS(memory->reboot->issue_time + core->settings->resume_timeout),
                  advance_reboot);
    else if (memory->resume_time)
        timer_set(&core->calendar, &node->chore, SECONDS(memory->resume_time), end_absence);
    else
        timer_cancel(&core->calendar, &node->chore);
}

void service_note_boot(struct core *core, const struct live_node *node, struct node_memory *memory)
{
    if (reboot_stage_of(node) < REBOOT_STAGE_ISSUED)
        return;
    enum node_action next_state = memory->reboot->next_state;
    note(core, "node %s has rebooted", memory->name);
    memory->reboot = NULL;
    add_to_reason(core, memory, "reboot complete");
    if (next_state == NODE_ACTION_DOWN || next_state == NODE_ACTION_RESUME) {
        undrain(node, memory);
        change_state(node, next_state, memory);
    }
    settle_reason(memory);
}
