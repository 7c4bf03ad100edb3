/* sluice top: the cluster at a glance, in a terminal. */
#include "cli/command/options.h"
#include "cli/command/report.h"
#include "cli/monitor/mirror.h"
#include "cli/monitor/top/canvas.h"
#include "cli/monitor/top/panels.h"
#include "schemas/base/text.h"
#include "schemas/wire/wire.h"

#include <curses.h>
#include <poll.h>
#include <sys/param.h>
#include <unistd.h>

enum { KEY_ESCAPE = 27, KEY_DELETE = 127, KEY_CONTROL_L = 12, KEY_CONTROL_U = 21 };

static const struct option_table table = {
    .usage = "[WORD]...\nShow the cluster and its queue as they change. Words, such as user:ada, "
             "choose the jobs.",
};

struct top {
    struct ev_loop *loop;
    struct picture *picture;
    struct client *client;
    struct outlook outlook;
    char *asked_about; /* while an explanation is on its way */
    ev_io keys;
    ev_timer clock;
    ev_signal resized, stops[3];
    struct error *error;
    bool is_open, failed;
};

static void draw(struct top *top)
{
    if (top->is_open)
        panels_draw(top->picture, &top->outlook);
}

static void drop_lines(struct outlook *outlook)
{
    free(outlook->why);
    free(outlook->refusal);
    outlook->why = NULL;
    outlook->refusal = NULL;
}

static void ask_why(struct top *top);

static void on_why(void *context, const void *reply, const struct error *error)
{
    struct top *top = context;
    FREED char *job = top->asked_about;
    top->asked_about = NULL;
    if (!text_equal(job, top->outlook.explained)) {
        ask_why(top);
        return;
    }
    drop_lines(&top->outlook);
    top->outlook.why = reply ? wire_clone(&why_answer_type, reply) : NULL;
    top->outlook.refusal = reply ? NULL : xstrdup(error->message);
    draw(top);
}

static void ask_why(struct top *top)
{
    SCOPED_ARENA(arena);
    struct job_ref ref;
    struct error ignored;
    const char *job = top->outlook.explained;
    if (!job || top->asked_about || job_ref_parse(job, &arena, &ref, &ignored) < 0)
        return;
    top->asked_about = xstrdup(job);
    client_ask(top->client, &why_query_type, &(struct why_query){ .job = &ref }, on_why, top);
}

static void explain(struct top *top, const char *job)
{
    drop_lines(&top->outlook);
    free(top->outlook.explained);
    top->outlook.explained = xstrdup(job);
    ask_why(top);
}

static void type_search(struct outlook *outlook, int key)
{
    char *search = outlook->search;
    size_t length = strlen(search);
    if (key == KEY_BACKSPACE || key == KEY_DELETE || key == '\b') {
        while (length && (search[--length] & 0xc0) == 0x80)
            ;
    } else if (key == KEY_ESCAPE || key == KEY_CONTROL_U) {
        length = 0;
    } else if (key >= ' ' && key <= UCHAR_MAX && length < MAX_SEARCH_BYTES) {
        search[length++] = (char)key;
    }
    search[length] = '\0';
    outlook->is_typing = key != '\n' && key != KEY_ESCAPE;
    outlook->chosen = 0;
}

static void steer_queue(struct outlook *outlook, int key)
{
    size_t step = key == KEY_NPAGE || key == KEY_PPAGE ? outlook->page_rows : 1;
    if (key == KEY_DOWN || key == KEY_NPAGE || key == 'j')
        outlook->chosen += step;
    else if (key == KEY_UP || key == KEY_PPAGE || key == 'k')
        outlook->chosen -= MIN(outlook->chosen, step);
    else if (key == KEY_HOME || key == 'g')
        outlook->chosen = 0;
    else if (key == KEY_END || key == 'G')
        outlook->chosen = UINT32_MAX;
    else if (key == 's')
        outlook->order = search_order_name(outlook->order + 1) ? outlook->order + 1 : 0;
    else if (key == 'r')
        outlook->is_reversed = !outlook->is_reversed;
    else if (key == 'e')
        outlook->shows_ended = !outlook->shows_ended;
    else if (key == '/')
        outlook->is_typing = true;
    else if (key == KEY_ESCAPE)
        type_search(outlook, key);
}

static void take_key(struct top *top, int key)
{
    struct outlook *outlook = &top->outlook;
    if (key == KEY_CONTROL_L) {
        canvas_resize();
    } else if (outlook->is_typing) {
        type_search(outlook, key);
    } else if (key == 'q') {
        ev_break(top->loop, EVBREAK_ALL);
    } else if (outlook->explained) {
        if (key == KEY_ESCAPE || key == '\n')
            explain(top, NULL);
    } else if (key == '\n') {
        draw(top); /* which finds the job that the keys before have chosen */
        explain(top, outlook->chosen_job);
    } else {
        steer_queue(outlook, key);
    }
}

static void on_keys(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct top *top = CONTAINER_OF(watcher, struct top, keys);
    struct pollfd terminal = { .fd = STDIN_FILENO };
    if (poll(&terminal, 1, 0) > 0) { /* it has hung up */
        ev_break(loop, EVBREAK_ALL);
        return;
    }
    for (int key; (key = getch()) != ERR;)
        if (key != KEY_RESIZE)
            take_key(top, key);
    draw(top);
}

/* Only the clocks move on; it asks nothing. */
static void on_second(struct ev_loop *loop, ev_timer *timer, int events)
{
    draw(CONTAINER_OF(timer, struct top, clock));
}

static void on_resized(struct ev_loop *loop, ev_signal *watcher, int events)
{
    canvas_resize();
    draw(CONTAINER_OF(watcher, struct top, resized));
}

static void on_stop(struct ev_loop *loop, ev_signal *watcher, int events)
{
    ev_break(loop, EVBREAK_ALL);
}

/* Without a cluster it fails like any command. Later trouble is shown, and waited out. */
static int open_screen(struct top *top)
{
    if (top->picture->trouble) {
        snprintf(top->error->message, sizeof top->error->message, "%s", top->picture->trouble);
        return -1;
    }
    ev_signal_start(top->loop, &top->resized); /* or curses would take the signal */
    if (canvas_open(top->error) < 0)
        return -1;
    ev_io_start(top->loop, &top->keys);
    ev_timer_start(top->loop, &top->clock);
    top->is_open = true;
    return 0;
}

static void on_reading(void *context)
{
    struct top *top = context;
    top->failed = !top->is_open && open_screen(top) < 0;
    if (top->failed)
        ev_break(top->loop, EVBREAK_ALL);
    ask_why(top);
    draw(top);
}

static int watch(struct top *top)
{
    static const int stops[COUNT_OF(top->stops)] = { SIGINT, SIGTERM, SIGHUP };
    top->loop = ev_default_loop(EVBACKEND_POLL | EVFLAG_NOENV);
    if (!top->loop)
        return fail_errno(top->error, "cannot make an event loop");
    for (size_t i = 0; i < COUNT_OF(stops); i++) {
        ev_signal_init(&top->stops[i], on_stop, stops[i]);
        ev_signal_start(top->loop, &top->stops[i]);
    }
    ev_signal_init(&top->resized, on_resized, SIGWINCH);
    ev_io_init(&top->keys, on_keys, STDIN_FILENO, EV_READ);
    ev_timer_init(&top->clock, on_second, 1, 1);
    OWNED(mirror_destroy) struct mirror *mirror = mirror_new(top->loop, false, on_reading, top);
    top->picture = mirror_picture(mirror);
    top->client = client_new(top->loop);
    ev_run(top->loop, 0);
    canvas_close();
    explain(top, NULL);
    client_destroy(&top->client);
    free(top->asked_about);
    free(top->outlook.chosen_job);
    return top->failed ? -1 : 0;
}

static int run(int argc, char **argv, struct error *error)
{
    struct top top = { .error = error };
    SCOPED_ARENA(arena);
    SCOPED_BUFFER(words);
    int first = options_read(&(struct option_parser){ .table = &table, .arena = &arena }, argc,
                             argv, error);
    if (first < 0)
        return -1;
    for (int i = first; i < argc; i++)
        buffer_printf(&words, "%s%s", i > first ? " " : "", argv[i]);
    if (words.size > MAX_SEARCH_BYTES)
        return fail(error, ERROR_CODE_INVALID, "a search may have %d bytes", MAX_SEARCH_BYTES);
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return fail(error, ERROR_CODE_INVALID,
                    "this needs a terminal; a script can use squeue, sinfo or sluice events");
    memcpy(top.outlook.search, buffer_text(&words), words.size);
    return watch(&top);
}

int main(int argc, char **argv)
{
    struct error error;
    command_name = "sluice top";
    return run(argc, argv, &error) < 0 ? report_failure(&error) : 0;
}
