/* The parts of the core that follow the links. */
#include "controller/core/links/links.h"

const struct link_watcher *const link_watchers[] = {
    NULL,
};
