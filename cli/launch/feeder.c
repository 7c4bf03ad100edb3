#include "cli/launch/feeder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* Nothing tells a running process that it has been brought to the foreground. */
static const double FOREGROUND_CHECK_SECONDS = 0.25;

static bool in_background(const struct feeder *feeder)
{
    pid_t owner = feeder->is_terminal ? tcgetpgrp(feeder->readable.fd) : -1;
    return owner > 0 && owner != getpgrp();
}

static void on_readable(struct ev_loop *loop, ev_io *watcher, int events)
{
    static char data[MAX_CHUNK];
    struct feeder *feeder = CONTAINER_OF(watcher, struct feeder, readable);
    size_t room = channel_room(feeder->channel);
    if (room == 0 || in_background(feeder)) {
        ev_io_stop(loop, watcher);
        if (room > 0)
            ev_timer_again(loop, &feeder->foreground_check);
        return;
    }
    ssize_t size = read(watcher->fd, data, room < feeder->chunk ? room : feeder->chunk);
    if (size < 0 && (errno == EINTR || errno == EAGAIN))
        return;
    if (size > 0) {
        channel_send(feeder->channel,
                     (struct step_control){ .kind = CONTROL_KIND_INPUT,
                                            .data = bytes_of(data, (size_t)size) });
        return;
    }
    feeder->error_number = size < 0 ? errno : 0;
    channel_send(feeder->channel, (struct step_control){ .kind = CONTROL_KIND_END_INPUT });
    feeder_stop(feeder);
}

static void on_foreground_check(struct ev_loop *loop, ev_timer *timer, int events)
{
    ev_timer_stop(loop, timer);
    feeder_resume(CONTAINER_OF(timer, struct feeder, foreground_check));
}

/* A pager may take the keys between our poll and our read. On a description of our own, that read
 * can fail instead of waiting, and nobody else sees the flag. */
static int reopen_terminal(int fd)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

void feeder_start(struct feeder *feeder, struct ev_loop *loop, struct channel *channel, int fd,
                  size_t chunk)
{
    *feeder = (struct feeder){ .loop = loop,
                               .channel = channel,
                               .chunk = chunk > 0 && chunk < MAX_CHUNK ? chunk : MAX_CHUNK,
                               .is_terminal = isatty(fd) };
    feeder->own_fd = feeder->is_terminal ? reopen_terminal(fd) : -1;
    ev_io_init(&feeder->readable, on_readable, feeder->own_fd >= 0 ? feeder->own_fd : fd, EV_READ);
    ev_timer_init(&feeder->foreground_check, on_foreground_check, 0, FOREGROUND_CHECK_SECONDS);
    feeder_resume(feeder);
}

void feeder_resume(struct feeder *feeder)
{
    if (feeder->channel)
        ev_io_start(feeder->loop, &feeder->readable);
}

void feeder_stop(struct feeder *feeder)
{
    if (!feeder->channel)
        return;
    ev_io_stop(feeder->loop, &feeder->readable);
    ev_timer_stop(feeder->loop, &feeder->foreground_check);
    close_fd(&feeder->own_fd);
    feeder->channel = NULL;
}
