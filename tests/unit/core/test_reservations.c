/* Reservations, under the virtual clock. */
#include "schemas/base/text.h"
#include "schemas/values/hostlist.h"
#include "schemas/values/reservation.h"
#include "tests/unit/core/fixtures/clusters.h"
#include "tests/unit/core/fixtures/random.h"
#include "tests/unit/core/fixtures/sim.h"

#include <sys/param.h>
#include <time.h>

#define MINUTES(count) ((int64_t)(count)*60)
#define DAYS(count) MINUTES((count)*24 * 60)
#define AT(minutes) (SIM_EPOCH + MINUTES(minutes))
#define KEYS(...) (&(struct reservation){ __VA_ARGS__ })
#define FLAG(name) RESERVATION_BIT(name)
#define CORES(...)                                    \
    .asked_cores = (const uint32_t[]){ __VA_ARGS__ }, \
    .asked_cores_count = sizeof(uint32_t[]){ __VA_ARGS__ } / sizeof(uint32_t)
/* For Alice, from now on for an hour. */
#define USUAL .users = "alice", .start = SIM_EPOCH + sim->time, .minutes = 60
#define RESERVED "ReqNodeNotAvail, May be reserved for other job"

/* With an edit for each field that is set. Returns the code of the failure, if any. */
static enum error_code change(struct sim *sim, uint32_t uid, enum amendment_kind kind, int sign,
                              const struct reservation *keys)
{
    struct reservation_edit edits[32];
    struct reservation_change request = { .kind = kind, .name = keys->name, .edits = edits };
    for (uint32_t tag = WIRE_TAG(reservation, start); tag <= WIRE_TAG(reservation, minutes);
         tag++) {
        struct reservation alone = { 0 };
        SCOPED_BUFFER(encoded);
        wire_copy_field(wire_field_by_tag(&reservation_type, tag), &alone, keys);
        wire_encode(&reservation_type, &(struct reservation){ 0 }, &encoded);
        size_t empty = encoded.size;
        wire_encode(&reservation_type, &alone, &encoded);
        if (encoded.size > 2 * empty && tag != WIRE_TAG(reservation, purge_minutes))
            edits[request.edits_count++] =
                (struct reservation_edit){ .field = tag, .sign = sign, .values = keys };
    }
    request.skip = kind == AMENDMENT_KIND_UPDATE && !request.edits_count;
    const struct reply *reply =
        sim_reply(sim, sim_send(sim, uid, &reservation_change_type, &request, 0));
    return reply->type == &failure_type ? ((const struct failure *)reply->body)->code
                                        : ERROR_CODE_NONE;
}

#define TRY(uid, ...) change(sim, uid, AMENDMENT_KIND_CREATE, 0, KEYS(__VA_ARGS__))
#define AMEND(uid, sign, ...) change(sim, uid, AMENDMENT_KIND_UPDATE, sign, KEYS(__VA_ARGS__))
#define DELETE(uid, which) change(sim, uid, AMENDMENT_KIND_DELETE, 0, KEYS(.name = (which)))
#define GIVES(call, code) assert_int_equal(call, ERROR_CODE_##code)
#define RESERVE(...) GIVES(TRY(ROOT, __VA_ARGS__), NONE)

static const struct reservation *seen_by(struct sim *sim, uint32_t uid, const char *name)
{
    const struct reservation_page *page =
        sim_ask(sim, uid, &reservation_query_type, &(struct reservation_query){ .name = name });
    return page->reservations_count ? page->reservations : NULL;
}

static const struct reservation *find(struct sim *sim, const char *name)
{
    return seen_by(sim, ROOT, name);
}

static void nodes_are_kept_for_those_who_name_the_reservation(void **state)
{
    SCOPED_SIM(sim, FOUR_NODES);
    RESERVE(.name = "r", USUAL, .nodes = "n[1-3]");
    submit(sim, ALICE, SPEC(.min_nodes = 2, .time_limit = 5));
    submit(sim, BOB, SPEC(.time_limit = 5));
    submit(sim, ALICE, SPEC(.reservation = "r", .command = "9999"));
    assert_string_equal(queue(sim), "1 PD " RESERVED "; 2 R n4; 3 R n1");
    assert_int_equal(show(sim, 1)->start_time, AT(60));
    assert_true(show_node(sim, "n2")->is_reserved);
    GIVES(refusal(sim, BOB, SPEC(.reservation = "r"))->code, RESERVATION_DENIED);
    GIVES(refusal(sim, ALICE, SPEC(.reservation = "s"))->code, RESERVATION);
    GIVES(refusal(sim, ALICE, SPEC(.reservation = "r", .min_nodes = 4))->code, NODE_CONFIG);
    GIVES(DELETE(ROOT, "r"), RESERVATION_IN_USE);

    sim_restart_controller(sim);
    sim_run_until(sim, MINUTES(61));
    assert_null(find(sim, "r"));
    const struct job *inside = sim_stored_job(sim, 3);
    assert_int_equal(inside->state, JOB_STATE_TIMEOUT);
    assert_int_equal(inside->end_time, AT(60));
    assert_string_equal(inside->reservation, "r");
    assert_int_equal(inside->reservation_id, 1);
    assert_int_equal(show(sim, 1)->start_time, AT(60));
    assert_int_equal(sim_row_count(sim, TABLE_RESERVATIONS), 0);
    assert_int_equal(sim_row_count(sim, TABLE_PERIODS), 1);
}

static void only_jobs_that_end_in_time_start_before_maintenance(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    RESERVE(.name = "m", .users = "root", .start = AT(30), .minutes = 60, .nodes = "ALL",
            .flags = FLAG(MAINT));
    submit(sim, BOB, SPEC(.time_limit = 31));
    submit(sim, BOB, SPEC(.time_limit = 30));
    submit(sim, BOB, SPEC(.time_limit = 99, .time_min = 5));
    submit(sim, ROOT, SPEC(.reservation = "m"));
    assert_string_equal(
        queue(sim),
        "1 PD ReqNodeNotAvail, Reserved for maintenance; 2 R n1; 3 R n1; 4 PD Reservation");
    assert_int_equal(show(sim, 3)->time_limit, 30);
    assert_int_equal(show(sim, 4)->start_time, AT(30));
    sim_stop_controller(sim);
    sim_start_controller(sim, TWO_NODES);
    assert_string_equal(find(sim, "m")->nodes, "n[1-2]");
    sim_run_until(sim, MINUTES(31));
    assert_true(show_node(sim, "n2")->in_maintenance);
    assert_int_equal(show(sim, 4)->state, JOB_STATE_RUNNING);
    assert_int_equal(show(sim, 1)->state, JOB_STATE_PENDING);
}

static void conflicts_are_refused_unless_a_flag_allows_them(void **state)
{
    SCOPED_SIM(sim, FOUR_NODES);
    submit(sim, BOB, SPEC(.time_limit = 10));
    GIVES(TRY(ROOT, USUAL, .nodes = "n1"), BUSY);
    RESERVE(.users = "bob", .start = AT(70), .minutes = 5, .nodes = "n1");
    RESERVE(.name = "a", USUAL, .nodes = "n[1-2]", .flags = FLAG(IGNORE_JOBS));
    GIVES(TRY(ROOT, USUAL, .nodes = "n[2-3]"), RESERVATION_OVERLAP);
    GIVES(TRY(ROOT, USUAL, .asked_nodes = 3), BUSY);
    GIVES(TRY(ROOT, USUAL, .asked_nodes = 5), NODE_COUNT);
    GIVES(AMEND(ROOT, 1, .name = "a", .minutes = 11), RESERVATION_OVERLAP);
    GIVES(AMEND(ROOT, 0, .name = "a", .start = AT(5)), RESERVATION_STARTED);
    GIVES(TRY(ROOT, .users = "bob", .start = AT(-11), .minutes = 50, .nodes = "n4"), TIME);
    RESERVE(.name = "b", USUAL, .asked_nodes = 2);
    assert_string_equal(find(sim, "b")->nodes, "n[3-4]");
    assert_non_null(find(sim, "bob_1"));
    RESERVE(.name = "o", USUAL, .nodes = "n3", .flags = FLAG(OVERLAP));
    submit(sim, ALICE, SPEC(.reservation = "o"));
    submit(sim, ALICE, SPEC(.reservation = "b"));
    submit(sim, ALICE, SPEC(.reservation = "o,a", .min_nodes = 2));
    assert_string_equal(queue(sim), "1 R n1; 2 R n3; 3 R n4; 4 R n[1-2]");
    assert_string_equal(show(sim, 4)->reservation, "a");
}

static bool admits(struct sim *sim, uint32_t uid, const char *account)
{
    struct job_submit request = submission(SPEC(.reservation = "r", .account = account));
    request.test_only = true;
    return sim_reply(sim, sim_send(sim, uid, &job_submit_type, &request, 0))->type != &failure_type;
}

static void users_groups_and_accounts_are_allowed_or_denied(void **state)
{
    SCOPED_SIM(sim, ONE_NODE "PrivateData=reservations\n");
    RESERVE(.name = "r", .users = "-bob", .start = AT(0), .minutes = 60, .nodes = "n1");
    assert_true(admits(sim, ALICE, NULL) && !admits(sim, BOB, NULL));
    assert_true(seen_by(sim, ALICE, "r") && !seen_by(sim, BOB, "r"));
    GIVES(AMEND(ROOT, -1, .name = "r", .users = "alice"), NONE);
    GIVES(AMEND(ROOT, 1, .name = "r", .users = "bob"), NONE);
    assert_string_equal(find(sim, "r")->users, "-alice");
    GIVES(AMEND(ROOT, 0, .name = "r", .users = "alice,-bob"), INVALID);
    GIVES(AMEND(ROOT, 0, .name = "r", .groups = "club"), INVALID);
    GIVES(AMEND(ROOT, 0, .name = "r", .users = ",", .groups = "club", .accounts = "lab"), NONE);
    assert_true(admits(sim, ALICE, "lab") && !admits(sim, ALICE, "other"));
    assert_false(admits(sim, BOB, "lab"));
    GIVES(AMEND(ROOT, 0, .name = "r", .accounts = "-lab"), NONE);
    assert_true(!admits(sim, ALICE, "lab") && admits(sim, ALICE, "other"));
}

static void cores_are_divided_between_those_inside_and_outside(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    RESERVE(.name = "r", USUAL, .nodes = "n1", CORES(2), .flags = FLAG(FIRST_CORES));
    GIVES(TRY(ROOT, USUAL, .nodes = "n1", CORES(3)), RESERVATION_OVERLAP);
    GIVES(refusal(sim, ALICE, SPEC(.reservation = "r", .tasks = 3))->code, NODE_CONFIG);
    submit(sim, BOB, SPEC(.time_limit = 5));
    submit(sim, ALICE, SPEC(.reservation = "r", .tasks = 2, .time_limit = 5));
    submit(sim, ALICE, SPEC(.reservation = "r", .time_limit = 5));
    submit(sim, BOB, SPEC(.time_limit = 9));
    submit(sim, BOB, SPEC(.tasks = 2, .time_limit = 5));
    assert_string_equal(show(sim, 1)->placement->cores[0], "2");
    assert_string_equal(show(sim, 2)->placement->cores[0], "0-1");
    assert_int_equal(show(sim, 3)->start_time, AT(5));
    assert_int_equal(show(sim, 4)->state, JOB_STATE_RUNNING);
    assert_int_equal(show(sim, 5)->start_time, AT(9));
}

static void counts_and_features_choose_the_nodes(void **state)
{
    SCOPED_SIM(sim, MIXED_NODES);
    RESERVE(.name = "a", USUAL, CORES(3));
    assert_string_equal(find(sim, "a")->nodes, "w[2-3]");
    assert_int_equal(find(sim, "a")->core_count, 3);
    GIVES(DELETE(ROOT, "a"), NONE);
    RESERVE(.name = "a", USUAL, .features = "[intel*1&amd*1]");
    assert_string_equal(find(sim, "a")->nodes, "w[1-2]");
    GIVES(AMEND(ROOT, -1, .name = "a", .nodes = "w1"), NONE);
    RESERVE(.name = "b", USUAL, .asked_nodes = 2, CORES(6), .features = "ssd");
    assert_string_equal(find(sim, "b")->nodes, "w[1,3]");
    assert_int_equal(find(sim, "b")->cores[0], 3);
}

static void licenses_are_kept_from_others(void **state)
{
    SCOPED_SIM(sim, ONE_NODE "Licenses=seat:3\n");
    RESERVE(.name = "r", .users = "alice", .start = AT(10), .minutes = 50, .licenses = "seat:2");
    GIVES(TRY(ROOT, USUAL, .licenses = "seat:2"), LICENSES);
    submit(sim, BOB, SPEC(.licenses = "seat:2", .time_limit = 11));
    submit(sim, BOB, SPEC(.licenses = "seat:2", .time_limit = 10));
    submit(sim, ALICE, SPEC(.licenses = "seat:2", .reservation = "r"));
    assert_string_equal(queue(sim), "1 PD Licenses; 2 R n1; 3 PD Reservation");
    assert_int_equal(show(sim, 1)->start_time, AT(60));
    sim_run_until(sim, MINUTES(11));
    submit(sim, BOB, SPEC(.licenses = "seat", .time_limit = 10));
    assert_string_equal(queue(sim), "1 PD Licenses; 3 R n1; 4 R n1");
}

static void jobs_outlast_it_only_as_allowed(void **state)
{
    SCOPED_SIM(sim, FOUR_NODES "ResvOverRun=5\nMinJobAge=0\n");
    RESERVE(.name = "plain", USUAL, .nodes = "n1");
    RESERVE(.name = "free", USUAL, .nodes = "n2", .flags = FLAG(NO_HOLD));
    RESERVE(.name = "flex", USUAL, .nodes = "n3", .flags = FLAG(FLEX));
    submit(sim, ALICE, SPEC(.reservation = "plain", .tasks = 4));
    submit(sim, ALICE, SPEC(.reservation = "plain"));
    submit(sim, ALICE, SPEC(.reservation = "free", .tasks = 4));
    submit(sim, ALICE, SPEC(.reservation = "free", .tasks = 4));
    submit(sim, ALICE, SPEC(.reservation = "flex", .tasks = 8));
    GIVES(AMEND(ROOT, 1, .name = "plain", .minutes = 10), NONE);
    sim_run_until(sim, MINUTES(99));
    assert_int_equal(show(sim, 1)->end_time, AT(75));
    assert_string_equal(queue(sim), "2 RD ReservationDeleted; 4 R n2; 5 R n[3-4]");
    hold(sim, ALICE, "2", HOLD_NONE);
    assert_int_equal(show(sim, 2)->state, JOB_STATE_RUNNING);
}

static void a_magnetic_one_takes_jobs_and_an_idle_one_is_purged(void **state)
{
    SCOPED_SIM(sim, TWO_NODES);
    RESERVE(.name = "r", USUAL, .nodes = "n2", .flags = FLAG(MAGNETIC) | FLAG(PURGE_COMP),
            .purge_minutes = 2);
    submit(sim, ALICE, SPEC(.tasks = 4, .time_limit = 5));
    submit(sim, ALICE, SPEC(.tasks = 4, .time_limit = 50));
    submit(sim, BOB, SPEC(.tasks = 4, .time_limit = 5));
    assert_string_equal(show(sim, 1)->reservation, "r");
    assert_null(show(sim, 2)->reservation);
    sim_run_until(sim, MINUTES(7) - 1);
    assert_non_null(find(sim, "r"));
    sim_run_until(sim, MINUTES(7) + 5);
    assert_string_equal(queue(sim), "2 R n1; 3 R n2");
}

static void nodes_are_replaced(void **state)
{
    SCOPED_SIM(sim, POLICY NODES("1-5") PARTITION);
    RESERVE(.name = "usual", USUAL, .asked_nodes = 1);
    RESERVE(.name = "static", USUAL, .asked_nodes = 1, .flags = FLAG(STATIC_ALLOC));
    RESERVE(.name = "fresh", USUAL, .asked_nodes = 1, .flags = FLAG(REPLACE));
    sim_ask(
        sim, ROOT, &node_update_type,
        &(struct node_update){ .nodes = "n[1-2]", .action = NODE_ACTION_DRAIN, .reason = "fan" });
    submit(sim, ALICE, SPEC(.reservation = "fresh"));
    sim_run_until(sim, 5);
    assert_string_equal(find(sim, "usual")->nodes, "n4");
    assert_string_equal(find(sim, "static")->nodes, "n2");
    assert_string_equal(find(sim, "fresh")->nodes, "n5");
}

static void a_standby_stays_warm_while_nodes_are_replaced(void **state)
{
    SCOPED_SIM(sim, FOUR_NODES);
    sim_add_standby(sim);
    RESERVE(.name = "r", USUAL, .asked_nodes = 1, .flags = FLAG(REPLACE));
    submit(sim, ALICE, SPEC(.reservation = "r"));
    submit(sim, ALICE, SPEC(.reservation = "r", .begin = AT(0) + 10));
    sim_run_until(sim, 5);
    assert_string_equal(find(sim, "r")->nodes, "n2");
    assert_non_null(sim->standby);

    sim->fails_over = true;
    sim_restart_controller(sim);
    sim_run_until(sim, 10);
    assert_string_equal(queue(sim), "1 R n1; 2 R n2");
}

static void a_floating_one_stays_ahead(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    RESERVE(.name = "f", .users = "alice", .start = AT(10), .minutes = 5, .nodes = "n1",
            .flags = FLAG(TIME_FLOAT));
    sim_run_until(sim, MINUTES(30));
    assert_int_equal(find(sim, "f")->start, AT(40));
    submit(sim, BOB, SPEC(.time_limit = 11));
    submit(sim, BOB, SPEC(.time_limit = 10));
    assert_string_equal(queue(sim), "1 PD " RESERVED "; 2 R n1");
    GIVES(refusal(sim, ALICE, SPEC(.reservation = "f"))->code, RESERVATION_DENIED);
}

static void check_recurrence(uint32_t flag, int64_t start, unsigned skips, int64_t expected)
{
    SCOPED_SIM(sim, ONE_NODE);
    RESERVE(.name = "r", .users = "alice", .start = start, .minutes = 30, .nodes = "n1",
            .flags = flag);
    while (skips--)
        GIVES(AMEND(ROOT, 0, .name = "r"), NONE);
    assert_int_equal(find(sim, "r")->start - start, expected);
}

/* The epoch is late on Tuesday, 14 November 2023. Europe's clocks go forward 138 days later. */
static void each_kind_recurs_by_the_local_calendar(void **state)
{
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    tzset();
    check_recurrence(FLAG(HOURLY), AT(0), 2, MINUTES(120));
    check_recurrence(FLAG(DAILY), AT(0), 2, DAYS(2));
    check_recurrence(FLAG(WEEKLY), AT(0), 2, DAYS(14));
    check_recurrence(FLAG(WEEKDAY), AT(0), 4, DAYS(6));
    check_recurrence(FLAG(WEEKEND), AT(0), 3, DAYS(11));
    check_recurrence(FLAG(DAILY), AT(0) + DAYS(137), 1, DAYS(1) - MINUTES(60));
}

static void jobs_fit_between_occurrences(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    RESERVE(.name = "r", .users = "alice", .start = AT(10), .minutes = 20, .nodes = "n1",
            .flags = FLAG(HOURLY));
    GIVES(TRY(ROOT, .users = "bob", .start = AT(605), .minutes = 6, .nodes = "n1"),
          RESERVATION_OVERLAP);
    submit(sim, BOB, SPEC(.time_limit = 41));
    submit(sim, BOB, SPEC(.tasks = 4, .time_limit = 40));
    submit(sim, BOB, SPEC(.tasks = 4, .time_limit = 40));
    assert_int_equal(show(sim, 1)->start_time, 0);
    assert_int_equal(show(sim, 3)->start_time, AT(90));
    sim_stop_controller(sim);
    sim_run_until(sim, MINUTES(195));
    sim_start_controller(sim, NULL);
    assert_int_equal(find(sim, "r")->start, AT(190));
    assert_true(find(sim, "r")->is_active);
}

static void a_job_that_agrees_to_make_way_may_run_into_it(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    RESERVE(.name = "r", .users = "alice", .start = AT(10), .minutes = 50, .nodes = "n1",
            .max_start_delay = 2);
    submit(sim, BOB, SPEC(.warn_reservation = true, .warn_signal = 10, .warn_seconds = 121));
    submit(sim, BOB,
           SPEC(.tasks = 4, .time_limit = 40, .warn_reservation = true, .warn_signal = 10,
                .warn_seconds = 60));
    sim_run_until(sim, MINUTES(20));
    submit(sim, ALICE, SPEC(.reservation = "r"));
    assert_string_equal(queue(sim), "1 PD " RESERVED "; 2 R n1; 3 PD Resources");
    sim_run_until(sim, MINUTES(22));
    assert_true(show(sim, 2)->warned);
    assert_int_equal(show(sim, 3)->start_time, AT(21) + 1);
}

static void preemptors_keep_to_reservations(void **state)
{
    SCOPED_SIM(sim, TWO_NODES "PreemptType=preempt/partition_prio\nPreemptMode=CANCEL\n"
                              "PartitionName=top Nodes=ALL PriorityTier=9\n");
    submit(sim, BOB, SPEC(.tasks = 4));
    RESERVE(.name = "r", USUAL, .nodes = "ALL", .flags = FLAG(IGNORE_JOBS) | FLAG(MAGNETIC));
    submit(sim, BOB, SPEC(.partition = "top"));
    assert_string_equal(queue(sim), "1 R n1; 2 PD " RESERVED);
    submit(sim, ALICE, SPEC(.partition = "top", .tasks = 8));
    assert_string_equal(queue(sim), "2 PD " RESERVED "; 3 R n[1-2]");
    assert_string_equal(show(sim, 3)->reservation, "r");
}

static void owners_reserve_their_own_nodes_for_a_time(void **state)
{
    SCOPED_SIM(sim, FOUR_NODES "PartitionName=own Nodes=n[3-4] AllowReserve=@club "
                               "MaxReserveTime=100 ReqResv=YES\n");
    GIVES(TRY(BOB, USUAL, .nodes = "n3"), DENIED);
    GIVES(TRY(ALICE, USUAL, .nodes = "n[2-3]"), DENIED);
    GIVES(TRY(ALICE, USUAL, .partition = "main"), DENIED);
    GIVES(TRY(ALICE, USUAL, .nodes = "n3", .flags = FLAG(DAILY)), DENIED);
    GIVES(TRY(ALICE, .name = "mine", USUAL, .asked_nodes = 1), NONE);
    assert_string_equal(find(sim, "mine")->nodes, "n3");
    GIVES(TRY(ALICE, USUAL, .nodes = "n4"), DENIED);
    GIVES(AMEND(ALICE, 1, .name = "mine", .minutes = 41), DENIED);
    GIVES(AMEND(ALICE, 1, .name = "mine", .minutes = 40), NONE);
    GIVES(refusal(sim, ALICE, SPEC(.partition = "own"))->code, DENIED);
    assert_string_equal(show(sim, submit(sim, ALICE, SPEC(.reservation = "mine")))->partition,
                        "own");
    cancel(sim, ALICE, "1");
    RESERVE(.name = "theirs", USUAL, .nodes = "n4");
    GIVES(DELETE(ALICE, "theirs"), DENIED);
    GIVES(DELETE(BOB, "mine"), DENIED);
    GIVES(DELETE(ALICE, "mine"), NONE);
}

enum { TURNS = 50, SEATS = 4 };

struct game {
    struct sim *sim;
    uint64_t seed, random;
    const struct reservation *made[TURNS];
    uint32_t made_count, job_count;
};

static uint32_t draw(struct game *game, uint32_t limit)
{
    return random_below(&game->random, limit);
}

static void reserve_any(struct game *game)
{
    struct sim *sim = game->sim;
    const uint32_t cores = 1 + draw(game, 3), kind = draw(game, 4);
    const struct reservation keys = {
        .name = arena_printf(&sim->arena, "r%u", game->made_count),
        .users = "alice",
        .start = SIM_EPOCH + sim->time + MINUTES(draw(game, 15)),
        .minutes = 2 + draw(game, 15),
        .asked_nodes = kind ? 1 + draw(game, 2) : 0,
        .asked_cores = &cores,
        .asked_cores_count = kind == 1,
        .licenses = kind % 3 ? NULL : "seat:2",
        .flags = draw(game, 4) ? 0 : FLAG(MAGNETIC),
    };
    if (!change(sim, ROOT, AMENDMENT_KIND_CREATE, 0, &keys))
        game->made[game->made_count++] = find(sim, keys.name);
}

static void submit_any(struct game *game)
{
    struct sim *sim = game->sim;
    uint32_t minutes = 1 + draw(game, 12);
    const struct job_submit request = submission(
        SPEC(.tasks = 1 + draw(game, draw(game, 3) ? 3 : 12), .time_limit = minutes,
             .time_min = !draw(game, 5), .licenses = draw(game, 3) ? NULL : "seat",
             .reservation =
                 game->made_count && !draw(game, 3) ? game->made[game->made_count - 1]->name : NULL,
             .command = arena_printf(&sim->arena, "%u", 1 + draw(game, minutes * 90))));
    uint32_t uid = request.spec->reservation || draw(game, 2) ? ALICE : BOB;
    game->job_count +=
        sim_reply(sim, sim_send(sim, uid, &job_submit_type, &request, 0))->type != &failure_type;
}

static uint32_t amount_on(struct sim *sim, const char *nodes, const uint32_t *amounts,
                          const char *node)
{
    struct hostlist list = { 0 };
    struct error error;
    assert_int_equal(hostlist_expand(nodes, &sim->arena, &list, &error), 0);
    for (size_t i = 0; i < list.count; i++)
        if (text_equal(list.names[i], node))
            return amounts ? amounts[i] : 4;
    return 0;
}

/* Of a node's cores, or without a node of the seats: no reservation may find less than it has,
 * and the jobs of one with nodes use no more. */
static void check_moment(const struct game *game, const struct job **jobs, int64_t time,
                         const char *node)
{
    uint32_t used[TURNS + 1] = { 0 }, spoken_for = 0;
    for (const struct job **at = jobs; *at; at++) {
        const struct job *job = *at;
        if (job->placement && job->start_time <= time && time < job->end_time)
            used[job->reservation_id] +=
                node ? amount_on(game->sim, job->placement->nodes, job->placement->cpus, node)
                     : job->spec->licenses != NULL;
    }
    for (uint32_t i = 0; i < game->made_count; i++) {
        const struct reservation *made = game->made[i];
        bool lasts = made->start <= time && time < made->end;
        uint32_t has = !lasts ? 0
                       : node ? amount_on(game->sim, made->nodes, made->cores, node)
                              : 2 * (made->licenses != NULL);
        if (used[made->id] > has && (!lasts || (node && made->nodes)))
            fail_msg("seed %u: jobs exceed %s", (unsigned)game->seed, made->name);
        spoken_for += MAX(has, used[made->id]);
    }
    if (spoken_for + used[0] > (node ? 4 : SEATS))
        fail_msg("seed %u: a job has what is reserved of %s at second %d", (unsigned)game->seed,
                 node ? node : "seat", (int)(time - SIM_EPOCH));
}

static uint32_t play(uint64_t seed)
{
    static const char *const subjects[] = { "n1", "n2", "n3", "n4", NULL };
    SCOPED_SIM(sim, FOUR_NODES "Licenses=seat:4\nMinJobAge=0\n");
    struct game game = { sim, seed, .random = seed };
    sim->fails_over = seed % 3 == 0;
    for (int turn = 0; turn < TURNS; turn++) {
        if (draw(&game, 4))
            submit_any(&game);
        else
            reserve_any(&game);
        if (!draw(&game, 25))
            sim_restart_controller(sim);
        sim_run_until(sim, sim->time + draw(&game, 120));
    }
    sim_run_until(sim, sim->time + MINUTES(TURNS * 12));
    const struct job *jobs[TURNS + 1] = { 0 };
    uint32_t inside = 0;
    for (uint32_t id = 1; id <= game.job_count; id++) {
        const struct job *job = jobs[id - 1] = show(sim, id);
        assert_true(job->placement || job->reason == JOB_REASON_RESERVATION_DELETED);
        inside += job->reservation_id != 0;
    }
    for (size_t s = 0; s < COUNT_OF(subjects); s++) {
        for (uint32_t i = 0; i < game.job_count; i++)
            check_moment(&game, jobs, jobs[i]->start_time, subjects[s]);
        for (uint32_t i = 0; i < game.made_count; i++) {
            check_moment(&game, jobs, game.made[i]->start, subjects[s]);
            check_moment(&game, jobs, game.made[i]->end, subjects[s]);
        }
    }
    return inside;
}

static void reservations_hold_in_seeded_runs(void **state)
{
    uint32_t inside = 0;
    for (uint64_t seed = 1; seed <= 40; seed++)
        inside += play(seed);
    assert_true(inside > 100);
}

static void a_job_that_must_wait_for_one_keeps_no_shorter_job_from_preempting(void **state)
{
    SCOPED_SIM(sim, TWO_NODES "PreemptType=preempt/partition_prio\nPreemptMode=CANCEL\n"
                              "PartitionName=top Nodes=ALL PriorityTier=2\n");
    RESERVE(.name = "r", .users = "bob", .start = AT(30), .minutes = 30, .nodes = "n1");
    submit(sim, BOB, SPEC(.tasks = 8, .time_limit = 20));
    submit(sim, ALICE, SPEC(.partition = "top", .tasks = 8, .time_limit = 40));
    submit(sim, ALICE, SPEC(.partition = "top", .time_limit = 70)); /* would delay that one */
    assert_int_equal(show(sim, 2)->start_time, AT(60));
    assert_int_equal(show(sim, 1)->state, JOB_STATE_RUNNING);
    submit(sim, ALICE, SPEC(.partition = "top", .tasks = 8, .time_limit = 30));
    assert_int_equal(show(sim, 1)->state, JOB_STATE_PREEMPTED);
    assert_int_equal(show(sim, 4)->state, JOB_STATE_RUNNING);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nodes_are_kept_for_those_who_name_the_reservation),
        cmocka_unit_test(only_jobs_that_end_in_time_start_before_maintenance),
        cmocka_unit_test(conflicts_are_refused_unless_a_flag_allows_them),
        cmocka_unit_test(users_groups_and_accounts_are_allowed_or_denied),
        cmocka_unit_test(cores_are_divided_between_those_inside_and_outside),
        cmocka_unit_test(counts_and_features_choose_the_nodes),
        cmocka_unit_test(licenses_are_kept_from_others),
        cmocka_unit_test(jobs_outlast_it_only_as_allowed),
        cmocka_unit_test(a_magnetic_one_takes_jobs_and_an_idle_one_is_purged),
        cmocka_unit_test(nodes_are_replaced),
        cmocka_unit_test(a_standby_stays_warm_while_nodes_are_replaced),
        cmocka_unit_test(a_floating_one_stays_ahead),
        cmocka_unit_test(each_kind_recurs_by_the_local_calendar),
        cmocka_unit_test(jobs_fit_between_occurrences),
        cmocka_unit_test(a_job_that_agrees_to_make_way_may_run_into_it),
        cmocka_unit_test(preemptors_keep_to_reservations),
        cmocka_unit_test(owners_reserve_their_own_nodes_for_a_time),
        cmocka_unit_test(reservations_hold_in_seeded_runs),
        cmocka_unit_test(a_job_that_must_wait_for_one_keeps_no_shorter_job_from_preempting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
