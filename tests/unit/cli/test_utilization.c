/* How a cluster's time is divided, on periods and sums whose parts are known. */
#include "cli/history/utilization.h"

#include <setjmp.h>

#include <cmocka.h>

enum { HOUR = 3600, BEGIN = 1000 * HOUR };

#define PERIOD(what, from, to, ...)                                                           \
    {                                                                                         \
        .kind = PERIOD_KIND_##what, .start = BEGIN + (from), .end = BEGIN + (to), __VA_ARGS__ \
    }
#define USE(hour, amount, ...)                                                                   \
    {                                                                                            \
        .time = BEGIN + (hour)*HOUR, .used = &(uint64_t){ amount }, .used_count = 1, __VA_ARGS__ \
    }
#define EIGHT_CPUS PERIOD(SIZE, -HOUR, 9 * HOUR, .amounts = "cpu=8")
#define DIVIDE(periods, rows) divide(periods, COUNT_OF(periods), rows, COUNT_OF(rows))

static struct utilization divide(const struct past_period *periods, size_t period_count,
                                 const struct use_row *rows, size_t row_count)
{
    struct use_query query = { .since = BEGIN,
                               .until = BEGIN + 2 * HOUR,
                               .tres = (const char *[]){ "cpu" },
                               .tres_count = 1,
                               .grouping = USE_GROUPING_HOUR };
    OWNED(use_sheet_release) struct use_sheet sheet = { .query = &query };
    for (size_t i = 0; i < row_count; i++)
        use_sheet_add_row(&sheet, &rows[i]);
    struct utilization time = utilization_of(&sheet,
                                             &(struct period_page){ .periods = periods,
                                                                    .periods_count = period_count,
                                                                    .now = BEGIN + 10 * HOUR },
                                             0);
    assert_int_equal(time.allocated + time.down + time.planned_down + time.planned + time.idle,
                     time.reported);
    return time;
}

static void waiting_counts_only_against_its_own_hour(void **state)
{
    const struct past_period periods[] = { EIGHT_CPUS };
    const struct use_row rows[] = { USE(0, 7 * HOUR, .waited = 5 * HOUR) };
    struct utilization time = DIVIDE(periods, rows);
    assert_int_equal(time.planned, HOUR);
    assert_int_equal(time.overcommitted, 4 * HOUR);
    assert_int_equal(time.idle, 8 * HOUR);
}

static void the_size_and_outages_are_cut_to_the_window(void **state)
{
    const struct past_period periods[] = { PERIOD(SIZE, -HOUR, 100, .amounts = "cpu=8,mem=9"),
                                           PERIOD(SIZE, 100, 9 * HOUR, .amounts = "cpu=12"),
                                           PERIOD(OUTAGE, -50, 50, .amounts = "cpu=4",
                                                  .nodes = "n1") };
    const struct use_row rows[] = { USE(1, 10) };
    struct utilization time = DIVIDE(periods, rows);
    assert_int_equal(time.reported, 800 + 12 * (2 * HOUR - 100));
    assert_int_equal(time.down, 200);
    assert_int_equal(time.count, 12);
}

static void a_reservation_is_allocated_once_used_or_not(void **state)
{
    const struct past_period periods[] = {
        EIGHT_CPUS, PERIOD(RESERVATION, 0, 100, .amounts = "cpu=4", .reservation_id = 1),
        PERIOD(RESERVATION, 0, 100, .amounts = "cpu=4", .reservation_id = 2,
               .state = "DAILY,IGNORE_JOBS")
    };
    const struct use_row rows[] = { USE(0, 150, .reservation_id = 1),
                                    USE(0, 20, .reservation_id = 2), USE(0, 3) };
    assert_int_equal(DIVIDE(periods, rows).allocated, 423);
}

static void a_node_that_is_down_for_maintenance_counts_once(void **state)
{
    const struct past_period periods[] = {
        EIGHT_CPUS,
        PERIOD(RESERVATION, 0, 100, .amounts = "cpu=4", .nodes = "n1", .reservation_id = 1,
               .state = "MAINT"),
        PERIOD(OUTAGE, 50, 110, .amounts = "cpu=4", .nodes = "n1"),
        PERIOD(OUTAGE, 0, 1, .amounts = "cpu=4", .nodes = "n2")
    };
    const struct use_row rows[] = { USE(0, 30, .reservation_id = 1) };
    struct utilization time = DIVIDE(periods, rows);
    assert_int_equal(time.allocated, 30);
    assert_int_equal(time.planned_down, 370);
    assert_int_equal(time.down, 44);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(waiting_counts_only_against_its_own_hour),
        cmocka_unit_test(the_size_and_outages_are_cut_to_the_window),
        cmocka_unit_test(a_reservation_is_allocated_once_used_or_not),
        cmocka_unit_test(a_node_that_is_down_for_maintenance_counts_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
