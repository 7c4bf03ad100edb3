/* Gres= says what a node has. gres.conf adds files, cores and flags to that, and nothing more. */
#include "schemas/base/text.h"
#include "schemas/settings/gres_conf.h"
#include "schemas/values/devices.h"
#include "schemas/values/gres.h"

#include <inttypes.h>
#include <sys/param.h>

struct declaring {
    struct settings *settings;
    const struct gres_lines *lines;
    struct gres_list items; /* with the counts that are still to be declared */
    struct device *devices;
    size_t count;
};

static int add(struct declaring *declaring, struct device device, struct error *error)
{
    if (declaring->count == MAX_DEVICES)
        return fail(error, ERROR_CODE_INVALID, "a node has at most %d devices", MAX_DEVICES);
    for (size_t i = 0; !gres_is_shared(device.name) && !device.pooled && i < declaring->count; i++)
        device.index +=
            text_equal(declaring->devices[i].name, device.name) && !declaring->devices[i].pooled;
    APPEND(declaring->devices, declaring->count, device);
    return 0;
}

static struct gres_item *item_for(const struct declaring *declaring, const struct gres_line *line)
{
    struct gres_item *loose = NULL;
    for (size_t i = 0; i < declaring->items.count; i++) {
        struct gres_item *item = &declaring->items.items[i];
        if (!item->count || !text_equal(item->name, line->name))
            continue;
        if (text_equal_nocase(item->type, line->type))
            return item;
        if (!loose && (!item->type || !line->type || strcasestr(line->type, item->type)))
            loose = item;
    }
    return loose;
}

/* The last line of its name and type that has no files, which holds for all the rest of them. */
static const struct gres_line *plain_line_for(const struct declaring *declaring,
                                              const struct gres_item *item)
{
    static const struct gres_line none;
    for (size_t i = declaring->lines->count; i-- > 0;) {
        const struct gres_line *line = declaring->lines->items[i];
        if (text_equal(line->name, item->name) && (!line->files.count || line->count_only) &&
            (!line->type || !item->type || text_equal_nocase(line->type, item->type)))
            return line;
    }
    return &none;
}

static struct device device_of(const struct gres_item *item, const struct gres_line *line)
{
    bool is_mps = text_equal(item->name, "mps");
    return (struct device){
        .name = item->name,
        .type = item->type ? item->type : line->type,
        .count = 1,
        .cores = line->cores,
        .variables = line->variables,
        .no_consume = item->no_consume,
        .one_sharing = gres_is_shared(item->name) &&
                       (line->one_sharing ? line->one_sharing == CHOICE_YES : is_mps),
    };
}

static const struct device *device_with_file(const struct declaring *declaring, const char *name,
                                             const char *file)
{
    for (size_t i = 0; i < declaring->count; i++) {
        const struct device *device = &declaring->devices[i];
        if (text_equal(device->name, name) && device->files_count == 1 &&
            text_equal(device->files[0], file))
            return device;
    }
    return NULL;
}

static int add_files(struct declaring *declaring, const struct gres_line *line, struct error *error)
{
    size_t each = line->is_one_device ? line->files.count : 1;
    for (size_t first = 0; first < line->files.count; first += each) {
        if (each == 1 && device_with_file(declaring, line->name, line->files.names[first]))
            return fail_at(error, line->place, "%s is listed twice", line->files.names[first]);
        struct gres_item *item = item_for(declaring, line);
        if (!item)
            break;
        struct device device = device_of(item, line);
        device.files = line->files.names + first;
        device.files_count = each;
        const struct device *above =
            declaring->count ? &declaring->devices[declaring->count - 1] : NULL;
        if (!device.variables && above && text_equal(above->name, device.name) &&
            text_equal(above->type, device.type))
            device.variables = above->variables;
        item->count--;
        if (add(declaring, device, error) < 0)
            return -1;
    }
    return 0;
}

/* GPUs are told apart even without files, so that each job can be told which are its own. */
static int add_rest(struct declaring *declaring, struct gres_item *item, struct error *error)
{
    struct device device = device_of(item, plain_line_for(declaring, item));
    device.pooled = !text_equal(item->name, GRES_GPU);
    if (device.pooled)
        device.count = item->count;
    for (; item->count; item->count -= device.count)
        if (add(declaring, device, error) < 0)
            return -1;
    return 0;
}

static int add_shares(struct declaring *declaring, struct gres_item *item,
                      const struct gres_line *line, struct device gpu, uint64_t count,
                      struct error *error)
{
    struct device shares = device_of(item, line);
    shares.count = MIN(count, item->count);
    shares.type = shares.type ? shares.type : gpu.type;
    shares.index = gpu.index;
    shares.files = gpu.files;
    shares.files_count = gpu.files_count;
    shares.cores = gpu.cores;
    item->count -= shares.count;
    for (size_t i = 0; i < declaring->count; i++) {
        struct device *earlier = &declaring->devices[i];
        if (text_equal(earlier->name, shares.name) && earlier->index == shares.index) {
            earlier->count += shares.count;
            return 0;
        }
    }
    return shares.count ? add(declaring, shares, error) : 0;
}

static int share_files(struct declaring *declaring, const struct gres_line *line,
                       struct error *error)
{
    for (size_t i = 0; i < line->files.count; i++) {
        const struct device *gpu = device_with_file(declaring, GRES_GPU, line->files.names[i]);
        struct gres_item *item = item_for(declaring, line);
        uint64_t count = MAX(line->count / line->files.count, 1);
        if (gpu && item && add_shares(declaring, item, line, *gpu, count, error) < 0)
            return -1;
    }
    return 0;
}

static bool can_bear(const struct device *device, const char *type)
{
    return text_equal(device->name, GRES_GPU) && (!type || text_equal_nocase(device->type, type));
}

/* Over the GPUs of their type, or if there are none such over all. */
static int share_evenly(struct declaring *declaring, struct gres_item *item, struct error *error)
{
    size_t count = declaring->count, typed = 0, gpus = 0;
    for (size_t i = 0; i < count; i++) {
        typed += can_bear(&declaring->devices[i], item->type);
        gpus += can_bear(&declaring->devices[i], NULL);
    }
    if (!gpus)
        return fail(error, ERROR_CODE_INVALID, "%s divides GPUs, so add gpu:COUNT", item->name);
    const struct gres_line *line = plain_line_for(declaring, item);
    for (size_t i = 0, left = typed ? typed : gpus; left && i < count; i++) {
        if (!can_bear(&declaring->devices[i], typed ? item->type : NULL))
            continue;
        uint64_t part = (item->count + left - 1) / left;
        left--;
        if (add_shares(declaring, item, line, declaring->devices[i], part, error) < 0)
            return -1;
    }
    return 0;
}

static void warn_of_missing_files(const struct declaring *declaring, const char *node,
                                  const struct gres_item *item)
{
    for (size_t i = 0; i < declaring->lines->count; i++) {
        const struct gres_line *line = declaring->lines->items[i];
        if (text_equal(line->name, item->name) && line->files.count && !line->count_only) {
            warn_at(declaring->settings, line->place,
                    "no File is given for %" PRIu64 " of the %s%s%s that node %s has in Gres",
                    item->count, item->name, item->type ? ":" : "", item->type ? item->type : "",
                    node);
            return;
        }
    }
}

/* Whole devices come first, and then the shares of them. */
static int declare_kind(struct declaring *declaring, const char *node, bool shared,
                        struct error *error)
{
    for (size_t i = 0; i < declaring->lines->count; i++) {
        const struct gres_line *line = declaring->lines->items[i];
        if (gres_is_shared(line->name) == shared && !line->count_only &&
            (shared ? share_files : add_files)(declaring, line, error) < 0)
            return -1;
    }
    for (size_t i = 0; i < declaring->items.count; i++) {
        struct gres_item *item = &declaring->items.items[i];
        if (gres_is_shared(item->name) != shared || !item->count)
            continue;
        warn_of_missing_files(declaring, node, item);
        if ((shared ? share_evenly : add_rest)(declaring, item, error) < 0)
            return -1;
    }
    return 0;
}

int declare_devices(struct settings *settings, struct node_declaration *node,
                    const struct gres_lines *lines, struct error *error)
{
    struct declaring declaring = { .settings = settings, .lines = lines };
    bool good = gres_list_parse(node->gres, NULL, &settings->arena, &declaring.items, error) == 0 &&
                declare_kind(&declaring, node->name, false, error) == 0 &&
                declare_kind(&declaring, node->name, true, error) == 0;
    if (good && declaring.count) {
        struct device *kept = ARENA_NEW(&settings->arena, struct device, declaring.count);
        node->devices = memcpy(kept, declaring.devices, declaring.count * sizeof *kept);
        node->device_count = declaring.count;
    }
    free(declaring.devices);
    return good ? 0 : -1;
}
