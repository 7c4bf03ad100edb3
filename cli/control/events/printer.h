/* An event as a line of text or of JSON. Hundreds of subscribers may each print every event, so the
 * usual one takes no printf and no allocation. */
#pragma once

#include "schemas/base/buffer.h"
#include "schemas/messages.h"

/* A zeroed one prints text. */
struct event_printer {
    bool as_json;
    struct buffer line, subject, stamp;
    int64_t stamped_second;
};

void event_print(struct event_printer *printer, const struct event *event);
void event_printer_release(struct event_printer *printer);

bool event_is_about_a_job(const struct event *event);
/* As much of the job as it takes to name it and to match it. */
struct job event_job(const struct event *event);
