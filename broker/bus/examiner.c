#include "broker/bus/examiner.h"

#include "broker/runtime/clock.h"
#include "broker/runtime/install.h"
#include "broker/runtime/log.h"
#include "schemas/base/file.h"
#include "schemas/base/text.h"

#include <fcntl.h>
#include <pwd.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>
#include <utlist.h>

enum { MAX_EXAMINATIONS = 8, UNSENT_BYTES = 1 << 20, ANSWER_FD = 3, READ_SIZE = 4096 };

/* Of the controller's patience. The rest is for the report's way back. */
#define SHARE_FOR_NAMES 0.6

struct examination {
    struct examination *next;
    struct examiner *examiner;
    uint64_t id;
    int64_t ordered_us;
    pid_t child; /* zero once it is known to be ending */
    ev_io answer;
    ev_timer patience;
    struct buffer encoded; /* a host_report with the differences */
};

/* As at a launch, a uid may have several names. */
static bool find_difference(const struct expected_user *expected, struct arena *arena,
                            struct user_difference *out)
{
    const struct passwd *user = getpwnam(expected->name);
    if (user && user->pw_uid != expected->uid) {
        *out = (struct user_difference){ .how = USER_MISMATCH_UID, .id = user->pw_uid };
        return true;
    }
    if (user) {
        *out = (struct user_difference){ .how = USER_MISMATCH_GID, .id = user->pw_gid };
        return expected->gid != INFINITE32 && user->pw_gid != expected->gid;
    }
    user = getpwuid(expected->uid);
    *out = (struct user_difference){
        .how = user ? USER_MISMATCH_NAME : USER_MISMATCH_UNKNOWN,
        .name = user ? arena_printf(arena, "%.*s", MAX_CHECKUP_TEXT, user->pw_name) : NULL,
    };
    return user || expected->is_needed;
}

/* In a child, since a lookup cannot be interrupted, and leaves libraries loaded. */
static _Noreturn void compare_users(const struct checkup_query *query, int answer_fd)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(answer_fd, ANSWER_FD);
    closefrom(ANSWER_FD + 1);
    struct arena arena = { 0 };
    struct buffer encoded = { 0 };
    struct user_difference found[MAX_USER_DIFFERENCES];
    struct host_report report = { .differences = found };
    for (uint32_t i = 0; i < query->users_count && report.differences_count < COUNT_OF(found); i++)
        if (find_difference(&query->users[i], &arena, &found[report.differences_count]))
            found[report.differences_count++].user = i;
    wire_encode(&host_report_type, &report, &encoded);
    _exit(write_all(ANSWER_FD, encoded.data, encoded.size) < 0);
}

static void send_report(struct examiner *examiner, uint64_t id, struct host_report report)
{
    SCOPED_ARENA(arena);
    SCOPED_BUFFER(storage);
    if (examiner->describe)
        examiner->describe(examiner->context, &arena, &report);
    report.version = sluice_version;
    report.reported_us = clock_wall_us();
    struct message message = message_of(
        &checkup_report_type, &(struct checkup_report){ .id = id, .report = &report }, &storage);
    uplink_tell(examiner->uplink, &message, UNSENT_BYTES);
}

/* The default loop reaps the child. */
static void drop(struct examination *examination)
{
    struct examiner *examiner = examination->examiner;
    LL_DELETE(examiner->examinations, examination);
    if (examination->child)
        kill(examination->child, SIGKILL);
    ev_io_stop(examiner->loop, &examination->answer);
    ev_timer_stop(examiner->loop, &examination->patience);
    close(examination->answer.fd);
    buffer_release(&examination->encoded);
    free(examination);
}

static void conclude(struct examination *examination)
{
    SCOPED_ARENA(arena);
    struct error ignored;
    struct host_report report;
    if (examination->child || wire_decode(&host_report_type, buffer_bytes(&examination->encoded),
                                          &arena, &report, &ignored) < 0)
        report = (struct host_report){ .users_unanswered = true };
    report.ordered_us = examination->ordered_us;
    send_report(examination->examiner, examination->id, report);
    drop(examination);
}

/* Returns whether all has come. */
static bool read_answer(struct examination *examination)
{
    struct buffer *encoded = &examination->encoded;
    ssize_t size;
    while ((size = read(examination->answer.fd, buffer_reserve(encoded, READ_SIZE), READ_SIZE)) > 0)
        encoded->size += (size_t)size;
    if (size == 0)
        examination->child = 0;
    return size == 0;
}

static void on_answer(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct examination *examination = CONTAINER_OF(watcher, struct examination, answer);
    if (read_answer(examination))
        conclude(examination);
}

static void on_patience(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct examination *examination = CONTAINER_OF(timer, struct examination, patience);
    read_answer(examination);
    conclude(examination);
}

static int begin(struct examiner *examiner, const struct checkup_order *order, int64_t ordered_us)
{
    int ends[2], count;
    struct examination *examination;
    LL_COUNT(examiner->examinations, examination, count);
    if (count == MAX_EXAMINATIONS || pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    pid_t child = fork();
    if (child == 0)
        compare_users(order->query, ends[1]);
    close(ends[1]);
    if (child < 0) {
        close(ends[0]);
        return -1;
    }
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    examination = xmalloc(sizeof *examination);
    *examination = (struct examination){
        .examiner = examiner, .id = order->id, .ordered_us = ordered_us, .child = child
    };
    LL_PREPEND(examiner->examinations, examination);
    ev_io_init(&examination->answer, on_answer, ends[0], EV_READ);
    ev_io_start(examiner->loop, &examination->answer);
    ev_timer_init(&examination->patience, on_patience,
                  SHARE_FOR_NAMES * order->query->patience_ms / 1000, 0);
    ev_timer_start(examiner->loop, &examination->patience);
    return 0;
}

void examiner_take_order(struct examiner *examiner, const struct message *message)
{
    SCOPED_ARENA(arena);
    struct error error;
    struct host_report report = { .ordered_us = clock_wall_us() };
    const struct checkup_order *order = message_decode(message, &arena, &error);
    if (!order) {
        log_warning("from the controller: %s", error.message);
        return;
    }
    report.users_unanswered = order->query->users_count > 0;
    if (!order->query->users_count || begin(examiner, order, report.ordered_us) < 0)
        send_report(examiner, order->id, report);
}

void examiner_release(struct examiner *examiner)
{
    while (examiner->examinations)
        drop(examiner->examinations);
}
