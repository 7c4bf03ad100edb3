#include "controller/store/steady.h"

#include "broker/runtime/clock.h"
#include "broker/runtime/log.h"
#include "schemas/base/file.h"
#include "schemas/base/text.h"

enum { MAX_FILE = 4096, TOLERANCE_US = MICROSECONDS_PER_SECOND };

void steady_recall(struct steady *steady, const char *folder)
{
    SCOPED_BUFFER(content);
    SCOPED_ARENA(arena);
    struct error missing;
    struct steady_bearing found;
    *steady = (struct steady){ .path = xasprintf("%s/clock", folder), .boot_id = clock_boot_id() };
    if (file_read(steady->path, MAX_FILE, &content, &missing) < 0 ||
        wire_decode(&steady_bearing_type, buffer_bytes(&content), &arena, &found, &missing) < 0)
        return;
    steady->is_known = found.boot_id && text_equal(found.boot_id, steady->boot_id);
    clock_set_steady(steady->is_known ? clock_monotonic_us() + found.monotonic_us
                                      : clock_wall_us() + found.wall_us);
}

void steady_release(struct steady *steady)
{
    free(steady->path);
    free(steady->boot_id);
}

void steady_learn(struct steady *steady, int64_t now_us)
{
    if (llabs(now_us - clock_steady_us()) > TOLERANCE_US)
        clock_set_steady(now_us);
    steady->is_known = true;
}

/* A lost file only makes the next start a guess, so it is neither synced nor tried again. */
void steady_note(struct steady *steady)
{
    int64_t now_us = clock_steady_us();
    struct steady_bearing bearing = { steady->boot_id, now_us - clock_monotonic_us(),
                                      now_us - clock_wall_us() };
    if (!steady->is_known ||
        (llabs(bearing.monotonic_us - steady->noted.monotonic_us) <= TOLERANCE_US &&
         llabs(bearing.wall_us - steady->noted.wall_us) <= TOLERANCE_US))
        return;
    SCOPED_BUFFER(content);
    struct error error;
    steady->noted = bearing;
    wire_encode(&steady_bearing_type, &bearing, &content);
    if (file_replace(steady->path, buffer_bytes(&content), 0600, &error) < 0)
        log_warning("%s", error.message);
}
