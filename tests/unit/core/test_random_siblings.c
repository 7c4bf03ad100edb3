/* Federations under lost, repeated and reordered messages, splits, crashes and takeovers, with
 * members that leave and return, and users who change their jobs from anywhere. Each seed is one
 * history. */
#include "schemas/base/text.h"
#include "schemas/values/job_name.h"
#include "tests/unit/core/fixtures/random.h"
#include "tests/unit/core/fixtures/ring.h"

#include <inttypes.h>
#include <sys/param.h>

enum { SEEDS = 12, MOVES = 150, TASKS = 12, THROTTLE = 3, CALM_SECONDS = 4000 };

enum kind { PLAIN, ARRAY, DEPENDENT, SINGLETON, KINDS };

struct submitted {
    enum kind kind;
    uint32_t id, after;
    size_t origin;
    bool is_cancelled, is_held;
    bool may_be_cancelled;
    size_t starts_when_barred; /* by the cancel or the hold */
};

struct history {
    struct ring *ring;
    bool changes_members; /* so no job depends on another, and an origin may miss an end */
    struct submitted entries[MOVES];
    size_t count;
};

static uint32_t below(struct history *history, size_t limit)
{
    return random_below(&history->ring->random, (uint32_t)limit);
}

static size_t starts_of(const struct ring *ring, const struct submitted *entry)
{
    size_t count = 0;
    for (size_t i = 0; i < ring->start_count; i++)
        count +=
            (entry->kind == ARRAY ? ring->starts[i].array_id : ring->starts[i].id) == entry->id;
    return count;
}

static void submit_some(struct history *history, size_t site)
{
    struct ring *ring = history->ring;
    struct submitted entry = { .kind = below(history, 2) ? PLAIN : below(history, KINDS),
                               .origin = site };
    if (history->changes_members && entry.kind != ARRAY)
        entry.kind = PLAIN;
    struct job_spec spec = { .cpus_per_task = 1 + below(history, 2),
                             .time_limit = 1 + below(history, 3),
                             .command = arena_printf(&ring->arena, "%u", 1 + below(history, 9)) };
    const struct submitted *earlier = &history->entries[below(history, history->count + 1)];
    if (entry.kind == DEPENDENT && earlier->id && earlier->kind != PLAIN) {
        entry.after = earlier->id;
        spec.dependency = arena_printf(&ring->arena, "afterok:%u", earlier->id);
    } else if (entry.kind == ARRAY) {
        spec.array = arena_printf(&ring->arena, "1-%d%%%d", TASKS, THROTTLE);
    } else if (entry.kind == SINGLETON) {
        spec.name = spec.dependency = "singleton";
    } else if (entry.kind == PLAIN && below(history, 2)) {
        spec.partition = "low";
    }
    if (!below(history, 4))
        spec.clusters = site_names[below(history, ring->count)];
    if ((entry.id = ring_submit(ring, site, &spec)))
        history->entries[history->count++] = entry;
}

static void check_bar(const struct ring *ring, const struct submitted *entry)
{
    if (entry->is_cancelled || entry->is_held)
        assert_int_equal(starts_of(ring, entry), entry->starts_when_barred);
}

/* Only plain jobs are touched, so the others must all succeed. */
static void change_some(struct history *history, size_t site)
{
    struct ring *ring = history->ring;
    if (!history->count)
        return;
    size_t recent = MIN(history->count, 8);
    struct submitted *entry = &history->entries[history->count - 1 - below(history, recent)];
    const char *id = arena_printf(&ring->arena, "%u", entry->id);
    if (entry->kind != PLAIN || entry->is_cancelled)
        return;
    check_bar(ring, entry);
    uint32_t tag = WIRE_TAG(job_spec, comment);
    switch (below(history, 6)) {
    case 0:
        entry->may_be_cancelled = true;
        entry->is_cancelled =
            ring_change(ring, site, ALICE, &job_signal_type, &(struct job_signal){ 0 }, id, NULL);
        break;
    case 1:
        entry->is_held |= ring_change(ring, site, ALICE, &job_hold_type,
                                      &(struct job_hold){ .hold = HOLD_USER }, id, NULL);
        break;
    case 2:
        entry->is_held = false;
        ring_change(ring, site, ALICE, &job_hold_type, &(struct job_hold){ 0 }, id, NULL);
        break;
    case 3:
        entry->is_held = false; /* a hold on a run that has ended is not carried over */
        ring_change(ring, site, ALICE, &job_requeue_type, &(struct job_requeue){ 0 }, id, NULL);
        break;
    case 4:
        ring_change(ring, site, ALICE, &job_update_type,
                    &(struct job_update){ .spec = SPEC(.comment = "new"),
                                          .spec_fields = &tag,
                                          .spec_fields_count = 1 },
                    id, NULL);
        break;
    default:
        ring_change(ring, site, ALICE, &job_signal_type,
                    &(struct job_signal){ .sibling = site_names[below(history, ring->count)] }, id,
                    NULL);
    }
    entry->starts_when_barred = starts_of(ring, entry);
}

static void seat(struct ring *ring, size_t at, size_t site, const char *federation)
{
    const struct federation_edit edit = { .verb = FEDERATION_VERB_SEAT,
                                          .cluster = site_names[site],
                                          .federation = federation };
    ring_ask(ring, at, ROOT, &federation_change_type,
             &(struct federation_change){ .edits = &edit, .edits_count = 1 });
}

static void disturb(struct history *history, size_t site)
{
    struct ring *ring = history->ring;
    ring->is_silent = below(history, 2);
    if (!ring->sites[site]->core) {
        ring_start(ring, site);
    } else if (ring->sides[site]) {
        ring_split(ring, site, 0);
    } else if (below(history, 2)) {
        ring_split(ring, site, 1 + (int)below(history, 2));
    } else {
        ring_stop(ring, site);
        if (below(history, 2))
            ring_start(ring, site);
    }
}

static bool is_quiet(struct ring *ring)
{
    for (size_t site = 0; site < ring->count; site++) {
        struct job_census census = core_census(ring->sites[site]->core);
        if (census.pending || census.running || sim_row_count(ring->sites[site], TABLE_DOCKETS))
            return false;
    }
    return true;
}

static void calm_down(struct history *history)
{
    struct ring *ring = history->ring;
    ring->mischief = 0;
    for (size_t site = 0; site < ring->count; site++) {
        if (!ring->sites[site]->core)
            ring_start(ring, site);
        ring_split(ring, site, 0);
    }
    ring_run(ring, 60);
    for (size_t site = 0; history->changes_members && site < ring->count; site++)
        seat(ring, ALPHA, site, "ring");
    ring_run(ring, 60);
    for (struct submitted *entry = history->entries; entry < history->entries + history->count;
         entry++) {
        check_bar(ring, entry);
        entry->is_held = false;
        for (size_t site = 0; site < ring->count; site++)
            ring_change(ring, site, ALICE, &job_hold_type, &(struct job_hold){ 0 },
                        arena_printf(&ring->arena, "%u", entry->id), NULL);
    }
    for (int waited = 0; !is_quiet(ring); waited += 10) {
        for (size_t site = 0; waited > CALM_SECONDS && site < ring->count; site++)
            print_error("%s: %s; %zu dockets\n", site_names[site], queue(ring->sites[site]),
                        sim_row_count(ring->sites[site], TABLE_DOCKETS));
        assert_true(waited <= CALM_SECONDS);
        ring_run(ring, 10);
    }
}

static bool belongs_to(const struct start *start, uint32_t id)
{
    return start->id == id || start->array_id == id;
}

static void check_order(const struct ring *ring, const struct submitted *entry)
{
    const struct start *end = ring->starts + ring->start_count;
    for (const struct start *own = ring->starts; own < end; own++) {
        size_t beside = 0;
        for (const struct start *other = ring->starts; belongs_to(own, entry->id) && other < end;
             other++) {
            bool is_over = other->time + other->seconds <= own->time;
            if (entry->after && belongs_to(other, entry->after))
                assert_true(is_over);
            if (other < own && !is_over)
                beside += entry->kind == ARRAY ? other->array_id == entry->id
                                               : text_equal(other->name, "singleton");
        }
        if (entry->kind == ARRAY || entry->kind == SINGLETON)
            assert_true(beside < (entry->kind == ARRAY ? THROTTLE : 1));
    }
}

static void check_entry(const struct history *history, const struct submitted *entry)
{
    struct ring *ring = history->ring;
    const struct job job = job_as_it_fares(sim_stored_job(ring->sites[entry->origin], entry->id));
    check_bar(ring, entry);
    check_order(ring, entry);
    if (history->changes_members && entry->kind == PLAIN) {
        assert_true(entry->may_be_cancelled || starts_of(ring, entry));
        return;
    }
    if (entry->is_cancelled)
        assert_int_equal(job.state, JOB_STATE_CANCELLED);
    else if (!entry->may_be_cancelled)
        assert_int_equal(job.state, JOB_STATE_COMPLETED);
    if (entry->kind != PLAIN)
        assert_int_equal(starts_of(ring, entry), entry->kind == ARRAY ? TASKS : 1);
    else if (!entry->may_be_cancelled)
        assert_in_range(starts_of(ring, entry), 1, job.restarts + 1);
}

/* Returns how many runs started away from their origins. */
static size_t live(uint64_t seed)
{
    static const char wide[] = "NodeName=n1 CPUs=2 RealMemory=100\nDefMemPerCPU=10\nMinJobAge=0\n"
                               "SelectType=select/cons_tres\nSlurmdTimeout=0\n"
                               "PreemptType=preempt/partition_prio\nPreemptMode=REQUEUE\n"
                               "PartitionName=low Nodes=n1 PriorityTier=1\n"
                               "PartitionName=main Nodes=n1 Default=YES PriorityTier=2\n";
    SCOPED_RING(ring, 2 + seed % 4, (const char *[]){ wide, wide, wide, wide, wide });
    struct history history = { .ring = ring, .changes_members = seed % 3 == 2 };
    ring->random = seed;
    ring->mischief = (uint32_t)(seed / 3 % 3) * 8;
    ring->sites[BETA]->fails_over = true;
    for (int move = 0; move < MOVES; move++) {
        size_t site = below(&history, ring->count);
        uint32_t choice = below(&history, 10);
        if (choice < 5)
            submit_some(&history, site);
        else if (choice < 8)
            change_some(&history, site);
        else if (choice < 9)
            disturb(&history, site);
        else if (history.changes_members && below(&history, 2))
            seat(ring, site, below(&history, ring->count), below(&history, 2) ? "ring" : NULL);
        ring_run(ring, below(&history, 3) / 2);
    }
    calm_down(&history);
    size_t away = 0;
    for (size_t i = 0; i < history.count; i++)
        check_entry(&history, &history.entries[i]);
    for (size_t i = 0; i < ring->start_count; i++)
        away += ring->starts[i].id >> 26 != ring->starts[i].site + 1;
    return away;
}

static void every_job_runs_and_none_twice(void **state)
{
    const char *first = getenv("FIRST_SEED"), *count = getenv("SEEDS");
    uint64_t seed = first ? strtoull(first, NULL, 10) : 0;
    uint64_t end = seed + (count ? strtoull(count, NULL, 10) : SEEDS);
    for (; seed < end; seed++) {
        if (first)
            print_message("seed %" PRIu64 "\n", seed);
        assert_true(live(seed) > 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(every_job_runs_and_none_twice) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
