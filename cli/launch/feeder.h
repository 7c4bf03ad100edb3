/* Reads a descriptor and sends it down a channel as input, no faster than the nodes take it. */
#pragma once

#include "cli/launch/channel.h"

struct feeder {
    struct ev_loop *loop;
    struct channel *channel; /* NULL when there is nothing more to send */
    ev_io readable;
    ev_timer foreground_check;
    size_t chunk;
    bool is_terminal;
    int own_fd;
    int error_number; /* of the read that ended the input, if one did */
};

/* Sends at most `chunk` bytes at a time. Zero means as many as fit a message. */
void feeder_start(struct feeder *feeder, struct ev_loop *loop, struct channel *channel, int fd,
                  size_t chunk);
void feeder_resume(struct feeder *feeder); /* when the channel has room again */
void feeder_stop(struct feeder *feeder);
