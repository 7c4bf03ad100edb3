/* What sluice doctor concludes: for each check, that all is well, or what is not and its cure. */
#pragma once

#include "cli/doctor/evidence.h"
#include "schemas/values/hostlist.h"

enum gravity { GRAVITY_OK, GRAVITY_SKIPPED, GRAVITY_WARNING, GRAVITY_FAULT };

struct conclusion {
    const char *check;
    enum gravity gravity;
    const char *text;
    const char *advice, *command; /* either may be NULL. HOSTS in the command stands for them */
    const char **hosts;           /* grown with APPEND */
    size_t host_count;
};

struct diagnosis {
    struct arena *arena;
    const char *check; /* that is under way */
    size_t first;      /* of its conclusions */
    struct conclusion *conclusions;
    size_t count;
};

void diagnosis_release(struct diagnosis *diagnosis);

/* Adds the host, which may be NULL, to this check's conclusion with the same text, or makes that.
 * Beyond a few of one gravity, they all go into one. Borrows all. */
void conclude(struct diagnosis *diagnosis, const char *host, struct conclusion conclusion);

#define CONCLUDE(diagnosis, host, how, ...) \
    conclude((diagnosis), (host),           \
             (struct conclusion){ .gravity = GRAVITY_##how, .text = __VA_ARGS__ })
#define PHRASE(diagnosis, ...) arena_printf((diagnosis)->arena, __VA_ARGS__)

/* Each returns what to say if it concludes nothing, or NULL for nothing. */
typedef const char *check_function(struct diagnosis *diagnosis, const struct evidence *evidence);

/* controllers.c */
check_function check_controllers, check_standby, check_store, check_settings, check_links;
/* hosts.c */
check_function check_nodes, check_ports, check_clocks, check_users, check_cgroups, check_spools,
    check_versions;

/* Concludes that the check could not be made. Returns NULL. */
const char *skip_for(struct diagnosis *diagnosis, const struct error *error);
/* The same for any disk. `cure` is for one that fills. */
void judge_disk(struct diagnosis *diagnosis, const char *host, const struct disk_room *disk,
                struct conclusion cure);
const char *counted(struct diagnosis *diagnosis, size_t count, const char *noun); /* "2 nodes" */
