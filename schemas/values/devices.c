#include "schemas/values/devices.h"

#include "schemas/base/text.h"
#include "schemas/values/ranges.h"

bool gres_is_shared(const char *name)
{
    return text_equal(name, "shard") || text_equal(name, "mps");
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
