#include "controller/core/site/checkups.h"

#include "controller/core/cluster/nodes.h"
#include "controller/core/output.h"

bool checkups_are_on(const struct settings *settings)
{
    const struct site_settings *site = &settings->site;
    return site->nodes.health_check &&
           (site->check_interval || (site->checked_states & CHECK_START_ONLY));
}

static uint32_t states_of(const struct core *core, const struct live_node *node)
{
    const struct room *room = &core->rooms[node->rank];
    if (room->jobs)
        return room->cores ? CHECK_MIXED : CHECK_ALLOCATED;
    return node_is_drained(node) ? CHECK_IDLE : CHECK_IDLE | CHECK_UNDRAINED_IDLE;
}

/* Into how many turns an interval is cut. All at once disturbs parallel jobs least. */
static uint32_t turns_of(const struct site_settings *site)
{
    return site->checked_states & CHECK_IN_TURN ? site->check_interval : 1;
}

static void take_turn(struct core *core, struct timer *timer);

static void await_turn(struct core *core)
{
    const struct site_settings *site = &core->settings->site;
    timer_set(&core->timeouts, &core->checkup,
              core->now.monotonic_us + SECONDS(site->check_interval / turns_of(site)), take_turn);
}

static void take_turn(struct core *core, struct timer *timer)
{
    const struct site_settings *site = &core->settings->site;
    size_t turns = turns_of(site), turn = core->checkup_turns++ % turns;
    size_t end = core->node_count * (turn + 1) / turns;
    for (size_t i = core->node_count * turn / turns; i < end; i++) {
        struct live_node *node = &core->nodes[i];
        if (node->responding && (states_of(core, node) & site->checked_states))
            command_node(core, node, &health_check_type,
                         &(struct health_check){ .incarnation = node->memory->incarnation });
    }
    await_turn(core);
}

void checkups_start(struct core *core)
{
    if (checkups_are_on(core->settings) &&
        !(core->settings->site.checked_states & CHECK_START_ONLY))
        await_turn(core);
}
