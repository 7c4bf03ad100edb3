#include "nodes/daemon/spares.h"

#include "broker/local/unix_socket.h"
#include "nodes/processes/spool_files.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utlist.h>

enum { MAX_IDLE = 128 };

struct spare {
    ev_io offer;
    struct spares *spares;
    pid_t pid;
    uint32_t uid;
    bool is_idle;
    struct spare *prev, *next;
};

static struct spare **list_of(const struct spare *spare)
{
    return spare->is_idle ? &spare->spares->idle : &spare->spares->busy;
}

static void leave_list(struct spare *spare)
{
    DL_DELETE(*list_of(spare), spare);
    spare->spares->idle_count -= spare->is_idle;
}

static void set_idle(struct spare *spare, bool is_idle)
{
    leave_list(spare);
    spare->is_idle = is_idle;
    DL_PREPEND(*list_of(spare), spare);
    spare->spares->idle_count += is_idle;
}

static void let_go(struct spare *spare)
{
    leave_list(spare);
    ev_io_stop(spare->spares->loop, &spare->offer);
    close(spare->offer.fd);
    free(spare);
}

static void on_offer(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct spare *spare = CONTAINER_OF(watcher, struct spare, offer);
    struct spares *spares = spare->spares;
    if (recv(watcher->fd, &(char){ 0 }, 1, MSG_DONTWAIT) <= 0) {
        let_go(spare);
        return;
    }
    set_idle(spare, true);
    if (spares->idle_count > MAX_IDLE)
        let_go(spares->idle->prev);
}

void spares_expect(struct spares *spares, int socket, pid_t pid, uint32_t uid)
{
    struct spare *spare = xmalloc(sizeof *spare);
    *spare = (struct spare){ .spares = spares, .pid = pid, .uid = uid };
    ev_io_init(&spare->offer, on_offer, socket, EV_READ);
    ev_io_start(spares->loop, &spare->offer);
    DL_PREPEND(spares->busy, spare);
}

pid_t spares_order(struct spares *spares, uint32_t uid, const char *title, const int *fds)
{
    struct spare *spare;
    DL_SEARCH_SCALAR(spares->idle, spare, uid, uid);
    if (!spare)
        return 0;
    if (unix_send_descriptors(spare->offer.fd, bytes_of_text(title), fds, STEP_FD_COUNT) < 0) {
        let_go(spare);
        return 0;
    }
    set_idle(spare, false);
    return spare->pid;
}

static void end_if_our_child(pid_t pid)
{
    if (waitpid(pid, NULL, WNOHANG) != 0)
        return;
    kill(pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
}

void spares_dismiss(struct spares *spares)
{
    struct spare *spare, *next;
    DL_FOREACH_SAFE (spares->busy, spare, next)
        let_go(spare);
    DL_FOREACH_SAFE (spares->idle, spare, next) {
        end_if_our_child(spare->pid);
        let_go(spare);
    }
}
