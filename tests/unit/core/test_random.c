/* Seeded runs of random requests, losses and restarts. The fake nodes check that no core or GPU is
 * granted twice and no run starts twice; here, that no acknowledged job is lost, that none starts
 * ahead of its dependency or without its licenses, and that nothing is left held. A standby's warm
 * core must come to the same queue as a restarted one.
 */
#include "schemas/base/text.h"
#include "schemas/values/job_name.h"
#include "tests/unit/core/fixtures/clusters.h"
#include "tests/unit/core/fixtures/sim.h"

#define CONF                                                                                       \
    MIXED_NODES NODES(                                                                             \
        "1-3") "PartitionName=side Nodes=n[1-3] PriorityTier=2 MaxNodes=2\n"                       \
               "NodeName=t1 Sockets=2 CoresPerSocket=3 ThreadsPerCore=2 RealMemory=6000\n"         \
               "NodeName=g[1-2] CPUs=8 RealMemory=8000 Gres=gpu:a:2,gpu:b:2,shard:16,net:10\n"     \
               "NodeName=g3 CPUs=6 RealMemory=8000 Gres=gpu:a:3\nAccountingStorageTRES=gres/gpu\n" \
               "PartitionName=shared Nodes=n[1-2],t1,g1 OverSubscribe=FORCE:2 LLN=YES\n"           \
               "ReturnToService=2\nMinJobAge=0\nMaxTasksPerNode=16\n"                              \
               "Licenses=a:2,b\nRequeueExit=2\nRequeueExitHold=3\nMaxBatchRequeue=2\n"

enum { SEEDS = 30, MOVES = 250 };

struct game {
    struct sim *sim;
    uint64_t random;
    uint32_t ids[MOVES];
    size_t id_count;
};

static uint32_t below(struct game *game, uint32_t limit)
{
    game->random = game->random * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(game->random >> 33) % limit;
}

#define PICK(game, type, ...) \
    ((type[]){ __VA_ARGS__ })[below(game, COUNT_OF(((type[]){ __VA_ARGS__ })))]

/* Mostly unset, sometimes small, and now and then absurd. */
static uint32_t amount(struct game *game, uint32_t usual)
{
    if (below(game, 60) == 0)
        return PICK(game, uint32_t, UINT32_MAX, MAX_TASKS, MAX_NODES, MAX_NODE_CPUS);
    return below(game, 3) ? 0 : below(game, usual + 1);
}

static const char *some_nodes(struct game *game)
{
    return below(game, 6) ? NULL : PICK(game, const char *, "n1", "n[2-3]", "w1,n1,w1", "", "n[");
}

static uint32_t recent_id(struct game *game)
{
    uint32_t back = below(game, 6);
    return back < game->id_count ? game->ids[game->id_count - 1 - back] : 1;
}

static const char *some_condition(struct game *game)
{
    const char *kind = PICK(game, const char *, "after", "afterany", "afterok", "afternotok",
                            "aftercorr", "singleton");
    if (!strcmp(kind, "singleton"))
        return kind;
    uint32_t id = recent_id(game);
    return arena_printf(&game->sim->arena, "%s:%u%s", kind, id,
                        PICK(game, const char *, "", "", "", "", "_3", "+1"));
}

static const char *some_dependency(struct game *game)
{
    if (below(game, 3))
        return NULL;
    const char *first = some_condition(game);
    if (below(game, 2))
        return first;
    char separator = below(game, 2) ? ',' : '?';
    return arena_printf(&game->sim->arena, "%s%c%s", first, separator, some_condition(game));
}

static const char *some_gpus(struct game *game, uint32_t one_in)
{
    return below(game, one_in)
               ? NULL
               : PICK(game, const char *, "1", "2", "3", "6", "a:2", "a:3,b:1", "64P");
}

static const struct gres_request *some_gres(struct game *game)
{
    if (below(game, 2))
        return NULL;
    struct gres_request *gres = ARENA_NEW(&game->sim->arena, struct gres_request, 1);
    if (below(game, 2))
        gres->per_node =
            PICK(game, const char *, "gpu", "gpu:2", "gpu:b:1,net:4", "shard:1", "shard:3", "none");
    gres->gpus = some_gpus(game, gres->per_node ? 10 : 1);
    gres->gpus_per_task = some_gpus(game, 8);
    gres->per_task = below(game, 12) ? NULL : PICK(game, const char *, "net:2", "shard:1");
    gres->cpus_per_gpu = amount(game, 3);
    gres->memory_per_gpu = amount(game, 3000);
    gres->tasks_per_gpu = below(game, 3) ? 0 : amount(game, 2);
    return gres;
}

static struct job_spec random_spec(struct game *game)
{
    struct job_spec spec = { .kind = PICK(game, enum job_kind, JOB_KIND_BATCH, JOB_KIND_BATCH,
                                          JOB_KIND_BATCH, JOB_KIND_INTERACTIVE) };
    spec.partition = PICK(game, const char *, NULL, NULL, "side", "main,side", "shared");
    spec.command = PICK(game, const char *, "1", "7", "40", "100");
    spec.min_nodes = amount(game, 3);
    spec.max_nodes = below(game, 4) ? 0 : amount(game, 6);
    spec.tasks = amount(game, 10);
    spec.cpus_per_task = amount(game, 3);
    spec.tasks_per_node = amount(game, 3);
    spec.memory_per_node = amount(game, 5000);
    spec.memory_per_cpu = spec.memory_per_node ? 0 : amount(game, 2000);
    spec.features = below(game, 6) ? NULL : PICK(game, const char *, "amd", "[ib|ssd]", "amd*2");
    spec.required_nodes = some_nodes(game);
    spec.excluded_nodes = some_nodes(game);
    spec.sharing = amount(game, 3) % 4;
    spec.distribution = amount(game, 4) % 5;
    spec.contiguous = !below(game, 8);
    spec.threads_per_core = below(game, 3) ? 0 : amount(game, 2);
    spec.tasks_per_core = amount(game, 2);
    spec.tasks_per_socket = below(game, 3) ? 0 : amount(game, 3);
    spec.socket_order = amount(game, 3) % 4;
    spec.spread = !below(game, 8);
    spec.preferred = below(game, 8) ? NULL : "ssd";
    spec.overcommit = !below(game, 8);
    spec.gres = some_gres(game);
    spec.no_kill = !below(game, 3);
    spec.time_limit = amount(game, 2);
    spec.warn_signal = below(game, 2);
    spec.array = below(game, 6) ? NULL : PICK(game, const char *, "0-4", "1-7:2%2");
    spec.name = PICK(game, const char *, "x", "y", "z");
    spec.wckey = below(game, 5) ? NULL : PICK(game, const char *, "1", "1", "2", "3");
    if (text_equal(spec.wckey, "2"))
        spec.command = "7"; /* a longer one would be requeued without end */
    spec.dependency = some_dependency(game);
    spec.kill_on_invalid_dependency = below(game, 3);
    spec.licenses = below(game, 4) ? NULL : PICK(game, const char *, "a", "a:2", "b", "a,b");
    spec.deadline = below(game, 10) ? 0 : SIM_EPOCH + game->sim->time + below(game, 400);
    spec.mail_types = below(game, 4) ? 0 : below(game, 2048);
    return spec;
}

static const void *try(struct game *game, const struct wire_type *type, const void *body)
{
    const struct reply *reply = sim_reply(game->sim, sim_send(game->sim, ALICE, type, body, 0));
    return reply && reply->type != &failure_type ? reply->body : NULL;
}

static const struct job_filter *some_job(struct game *game)
{
    const char *suffix = PICK(game, const char *, "", "", "", "_3", "_[1-2]", ".0", ".batch");
    return named(game->sim, arena_printf(&game->sim->arena, "%u%s", recent_id(game), suffix));
}

static void submit_job(struct game *game)
{
    struct job_spec spec = random_spec(game);
    struct job_submit request = submission(&spec);
    request.test_only = !below(game, 15);
    request.immediate = !below(game, 15);
    const struct job_submitted *submitted = try(game, &job_submit_type, &request);
    if (submitted && !request.test_only)
        game->ids[game->id_count++] = submitted->job_id;
}

static void run_step(struct game *game)
{
    struct step_request step = { .required_nodes = some_nodes(game) };
    step.min_nodes = amount(game, 2);
    step.tasks = amount(game, 4);
    step.cpus_per_task = amount(game, 2);
    step.tasks_per_node = amount(game, 2);
    step.memory_per_cpu = amount(game, 200);
    step.relative = amount(game, 2);
    step.distribution = amount(game, 4) % 5;
    step.plane_size = amount(game, 3);
    step.overlap = !below(game, 4);
    step.overcommit = !below(game, 4);
    step.gres = below(game, 2) ? NULL : some_gres(game);
    step.exact = below(game, 2);
    step.no_kill = below(game, 2);
    const struct step_granted *granted =
        try(game, &step_create_type,
            &(struct step_create){ .job_id = recent_id(game), .step = &step, .patience_ms = 9000 });
    if (granted && below(game, 8))
        sim_launch(game->sim, verified(game->sim, granted->grant), below(game, 30), 0);
}

static void change_job(struct game *game)
{
    struct job_spec spec = random_spec(game);
    uint32_t tag =
        below(game, 3) ? below(game, 50) : WIRE_TAG(job_spec, dependency) + below(game, 7);
    if (tag == WIRE_TAG(job_spec, wckey))
        spec.wckey = NULL;
    const struct job_filter *filter = some_job(game);
    switch (below(game, 5)) {
    case 0:
        try(game, &job_signal_type, &(struct job_signal){ .filter = filter });
        break;
    case 1:
        try(game, &job_hold_type, &(struct job_hold){ .filter = filter, .hold = below(game, 2) });
        break;
    case 2:
        try(game, &job_release_type, &(struct job_release){ .job_id = filter->jobs[0].id });
        break;
    case 3:
        try(game, &job_requeue_type,
            &(struct job_requeue){ .filter = filter, .hold = !below(game, 4) });
        break;
    default:
        try(game, &job_update_type,
            &(struct job_update){
                .filter = filter, .spec = &spec, .spec_fields = &tag, .spec_fields_count = 1 });
    }
}

static void upset_node(struct game *game)
{
    struct fake_node *node = &game->sim->nodes[below(game, (uint32_t)game->sim->node_count)];
    uint32_t trouble = below(game, 12);
    node->cut_off = trouble == 0;
    node->drops_commands = trouble == 1;
    node->is_slow = trouble == 2;
    if (trouble == 3)
        fake_node_reboot(node);
    if (trouble == 4) {
        core_node_unreachable(game->sim->core, node->name);
        node->registered = false;
    }
}

static void pass_time(struct game *game)
{
    sim_run_until(game->sim, game->sim->time + below(game, 30));
}

static void restart(struct game *game)
{
    sim_stop_controller(game->sim);
    pass_time(game);
    sim_start_controller(game->sim, NULL);
}

static void heal(struct sim *sim)
{
    for (size_t i = 0; i < sim->node_count; i++)
        sim->nodes[i].cut_off = sim->nodes[i].drops_commands = sim->nodes[i].is_slow = false;
    sim_run_until(sim, sim->time + 20);
}

/* Who is next for room is worked out anew by each pass. */
static const char *without_reasons(struct sim *sim)
{
    char *text = (char *)queue(sim), *end = text;
    for (const char *at = text; *at;) {
        if (!strncmp(at, " PD ", 4))
            at = strchrnul(at, ';');
        else
            *end++ = *at++;
    }
    *end = '\0';
    return text;
}

static void check_licenses(struct sim *sim)
{
    const struct license_list *list =
        sim_ask(sim, BOB, &license_query_type, &(struct license_query){ 0 });
    for (size_t i = 0; i < list->licenses_count; i++)
        assert_true(list->licenses[i].used <= list->licenses[i].count);
}

/* For a plain afterany or afterok, and a target that has run only once. */
static void check_order(struct sim *sim, const struct job *job)
{
    const char *text = job->spec->dependency;
    const char *ok = text ? text_after(text, "afterok:") : NULL;
    const char *any = text ? text_after(text, "afterany:") : NULL;
    uint32_t id;
    struct error error;
    if (!job->start_time || !(ok || any) ||
        text_to_u32(ok ? ok : any, 1, INFINITE32, &id, &error) < 0)
        return;
    const struct job *target = sim_stored_job(sim, id);
    if (!target || target->restarts || target->submit_time >= job->submit_time)
        return;
    assert_in_range(target->end_time, 1, job->start_time);
    assert_true(!ok || target->state == JOB_STATE_COMPLETED);
}

/* What is left can never run, and so can only be waited for in vain. */
static void cancel_the_hopeless(struct sim *sim)
{
    const struct job_page *page = sim_ask(sim, BOB, &job_query_type, &(struct job_query){ 0 });
    for (size_t i = 0; i < page->jobs_count; i++) {
        const struct job *job = &page->jobs[i];
        if (job->reason == JOB_REASON_DEPENDENCY)
            continue;
        assert_true(job->reason == JOB_REASON_PARTITION_NODE_LIMIT || job->spec->hold ||
                    job->reason == JOB_REASON_DEPENDENCY_NEVER);
        SCOPED_BUFFER(name);
        struct job unthrottled = *job;
        unthrottled.array_throttle = 0;
        job_id_format(&unthrottled, &name);
        cancel(sim, ALICE, buffer_text(&name));
    }
}

/* Once the nodes are well, all that is not held must run to its end. */
static void check_that_all_ends(struct game *game)
{
    struct sim *sim = game->sim;
    heal(sim);
    const char *before = without_reasons(sim);
    sim_restart_controller(sim);
    assert_string_equal(without_reasons(sim), before);
    sim_ask(sim, ROOT, &job_hold_type, &(struct job_hold){ .filter = &(struct job_filter){ 0 } });
    for (int rounds = 0; rounds < MOVES && *queue(sim); rounds++) {
        sim_run_until(sim, sim->time + 200);
        if (!strstr(queue(sim), " R "))
            cancel_the_hopeless(sim);
    }
    assert_string_equal(queue(sim), "");
    assert_int_equal(sim_row_count(sim, TABLE_FATES), 0);
    for (size_t i = 0; i < game->id_count; i++) {
        const struct job_filter *job = named(sim, arena_printf(&sim->arena, "%u", game->ids[i]));
        const struct job_page *page =
            sim_ask(sim, BOB, &job_query_type, &(struct job_query){ .filter = job, .ended = true });
        assert_true(page->jobs_count > 0);
        for (size_t j = 0; j < page->jobs_count; j++)
            check_order(sim, &page->jobs[j]);
    }
    for (size_t i = 0; i < sim->node_count; i++) {
        const struct node *node = show_node(sim, sim->nodes[i].name);
        assert_int_equal(node->used_cpus + node->used_memory + node->completing + node->down, 0);
        assert_null(node->used_tres);
        assert_int_equal(sim->nodes[i].step_count, 0);
    }
    assert_int_equal(sim_row_count(sim, TABLE_STEP_PARTS), 0);
    assert_true(sim->started_count > 0);
}

static void move(struct game *game)
{
    static void (*const moves[])(struct game *) = {
        submit_job, submit_job, submit_job, submit_job, run_step,  run_step,  run_step, change_job,
        change_job, upset_node, upset_node, pass_time,  pass_time, pass_time, restart,
    };
    moves[below(game, COUNT_OF(moves))](game);
    check_licenses(game->sim);
}

/* Up to some move there are twins: then one restarts, and the other's standby takes over. */
static void play(uint64_t seed)
{
    SCOPED_SIM(sim, CONF);
    SCOPED_SIM(twin_sim, CONF);
    struct game game = { .sim = sim, .random = seed }, twin = { .sim = twin_sim, .random = seed };
    uint64_t parting = seed * 37 % MOVES;
    for (uint64_t i = 0; i < MOVES; i++) {
        sim_add_standby(sim);
        if (i == parting) {
            sim->fails_over = true;
            sim_restart_controller(sim);
            sim_restart_controller(twin_sim);
            assert_string_equal(queue(sim), queue(twin_sim));
        }
        if (i < parting)
            move(&twin);
        move(&game);
    }
    check_that_all_ends(&game);
}

static void nothing_is_lost_or_done_twice(void **state)
{
    const char *wanted = getenv("SLUICE_SEEDS");
    uint64_t seeds = wanted ? strtoull(wanted, NULL, 10) : SEEDS;
    for (uint64_t seed = 1; seed <= seeds; seed++) {
        print_message("seed %u\n", (unsigned)seed);
        play(seed);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_is_lost_or_done_twice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
