#include "schemas/values/duration.h"
#include "schemas/values/timestamp.h"

#include "tests/unit/schemas/fixtures/expect.h"

#include <time.h>

#define NOW 2119755967 /* 2037-03-04T05:06:07 UTC */

static void use_zone(const char *zone)
{
    setenv("TZ", zone, 1);
    tzset();
}

static void every_spelling_of_a_limit_is_read(void **state)
{
    static const char *const cases[][3] = {
        { "0", "0:00", "00:00:00" },
        { "90", "1:30:00", "01:30:00" },
        { "5:30", "6:00", "00:06:00" },
        { "0:600", "10:00", "00:10:00" },
        { "36:00:01", "1-12:01:00", "1-12:01:00" },
        { "1-12", "1-12:00:00", "1-12:00:00" },
        { "1-2:30", "1-02:30:00", "1-02:30:00" },
        { "1-02:03:00", "1-02:03:00", "1-02:03:00" },
        { "infinite", "UNLIMITED", "UNLIMITED" },
        { "-1", "UNLIMITED", "UNLIMITED" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint32_t minutes;
        struct error error;
        assert_int_equal(duration_parse_minutes(cases[i][0], &minutes, &error), 0);
        assert_writes(cases[i][1], duration_format_minutes(minutes, DURATION_SHORT, &out));
        assert_writes(cases[i][2], duration_format_minutes(minutes, DURATION_FULL, &out));
    }
}

static void bad_limits_are_refused(void **state)
{
    static const char *const malformed[] = { "",      "soon", "1:2:3:4", "1-", "-5",
                                             "1:2-3", "1.5",  "2h",      "5:" };
    static const char *const huge[] = { "4294967295", "99999999999999999999999",
                                        "307445734561825861-0" };
    uint32_t minutes;
    struct error error;
    for (size_t i = 0; i < COUNT_OF(malformed); i++) {
        assert_int_equal(duration_parse_minutes(malformed[i], &minutes, &error), -1);
        assert_contains(error.message, "not a length of time");
    }
    for (size_t i = 0; i < COUNT_OF(huge); i++) {
        assert_int_equal(duration_parse_minutes(huge[i], &minutes, &error), -1);
        assert_contains(error.message, "write UNLIMITED");
    }
}

static void what_is_written_reads_back(void **state)
{
    use_zone("JST-9");
    uint64_t seed = 3;
    for (int round = 0; round < 2000; round++) {
        uint32_t seconds = 1 + random_below(&seed, 1U << random_below(&seed, 31)), length;
        SCOPED_BUFFER(text);
        struct error error;
        duration_format(seconds, round % 2 ? DURATION_FULL : DURATION_SHORT, &text);
        assert_int_equal(duration_parse_seconds(buffer_text(&text), &length, &error), 0);
        assert_int_equal(length, seconds);

        int64_t moment;
        text.size = 0;
        timestamp_format_standard(seconds, &text);
        assert_int_equal(timestamp_parse(buffer_text(&text), NOW, TIMESTAMP_PAST, &moment, &error),
                         0);
        assert_int_equal(moment, seconds);
    }
}

static void assert_means(const char *text, enum timestamp_bias bias, const char *expected)
{
    int64_t moment;
    struct error error;
    if (timestamp_parse(text, NOW, bias, &moment, &error) < 0)
        fail_msg("%s", error.message);
    assert_writes(expected, timestamp_format_standard(moment, &out));
}

static void every_spelling_of_a_moment_is_read(void **state)
{
    static const char *const cases[][2] = {
        { "now", "2037-03-04T05:06:07" },
        { "now+60", "2037-03-04T05:07:07" },
        { "now+1hour", "2037-03-04T06:06:07" },
        { "NOW - 2 days", "2037-03-02T05:06:07" },
        { "16:00", "2037-03-04T16:00:00" },
        { "4:30:15 PM", "2037-03-04T16:30:15" },
        { "12pm", "2037-03-04T12:00:00" },
        { "teatime", "2037-03-04T16:00:00" },
        { "today", "2037-03-04T00:00:00" },
        { "tomorrow", "2037-03-05T00:00:00" },
        { "noon Tomorrow", "2037-03-05T12:00:00" },
        { "tomorrowT12:30am", "2037-03-05T00:30:00" },
        { "2040-02-29", "2040-02-29T00:00:00" },
        { "2038-01-20T12:34", "2038-01-20T12:34:00" },
        { "2038-01-20 12:34:56", "2038-01-20T12:34:56" },
        { "123138", "2038-12-31T00:00:00" },
        { "0320-08:15", "2037-03-20T08:15:00" },
        { "3/4/38-08:15", "2038-03-04T08:15:00" },
        { "03.20", "2037-03-20T00:00:00" },
        { "uts86400", "1970-01-02T00:00:00" },
    };
    use_zone("UTC0");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_means(cases[i][0], TIMESTAMP_FUTURE, cases[i][1]);
        assert_means(cases[i][0], TIMESTAMP_PAST, cases[i][1]);
    }
}

static void the_bias_supplies_a_missing_day_or_year(void **state)
{
    use_zone("UTC0");
    assert_means("midnight", TIMESTAMP_FUTURE, "2037-03-05T00:00:00");
    assert_means("midnight", TIMESTAMP_PAST, "2037-03-04T00:00:00");
    assert_means("01/15", TIMESTAMP_FUTURE, "2038-01-15T00:00:00");
    assert_means("01/15", TIMESTAMP_PAST, "2037-01-15T00:00:00");
    assert_means("1115", TIMESTAMP_FUTURE, "2037-11-15T00:00:00");
    assert_means("1115", TIMESTAMP_PAST, "2036-11-15T00:00:00");
}

static void local_time_follows_the_zone(void **state)
{
    use_zone("CET-1CEST,M3.5.0,M10.5.0/3");
    assert_means("2037-07-01T12:00", TIMESTAMP_FUTURE, "2037-07-01T12:00:00");
    assert_means("1970-01-01", TIMESTAMP_PAST, "1970-01-01T01:00:01");
}

static void bad_moments_are_refused(void **state)
{
    static const char *const cases[] = {
        "",
        "soon",
        "24:00",
        "12:60",
        "13pm",
        "2037-02-29",
        "2037-13-01",
        "2037-00-10",
        "2037-03",
        "2037-03-04T",
        "noon noon",
        "now+",
        "now+1year",
        "now+99999999999weeks",
        "now+99999999999999999999",
        "7",
        "1234-",
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t moment;
        struct error error;
        if (timestamp_parse(cases[i], NOW, TIMESTAMP_FUTURE, &moment, &error) == 0)
            fail_msg("\"%s\" was accepted", cases[i]);
        assert_contains(error.message, "Invalid time specification");
    }
}

static void the_environment_chooses_the_format(void **state)
{
    static const char *const cases[][2] = {
        { "standard", "2037-03-04T14:06:07" },
        { "%s", "2119755967" },
        { "%d.%m.%Y %H:%M", "04.03.2037 14:06" },
        { "%999Y", "2037-03-04T14:06:07" },
    };
    use_zone("JST-9");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        setenv("SLURM_TIME_FORMAT", cases[i][0], 1);
        assert_writes(cases[i][1], timestamp_format(NOW, &out));
        assert_writes("2037-03-04T14:06:07", timestamp_format_standard(NOW, &out));
    }
    setenv("SLURM_TIME_FORMAT", "relative", 1);
    assert_writes("6 Jun 2012", timestamp_format(1338940800, &out));
    assert_writes("Unknown", timestamp_format(INT64_MAX, &out));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_of_a_limit_is_read),
        cmocka_unit_test(bad_limits_are_refused),
        cmocka_unit_test(what_is_written_reads_back),
        cmocka_unit_test(every_spelling_of_a_moment_is_read),
        cmocka_unit_test(the_bias_supplies_a_missing_day_or_year),
        cmocka_unit_test(local_time_follows_the_zone),
        cmocka_unit_test(bad_moments_are_refused),
        cmocka_unit_test(the_environment_chooses_the_format),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
