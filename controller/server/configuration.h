/* All that the controller reads from files. Reading may wait on a disk or a name service, so once
 * the loop runs it is done on another thread. */
#pragma once

#include "schemas/settings/settings.h"

struct configuration_paths {
    const char *conf;
    const char *roster, *copy; /* one of the two: a site has no file of its hosts */
};

/* A zeroed one is empty. After a failure it needs releasing too. */
struct configuration {
    struct settings *settings;
    struct directory *roster;
    uint32_t operator_uid;
};

/* `stored` may be NULL. If it is not and the files are bad, it is used in their place. */
int configuration_start(const struct configuration_paths *paths,
                        const struct settings_version *stored, struct configuration *out,
                        struct error *error);
/* From the store alone, which must have the roster. */
int configuration_recall(const struct settings_version *stored, struct configuration *out,
                         struct error *error);
/* These two leave out the hosts that joined, which may change while they run. */
int configuration_reload(const struct configuration *current,
                         const struct configuration_paths *paths, bool as_restart,
                         struct configuration *out, struct error *error);
int configuration_amend(const struct configuration *current, const struct amendment *amendment,
                        struct configuration *out, struct error *error);
/* Adds the tokens and the hosts that joined, with the addresses that its settings give them; and
 * the other hosts too, if it has no roster of its own. Takes NULL. */
void configuration_inherit_roster(struct configuration *configuration,
                                  const struct directory *earlier);
/* Of the settings that only sluice init and sluice join act on. */
void configuration_warn_of_fixtures(struct configuration *configuration,
                                    const struct configuration_paths *paths);
void configuration_release(struct configuration *configuration);
