#include "nodes/daemon/admission.h"

#include "broker/runtime/clock.h"
#include "schemas/base/text.h"
#include "schemas/values/hostlist.h"

static bool names_this_node(const struct daemon *node, const struct step *step, uint32_t index)
{
    SCOPED_ARENA(arena);
    struct hostlist nodes;
    struct error ignored;
    return hostlist_expand(step->placement->nodes, &arena, &nodes, &ignored) == 0 &&
           index < nodes.count && text_equal(nodes.names[index], node->passport->name);
}

static const char *objection(const struct daemon *node, const struct credential *credential,
                             uint32_t index)
{
    if (!names_this_node(node, credential->step, index))
        return "it is for other nodes";
    if (node_has_noted(node, credential->job->serial, LEDGER_STATE_STOPPED))
        return "its job has ended";
    if (node_has_noted(node, credential->step->serial, LEDGER_STATE_STOPPED))
        return "its step has been cancelled";
    if (node_has_noted(node, credential->serial, LEDGER_STATE_LOST))
        return "it has been used already, and the step's supervisor has died since";
    if (ledger_find(node->ledger, credential->serial))
        return "it has been used already";
    if (credential->expires_us < clock_steady_us())
        return "it has expired; run the command again";
    if (credential->serial < node->since_serial)
        return "it was issued before this node was rebooted or lost its spool";
    return NULL;
}

int admission_check(const struct daemon *node, const struct credential *credential, uint32_t index,
                    struct error *error)
{
    const char *reason = objection(node, credential, index);
    return reason ? fail(error, ERROR_CODE_CREDENTIAL, "%s", reason) : 0;
}
