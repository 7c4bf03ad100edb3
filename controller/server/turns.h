/* Users take turns. A request is served at once while the controller has time; when it has not,
 * each user's requests wait in a lane of their own, and the lane that has had the least of the
 * controller's time goes next. It knows no clock and no request: the server tells it the costs. */
#pragma once

#include "controller/server/incoming.h"
#include "controller/server/quota.h"

/* For all users together, before the loop turns to commits, nodes and scheduling. */
enum { SLICE_US = 1000, LONGEST_SLICE_US = 5000 };

struct turns;

struct turns *turns_new(void);
void turns_destroy(struct turns **turns);

/* What has happened since the last call: the loop's iteration, and how far the store has got. */
void turns_follow(struct turns *turns, unsigned iteration, uint64_t durable);

bool turns_is_free_for(struct turns *turns, uint32_t uid); /* so that it need not wait */
int turns_add(struct turns *turns, const struct incoming *request, int64_t give_up_us,
              struct error *error);
/* The next request, for free(); NULL if there is none, or the slice is used up. */
struct incoming *turns_take(struct turns *turns, int64_t now_us);
bool turns_has_work(const struct turns *turns); /* for the next slice */

/* A user's request took this long, and left the store so many bytes to write, up to that count. */
void turns_charge(struct turns *turns, uint32_t uid, int64_t duration_us, size_t bytes,
                  uint64_t written);

/* The core has just taken so long by itself. Users get as much, or a busy scheduler would leave
 * them a tenth of the time. */
void turns_match(struct turns *turns, int64_t scheduled_us);
