#include "tests/unit/core/fixtures/clusters.h"
#include "tests/unit/core/fixtures/sim.h"

#include "schemas/values/devices.h"
#include "schemas/values/hostlist.h"

#define GRES(...) .gres = (&(struct gres_request){ __VA_ARGS__ })
#define GPU_NODES(range, gres)                                     \
    "AccountingStorageTRES=gres/gpu,gres/gpu:b\nNodeName=g[" range \
    "] CPUs=8 RealMemory=8000 Gres=" gres "\n"
#define GPUS POLICY GPU_NODES("1-3", "gpu:a:2,gpu:b:2") PARTITION

/* For each node: its name, tasks, CPUs and devices. */
static const char *placed(struct sim *sim, const struct placement *placement)
{
    struct hostlist nodes;
    struct error error;
    assert_non_null(placement);
    assert_int_equal(hostlist_expand(placement->nodes, &sim->arena, &nodes, &error), 0);
    const char **devices = devices_by_node(placement, &sim->arena);
    SCOPED_BUFFER(text);
    for (size_t i = 0; i < nodes.count; i++)
        buffer_printf(&text, "%s%s %u/%u %s", i ? "; " : "", nodes.names[i], placement->tasks[i],
                      placement->cpus[i], devices[i] ? devices[i] : "-");
    return arena_strdup(&sim->arena, buffer_text(&text));
}

static const char *start(struct sim *sim, const struct job_spec *spec)
{
    return placed(sim, show(sim, submit(sim, ALICE, spec))->placement);
}

static const char *step_in(struct sim *sim, uint32_t job, const struct step_request *request)
{
    return placed(sim, make_step(sim, job, request)->step->placement);
}

static void check_alone(const struct job_spec *spec, const char *expected)
{
    SCOPED_SIM(sim, GPUS);
    assert_string_equal(start(sim, spec), expected);
}

static void counts_follow_from_each_other(void **state)
{
    check_alone(SPEC(GRES(.per_node = "gpu:b")), "g1 1/1 gpu:b:1(IDX:2)");
    check_alone(SPEC(GRES(.gpus = "3")), "g1 1/1 gpu:a:2(IDX:0-1),gpu:b:1(IDX:2)");
    check_alone(SPEC(GRES(.gpus = "a:3")), "g1 1/1 gpu:a:2(IDX:0-1); g2 1/1 gpu:a:1(IDX:0)");
    check_alone(SPEC(GRES(.gpus = "a:3,b:1")),
                "g1 1/1 gpu:a:2(IDX:0-1); g2 1/1 gpu:a:1(IDX:0),gpu:b:1(IDX:2)");
    check_alone(SPEC(.tasks = 10, GRES(.gpus = "2")),
                "g1 5/5 gpu:a:1(IDX:0); g2 5/5 gpu:a:1(IDX:0)");
    check_alone(SPEC(GRES(.gpus = "2", .gpus_per_node = "1")),
                "g1 1/1 gpu:a:1(IDX:0); g2 1/1 gpu:a:1(IDX:0)");
    check_alone(SPEC(GRES(.gpus = "b:3", .gpus_per_task = "b:1")),
                "g1 2/2 gpu:b:2(IDX:2-3); g2 1/1 gpu:b:1(IDX:2)");
    check_alone(SPEC(.tasks = 4, GRES(.tasks_per_gpu = 2)), "g1 4/4 gpu:a:2(IDX:0-1)");
    check_alone(SPEC(GRES(.gpus = "3", .tasks_per_gpu = 3)),
                "g1 6/6 gpu:a:2(IDX:0-1); g2 3/3 gpu:a:1(IDX:0)");
    check_alone(SPEC(GRES(.gpus = "3", .cpus_per_gpu = 4)),
                "g1 8/8 gpu:a:2(IDX:0-1); g2 4/4 gpu:a:1(IDX:0)");
    check_alone(SPEC(.sockets_per_node = 2, GRES(.gpus_per_socket = "1")),
                "g1 1/1 gpu:a:2(IDX:0-1)");
    check_alone(SPEC(.sharing = SHARING_EXCLUSIVE), "g1 8/8 gpu:a:2(IDX:0-1),gpu:b:2(IDX:2-3)");
}

static void a_job_is_packed_on_the_fewest_nodes(void **state)
{
    SCOPED_SIM(sim, GPUS);
    submit(sim, ALICE, SPEC(.min_nodes = 2, GRES(.per_node = "gpu:3")));
    assert_string_equal(start(sim, SPEC(GRES(.gpus = "2"))), "g3 1/1 gpu:a:2(IDX:0-1)");
    assert_string_equal(start(sim, SPEC(GRES(.gpus = "4"))),
                        "g1 1/1 gpu:b:1(IDX:3); g2 1/1 gpu:b:1(IDX:3); g3 1/1 gpu:b:2(IDX:2-3)");
    assert_string_equal(show(sim, 3)->placement->tres, "gres/gpu=4,gres/gpu:b=4");
}

static void check_refusal(struct sim *sim, const struct job_spec *spec, const char *words)
{
    const char *message = refusal(sim, ALICE, spec)->message;
    if (!strstr(message, words))
        fail_msg("\"%s\" lacks \"%s\"", message, words);
}

static void what_can_never_fit_is_refused_with_the_figures(void **state)
{
    SCOPED_SIM(sim, GPUS "EnforcePartLimits=ALL\n");
    check_refusal(sim, SPEC(GRES(.per_node = "gpu:5")),
                  "5 of gpu on a node, and the most in partition main is 4");
    check_refusal(sim, SPEC(GRES(.gpus = "13")),
                  "13 of gpu, and 3 nodes in partition main have 12");
    check_refusal(sim, SPEC(GRES(.gpus = "c:1")),
                  "gpu:c, and the nodes in partition main have gpu:a:6,gpu:b:6");
    check_refusal(sim, SPEC(GRES(.per_node = "fpga")), "no fpga; its GresTypes are gpu");
    check_refusal(sim, SPEC(GRES(.per_node = "gpu:2", .cpus_per_gpu = 5)), "2 GPUs with 5 CPUs");
    check_refusal(sim, SPEC(GRES(.gpus = "1", .memory_per_gpu = 9000)), "1 GPUs with 9000M");
    check_refusal(sim, SPEC(GRES(.memory_per_gpu = 1)), "did not request any GPU");
    check_refusal(sim, SPEC(.min_nodes = 2, GRES(.gpus = "1")), "2 nodes cannot each have one");
    check_refusal(sim, SPEC(GRES(.per_node = "gpu:1,gpu:a:1")), "with and without a type");
    check_refusal(sim, SPEC(GRES(.gpus_per_task = "1")), "--ntasks");
    check_refusal(sim, SPEC(.tasks = 3, GRES(.tasks_per_gpu = 2)), "multiple");
    check_refusal(sim, SPEC(GRES(.per_node = "gpu:99999999999999999999")), "is no count");
}

static void defaults_give_way_to_options(void **state)
{
    SCOPED_SIM(sim, POLICY GPU_NODES(
                        "1", "gpu:4") "DefCpuPerGPU=3\nDefMemPerGPU=700\n"
                                      "PartitionName=p Nodes=ALL DefCpuPerGPU=2 Default=YES\n");
    const struct job *job = show(sim, submit(sim, ALICE, SPEC(GRES(.gpus = "2"))));
    assert_int_equal(job->cpu_count, 4);
    assert_int_equal(job->placement->memory[0], 1400);
    job = show(sim, submit(sim, ALICE,
                           SPEC(.cpus_per_task = 1, .memory_per_node = 50, GRES(.gpus = "2"))));
    assert_int_equal(job->cpu_count, 1);
    assert_int_equal(job->placement->memory[0], 50);
    assert_int_equal(show(sim, submit(sim, ALICE, SPEC()))->placement->memory[0], 100);
}

static void a_gpu_is_whole_or_shared_out(void **state)
{
    SCOPED_SIM(sim, POLICY GPU_NODES("1", "gpu:2,shard:8") PARTITION);
    assert_int_equal(refusal(sim, ALICE, SPEC(GRES(.per_node = "shard:1", .gpus = "1")))->code,
                     ERROR_CODE_GRES);
    assert_string_equal(start(sim, SPEC(GRES(.per_node = "shard:3"))), "g1 1/1 shard:3(IDX:0)");
    assert_string_equal(start(sim, SPEC(GRES(.per_node = "shard:1"))), "g1 1/1 shard:1(IDX:0)");
    assert_string_equal(start(sim, SPEC(GRES(.per_node = "gpu"))), "g1 1/1 gpu:1(IDX:1)");
    submit(sim, ALICE, SPEC(GRES(.per_node = "shard:2")));
    sim_restart_controller(sim);
    assert_string_equal(queue(sim), "1 R g1; 2 R g1; 3 R g1; 4 PD Resources");
    assert_string_equal(show_node(sim, "g1")->gres_used, "gpu:1(IDX:1),shard:4(4/4,0/4)");
    cancel(sim, ALICE, "3");
    sim_run_until(sim, 5);
    assert_string_equal(placed(sim, show(sim, 4)->placement), "g1 1/1 shard:2(IDX:1)");
}

static void mps_shares_one_gpu_of_a_node_at_a_time(void **state)
{
    SCOPED_SIM(sim, POLICY GPU_NODES("1", "gpu:2,mps:8") PARTITION);
    submit(sim, ALICE, SPEC(GRES(.per_node = "mps:3")));
    submit(sim, ALICE, SPEC(GRES(.per_node = "mps:3")));
    assert_string_equal(queue(sim), "1 R g1; 2 PD Resources");
}

static void pools_are_counted_unless_they_are_not_consumed(void **state)
{
    SCOPED_SIM(sim, POLICY GPU_NODES("1", "net:4K,ssd:no_consume:1") PARTITION);
    for (int i = 0; i < 3; i++)
        submit(sim, ALICE, SPEC(GRES(.per_node = "net:2k,ssd")));
    sim_restart_controller(sim);
    assert_string_equal(queue(sim), "1 R g1; 2 R g1; 3 PD Resources");
    assert_string_equal(show_node(sim, "g1")->gres, "net:4K,ssd:no_consume:1");
    assert_string_equal(show_node(sim, "g1")->gres_used, "net:4096,ssd:0");
}

static enum error_code step_refusal(struct sim *sim, const struct step_request *request)
{
    return sim_refusal(sim, ALICE, &step_create_type,
                       &(struct step_create){ .job_id = 1, .step = request })
        ->code;
}

static void steps_share_out_their_jobs(void **state)
{
    SCOPED_SIM(sim, GPUS);
    submit(sim, ALICE, SPEC(.tasks = 4, GRES(.per_node = "gpu:a:2")));
    const struct step_request one = { .tasks = 1, .exact = true, GRES(.gpus = "1") };
    assert_string_equal(step_in(sim, 1, &one), "g1 1/1 gpu:a:1(IDX:0)");
    sim_restart_controller(sim);
    assert_int_equal(step_refusal(sim, STEP(.tasks = 1, .exact = true)), ERROR_CODE_BUSY);
    assert_string_equal(step_in(sim, 1, &one), "g1 1/1 gpu:a:1(IDX:1)");
    assert_int_equal(step_refusal(sim, &one), ERROR_CODE_BUSY);
    assert_int_equal(step_refusal(sim, STEP(GRES(.gpus = "3"))), ERROR_CODE_GRES);
    assert_int_equal(step_refusal(sim, STEP(GRES(.gpus = "b:1"))), ERROR_CODE_GRES);
    assert_string_equal(step_in(sim, 1, STEP(.exact = true, GRES(.per_node = "none"))), "g1 1/1 -");
    assert_string_equal(step_in(sim, 1, STEP(.overlap = true)), "g1 1/4 gpu:a:2(IDX:0-1)");
    assert_string_equal(step_in(sim, 1, STEP(.external_launcher = true)),
                        "g1 1/4 gpu:a:2(IDX:0-1)");
}

static void a_step_inherits_what_was_asked_and_no_more(void **state)
{
    SCOPED_SIM(sim, GPUS);
    submit(sim, ALICE, SPEC(.sharing = SHARING_EXCLUSIVE, GRES(.per_node = "gpu:1")));
    assert_string_equal(step_in(sim, 1, STEP()), "g1 1/8 gpu:a:1(IDX:0)");
    submit(sim, ALICE, SPEC(GRES(.gpus = "a:3")));
    assert_string_equal(step_in(sim, 2, STEP(.required_nodes = "g3")), "g3 1/1 gpu:a:1(IDX:0)");
}

static void the_forecast_waits_for_gpus(void **state)
{
    SCOPED_SIM(sim, POLICY GPU_NODES("1", "gpu:1") PARTITION);
    submit(sim, ALICE, SPEC(.time_limit = 10, GRES(.gpus = "1")));
    struct job_submit request = submission(SPEC(GRES(.gpus = "1")));
    request.test_only = true;
    const struct job_submitted *answer = sim_ask(sim, ALICE, &job_submit_type, &request);
    assert_int_equal(answer->job->start_time, SIM_EPOCH + 600);
}

static const struct device found[] = {
    { .name = "gpu", .type = "nvidia_a100", .count = 1, .index = 0, .cores = "0-1" },
    { .name = "gpu", .type = "nvidia_a100", .count = 1, .index = 1, .cores = "4" },
    { .name = "gpu", .type = "nvidia_a100", .count = 1, .index = 2, .cores = "4-7" },
};

static void report_gpus(struct sim *sim, size_t count)
{
    static const struct hardware hardware = {
        .cpus = 8, .sockets = 2, .cores_per_socket = 4, .threads_per_core = 1, .memory = 8000
    };
    struct fake_node *node = sim_node(sim, "g1");
    node->found_hardware = &hardware;
    node->found_gpus = found;
    node->found_gpu_count = count;
    node->registered = false;
    sim_run_until(sim, sim->time + 5);
}

#define FINDING(gres) \
    POLICY "GresTypes=gpu\nNodeName=g1 Sockets=2 CoresPerSocket=4 " gres "\n" PARTITION

static void a_node_has_the_gpus_that_it_finds(void **state)
{
    SCOPED_SIM(sim, FINDING(""));
    report_gpus(sim, 3);
    submit(sim, ALICE, SPEC(GRES(.gpus = "3")));
    submit(sim, ALICE, SPEC(GRES(.gpus = "1")));
    sim_restart_controller(sim);
    assert_string_equal(show_node(sim, "g1")->gres, "gpu:nvidia_a100:3(S:0-1)");
    assert_string_equal(queue(sim), "1 R g1; 2 PD Resources");
}

static void a_node_that_finds_too_few_is_down(void **state)
{
    SCOPED_SIM(sim, FINDING("Gres=gpu:a100:3"));
    report_gpus(sim, 2);
    assert_string_equal(show_node(sim, "g1")->reason, "Low gres/gpu (found 2, declared 3)");
    report_gpus(sim, 3);
    assert_false(show_node(sim, "g1")->down);
    assert_string_equal(show_node(sim, "g1")->gres, "gpu:a100:3(S:0-1)");
}

static const char *cores_of(struct sim *sim, const struct job_spec *spec)
{
    return show(sim, submit(sim, ALICE, spec))->placement->cores[0];
}

static void cores_are_near_their_gpus(void **state)
{
    SCOPED_SIM(sim, FINDING("Gres=gpu:3"));
    report_gpus(sim, 3);
    assert_string_equal(cores_of(sim, SPEC(.tasks = 2, GRES(.per_node = "gpu:2"))), "4-5");
    cancel(sim, ALICE, "1");
    sim_run_until(sim, sim->time + 5);
    assert_string_equal(cores_of(sim, SPEC(.tasks = 2, GRES(.per_node = "gpu:3"))), "0,4");
    const struct step_request one = { .tasks = 1, .exact = true, GRES(.gpus = "1") };
    assert_string_equal(make_step(sim, 2, &one)->step->placement->cores[0], "0");
    assert_string_equal(make_step(sim, 2, &one)->step->placement->cores[0], "4");
}

static void enforced_binding_waits_for_near_cores(void **state)
{
    SCOPED_SIM(sim, FINDING("Gres=gpu:1"));
    report_gpus(sim, 1);
    assert_string_equal(cores_of(sim, SPEC(.tasks = 3)), "0-2");
    submit(sim, ALICE, SPEC(.tasks = 2, GRES(.gpus = "1", .binding = GRES_BINDING_ENFORCE)));
    assert_string_equal(queue(sim), "1 R g1; 2 PD Resources");
    cancel(sim, ALICE, "2");
    assert_string_equal(cores_of(sim, SPEC(.tasks = 2, GRES(.gpus = "1"))), "3-4");
    check_refusal(sim, SPEC(.cpus_per_task = 5, GRES(.gpus = "1", .binding = GRES_BINDING_ENFORCE)),
                  "--gres-flags=disable-binding");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_follow_from_each_other),
        cmocka_unit_test(a_job_is_packed_on_the_fewest_nodes),
        cmocka_unit_test(what_can_never_fit_is_refused_with_the_figures),
        cmocka_unit_test(defaults_give_way_to_options),
        cmocka_unit_test(a_gpu_is_whole_or_shared_out),
        cmocka_unit_test(mps_shares_one_gpu_of_a_node_at_a_time),
        cmocka_unit_test(pools_are_counted_unless_they_are_not_consumed),
        cmocka_unit_test(steps_share_out_their_jobs),
        cmocka_unit_test(a_step_inherits_what_was_asked_and_no_more),
        cmocka_unit_test(the_forecast_waits_for_gpus),
        cmocka_unit_test(a_node_has_the_gpus_that_it_finds),
        cmocka_unit_test(a_node_that_finds_too_few_is_down),
        cmocka_unit_test(cores_are_near_their_gpus),
        cmocka_unit_test(enforced_binding_waits_for_near_cores),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
