/* The variables that describe the components of a heterogeneous job. */
#include "schemas/base/arena.h"
#include "schemas/base/text.h"
#include "schemas/values/environment.h"

#define SUFFIX "_HET_GROUP_"

static void describe_component(struct environment *environment, const struct job *job,
                               const char *cluster)
{
    SCOPED_ARENA(arena);
    SCOPED_ENVIRONMENT(own);
    environment_describe_job(&own, job, cluster);
    const char **renamed = ARENA_NEW(&arena, const char *, own.count);
    size_t count = 0;
    for (size_t i = 0; i < own.count; i++) {
        const char *entry = own.entries[i];
        int length = (int)strcspn(entry, "=");
        if (text_after(entry, "SLURM_"))
            renamed[count++] = arena_printf(&arena, "%.*s" SUFFIX "%u%s", length, entry,
                                            job->het_offset, entry + length);
    }
    environment_import(environment, renamed, count);
}

void environment_describe_components(struct environment *environment, const struct job *components,
                                     size_t count, const char *cluster)
{
    if (!count)
        return;
    for (size_t i = 0; i < count; i++)
        describe_component(environment, &components[i], cluster);
    environment_set(environment, "SLURM_HET_SIZE", "%u", components->het_count);
    environment_set(environment, "SLURM_JOB_ID", "%u", components->het_job_id);
    environment_set(environment, "SLURM_JOBID", "%u", components->het_job_id);
}

void environment_enter_component(struct environment *environment, uint32_t group)
{
    SCOPED_ARENA(arena);
    const char *own_suffix = arena_printf(&arena, SUFFIX "%u=", group);
    const char **names = ARENA_NEW(&arena, const char *, environment->count);
    const char **own = ARENA_NEW(&arena, const char *, environment->count);
    size_t name_count = 0, own_count = 0;
    for (size_t i = 0; i < environment->count; i++) {
        const char *entry = environment->entries[i];
        const char *suffix = memmem(entry, strcspn(entry, "="), SUFFIX, strlen(SUFFIX));
        if (!suffix)
            continue;
        const char *name = arena_strndup(&arena, entry, (size_t)(suffix - entry));
        const char *value = text_after(suffix, own_suffix);
        names[name_count++] = name;
        if (value)
            own[own_count++] = arena_printf(&arena, "%s=%s", name, value);
    }
    for (size_t i = 0; i < name_count; i++)
        environment_unset(environment, names[i]);
    environment_import(environment, own, own_count);
}
