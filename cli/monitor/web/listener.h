/* Where sluice web listens, and by which names visitors may call it. */
#pragma once

#include "cli/command/options.h"

#define DEFAULT_WEB_PORT "6880"

struct web_listener {
    int fd;
    const char *host; /* as it was given */
    const char *url;
    bool is_loopback;
};

/* At HOST:PORT, [IPV6]:PORT, HOST or PORT. Port 0 is any that is free. */
int listener_open(const char *where, struct arena *arena, struct web_listener *out,
                  struct error *error);

/* Any web page can point a name of its own at this server, and then read it through a visitor's
 * browser. So a Host header must be an address, localhost, the host that is listened at, or listed.
 */
bool listener_answers_to(const struct web_listener *listener, const struct word_list *names,
                         const char *host_header);
