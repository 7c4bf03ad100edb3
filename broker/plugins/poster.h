/* The file beside a door's socket that names the plugins which commands must load. A cluster
 * without any has none, so its commands pay one failed open(). */
#pragma once

#include "schemas/base/arena.h"
#include "schemas/base/error.h"

/* NULL takes it down. */
int poster_put_up(const char *door, const struct plugin_settings *settings, struct error *error);
/* NULL if there is none. Its owner, who runs the door, is then trusted to own plugins. */
const struct plugin_settings *poster_read(const char *door, struct arena *arena);
