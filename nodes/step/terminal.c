#include "nodes/step/terminal.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

int terminal_open(int *master, int *slave, struct error *error)
{
    *master = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (*master >= 0 && unlockpt(*master) == 0 &&
        (*slave = ioctl(*master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC)) >= 0)
        return 0;
    close_fd(master);
    return fail_errno(error, "cannot open a pseudo-terminal");
}

void terminal_resize(int master, uint32_t rows, uint32_t columns)
{
    struct winsize size = { .ws_row = (unsigned short)rows, .ws_col = (unsigned short)columns };
    if (master >= 0)
        ioctl(master, TIOCSWINSZ, &size);
}

void terminal_type_end_of_file(int master)
{
    struct termios modes;
    if (tcgetattr(master, &modes) == 0)
        (void)!write(master, &modes.c_cc[VEOF], 1);
}
