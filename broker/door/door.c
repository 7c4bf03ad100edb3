#include "broker/door/proofs.h"
#include "broker/door/visitor.h"
#include "broker/local/unix_socket.h"
#include "broker/runtime/log.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utlist.h>

#define REST_SECONDS 0.1

enum { MAX_VISITORS = 65536, MAX_USER_VISITORS = 8192, KNOCKS_IN_A_TURN = 64 };

static struct tally *tally_of(struct door *door, uint32_t uid)
{
    struct tally *tally;
    DL_SEARCH_SCALAR(door->tallies, tally, uid, uid);
    if (!tally) {
        tally = xmalloc(sizeof *tally);
        *tally = (struct tally){ .uid = uid };
        pace_init(&tally->pace, door->loop, visitor_take_turn);
        DL_PREPEND(door->tallies, tally);
    }
    return tally;
}

void door_see_off(struct visitor *visitor)
{
    struct door *door = visitor->door;
    visitor_release(visitor);
    if (--visitor->tally->visitors == 0) {
        DL_DELETE(door->tallies, visitor->tally);
        free(visitor->tally);
    }
    DL_DELETE(door->visitors, visitor);
    door->visitor_count--;
    free(visitor);
}

/* No user gets more than half, so that one who opens all they can shuts nobody else out. */
static int check_room(const struct door *door, const struct tally *tally, struct error *error)
{
    size_t share =
        door->max_visitors / 2 < MAX_USER_VISITORS ? door->max_visitors / 2 : MAX_USER_VISITORS;
    if (tally->visitors > share)
        return fail(error, ERROR_CODE_OVERLOADED,
                    "a user may have %zu connections at this host; let some commands finish",
                    share);
    if (door->visitor_count > door->max_visitors && tally->uid != 0)
        return fail(error, ERROR_CODE_OVERLOADED,
                    "this host takes %zu connections; raise its daemon's limit on open files",
                    door->max_visitors);
    return 0;
}

static void admit(struct door *door, int fd, const struct ucred *peer, bool is_known_by_key)
{
    struct error error;
    struct visitor *visitor = xmalloc(sizeof *visitor);
    *visitor = (struct visitor){
        .door = door,
        .sender = { .roles = ROLE_USER, .uid = peer->uid, .gid = peer->gid },
        .tally = tally_of(door, peer->uid),
        .has_spoken = is_known_by_key, /* so no proof makes it another user */
    };
    visitor->tally->visitors++;
    door->visitor_count++;
    DL_APPEND(door->visitors, visitor);
    visitor_greet(visitor, fd);
    if (check_room(door, visitor->tally, &error) < 0) {
        visitor_refuse(visitor, 0, &error);
        door_see_off(visitor);
    }
}

void door_admit_keyholder(struct door *door, int fd, uint32_t uid, uint32_t gid)
{
    admit(door, fd, &(struct ucred){ .uid = uid, .gid = gid }, true);
}

/* Returns whether there was somebody. */
static bool answer_knock(struct door *door)
{
    ev_io *listener = &door->listener;
    struct ucred peer;
    int fd = accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0 &&
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof peer }) == 0) {
        admit(door, fd, &peer, false);
        return true;
    }
    close_fd(&fd);
    if (errno != EAGAIN && errno != EINTR && errno != ECONNABORTED) {
        log_warning("cannot take a connection: %s", strerror(errno));
        ev_io_stop(door->loop, listener);
        ev_timer_again(door->loop, &door->rest);
    }
    return false;
}

/* The kernel's queue knows no users, so it is kept short. */
static void on_knock(struct ev_loop *loop, ev_io *listener, int events)
{
    for (int i = 0; i < KNOCKS_IN_A_TURN; i++)
        if (!answer_knock(CONTAINER_OF(listener, struct door, listener)))
            return;
}

static void on_rested(struct ev_loop *loop, ev_timer *timer, int events)
{
    ev_timer_stop(loop, timer);
    ev_io_start(loop, &CONTAINER_OF(timer, struct door, rest)->listener);
}

/* /run is empty after a boot. Every user must get through, whatever the daemon's umask. */
static int make_folder_for(const char *path, struct error *error)
{
    FREED char *copy = xstrdup(path);
    const char *folder = dirname(copy);
    if (mkdir(folder, 0755) == 0 ? chmod(folder, 0755) < 0 : errno != EEXIST)
        return fail_errno(error, "cannot make the folder %s", folder);
    return 0;
}

/* Commands wait at a socket that nobody answers, and give up if there is none. So a door leaves its
 * socket behind, and the next one replaces that in one move. */
static int open_socket(const char *path, struct error *error)
{
    FREED char *draft = xasprintf("%s.new", path);
    int fd = make_folder_for(path, error) < 0 ? -1 : unix_listen(draft, 0666, error);
    if (fd >= 0 && rename(draft, path) < 0) {
        error_set_errno(error, "cannot listen at %s", path);
        close_fd(&fd);
    }
    return fd;
}

struct door *door_new(struct ev_loop *loop, const char *path, struct uplink *uplink,
                      struct tree *tree, struct feed *feed, struct error *error)
{
    int fd = open_socket(path, error);
    if (fd < 0)
        return NULL;
    struct door *door = xmalloc(sizeof *door);
    *door = (struct door){
        .loop = loop, .uplink = uplink, .tree = tree, .feed = feed, .max_visitors = MAX_VISITORS
    };
    /* The other half of the descriptors is for trees and supervisors. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur / 2 < door->max_visitors)
        door->max_visitors = files.rlim_cur / 2;
    door->path = xstrdup(path);
    proofs_start(door);
    ev_io_init(&door->listener, on_knock, fd, EV_READ);
    ev_timer_init(&door->rest, on_rested, 0, REST_SECONDS);
    ev_io_start(loop, &door->listener);
    return door;
}

void door_resume(struct door *door)
{
    for (struct visitor *visitor = door->visitors; visitor; visitor = visitor->next)
        visitor_resume(visitor);
}

void door_destroy(struct door **pointer)
{
    struct door *door = *pointer;
    struct visitor *visitor, *next;
    if (!door)
        return;
    *pointer = NULL;
    ev_io_stop(door->loop, &door->listener);
    ev_timer_stop(door->loop, &door->rest);
    close(door->listener.fd);
    DL_FOREACH_SAFE (door->visitors, visitor, next)
        door_see_off(visitor);
    proofs_release(door);
    free(door->path);
    free(door);
}
