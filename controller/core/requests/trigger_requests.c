/* trigger_set, trigger_query and trigger_clear. */
#include "controller/core/cluster/nodes.h"
#include "controller/core/events/triggers.h"
#include "controller/core/jobs/arrays.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/jobs/selection.h"
#include "controller/core/links/links.h"
#include "controller/core/output.h"
#include "controller/core/requests/handlers.h"
#include "controller/core/rights.h"
#include "schemas/base/text.h"
#include "schemas/wire/wire.h"

enum { MAX_TRIGGERS_OF_A_USER = 500 };

static const uint32_t all_kinds = 2 * TRIGGER_ON(BURST_BUFFER) - 1;

/* A program runs on the controller's host, so a node's key must not reach SlurmUser there. */
static int check_rights(struct core *core, const struct request *request, struct error *error)
{
    const struct sender *sender = &request->sender;
    if (peer_of(request) && !sender->host->trusted)
        return fail(error, ERROR_CODE_DENIED,
                    "triggers are set only from this cluster, or from one that it trusts");
    if (sender->uid == core->operator_uid && is_admin(sender))
        return 0;
    if (sender->uid == core->operator_uid || core->operator_uid != 0)
        return fail(error, ERROR_CODE_DENIED,
                    "only SlurmUser, on a login host, may set a trigger, since the controller "
                    "can run its program as nobody else");
    if (!core->settings->standby.allows_user_triggers)
        return fail(error, ERROR_CODE_DENIED,
                    "only root may set a trigger, unless SlurmctldParameters has "
                    "allow_user_triggers; sluice wait and sluice events need no such right");
    if (sender->hidden & PRIVATE_NODES &&
        !((const struct trigger_set *)request->body)->trigger->job_id)
        return fail(error, ERROR_CODE_DENIED, "PrivateData hides the nodes; name a job of yours");
    return check_speaks_for_user(core, sender, error);
}

static int check_room(const struct core *core, uint32_t uid, struct error *error)
{
    size_t own = 0;
    for (const struct live_trigger *each = core->triggers->by_serial; each; each = each->hh.next)
        own += each->record->uid == uid;
    /* Users leave a half to the site's own, and to what is due. */
    bool is_site = uid == core->operator_uid;
    if (HASH_COUNT(core->triggers->by_serial) >= MAX_TRIGGERS / (is_site ? 1 : 2) ||
        (!is_site && own >= MAX_TRIGGERS_OF_A_USER))
        return fail(error, ERROR_CODE_OVERLOADED,
                    "there may be %d triggers, %d of users and %d of each; clear some",
                    MAX_TRIGGERS, MAX_TRIGGERS / 2, MAX_TRIGGERS_OF_A_USER);
    return 0;
}

static int check_form(struct core *core, const struct trigger *trigger, struct error *error)
{
    size_t words;
    text_split(&core->scratch, trigger->program ? trigger->program : "", ' ', &words);
    if (!trigger->program || trigger->program[0] != '/' || words > MAX_TRIGGER_WORDS)
        return fail(error, ERROR_CODE_INVALID,
                    "The --program value must start with \"/\", and may have up to %d arguments",
                    MAX_TRIGGER_WORDS - 1);
    if (!trigger->kinds || trigger->kinds & ~all_kinds)
        return fail(error, ERROR_CODE_INVALID, "name an event, such as --down or --fini");
    if (trigger->offset < -MAX_TRIGGER_OFFSET || trigger->offset > MAX_TRIGGER_OFFSET)
        return fail(error, ERROR_CODE_INVALID, "--offset may be %d seconds at most, either way",
                    MAX_TRIGGER_OFFSET);
    if (!trigger->job_id && trigger->kinds & TRIGGERS_OF_JOBS)
        return fail(error, ERROR_CODE_INVALID, "--time and --fini need a --jobid");
    if (trigger->job_id && trigger->nodes)
        return fail(error, ERROR_CODE_INVALID, "give --jobid or --node, and not both");
    if (trigger->job_id && trigger->kinds & ~(TRIGGERS_OF_JOBS | TRIGGERS_OF_NODES))
        return fail(error, ERROR_CODE_INVALID,
                    "--jobid goes only with --time, --fini, --down, --up, --drained and --fail");
    return 0;
}

static int check_subject(struct core *core, const struct sender *sender, struct trigger *trigger,
                         struct error *error)
{
    SCOPED_BITMAP(nodes);
    if (nodes_parse(core, trigger->nodes, nodes, error) < 0)
        return -1;
    trigger->nodes = hwloc_bitmap_iszero(nodes) ? NULL : nodes_fold(core, nodes);
    if (trigger->nodes && strlen(trigger->nodes) > MAX_TEXT)
        return fail(error, ERROR_CODE_INVALID, "the list of nodes may fold to %d bytes at most",
                    MAX_TEXT);
    if (!trigger->job_id)
        return 0;
    const struct run *run = select_one(core, &(struct job_ref){ .id = trigger->job_id }, error);
    if (!run)
        return -1;
    if (!may_see(core, sender, run))
        return fail(error, ERROR_CODE_DENIED, "job %u belongs to another user", run->id);
    const struct array *array = array_find(core, run->id);
    if (array ? !array->unfinished : run_has_ended(run))
        return fail(error, ERROR_CODE_JOB_DONE, "job %u has ended", run->id);
    return 0;
}

int handle_trigger_set(struct core *core, const struct request *request, struct error *error)
{
    const struct trigger *asked = ((const struct trigger_set *)request->body)->trigger;
    struct trigger trigger = { .kinds = asked->kinds,
                               .job_id = asked->job_id,
                               .nodes = asked->nodes,
                               .offset = asked->offset,
                               .program = asked->program,
                               .permanent = asked->permanent,
                               .uid = request->sender.uid,
                               .user = request->identity ? request->identity->name : NULL };
    if (check_rights(core, request, error) < 0 || check_form(core, &trigger, error) < 0 ||
        check_subject(core, &request->sender, &trigger, error) < 0 ||
        check_room(core, trigger.uid, error) < 0)
        return -1;
    if (!trigger.user)
        return fail(error, ERROR_CODE_USER, "the controller's host has no uid %u", trigger.uid);
    trigger.id = core->counters.last_trigger_id = core->counters.last_trigger_id % INT32_MAX + 1;
    store(core, TABLE_COUNTERS, 0, &core->counters);
    trigger_add(core, &trigger);
    answer(core, &request->asker, &trigger_list_type,
           &(struct trigger_list){ .triggers = &trigger, .triggers_count = 1 });
    return 0;
}

static bool is_chosen(const struct trigger *trigger, const struct trigger_filter *filter,
                      const struct sender *sender)
{
    if (trigger->has_begun || (sender->hidden && trigger->uid != sender->uid))
        return false;
    return !filter || ((!filter->id || filter->id == trigger->id) &&
                       (!filter->job_id || filter->job_id == trigger->job_id) &&
                       (!filter->has_uid || filter->uid == trigger->uid));
}

int handle_trigger_query(struct core *core, const struct request *request, struct error *error)
{
    const struct trigger_query *query = request->body;
    struct trigger *shown = SCRATCH_NEW(core, struct trigger, MAX_PAGE);
    struct trigger_list page = { .triggers = shown };
    size_t size = 0;
    for (const struct live_trigger *each = core->triggers->by_serial; each && !page.next;
         each = each->hh.next) {
        const struct trigger *record = each->record;
        if (record->serial <= query->after || (record->due_time && record->permanent) ||
            !is_chosen(record, query->filter, &request->sender))
            continue;
        shown[page.triggers_count++] = *record;
        size += wire_footprint(&trigger_type, record);
        if (page.triggers_count == MAX_PAGE || size > PAGE_BYTES)
            page.next = record->serial;
    }
    answer(core, &request->asker, &trigger_list_type, &page);
    return 0;
}

int handle_trigger_clear(struct core *core, const struct request *request, struct error *error)
{
    const struct trigger_filter *filter = ((const struct trigger_clear *)request->body)->filter;
    const struct sender *sender = &request->sender;
    if (!filter->id && !filter->job_id && !filter->has_uid)
        return fail(error, ERROR_CODE_INVALID, "name the triggers by --id, --jobid or --user");
    if (check_speaks_for_user(core, sender, error) < 0)
        return -1;
    bool has_cleared = false, has_spared = false;
    struct live_trigger *each, *next;
    HASH_ITER (hh, core->triggers->by_serial, each, next) {
        if (!is_chosen(each->record, filter, sender))
            continue;
        bool may_clear = each->record->uid == sender->uid || is_admin(sender);
        *(may_clear ? &has_cleared : &has_spared) = true;
        if (may_clear)
            trigger_remove(core, each);
    }
    if (!has_cleared && has_spared)
        return fail(error, ERROR_CODE_DENIED, "only root, or who set a trigger, may clear it");
    if (!has_cleared)
        return fail(error, ERROR_CODE_INVALID,
                    "No such process: no trigger matches; see strigger --get");
    acknowledge(core, &request->asker);
    return 0;
}
