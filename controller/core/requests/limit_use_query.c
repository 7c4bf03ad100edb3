/* limit_use_query. */
#include "controller/core/limits/tabs.h"
#include "controller/core/output.h"
#include "controller/core/priority/usage.h"
#include "controller/core/requests/handlers.h"
#include "controller/core/rights.h"
#include "schemas/base/text.h"

/* Either may be NULL, if nothing was ever counted. */
static struct limit_use limit_use_of(struct core *core, uint32_t id, const struct tab *tab,
                                     const struct ledger *ledger)
{
    size_t count = core->settings->tres.count;
    uint64_t *held = SCRATCH_NEW(core, uint64_t, 3 * count), *minutes = held + count,
             *left = minutes + count;
    for (size_t i = 0; i < count; i++) {
        held[i] = tab ? (uint64_t)tab_read(core, tab, MEASURE_HELD, i) : 0;
        left[i] = tab ? (uint64_t)tab_read(core, tab, MEASURE_LEFT, i) : 0;
        minutes[i] = (uint64_t)(usage_tres_seconds(core, ledger, i) / 60);
    }
    return (struct limit_use){
        .id = id,
        .running = tab ? tab->dials[job_slot(core)].held : 0,
        .accruing = tab ? tab->accruing : 0,
        .submitted = tab ? tab->submitted : 0,
        .raw_usage = usage_raw(core, ledger),
        .wall_minutes = usage_wall_seconds(core, ledger) / 60,
        .held = held,
        .held_count = count,
        .minutes = minutes,
        .minutes_count = count,
        .run_minutes = left,
        .run_minutes_count = count,
    };
}

static bool may_see_part(struct core *core, const struct sender *sender, enum scope scope,
                         uint32_t owner)
{
    if (scope == SCOPE_ACCOUNT)
        return may_see_usage(core, sender, association_by_id(core, owner)->record);
    return owner == sender->uid ||
           !(sender->hidden & (PRIVATE_USAGE | PRIVATE_USERS | PRIVATE_JOBS));
}

static void list_qos(struct core *core, const struct sender *sender, const struct live_qos *qos,
                     struct limit_use **list, size_t *count)
{
    const char *name = qos->record->name;
    size_t most = MIN(MAX_WORDS, PAGE_BYTES / (64 + 8 * core->settings->tres.count));
    APPEND(
        *list, *count,
        limit_use_of(core, qos->record->id, tab_in_qos(core, name, SCOPE_ALL, NULL), qos->ledger));
    for (size_t i = 0; i < core->limits.tab_count && *count < most; i++) {
        const struct tab *tab = core->limits.tabs[i];
        enum scope scope = (enum scope)(tab->key >> 32);
        uint32_t owner = (uint32_t)tab->key;
        if (scope == SCOPE_ALL || !tab->submitted || !text_equal(tab->qos_name, name) ||
            !may_see_part(core, sender, scope, owner))
            continue;
        struct limit_use part = limit_use_of(core, qos->record->id, tab, NULL);
        part.user = scope == SCOPE_USER ? arena_printf(&core->scratch, "%u", owner) : NULL;
        part.account =
            scope == SCOPE_ACCOUNT ? association_by_id(core, owner)->record->account : NULL;
        part.minutes_count = 0;
        APPEND(*list, *count, part);
    }
}

int handle_limit_use_query(struct core *core, const struct request *request, struct error *error)
{
    const struct limit_use_query *query = request->body;
    const struct live_qos *qos = qos_by_id(core, query->qos);
    FREED struct limit_use *list = NULL;
    size_t count = 0;
    if (qos)
        list_qos(core, &request->sender, qos, &list, &count);
    for (size_t i = 0; !query->qos && i < query->associations_count; i++) {
        const struct live_association *own = association_by_id(core, query->associations[i]);
        if (own && may_see_usage(core, &request->sender, own->record))
            APPEND(list, count, limit_use_of(core, own->record->id, own->tab, own->ledger));
    }
    answer(core, &request->asker, &limit_use_list_type,
           &(struct limit_use_list){ .uses = list, .uses_count = count });
    return 0;
}
