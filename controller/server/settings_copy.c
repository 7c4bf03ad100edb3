#include "controller/server/settings_copy.h"

#include "broker/runtime/log.h"
#include "schemas/base/file.h"
#include "schemas/wire/wire.h"

#include <sodium.h>

int settings_copy_consult(const char *path, struct settings_version **stored, struct error *error)
{
    SCOPED_ARENA(arena);
    struct settings_version copy;
    const struct directory *known = *stored ? (*stored)->roster : NULL;
    if (settings_copy_load(path, &arena, &copy, error) < 0)
        return known ? 0 : -1;
    if (known && known->changed_us >= copy.roster->changed_us)
        return 0;
    FREED struct settings_version *before = *stored;
    struct settings_version best = before ? *before : copy;
    best.roster = copy.roster;
    *stored = wire_clone(&settings_version_type, &best);
    return 0;
}

void settings_copy_write(const char *path, const struct configuration *configuration)
{
    SCOPED_BUFFER(content);
    SCOPED_BUFFER(present);
    struct error error;
    struct settings_version version = configuration->settings->version;
    version.roster = configuration->roster;
    wire_encode(&settings_version_type, &version, &content);
    if (file_read(path, content.size, &present, &error) == 0 &&
        bytes_equal(buffer_bytes(&present), buffer_bytes(&content)))
        return;
    if (home_file_keep(path, buffer_bytes(&content), &error) < 0)
        log_warning("%s", error.message);
}

int settings_copy_choose_key(const char *path, struct passport *passport, struct error *error)
{
    SCOPED_ARENA(arena);
    struct settings_version copy;
    struct passport next = *passport;
    if (sodium_is_zero(passport->next_secret_key, KEY_SIZE))
        return 0;
    if (settings_copy_load(path, &arena, &copy, error) < 0)
        return -1;
    passport_set_key(&next, passport->next_secret_key);
    sodium_memzero(next.next_secret_key, KEY_SIZE);
    for (size_t i = 0; i < copy.roster->hosts_count; i++) {
        if (bytes_equal(copy.roster->hosts[i].key, bytes_of(next.public_key, KEY_SIZE))) {
            *passport = next;
            return passport_keep(passport, error);
        }
    }
    return 0;
}
