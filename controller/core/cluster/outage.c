#include "controller/core/cluster/outage.h"

#include "controller/core/cluster/health.h"
#include "controller/core/cluster/nodes.h"
#include "controller/core/output.h"
#include "controller/core/steps/steps.h"
#include "schemas/base/text.h"

enum { MAX_REASON = 1024, MAX_FAILED_SCRIPTS = 3 };

/* The text comes from a node, and ends up on terminals. */
static void take_out(struct core *core, struct live_node *node, struct node_memory memory,
                     const char *reason)
{
    SCOPED_BUFFER(printable);
    text_add_printable(&printable, arena_printf(&core->scratch, "%.*s", MAX_REASON, reason));
    memory.reason = buffer_text(&printable);
    memory.reason_user = core->settings->slurm_user ? core->settings->slurm_user : "root";
    memory.reason_time = wall_time(core);
    note(core, "node %s is %s: %s", memory.name, memory.down ? "down" : "drained", memory.reason);
    node_store(core, node, &memory);
    node_changed(core, node);
}

static bool is_about_hardware(const char *reason)
{
    return reason && ((text_after(reason, "Low ") && strstr(reason, " (found ")) ||
                      text_after(reason, "Hardware survey error"));
}

void outage_drain(struct core *core, struct live_node *node, const char *reason)
{
    struct node_memory memory = *node->memory;
    if (memory.drain && !is_about_hardware(memory.reason))
        return;
    memory.drain = true;
    take_out(core, node, memory, reason);
}

/* Nodes report only ends, and failures come in about the order of the launches. So a script that
 * was sent between two failures, and has not ended, has begun. */
static bool began_script_between(const struct live_node *node, uint64_t first, uint64_t second)
{
    for (const struct share *share = node->shares; share; share = share->next) {
        const struct live_step *script = step_by_id(share->allocation->run, STEP_BATCH);
        if (script && script->parts[0].share == share && script->record->serial > first &&
            script->record->serial < second)
            return true;
    }
    return false;
}

void outage_note_script_end(struct core *core, struct live_node *node,
                            const struct step_ended *report)
{
    /* A full spool has an outage of its own, which ends by itself. One that is too small for
     * somebody's script can still take others. */
    bool counts = report->cause == END_CAUSE_NODE_FAIL && report->detail && node->registered &&
                  !node->lacks_hardware && !report->lacked_room && !node_is_drained(node);
    if (!counts || began_script_between(node, node->last_failed_script, report->step))
        node->failed_scripts = 0;
    if (!counts)
        return;
    node->last_failed_script = MAX(node->last_failed_script, report->step);
    if (++node->failed_scripts < MAX_FAILED_SCRIPTS)
        return;
    node->failed_scripts = 0;
    outage_drain(core, node,
                 arena_printf(&core->scratch, "Could not begin %d scripts in a row: %s",
                              MAX_FAILED_SCRIPTS, report->detail));
}

void outage_begin_for_hardware(struct core *core, struct live_node *node, const char *reason)
{
    struct node_memory memory = *node->memory;
    bool is_ours = is_about_hardware(memory.reason);
    if ((memory.drain || memory.set_down) && !is_ours)
        return;
    if ((memory.down || memory.drain) && text_equal(memory.reason, reason))
        return;
    memory.drain = node->shares != NULL;
    memory.down = !memory.drain;
    take_out(core, node, memory, reason);
}

void outage_end_for_hardware(struct core *core, struct live_node *node)
{
    struct node_memory memory = *node->memory;
    if (!is_about_hardware(memory.reason))
        return;
    note(core, "node %s now has the hardware that is declared for it", memory.name);
    memory.down = memory.drain = false;
    memory.reason = memory.reason_user = NULL;
    memory.reason_time = 0;
    node_store(core, node, &memory);
    node_changed(core, node);
}
