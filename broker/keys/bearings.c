#include "broker/keys/bearings.h"

#include "schemas/base/text.h"
#include "schemas/settings/addresses.h"

static bool set_text(const char **field, const char *value)
{
    bool differs = !text_equal(*field, value);
    *field = value;
    return differs;
}

static bool set_key(uint8_t *field, struct bytes key)
{
    static const uint8_t none[KEY_SIZE];
    const uint8_t *value = key.size == KEY_SIZE ? key.data : none;
    bool differs = memcmp(field, value, KEY_SIZE) != 0;
    memcpy(field, value, KEY_SIZE);
    return differs;
}

bool passport_take_bearings(struct passport *passport, const struct host *self,
                            const struct host *hosts, size_t count, struct arena *arena)
{
    if (self->controller) {
        bool differs = set_text(&passport->listen, endpoint_behind(arena, self->requests));
        differs |= set_text(&passport->events, endpoint_behind(arena, self->events));
        return set_text(&passport->replication, endpoint_behind(arena, self->address)) || differs;
    }
    struct host controllers[2] = { 0 };
    size_t found = 0;
    for (size_t i = 0; i < count && found < COUNT_OF(controllers); i++)
        if (hosts[i].controller && hosts[i].requests)
            controllers[found++] = hosts[i];
    if (!found)
        return false;
    bool subscribes = self->login && !self->node;
    bool differs = set_text(&passport->listen, endpoint_behind(arena, self->address));
    differs |= set_text(&passport->controller, controllers[0].requests);
    differs |= set_text(&passport->events, subscribes ? controllers[0].events : NULL);
    differs |= set_key(passport->controller_key, controllers[0].key);
    differs |= set_text(&passport->standby, controllers[1].requests);
    differs |= set_text(&passport->standby_events, subscribes ? controllers[1].events : NULL);
    return set_key(passport->standby_key, controllers[1].key) || differs;
}
