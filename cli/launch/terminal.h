/* The user's terminal, while a task has a pseudo-terminal that stands for it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <termios.h>

/* False, with nothing set, if no standard stream is a terminal. */
bool terminal_size(uint32_t *rows, uint32_t *columns);

struct raw_terminal {
    bool is_raw;
    struct termios before;
};

/* Passes every key on unread, Ctrl-C included. Does nothing unless standard input is a terminal. */
void terminal_make_raw(struct raw_terminal *terminal);
void terminal_restore(struct raw_terminal *terminal);
