/* The room that a job has found, while its lock is claimed. For the rest of the pass it is taken,
 * so that the pass claims no more jobs than fit. Then its nodes are closed, and when the claims on
 * them are decided the scheduler starts the winners as it would any job. */
#include "controller/core/cluster/nodes.h"
#include "controller/core/jobs/allocation.h"
#include "controller/core/siblings/parts.h"

static void close_node(struct core *core, struct claim *claim, struct live_node *node)
{
    core->siblings->closing_claims += !claim->node_count;
    size_t count = claim->node_count;
    APPEND(claim->nodes, count, node);
    claim->node_count++;
    node->claims++;
    node_refresh(core, node);
}

void rooms_reopen(struct core *core, struct claim *claim)
{
    core->siblings->closing_claims -= claim->node_count != 0;
    for (uint32_t i = 0; i < claim->node_count; i++)
        if (--claim->nodes[i]->claims == 0)
            node_refresh(core, claim->nodes[i]);
    free((void *)claim->nodes);
    claim->nodes = NULL;
    claim->node_count = 0;
}

void siblings_keep_room(struct core *core, struct run *run, const struct shape *shape,
                        const struct fit *fit)
{
    struct siblings *self = core->siblings;
    struct live_docket *docket = run->annex->docket;
    if (docket->claim.state != CLAIM_ASKING)
        return;
    if (!shape) {
        for (uint32_t i = 0; i < fit->count; i++)
            close_node(core, &docket->claim, fit->picks[i].node);
        return;
    }
    allocation_create(core, run, shape, fit);
    APPEND(self->rooms, self->room_count, (struct kept_room){ docket, run->allocation });
    run->allocation = NULL;
}

void siblings_end_pass(struct core *core)
{
    struct siblings *self = core->siblings;
    if (!self->room_count)
        return;
    bool must_schedule = core->must_schedule;
    for (struct kept_room *room = self->rooms; room < self->rooms + self->room_count; room++) {
        FOR_EACH_SHARE (share, room->allocation)
            close_node(core, &room->docket->claim, share->node);
        allocation_destroy(core, &room->allocation);
    }
    free(self->rooms);
    self->rooms = NULL;
    self->room_count = 0;
    core->must_schedule = must_schedule;
}
