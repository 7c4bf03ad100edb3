#include "broker/plugins/helper.h"

#include "broker/local/link.h"
#include "broker/plugins/plugin.h"
#include "broker/runtime/install.h"
#include "broker/runtime/log.h"
#include "broker/runtime/soon.h"
#include "broker/runtime/spawning.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>
#include <utlist.h>

/* Lua keeps to the limit by itself, and can then say where it was. */
#define GRACE_SECONDS 1.0

enum phase { ABSENT, STARTING, IDLE, BUSY };

struct plugin_helper {
    struct ev_loop *loop;
    struct helper_options options;
    struct plugins_start *start;
    bool is_outdated; /* the process was started by an earlier one */

    enum phase phase;
    pid_t pid;
    struct link *link;
    ev_timer limit;
    struct soon advance;

    struct helper_call *waiting;
    struct helper_call *current; /* NULL if it has been cancelled */
    uint64_t turn;               /* of the last call that began */
};

/* An idle process leaves when its link closes. */
static void dismiss(struct plugin_helper *helper, bool by_force)
{
    if (by_force && helper->pid)
        kill(-helper->pid, SIGKILL);
    link_destroy(&helper->link);
    ev_timer_stop(helper->loop, &helper->limit);
    helper->pid = 0;
    helper->phase = ABSENT;
    helper->is_outdated = false;
}

static void finish_current(struct plugin_helper *helper, const struct message *reply)
{
    struct helper_call *call = helper->current;
    helper->current = NULL;
    soon_schedule(&helper->advance);
    if (!call)
        return;
    buffer_release(&call->body);
    call->done(call, reply);
}

static void give_up(struct plugin_helper *helper, bool by_force, const struct error *error)
{
    SCOPED_BUFFER(storage);
    struct message failure = message_failure(0, error, &storage);
    log_error("%s", error->message);
    dismiss(helper, by_force);
    finish_current(helper, &failure);
}

static void on_limit(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct plugin_helper *helper = CONTAINER_OF(timer, struct plugin_helper, limit);
    struct error error;
    error_set(&error, ERROR_CODE_PLUGIN, "%s took longer than PluginTimeout, %u seconds",
              helper->options.title, helper->start->settings->seconds);
    give_up(helper, true, &error);
}

static void on_closed(void *owner, const struct error *cause)
{
    struct plugin_helper *helper = owner;
    struct error error;
    error_set(&error, ERROR_CODE_PLUGIN, "the process that runs %s died", helper->options.title);
    give_up(helper, cause != NULL, &error);
}

static void transmit(struct plugin_helper *helper, enum phase phase, const struct message *request)
{
    helper->phase = phase;
    link_send_message(helper->link, request);
    ev_now_update(helper->loop);
    helper->limit.repeat = helper->start->settings->seconds + GRACE_SECONDS;
    ev_timer_again(helper->loop, &helper->limit);
}

static void refuse_question(struct plugin_helper *helper, const struct message *question)
{
    SCOPED_BUFFER(storage);
    struct error error;
    error_set(&error, ERROR_CODE_PLUGIN, "the queue cannot be read while plugins are loaded");
    struct message failure = message_failure(question->envelope.id, &error, &storage);
    link_send_message(helper->link, &failure);
}

static void on_message(void *owner, const struct message *message)
{
    struct plugin_helper *helper = owner;
    SCOPED_ARENA(arena);
    struct error error;
    if (message->type == &plugin_log_type) {
        const struct plugin_log *log = message_decode(message, &arena, &error);
        if (log)
            plugin_teller((enum sluice_log_level)log->level, log->line);
    } else if (!message->envelope.is_reply && helper->phase == BUSY && helper->options.asked) {
        helper->options.asked(helper->options.context, message);
    } else if (!message->envelope.is_reply) {
        refuse_question(helper, message);
    } else if (helper->phase == STARTING &&
               !message_decode_reply(message, &ack_type, &arena, &error)) {
        give_up(helper, false, &error);
    } else if (helper->phase == STARTING && helper->current && helper->current->request.type) {
        transmit(helper, BUSY, &helper->current->request);
    } else {
        helper->phase = IDLE;
        ev_timer_stop(helper->loop, &helper->limit);
        finish_current(helper, message);
    }
}

/* Returns an error number. What a plugin prints goes to the daemon's log. */
static int spawn(const char *program, int link_fd, pid_t *pid)
{
    OWNED(posix_spawn_file_actions_destroy) posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, link_fd, HELPER_LINK_FD);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&actions, HELPER_LINK_FD + 1);
    const char *argv[] = { program, NULL };
    return spawn_apart(pid, program, &actions, POSIX_SPAWN_SETSID, argv, (const char **)environ);
}

static int launch(struct plugin_helper *helper, struct error *error)
{
    static const struct link_handlers handlers = { .message = on_message, .closed = on_closed };
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(error, "cannot start a process for %s", helper->options.title);
    OWNED(close_fd) int far_end = ends[1];
    helper->link = link_new(helper->loop, ends[0], LINK_DEALER, &handlers, helper);
    FREED char *program = install_path(helper->options.program);
    if ((errno = spawn(program, far_end, &helper->pid)))
        return fail_errno(error, "cannot run %s", program);
    SCOPED_BUFFER(storage);
    struct message start = message_of(&plugins_start_type, helper->start, &storage);
    transmit(helper, STARTING, &start);
    return 0;
}

static void advance(void *context)
{
    struct plugin_helper *helper = context;
    struct error error;
    if (helper->phase == IDLE && helper->is_outdated)
        dismiss(helper, false);
    if (!helper->waiting || helper->phase == STARTING || helper->phase == BUSY)
        return;
    struct helper_call *call = helper->current = helper->waiting;
    DL_DELETE(helper->waiting, call);
    helper->turn = MAX(helper->turn, call->turn);
    if (helper->phase == IDLE)
        transmit(helper, BUSY, &call->request);
    else if (launch(helper, &error) < 0)
        give_up(helper, false, &error);
}

/* A call comes one turn after its owner's last, so one who floods waits only behind themselves. */
static void enqueue(struct plugin_helper *helper, struct helper_call *call)
{
    struct helper_call *ahead = NULL, *each;
    call->turn = helper->turn + 1;
    if (call->is_urgent) {
        call->turn = 0;
    } else if (helper->waiting) {
        for (each = helper->waiting->prev; each->owner != call->owner && each != helper->waiting;)
            each = each->prev;
        if (each->owner == call->owner)
            call->turn = MAX(call->turn, each->turn + 1);
        for (ahead = helper->waiting->prev; ahead && ahead->turn > call->turn;)
            ahead = ahead == helper->waiting ? NULL : ahead->prev;
    }
    DL_APPEND_ELEM(helper->waiting, ahead, call);
    soon_schedule(&helper->advance);
}

void helper_ask(struct plugin_helper *helper, struct helper_call *call,
                const struct wire_type *type, const void *request)
{
    call->request = message_of(type, request, &call->body);
    enqueue(helper, call);
}

void helper_cancel(struct plugin_helper *helper, struct helper_call *call)
{
    if (call == helper->current)
        helper->current = NULL;
    else
        DL_DELETE(helper->waiting, call);
    buffer_release(&call->body);
}

bool helper_is_running(const struct plugin_helper *helper)
{
    return helper->phase != ABSENT;
}

const struct helper_call *helper_current(const struct plugin_helper *helper)
{
    return helper->current;
}

void helper_answer(struct plugin_helper *helper, const struct message *reply)
{
    if (helper->phase == BUSY)
        link_send_message(helper->link, reply);
}

void helper_configure(struct plugin_helper *helper, const struct plugins_start *start)
{
    free(helper->start);
    helper->start = wire_clone(&plugins_start_type, start);
    helper->is_outdated = helper->phase != ABSENT;
    soon_schedule(&helper->advance);
}

struct plugin_helper *helper_new(struct ev_loop *loop, struct helper_options options)
{
    struct plugin_helper *helper = xmalloc(sizeof *helper);
    *helper = (struct plugin_helper){ .loop = loop, .options = options };
    /* Last in a turn, so that a daemon that was held up reads the reply before it gives up. */
    ev_init(&helper->limit, on_limit);
    ev_set_priority(&helper->limit, EV_MINPRI);
    soon_init(&helper->advance, loop, SOON_GATHER, advance, helper);
    return helper;
}

void helper_destroy(struct plugin_helper **pointer)
{
    struct plugin_helper *helper = *pointer;
    if (!helper)
        return;
    dismiss(helper, helper->phase != IDLE);
    soon_cancel(&helper->advance);
    free(helper->start);
    free(helper);
    *pointer = NULL;
}

struct trial {
    struct helper_call call; /* has no request, so the start is all of it */
    struct ev_loop *loop;
    struct error *error;
    bool has_passed;
};

static void on_tried(struct helper_call *call, const struct message *reply)
{
    struct trial *trial = CONTAINER_OF(call, struct trial, call);
    SCOPED_ARENA(arena);
    trial->has_passed = message_decode_reply(reply, &ack_type, &arena, trial->error) != NULL;
    ev_break(trial->loop, EVBREAK_ALL);
}

int helper_try(struct helper_options options, const struct plugins_start *start,
               struct error *error)
{
    struct ev_loop *loop = ev_loop_new(EVBACKEND_POLL | EVFLAG_NOENV);
    struct trial trial = { .call.done = on_tried, .loop = loop, .error = error };
    struct plugin_helper *helper = helper_new(loop, options);
    helper_configure(helper, start);
    enqueue(helper, &trial.call);
    ev_run(loop, 0);
    helper_destroy(&helper);
    ev_loop_destroy(loop);
    return trial.has_passed ? 0 : -1;
}
