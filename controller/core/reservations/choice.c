#include "controller/core/reservations/choice.h"

#include "controller/core/cluster/features.h"
#include "controller/core/cluster/nodes.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/reservations/reservations.h"
#include "controller/core/workflow/licenses.h"
#include "schemas/values/hostlist.h"

#include <inttypes.h>

/* Of a reservation that recurs, when it is compared with another that does. */
enum { OCCURRENCES_COMPARED = 200 };

struct chooser {
    struct core *core;
    const struct live_reservation *draft;
    uint32_t *rivals_cores; /* by rank: what other reservations have at the same time */
    hwloc_bitmap_t shared;  /* the nodes of those too that it may overlap */
    uint32_t *taken;        /* by rank */
    uint32_t node_count;
    uint64_t amount; /* of cores or CPUs, as they were asked for */
};

static bool coincide(const struct live_reservation *a, const struct live_reservation *b,
                     int64_t time)
{
    for (int i = 0; i < OCCURRENCES_COMPARED; i++) {
        const struct span first = reservation_span(a, time), second = reservation_span(b, time);
        if (first.start < second.end && second.start < first.end)
            return true;
        time = MAX(first.start, second.start);
        if (time == NEVER || HAS_FLAG(a, TIME_FLOAT) || HAS_FLAG(b, TIME_FLOAT))
            break;
    }
    return false;
}

static bool may_overlap(const struct live_reservation *live)
{
    return HAS_FLAG(live, MAINT) || HAS_FLAG(live, OVERLAP);
}

static bool is_contemporary(const struct chooser *self, const struct live_reservation *other)
{
    return other->record->id != self->draft->record->id &&
           coincide(self->draft, other, wall_time(self->core));
}

static bool is_rival(const struct chooser *self, const struct live_reservation *other)
{
    return !may_overlap(self->draft) && !may_overlap(other) && is_contemporary(self, other);
}

static struct chooser chooser_new(struct core *core, const struct live_reservation *draft)
{
    struct chooser self = { core, draft, SCRATCH_NEW(core, uint32_t, core->node_count),
                            bitmap_new(), .taken = SCRATCH_NEW(core, uint32_t, core->node_count) };
    FOR_EACH_RESERVATION (other, &core->reservations.all) {
        if (is_contemporary(&self, other))
            hwloc_bitmap_or(self.shared, self.shared, other->nodes);
        if (!is_rival(&self, other))
            continue;
        FOR_EACH_BIT (rank, other->nodes)
            self.rivals_cores[rank] += reservation_cores_on(core, other, (uint32_t)rank);
    }
    return self;
}

static void chooser_release(struct chooser *self)
{
    bitmap_destroy(&self->shared);
}

static bool is_in_the_way(const struct chooser *self, const struct run *run)
{
    const struct live_reservation *draft = self->draft;
    int64_t end = run->allocation->expected_end;
    return !HAS_FLAG(draft, IGNORE_JOBS) && !run_has_ended(run) &&
           run->reservation_id != draft->record->id &&
           !(run->yields && draft->record->max_start_delay) &&
           (!end || end > reservation_span(draft, wall_time(self->core)).start);
}

static uint32_t cores_on_offer(const struct chooser *self, const struct live_node *node)
{
    int64_t cores = self->core->empty_rooms[node->rank].cores, in_rivals = 0;
    for (const struct share *share = node->shares; share; share = share->next) {
        const struct run *run = share->allocation->run;
        const struct live_reservation *home = reservation_by_id(self->core, run->reservation_id);
        if (!is_in_the_way(self, run))
            continue;
        if (home && hwloc_bitmap_isset(home->nodes, node->rank) && is_rival(self, home))
            in_rivals += bitmap_count(share->cores);
        else
            cores -= bitmap_count(share->cores);
    }
    return (uint32_t)MAX(cores - MAX(self->rivals_cores[node->rank], in_rivals), 0);
}

static uint32_t unit_on(const struct chooser *self, const struct live_node *node)
{
    return self->draft->record->counts_cpus ? node->threads : 1;
}

/* The cores that it wants of the next node, if there are to be so many; zero for any number. */
static uint32_t cores_wanted(const struct chooser *self, const struct live_node *node,
                             uint32_t node_count)
{
    const struct reservation *record = self->draft->record;
    if (!record->asked_cores_count)
        return self->core->empty_rooms[node->rank].cores;
    uint64_t left = record->asked_cores[0] - MIN(self->amount, record->asked_cores[0]);
    uint64_t amount =
        record->asked_cores_count > 1 ? record->asked_cores[self->node_count]
        : node_count
            ? MAX(divide_up(left, node_count - self->node_count), 1)
            : MIN(left, MAX(cores_on_offer(self, node), 1) * (uint64_t)unit_on(self, node));
    return (uint32_t)divide_up(amount, unit_on(self, node));
}

static bool take(struct chooser *self, const struct live_node *node, uint32_t cores)
{
    if (self->taken[node->rank] || !cores || cores_on_offer(self, node) < cores)
        return false;
    self->taken[node->rank] = cores;
    self->node_count++;
    self->amount += (uint64_t)cores * unit_on(self, node);
    return true;
}

static int explain_refusal(const struct chooser *self, const struct live_node *node, uint32_t cores,
                           struct error *error)
{
    const char *name = node->declared->name;
    if (cores > self->core->empty_rooms[node->rank].cores)
        return fail(error, ERROR_CODE_CPU_COUNT, "node %s has %u cores, not %u", name,
                    self->core->empty_rooms[node->rank].cores, cores);
    FOR_EACH_RESERVATION (other, &self->core->reservations.all)
        if (hwloc_bitmap_isset(other->nodes, node->rank) && is_rival(self, other))
            return fail(error, ERROR_CODE_RESERVATION_OVERLAP,
                        "%s has node %s then; choose another time, or add Flags=OVERLAP",
                        other->record->name, name);
    const struct share *share = node->shares;
    while (share && !is_in_the_way(self, share->allocation->run))
        share = share->next;
    return fail(error, ERROR_CODE_BUSY,
                "job %u may still run on %s then; start later, or add Flags=IGNORE_JOBS",
                share ? share->allocation->run->id : 0, name);
}

static int take_all(struct chooser *self, hwloc_const_bitmap_t nodes, struct error *error)
{
    const struct core *core = self->core;
    uint32_t count = bitmap_count(nodes);
    for (const struct live_node *node = core->nodes; node < core->nodes + core->node_count;
         node++) {
        if (!hwloc_bitmap_isset(nodes, node->rank))
            continue;
        uint32_t cores = cores_wanted(self, node, count);
        if (!take(self, node, cores))
            return explain_refusal(self, node, cores, error);
    }
    return 0;
}

static bool is_out(const struct live_node *node)
{
    return node_is_down(node) || node_is_drained(node);
}

/* From best to worst. */
enum appeal { KEPT, IDLE, BUSY, SHARED, UNFIT };

static enum appeal appeal_of(const struct chooser *self, const struct live_node *node)
{
    if (hwloc_bitmap_isset(self->draft->nodes, node->rank))
        return KEPT;
    if (is_out(node))
        return UNFIT;
    return hwloc_bitmap_isset(self->shared, node->rank) ? SHARED : node->shares ? BUSY : IDLE;
}

static bool has_enough(const struct chooser *self, uint32_t node_count)
{
    return node_count ? self->node_count >= node_count
                      : self->amount >= self->draft->record->asked_cores[0];
}

/* Until it has `goal` of its `node_count` nodes; if those are zero, until it has its cores. */
static bool take_best(struct chooser *self, hwloc_const_bitmap_t nodes, uint32_t goal,
                      uint32_t node_count)
{
    for (enum appeal appeal = KEPT; appeal < UNFIT; appeal++)
        FOR_EACH_BIT (rank, nodes) {
            const struct live_node *node = self->core->ranked_nodes[rank];
            if (has_enough(self, goal))
                return true;
            if (appeal_of(self, node) == appeal)
                take(self, node, cores_wanted(self, node, node_count));
        }
    return has_enough(self, goal);
}

static bool take_by_count(struct chooser *self, hwloc_const_bitmap_t nodes,
                          const struct constraint *constraint, uint32_t node_count)
{
    SCOPED_BITMAP(within);
    SCOPED_BITMAP(in_quota);
    for (size_t i = 0; i < MAX(constraint->alternative_count, 1); i++) {
        memset(self->taken, 0, self->core->node_count * sizeof *self->taken);
        self->amount = self->node_count = 0;
        hwloc_bitmap_and(within, nodes,
                         constraint->alternative_count ? constraint->alternatives[i] : nodes);
        bool has_quotas = true;
        for (size_t q = 0; has_quotas && q < constraint->quota_count; q++) {
            hwloc_bitmap_and(in_quota, within, constraint->quotas[q].nodes);
            has_quotas = take_best(self, in_quota, self->node_count + constraint->quotas[q].count,
                                   node_count);
        }
        if (has_quotas && take_best(self, within, node_count, node_count))
            return true;
    }
    return false;
}

static void write_down(struct core *core, const uint32_t *taken, struct reservation *record)
{
    const char **names = SCRATCH_NEW(core, const char *, core->node_count);
    uint32_t *cores = SCRATCH_NEW(core, uint32_t, core->node_count);
    size_t count = 0;
    for (const struct live_node *node = core->nodes; node < core->nodes + core->node_count; node++)
        if (taken[node->rank]) {
            names[count] = node->declared->name;
            cores[count++] = taken[node->rank];
        }
    SCOPED_BUFFER(folded);
    hostlist_fold(names, count, &folded);
    record->nodes = count ? arena_strdup(&core->scratch, buffer_text(&folded)) : NULL;
    record->cores = cores;
    record->cores_count = record->asked_cores_count ? count : 0;
}

/* What jobs will still hold: those of one reservation, or with NULL of any or none. */
static int64_t licenses_in_the_way(const struct chooser *self, uint32_t index,
                                   const struct live_reservation *home)
{
    int64_t count = 0;
    for (const struct licenses *held = self->core->licenses_held; held; held = held->next)
        if (held->run->allocation && (!home || held->run->reservation_id == home->record->id) &&
            is_in_the_way(self, held->run))
            count += licenses_count_of(held, index);
    return count;
}

static int check_licenses(const struct chooser *self, struct error *error)
{
    const struct core *core = self->core;
    FOR_EACH_NEED (need, self->draft->licenses) {
        const struct license *license = &core->settings->workflow.licenses[need->index];
        int64_t left = license->count - licenses_in_the_way(self, need->index, NULL);
        FOR_EACH_RESERVATION (other, &core->reservations.all) {
            int64_t reserved = licenses_count_of(other->licenses, need->index);
            if (reserved && is_rival(self, other))
                left -= MAX(reserved - licenses_in_the_way(self, need->index, other), 0);
        }
        if (left < need->count)
            return fail(error, ERROR_CODE_LICENSES,
                        "other reservations and running jobs leave %" PRId64 " of %s then, not %u",
                        MAX(left, 0), license->name, need->count);
    }
    return 0;
}

/* Those of its partition, or of the cluster, that have its features. */
static int find_candidates(struct core *core, const struct reservation *record,
                           struct constraint *constraint, hwloc_bitmap_t out, struct error *error)
{
    const struct live_partition *partition = partition_find(core, record->partition);
    if (constraint_parse(core, record->features, constraint, error) < 0)
        return -1;
    for (uint32_t rank = 0; rank < core->node_count; rank++)
        bitmap_put(out, rank,
                   hwloc_bitmap_isset(constraint->nodes, rank) &&
                       (!partition || hwloc_bitmap_isset(partition->nodes, rank)));
    return 0;
}

static bool follows_settings(const struct reservation *record)
{
    return RESERVATION_IS(record, ALL_NODES) || RESERVATION_IS(record, PART_NODES);
}

static int take_nodes(struct chooser *self, struct error *error)
{
    const struct live_reservation *draft = self->draft;
    const struct reservation *record = draft->record;
    OWNED(constraint_release) struct constraint constraint = { 0 };
    SCOPED_BITMAP(nodes);
    if (find_candidates(self->core, record, &constraint, nodes, error) < 0)
        return -1;
    bool is_named = HAS_FLAG(draft, SPEC_NODES) && record->nodes;
    if (is_named && !hwloc_bitmap_isincluded(draft->nodes, constraint.nodes))
        return fail(error, ERROR_CODE_FEATURE, "not all of %s have %s", record->nodes,
                    record->features);
    uint32_t count = 0;
    for (size_t i = 0; !is_named && i < constraint.quota_count; i++)
        count += constraint.quotas[i].count;
    count = MAX(count, record->asked_nodes);
    bool takes_all = !count && (HAS_FLAG(draft, SPEC_NODES) || !record->asked_cores_count);
    if (takes_all && is_named)
        hwloc_bitmap_copy(nodes, draft->nodes);
    else if (is_named)
        hwloc_bitmap_or(nodes, nodes, draft->nodes);
    if (record->asked_cores_count > 1) {
        count = takes_all ? bitmap_count(nodes)
                : count   ? count
                          : (uint32_t)record->asked_cores_count;
        if (count != record->asked_cores_count)
            return fail(error, ERROR_CODE_INVALID,
                        "CoreCnt has %zu numbers for %u nodes; give one for each, or a total",
                        record->asked_cores_count, count);
    }
    if (hwloc_bitmap_iszero(nodes))
        return fail(error, ERROR_CODE_NODE_CONFIG, "no node has that partition and those features");
    if (takes_all)
        return take_all(self, nodes, error);
    if (count > bitmap_count(nodes))
        return fail(error, ERROR_CODE_NODE_COUNT, "%u nodes were asked for, and only %u would do",
                    count, bitmap_count(nodes));
    if (take_by_count(self, nodes, &constraint, count))
        return 0;
    return fail(error, ERROR_CODE_BUSY,
                "too little is up and free of jobs and reservations then; ask for less, start "
                "later, or add Flags=IGNORE_JOBS");
}

int choice_make(struct core *core, const struct live_reservation *draft, struct reservation *record,
                struct error *error)
{
    OWNED(chooser_release) struct chooser self = chooser_new(core, draft);
    bool wants_nodes = RESERVATION_IS(record, SPEC_NODES) || record->asked_nodes ||
                       record->asked_cores_count || record->features ||
                       (record->partition && !RESERVATION_IS(record, ANY_NODES));
    if (check_licenses(&self, error) < 0 || (wants_nodes && take_nodes(&self, error) < 0))
        return -1;
    write_down(core, self.taken, record);
    if (!record->nodes)
        record->flags |= RESERVATION_BIT(ANY_NODES);
    return 0;
}

static bool is_spent(const struct live_reservation *live, const struct live_node *node)
{
    return is_out(node) || (HAS_FLAG(live, REPLACE) && live->is_active && node->shares);
}

/* A stand-in is in each count and bracket of the features that the spent node was in. */
static void keep_alike(const struct constraint *constraint, uint32_t rank, hwloc_bitmap_t nodes)
{
    for (size_t i = 0; i < constraint->quota_count; i++)
        if (hwloc_bitmap_isset(constraint->quotas[i].nodes, rank))
            hwloc_bitmap_and(nodes, nodes, constraint->quotas[i].nodes);
    for (size_t i = 0; i < constraint->alternative_count; i++)
        if (hwloc_bitmap_isset(constraint->alternatives[i], rank))
            hwloc_bitmap_and(nodes, nodes, constraint->alternatives[i]);
}

/* Nodes that will not do are taken out of `spare`, so that each is looked at once. */
static bool take_stand_in(struct chooser *self, const struct constraint *constraint, uint32_t spent,
                          hwloc_bitmap_t spare)
{
    const struct live_reservation *live = self->draft;
    SCOPED_BITMAP(alike);
    hwloc_bitmap_copy(alike, spare);
    keep_alike(constraint, spent, alike);
    FOR_EACH_BIT (rank, alike) {
        const struct live_node *node = self->core->ranked_nodes[rank];
        hwloc_bitmap_clr(spare, rank);
        if (!is_spent(live, node) && (!live->is_active || live->cores || !node->shares) &&
            take(self, node,
                 live->cores ? live->cores[spent] : self->core->empty_rooms[rank].cores))
            return true;
    }
    return false;
}

bool choice_replace_nodes(struct core *core, const struct live_reservation *live,
                          struct reservation *record)
{
    if (HAS_FLAG(live, SPEC_NODES) || HAS_FLAG(live, STATIC_ALLOC) || HAS_FLAG(live, MAINT))
        return false;
    SCOPED_BITMAP(spent);
    FOR_EACH_BIT (rank, live->nodes)
        bitmap_put(spent, rank, is_spent(live, core->ranked_nodes[rank]));
    OWNED(constraint_release) struct constraint constraint = { 0 };
    SCOPED_BITMAP(spare);
    struct error ignored;
    if (hwloc_bitmap_iszero(spent) ||
        find_candidates(core, record, &constraint, spare, &ignored) < 0)
        return false;
    OWNED(chooser_release) struct chooser self = chooser_new(core, live);
    hwloc_bitmap_andnot(spare, spare, live->nodes);
    FOR_EACH_BIT (rank, live->nodes)
        if (!hwloc_bitmap_isset(spent, rank) ||
            !take_stand_in(&self, &constraint, (uint32_t)rank, spare))
            self.taken[rank] = reservation_cores_on(core, live, (uint32_t)rank);
    if (self.node_count)
        write_down(core, self.taken, record);
    return self.node_count > 0;
}

bool choice_follow_settings(struct core *core, const struct live_reservation *live,
                            struct reservation *record)
{
    OWNED(constraint_release) struct constraint constraint = { 0 };
    SCOPED_BITMAP(nodes);
    struct error ignored;
    if (!follows_settings(record) || live->cores ||
        (record->partition && !partition_find(core, record->partition)) ||
        find_candidates(core, record, &constraint, nodes, &ignored) < 0 ||
        (hwloc_bitmap_isequal(nodes, live->nodes)))
        return false;
    uint32_t *taken = SCRATCH_NEW(core, uint32_t, core->node_count);
    FOR_EACH_BIT (rank, nodes)
        taken[rank] = 1;
    write_down(core, taken, record);
    return true;
}
