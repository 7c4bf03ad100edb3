/* What PrivateData leaves of events. */
#pragma once

#include "controller/store/audience.h"

/* Empties those that the reader may not see. They keep their numbers, so that no gap shows. */
void events_withhold(struct event *events, size_t count, const struct audience *reader);
