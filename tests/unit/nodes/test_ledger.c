#include "nodes/daemon/ledger.h"

#include <sys/stat.h>
#include <unistd.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

static char path[32];

static int make_file(void **state)
{
    strcpy(path, "/tmp/sluice-ledger.XXXXXX");
    return close(mkstemp(path));
}

static int remove_file(void **state)
{
    return unlink(path);
}

static off_t file_size(void)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return status.st_size;
}

static struct ledger *opened(const char *boot_id, bool expect_new)
{
    struct error error;
    bool is_new;
    struct ledger *ledger = ledger_open(path, boot_id, &is_new, &error);
    assert_non_null(ledger);
    assert_int_equal(is_new, expect_new);
    return ledger;
}

static void put(struct ledger *ledger, uint64_t serial, enum ledger_state state, int64_t until_us,
                int64_t now_us)
{
    struct error error;
    struct ledger_entry entry = { .serial = serial, .state = state, .until_us = until_us };
    assert_int_equal(ledger_put(ledger, &entry, now_us, &error), 0);
}

static void it_lasts_until_a_reboot(void **state)
{
    struct ledger *ledger = opened("one", true);
    uint64_t incarnation = ledger_incarnation(ledger);
    put(ledger, 7, LEDGER_STATE_HELD, 100, 0);
    put(ledger, 8, LEDGER_STATE_HELD, 100, 0);
    put(ledger, 7, LEDGER_STATE_SPENT, 100, 0);
    ledger_close(&ledger);

    size_t count;
    ledger = opened("one", false);
    FREED struct ledger_entry *supervised = ledger_supervised(ledger, &count);
    assert_int_equal(ledger_incarnation(ledger), incarnation);
    assert_int_equal(ledger_find(ledger, 7)->state, LEDGER_STATE_SPENT);
    assert_int_equal(count, 1);
    assert_int_equal(supervised[0].serial, 8);
    ledger_close(&ledger);

    ledger = opened("two", true);
    assert_int_not_equal(ledger_incarnation(ledger), incarnation);
    assert_null(ledger_find(ledger, 8));
    ledger_close(&ledger);
}

static void a_torn_record_costs_only_itself(void **state)
{
    struct ledger *ledger = opened("one", true);
    put(ledger, 1, LEDGER_STATE_STOPPED, 100, 0);
    put(ledger, 2, LEDGER_STATE_STOPPED, 100, 0);
    ledger_close(&ledger);
    assert_int_equal(truncate(path, file_size() - 1), 0);

    ledger = opened("one", false);
    put(ledger, 3, LEDGER_STATE_STOPPED, 100, 0);
    ledger_close(&ledger);
    ledger = opened("one", false);
    assert_non_null(ledger_find(ledger, 1));
    assert_null(ledger_find(ledger, 2));
    assert_non_null(ledger_find(ledger, 3));
    ledger_close(&ledger);
}

static void it_forgets_only_what_has_run_out_and_stays_small(void **state)
{
    enum { STEPS = 20000, LIFE = 100, LARGEST_FILE = 100000 };
    struct ledger *ledger = opened("one", true);
    put(ledger, 1, LEDGER_STATE_HELD, LIFE, 0);
    for (int64_t now = 2; now <= STEPS; now++) {
        put(ledger, (uint64_t)now, LEDGER_STATE_SPENT, now + LIFE, now);
        if (now > LIFE)
            assert_non_null(ledger_find(ledger, (uint64_t)(now - LIFE)));
    }
    ledger_close(&ledger);
    assert_true(file_size() < LARGEST_FILE);

    ledger = opened("one", false);
    assert_non_null(ledger_find(ledger, 1));
    assert_null(ledger_find(ledger, 2));
    assert_non_null(ledger_find(ledger, STEPS));
    ledger_close(&ledger);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(it_lasts_until_a_reboot, make_file, remove_file),
        cmocka_unit_test_setup_teardown(a_torn_record_costs_only_itself, make_file, remove_file),
        cmocka_unit_test_setup_teardown(it_forgets_only_what_has_run_out_and_stays_small, make_file,
                                        remove_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
