/* One user's line at a door. */
#include "broker/door/pace.h"
#include "tests/unit/schemas/fixtures/expect.h"

enum { CONNECTIONS = 100 };

static struct pace pace;
static struct place_in_line places[CONNECTIONS];
static unsigned taken[CONNECTIONS];

/* A connection that always has more to say. */
static void flood(struct place_in_line *place)
{
    while (!place->is_waiting) {
        taken[place - places]++;
        pace_took(&pace, place);
    }
}

static void note_call(struct place_in_line *place)
{
    taken[place - places]++;
}

static void all_leave(void)
{
    for (size_t i = 0; i < CONNECTIONS; i++) {
        pace_leave(&pace, &places[i]);
        taken[i] = 0;
    }
}

static void a_turn_is_short_and_no_connection_starves(void **state)
{
    pace_init(&pace, EV_DEFAULT, flood);
    for (size_t i = 0; i < CONNECTIONS; i++)
        flood(&places[i]);
    unsigned before = 0;
    for (int turn = 0; turn <= 40; turn++) {
        unsigned total = 0;
        for (size_t i = 0; i < CONNECTIONS; i++)
            total += taken[i];
        assert_in_range(total - before, 1, 128 + CONNECTIONS);
        before = total;
        ev_run(EV_DEFAULT, EVRUN_ONCE);
    }
    for (size_t i = 0; i < CONNECTIONS; i++)
        assert_true(taken[i] > 10);
    all_leave();
}

static void a_full_window_opens_with_an_answer_or_with_time(void **state)
{
    for (int is_answered = 0; is_answered < 2; is_answered++) {
        pace_init(&pace, EV_DEFAULT, note_call);
        pace_sent(&pace, 0);
        pace_took(&pace, places);
        assert_false(places->is_waiting);
        pace_sent(&pace, MAX_COMMAND);
        pace_took(&pace, places);
        assert_true(places->is_waiting);
        if (is_answered) {
            pace_answered(&pace, MAX_COMMAND);
            assert_true(ev_timer_remaining(EV_DEFAULT, &pace.timer) <= 0);
        }
        ev_run(EV_DEFAULT, 0);
        assert_int_equal(taken[0], 1);
        all_leave();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_turn_is_short_and_no_connection_starves),
        cmocka_unit_test(a_full_window_opens_with_an_answer_or_with_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
