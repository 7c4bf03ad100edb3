/* Seeded runs of jobs that preempt each other, with restarts, and in every other run with holds,
 * cancellations and failing nodes too. No core has two running jobs, nobody is preempted without
 * right or in vain, and every job that is suspended gets its whole run in the end. */
#include "schemas/base/text.h"
#include "schemas/values/hostlist.h"
#include "schemas/values/ranges.h"
#include "tests/unit/core/fixtures/clusters.h"
#include "tests/unit/core/fixtures/random.h"
#include "tests/unit/core/fixtures/sim.h"

#define CONF                                                                                     \
    POLICY NODES("1-3") "NodeName=g CPUs=8 RealMemory=8000 Gres=gpu:2\n"                         \
                        "PreemptType=preempt/partition_prio\nPreemptMode=SUSPEND,GANG\n"         \
                        "PreemptExemptTime=0:05\nPreemptParameters=checkpoint_grace=9\n"         \
                        "ReturnToService=2\nMinJobAge=0\nLicenses=a:2\n"                         \
                        "PartitionName=DEFAULT Nodes=ALL\n"                                      \
                        "PartitionName=1pause\nPartitionName=1turns OverSubscribe=FORCE:3\n"     \
                        "PartitionName=1save PreemptMode=CHECKPOINT\n"                           \
                        "PartitionName=1grace PreemptMode=REQUEUE GraceTime=20\n"                \
                        "PartitionName=2pause PriorityTier=2\n"                                  \
                        "PartitionName=2cancel PriorityTier=2 PreemptMode=CANCEL Nodes=n[2-3]\n" \
                        "PartitionName=2off PriorityTier=2 PreemptMode=OFF\n"                    \
                        "PartitionName=3turns PriorityTier=3 OverSubscribe=FORCE:2\n"            \
                        "PartitionName=4top PriorityTier=4\n"

enum { SEEDS = 20, MOVES = 150, LONGEST_GRACE = 20, EXEMPT_SECONDS = 5 };

struct preemption_seen {
    uint32_t preemptor;
    int64_t time;
    const struct job *victim;
};

struct game {
    struct sim *sim;
    uint64_t random;
    bool is_stormy;
    uint32_t last_id;
    const struct job_page *before; /* the last move */
    size_t writes_before;          /* of jobs to the store, by then */
    struct preemption_seen *seen;
    size_t seen_count;
};

static uint32_t below(struct game *game, uint32_t limit)
{
    return random_below(&game->random, limit);
}

static struct job_spec random_spec(struct game *game)
{
    static const struct gres_request gpu = { .per_node = "gpu:1" };
    const struct settings *settings = game->sim->settings;
    struct job_spec spec = { .kind = JOB_KIND_BATCH };
    spec.partition = settings->partitions[below(game, (uint32_t)settings->partition_count)].name;
    spec.command = arena_printf(&game->sim->arena, "%u", 1 + below(game, 60));
    spec.tasks = 1 + below(game, 5);
    spec.min_nodes = below(game, 4) ? 0 : 2;
    spec.memory_per_node = below(game, 3) ? 0 : 1 + below(game, 3000);
    spec.sharing = below(game, 8) ? SHARING_DEFAULT : 1 + below(game, 2);
    spec.gres = below(game, 8) ? NULL : &gpu;
    spec.licenses = below(game, 8) ? NULL : "a";
    return spec;
}

static void submit_job(struct game *game)
{
    struct job_spec spec = random_spec(game), second = random_spec(game);
    struct job_submit request = submission(&spec);
    request.components = &second;
    request.components_count = game->is_stormy && !below(game, 6);
    if (!request.components_count && !below(game, 8))
        spec.array = "1-4%2";
    uint32_t uid = below(game, 2) ? ALICE : BOB;
    const struct reply *reply =
        sim_reply(game->sim, sim_send(game->sim, uid, &job_submit_type, &request, 0));
    if (reply->type == &job_submitted_type)
        game->last_id = ((const struct job_submitted *)reply->body)->job_id;
}

static void make_trouble(struct game *game)
{
    struct sim *sim = game->sim;
    struct fake_node *node = &sim->nodes[below(game, (uint32_t)sim->node_count)];
    const struct job_filter *job =
        named(sim, arena_printf(&sim->arena, "%u", 1 + below(game, game->last_id + 1)));
    uint32_t trouble = below(game, 12);
    node->cut_off = trouble == 0;
    node->is_slow = trouble == 1;
    if (trouble == 2)
        fake_node_reboot(node);
    else if (trouble == 3)
        sim_send(sim, ROOT, &job_signal_type, &(struct job_signal){ .filter = job }, 0);
    else if (trouble == 4)
        sim_send(sim, ROOT, &job_hold_type, &(struct job_hold){ .filter = job, .hold = HOLD_USER },
                 0);
    else if (trouble == 5)
        sim_send(sim, ROOT, &job_requeue_type, &(struct job_requeue){ .filter = job }, 0);
    sim_settle(sim);
}

static const struct job_page *jobs_now(struct sim *sim)
{
    return sim_ask(sim, ROOT, &job_query_type, &(struct job_query){ 0 });
}

/* A bit for each core of the cluster, eight to a node. */
static uint64_t cores_of(struct sim *sim, const struct job *job, bool whole_nodes)
{
    struct hostlist list;
    struct error error;
    uint64_t bits = 0;
    assert_int_equal(hostlist_expand(job->placement->nodes, &sim->arena, &list, &error), 0);
    for (size_t i = 0; i < list.count; i++) {
        SCOPED_RANGES(cores);
        assert_int_equal(ranges_parse(job->placement->cores[i], 7, &cores, &error), 0);
        for (uint32_t core = 0; core < 8; core++)
            if (whole_nodes || ranges_contain(&cores, core))
                bits |= UINT64_C(1) << (8 * (sim_node(sim, list.names[i]) - sim->nodes) + core);
    }
    return bits;
}

/* Components take no turns, so they do share cores where their partition lets them. */
static void check_cores(struct sim *sim, const struct job_page *page)
{
    uint64_t used = 0;
    for (const struct job *job = page->jobs; job < page->jobs + page->jobs_count; job++) {
        if (job->state != JOB_STATE_RUNNING || (job->het_count && job->jobs_per_core))
            continue;
        uint64_t cores = cores_of(sim, job, false);
        assert_int_equal(used & cores, 0);
        used |= cores;
    }
    const struct license_list *list =
        sim_ask(sim, BOB, &license_query_type, &(struct license_query){ 0 });
    assert_true(list->licenses->used <= list->licenses->count);
}

static void check_right(struct game *game, uint32_t victim_id, uint32_t preemptor_id)
{
    struct sim *sim = game->sim;
    const struct job *victim = sim_stored_job(sim, victim_id),
                     *preemptor = sim_stored_job(sim, preemptor_id);
    assert_true(preemptor->partition[0] > victim->partition[0]);
    assert_string_not_equal(victim->partition, "2off");
    if (victim->state == JOB_STATE_PREEMPTED || victim->preempt_time)
        assert_true(victim->start_time + EXEMPT_SECONDS <= SIM_EPOCH + sim->time);
    for (size_t i = 0; !game->is_stormy && i < game->before->jobs_count; i++) {
        const struct job *job = &game->before->jobs[i];
        if (job->id == victim_id && job->placement && job->restarts == victim->restarts)
            APPEND(game->seen, game->seen_count,
                   (struct preemption_seen){ preemptor_id, sim->time, job });
    }
}

/* The preemptor must start as soon as its victims can have left, and on a node of each. */
static void check_gains(struct game *game)
{
    struct sim *sim = game->sim;
    for (size_t i = game->seen_count; i-- > 0;) {
        const struct preemption_seen *seen = &game->seen[i];
        const struct job *job = sim_stored_job(sim, seen->preemptor);
        if (!job->placement) {
            assert_true(sim->time < seen->time + LONGEST_GRACE);
            continue;
        }
        assert_true(cores_of(sim, job, true) & cores_of(sim, seen->victim, true));
        game->seen[i] = game->seen[--game->seen_count];
    }
}

static size_t check(struct game *game, bool has_restarted)
{
    struct sim *sim = game->sim;
    size_t count = 0;
    const char *log = arena_strdup(&sim->arena, buffer_text(&sim->log));
    sim->log.size = 0;
    for (const char **line = text_split(&sim->arena, log, '\n', &(size_t){ 0 }); *line; line++) {
        char *rest = NULL;
        uint32_t victim = text_after(*line, "job ") ? (uint32_t)strtoul(*line + 4, &rest, 10) : 0;
        const char *preemptor = victim ? text_after(rest, " is preempted for job ") : NULL;
        if (preemptor)
            check_right(game, victim, (uint32_t)strtoul(preemptor, NULL, 10));
        count += preemptor != NULL;
    }
    check_gains(game);
    /* Listing the jobs takes most of the time, and in most seconds none changes. */
    if (has_restarted || sim->puts[TABLE_JOBS] != game->writes_before)
        game->before = jobs_now(sim);
    game->writes_before = sim->puts[TABLE_JOBS];
    check_cores(sim, game->before);
    return count;
}

static void check_whole_runs(struct sim *sim)
{
    const struct job_page *page =
        sim_ask(sim, ROOT, &job_query_type, &(struct job_query){ .ended = true });
    for (const struct job *job = page->jobs; job < page->jobs + page->jobs_count; job++) {
        if (job->state == JOB_STATE_PREEMPTED)
            continue;
        assert_int_equal(job->state, JOB_STATE_COMPLETED);
        assert_int_equal(job->end_time - job->start_time - job->suspended_seconds,
                         strtol(job->spec->command, NULL, 10));
    }
}

static size_t play(uint64_t seed)
{
    enum { RESTART = 4 };
    SCOPED_SIM(sim, CONF);
    struct game game = { sim, seed, .is_stormy = seed % 2, .before = jobs_now(sim) };
    size_t count = 0;
    sim->fails_over = seed % 3 == 0;
    for (int i = 0; i < MOVES; i++) {
        uint32_t move = below(&game, 12);
        if (move < RESTART)
            submit_job(&game);
        else if (move == RESTART)
            sim_restart_controller(sim);
        else if (move < 7 && game.is_stormy)
            make_trouble(&game);
        count += check(&game, move == RESTART);
        for (uint32_t seconds = below(&game, 4); seconds; seconds--) {
            sim_run_until(sim, sim->time + 1);
            count += check(&game, false);
        }
    }
    free(game.seen);
    for (size_t i = 0; i < sim->node_count; i++)
        sim->nodes[i].cut_off = sim->nodes[i].is_slow = false;
    sim_run_until(sim, sim->time + 100);
    sim_ask(sim, ROOT, &job_hold_type, &(struct job_hold){ .filter = &(struct job_filter){ 0 } });
    for (int round = 0; round < MOVES && *queue(sim); round++)
        sim_run_until(sim, sim->time + 100);
    assert_string_equal(queue(sim), "");
    if (!game.is_stormy)
        check_whole_runs(sim);
    return count;
}

static void preemption_is_rightful_useful_and_undone(void **state)
{
    const char *wanted = getenv("SLUICE_SEEDS");
    uint64_t seeds = wanted ? strtoull(wanted, NULL, 10) : SEEDS, preemptions = 0;
    for (uint64_t seed = 1; seed <= seeds; seed++) {
        print_message("seed %u\n", (unsigned)seed);
        preemptions += play(seed);
    }
    print_message("%u preemptions\n", (unsigned)preemptions);
    assert_true(preemptions >= seeds);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(preemption_is_rightful_useful_and_undone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
