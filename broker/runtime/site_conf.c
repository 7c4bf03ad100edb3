#include "broker/runtime/site_conf.h"

#include "broker/runtime/places.h"
#include "schemas/base/text.h"

#include <unistd.h>

const char *site_conf_find(void)
{
    static const char *const places[] = {
        SITE_CONF,
        "/etc/slurm/slurm.conf",
        "/etc/slurm-llnl/slurm.conf",
        "/usr/local/etc/slurm.conf",
    };
    const char *named = getenv("SLURM_CONF");
    if (!text_is_empty(named))
        return named;
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (access(places[i], F_OK) == 0)
            return places[i];
    return NULL;
}
