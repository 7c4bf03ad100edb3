/* This machine as a host of a site: its name and address, and its daemons' folders. */
#pragma once

#include "broker/keys/passport.h"
#include "cli/command/options.h"

enum service { SERVICE_CONTROLLER, SERVICE_BROKER, SERVICE_NODE, SERVICE_COUNT };

struct service_row {
    const char *name, *program, *home, *passport;
};

extern const struct service_row services[SERVICE_COUNT];

/* What init and join both take. */
struct host_options {
    const char *name, *address;
    bool starts_nothing;
};

// clang-format off
#define HOST_OPTIONS(type) \
    { .name = "name", .argument = "NAME", .read = read_text, .offset = offsetof(type, host.name), \
      .help = "this host's name in the cluster; by default that of `hostname -s`" }, \
    { .name = "address", .argument = "ADDRESS", .read = read_text, \
      .offset = offsetof(type, host.address), \
      .help = "where the other hosts reach this one: a name, or an IPv4 or IPv6 number" }, \
    { .name = "no-start", .read = read_flag, .offset = offsetof(type, host.starts_nothing), \
      .help = "write the keys, and leave the daemons alone" }
// clang-format on

int host_check_root(struct error *error);
const char *host_own_name(struct arena *arena);
/* What its name resolves to, else the address of an interface, else loopback. */
const char *host_own_address(struct arena *arena);
/* The address that it would send to that endpoint from. */
const char *host_address_towards(const char *endpoint, struct arena *arena, struct error *error);

bool host_has(enum service service);
int host_check_user(const char *slurm_user, struct error *error);
/* SITE_USER if there is one, and else root. */
const char *host_service_user(void);
/* Makes a folder that all may enter, unless it is there. */
int host_make_folder(const char *path, struct error *error);

/* These write the files of a daemon, whose passport has its keys. `hosts` has the controllers and
 * the host itself. */
int host_set_up_door(struct passport *passport, const struct host *self, const struct host *hosts,
                     size_t count, struct error *error);
int host_set_up_controller(struct passport *passport, const struct settings_version *version,
                           const char *slurm_user, struct error *error);
