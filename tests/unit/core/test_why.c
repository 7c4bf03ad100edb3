/* What sluice why says of a pending job. Each change that it suggests is made, and must start it.
 */
#include "controller/core/accounts/accounts.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/limits/rules.h"
#include "controller/core/why/ending.h"
#include "schemas/base/text.h"
#include "schemas/values/duration.h"
#include "schemas/values/reservation.h"
#include "tests/unit/core/fixtures/clusters.h"
#include "tests/unit/core/fixtures/limits.h"
#include "tests/unit/core/fixtures/random.h"

#define GPU_NODES                                                                \
    "NodeName=g[1-2] CPUs=4 RealMemory=4000 Gres=gpu:2 Weight=9\nLicenses=a:2\n" \
    "AccountingStorageTRES=gres/gpu,license/a\n"
#define NORMAL(...) ((struct qos){ .name = "normal", __VA_ARGS__ })

static bool was_explained[512];

static const struct why_answer *ask_why(struct sim *sim, uint32_t uid, uint32_t id)
{
    return sim_ask(sim, uid, &why_query_type,
                   &(struct why_query){ .job = &(struct job_ref){ .id = id } });
}

static const char *text_of(struct sim *sim, const struct why_answer *answer)
{
    SCOPED_BUFFER(text);
    for (const struct why_line *line = answer->lines; line < answer->lines + answer->lines_count;
         line++)
        buffer_printf(&text, "%s%s%s\n", line->text, line->command ? " " : "",
                      line->command ? line->command : "");
    return arena_strdup(&sim->arena, buffer_text(&text));
}

static void assert_says(const char *text, const char *words)
{
    if (!strstr(text, words))
        fail_msg("\"%s\" is not in:\n%s", words, text);
}

/* The little of scontrol that these commands use. tests/e2e/test_why.py runs the real one. */
static void take_key(struct sim *sim, const char *key, const char *value, struct job_spec *spec,
                     uint32_t *tags, struct job_update *update)
{
    struct error error;
    uint32_t number = (uint32_t)strtoul(value, NULL, 10);
    struct gres_request *gres = ARENA_NEW(&sim->arena, struct gres_request, 1);
    gres->per_node = value;
#define KEY(name, field, given)                                        \
    if (text_equal(key, name)) {                                       \
        spec->field = (given);                                         \
        tags[update->spec_fields_count++] = WIRE_TAG(job_spec, field); \
    }
    KEY("TimeLimit", time_limit, duration_parse_minutes(value, &number, &error) ? 0 : number)
    KEY("MinMemoryNode", memory_per_node, number)
    KEY("MinMemoryCPU", memory_per_cpu, number)
    KEY("CPUsPerTask", cpus_per_task, number)
    KEY("NumTasks", tasks, number)
    KEY("NumNodes", min_nodes, spec->max_nodes = number)
    KEY("NumNodes", max_nodes, number)
    KEY("Gres", gres, gres)
    KEY("Partition", partition, value)
    KEY("StartTime", begin, SIM_EPOCH + sim->time)
    KEY("ReqNodeList", required_nodes, NULL)
    KEY("ExcNodeList", excluded_nodes, NULL)
    KEY("OverSubscribe", sharing, SHARING_DEFAULT)
    KEY("ReservationName", reservation, NULL)
    KEY("Features", features, NULL)
    KEY("Dependency", dependency, NULL)
    update->has_throttle |= text_equal(key, "ArrayTaskThrottle");
    update->array_throttle = number;
}

static void obey(struct sim *sim, uint32_t uid, const char *command)
{
    SCOPED_BUFFER(unquoted);
    for (; *command; command++)
        buffer_add(&unquoted, command, *command != '\'');
    size_t count;
    const char **words = text_split(&sim->arena, buffer_text(&unquoted), ' ', &count);
    if (text_equal(words[1], "release")) {
        assert_int_equal(hold(sim, uid, words[2], HOLD_NONE)->failures_count, 0);
        return;
    }
    struct job_spec spec = { 0 };
    uint32_t tags[8];
    struct job_update update = { .filter = named(sim, text_after(words[2], "JobId=")),
                                 .spec = &spec,
                                 .spec_fields = tags };
    for (size_t i = 3; i < count; i++) {
        size_t length = strcspn(words[i], "=");
        take_key(sim, arena_strndup(&sim->arena, words[i], length), words[i] + length + 1, &spec,
                 tags, &update);
    }
    const struct job_results *results = sim_ask(sim, uid, &job_update_type, &update);
    assert_int_equal(results->failures_count, 0);
}

static size_t count_waiting(struct sim *sim, uint32_t id)
{
    size_t count = 0;
    for (size_t i = 0; i < sim->core->slot_count; i++) {
        const struct run *run = sim->core->slots[i].run;
        if (run && run->state == JOB_STATE_PENDING &&
            (run->id == id || (run->member && sim_stored_job(sim, run->id)->array_job_id == id)))
            count += run->job_count;
    }
    return count;
}

/* Makes the nth change that the answer has. Returns its command, or NULL if there is none. */
static const char *follow(struct sim *sim, const struct why_answer *answer, uint32_t id, size_t nth)
{
    for (const struct why_line *line = answer->lines; line < answer->lines + answer->lines_count;
         line++) {
        if (line->kind != WHY_KIND_CHANGE || nth--)
            continue;
        size_t waiting = count_waiting(sim, id);
        const char *before = queue(sim);
        obey(sim, run_by_id(sim->core, id)->uid, line->command);
        if (count_waiting(sim, id) == waiting)
            sim_run_until(sim, sim->time + 1); /* backfill may rest for a moment */
        if (count_waiting(sim, id) == waiting)
            fail_msg("%s did not start it:\n%s\n%s", line->command, before, queue(sim));
        return line->command;
    }
    return NULL;
}

/* `change` is the end of the first suggestion's command; NULL if there must be none. */
static void check(struct sim *sim, uint32_t id, enum job_reason reason, const char *words,
                  const char *change)
{
    const struct why_answer *answer = ask_why(sim, run_by_id(sim->core, id)->uid, id);
    const char *text = text_of(sim, answer);
    assert_string_equal(answer->reason, wire_enum_label(&job_reason_enum, reason));
    assert_null(strstr(answer->lines->text, " waits (")); /* it has a headline of its own */
    assert_says(text, words);
    const char *command = follow(sim, answer, id, 0);
    if (change ? !command || !strstr(command, change) : command != NULL)
        fail_msg("expected %s in:\n%s", change ? change : "no change", text);
    was_explained[reason] = true;
}

#define CHECK(id, reason, words, change) check(sim, id, JOB_REASON_##reason, words, change)

static void shortages_are_named_with_their_nodes(void **state)
{
    SCOPED_SIM(sim, TWO_NODES);
    submit(sim, BOB, SPEC(.min_nodes = 2, .memory_per_node = 2950, .time_limit = 90));
    submit(sim, ALICE, SPEC(.memory_per_node = 2000, .time_limit = 10));
    assert_says(text_of(sim, ask_why(sim, ALICE, 2)),
                "It should start in 1 hour 30 minutes on n1.");
    CHECK(2, RESOURCES,
          "Memory is short on both nodes that could run it: it needs 2000M on one node, and the "
          "most that a node has free is 1050M.",
          "JobId=2 MinMemoryNode=1000");
    submit(sim, ALICE, SPEC(.cpus_per_task = 4, .memory_per_node = 10));
    CHECK(3, RESOURCES,
          "CPUs are short on both nodes that could run it: it needs 4 on one node, and the most "
          "that a node has free is 3.",
          "CPUsPerTask=3");
    submit(sim, ALICE, SPEC(.tasks = 6, .memory_per_node = 10));
    CHECK(4, RESOURCES, "it needs 6 in all, and 2 are free.", "NumTasks=2");
    submit(sim, ALICE, SPEC(.sharing = SHARING_EXCLUSIVE));
    CHECK(5, RESOURCES, "It needs 1 node to itself, and 2 of the 2 that could run it are in use.",
          NULL);
}

static void a_job_for_several_nodes_is_told_how_many_have_enough(void **state)
{
    SCOPED_SIM(sim, FOUR_NODES);
    submit(sim, BOB, SPEC(.min_nodes = 3, .memory_per_node = 3000));
    submit(sim, ALICE, SPEC(.min_nodes = 2, .cpus_per_task = 2, .memory_per_cpu = 1000));
    CHECK(2, RESOURCES,
          "Memory is short on 3 of the 4 nodes that could run it: it needs 2000M on each of 2 "
          "nodes, at 1000M a CPU, and only 1 has that much free.",
          "MinMemoryCPU=500");
    submit(sim, ALICE, SPEC(.min_nodes = 2, .memory_per_cpu = 1000, .sharing = SHARING_EXCLUSIVE));
    assert_null(strstr(text_of(sim, ask_why(sim, ALICE, 3)), "Memory is short"));
}

static void gpus_and_licenses_are_counted(void **state)
{
    SCOPED_SIM(sim, POLICY GPU_NODES PARTITION);
    submit(sim, BOB,
           SPEC(.min_nodes = 2, .gres = &(struct gres_request){ .per_node = "gpu:1" },
                .licenses = "a:2"));
    submit(sim, ALICE, SPEC(.gres = &(struct gres_request){ .per_node = "gpu:2" }));
    assert_says(text_of(sim, ask_why(sim, ALICE, 2)), "cannot be foreseen");
    CHECK(2, RESOURCES,
          "GPUs are short on both nodes that could run it: it needs 2 of gpu, and 2 are free, at "
          "most 1 on one node.",
          "Gres='gpu:1'");
    submit(sim, ALICE, SPEC(.licenses = "a"));
    CHECK(3, LICENSES, "It needs 1 of license a, and 2 of the 2 are in use.", NULL);
}

static void a_shorter_job_fits_before_the_one_that_is_ahead(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    submit(sim, BOB, SPEC(.tasks = 2, .time_limit = 60));
    submit(sim, BOB, SPEC(.tasks = 4, .time_limit = 60));
    submit(sim, ALICE, SPEC(.time_limit = 90));
    assert_says(text_of(sim, ask_why(sim, ALICE, 3)),
                "Job 2 of bob is ahead: it has the same priority, and came first.");
    CHECK(
        3, PRIORITY,
        "There is room now, but job 2 of bob needs it in 1 hour, and with a time limit of 1:30:00",
        "TimeLimit=59:00");
}

#define SHARED ONE_NODE MULTIFACTOR "PriorityWeightFairshare=1000\nPriorityWeightAge=10\n"

static void queue_behind_a_fair_share(struct sim *sim)
{
    put_sciences(sim);
    add_past_usage(sim, "alice", "physics", 100000, 0);
    submit(sim, BOB, SPEC(.tasks = 4, .time_limit = 60));
    submit(sim, ALICE, SPEC(.tasks = 4));
    submit(sim, BOB, SPEC(.tasks = 4, .account = "chemistry", .name = "secret"));
}

static void the_factor_that_puts_a_job_ahead_is_named(void **state)
{
    SCOPED_SIM(sim, SHARED);
    queue_behind_a_fair_share(sim);
    CHECK(2, PRIORITY,
          "Job 3 of bob is ahead: its priority is 750 against 250, mostly by fair share (750 "
          "points against 250).",
          NULL);
}

static void private_data_stays_hidden(void **state)
{
    SCOPED_SIM(sim, SHARED ENFORCED "PrivateData=jobs,usage,nodes\n");
    queue_behind_a_fair_share(sim);
    const char *text = text_of(sim, ask_why(sim, ALICE, 2));
    assert_says(text, "Another user's job is ahead: its priority is higher, mostly by fair share.");
    assert_null(strstr(text, "bob"));
    assert_null(strstr(text, "n1"));
    limit_association(sim, "physics", NULL, "GrpTRES=cpu=5");
    assert_says(text_of(sim, ask_why(sim, ALICE, 2)),
                "Account physics has GrpTRES=cpu=5, and the job counts as 4.");
    assert_says(text_of(sim, ask_why(sim, ROOT, 2)), "GrpTRES=cpu=5, with 4 used,");
    const struct why_query theirs = { .job = &(struct job_ref){ .id = 3 } };
    assert_int_equal(sim_refusal(sim, ALICE, &why_query_type, &theirs)->code, ERROR_CODE_JOB_ID);
    assert_int_equal(
        sim_refusal(sim, ALICE, &why_query_type, &(struct why_query){ .node = "n1" })->code,
        ERROR_CODE_DENIED);
}

static void holds_times_and_throttles(void **state)
{
    SCOPED_SIM(sim, FOUR_NODES "MaxBatchRequeue=1\nRequeueExit=3\n");
    submit(sim, ALICE, SPEC(.hold = HOLD_USER));
    assert_null(strstr(text_of(sim, ask_why(sim, BOB, 1)), "scontrol"));
    CHECK(1, HELD_USER, "until its owner releases it", "scontrol release 1");
    submit(sim, ALICE, SPEC(.begin = SIM_EPOCH + 7200));
    hold(sim, ROOT, "2", HOLD_ADMIN);
    CHECK(2, HELD_ADMIN,
          "Only an operator, or a coordinator of its account, may release it.\nIts begin time is "
          "in 2 hours.",
          NULL);
    hold(sim, ROOT, "2", HOLD_NONE);
    CHECK(2, BEGIN_TIME, "Its begin time is in 2 hours.", "StartTime=now");
    submit(sim, ALICE, SPEC(.command = "1", .wckey = "3"));
    submit(sim, ALICE, SPEC(.array = "1-9%2"));
    CHECK(4, ARRAY_TASK_LIMIT, "Its array may run 2 tasks at a time (%2), and runs 2.",
          "JobId=4 ArrayTaskThrottle=3");
    sim_run_until(sim, 1000);
    CHECK(3, MAX_REQUEUE, "more than MaxBatchRequeue=1 times", NULL);
}

static void dependencies_are_told_one_by_one(void **state)
{
    SCOPED_SIM(sim, FOUR_NODES);
    submit(sim, ALICE, SPEC(.command = "10", .wckey = "1", .name = "x"));
    submit(sim, ALICE, SPEC(.dependency = "afterany:1,singleton", .name = "x"));
    submit(sim, ALICE, SPEC(.dependency = "afterok:1"));
    CHECK(2, DEPENDENCY,
          "It waits for job 1 to end (afterany:1). That one is RUNNING.\nIt waits for its owner's "
          "earlier jobs named x",
          "Dependency=");
    sim_run_until(sim, 20);
    CHECK(3, DEPENDENCY_NEVER,
          "It needed job 1 to succeed (afterok:1), which can no longer happen. That one is FAILED.",
          "Dependency=");
}

static void a_partition_that_cannot_run_it_says_why(void **state)
{
    static const struct {
        const char *keys;
        enum job_reason reason;
        const char *words, *change;
    } examples[] = {
        { "State=DOWN", JOB_REASON_PARTITION_DOWN, "Partition own is DOWN", "Partition=main" },
        { "State=INACTIVE", JOB_REASON_PARTITION_INACTIVE, "Partition own is INACTIVE",
          "Partition=main" },
        { "MaxTime=50", JOB_REASON_PARTITION_TIME_LIMIT,
          "It asks for 1:00:00, and partition own has MaxTime=50:00.", "TimeLimit=50:00" },
        { "MaxNodes=2", JOB_REASON_PARTITION_NODE_LIMIT,
          "The job needs 3 nodes or more, and partition own has MaxNodes=2.", "Partition=main" },
        { "MaxMemPerNode=1500", JOB_REASON_MAX_MEMORY, "is 1500M (MaxMemPerNode).",
          "MinMemoryNode=1500" },
        { "Nodes=n1", JOB_REASON_PARTITION_CONFIG,
          "The job asks for 3 nodes, and partition own has 1.", "Partition=main" },
        { "DenyQos=normal", JOB_REASON_PARTITION_CONFIG, "Partition own is no longer open to",
          "Partition=main" },
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        SCOPED_SIM(sim, FOUR_NODES "PartitionName=own Nodes=ALL\n");
        submit(sim, ALICE,
               SPEC(.partition = "own", .min_nodes = 3, .memory_per_node = 2000, .time_limit = 60,
                    .begin = SIM_EPOCH + 5));
        sim_stop_controller(sim);
        sim_start_controller(sim,
                             arena_printf(&sim->arena, FOUR_NODES "PartitionName=own %s %s\n",
                                          text_after(examples[i].keys, "Nodes") ? "" : "Nodes=ALL",
                                          examples[i].keys));
        sim_run_until(sim, 10);
        check(sim, 1, examples[i].reason, examples[i].words, examples[i].change);
    }
}

static void a_feature_that_is_gone_and_a_node_that_is_out(void **state)
{
    SCOPED_SIM(sim, POLICY "NodeName=n[1-2] CPUs=4 RealMemory=4000 Features=old\n" PARTITION);
    submit(sim, ALICE, SPEC(.features = "old", .begin = SIM_EPOCH + 5));
    sim_stop_controller(sim);
    sim_start_controller(sim, TWO_NODES);
    sim_run_until(sim, 10);
    CHECK(1, BAD_CONSTRAINTS, "old", "Features=");
    sim_ask(sim, ROOT, &node_update_type,
            &(struct node_update){ .nodes = "n2", .action = NODE_ACTION_DRAIN, .reason = "fan" });
    submit(sim, ALICE, SPEC(.required_nodes = "n2"));
    CHECK(2, NODE_NOT_AVAILABLE, "It asks for n2 by name.\nNode n2 is DRAINED: fan.",
          "ReqNodeList=");
    submit(sim, ALICE, SPEC(.min_nodes = 2));
    CHECK(3, NODE_NOT_AVAILABLE,
          "It needs 2 nodes, and of the 2 that could run it, 1 is out of service: n2.",
          "NumNodes=1");
}

static void reserve(struct sim *sim, const char *users, uint32_t flags)
{
    const struct reservation keys = { .start = SIM_EPOCH + sim->time + 3600,
                                      .minutes = 60,
                                      .nodes = "ALL",
                                      .users = users,
                                      .flags = flags };
    const struct reservation_edit edits[] = {
        { .field = WIRE_TAG(reservation, start), .values = &keys },
        { .field = WIRE_TAG(reservation, minutes), .values = &keys },
        { .field = WIRE_TAG(reservation, nodes), .values = &keys },
        { .field = WIRE_TAG(reservation, users), .values = &keys },
        { .field = WIRE_TAG(reservation, flags), .values = &keys },
    };
    sim_ask(sim, ROOT, &reservation_change_type,
            &(struct reservation_change){ .kind = AMENDMENT_KIND_CREATE,
                                          .name = "r",
                                          .edits = edits,
                                          .edits_count = COUNT_OF(edits) - !flags });
}

static void reservations_are_named_with_their_times(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    reserve(sim, "bob", 0);
    submit(sim, ALICE, SPEC(.time_limit = 120));
    CHECK(1, NODES_RESERVED,
          "Reservation r begins in 1 hour, on nodes that the job could use. With a time limit of "
          "2:00:00",
          "TimeLimit=59:00");
    submit(sim, BOB, SPEC(.time_limit = 10, .reservation = "r"));
    CHECK(2, RESERVATION, "Reservation r begins in 1 hour.", "ReservationName=");
    submit(sim, BOB, SPEC(.time_limit = 10, .reservation = "r", .begin = SIM_EPOCH + 7300));
    sim_run_until(sim, 7400);
    CHECK(3, RESERVATION_DELETED, "Its reservation ended before it could start.",
          "scontrol release 3");
    reserve(sim, "root", RESERVATION_BIT(MAINT));
    submit(sim, ALICE, SPEC(.time_limit = 120));
    CHECK(4, MAINTENANCE, "begins in 1 hour for maintenance", "TimeLimit=59:00");
}

static void rights_that_were_withdrawn(void **state)
{
    SCOPED_SIM(sim, ONE_NODE "AccountingStorageEnforce=associations,qos\n");
    put_sciences(sim);
    put_qos(sim, (struct qos){ .name = "gold" }, 0);
    submit(sim, BOB, SPEC(.account = "chemistry", .command = "1"));
    submit(sim, ALICE, SPEC(.qos = "gold", .begin = SIM_EPOCH + 5));
    struct association row = *association_find(sim->core, "physics", "alice", NULL)->record;
    row.qos = (const char *[]){ "normal" };
    row.qos_count = 1;
    put_rows(sim, &(struct account_rows){ .associations = &row, .associations_count = 1 });
    sim_run_until(sim, 10);
    CHECK(2, INVALID_QOS, "User alice may no longer use QOS gold.", NULL);
    delete_user(sim, "bob", "chemistry");
    sim_ask(sim, BOB, &job_requeue_type, &(struct job_requeue){ .filter = named(sim, "1") });
    sim_run_until(sim, 500);
    CHECK(1, INVALID_ACCOUNT, "User bob may no longer use account chemistry.", NULL);
}

static void no_change_is_promised_where_the_site_schedules(void **state)
{
    SCOPED_SIM(sim, ONE_NODE "SchedulerType=sched/external\n");
    submit(sim, ALICE, SPEC(.time_limit = 10));
    CHECK(1, EXTERNAL_SCHEDULER, "a program of the site decides", NULL);
}

static void each_component_is_explained(void **state)
{
    SCOPED_SIM(sim, TWO_NODES);
    submit(sim, BOB, SPEC(.tasks = 4, .required_nodes = "n2", .time_limit = 10));
    struct job_submit request = submission(SPEC(.tasks = 1));
    request.components = SPEC(.required_nodes = "n2");
    request.components_count = 1;
    sim_ask(sim, ALICE, &job_submit_type, &request);
    CHECK(2, RESOURCES, "Component 1: CPUs are short on the one node that could run it", NULL);
}

static const char *ending_of(struct sim *sim, uint32_t id)
{
    struct story story = { .arena = &sim->arena, .now = SIM_EPOCH + sim->time };
    explain_ending(&story, sim_stored_job(sim, id), NULL, 0);
    const struct why_answer answer = story_finish(&story);
    return text_of(sim, &answer);
}

static void both_sides_of_a_preemption(void **state)
{
    SCOPED_SIM(sim,
               POLICY NODES("1") "PreemptType=preempt/partition_prio\nPreemptMode=SUSPEND,GANG\n"
                                 "PartitionName=main Nodes=ALL Default=YES "
                                 "PriorityTier=2\nPartitionName=pause Nodes=ALL\n"
                                 "PartitionName=spot Nodes=ALL PreemptMode=CANCEL GraceTime=120\n");
    submit(sim, BOB, SPEC(.partition = "spot", .tasks = 2));
    submit(sim, BOB, SPEC(.partition = "pause", .tasks = 2));
    submit(sim, ALICE, SPEC(.tasks = 4, .time_limit = 10));
    CHECK(3, RESOURCES, "It has preempted other jobs, and starts when they have left", NULL);
    assert_says(text_of(sim, ask_why(sim, BOB, 1)), "its grace time ends in 2 minutes.");
    sim_run_until(sim, 180);
    assert_says(ending_of(sim, 1), "was preempted 1 minute ago, after 2 minutes on n1.");
    assert_says(text_of(sim, ask_why(sim, BOB, 2)), "Another job has its CPUs");
    assert_says(text_of(sim, ask_why(sim, ALICE, 3)),
                "It had waited 2 minutes.\nIt reaches its time limit in 9 minutes.");
}

static void ends_that_take_time(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    submit(sim, ALICE, SPEC(.tasks = 4, .time_limit = 5));
    submit(sim, ALICE, SPEC(.time_limit = 5, .deadline = SIM_EPOCH + 400));
    submit(sim, ALICE, SPEC(.dependency = "afterok:1", .kill_on_invalid_dependency = CHOICE_YES));
    sim_run_until(sim, 360);
    assert_says(
        ending_of(sim, 1),
        "timed out 1 minute ago, after 5 minutes on n1.\nIt reached its time limit of 5:00.");
    assert_says(ending_of(sim, 2), "without having started.\nWith a time limit of 5:00 it could no "
                                   "longer end by its --deadline.");
    assert_says(ending_of(sim, 3), "Its dependency could never be met: afterok:1(failed).");
}

static void a_usage_threshold(void **state)
{
    SCOPED_SIM(sim, ONE_NODE ENFORCED MULTIFACTOR
               "PriorityFlags=NO_FAIR_TREE\nPriorityWeightFairshare=10\n");
    put_sciences(sim);
    limit_qos(sim, NORMAL(.usage_threshold = 0.5, .flags = FLAG(ENFORCE_USAGE_THRESHOLD)), "");
    add_past_usage(sim, "alice", "physics", 100, 0);
    submit(sim, ALICE, SPEC());
    CHECK(1, USAGE_THRESHOLD, "QOS normal has UsageThreshold=0.5, and its owner's fair share is",
          NULL);
}

/* Each job of the next test has so much, for ten minutes. No job has any energy. */
static const struct amount {
    const char *tres;
    unsigned count;
    const char *shown;
} amounts[] = {
    { "cpu", 2, "2" },      { "mem", 1000, "1000M" }, { "node", 1, "1" },   { "billing", 2, "2" },
    { "gres/gpu", 2, "2" }, { "license/a", 1, "1" },  { "energy", 0, "0" },
};

static void check_limit(const struct rule *rule, bool of_qos, const struct amount *amount)
{
    SCOPED_SIM(sim, POLICY GPU_NODES PARTITION "AccountingStorageEnforce=safe\n");
    put_sciences(sim);
    const struct job_spec *spec =
        SPEC(.cpus_per_task = 2, .memory_per_node = 1000, .time_limit = 10, .licenses = "a",
             .gres = &(struct gres_request){ .per_node = "gpu:2" }, .hold = HOLD_USER);
    submit(sim, ALICE, spec);
    submit(sim, ALICE, spec);
    hold(sim, ALICE, "1", HOLD_NONE);
    unsigned need = amount->count * (rule_is_timed(rule) ? 10 : 1);
    unsigned value = rule_is_on_tab(rule)             ? need
                     : rule->measure == MEASURE_LEAST ? need + 1
                                                      : need - 1;
    const char *kind = wire_enum_label(&limit_kind_enum, rule->kind);
    const char *tres = rule->is_on_tres ? arena_printf(&sim->arena, "%s=", amount->tres) : "";
    const char *limit = arena_printf(&sim->arena, "%s=%s%u", kind, tres, value);
    if (of_qos)
        limit_qos(sim, NORMAL(), limit);
    else
        limit_association(sim, "physics", NULL, limit);
    hold(sim, ALICE, "2", HOLD_NONE);

    const struct why_answer *answer = ask_why(sim, ALICE, 2);
    const char *line = answer->lines[1].text;
    enum job_reason reason = show(sim, 2)->reason;
    assert_says(answer->lines[0].text, "is held back by a limit");
    assert_says(
        line, arena_printf(&sim->arena, "%s has %s=%s%u", of_qos ? "QOS normal" : "Account physics",
                           of_qos && rule->name_in_qos ? rule->name_in_qos : kind, tres, value));
    if (rule_is_on_tab(rule) && rule->is_on_tres)
        assert_says(line, arena_printf(&sim->arena, ", with %s used,",
                                       rule_is_timed(rule) ? arena_printf(&sim->arena, "%u", need)
                                                           : amount->shown));
    else if (rule_is_on_tab(rule))
        assert_says(line, rule_is_timed(rule) ? ", with 10:00 used," : ", with 1 used,");
    else
        assert_says(text_of(sim, answer), "Waiting will not help");
    const char *command = follow(sim, answer, 2, 0);
    if (rule->measure == MEASURE_JOB_MINUTES)
        assert_says(command ? command : "", "JobId=2 ");
    was_explained[reason] = true;
}

static void every_limit_is_spelled_with_its_value_and_its_use(void **state)
{
    for (const struct rule *rule = limit_rules; rule < limit_rules + limit_rule_count; rule++) {
        for (size_t i = 0;
             rule->measure > MEASURE_ACCRUING && i < (rule->is_on_tres ? COUNT_OF(amounts) : 1);
             i++) {
            const struct amount *amount =
                rule->is_on_tres ? &amounts[i] : &(struct amount){ .count = 1 };
            if ((!amount->count && rule->measure != MEASURE_LEAST) ||
                (rule->measure == MEASURE_NODE && text_after(amount->tres, "license")))
                continue;
            check_limit(rule, true, amount);
            if (rule->of_association)
                check_limit(rule, false, amount);
        }
    }
}

static bool ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && text_equal(text + strlen(text) - strlen(end), end);
}

static bool is_never_that_of_a_pending_job(const struct wire_value *reason)
{
    static const char of_started_jobs[] = "none,non_zero_exit,time_limit,node_down,launch_failure,"
                                          "inactive_limit,out_of_memory,prolog,deadline";
    /* Limits on submission refuse a job, and no job asks for another TRES or for licenses by node.
     */
    return text_list_has(of_started_jobs, reason->name) || ends_with(reason->name, "_submit") ||
           (ends_with(reason->name, "_other") && reason->number != JOB_REASON_QOS_MIN_OTHER) ||
           ends_with(reason->name, "_node_license");
}

/* It follows the others. A new reason needs a headline in why/waiting.c, and a CHECK here. */
static void no_reason_is_without_a_test(void **state)
{
    for (size_t i = 0; i < job_reason_enum.value_count; i++) {
        const struct wire_value *reason = &job_reason_enum.values[i];
        assert_true(reason->number < COUNT_OF(was_explained));
        /* These take several controllers, and are in tests/e2e/test_why.py. */
        was_explained[reason->number] |=
            text_list_has("cluster_inactive,start_lock,other_clusters", reason->name);
        if (was_explained[reason->number] == is_never_that_of_a_pending_job(reason))
            fail_msg("the reason %s %s", reason->name,
                     was_explained[reason->number] ? "is that of a pending job" : "has no test");
    }
}

static void submit_at_random(struct sim *sim, uint64_t *seed)
{
    static const char *const partitions[] = { "main", "main", "short", "high", "main,short" };
    struct job_spec spec = { .kind = JOB_KIND_BATCH,
                             .partition = partitions[random_below(seed, COUNT_OF(partitions))],
                             .time_limit = random_below(seed, 8) ? 1 + random_below(seed, 100) : 0,
                             .memory_per_node = 100 * (uint64_t)random_below(seed, 40),
                             .licenses = random_below(seed, 8) ? NULL : "a",
                             .array = random_below(seed, 10) ? NULL : "1-3",
                             .nice = (int32_t)random_below(seed, 3),
                             .sharing =
                                 random_below(seed, 10) ? SHARING_DEFAULT : SHARING_EXCLUSIVE };
    if (random_below(seed, 2))
        spec.tasks = 1 + random_below(seed, 8);
    else
        spec.min_nodes = 1 + random_below(seed, 2), spec.cpus_per_task = 1 + random_below(seed, 4);
    const struct job_submit request = submission(&spec);
    sim_send(sim, random_below(seed, 2) ? ALICE : BOB, &job_submit_type, &request, 0);
}

static void in_a_busy_cluster_every_suggestion_works_and_asking_changes_nothing(void **state)
{
    static const char by_factors[] = MULTIFACTOR
        "PriorityWeightAge=100\nPriorityWeightJobSize=1000\nPriorityWeightFairshare=100\n";
    static const char *const variants[] = {
        "",
        "SchedulerType=sched/builtin\n",
        "SchedulerParameters=bf_max_job_test=3\n",
        ENFORCED,
        by_factors,
    };
    size_t followed = 0;
    for (uint64_t round = 0; round < 30; round++) {
        uint64_t seed = round;
        FREED char *conf =
            xasprintf(FOUR_NODES "Licenses=a:2\nPartitionName=short Nodes=n[3-4] MaxTime=30\n"
                                 "PartitionName=high Nodes=n[1-2] PriorityTier=2\n%s",
                      variants[round % COUNT_OF(variants)]);
        SCOPED_SIM(sim, conf);
        put_sciences(sim);
        limit_qos(sim, NORMAL(), "MaxTRESPerUser=cpu=9");
        reserve(sim, "root", round % 2 ? RESERVATION_BIT(MAINT) : 0);
        for (int step = 0; step < 40; step++) {
            submit_at_random(sim, &seed);
            sim_run_until(sim, sim->time + 1 + random_below(&seed, 400));
            const struct run *run =
                run_by_id(sim->core, sim->core->counters.next_job_id - 1 - random_below(&seed, 4));
            if (!run || run->state != JOB_STATE_PENDING)
                continue;
            uint32_t id = run->id;
            const char *before = queue(sim);
            const struct why_answer *answer = ask_why(sim, run->uid, id);
            assert_string_equal(queue(sim), before);
            if (answer->lines_count < 2 || answer->lines[1].kind > WHY_KIND_AHEAD ||
                strstr(text_of(sim, answer), "Nothing is in its way"))
                fail_msg("round %d has no cause:\n%s%s", (int)round, text_of(sim, answer), before);
            followed += follow(sim, answer, id, random_below(&seed, 3) == 0) != NULL;
        }
    }
    assert_true(followed > 100);
}

static void the_work_is_bounded_in_a_deep_queue(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    submit(sim, BOB, SPEC(.tasks = 3, .time_limit = 60));
    uint32_t last = 0;
    for (int i = 0; i < 2100; i++)
        last = submit(sim, ALICE, SPEC(.tasks = i ? 1 : 4, .time_limit = 120));
    sim_run_until(sim, 60);
    /* A shorter time would fit, but backfill does not look so far back among jobs of one shape. */
    const struct why_answer *answer = ask_why(sim, ALICE, last);
    assert_says(text_of(sim, answer), "At least 2000 jobs are ahead of it");
    assert_null(strstr(text_of(sim, answer), "now with a time limit"));
    assert_non_null(follow(sim, answer, last, 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shortages_are_named_with_their_nodes),
        cmocka_unit_test(a_job_for_several_nodes_is_told_how_many_have_enough),
        cmocka_unit_test(gpus_and_licenses_are_counted),
        cmocka_unit_test(a_shorter_job_fits_before_the_one_that_is_ahead),
        cmocka_unit_test(the_factor_that_puts_a_job_ahead_is_named),
        cmocka_unit_test(private_data_stays_hidden),
        cmocka_unit_test(holds_times_and_throttles),
        cmocka_unit_test(dependencies_are_told_one_by_one),
        cmocka_unit_test(a_partition_that_cannot_run_it_says_why),
        cmocka_unit_test(a_feature_that_is_gone_and_a_node_that_is_out),
        cmocka_unit_test(reservations_are_named_with_their_times),
        cmocka_unit_test(rights_that_were_withdrawn),
        cmocka_unit_test(no_change_is_promised_where_the_site_schedules),
        cmocka_unit_test(each_component_is_explained),
        cmocka_unit_test(both_sides_of_a_preemption),
        cmocka_unit_test(ends_that_take_time),
        cmocka_unit_test(a_usage_threshold),
        cmocka_unit_test(every_limit_is_spelled_with_its_value_and_its_use),
        cmocka_unit_test(no_reason_is_without_a_test),
        cmocka_unit_test(in_a_busy_cluster_every_suggestion_works_and_asking_changes_nothing),
        cmocka_unit_test(the_work_is_bounded_in_a_deep_queue),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
