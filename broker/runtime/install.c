#include "broker/runtime/install.h"

#include "schemas/base/memory.h"
#include "schemas/base/text.h"

#include <libgen.h>
#include <limits.h>
#include <unistd.h>

const char sluice_version[] = SLUICE_VERSION;

char *install_path(const char *relative)
{
    /* Only the folder is used, so it does no harm if an upgrade has replaced the program. */
    char program[PATH_MAX];
    ssize_t length = readlink("/proc/self/exe", program, sizeof program - 1);
    program[length > 0 ? length : 0] = '\0';
    if (length <= 0)
        return xasprintf("/usr/%s", relative);
    char *above = dirname(dirname(program));
    bool is_helper = text_equal(strrchr(above, '/'), "/libexec");
    return xasprintf("%s/%s", is_helper ? dirname(above) : above, relative);
}
