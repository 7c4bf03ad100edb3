/* Auth plugins: a command proves who runs it, and its door has that checked. */
#pragma once

#include "broker/local/link.h"
#include "broker/plugins/plugin.h"

struct plugin *auth_load(const struct plugin_settings *settings, struct error *error);

/* For a command's new connection: sends identify, if the door's poster asks for it. */
void auth_introduce(struct link *link, const char *door);
