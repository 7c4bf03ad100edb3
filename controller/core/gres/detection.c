#include "controller/core/gres/detection.h"

#include "schemas/base/text.h"
#include "schemas/values/devices.h"
#include "schemas/wire/wire.h"

static bool is_gpu(const struct device *device)
{
    return text_equal(device->name, GRES_GPU);
}

static bool has_file(const struct device *device, const char *file)
{
    for (size_t i = 0; i < device->files_count; i++)
        if (text_equal(device->files[i], file))
            return true;
    return false;
}

enum likeness { SAME_FILES, SAME_TYPE, ANY_GPU, LIKENESSES };

static bool is_like(const struct device *declared, const struct device *found,
                    enum likeness likeness)
{
    if ((likeness == SAME_FILES) != (declared->files_count > 0))
        return false;
    for (size_t i = 0; i < declared->files_count; i++)
        if (!has_file(found, declared->files[i]))
            return false;
    return likeness != SAME_TYPE ||
           (declared->type && found->type && strcasestr(found->type, declared->type));
}

/* Sets a match for each declared GPU, by its index. False if one has none. */
static bool match(const struct node_declaration *node, const struct device *found,
                  size_t found_count, const struct device **matches)
{
    bool taken[MAX_DEVICES] = { false }, is_whole = true;
    for (enum likeness likeness = 0; likeness < LIKENESSES; likeness++) {
        for (size_t i = 0; i < node->device_count; i++) {
            const struct device *gpu = &node->devices[i];
            for (size_t at = 0; is_gpu(gpu) && !matches[gpu->index] && at < found_count; at++) {
                if (!taken[at] && is_gpu(&found[at]) && is_like(gpu, &found[at], likeness)) {
                    matches[gpu->index] = &found[at];
                    taken[at] = true;
                }
            }
            is_whole &= likeness != ANY_GPU || !is_gpu(gpu) || matches[gpu->index];
        }
    }
    return is_whole;
}

static void fill_in(struct device *device, const struct device *found)
{
    device->index = found->index;
    device->uuid = found->uuid;
    device->type = device->type ? device->type : found->type;
    device->cores = device->cores ? device->cores : found->cores;
    device->variables = device->variables ? device->variables : found->variables;
    if (!device->files_count) {
        device->files = found->files;
        device->files_count = found->files_count;
    }
}

/* A placement names devices by index, so those must differ whatever a node says. */
static bool is_sound(const struct device *found, size_t count)
{
    bool seen[MAX_DEVICES] = { false };
    for (size_t i = 0; i < count; i++) {
        if (!is_gpu(&found[i]) || found[i].index >= MAX_DEVICES || seen[found[i].index])
            return false;
        seen[found[i].index] = true;
    }
    return count > 0;
}

struct device *detection_complete(const struct node_declaration *node, const struct device *found,
                                  size_t found_count, size_t *count)
{
    if (!node->detects_gpus || !is_sound(found, found_count))
        return NULL;
    const struct device *matches[MAX_DEVICES] = { NULL };
    if (!match(node, found, found_count, matches))
        return NULL;
    struct device *devices = xcalloc(node->device_count + found_count, sizeof *devices);
    *count = 0;
    for (size_t i = 0; !matches[0] && i < found_count && i + node->device_count < MAX_DEVICES;
         i++) {
        devices[*count] = (struct device){ .name = GRES_GPU, .count = 1 };
        fill_in(&devices[(*count)++], &found[i]);
    }
    for (size_t i = 0; i < node->device_count; i++) {
        struct device *device = &devices[(*count)++];
        *device = node->devices[i];
        if (gres_uses_gpus(device->name))
            fill_in(device, matches[device->index]);
    }
    return devices;
}

size_t detection_expected(const struct node_declaration *node)
{
    size_t count = 0;
    for (size_t i = 0; node->detects_gpus && i < node->device_count; i++) {
        const struct device *device = &node->devices[i];
        count +=
            is_gpu(device) && (!device->files_count || text_after(device->files[0], "/dev/nvidia"));
    }
    return count;
}

bool detection_differs(const struct node_memory *a, const struct node_memory *b)
{
    SCOPED_BUFFER(left);
    SCOPED_BUFFER(right);
    for (size_t i = 0; i < a->devices_count; i++)
        wire_encode(&device_type, &a->devices[i], &left);
    for (size_t i = 0; i < b->devices_count; i++)
        wire_encode(&device_type, &b->devices[i], &right);
    return !bytes_equal(buffer_bytes(&left), buffer_bytes(&right));
}
