#include "broker/door/pace.h"

#include "schemas/base/memory.h"

#include <utlist.h>

/* A request may wait for hours, so it holds up others only until its window is over. */
#define WINDOW_SECONDS 0.05

enum { FRAMES_IN_A_TURN = 128, CALLED_IN_A_TURN = 32, WINDOW = 512, BYTES_FOR_A_WEIGHT = 16384 };

static size_t weight_of(size_t size)
{
    return 1 + size / BYTES_FOR_A_WEIGHT;
}

static void follow_the_loop(struct pace *pace)
{
    if (pace->turn != ev_iteration(pace->loop))
        pace->frames = 0;
    pace->turn = ev_iteration(pace->loop);
    ev_tstamp now = ev_now(pace->loop), left = pace->window_end - now;
    if (left > 0 && left < 2 * WINDOW_SECONDS) /* the clock may have been set back */
        return;
    pace->window_end = now + WINDOW_SECONDS;
    pace->unanswered = 0;
}

static void set_timer(struct pace *pace)
{
    ev_timer_stop(pace->loop, &pace->timer);
    if (!pace->line)
        return;
    ev_tstamp left = pace->unanswered < WINDOW ? 0 : pace->window_end - ev_now(pace->loop);
    ev_timer_set(&pace->timer, left < WINDOW_SECONDS ? left : WINDOW_SECONDS, 0);
    ev_timer_start(pace->loop, &pace->timer);
}

/* Each that is called gets at least one message through, so none of them starves. */
static void on_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct pace *pace = CONTAINER_OF(timer, struct pace, timer);
    follow_the_loop(pace);
    for (int i = 0; i < CALLED_IN_A_TURN && pace->line && pace->unanswered < WINDOW; i++) {
        struct place_in_line *first = pace->line;
        pace_leave(pace, first);
        pace->call(first);
    }
    set_timer(pace);
}

void pace_init(struct pace *pace, struct ev_loop *loop, void (*call)(struct place_in_line *place))
{
    *pace = (struct pace){ .loop = loop, .call = call };
    ev_init(&pace->timer, on_timer);
}

void pace_took(struct pace *pace, struct place_in_line *place)
{
    follow_the_loop(pace);
    if (place->is_waiting || (++pace->frames < FRAMES_IN_A_TURN && pace->unanswered < WINDOW))
        return;
    place->is_waiting = true;
    DL_APPEND(pace->line, place);
    if (pace->line == place)
        set_timer(pace);
}

void pace_leave(struct pace *pace, struct place_in_line *place)
{
    if (!place->is_waiting)
        return;
    place->is_waiting = false;
    DL_DELETE(pace->line, place);
    if (!pace->line)
        ev_timer_stop(pace->loop, &pace->timer);
}

void pace_sent(struct pace *pace, size_t size)
{
    follow_the_loop(pace);
    pace->unanswered += weight_of(size);
}

void pace_answered(struct pace *pace, size_t size)
{
    bool was_full = pace->unanswered >= WINDOW;
    pace->unanswered -= weight_of(size) < pace->unanswered ? weight_of(size) : pace->unanswered;
    if (was_full && pace->unanswered < WINDOW)
        set_timer(pace);
}
