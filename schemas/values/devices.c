#include "schemas/values/devices.h"

#include "schemas/base/text.h"
#include "schemas/values/gres.h"
#include "schemas/values/ranges.h"

#include <inttypes.h>

bool gres_is_shared(const char *name)
{
    return text_equal(name, "shard") || text_equal(name, "mps");
}

bool gres_uses_gpus(const char *name)
{
    return text_equal(name, GRES_GPU) || gres_is_shared(name);
}

static const char *physical_name(const char *name)
{
    return gres_is_shared(name) ? GRES_GPU : name;
}

bool device_is_given(const struct device *device, const struct placement *placement, uint32_t node)
{
    for (size_t i = 0; placement && i < placement->devices_count; i++) {
        const struct device_share *share = &placement->devices[i];
        if (share->node != node ||
            !text_equal(physical_name(share->name), physical_name(device->name)))
            continue;
        SCOPED_RANGES(indices);
        struct error ignored;
        if (ranges_parse(share->indices, MAX_DEVICES, &indices, &ignored) == 0 &&
            ranges_contain(&indices, device->index))
            return true;
    }
    return false;
}

void gres_tally_add(struct gres_tally *tally, const char *name, const char *type, uint64_t count)
{
    for (struct gres_sum *sum = tally->sums; sum && sum < tally->sums + tally->count; sum++) {
        if (text_equal(sum->name, name) && text_equal_nocase(sum->type, type)) {
            sum->count = gres_plus(sum->count, count);
            return;
        }
    }
    APPEND(tally->sums, tally->count, (struct gres_sum){ name, type, count });
}

void gres_tally_release(struct gres_tally *tally)
{
    free(tally->sums);
    *tally = (struct gres_tally){ 0 };
}

const char *gres_tally_text(const struct gres_tally *tally, struct arena *arena)
{
    SCOPED_BUFFER(text);
    for (size_t i = 0; i < tally->count; i++) {
        const struct gres_sum *sum = &tally->sums[i];
        buffer_printf(&text, "%s%s:%s%s", i ? "," : "", sum->name, sum->type ? sum->type : "",
                      sum->type ? ":" : "");
        gres_count_format(sum->count, &text);
    }
    return text.size ? arena_strdup(arena, buffer_text(&text)) : NULL;
}

const char *gres_tally_tres(const struct gres_tally *tally, const char *tracked,
                            struct arena *arena)
{
    if (!tally->count || !tracked)
        return NULL;
    SCOPED_ARENA(pieces);
    SCOPED_BUFFER(text);
    for (const char **item = text_split(&pieces, tracked, ',', &(size_t){ 0 }); *item; item++) {
        const char *kind = text_after(*item, "gres/");
        if (!kind)
            continue;
        const char *type = strchr(kind, ':');
        const char *name = arena_strndup(&pieces, kind, strcspn(kind, ":"));
        uint64_t total = 0;
        for (size_t i = 0; i < tally->count; i++)
            if (text_equal_nocase(tally->sums[i].name, name) &&
                (!type || text_equal_nocase(tally->sums[i].type, type + 1)))
                total = gres_plus(total, tally->sums[i].count);
        if (total)
            buffer_printf(&text, "%s%s=%" PRIu64, text.size ? "," : "", *item, total);
    }
    return text.size ? arena_strdup(arena, buffer_text(&text)) : NULL;
}

const char **devices_by_node(const struct placement *placement, struct arena *arena)
{
    const char **texts = ARENA_NEW(arena, const char *, placement->cpus_count);
    for (size_t i = 0; i < placement->devices_count; i++) {
        const struct device_share *held = &placement->devices[i];
        if (held->node >= placement->cpus_count)
            continue;
        const char *before = texts[held->node];
        SCOPED_BUFFER(text);
        buffer_printf(&text, "%s%s%s:%s%s%" PRIu64, before ? before : "", before ? "," : "",
                      held->name, held->type ? held->type : "", held->type ? ":" : "", held->count);
        if (held->indices)
            buffer_printf(&text, "(IDX:%s)", held->indices);
        texts[held->node] = arena_strdup(arena, buffer_text(&text));
    }
    return texts;
}
