/* scontrol update: finds which entity is meant. */
#include "cli/control/scontrol/scontrol.h"

#include <string.h>

int fail_no_value(struct error *error, const char *key)
{
    return fail(error, ERROR_CODE_INVALID, "Invalid input: %s needs a value, as in %s=VALUE", key,
                key);
}

/* The first row that any key of the command matches says what it is about: Partition= names a
 * partition only if no job is named. */
static const struct entity {
    struct keyword keyword;
    verb_runner *update; /* NULL if it is not there yet */
} entities[] = {
    { { "JobId", 3 }, update_jobs },
    { { "JobName", 4 }, update_jobs },
    { { "Name", 4 }, update_jobs },
    { { "StepId", 4 }, update_steps },
    { { "ReservationName", 3 }, update_reservation },
    { { "PartitionName", 3 }, update_partition },
    { { "NodeName", 3 }, update_nodes },
    { .keyword = { "FrontendName", 2 } },
    { .keyword = { "SlurmctldDebug", 2 } },
};

int verb_update(struct scontrol *self, struct words words, struct error *error)
{
    const struct entity *entity = NULL;
    for (size_t i = 0; i < words.count; i++) {
        struct assignment given = assignment_of(words.items[i], self->arena);
        const struct entity *found = KEYWORD_FIND(entities, given.key);
        if (found && (!entity || found < entity))
            entity = found;
        if (!given.value && i + 1 < words.count && !strchr(words.items[i + 1], '='))
            i++; /* its value, which is no key */
    }
    if (!entity)
        return fail(error, ERROR_CODE_INVALID,
                    "No valid entity in update command; give JobId, JobName, StepId, NodeName, "
                    "PartitionName or ReservationName");
    if (!entity->update)
        return fail_not_yet(error, "command",
                            arena_printf(self->arena, "update %s", entity->keyword.name));
    return entity->update(self, words, error);
}
