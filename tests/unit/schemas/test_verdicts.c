#include "schemas/settings/notes.h"

#include "schemas/base/text.h"
#include "schemas/settings/keys.h"
#include "tests/unit/schemas/fixtures/expect.h"

static const struct key_table *const tables[] = { &cluster_keys, &node_keys, &partition_keys };

static void whatever_is_not_honoured_has_a_note(void **state)
{
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        for (const struct key *key = tables[i]->keys; key < tables[i]->keys + tables[i]->count;
             key++) {
            enum verdict verdict =
                key->standing == KEY_NOT_NEEDED ? VERDICT_NOT_NEEDED : VERDICT_UNSUPPORTED;
            if (key->standing != KEY_HONOURED && !note_on(key->name, "", verdict))
                fail_msg("schemas/settings/notes.c does not say what %s means for a site",
                         key->name);
        }
    }
}

static void fast_schedule_is_the_old_way_to_trust_the_file(void **state)
{
    static const char *const texts[] = { "FastSchedule=1", "FastSchedule=2\nSlurmdParameters=" };
    for (size_t trusts = 0; trusts < COUNT_OF(texts); trusts++) {
        OWNED(settings_destroy)
        struct settings *settings = settings_parse(texts[trusts], "conf", &(struct error){ 0 });
        assert_int_equal(settings->trust_hardware, trusts);
        assert_int_equal(settings->warning_count, 0);
    }
}

static void a_weight_may_have_a_fraction(void **state)
{
    OWNED(settings_destroy)
    struct settings *settings =
        settings_parse("PriorityType=priority/multifactor\nPriorityWeightTRES=CPU=0,Mem=.25",
                       "conf", &(struct error){ 0 });
    assert_int_equal(settings->priority.weights.tres_count, 1);
    assert_true(settings->priority.weights.tres->value == 0.25);
}

static void describe(const char *text, struct buffer *out)
{
    SCOPED_ARENA(arena);
    struct error error;
    OWNED(settings_destroy) struct settings *settings = settings_parse(text, "conf", &error);
    if (!settings) {
        fail_msg("%s", error.message);
        return;
    }
    struct settings_list list;
    settings_describe(settings, &arena, &list);
    for (const struct setting *line = list.settings; line < list.settings + list.settings_count;
         line++)
        if (!text_list_has("MailProg,SelectType,SchedulerParameters",
                           line->name)) /* shown as written */
            buffer_printf(out, "%s=%s\n", line->name, line->value);
    buffer_printf(out, "%s %d %u %u", settings->workflow.mail_program, settings->whole_nodes,
                  settings->backfill.window, settings->backfill.max_time);
    if (settings->partition_count)
        buffer_printf(out, " %d %d", (int)settings->partitions->oversubscribe,
                      settings->partitions->exclusive_user);
}

/* Each pair must leave the same settings behind. */
static void other_spellings_mean_the_same(void **state)
{
    static const char *const cases[][2] = {
        { "SelectType=linear", "SelectType=select/linear" },
        { "Epilog=(null)", "" },
        { "DefMemPerTask=9", "DefMemPerCPU=9" },
        { "ResvOverRun=-1", "ResvOverRun=UNLIMITED" },
        { "MailProg=mail", "" },
        { "TreeWidth=0", "" },
        { "PrivateData=jobs, usage,  users KillWait=1", "PrivateData=jobs,usage,users KillWait=1" },
        { "PrivateData=jobs, KillWait=1", "PrivateData=jobs KillWait=1" },
        { "SelectTypeParameters=NHC_NO,CR_Socket", "SelectTypeParameters=CR_Socket" },
        { "SchedulerParameters=bf_window=0,bf_max_time=9", "SchedulerParameters=bf_max_time=9" },
        { "MaxJobId=0x03ff0000", "MaxJobId=67043328" },
        { "WaitTime=INFINITE", "WaitTime=65535" },
        { "EnforcePartLimits=UP", "EnforcePartLimits=ANY" },
        { "SrunProlog=none", "" },
        { "SchedulerParameters=bf_window=7-0,max_switch_wait=1:00", "" },
        { "PartitionName=p Exclusive=NODE", "PartitionName=p Shared=EXCLUSIVE" },
        { "PartitionName=p Exclusive=user", "PartitionName=p ExclusiveUser=UP" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED_BUFFER(first);
        SCOPED_BUFFER(second);
        describe(cases[i][0], &first);
        describe(cases[i][1], &second);
        assert_string_equal(buffer_text(&first), buffer_text(&second));
    }
}

static void any_key_may_be_left_empty(void **state)
{
    static const char *const starts[] = { "", "NodeName=n ", "PartitionName=p " };
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        for (size_t row = i > 0; row < tables[i]->count; row++) {
            FREED char *text = xasprintf("%s%s=", starts[i], tables[i]->keys[row].name);
            SCOPED_BUFFER(shown);
            describe(text, &shown);
        }
    }
}

static void what_an_honoured_key_lacks_has_a_note(void **state)
{
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const struct key *key = tables[i]->keys; key < tables[i]->keys + tables[i]->count;
             key++)
            assert_true(!key->lacking || note_on(key->name, "", VERDICT_UNSUPPORTED));
}

static void add_random_line(uint64_t *seed, struct buffer *text)
{
    static const char *const starts[] = { "", "NodeName=n", "PartitionName=p" };
    static const char *const digits[] = { "1", "2", NULL };
    static const char *const pieces[] = { "0",   "1",     "9999999", ",",   ":",
                                          "/",   "=",     "n1",      "gpu", "YES",
                                          "ALL", "[1-2]", "gres/",   "CPU", "priority/multifactor",
                                          NULL };
    *seed = *seed * 6364136223846793005 + 1442695040888963407;
    size_t kind = (*seed >> 33) % COUNT_OF(tables);
    buffer_add_text(text, starts[kind]);
    if (kind)
        add_random_pieces(seed, digits, 2, text);
    buffer_printf(text, " %s=", tables[kind]->keys[(*seed >> 40) % tables[kind]->count].name);
    add_random_pieces(seed, pieces, 3, text);
    buffer_add_char(text, '\n');
}

/* The check reads on over settings that mistakes have left half made. */
static void a_check_finds_errors_in_just_the_files_that_are_refused(void **state)
{
    uint64_t seed = 7;
    int refused = 0;
    for (int round = 0; round < 1000; round++) {
        SCOPED_BUFFER(text);
        for (int line = 0; line <= round % 12; line++)
            add_random_line(&seed, &text);
        struct settings_file file = { "/etc/slurm.conf", buffer_bytes(&text) };
        const struct settings_version version = { .files = &file, .files_count = 1 };
        OWNED(findings_release) struct findings findings = { 0 };
        OWNED(settings_destroy)
        struct settings *checked = settings_check(&version, file.path, &findings);
        OWNED(settings_destroy)
        struct settings *loaded = settings_load_version(&version, NULL, &(struct error){ 0 });
        assert_int_equal(!loaded, findings.totals[VERDICT_ERROR] > 0);
        refused += !loaded;
    }
    assert_in_range(refused, 100, 950);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whatever_is_not_honoured_has_a_note),
        cmocka_unit_test(fast_schedule_is_the_old_way_to_trust_the_file),
        cmocka_unit_test(other_spellings_mean_the_same),
        cmocka_unit_test(any_key_may_be_left_empty),
        cmocka_unit_test(what_an_honoured_key_lacks_has_a_note),
        cmocka_unit_test(a_check_finds_errors_in_just_the_files_that_are_refused),
        cmocka_unit_test(a_weight_may_have_a_fraction),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
