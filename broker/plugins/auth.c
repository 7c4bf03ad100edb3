#include "broker/plugins/auth.h"

#include "broker/plugins/poster.h"
#include "schemas/base/text.h"

#include <stdio.h>
#include <unistd.h>

/* auth/none believes SLUICE_AS=UID:GID. */
static int claim(struct sluice_host *host, char *proof, size_t size)
{
    const char *claimed = getenv("SLUICE_AS");
    snprintf(proof, size, "%s", claimed ? claimed : "");
    return 0;
}

static int believe(struct sluice_host *host, const char *proof, struct sluice_caller *caller)
{
    uint64_t uid, gid;
    if (!text_scan_u64(&proof, &uid) || *proof++ != ':' || !text_scan_u64(&proof, &gid) || *proof ||
        uid > UINT32_MAX || gid > UINT32_MAX)
        return host->failure(host, "write SLUICE_AS=UID:GID, with numbers");
    *caller = (struct sluice_caller){ (uint32_t)uid, (uint32_t)gid };
    return 0;
}

struct plugin *auth_load(const struct plugin_settings *settings, struct error *error)
{
    static const struct sluice_auth_plugin none = { .prove = claim, .verify = believe };
    struct plugin *plugin =
        plugin_load(PLUGIN_AUTH, settings->auth, text_equal(settings->auth, "none") ? &none : NULL,
                    settings, error);
    const struct sluice_auth_plugin *table = plugin ? plugin->table : NULL;
    if (!table || (table->prove && table->verify))
        return plugin;
    error_set(error, ERROR_CODE_PLUGIN, "%s: its table needs both prove and verify", plugin->title);
    return NULL;
}

static int prove(const struct plugin_settings *settings, char *proof, struct error *error)
{
    static struct plugin *plugin;
    if (!plugin || !text_equal(plugin->name, settings->auth))
        plugin = auth_load(settings, error);
    if (!plugin)
        return -1;
    const struct sluice_auth_plugin *table = plugin->table;
    return plugin_outcome(plugin, table->prove(&plugin->host, proof, MAX_PROOF), error);
}

/* The kernel's word is true in any case, and an admin must be able to mend a broken plugin. */
void auth_introduce(struct link *link, const char *door)
{
    SCOPED_ARENA(arena);
    const struct plugin_settings *settings = poster_read(door, &arena);
    if (!settings || !settings->auth || text_equal(getenv("SLUICE_AUTH"), "kernel"))
        return;
    struct error error;
    char *proof = ARENA_NEW(&arena, char, MAX_PROOF + 1);
    if (prove(settings, proof, &error) < 0)
        plugin_teller(SLUICE_LOG_WARNING,
                      arena_printf(&arena, "%s; going on as the kernel knows you", error.message));
    else if (*proof)
        link_send(link, &identify_type, &(struct identify){ proof });
}
