/* The ports that are reserved for a step. */
#pragma once

#include "schemas/base/buffer.h"
#include "schemas/messages.h"

/* As in 12000-12003, or 12000; nothing if it has none. */
static inline void step_ports_format(const struct step *step, struct buffer *out)
{
    if (step->port_count)
        buffer_add_number(out, step->first_port);
    if (step->port_count > 1)
        buffer_printf(out, "-%u", step->first_port + step->port_count - 1);
}
