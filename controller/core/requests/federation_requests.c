/* federation_change. */
#include "controller/core/accounts/transactions.h"
#include "controller/core/membership/chart.h"
#include "controller/core/membership/listing.h"
#include "controller/core/membership/parts.h"
#include "controller/core/output.h"
#include "controller/core/requests/handlers.h"
#include "schemas/base/text.h"

/* One that is gone for good, and no longer linked, can still be changed or taken out. */
static int check_cluster(struct core *core, const struct federation_edit *edit, struct error *error)
{
    bool joins = edit->verb == FEDERATION_VERB_SEAT && !text_is_empty(edit->federation);
    if (!edit->cluster || membership_knows(core, edit->cluster) ||
        (!joins && chart_cluster(core->membership->chart, edit->cluster)))
        return 0;
    return fail(error, ERROR_CODE_CLUSTER,
                "This cluster %s doesn't exist, or is not linked with %s; see sluice link --help",
                edit->cluster, core->settings->cluster_name);
}

static void note_transaction(struct core *core, const struct request *request)
{
    const struct federation_change *change = request->body;
    const struct federation_edit *first = &change->edits[0];
    const char *action = first->verb == FEDERATION_VERB_FOUND      ? "Add Federations"
                         : first->verb == FEDERATION_VERB_DISSOLVE ? "Remove Federations"
                         : first->federation                       ? "Modify Federations"
                                                                   : "Modify Clusters";
    transaction_add(core, (struct transaction){
                              .actor = transaction_actor(core, request->sender.uid),
                              .action = action,
                              .where = first->federation ? first->federation : first->cluster,
                              .info = change->command,
                          });
}

int handle_federation_change(struct core *core, const struct request *request, struct error *error)
{
    const struct federation_change *change = request->body;
    struct chart draft = chart_draft(core->membership->chart, &core->scratch);
    struct chart_author author = { core->settings->cluster_name, (uint64_t)core->now.wall_us, 0 };
    for (size_t i = 0; i < change->edits_count; i++) {
        struct federation_edit edit = change->edits[i];
        if (edit.cluster)
            edit.cluster = lower_case_copy(&core->scratch, edit.cluster);
        if (check_cluster(core, &edit, error) < 0 ||
            chart_edit(&draft, &edit, &author, &core->scratch, error) < 0)
            return -1;
    }
    if (!change->dry_run && change->edits_count && membership_adopt(core, &draft))
        note_transaction(core, request);
    acknowledge(core, &request->asker);
    return 0;
}
