/* Federated jobs, in simulated clusters of one CPU each. */
#include "schemas/values/job_name.h"
#include "tests/unit/core/fixtures/ring.h"

#define assert_contains(text, part) assert_non_null(strstr(text, part))
#define ID(id) arena_printf(&ring->arena, "%u", id)

#define LARGE                                                                          \
    "SelectType=select/cons_tres\nDefMemPerCPU=1\nNodeName=n1 CPUs=8 RealMemory=100\n" \
    "PartitionName=wide Nodes=n1 Default=YES\n"

/* For so many seconds, or with NULL until it is cancelled. */
static uint32_t occupy(struct ring *ring, size_t site, const char *seconds)
{
    return ring_submit(ring, site, SPEC(.clusters = site_names[site], .command = seconds));
}

static void occupy_all(struct ring *ring, uint32_t *fillers)
{
    for (size_t site = 0; site < ring->count; site++)
        fillers[site] = occupy(ring, site, NULL);
}

static uint32_t cancel_at(struct ring *ring, size_t site, uint32_t id)
{
    return ring_change(ring, site, ALICE, &job_signal_type, &(struct job_signal){ 0 }, ID(id),
                       NULL);
}

static void seat(struct ring *ring, size_t at, size_t site, const char *federation)
{
    ring_edit(ring, at,
              (struct federation_edit){ .verb = FEDERATION_VERB_SEAT,
                                        .cluster = site_names[site],
                                        .federation = federation });
}

static void set_state(struct ring *ring, size_t site, enum fed_state state)
{
    ring_edit(ring, ALPHA,
              (struct federation_edit){
                  .verb = FEDERATION_VERB_SET_STATE, .cluster = site_names[site], .state = state });
}

static void a_job_with_room_at_home_never_leaves(void **state)
{
    SCOPED_RING(ring, 3, NULL);
    size_t parcels = ring->parcels;
    uint32_t id = ring_submit(ring, BETA, SPEC(.command = "5"));
    ring_run(ring, 10);
    assert_int_equal(id, 2U << 26 | 1001);
    assert_string_equal(ring_states(ring, id), "- CD -");
    assert_int_equal(ring->parcels, parcels);
}

static void one_copy_runs_and_the_rounds_are_forgotten(void **state)
{
    SCOPED_RING(ring, 4, NULL);
    for (size_t site = 0; site < 4; site++)
        occupy(ring, site, site == DELTA ? "5" : "50");
    uint32_t id = ring_submit(ring, ALPHA, SPEC(.command = "10", .mail_types = UINT32_MAX));
    assert_string_equal(ring_states(ring, id), "PD PD PD PD");
    assert_string_equal(show(ring->sites[ALPHA], id)->active_names, "alpha,beta,gamma,delta");
    ring_run(ring, 5);
    assert_string_equal(ring_states(ring, id), "RV RV RV R");
    ring_run(ring, 10);
    assert_int_equal(sim_stored_job(ring->sites[ALPHA], id)->remote_state, JOB_STATE_COMPLETED);
    assert_contains(buffer_text(&ring->sites[ALPHA]->mail), "Ended, Run time 00:00:10, COMPLETED");
    assert_string_equal(buffer_text(&ring->sites[DELTA]->mail), "");
    for (size_t site = 0; site < 4; site++)
        assert_int_equal(sim_row_count(ring->sites[site], TABLE_DOCKETS), 0);
}

static void siblings_that_tie_without_the_origin_start_it_once(void **state)
{
    SCOPED_RING(ring, 3, NULL);
    for (size_t site = 0; site < 3; site++)
        occupy(ring, site, "10");
    uint32_t id = ring_submit(ring, ALPHA, SPEC(.command = "10"));
    ring_stop(ring, ALPHA);
    ring_run(ring, 10);
    assert_string_equal(ring_states(ring, id), "PD R RV");
    ring_run(ring, 20);
    ring_start(ring, ALPHA);
    ring_run(ring, 1);
    assert_string_equal(ring_ran_on(ring, id), "beta");
    assert_int_equal(sim_stored_job(ring->sites[ALPHA], id)->remote_state, JOB_STATE_COMPLETED);
}

static void a_minority_starts_and_cancels_nothing_that_was_offered(void **state)
{
    SCOPED_RING(ring, 3, NULL);
    occupy(ring, ALPHA, "5");
    occupy(ring, BETA, NULL);
    occupy(ring, GAMMA, NULL);
    uint32_t offered = ring_submit(ring, ALPHA, SPEC(.command = "5"));
    ring_split(ring, ALPHA, 1);
    uint32_t later = ring_submit(ring, ALPHA, SPEC(.command = "5"));
    ring_run(ring, 20);
    assert_int_equal(show(ring->sites[ALPHA], offered)->reason, JOB_REASON_START_LOCK);
    assert_string_equal(ring_ran_on(ring, later), "alpha");
    const char *failure = "";
    ring_change(ring, ALPHA, ALICE, &job_signal_type, &(struct job_signal){ 0 }, ID(offered),
                &failure);
    assert_contains(failure, "beta and gamma cannot be asked");
    ring_split(ring, ALPHA, 0);
    ring_run(ring, 1);
    assert_string_equal(ring_ran_on(ring, offered), "alpha");
}

static void a_vote_outlasts_a_restart_and_a_takeover(void **state)
{
    SCOPED_RING(ring, 3, NULL);
    for (size_t site = 0; site < 3; site++)
        occupy(ring, site, site == BETA ? "5" : "10");
    uint32_t id = ring_submit(ring, ALPHA, SPEC());
    ring->isolates_starter = true;
    ring_run(ring, 5);
    for (int i = 0; i < 2; i++) {
        ring->sites[ALPHA]->fails_over = i;
        ring_settle(ring);
        ring_stop(ring, ALPHA);
        ring_start(ring, ALPHA);
        ring_run(ring, 100);
        assert_string_equal(ring_states(ring, id), "PD R PD");
    }
    ring_split(ring, BETA, 0);
    ring_run(ring, 1);
    assert_string_equal(ring_states(ring, id), "RV R RV");
}

static void roots_jobs_and_an_operators_word_cross_only_a_trusted_link(void **state)
{
    SCOPED_RING(ring, 3, NULL);
    uint32_t fillers[3];
    occupy_all(ring, fillers);
    ring->sites[GAMMA]->distrusts_peers = true;
    uint32_t roots = submit(ring->sites[ALPHA], ROOT, SPEC());
    uint32_t favoured = ring_submit(ring, ALPHA, SPEC()), tag = WIRE_TAG(job_spec, nice);
    struct job_update change = { .spec = SPEC(.nice = -5),
                                 .spec_fields = &tag,
                                 .spec_fields_count = 1 };
    ring_change(ring, ALPHA, ROOT, &job_update_type, &change, ID(favoured), NULL);
    assert_string_equal(ring_states(ring, roots), "PD PD -");
    assert_int_equal(show(ring->sites[BETA], favoured)->spec->nice, -5);
    assert_int_equal(show(ring->sites[GAMMA], favoured)->spec->nice, 0);
}

static void only_the_member_whose_id_a_job_has_opens_a_round_for_it(void **state)
{
    SCOPED_RING(ring, 3, NULL);
    seat(ring, ALPHA, GAMMA, NULL);
    struct sim *alpha = ring->sites[ALPHA];
    for (size_t site = GAMMA; site >= BETA; site--) {
        const char *parties[] = { site_names[site], "alpha" };
        const struct sibling_offer offer = { .parties = parties, .parties_count = 2, .voters = 1 };
        for (uint32_t origin = 0; origin <= 4; origin++) {
            const struct sibling_note note = { .job_id = origin << 26 | 7, .offer = &offer };
            sim_send_as_peer(alpha, site_names[site], &sibling_parcel_type,
                             &(struct sibling_parcel){ .sequence = INT64_MAX + (uint64_t)origin,
                                                       .notes = &note,
                                                       .notes_count = 1 });
        }
        assert_int_equal(sim_row_count(alpha, TABLE_DOCKETS), site == BETA);
    }
}

static void the_origins_admin_cancels_a_job_across_a_link_without_trust(void **state)
{
    SCOPED_RING(ring, 2, NULL);
    sim_ask(ring->sites[ALPHA], ROOT, &link_change_type,
            &(struct link_change){ .action = LINK_ACTION_TRUST,
                                   .link = &(struct cluster_link){ .name = "beta" } });
    occupy(ring, ALPHA, NULL);
    uint32_t id = ring_submit(ring, ALPHA, SPEC());
    assert_int_equal(cancel(ring->sites[ALPHA], BOB, ID(id))->failures_count, 1);
    assert_int_equal(cancel(ring->sites[ALPHA], ROOT, ID(id))->referrals_count, 0);
    ring_settle(ring);
    assert_string_equal(ring_states(ring, id), "RV CA");
}

static void a_sibling_cancels_the_whole_job_while_the_origin_is_down(void **state)
{
    SCOPED_RING(ring, 3, NULL);
    uint32_t fillers[3];
    occupy_all(ring, fillers);
    uint32_t id = ring_submit(ring, ALPHA, SPEC());
    ring_stop(ring, ALPHA);
    assert_int_equal(cancel_at(ring, GAMMA, id), 1);
    assert_string_equal(ring_states(ring, id), "PD RV RV");
    ring_start(ring, ALPHA);
    cancel_at(ring, ALPHA, fillers[ALPHA]);
    assert_string_equal(ring_states(ring, id), "CA RV RV");
    assert_int_equal(sim_stored_job(ring->sites[ALPHA], id)->cancelled_by, ALICE);
}

static void an_update_replaces_the_copies_in_place(void **state)
{
    SCOPED_RING(ring, 3, (const char *[]){ NULL, LARGE, NULL });
    occupy(ring, ALPHA, NULL);
    ring_submit(ring, BETA, SPEC(.clusters = "beta", .tasks = 8));
    occupy(ring, GAMMA, NULL);
    uint32_t id = ring_submit(ring, ALPHA, SPEC()), tag = WIRE_TAG(job_spec, time_limit);
    uint64_t serial = show(ring->sites[BETA], id)->serial;
    struct job_update change = { .spec = SPEC(.time_limit = 7),
                                 .spec_fields = &tag,
                                 .spec_fields_count = 1 };
    assert_int_equal(ring_change(ring, GAMMA, ALICE, &job_update_type, &change, ID(id), NULL), 1);
    const struct job *copy = show(ring->sites[BETA], id);
    assert_int_equal(copy->serial, serial);
    assert_int_equal(copy->time_limit, 7);
    assert_string_equal(copy->partition, "wide");
}

static void the_origins_requeue_exit_decides(void **state)
{
    SCOPED_RING(ring, 2, (const char *[]){ "RequeueExitHold=3\n", "RequeueExit=4\n" });
    occupy(ring, ALPHA, NULL);
    uint32_t held = ring_submit(ring, ALPHA, SPEC(.command = "2", .wckey = "3"));
    uint32_t failed = ring_submit(ring, ALPHA, SPEC(.command = "2", .wckey = "4"));
    ring_run(ring, 20);
    assert_true(show(ring->sites[ALPHA], held)->special_exit);
    assert_string_equal(ring_states(ring, held), "PD F");
    assert_string_equal(ring_ran_on(ring, failed), "beta");
    assert_string_equal(ring_states(ring, failed), "RV F");
}

static void an_array_spreads_within_its_throttle(void **state)
{
    SCOPED_RING(ring, 4, NULL);
    uint32_t id = ring_submit(ring, ALPHA, SPEC(.array = "1-30%3", .command = "10"));
    uint32_t after =
        ring_submit(ring, BETA, SPEC(.dependency = arena_printf(&ring->arena, "afterok:%u", id)));
    for (size_t wave = 1; wave <= 10; wave++) {
        assert_int_equal(ring->start_count, 3 * wave);
        ring_run(ring, 10);
    }
    assert_string_not_equal(ring_ran_on(ring, after), "");
}

static void an_array_is_cancelled_whole_from_a_sibling(void **state)
{
    SCOPED_RING(ring, 3, NULL);
    uint32_t id = ring_submit(ring, ALPHA, SPEC(.array = "1-500"));
    assert_int_equal(ring->start_count, 3);
    cancel_at(ring, GAMMA, id);
    ring_run(ring, 5);
    for (size_t site = 0; site < 3; site++)
        assert_string_equal(queue(ring->sites[site]), "");
    assert_int_equal(ring->start_count, 3);
}

static void a_job_that_only_a_sibling_can_run_is_taken(void **state)
{
    SCOPED_RING(ring, 3, (const char *[]){ NULL, NULL, LARGE });
    uint32_t wide = ring_submit(ring, ALPHA, SPEC(.cpus_per_task = 4));
    uint32_t named_partition = ring_submit(ring, BETA, SPEC(.partition = "wide"));
    assert_string_equal(ring_states(ring, wide), "RV - R");
    assert_string_equal(ring_ran_on(ring, named_partition), "gamma");
    assert_int_equal(ring_submit(ring, ALPHA, SPEC(.cpus_per_task = 9)), 0);
    assert_int_equal(ring_submit(ring, ALPHA, SPEC(.cpus_per_task = 4, .clusters = "alpha,beta")),
                     0);
    ring_stop(ring, GAMMA);
    assert_int_equal(ring_submit(ring, ALPHA, SPEC(.cpus_per_task = 4)), 0);
}

static void a_dependency_on_an_unknown_job_elsewhere_is_never_met(void **state)
{
    SCOPED_RING(ring, 2, NULL);
    const char *dependency = arena_printf(&ring->arena, "afternotok:%u", 2U << 26 | 77);
    uint32_t id = ring_submit(ring, ALPHA, SPEC(.dependency = dependency));
    assert_int_equal(show(ring->sites[ALPHA], id)->reason, JOB_REASON_DEPENDENCY_NEVER);
}

static void a_singleton_waits_for_other_members_unless_that_is_disabled(void **state)
{
    SCOPED_RING(ring, 3,
                (const char *[]){ NULL, NULL, "DependencyParameters=disable_remote_singleton\n" });
    ring_submit(ring, ALPHA, SPEC(.name = "one", .command = "10"));
    uint32_t waits = ring_submit(ring, BETA, SPEC(.name = "one", .dependency = "singleton"));
    uint32_t goes =
        ring_submit(ring, GAMMA, SPEC(.name = "one", .dependency = "singleton", .command = "5"));
    ring_run(ring, 9);
    assert_string_equal(ring_ran_on(ring, goes), "gamma");
    assert_string_equal(ring_ran_on(ring, waits), "");
    ring_run(ring, 3);
    assert_string_equal(ring_ran_on(ring, waits), "beta");
}

static void a_dead_holder_keeps_its_job_until_it_is_declared_gone(void **state)
{
    SCOPED_RING(ring, 3, NULL);
    occupy(ring, ALPHA, "100");
    occupy(ring, GAMMA, NULL);
    uint32_t id = ring_submit(ring, ALPHA, SPEC());
    const struct member_gone gone = { .cluster = "beta" };
    assert_contains(sim_refusal(ring->sites[ALPHA], ROOT, &member_gone_type, &gone)->message,
                    "can reach it");
    ring_stop(ring, BETA);
    ring_run(ring, 200);
    assert_string_equal(ring_ran_on(ring, id), "beta");
    sim_ask(ring->sites[ALPHA], ROOT, &member_gone_type, &gone);
    ring_run(ring, 1);
    assert_string_equal(ring_ran_on(ring, id), "beta alpha");
    ring_start(ring, BETA);
    ring_run(ring, 5);
    assert_string_equal(ring_states(ring, id), "R CA RV");
}

/* Beta starts the job while its origin is down, and is then lost for good. */
static void the_origin_learns_from_a_voter_of_a_holder_that_is_gone(void **state)
{
    for (int is_declared_first = 0; is_declared_first < 2; is_declared_first++) {
        SCOPED_RING(ring, 3, NULL);
        occupy(ring, ALPHA, "100");
        occupy(ring, BETA, "5");
        occupy(ring, GAMMA, NULL);
        uint32_t id = ring_submit(ring, ALPHA, SPEC());
        ring_stop(ring, ALPHA);
        ring_run(ring, 10);
        ring_stop(ring, BETA);
        ring_split(ring, GAMMA, is_declared_first);
        ring_start(ring, ALPHA);
        ring_run(ring, 1);
        for (size_t site = ALPHA; site <= GAMMA; site += GAMMA)
            sim_ask(ring->sites[site], ROOT, &member_gone_type,
                    &(struct member_gone){ .cluster = "beta" });
        ring_split(ring, GAMMA, 0);
        ring_run(ring, 200);
        assert_string_equal(ring_ran_on(ring, id), "beta alpha");
    }
}

static void the_last_member_goes_on_once_the_others_are_declared_gone(void **state)
{
    SCOPED_RING(ring, 3, NULL);
    for (size_t site = 0; site < 3; site++)
        occupy(ring, site, "10");
    uint32_t id = ring_submit(ring, ALPHA, SPEC());
    for (size_t site = ALPHA; site <= BETA; site++)
        ring_stop(ring, site);
    for (size_t site = ALPHA; site <= BETA; site++) {
        ring_run(ring, 60);
        assert_string_equal(ring_ran_on(ring, id), "");
        sim_ask(ring->sites[GAMMA], ROOT, &member_gone_type,
                &(struct member_gone){ .cluster = site_names[site] });
    }
    ring_run(ring, 1);
    assert_string_equal(ring_ran_on(ring, id), "gamma");
}

static void the_jobs_of_an_origin_that_leaves_keep_a_place(void **state)
{
    SCOPED_RING(ring, 3, NULL);
    uint32_t fillers[3];
    occupy_all(ring, fillers);
    uint32_t anywhere = ring_submit(ring, ALPHA, SPEC(.command = "1"));
    uint32_t one = ring_submit(ring, ALPHA, SPEC(.command = "1", .clusters = "beta"));
    uint32_t several = ring_submit(ring, ALPHA, SPEC(.command = "1", .clusters = "beta,gamma"));
    seat(ring, BETA, ALPHA, NULL);
    assert_string_equal(ring_states(ring, anywhere), "PD RV RV");
    assert_null(sim_stored_job(ring->sites[ALPHA], anywhere)->origin_cluster);
    assert_null(show(ring->sites[BETA], one)->origin_cluster);
    assert_string_equal(show(ring->sites[GAMMA], several)->active_names, "beta,gamma");
    ring_stop(ring, ALPHA);
    cancel_at(ring, GAMMA, fillers[GAMMA]);
    cancel_at(ring, BETA, fillers[BETA]);
    ring_run(ring, 5);
    assert_string_equal(ring_ran_on(ring, one), "beta");
    assert_string_equal(ring_ran_on(ring, several), "gamma");
}

static void a_revoked_copy_is_not_requeued_once_its_origin_has_left(void **state)
{
    SCOPED_RING(ring, 3, NULL);
    uint32_t fillers[3];
    occupy_all(ring, fillers);
    uint32_t id = ring_submit(ring, ALPHA, SPEC());
    seat(ring, BETA, ALPHA, NULL);
    const char *failure = "";
    ring_change(ring, BETA, ALICE, &job_requeue_type, &(struct job_requeue){ 0 }, ID(id), &failure);
    assert_contains(failure, "may still be with cluster alpha");
    assert_string_equal(ring_states(ring, id), "PD RV RV");
}

static void an_inactive_cluster_starts_none_of_its_copies(void **state)
{
    SCOPED_RING(ring, 2, NULL);
    uint32_t fillers[2];
    occupy_all(ring, fillers);
    uint32_t id = ring_submit(ring, ALPHA, SPEC());
    set_state(ring, BETA, FED_STATE_INACTIVE);
    cancel_at(ring, BETA, fillers[BETA]);
    ring_run(ring, 5);
    assert_int_equal(show(ring->sites[BETA], id)->reason, JOB_REASON_CLUSTER_INACTIVE);
    assert_int_equal(ring_submit(ring, BETA, SPEC(.clusters = "beta")), 0);
    set_state(ring, BETA, FED_STATE_DRAIN);
    assert_string_equal(ring_ran_on(ring, id), "beta");
}

static void nobody_is_preempted_for_a_job_that_starts_elsewhere(void **state)
{
    static const char tiers[] = "PreemptType=preempt/partition_prio\nPreemptMode=CANCEL\n"
                                "NodeName=n1 RealMemory=100\n"
                                "PartitionName=low Nodes=n1 Default=YES PriorityTier=1\n"
                                "PartitionName=high Nodes=n1 PriorityTier=2\n";
    SCOPED_RING(ring, 3, (const char *[]){ NULL, tiers, tiers });
    ring_run(ring, 60);
    uint32_t fillers[3];
    occupy_all(ring, fillers);
    uint32_t id = ring_submit(ring, ALPHA, SPEC(.partition = "high"));
    ring_run(ring, 10);
    assert_string_equal(ring_ran_on(ring, id), "beta");
    assert_string_equal(ring_states(ring, fillers[BETA]), "- PR -");
    assert_string_equal(ring_states(ring, fillers[GAMMA]), "- - R");
}

static void an_allocation_whose_client_is_gone_ends_everywhere(void **state)
{
    SCOPED_RING(ring, 3, NULL);
    uint32_t fillers[3];
    occupy_all(ring, fillers);
    const struct job_spec spec = { .kind = JOB_KIND_INTERACTIVE };
    uint32_t waits = ring_submit(ring, ALPHA, &spec), runs = ring_submit(ring, ALPHA, &spec);
    ring_ask(ring, ALPHA, ALICE, &client_gone_type, &(struct client_gone){ .job_id = waits });
    ring_run(ring, 1);
    assert_string_equal(ring_states(ring, waits), "CA RV RV");
    cancel_at(ring, BETA, fillers[BETA]);
    const struct job_outcome *outcome =
        sim_ask(ring->sites[ALPHA], ALICE, &job_await_type,
                &(struct job_await){ .job_id = runs, .holder = true });
    assert_string_equal(outcome->cluster, "beta");
    ring_ask(ring, ALPHA, ALICE, &client_gone_type, &(struct client_gone){ .job_id = runs });
    ring_run(ring, 1);
    assert_string_equal(ring_states(ring, runs), "RV CA RV");
}

static void a_cluster_that_is_stopped_leaves_the_others_their_jobs(void **state)
{
    SCOPED_RING(ring, 3, NULL);
    uint32_t fillers[3];
    occupy_all(ring, fillers);
    uint32_t theirs = ring_submit(ring, ALPHA, SPEC()), own = ring_submit(ring, BETA, SPEC());
    sim_ask(ring->sites[BETA], ROOT, &job_signal_type,
            &(struct job_signal){ .filter = &(struct job_filter){ 0 }, .only_here = true });
    ring_run(ring, 1);
    assert_string_equal(ring_states(ring, theirs), "PD RV PD");
    assert_string_equal(ring_states(ring, own), "RV CA RV");
}

static void copies_leave_room_for_a_clusters_own_jobs_and_follow_later(void **state)
{
    SCOPED_RING(ring, 2, (const char *[]){ NULL, "MaxJobCount=4\n" });
    occupy(ring, ALPHA, NULL);
    occupy(ring, BETA, "10");
    for (int i = 0; i < 4; i++)
        ring_submit(ring, ALPHA, SPEC(.command = "1"));
    assert_int_equal(core_census(ring->sites[BETA]->core).pending, 2);
    ring_run(ring, 70);
    assert_int_equal(ring->start_count, 6);
}

static void a_change_just_after_a_restart_waits_for_the_links(void **state)
{
    SCOPED_RING(ring, 3, NULL);
    uint32_t fillers[3];
    occupy_all(ring, fillers);
    uint32_t id = ring_submit(ring, ALPHA, SPEC());
    struct sim *alpha = ring->sites[ALPHA];
    sim_restart_controller(alpha);
    uint64_t token = sim_send(alpha, ALICE, &job_signal_type,
                              &(struct job_signal){ .filter = named(alpha, ID(id)) }, 0);
    assert_null(sim_reply(alpha, token));
    ring_split(ring, ALPHA, 0);
    ring_run(ring, 1);
    assert_string_equal(ring_states(ring, id), "CA RV RV");
}

static void a_long_queue_is_offered_and_cancelled_in_batches(void **state)
{
    enum { JOBS = 2000 };
    SCOPED_RING(ring, 3, NULL);
    uint32_t fillers[3];
    occupy_all(ring, fillers);
    ring_split(ring, ALPHA, 1);
    for (int i = 0; i < JOBS; i++)
        submit(ring->sites[ALPHA], BOB, SPEC());
    size_t parcels = ring->parcels;
    ring_split(ring, ALPHA, 0);
    ring_settle(ring);
    assert_int_equal(core_census(ring->sites[GAMMA]->core).pending, JOBS);
    const struct reply *reply =
        ring_ask(ring, ALPHA, BOB, &job_signal_type,
                 &(struct job_signal){ .filter = &(struct job_filter){ 0 } });
    assert_int_equal(((const struct job_results *)reply->body)->changed, JOBS);
    ring_settle(ring);
    assert_int_equal(core_census(ring->sites[GAMMA]->core).pending, 0);
    assert_in_range(ring->parcels - parcels, 1, JOBS / 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_with_room_at_home_never_leaves),
        cmocka_unit_test(one_copy_runs_and_the_rounds_are_forgotten),
        cmocka_unit_test(siblings_that_tie_without_the_origin_start_it_once),
        cmocka_unit_test(a_minority_starts_and_cancels_nothing_that_was_offered),
        cmocka_unit_test(a_vote_outlasts_a_restart_and_a_takeover),
        cmocka_unit_test(roots_jobs_and_an_operators_word_cross_only_a_trusted_link),
        cmocka_unit_test(only_the_member_whose_id_a_job_has_opens_a_round_for_it),
        cmocka_unit_test(the_origins_admin_cancels_a_job_across_a_link_without_trust),
        cmocka_unit_test(a_sibling_cancels_the_whole_job_while_the_origin_is_down),
        cmocka_unit_test(an_update_replaces_the_copies_in_place),
        cmocka_unit_test(the_origins_requeue_exit_decides),
        cmocka_unit_test(an_array_spreads_within_its_throttle),
        cmocka_unit_test(an_array_is_cancelled_whole_from_a_sibling),
        cmocka_unit_test(a_job_that_only_a_sibling_can_run_is_taken),
        cmocka_unit_test(a_dependency_on_an_unknown_job_elsewhere_is_never_met),
        cmocka_unit_test(a_singleton_waits_for_other_members_unless_that_is_disabled),
        cmocka_unit_test(a_dead_holder_keeps_its_job_until_it_is_declared_gone),
        cmocka_unit_test(the_origin_learns_from_a_voter_of_a_holder_that_is_gone),
        cmocka_unit_test(the_last_member_goes_on_once_the_others_are_declared_gone),
        cmocka_unit_test(the_jobs_of_an_origin_that_leaves_keep_a_place),
        cmocka_unit_test(a_revoked_copy_is_not_requeued_once_its_origin_has_left),
        cmocka_unit_test(an_inactive_cluster_starts_none_of_its_copies),
        cmocka_unit_test(nobody_is_preempted_for_a_job_that_starts_elsewhere),
        cmocka_unit_test(an_allocation_whose_client_is_gone_ends_everywhere),
        cmocka_unit_test(a_cluster_that_is_stopped_leaves_the_others_their_jobs),
        cmocka_unit_test(copies_leave_room_for_a_clusters_own_jobs_and_follow_later),
        cmocka_unit_test(a_change_just_after_a_restart_waits_for_the_links),
        cmocka_unit_test(a_long_queue_is_offered_and_cancelled_in_batches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
