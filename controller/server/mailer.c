#include "controller/server/mailer.h"

#include "broker/runtime/log.h"
#include "broker/runtime/spawning.h"
#include "controller/server/quota.h"
#include "schemas/wire/wire.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utlist.h>

/* Sites' programs, such as smail, may sleep for a minute or two before they send. */
enum { MAX_RUNNING = 32, MAX_SECONDS = 300 };

enum { MAX_QUEUED_BYTES = 64 << 20, MAX_USER_QUEUED_BYTES = 48 << 20 };

struct delivery {
    struct mailer *mailer;
    struct mail *mail;
    char *program;
    struct charge charge; /* while it is queued */
    uint64_t written;     /* the store's count when it was added */
    ev_child exit;
    ev_timer limit;
    struct delivery *prev, *next;
};

struct mailer {
    struct ev_loop *loop;
    const struct store *store;
    struct delivery *queued, *running;
    struct quota quota;
    size_t running_count, dropped;
};

struct mailer *mailer_new(struct ev_loop *loop, const struct store *store)
{
    struct mailer *mailer = xmalloc(sizeof *mailer);
    *mailer =
        (struct mailer){ .loop = loop,
                         .store = store,
                         .quota = { "mails waiting", MAX_QUEUED_BYTES, MAX_USER_QUEUED_BYTES } };
    return mailer;
}

static void delivery_destroy(struct delivery **list, struct delivery *delivery)
{
    DL_DELETE(*list, delivery);
    ev_child_stop(delivery->mailer->loop, &delivery->exit);
    ev_timer_stop(delivery->mailer->loop, &delivery->limit);
    free(delivery->mail);
    free(delivery->program);
    free(delivery);
}

void mailer_destroy(struct mailer **pointer)
{
    struct mailer *mailer = *pointer;
    if (!mailer)
        return;
    while (mailer->queued) {
        quota_return(&mailer->queued->charge);
        delivery_destroy(&mailer->queued, mailer->queued);
    }
    while (mailer->running)
        delivery_destroy(&mailer->running, mailer->running);
    free(mailer);
    *pointer = NULL;
}

bool mailer_add(struct mailer *mailer, const char *program, uint32_t uid, const struct mail *mail)
{
    struct charge charge;
    struct error error;
    size_t size = strlen(mail->address) + strlen(mail->subject);
    for (size_t i = 0; i < mail->variables_count; i++)
        size += sizeof(char *) + strlen(mail->variables[i]);
    if (quota_take(&mailer->quota, uid, size, &charge, &error) < 0) {
        if (mailer->dropped++ == 0)
            log_warning(
                "MailProg does not keep up, so mail is being dropped, first that of uid %" PRIu32,
                uid);
        return false;
    }
    struct delivery *delivery = xmalloc(sizeof *delivery);
    *delivery = (struct delivery){ .mailer = mailer,
                                   .mail = wire_clone(&mail_type, mail),
                                   .program = xstrdup(program),
                                   .charge = charge,
                                   .written = store_written(mailer->store) };
    DL_APPEND(mailer->queued, delivery);
    return true;
}

static void on_exit_of_program(struct ev_loop *loop, ev_child *watcher, int events)
{
    struct delivery *delivery = CONTAINER_OF(watcher, struct delivery, exit);
    struct mailer *mailer = delivery->mailer;
    if (watcher->rstatus)
        log_warning("MailProg ended with %d:%d for mail to %s", WEXITSTATUS(watcher->rstatus),
                    WTERMSIG(watcher->rstatus), delivery->mail->address);
    delivery_destroy(&mailer->running, delivery);
    mailer->running_count--;
    mailer_flush(mailer);
}

static void on_limit(struct ev_loop *loop, ev_timer *timer, int events)
{
    const struct delivery *delivery = CONTAINER_OF(timer, struct delivery, limit);
    log_warning("MailProg is killed after %d seconds", MAX_SECONDS);
    kill(-delivery->exit.pid, SIGKILL);
}

/* In a group of its own, with no input, and with the controller's log for its errors. Returns an
 * error number. */
static int spawn(const char *program, const struct mail *mail, pid_t *pid)
{
    const char *arguments[] = { program, "-s", mail->subject, mail->address, NULL };
    FREED const char **variables =
        (const char **)xcalloc(mail->variables_count + 2, sizeof *variables);
    variables[0] = "PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin";
    for (size_t i = 0; i < mail->variables_count; i++)
        variables[i + 1] = mail->variables[i];

    OWNED(posix_spawn_file_actions_destroy) posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    return spawn_apart(pid, program, &files, POSIX_SPAWN_SETPGROUP, arguments, variables);
}

static void start(struct mailer *mailer, struct delivery *delivery)
{
    const char *program = delivery->program;
    if (strcmp(program, "/bin/mail") == 0 && access(program, F_OK) < 0)
        program = "/usr/bin/mail";
    pid_t pid;
    int failure = spawn(program, delivery->mail, &pid);
    quota_return(&delivery->charge);
    if (failure) {
        log_warning("no mail was sent to %s: cannot run %s: %s; install it, or set MailProg",
                    delivery->mail->address, program, strerror(failure));
        delivery_destroy(&mailer->queued, delivery);
        return;
    }
    DL_DELETE(mailer->queued, delivery);
    DL_APPEND(mailer->running, delivery);
    mailer->running_count++;
    ev_child_init(&delivery->exit, on_exit_of_program, pid, 0);
    ev_child_start(mailer->loop, &delivery->exit);
    ev_timer_init(&delivery->limit, on_limit, MAX_SECONDS, 0);
    ev_timer_start(mailer->loop, &delivery->limit);
}

void mailer_flush(struct mailer *mailer)
{
    while (mailer->queued && mailer->running_count < MAX_RUNNING &&
           mailer->queued->written <= store_durable(mailer->store))
        start(mailer, mailer->queued);
    if (mailer->dropped && !mailer->queued) {
        log_warning("MailProg has caught up; %zu mails were dropped", mailer->dropped);
        mailer->dropped = 0;
    }
}
