/* Keeps a picture of the cluster fresh, at a cost to the controller that is bounded whatever
 * happens there and however often the picture is looked at. It never gives up. */
#pragma once

#include "broker/local/client.h"
#include "cli/monitor/picture.h"

/* Like client_new, but it is quicker to report that there is no answer. */
struct client *monitor_client_new(struct ev_loop *loop, bool is_anonymous);

struct mirror;

/* An anonymous one sees what any user may. `changed` is called after each reading, failed or not.
 */
struct mirror *mirror_new(struct ev_loop *loop, bool is_anonymous, void (*changed)(void *context),
                          void *context);
void mirror_destroy(struct mirror **mirror);

/* It stays in place. What it points to lasts until the loop runs again. */
struct picture *mirror_picture(struct mirror *mirror);
