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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whatever_is_not_honoured_has_a_note),
        cmocka_unit_test(fast_schedule_is_the_old_way_to_trust_the_file),
        cmocka_unit_test(a_weight_may_have_a_fraction),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
