#include "tests/unit/core/fixtures/clusters.h"
#include "tests/unit/core/fixtures/sim.h"

#include "schemas/values/hostlist.h"

/* The node of each rank, in a job that has all of n1, n2 and n3. */
static void check_ranks(const struct step_request *request, const char *expected)
{
    SCOPED_SIM(sim, FOUR_NODES);
    const struct step *step = make_step(sim, submit(sim, ALICE, SPEC(.tasks = 12)), request)->step;
    struct hostlist nodes;
    struct error error;
    assert_int_equal(hostlist_expand(step->placement->nodes, &sim->arena, &nodes, &error), 0);
    SCOPED_BUFFER(text);
    for (size_t rank = 0; rank < step->task_nodes_count; rank++)
        buffer_add_text(&text, nodes.names[step->task_nodes[rank]] + 1);
    assert_string_equal(buffer_text(&text), expected);
}

static void ranks_are_dealt_as_asked(void **state)
{
    check_ranks(STEP(), "123");
    check_ranks(STEP(.tasks = 5), "11223");
    check_ranks(STEP(.tasks = 7, .distribution = DISTRIBUTION_CYCLIC), "1231231");
    check_ranks(STEP(.tasks = 8, .distribution = DISTRIBUTION_PLANE, .plane_size = 2), "11223311");
    check_ranks(STEP(.required_nodes = "n3,n1,n3", .distribution = DISTRIBUTION_ARBITRARY), "313");
    check_ranks(STEP(.min_nodes = 2, .tasks = 4, .relative = 2), "2233");
    check_ranks(STEP(.min_nodes = 2, .excluded_nodes = "n1", .tasks_per_node = 2), "2233");
    check_ranks(STEP(.required_nodes = "n2", .tasks = 6), "111222");
    check_ranks(STEP(.min_nodes = 1, .tasks = 6, .overcommit = true), "111111");
}

static enum error_code step_refusal(struct sim *sim, uint32_t uid,
                                    const struct step_request *request)
{
    return sim_refusal(sim, uid, &step_create_type,
                       &(struct step_create){ .job_id = 1, .step = request })
        ->code;
}

static void steps_that_can_never_fit_are_refused_at_once(void **state)
{
    SCOPED_SIM(sim, FOUR_NODES);
    submit(sim, ALICE, SPEC(.min_nodes = 2, .tasks_per_node = 2, .memory_per_node = 1000));
    assert_int_equal(step_refusal(sim, ALICE, STEP(.min_nodes = 3)), ERROR_CODE_NODE_CONFIG);
    assert_int_equal(step_refusal(sim, ALICE, STEP(.required_nodes = "n4")),
                     ERROR_CODE_NODE_CONFIG);
    assert_int_equal(step_refusal(sim, ALICE, STEP(.tasks = 5)), ERROR_CODE_CPU_COUNT);
    assert_int_equal(step_refusal(sim, ALICE, STEP(.memory_per_node = 1001)), ERROR_CODE_MEMORY);
    assert_int_equal(step_refusal(sim, ALICE, STEP(.distribution = DISTRIBUTION_ARBITRARY)),
                     ERROR_CODE_DISTRIBUTION);
    assert_int_equal(step_refusal(sim, BOB, STEP()), ERROR_CODE_DENIED);
}

static void steps_share_a_job_s_cpus_and_memory_across_a_restart(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    submit(sim, ALICE, SPEC(.tasks = 4, .memory_per_node = 1000));
    const struct step_request *half = STEP(.tasks = 1, .cpus_per_task = 2, .memory_per_node = 600);
    assert_string_equal(make_step(sim, 1, half)->step->placement->cores[0], "0-1");
    sim_restart_controller(sim);
    assert_int_equal(step_refusal(sim, ALICE, half), ERROR_CODE_BUSY);
    assert_int_equal(step_refusal(sim, ALICE, STEP()), ERROR_CODE_BUSY);
    assert_int_equal(make_step(sim, 1, STEP(.overlap = true))->step->cpu_count, 4);
    assert_int_equal(make_step(sim, 1, STEP(.tasks = 9, .external_launcher = true))->step->id, 2);
    const struct step *rest = make_step(sim, 1, STEP(.tasks = 2, .exact = true))->step;
    assert_string_equal(rest->placement->cores[0], "2-3");
}

static void waiting_steps_are_served_in_order(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    submit(sim, ALICE, SPEC());
    sim_launch(sim, make_step(sim, 1, STEP()), 5, 0);
    const struct step_create create = { .job_id = 1, .step = STEP(), .patience_ms = 10000 };
    uint64_t first = sim_send(sim, ALICE, &step_create_type, &create, 0);
    uint64_t second = sim_send(sim, ALICE, &step_create_type, &create, 0);
    sim_send(sim, ALICE, &step_create_type, &create, first);
    sim_run_until(sim, 5);
    const struct reply *reply = sim_reply(sim, first);
    assert_int_equal(reply->tie_step,
                     verified(sim, ((const struct step_granted *)reply->body)->grant)->serial);
    assert_null(sim_reply(sim, second));
    sim_run_until(sim, 10);
    assert_int_equal(((const struct failure *)sim_reply(sim, second)->body)->code, ERROR_CODE_BUSY);

    uint64_t third = sim_send(sim, ALICE, &step_create_type, &create, 0);
    cancel(sim, ALICE, "1");
    assert_int_equal(((const struct failure *)sim_reply(sim, third)->body)->code,
                     ERROR_CODE_JOB_DONE);
}

static void check_srun_alone(bool release_comes_first, uint32_t status, enum job_state expected)
{
    SCOPED_SIM(sim, TWO_NODES);
    const struct job_submitted *submitted =
        sim_ask(sim, ALICE, &job_submit_type,
                &(struct job_submit){
                    .spec = &(struct job_spec){ .kind = JOB_KIND_INTERACTIVE, .min_nodes = 2 },
                    .step = STEP() });
    const struct credential *credential = verified(sim, submitted->grant);
    sim_launch(sim, credential, 1, status);
    sim->time = 1;
    if (!release_comes_first)
        sim_settle(sim);
    sim_ask(sim, ALICE, &job_release_type,
            &(struct job_release){ .job_id = 1, .wait_status = status });
    assert_int_equal(sim_stored_step(sim, credential->serial)->state, expected);
    assert_int_equal(sim_stored_job(sim, 1)->state, expected);
    assert_int_equal(sim_stored_job(sim, 1)->derived_status, status);
    assert_string_equal(queue(sim), "");
}

static void the_outcome_is_the_same_whoever_reports_first(void **state)
{
    for (int first = 0; first < 2; first++) {
        check_srun_alone(first, 0, JOB_STATE_COMPLETED);
        check_srun_alone(first, 3 << 8, JOB_STATE_FAILED);
    }
}

static void a_wide_step_s_ends_survive_a_restart_and_leave_its_job_s_record_alone(void **state)
{
    SCOPED_SIM(sim, FOUR_NODES);
    submit(sim, ALICE, SPEC(.min_nodes = 4));
    const struct credential *credential = make_step(sim, 1, STEP());
    sim_launch(sim, credential, 5, 0);
    sim_node(sim, "n2")->steps[0].wait_status = 4 << 8;
    sim_node(sim, "n4")->steps[0].end_time += 5;
    size_t job_records = sim->puts[TABLE_JOBS];
    sim_run_until(sim, 5);
    assert_int_equal(sim->puts[TABLE_JOBS], job_records);
    sim_restart_controller(sim);
    sim_run_until(sim, 10);
    const struct step *step = sim_stored_step(sim, credential->serial);
    assert_int_equal(step->wait_status, 4 << 8);
    assert_int_equal(step->usage->user_us, 4);
    assert_int_equal(step->end_time, SIM_EPOCH + 10);
    assert_int_equal(sim_row_count(sim, TABLE_STEP_PARTS), 0);
}

static void a_step_s_limit_ends_the_step_alone(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    submit(sim, ALICE, SPEC(.time_limit = 10));
    const struct credential *credential = make_step(sim, 1, STEP(.time_limit = 4));
    sim_launch(sim, credential, 0, 0);
    sim_run_until(sim, 239);
    assert_int_equal(sim_stored_step(sim, credential->serial)->state, JOB_STATE_RUNNING);
    sim_run_until(sim, 240);
    assert_int_equal(sim_stored_step(sim, credential->serial)->state, JOB_STATE_TIMEOUT);
    assert_string_equal(queue(sim), "1 R n1");
}

static void a_lost_stop_is_sent_again_after_a_restart(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    submit(sim, ALICE, SPEC());
    const struct credential *credential = make_step(sim, 1, STEP());
    sim_launch(sim, credential, 0, 0);
    sim_node(sim, "n1")->drops_commands = true;
    sim_ask(sim, ALICE, &client_gone_type,
            &(struct client_gone){ .job_id = 1, .step = credential->serial });
    sim_node(sim, "n1")->drops_commands = false;
    sim_restart_controller(sim);
    assert_int_equal(sim_stored_step(sim, credential->serial)->state, JOB_STATE_CANCELLED);
}

static void a_step_that_was_never_launched_gives_its_cpus_back(void **state)
{
    SCOPED_SIM(sim, TWO_NODES);
    submit(sim, ALICE, ALLOCATION(.min_nodes = 2));
    const struct credential *credential = make_step(sim, 1, STEP());
    sim_run_until(sim, CREDENTIAL_LIFE_SECONDS);
    assert_int_equal(step_refusal(sim, ALICE, STEP()), ERROR_CODE_BUSY);
    sim_run_until(sim, 200);
    assert_int_equal(sim_stored_step(sim, credential->serial)->state, JOB_STATE_FAILED);
    make_step(sim, 1, STEP());
}

static const struct credential *join(struct sim *sim, const char *name, enum purpose purpose)
{
    const struct step_granted *granted =
        sim_ask(sim, ALICE, &step_join_type,
                &(struct step_join){ .job = named(sim, name)->jobs, .purpose = purpose });
    return verified(sim, granted->grant);
}

static void credentials_carry_groups_and_new_serials_after_a_restart(void **state)
{
    SCOPED_SIM(sim, TWO_NODES);
    submit(sim, ALICE, SPEC(.min_nodes = 2, .submit_line = "sbatch secret"));
    make_step(sim, 1, STEP(.min_nodes = 1));
    const struct credential *attach = join(sim, "1.0", PURPOSE_ATTACH);
    assert_string_equal(attach->step->placement->nodes, "n1");
    sim_restart_controller(sim);
    const struct credential *copy = join(sim, "1", PURPOSE_COPY);
    assert_true(copy->serial > attach->serial);
    assert_string_equal(copy->step->placement->nodes, "n[1-2]");
    assert_int_equal(copy->identity->groups_count, 2);
    assert_int_equal(copy->identity->group_names_count, 0);
    assert_null(copy->job->spec->submit_line);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_are_dealt_as_asked),
        cmocka_unit_test(steps_that_can_never_fit_are_refused_at_once),
        cmocka_unit_test(steps_share_a_job_s_cpus_and_memory_across_a_restart),
        cmocka_unit_test(waiting_steps_are_served_in_order),
        cmocka_unit_test(the_outcome_is_the_same_whoever_reports_first),
        cmocka_unit_test(a_wide_step_s_ends_survive_a_restart_and_leave_its_job_s_record_alone),
        cmocka_unit_test(a_step_s_limit_ends_the_step_alone),
        cmocka_unit_test(a_lost_stop_is_sent_again_after_a_restart),
        cmocka_unit_test(a_step_that_was_never_launched_gives_its_cpus_back),
        cmocka_unit_test(credentials_carry_groups_and_new_serials_after_a_restart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
