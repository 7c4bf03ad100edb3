/* sacctmgr's edits against the core: what they change, who may make them, and what follows for
 * jobs. */
#include "cli/control/sacctmgr/specification.h"
#include "schemas/base/text.h"
#include "tests/unit/core/fixtures/clusters.h"
#include "tests/unit/core/fixtures/random.h"
#include "tests/unit/core/fixtures/sim.h"

#define ENFORCED ONE_NODE "AccountingStorageEnforce=associations,qos\n"
#define assert_has(text, part) assert_has_at(text, part, __LINE__)

static void assert_has_at(const char *text, const char *part, int line)
{
    if (!strstr(text, part))
        fail_msg("line %d: \"%s\" lacks \"%s\"", line, text, part);
}

static void open_edit(struct sim *sim, uint32_t uid, bool to_change, struct edit *edit)
{
    const struct accounts_state *state =
        sim_ask(sim, uid, &accounts_query_type, &(struct accounts_query){ .to_change = to_change });
    assert_int_equal(edit_open(edit, state, &(struct error){ 0 }), 0);
}

/* The simulator's users have no logins on this host. */
static struct accounts_change changes_of(struct edit *edit)
{
    struct accounts_change change = edit_changes(edit);
    for (size_t i = 0; i < change.rows->users_count; i++) {
        struct account_user *user = (struct account_user *)&change.rows->users[i];
        user->uid = text_equal(user->name, "alice") ? ALICE
                    : text_equal(user->name, "bob") ? BOB
                                                    : 0;
        user->has_uid = user->uid || text_equal(user->name, root_user);
    }
    return change;
}

static const char *outcome_of(struct sim *sim, uint32_t uid, const struct wire_type *type,
                              const void *body)
{
    const struct reply *reply = sim_reply(sim, sim_send(sim, uid, type, body, 0));
    return reply->type == &failure_type ? ((const struct failure *)reply->body)->message : "";
}

static struct words words_of(struct sim *sim, const char *line, enum entity *entity)
{
    static const struct {
        const char *name;
        enum entity entity;
    } names[] = {
        { "account", ENTITY_ACCOUNT },         { "user", ENTITY_USER },
        { "assoc", ENTITY_ASSOCIATION },       { "qos", ENTITY_QOS },
        { "cluster", ENTITY_CLUSTER },         { "wckey", ENTITY_WCKEY },
        { "coordinator", ENTITY_COORDINATOR },
    };
    struct words words;
    words.items = text_split(&sim->arena, line, ' ', &words.count);
    const char *word = words_take(&words);
    *entity = ENTITY_ACCOUNT;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_equal(names[i].name, word))
            *entity = names[i].entity;
    return words;
}

/* Returns why it was refused, or the empty text. */
static const char *try_command(struct sim *sim, uint32_t uid, const char *line)
{
    SCOPED_EDIT(edit);
    struct error error;
    enum entity entity;
    open_edit(sim, uid, true, &edit);
    struct words words = words_of(sim, strchr(line, ' '), &entity);
    edit_verb *verb = line[0] == 'a' ? edit_add : line[0] == 'm' ? edit_modify : edit_delete;
    if (verb(&edit, entity, words, &error) < 0)
        return arena_strdup(&sim->arena, error.message);
    struct accounts_change change = changes_of(&edit);
    return outcome_of(sim, uid, &accounts_change_type, &change);
}

static const char *try_load(struct sim *sim, const char *text, bool clean)
{
    SCOPED_EDIT(edit);
    struct error error;
    open_edit(sim, ROOT, true, &edit);
    if (edit_load(&edit, text, edit.state->cluster, clean, &error) < 0)
        return arena_strdup(&sim->arena, error.message);
    struct accounts_change change = changes_of(&edit);
    return outcome_of(sim, ROOT, &accounts_change_type, &change);
}

#define AS(uid, line) assert_string_equal(try_command(sim, uid, line), "")
#define DO(line) AS(ROOT, line)
#define REFUSED(uid, line, why) assert_has(try_command(sim, uid, line), why)

/* The rows, with bars between their fields and spaces between them. */
static const char *list_as(struct sim *sim, uint32_t uid, const char *line, const char *fields)
{
    SCOPED_EDIT(edit);
    SCOPED_BUFFER(text);
    SCOPED_BUFFER(cell);
    enum entity entity;
    struct specification given;
    open_edit(sim, uid, false, &edit);
    struct words words = words_of(sim, line, &entity);
    assert_int_equal(
        specification_read(&edit, entity, TO_CHOOSE, words, &given, &(struct error){ 0 }), 0);
    struct subjects chosen = choose_subjects(&edit, &given);
    const char **names = text_split(&sim->arena, fields, ',', &(size_t){ 0 });
    for (size_t row = 0; row < chosen.count; row++)
        for (size_t i = 0; names[i]; i++)
            buffer_printf(
                &text, "%s%s",
                i     ? "|"
                : row ? " "
                      : "",
                attribute_text(&chosen.items[row], attribute_find(entity, names[i]), &cell));
    return arena_strdup(&sim->arena, buffer_text(&text));
}

#define LISTS(line, fields, expected) \
    assert_string_equal(list_as(sim, ROOT, line, fields), expected)

static const char *dump(struct sim *sim)
{
    SCOPED_EDIT(edit);
    SCOPED_BUFFER(text);
    open_edit(sim, ROOT, false, &edit);
    edit_dump(&edit, &text);
    return arena_strdup(&sim->arena, buffer_text(&text));
}

static void add_faculty(struct sim *sim)
{
    DO("add account science,arts");
    DO("add account physics parent=science");
    DO("add user alice account=science");
    DO("add user bob account=physics,arts");
}

static void accounts_are_enforced_and_survive_a_restart(void **state)
{
    SCOPED_SIM(sim, ENFORCED);
    assert_int_equal(refusal(sim, ALICE, SPEC())->code, ERROR_CODE_ACCOUNT);
    add_faculty(sim);
    sim_restart_controller(sim);
    LISTS("assoc", "account,user",
          "root| root|root arts| arts|bob science| science|alice physics| physics|bob");
    assert_string_equal(show(sim, submit(sim, BOB, SPEC()))->spec->account, "physics");
    assert_int_equal(refusal(sim, ALICE, SPEC(.account = "physics"))->code, ERROR_CODE_ACCOUNT);
    DO("add qos high");
    assert_int_equal(refusal(sim, ALICE, SPEC(.qos = "high"))->code, ERROR_CODE_QOS);
    DO("modify account science set qos+=high defaultqos=high");
    assert_string_equal(show(sim, submit(sim, ALICE, SPEC()))->spec->qos, "high");
}

static void wckeys_are_enforced(void **state)
{
    SCOPED_SIM(sim, ONE_NODE "AccountingStorageEnforce=wckeys\n");
    add_faculty(sim);
    assert_int_equal(refusal(sim, ALICE, SPEC(.hold = HOLD_USER))->code, ERROR_CODE_WCKEY);
    DO("add user alice wckey=red,blue");
    uint32_t id = submit(sim, ALICE, SPEC(.hold = HOLD_USER));
    assert_string_equal(show(sim, id)->spec->wckey, "*red");
    assert_int_equal(refusal(sim, ALICE, SPEC(.wckey = "green"))->code, ERROR_CODE_WCKEY);
    assert_int_equal(
        update(sim, ALICE, "1", WIRE_TAG(job_spec, wckey), SPEC(.wckey = "green"))->changed, 0);
    assert_int_equal(
        update(sim, ALICE, "1", WIRE_TAG(job_spec, wckey), SPEC(.wckey = "blue"))->changed, 1);
    DO("delete wckey red");
    LISTS("user alice", "wckeys,defaultwckey", "blue|");
}

static void limits_and_qos_are_inherited(void **state)
{
    SCOPED_SIM(sim, ENFORCED);
    add_faculty(sim);
    DO("add qos fast,slow");
    DO("modify account science set maxjobs=7 grpjobs=9 maxtres=cpu=3 qos=slow");
    DO("modify account physics set qos+=fast maxtres=mem=2G maxwall=90");
    const char *fields = "maxjobs,grpjobs,maxtres,maxwall,qos";
    LISTS("assoc user=bob account=physics", fields, "7||cpu=3,mem=2G|01:30:00|fast,slow");
    LISTS("assoc user= account=physics woplimits", fields, "||mem=2G|01:30:00|+fast");
    LISTS("assoc maxwall=90", "account,user", "physics| physics|bob");
    DO("modify account science set maxjobs=-1 maxtres=cpu=-1");
    DO("modify user bob set qos=fast where account=physics");
    DO("modify user bob set qos-=fast where account=physics");
    LISTS("assoc user=bob account=physics", fields, "||mem=2G|01:30:00|slow");
    DO("add qos normal maxjobsperuser=4");
    LISTS("qos normal", "maxjobspu", "4");
}

static void a_refused_change_changes_nothing(void **state)
{
    SCOPED_SIM(sim, ENFORCED);
    add_faculty(sim);
    DO("add qos fast,slow");
    DO("modify qos fast set preempt=slow");
    DO("modify user alice set defaultqos=normal");
    const char *before = dump(sim);
    REFUSED(ROOT, "add user carol account=arts,nowhere", "nowhere doesn't exist");
    REFUSED(ROOT, "add account good,b|d", "cannot name an account");
    REFUSED(ROOT, "modify account science set fairshare=3 parent=physics", "beneath itself");
    REFUSED(ROOT, "modify account arts set fairshare=3 maxjobs=many", "MaxJobs");
    REFUSED(ROOT, "modify account arts set grptres=wands=1", "no TRES known");
    REFUSED(ROOT, "modify account arts set adminlevel=admin", "modify user");
    REFUSED(ROOT, "modify user alice,bob set defaultaccount=science", "default account");
    REFUSED(ROOT, "modify user alice set qos=fast", "default qos");
    REFUSED(ROOT, "modify user alice set newname=bob", "exists");
    REFUSED(ROOT, "modify qos slow set preempt=fast", "loop");
    REFUSED(ROOT, "modify qos slow set usagefactor=nan", "factors");
    REFUSED(ROOT, "delete account root", "root account");
    REFUSED(ROOT, "delete user", "No conditions");
    assert_string_equal(dump(sim), before);
}

static void a_change_that_was_overtaken_is_refused(void **state)
{
    SCOPED_SIM(sim, ENFORCED);
    SCOPED_EDIT(edit);
    open_edit(sim, ROOT, true, &edit);
    ensure_account(&edit, "late", root_account);
    DO("add account early");
    struct accounts_change change = changes_of(&edit);
    assert_int_equal(sim_refusal(sim, ROOT, &accounts_change_type, &change)->code,
                     ERROR_CODE_STALE);
}

static void what_has_jobs_is_not_deleted(void **state)
{
    SCOPED_SIM(sim, ENFORCED);
    add_faculty(sim);
    DO("add qos fast");
    DO("modify user bob set qos=fast");
    submit(sim, BOB, SPEC());
    sim_restart_controller(sim);
    REFUSED(ROOT, "delete account arts,science", "Job(s) active");
    REFUSED(ROOT, "delete user bob", "Job(s) active");
    REFUSED(ROOT, "delete qos fast", "Job(s) active");
    assert_has(try_load(sim, "Cluster - x\n", true), "Job(s) active");
    assert_string_equal(try_load(sim, dump(sim), true), "");
    const char *id = list_as(sim, ROOT, "assoc account=physics user=bob", "id");
    cancel(sim, BOB, "1");
    sim_settle(sim);
    DO("delete account science");
    LISTS("user", "user,defaultaccount,account", "root|root|root bob||arts alice||");
    DO("add account physics");
    DO("add user bob account=physics");
    LISTS("assoc account=physics user=bob", "id", id);
    DO("delete user bob");
    LISTS("user bob", "user", "");
}

static void a_coordinator_manages_what_lies_beneath(void **state)
{
    SCOPED_SIM(sim, ENFORCED);
    add_faculty(sim);
    DO("add qos fast");
    DO("modify account science set maxjobs=5");
    REFUSED(ALICE, "add account optics parent=science", "operator");
    DO("add coordinator names=alice account=science");
    AS(ALICE, "add account optics parent=physics");
    AS(ALICE, "add user carol,bob account=optics maxjobs=2");
    AS(ALICE, "add coordinator names=carol account=optics");
    REFUSED(ALICE, "modify user bob set maxjobs=6 where account=optics", "may not raise");
    REFUSED(ALICE, "modify user bob set qos+=fast where account=optics", "may not grant");
    REFUSED(ALICE, "modify user bob set maxjobs=1", "not arts");
    REFUSED(ALICE, "modify account science set fairshare=99", "not science");
    REFUSED(ALICE, "modify account arts set parent=science", "not arts");
    REFUSED(ALICE, "modify account optics set parent=root", "not optics");
    REFUSED(ALICE, "add coordinator names=alice account=arts", "operator");
    REFUSED(ALICE, "modify user alice set adminlevel=operator", "administrator");
    REFUSED(ALICE, "modify user bob set rawusage=0 where account=optics", "operator");
    REFUSED(ALICE, "delete user bob", "operator");
    AS(ALICE, "delete user carol");
    AS(BOB, "modify user bob set defaultaccount=arts");
    REFUSED(BOB, "modify user bob set maxjobs=9", "coordinator");
    sim->via_node = "n1";
    REFUSED(ALICE, "add account lasers parent=physics", "login host");
}

static void a_coordinator_manages_the_jobs_of_their_accounts(void **state)
{
    SCOPED_SIM(sim, ENFORCED);
    add_faculty(sim);
    submit(sim, BOB, SPEC());
    submit(sim, BOB, SPEC(.hold = HOLD_USER));
    submit(sim, BOB, SPEC(.account = "arts", .hold = HOLD_USER));
    sim_settle(sim);
    struct job_suspend suspend = { .filter = named(sim, "1") };
    assert_int_equal(cancel(sim, ALICE, "1,2,3")->changed, 0);
    assert_int_equal(sim_refusal(sim, BOB, &job_suspend_type, &suspend)->code, ERROR_CODE_DENIED);
    DO("add coordinator names=alice account=science");
    DO("add coordinator names=bob account=arts");
    assert_int_equal(
        ((const struct job_results *)sim_ask(sim, BOB, &job_suspend_type, &suspend))->changed, 0);
    assert_int_equal(
        ((const struct job_results *)sim_ask(sim, ALICE, &job_suspend_type, &suspend))->changed, 1);
    assert_int_equal(hold(sim, ALICE, "2", HOLD_ADMIN)->changed, 1);
    assert_int_equal(hold(sim, BOB, "2", HOLD_NONE)->changed, 0);
    assert_int_equal(
        update(sim, ALICE, "2", WIRE_TAG(job_spec, output), SPEC(.output = "/home/bob/.profile"))
            ->changed,
        0);
    assert_int_equal(sim_refusal(sim, ALICE, &step_create_type,
                                 &(struct step_create){ .job_id = 1, .step = STEP() })
                         ->code,
                     ERROR_CODE_DENIED);
    assert_int_equal(cancel(sim, ALICE, "1,2,3")->changed, 2);
    assert_int_equal(show(sim, 3)->state, JOB_STATE_PENDING);
}

static unsigned roles_of(struct sim *sim, uint32_t uid, struct host host)
{
    struct sender sender =
        sender_behind(&host, &(struct envelope){ .vouched = true, .uid = uid }, ROOT);
    core_grant(sim->core, &sender);
    return sender.roles & (ROLE_OPERATOR | ROLE_ADMIN);
}

static void admin_levels_give_rights_on_login_hosts(void **state)
{
    SCOPED_SIM(sim, ENFORCED);
    add_faculty(sim);
    submit(sim, BOB, SPEC(.hold = HOLD_USER));
    DO("modify user alice set adminlevel=operator");
    sim_restart_controller(sim);
    assert_int_equal(roles_of(sim, ALICE, (struct host){ .login = true }), ROLE_OPERATOR);
    assert_int_equal(roles_of(sim, ALICE, (struct host){ .node = true }), 0);
    AS(ALICE, "add account music");
    AS(ALICE, "modify user bob set maxjobs=99");
    REFUSED(ALICE, "add qos mine", "administrator");
    REFUSED(ALICE, "modify user bob set adminlevel=operator", "administrator");
    REFUSED(ALICE, "modify user root set newname=mallory", "administrator");
    assert_int_equal(cancel(sim, ALICE, "1")->changed, 1);
    DO("modify user alice set adminlevel=admin");
    assert_int_equal(roles_of(sim, ALICE, (struct host){ .login = true }),
                     ROLE_OPERATOR | ROLE_ADMIN);
    AS(ALICE, "add qos mine");
    DO("delete user alice");
    assert_int_equal(roles_of(sim, ALICE, (struct host){ .login = true }), 0);
}

static size_t jobs_seen_by(struct sim *sim, uint32_t uid)
{
    return ((const struct job_page *)sim_ask(sim, uid, &job_query_type, &(struct job_query){ 0 }))
        ->jobs_count;
}

static size_t shares_seen_by(struct sim *sim, uint32_t uid)
{
    return ((const struct share_page *)sim_ask(sim, uid, &share_query_type,
                                               &(struct share_query){ .only_users = true }))
        ->rows_count;
}

static void private_data_hides_what_is_another_s(void **state)
{
    SCOPED_SIM(sim, ENFORCED "PrivateData=jobs,users,accounts,usage,nodes,partitions\n");
    add_faculty(sim);
    submit(sim, BOB, SPEC(.hold = HOLD_USER));
    submit(sim, BOB, SPEC(.account = "arts", .hold = HOLD_USER));
    assert_int_equal(jobs_seen_by(sim, ALICE), 0);
    assert_int_equal(jobs_seen_by(sim, BOB), 2);
    assert_int_equal(shares_seen_by(sim, ALICE), 1);
    assert_string_equal(list_as(sim, ALICE, "assoc", "account,user"),
                        "root| science| science|alice");
    assert_string_equal(list_as(sim, ALICE, "user", "user"), "alice");
    assert_has(outcome_of(sim, ALICE, &job_await_type, &(struct job_await){ .job_id = 1 }),
               "another user");
    assert_has(outcome_of(sim, ALICE, &node_query_type, &(struct node_query){ 0 }), "PrivateData");
    assert_has(outcome_of(sim, ALICE, &accounts_query_type,
                          &(struct accounts_query){ .transactions = true }),
               "PrivateData");
    const struct node_page *page =
        sim_ask(sim, ALICE, &node_query_type,
                &(struct node_query){ .partitions_only = true, .hidden = true });
    assert_int_equal(page->partitions_count, 0);

    DO("add coordinator names=alice account=physics");
    assert_int_equal(jobs_seen_by(sim, ALICE), 1);
    assert_int_equal(shares_seen_by(sim, ALICE), 2);
    AS(ALICE, "add user carol account=physics");
    DO("modify user alice set adminlevel=operator");
    assert_int_equal(jobs_seen_by(sim, ALICE), 2);
    assert_string_equal(outcome_of(sim, ALICE, &node_query_type, &(struct node_query){ 0 }), "");
}

static void slurm_s_dumps_are_loaded(void **state)
{
    SCOPED_SIM(sim, ENFORCED "AccountingStorageTRES=gres/gpu,gres/gpu:a100\n");
    assert_string_equal(
        try_load(sim,
                 "# A comment\r\n"
                 "Cluster - 'tux':Fairshare=1:MaxSubmitJobs=100:QOS='normal'\r\n"
                 "Parent - root\n"
                 "User - 'root':DefaultAccount='root':AdminLevel='Administrator':Fairshare=1\n"
                 "Account - 'cs':Description='o'neil: #1 "
                 "lab':Organization=\"LC\":GrpTRES=cpu=8,gres/"
                 "gpu:a100=2,mem=1500M:MaxWallDurationPerJob=40:QOS='+fast' # why\n"
                 "Parent - 'cs'\n"
                 "User - "
                 "'alice':Partition='p':DefaultAccount='cs':DefaultWCKey='k2':WCKeys='k1,k2':"
                 "Coordinator='cs':Fairshare=2147483647:GrpWall=1:30:00:QOS-=normal\n",
                 false),
        "");
    LISTS("account cs user=", "descr,org,grptres,maxwall,qos",
          "o'neil: #1 lab|lc|cpu=8,gres/gpu:a100=2,mem=1500M|00:40:00|fast,normal");
    LISTS("user alice", "partition,defaultwckey,wckeys,coord,share,grpwall,maxsubmit,qos",
          "p|k2|k1,k2|cs|parent|01:30:00|100|fast");

    const char *before = dump(sim);
    assert_has(try_load(sim, "Cluster - x\nAccount - new\n\nParent - nowhere\n", false),
               "line 4: account nowhere");
    assert_has(try_load(sim, "Cluster - x\nAccount - new:Colour=red\n", false),
               "line 2: Unknown option");
    assert_has(try_load(sim, "Cluster - x\nAccount - 'new\n", false), "line 2: it lacks a closing");
    assert_has(try_load(sim, "Account - new\n", false), "line 1");
    assert_string_equal(dump(sim), before);
}

static const char *random_name(struct sim *sim, const char *stem, uint64_t *seed)
{
    static const char *const endings[] = { "", "1", "'", "'';--", "\":#", "':x=", "\\", "é", "%s" };
    return arena_printf(&sim->arena, "%s%s", stem, endings[random_below(seed, COUNT_OF(endings))]);
}

static void make_random_change(struct sim *sim, uint64_t *seed)
{
    static const char *const commands[] = {
        "add account %1$s",
        "add account %1$s parent=%2$s description=%3$s",
        "add user %3$s account=%1$s",
        "add user %3$s account=%2$s partition=%1$s maxwall=1-0",
        "add user %3$s wckey=%2$s",
        "add qos %4$s flags=nodecay gracetime=7 usagefactor=0.25",
        "add coordinator names=%3$s account=%1$s",
        "modify account %1$s set parent=%2$s",
        "modify account %1$s set qos+=%4$s grptres=cpu=3,mem=1500",
        "modify user %3$s set qos=%4$s defaultqos=%4$s fairshare=parent",
        "modify user %3$s set qos-=normal adminlevel=operator",
        "modify qos %4$s set preempt+=normal preemptmode=suspend,gang maxtrespu=node=2",
        "delete account %1$s",
        "delete user %3$s account=%1$s",
        "delete qos %4$s",
    };
    SCOPED_BUFFER(line);
    const char *names[] = { random_name(sim, "a", seed), random_name(sim, "a", seed),
                            random_name(sim, "u", seed), random_name(sim, "q", seed) };
    for (const char *at = commands[random_below(seed, COUNT_OF(commands))]; *at;
         at += *at == '%' ? 4 : 1)
        if (*at == '%')
            buffer_add_text(&line, names[at[1] - '1']);
        else
            buffer_add_char(&line, *at);
    const char *before = dump(sim);
    if (*try_command(sim, ROOT, buffer_text(&line)))
        assert_string_equal(dump(sim), before);
}

static void any_accounts_come_back_from_their_dump(void **state)
{
    for (uint64_t round = 1; round <= 12; round++) {
        SCOPED_SIM(sim, ENFORCED);
        SCOPED_SIM(other, ENFORCED);
        uint64_t seed = round;
        for (int i = 0; i < 120; i++)
            make_random_change(sim, &seed);
        const char *text = dump(sim);
        assert_has(text, "\nAccount - ");
        sim_restart_controller(sim);
        assert_string_equal(dump(sim), text);
        assert_string_equal(try_load(other, text, false), "");
        assert_string_equal(dump(other), text);
    }
}

static void changes_are_remembered(void **state)
{
    SCOPED_SIM(sim, ENFORCED);
    DO("add account arts");
    DO("delete account arts");
    sim_restart_controller(sim);
    const struct accounts_state *all =
        sim_ask(sim, BOB, &accounts_query_type, &(struct accounts_query){ .transactions = true });
    SCOPED_BUFFER(text);
    for (const struct transaction *each = all->transactions;
         each < all->transactions + all->transactions_count; each++)
        buffer_printf(&text, "%s %s %s; ", each->actor, each->action, each->where);
    assert_string_equal(buffer_text(&text),
                        "root Add Accounts arts; root Add Associations arts; root Remove Accounts "
                        "arts; root Remove Associations arts; ");
}

static void a_standby_refuses_a_job_that_comes_before_its_qos(void **state)
{
    SCOPED_SIM(sim, ONE_NODE);
    submit(sim, ALICE, SPEC(.hold = HOLD_USER));
    sim_add_standby(sim);
    struct job job = *sim_stored_job(sim, 1);
    assert_true(core_follow(sim->standby, TABLE_JOBS, job.serial, &job));
    job.qos_id++;
    assert_false(core_follow(sim->standby, TABLE_JOBS, job.serial, &job));
}

static void a_job_waits_while_its_owner_lacks_its_qos(void **state)
{
    SCOPED_SIM(sim, ENFORCED);
    add_faculty(sim);
    DO("add qos high");
    DO("modify user alice set qos+=high");
    submit(sim, ALICE, SPEC(.qos = "high", .tasks = 4));
    submit(sim, ALICE, SPEC(.qos = "high"));
    submit(sim, BOB, SPEC());
    assert_int_equal(update(sim, ROOT, "3", WIRE_TAG(job_spec, qos), SPEC(.qos = "high"))->changed,
                     1);
    DO("modify user alice set qos-=high");
    update(sim, ROOT, "2", WIRE_TAG(job_spec, time_limit), SPEC(.time_limit = 5));
    assert_string_equal(queue(sim), "1 R n1; 2 PD InvalidQOS; 3 PD Resources");
    sim_restart_controller(sim);
    cancel(sim, ALICE, "1");
    assert_string_equal(queue(sim), "2 PD InvalidQOS; 3 R n1");
    DO("modify user alice set qos+=high");
    assert_string_equal(queue(sim), "2 R n1; 3 R n1");
}

static void a_requeued_job_needs_its_association(void **state)
{
    SCOPED_SIM(sim, ENFORCED);
    add_faculty(sim);
    submit(sim, ALICE, SPEC());
    cancel(sim, ALICE, "1");
    DO("delete user alice");
    assert_int_equal(requeue(sim, "1", false)->changed, 1);
    sim_run_until(sim, 10);
    assert_string_equal(queue(sim), "1 PD InvalidAccount");
    DO("add user alice account=science");
    assert_string_equal(queue(sim), "1 R n1");
}

static void a_job_waits_while_its_partition_is_closed_to_it(void **state)
{
#define WITH(keys) POLICY NODES("1") "PartitionName=main Nodes=ALL Default=YES " keys "\n"
    SCOPED_SIM(sim, WITH("State=DOWN"));
    add_faculty(sim);
    submit(sim, ALICE, SPEC());
    submit(sim, BOB, SPEC());
    sim_stop_controller(sim);
    sim_start_controller(sim, WITH("DenyQos=normal"));
    assert_string_equal(queue(sim), "1 PD PartitionConfig; 2 PD PartitionConfig");
    sim_stop_controller(sim);
    sim_start_controller(sim, WITH("AllowAccounts=physics"));
    assert_string_equal(queue(sim), "1 PD PartitionConfig; 2 R n1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(accounts_are_enforced_and_survive_a_restart),
        cmocka_unit_test(wckeys_are_enforced),
        cmocka_unit_test(limits_and_qos_are_inherited),
        cmocka_unit_test(a_refused_change_changes_nothing),
        cmocka_unit_test(a_change_that_was_overtaken_is_refused),
        cmocka_unit_test(what_has_jobs_is_not_deleted),
        cmocka_unit_test(a_coordinator_manages_what_lies_beneath),
        cmocka_unit_test(a_coordinator_manages_the_jobs_of_their_accounts),
        cmocka_unit_test(admin_levels_give_rights_on_login_hosts),
        cmocka_unit_test(private_data_hides_what_is_another_s),
        cmocka_unit_test(slurm_s_dumps_are_loaded),
        cmocka_unit_test(any_accounts_come_back_from_their_dump),
        cmocka_unit_test(changes_are_remembered),
        cmocka_unit_test(a_standby_refuses_a_job_that_comes_before_its_qos),
        cmocka_unit_test(a_job_waits_while_its_owner_lacks_its_qos),
        cmocka_unit_test(a_requeued_job_needs_its_association),
        cmocka_unit_test(a_job_waits_while_its_partition_is_closed_to_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
