/* Several cores, whose news of federations are delayed and lost. */
#include "controller/core/membership/membership.h"
#include "schemas/base/text.h"
#include "tests/unit/core/fixtures/random.h"
#include "tests/unit/core/fixtures/sim.h"

enum { MOST_SITES = MAX_MEMBERS + 1 };

struct site {
    struct world *world;
    const char *name;
    struct settings *settings;
    struct core *core;
    struct buffer chart; /* as stored */
    int side;            /* of a split */
};

struct letter {
    struct site *from, *to;
    struct buffer body;
};

struct world {
    struct site sites[MOST_SITES];
    size_t count;
    struct letter *letters;
    size_t letter_count, delivered;
    int64_t time_us;
    uint32_t loss_percent;
    uint64_t random;
    bool is_trusting;
    const char *refusal;
    struct arena arena;
};

#define FOR_EACH_SITE(each, world) \
    for (struct site *each = (world)->sites; each < (world)->sites + (world)->count; each++)

static struct instant now(const struct world *world)
{
    return (struct instant){ SIM_MICROSECONDS(SIM_EPOCH) + world->time_us, world->time_us, 0 };
}

static void put(void *context, enum table table, uint64_t key, const void *record)
{
    struct site *site = context;
    if (table != TABLE_CHART)
        return;
    site->chart.size = 0;
    wire_encode(&chart_type, record, &site->chart);
}

static void reply(void *context, const struct asker *asker, const struct reply *reply)
{
    struct world *world = ((struct site *)context)->world;
    if (reply->type == &failure_type)
        world->refusal =
            arena_strdup(&world->arena, ((const struct failure *)reply->body)->message);
}

static void tell(void *context, const char *cluster, const struct wire_type *type, const void *body)
{
    struct letter letter = { .from = context };
    struct world *world = letter.from->world;
    FOR_EACH_SITE (site, world)
        if (type == &chart_news_type && text_equal(site->name, cluster)) {
            letter.to = site;
            wire_encode(type, body, &letter.body);
            APPEND(world->letters, world->letter_count, letter);
        }
}

static void pass_over_erasure(void *context, enum table table, uint64_t key)
{
}

static void pass_over_event(void *context, const struct event *event)
{
}

static void pass_over_line(void *context, const char *line)
{
}

static void start(struct site *site)
{
    struct world *world = site->world;
    struct signing_key key;
    signing_key_derive((const uint8_t[KEY_SIZE]){ 1 }, &key);
    core_destroy(&site->core);
    site->core =
        core_new(site->settings, &key, ROOT,
                 &(struct effects){ site, put, pass_over_erasure, .event = pass_over_event,
                                    .reply = reply, .log = pass_over_line, .tell_cluster = tell });
    FOR_EACH_SITE (other, world)
        if (other != site)
            core_apply(site->core, TABLE_LINKS, (uint64_t)(other - world->sites),
                       &(struct cluster_link){ .name = other->name });
    struct chart chart;
    if (site->chart.size) {
        assert_int_equal(wire_decode(&chart_type, buffer_bytes(&site->chart), &world->arena, &chart,
                                     &(struct error){ 0 }),
                         0);
        core_apply(site->core, TABLE_CHART, 0, &chart);
    }
    core_start(site->core, now(world));
}

static void connect_both_ways(struct site *site)
{
    FOR_EACH_SITE (other, site->world)
        if (other != site) {
            bool is_up = other->side == site->side;
            core_link_changed(site->core, now(site->world), other->name, is_up);
            core_link_changed(other->core, now(site->world), site->name, is_up);
        }
}

/* The sites are named s0, s1 and so on. Each is on a side of its own. */
static struct world *world_new(size_t count, uint64_t seed)
{
    struct world *world = xcalloc(1, sizeof *world);
    *world = (struct world){ .count = count, .random = seed, .is_trusting = true };
    for (size_t i = 0; i < count; i++) {
        const char *name = arena_printf(&world->arena, "s%zu", i);
        const char *conf = arena_printf(
            &world->arena, "ClusterName=%s\nNodeName=n1\nPartitionName=p Nodes=n1\n", name);
        world->sites[i] =
            (struct site){ world, name, settings_parse(conf, "slurm.conf", &(struct error){ 0 }),
                           .side = (int)i + 1 };
    }
    FOR_EACH_SITE (site, world)
        start(site);
    return world;
}

static void world_destroy(struct world **pointer)
{
    struct world *world = *pointer;
    FOR_EACH_SITE (site, world) {
        core_destroy(&site->core);
        settings_destroy(&site->settings);
        buffer_release(&site->chart);
    }
    while (world->delivered < world->letter_count)
        buffer_release(&world->letters[world->delivered++].body);
    free(world->letters);
    arena_release(&world->arena);
    free(world);
}

#define SCOPED_WORLD(name, ...) OWNED(world_destroy) struct world *name = world_new(__VA_ARGS__)

static void deliver(struct world *world, size_t most)
{
    for (; most && world->delivered < world->letter_count; most--) {
        struct letter letter = world->letters[world->delivered++];
        SCOPED_ARENA(arena);
        struct chart_news news;
        assert_int_equal(wire_decode(&chart_news_type, buffer_bytes(&letter.body), &arena, &news,
                                     &(struct error){ 0 }),
                         0);
        struct host host = { .name = letter.from->name,
                             .peer = true,
                             .trusted = world->is_trusting };
        if (letter.from->side == letter.to->side &&
            random_below(&world->random, 100) >= world->loss_percent)
            core_handle(letter.to->core, now(world),
                        &(struct request){ &chart_news_type, &news,
                                           .sender = { .roles = ROLE_PEER, .host = &host } });
        buffer_release(&letter.body);
    }
}

static void pass_time(struct world *world, int64_t seconds)
{
    world->time_us += SIM_MICROSECONDS(seconds);
    FOR_EACH_SITE (site, world)
        core_advance(site->core, now(world));
}

static void come_to_rest(struct world *world)
{
    world->loss_percent = 0;
    for (int round = 0; round < 3; round++) {
        pass_time(world, 60);
        deliver(world, 100000);
        assert_int_equal(world->delivered, world->letter_count);
    }
}

/* A digit for each site: its side. */
static void split(struct world *world, const char *sides)
{
    FOR_EACH_SITE (site, world)
        site->side = *sides ? *sides++ : '0';
    FOR_EACH_SITE (site, world)
        connect_both_ways(site);
}

static void heal(struct world *world)
{
    split(world, "");
    come_to_rest(world);
}

/* Returns the refusal, or NULL. */
static const char *ask(struct site *site, const struct federation_edit *edits, size_t count)
{
    site->world->refusal = NULL;
    site->world->time_us++;
    core_handle(
        site->core, now(site->world),
        &(struct request){ &federation_change_type,
                           &(struct federation_change){ .edits = edits, .edits_count = count },
                           .sender.roles = ROLE_USER | ROLE_OPERATOR | ROLE_ADMIN });
    return site->world->refusal;
}

#define ASK(world, at, ...)                                                   \
    ask(&(world)->sites[at], (const struct federation_edit[]){ __VA_ARGS__ }, \
        sizeof((const struct federation_edit[]){ __VA_ARGS__ }) / sizeof(struct federation_edit))
#define CHANGE(...) assert_null(ASK(__VA_ARGS__))
// clang-format off
#define FOUND(name) { .verb = FEDERATION_VERB_FOUND, .federation = (name) }
#define DISSOLVE(name) { .verb = FEDERATION_VERB_DISSOLVE, .federation = (name) }
#define SEAT(site, name) { .verb = FEDERATION_VERB_SEAT, .federation = (name), .cluster = (site) }
#define STATE(site, value) { .verb = FEDERATION_VERB_SET_STATE, .cluster = (site), .state = FED_STATE_##value }
#define FEATURES(how, site, list) { .verb = FEDERATION_VERB_##how##_FEATURES, .cluster = (site), .features = (list) }
// clang-format on

static const char *view(struct world *world, size_t at)
{
    const struct federation *federation = federation_of(world->sites[at].core);
    const char *text = federation->name ? federation->name : "";
    for (uint32_t id = 1; id <= MAX_MEMBERS; id++) {
        const struct federation_member *member = &federation->members[id];
        if (member->name)
            text = arena_printf(&world->arena, "%s %u=%s%s%s", text, id, member->name,
                                member->state ? "!" : "", member->features ? member->features : "");
    }
    return text;
}

static void a_cluster_that_was_away_catches_up(void **state)
{
    SCOPED_WORLD(world, 3, 1);
    split(world, "001");
    CHANGE(world, 0, FOUND("ring"), SEAT("s0", "ring"), SEAT("s1", "ring"), SEAT("s2", "ring"));
    come_to_rest(world);
    CHANGE(world, 1, FEATURES(SET, "s2", "x,b,a,b"), FEATURES(DROP, "s2", "x"), STATE("s0", DRAIN));
    come_to_rest(world);
    assert_string_equal(view(world, 2), "");
    start(&world->sites[0]);
    split(world, "010");
    come_to_rest(world);
    assert_string_equal(view(world, 2), "ring 1=s0! 2=s1 3=s2a,b");

    heal(world);
    size_t sent = world->letter_count;
    come_to_rest(world);
    assert_int_equal(world->letter_count, sent);
}

static void a_newcomer_in_a_minority_waits_for_its_id(void **state)
{
    SCOPED_WORLD(world, 5, 1);
    CHANGE(world, 0, FOUND("ring"), SEAT("s0", "ring"), SEAT("s1", "ring"), SEAT("s2", "ring"));
    heal(world);
    split(world, "01101");
    CHANGE(world, 0, SEAT("s3", "ring"));
    CHANGE(world, 1, SEAT("s4", "ring"));
    come_to_rest(world);
    assert_string_equal(view(world, 3), "");
    assert_string_equal(view(world, 4), "ring 1=s0 2=s1 3=s2 4=s4");
    heal(world);
    assert_string_equal(view(world, 3), "ring 1=s0 2=s1 3=s2 4=s4 5=s3");
}

static void freed_ids_are_given_last_and_to_their_old_owner_first(void **state)
{
    SCOPED_WORLD(world, 3, 1);
    heal(world);
    CHANGE(world, 0, FOUND("ring"), SEAT("s0", "ring"), SEAT("s1", "ring"));
    CHANGE(world, 0, SEAT("s1", NULL), SEAT("s2", "ring"), SEAT("s1", "ring"));
    come_to_rest(world);
    assert_string_equal(view(world, 1), "ring 1=s0 2=s1 3=s2");
}

static void namesakes_that_were_founded_apart_stay_apart(void **state)
{
    SCOPED_WORLD(world, 4, 1);
    split(world, "0011");
    CHANGE(world, 0, FOUND("ring"), SEAT("s0", "ring"), SEAT("s1", "ring"));
    CHANGE(world, 2, FOUND("ring"), SEAT("s2", "ring"), SEAT("s3", "ring"));
    heal(world);
    assert_string_equal(view(world, 1), "ring 1=s0 2=s1");
    assert_string_equal(view(world, 3), "ring@s2 1=s2 2=s3");
    CHANGE(world, 1, DISSOLVE("ring@s2"), SEAT("s3", "ring"));
    come_to_rest(world);
    assert_string_equal(view(world, 3), "ring 1=s0 2=s1 3=s3");
}

static void only_a_cluster_that_is_to_be_removed_leaves_when_drained(void **state)
{
    SCOPED_WORLD(world, 2, 1);
    heal(world);
    CHANGE(world, 0, FOUND("ring"), SEAT("s0", "ring"), SEAT("s1", "ring"));
    come_to_rest(world);
    membership_drained(world->sites[1].core);
    come_to_rest(world);
    assert_string_equal(view(world, 0), "ring 1=s0 2=s1");
    CHANGE(world, 1, STATE("s1", DRAIN_REMOVE));
    membership_drained(world->sites[1].core);
    come_to_rest(world);
    assert_string_equal(view(world, 0), "ring 1=s0");
    assert_string_equal(view(world, 1), "");
}

static void an_untrusted_outsider_cannot_change_a_federation(void **state)
{
    SCOPED_WORLD(world, 3, 1);
    world->is_trusting = false;
    CHANGE(world, 0, FOUND("ring"), SEAT("s0", "ring"), SEAT("s1", "ring"));
    heal(world);
    CHANGE(world, 2, STATE("s0", INACTIVE), SEAT("s2", "ring"));
    CHANGE(world, 1, FEATURES(ADD, "s0", "gpu"));
    come_to_rest(world);
    assert_string_equal(view(world, 0), "ring 1=s0gpu 2=s1");
    assert_string_equal(view(world, 2), "");
}

static void an_untrusted_outsider_cannot_undo_a_change_by_repeating_the_old_value(void **state)
{
    SCOPED_WORLD(world, 3, 1);
    world->is_trusting = false;
    CHANGE(world, 0, FOUND("ring"), SEAT("s0", "ring"), SEAT("s1", "ring"),
           FEATURES(SET, "s1", "old"));
    heal(world);
    split(world, "010");
    CHANGE(world, 1, STATE("s1", DRAIN), FEATURES(SET, "s1", "new"));
    CHANGE(world, 2, STATE("s1", ACTIVE), FEATURES(SET, "s1", "old"));
    come_to_rest(world);
    heal(world);
    assert_string_equal(view(world, 0), "ring 1=s0 2=s1!new");
}

static void expect(const char *refusal, const char *words)
{
    if (!refusal || !strstr(refusal, words))
        fail_msg("expected \"%s\", but got: %s", words, refusal ? refusal : "no refusal");
}

static void mistakes_are_refused_in_words_and_change_nothing(void **state)
{
    SCOPED_WORLD(world, MOST_SITES, 1);
    struct federation_edit edits[MOST_SITES + 1] = { FOUND("ring") };
    for (size_t i = 0; i < MOST_SITES; i++)
        edits[i + 1] = (struct federation_edit)SEAT(world->sites[i].name, "ring");
    expect(ask(world->sites, edits, MOST_SITES + 1), "ring has 63");
    assert_int_equal(world->sites[0].chart.size, 0);
    assert_null(ask(world->sites, edits, MOST_SITES));
    assert_int_equal(federation_of(world->sites[0].core)->ids, ~1ULL);

    const char *before = view(world, 0);
    expect(ASK(world, 0, SEAT("s63", "ring")), "remove one before you add s63");
    expect(ASK(world, 0, FOUND("ring")), "ring already exists");
    expect(ASK(world, 0, FOUND("a ring")), "letters, digits");
    expect(ASK(world, 0, SEAT("s1", NULL), SEAT("nowhere", "ring")), "nowhere doesn't exist");
    expect(ASK(world, 0, SEAT("s1", "square")), "square doesn't exist");
    expect(ASK(world, 0, STATE("s63", DRAIN)), "s63 is in no federation");
    expect(ASK(world, 0, FEATURES(SET, "s1", "!gpu")), "only letters");
    assert_string_equal(view(world, 0), before);
    CHANGE(world, 0, SEAT("s7", NULL), SEAT("s63", "ring"));
}

static struct site *any_site(struct world *world)
{
    return &world->sites[random_below(&world->random, (uint32_t)world->count)];
}

static void disturb(struct world *world)
{
    struct site *site = any_site(world);
    uint32_t choice = random_below(&world->random, 10);
    if (choice < 3)
        site->side = (int)random_below(&world->random, 2);
    if (choice == 3)
        start(site);
    if (choice <= 3)
        connect_both_ways(site);
    if (choice == 4)
        pass_time(world, 2);
    deliver(world, random_below(&world->random, 60));
}

static void check_all_agree(struct world *world)
{
    heal(world);
    FOR_EACH_SITE (site, world) {
        assert_true(bytes_equal(buffer_bytes(&site->chart), buffer_bytes(&world->sites[0].chart)));
        const struct federation *federation = federation_of(site->core);
        assert_int_equal(federation_id_of(federation, site->name), federation->own_id);
    }
}

static void no_id_is_ever_used_by_two_newcomers(void **state)
{
    for (uint64_t seed = 1; seed <= 40; seed++) {
        SCOPED_WORLD(world, 8, seed);
        CHANGE(world, 0, FOUND("ring"), SEAT("s0", "ring"), SEAT("s1", "ring"), SEAT("s2", "ring"));
        heal(world);
        world->loss_percent = 30;
        const struct site *owners[MAX_MEMBERS + 1] = { 0 };
        for (size_t step = 0, next = 3; step < 100; step++) {
            disturb(world);
            if (step > 10 && next < world->count)
                assert_null(ask(any_site(world),
                                &(struct federation_edit)SEAT(world->sites[next++].name, "ring"),
                                1));
            FOR_EACH_SITE (site, world) {
                uint32_t id = federation_of(site->core)->own_id;
                if (id && owners[id] && owners[id] != site)
                    fail_msg("seed %u: two clusters have used the id %u", (unsigned)seed, id);
                owners[id] = site;
            }
        }
        check_all_agree(world);
        assert_int_equal(__builtin_popcountll(federation_of(world->sites[0].core)->ids), 8);
    }
}

static void any_changes_anywhere_converge(void **state)
{
    for (uint64_t seed = 1; seed <= 30; seed++) {
        SCOPED_WORLD(world, 5, seed);
        world->loss_percent = 30;
        for (int step = 0; step < 100; step++) {
            const char *name = random_below(&world->random, 2) ? "ring" : "spare";
            const char *cluster = any_site(world)->name;
            const struct federation_edit edits[] = {
                FOUND(name),           FOUND(name),
                DISSOLVE(name),        SEAT(cluster, name),
                SEAT(cluster, name),   SEAT(cluster, name),
                SEAT(cluster, NULL),   FEATURES(ADD, cluster, name),
                STATE(cluster, DRAIN), FEATURES(DROP, cluster, name),
            };
            ask(any_site(world), &edits[random_below(&world->random, COUNT_OF(edits))], 1);
            disturb(world);
        }
        check_all_agree(world);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cluster_that_was_away_catches_up),
        cmocka_unit_test(a_newcomer_in_a_minority_waits_for_its_id),
        cmocka_unit_test(freed_ids_are_given_last_and_to_their_old_owner_first),
        cmocka_unit_test(namesakes_that_were_founded_apart_stay_apart),
        cmocka_unit_test(only_a_cluster_that_is_to_be_removed_leaves_when_drained),
        cmocka_unit_test(an_untrusted_outsider_cannot_change_a_federation),
        cmocka_unit_test(an_untrusted_outsider_cannot_undo_a_change_by_repeating_the_old_value),
        cmocka_unit_test(mistakes_are_refused_in_words_and_change_nothing),
        cmocka_unit_test(no_id_is_ever_used_by_two_newcomers),
        cmocka_unit_test(any_changes_anywhere_converge),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
