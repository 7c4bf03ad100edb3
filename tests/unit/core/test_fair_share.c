#include "controller/core/priority/usage.h"
#include "tests/unit/core/fixtures/clusters.h"
#include "tests/unit/core/fixtures/shares.h"

#include <math.h>
#include <time.h>

#define NO_DECAY FOUR_NODES MULTIFACTOR "PriorityDecayHalfLife=0\n"
#define HOURLY_DECAY FOUR_NODES MULTIFACTOR "PriorityDecayHalfLife=60\n"

enum { HOUR = 3600, DAY = 24 * HOUR };

static void add_lab(struct sim *sim)
{
    put_account(sim, "lab", "root", 1);
    put_user(sim, "alice", "lab", 1);
    put_user(sim, "bob", "lab", 1);
}

static double used(struct sim *sim, const char *user)
{
    return share_of(sim, user, "lab")->raw_usage;
}

static double used_by_qos(struct sim *sim, const char *name)
{
    return usage_raw(sim->core, qos_find(sim->core, name)->ledger);
}

static void suspend(struct sim *sim, const char *job, bool resume)
{
    sim_ask(sim, ROOT, &job_suspend_type,
            &(struct job_suspend){ .filter = named(sim, job), .resume = resume });
}

static void running_jobs_count_as_they_run_without_a_write(void **state)
{
    SCOPED_SIM(sim, NO_DECAY);
    add_lab(sim);
    submit(sim, ALICE, SPEC(.tasks = 3, .command = "1000"));
    submit(sim, BOB, SPEC(.tasks = 2, .command = "1000"));
    sim_run_until(sim, 300);
    assert_close(used(sim, "alice"), 900);
    assert_close(used(sim, NULL), 1500);
    sim_restart_controller(sim);
    sim_run_until(sim, 600);
    assert_close(used(sim, NULL), 3000);
    assert_close(share_of(sim, "bob", "lab")->minutes_used[TRES_CPU].value, 20);
    assert_close(usage_wall_seconds(sim->core, sim->core->accounts.root->ledger), 1200);
    assert_int_equal(sim->puts[TABLE_USAGE], 0);
}

static void a_job_that_ended_while_the_controller_was_away_counts_until_its_end(void **state)
{
    SCOPED_SIM(sim, NO_DECAY);
    add_lab(sim);
    submit(sim, ALICE, SPEC(.command = "100"));
    submit(sim, ALICE, SPEC(.command = "200"));
    sim_stop_controller(sim);
    sim_run_until(sim, 1000);
    sim_start_controller(sim, NULL);
    sim_run_until(sim, 1100);
    assert_close(used(sim, "alice"), 300);
}

static void usage_halves_in_a_half_life_but_not_that_of_a_qos_with_no_decay(void **state)
{
    SCOPED_SIM(sim, HOURLY_DECAY);
    add_lab(sim);
    put_qos(sim,
            (struct qos){ .name = "kept", .usage_factor = 2.5, .flags = 1 << QOS_FLAG_NO_DECAY },
            0);
    submit(sim, ALICE, SPEC(.qos = "kept", .command = "3600"));
    sim_run_until(sim, HOUR);
    double fresh = 2.5 * HOUR / M_LN2 / 2;
    assert_close(used(sim, "alice") / fresh, 1);
    sim_run_until(sim, 2L * HOUR);
    sim_restart_controller(sim);
    assert_close(used(sim, "alice") / fresh, 0.5);
    assert_close(used_by_qos(sim, "kept"), 2.5 * HOUR);
    add_past_usage(sim, "bob", "lab", HOUR, HOUR);
    assert_close(used(sim, "bob") * 2.5 / used(sim, "alice"), 1);
}

static void a_reset_spares_others_and_counts_running_jobs_anew(void **state)
{
    SCOPED_SIM(sim, NO_DECAY);
    add_lab(sim);
    submit(sim, ALICE, SPEC(.command = "1000"));
    submit(sim, BOB, SPEC(.command = "50"));
    sim_run_until(sim, 100);
    usage_reset_association(sim->core, association_find(sim->core, "lab", "alice", NULL));
    sim_run_until(sim, 130);
    sim_restart_controller(sim);
    assert_close(used(sim, "alice"), 30);
    assert_close(used(sim, NULL), 80);
    usage_reset_association(sim->core, association_find(sim->core, "lab", NULL, NULL));
    assert_close(used(sim, "bob") + used(sim, NULL), 0);
    assert_close(used_by_qos(sim, "normal"), 180);
}

/* SIM_EPOCH is a Tuesday, 14 November, at 22:13:20 UTC. */
static void a_period_that_ends_resets_usage_also_while_the_controller_is_away(void **state)
{
    static const struct {
        const char *period;
        int64_t days;
    } periods[] = {
        { "DAILY", 0 }, { "WEEKLY", 4 }, { "MONTHLY", 16 }, { "QUARTERLY", 47 }, { "YEARLY", 47 }
    };
    setenv("TZ", "UTC", 1);
    tzset();
    for (size_t i = 0; i < COUNT_OF(periods); i++) {
        FREED char *conf = xasprintf(NO_DECAY "PriorityUsageResetPeriod=%s\n", periods[i].period);
        SCOPED_SIM(sim, conf);
        add_lab(sim);
        add_past_usage(sim, "alice", "lab", 100, 0);
        int64_t end = 6400 + periods[i].days * DAY;
        sim_stop_controller(sim);
        sim->time = end - 1;
        sim_start_controller(sim, NULL);
        assert_close(used(sim, "alice"), 100);
        if (i % 2)
            sim_stop_controller(sim);
        sim_run_until(sim, end);
        if (i % 2)
            sim_start_controller(sim, NULL);
        assert_close(used(sim, "alice"), 0);
    }
}

static void usage_follows_a_moved_account_and_outlasts_a_deleted_user(void **state)
{
    SCOPED_SIM(sim, NO_DECAY);
    add_lab(sim);
    add_past_usage(sim, "alice", "lab", 100, 0);
    put_account(sim, "faculty", "root", 1);
    put_account(sim, "lab", "faculty", 1);
    assert_close(share_of(sim, NULL, "faculty")->raw_usage, 100);
    delete_user(sim, "alice", "lab");
    assert_close(used(sim, NULL), 100);
    sim_restart_controller(sim);
    assert_close(share_of(sim, NULL, "faculty")->raw_usage, 100);
}

static void accounted_use_equals_what_ran(void **state)
{
    for (unsigned seed = 1; seed <= 20; seed++) {
        SCOPED_SIM(sim, NO_DECAY "MinJobAge=0\n");
        add_lab(sim);
        unsigned random = seed, jobs = 0;
        double ran[2] = { 0 };
        for (int64_t second = 1; second <= 150; second++) {
            const char *some = arena_printf(&sim->arena, "%u", 1 + rand_r(&random) % (jobs + 1));
            int choice = rand_r(&random) % 12;
            if (choice < 3)
                jobs = submit(
                    sim, choice ? ALICE : BOB,
                    SPEC(.tasks = 1 + rand_r(&random) % 6,
                         .command = arena_printf(&sim->arena, "%d", 1 + rand_r(&random) % 40)));
            else if (choice == 3)
                sim_restart_controller(sim);
            else if (choice == 4)
                cancel(sim, ROOT, some);
            else if (choice < 9)
                suspend(sim, some, choice > 5);
            for (uint32_t id = 1; id <= jobs; id++) {
                const struct job *job = show(sim, id);
                ran[job->uid == BOB] += job->state == JOB_STATE_RUNNING ? job->cpu_count : 0;
            }
            sim_run_until(sim, second);
            if (used(sim, "alice") != ran[0] || used(sim, NULL) != ran[0] + ran[1])
                fail_msg("seed %u, second %d: alice ran %g, and is charged %g", seed, (int)second,
                         ran[0], used(sim, "alice"));
        }
    }
}

/* The figures are those that Slurm's sshare gave for this tree. */
static void fair_tree_ranks_through_accounts_that_defer_to_their_parents(void **state)
{
    SCOPED_SIM(sim, NO_DECAY);
    put_account(sim, "a", "root", 3);
    put_account(sim, "b", "a", SHARES_PARENT);
    put_account(sim, "c", "root", 0);
    put_user(sim, "lp", "b", 1);
    put_user(sim, "man", "b", 1);
    put_user(sim, "uucp", "a", SHARES_PARENT);
    put_user(sim, "games", "a", 1);
    put_user(sim, "list", "c", 1);
    add_past_usage(sim, "lp", "b", 12, 0);
    add_past_usage(sim, "man", "b", 224, 0);
    assert_close(share_of(sim, "root", "root")->factor, 1);
    assert_close(share_of(sim, "games", "a")->factor, 0.833333);
    assert_close(share_of(sim, "uucp", "a")->factor, 0.833333);
    assert_close(share_of(sim, "lp", "b")->factor, 0.5);
    assert_close(share_of(sim, "man", "b")->factor, 0.333333);
    assert_close(share_of(sim, "list", "c")->factor, 0.166667);
    assert_close(share_of(sim, "man", "b")->level, 0.351189);
    assert_close(share_of(sim, NULL, "b")->shares, 0.75);
}

static void the_users_of_tied_accounts_are_ranked_as_one_list(void **state)
{
    SCOPED_SIM(sim, NO_DECAY);
    static const struct {
        const char *user, *account;
        int64_t seconds;
        double factor;
    } users[] = { { "u1", "a", 10, 0.8 },
                  { "u2", "a", 90, 0.2 },
                  { "u3", "b", 40, 0.6 },
                  { "u4", "b", 60, 0.4 } };
    for (size_t i = 0; i < COUNT_OF(users); i++) {
        put_account(sim, users[i].account, "root", 1);
        put_user(sim, users[i].user, users[i].account, 1);
        add_past_usage(sim, users[i].user, users[i].account, users[i].seconds, 0);
    }
    for (size_t i = 0; i < COUNT_OF(users); i++)
        assert_close(share_of(sim, users[i].user, users[i].account)->factor, users[i].factor);
}

/* The worked example in Slurm's guide to the classic formula. */
static void add_classic_example(struct sim *sim)
{
    put_user(sim, "root", "root", 0);
    put_account(sim, "a", "root", 40);
    put_account(sim, "b", "a", 30);
    put_account(sim, "c", "a", 10);
    put_account(sim, "d", "root", 60);
    put_account(sim, "e", "d", 25);
    put_account(sim, "f", "d", 35);
    const char *accounts[] = { "b", "c", "c", "e", "f" };
    const int64_t seconds[] = { 200, 250, 0, 250, 0 };
    for (size_t i = 0; i < COUNT_OF(accounts); i++) {
        const char *user = arena_printf(&sim->arena, "u%zu", i + 1);
        put_user(sim, user, accounts[i], 1);
        add_past_usage(sim, user, accounts[i], seconds[i], 0);
    }
    add_past_usage(sim, "root", "root", 300, 0);
}

static void the_classic_formula_and_its_dampening(void **state)
{
    SCOPED_SIM(sim, NO_DECAY "PriorityFlags=NO_FAIR_TREE\n");
    add_classic_example(sim);
    assert_close(share_of(sim, "u1", "b")->factor, 0.408479);
    assert_close(share_of(sim, "u2", "c")->factor, 0.022097);
    assert_close(share_of(sim, "u3", "c")->factor, 0.125);
    assert_close(share_of(sim, "u4", "e")->factor, 0.5);
    assert_close(share_of(sim, "u5", "f")->factor, 0.749154);
    sim_stop_controller(sim);
    sim_start_controller(sim, NO_DECAY "PriorityFlags=NO_FAIR_TREE\nFairShareDampeningFactor=3\n");
    assert_close(share_of(sim, "u3", "c")->factor, 0.5);
}

static void the_depth_oblivious_formula(void **state)
{
    SCOPED_SIM(sim, NO_DECAY "PriorityFlags=DEPTH_OBLIVIOUS\n");
    add_classic_example(sim);
    double a = 0.45 / 0.4, damped = 1 / (1 + pow(5 * log(a), 2));
    assert_close(share_of(sim, NULL, "a")->factor, exp2(-a));
    assert_close(share_of(sim, NULL, "c")->factor, exp2(-0.25 / 0.1));
    assert_close(share_of(sim, "u1", "b")->factor, exp2(-a * pow(0.2 / 0.3 / a, damped)));
    assert_close(share_of(sim, "u5", "f")->factor, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(running_jobs_count_as_they_run_without_a_write),
        cmocka_unit_test(a_job_that_ended_while_the_controller_was_away_counts_until_its_end),
        cmocka_unit_test(usage_halves_in_a_half_life_but_not_that_of_a_qos_with_no_decay),
        cmocka_unit_test(a_reset_spares_others_and_counts_running_jobs_anew),
        cmocka_unit_test(a_period_that_ends_resets_usage_also_while_the_controller_is_away),
        cmocka_unit_test(usage_follows_a_moved_account_and_outlasts_a_deleted_user),
        cmocka_unit_test(accounted_use_equals_what_ran),
        cmocka_unit_test(fair_tree_ranks_through_accounts_that_defer_to_their_parents),
        cmocka_unit_test(the_users_of_tied_accounts_are_ranked_as_one_list),
        cmocka_unit_test(the_classic_formula_and_its_dampening),
        cmocka_unit_test(the_depth_oblivious_formula),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
