/* The parts of the core that follow the links. */
#include "controller/core/links/links.h"
#include "controller/core/membership/gossip.h"
#include "controller/core/siblings/siblings.h"

const struct link_watcher *const link_watchers[] = {
    &gossip_watcher,
    &siblings_watcher,
    NULL,
};
