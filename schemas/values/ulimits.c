#include "schemas/values/ulimits.h"

#include "schemas/base/text.h"

#include <sys/resource.h>

static const struct {
    const char *name;
    uint32_t resource;
} limits[] = {
    { "AS", RLIMIT_AS },         { "CORE", RLIMIT_CORE },   { "CPU", RLIMIT_CPU },
    { "DATA", RLIMIT_DATA },     { "FSIZE", RLIMIT_FSIZE }, { "MEMLOCK", RLIMIT_MEMLOCK },
    { "NOFILE", RLIMIT_NOFILE }, { "NPROC", RLIMIT_NPROC }, { "RSS", RLIMIT_RSS },
    { "STACK", RLIMIT_STACK },
};

static uint32_t limits_named(const char *name)
{
    uint32_t set = 0;
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        if (text_equal_nocase(name, limits[i].name) || text_equal_nocase(name, "ALL"))
            set |= 1U << limits[i].resource;
    return set;
}

uint32_t ulimits_all(void)
{
    return limits_named("ALL");
}

int ulimits_parse(const char *text, uint32_t *set, struct error *error)
{
    SCOPED_ARENA(arena);
    size_t count;
    const char **names = text_split(&arena, text, ',', &count);
    *set = 0;
    for (size_t i = 0; i < count; i++) {
        const char *short_name = text_after(names[i], "RLIMIT_");
        uint32_t named = limits_named(short_name ? short_name : names[i]);
        if (!named && !text_equal_nocase(names[i], "NONE"))
            return fail(error, ERROR_CODE_INVALID,
                        "\"%s\" is not ALL, NONE, AS, CORE, CPU, DATA, FSIZE, MEMLOCK, NOFILE, "
                        "NPROC, RSS or STACK",
                        names[i]);
        *set |= named;
    }
    return 0;
}
