#include "schemas/settings/gres_conf.h"

#include "schemas/base/text.h"
#include "schemas/settings/reading.h"
#include "schemas/values/devices.h"
#include "schemas/values/gres.h"
#include "schemas/values/ranges.h"

enum { MAX_LINES_OF_NODE = 4 * MAX_DEVICES };

static int parse_detection(const struct assignment *assignment, struct error *error)
{
    if (!*assignment->value)
        return 0;
    int choice = choose_word(assignment->value, "off,nvml,nvidia,rsmi,oneapi,nrt", error);
    if (choice > 3)
        warn_not_built(assignment, assignment->value);
    else if (choice >= 0)
        *(enum detection *)assignment->field = choice ? DETECTION_ON : DETECTION_OFF;
    return choice < 0 ? -1 : 0;
}

static int parse_count(const struct assignment *assignment, struct error *error)
{
    return gres_count_parse(assignment->value, assignment->field, error);
}

static int parse_cores(const struct assignment *assignment, struct error *error)
{
    struct arena *arena = &assignment->settings->arena;
    size_t length = strlen(assignment->value);
    while (length && assignment->value[length - 1] == ',')
        length--;
    SCOPED_RANGES(cores);
    SCOPED_BUFFER(text);
    if (length && ranges_parse(arena_strndup(arena, assignment->value, length), MAX_NODE_CPUS,
                               &cores, error) < 0)
        return -1;
    for (size_t i = 0; i < cores.count; i++)
        if (cores.items[i].step > 1)
            return fail(error, ERROR_CODE_INVALID, "write cores as in 0-7,16-23");
    ranges_format(&cores, &text);
    *(const char **)assignment->field = text.size ? arena_strdup(arena, buffer_text(&text)) : NULL;
    return 0;
}

static int parse_files(const struct assignment *assignment, struct error *error)
{
    struct gres_line *line = assignment->record;
    if (line->files.count)
        return fail(error, ERROR_CODE_INVALID, "a line has one File or MultipleFiles");
    line->is_one_device = text_equal(assignment->key->name, "MultipleFiles");
    if (hostlist_expand(assignment->value, &assignment->settings->arena, &line->files, error) < 0)
        return -1;
    int most = line->is_one_device ? MAX_DEVICE_FILES : MAX_DEVICES;
    if (line->files.count > (size_t)most)
        return fail(error, ERROR_CODE_INVALID, "it names more than %d files", most);
    for (size_t i = 0; i < line->files.count; i++)
        if (*line->files.names[i] != '/')
            return fail(error, ERROR_CODE_INVALID, "%s is not an absolute path",
                        line->files.names[i]);
    return 0;
}

static int parse_flags(const struct assignment *assignment, struct error *error)
{
    /* The first are in the order of the GPU_VARIABLE_ bits. */
    static const char words[] = "nvidia_gpu_env,amd_gpu_env,intel_gpu_env,opencl_env,no_gpu_env,"
                                "CountOnly,one_sharing,all_sharing,explicit";
    enum { COUNT_ONLY = 5, ONE_SHARING, ALL_SHARING };
    struct gres_line *line = assignment->record;
    SCOPED_ARENA(arena);
    for (const char **word = text_split(&arena, assignment->value, ',', &(size_t){ 0 }); *word;
         word++) {
        int flag = choose_word(*word, words, error);
        if (flag < 0)
            return -1;
        if (flag < COUNT_ONLY)
            line->variables |= 1U << flag;
        else if (flag == COUNT_ONLY)
            line->count_only = true;
        else if (flag <= ALL_SHARING)
            line->one_sharing = flag == ONE_SHARING ? CHOICE_YES : CHOICE_NO;
        else
            warn_not_built(assignment, *word);
    }
    if (line->variables > GPU_VARIABLE_NONE)
        return fail(error, ERROR_CODE_INVALID, "no_gpu_env cannot go with the other _env flags");
    return 0;
}

static const struct value_type detection_value = { parse_detection, NULL };
static const struct value_type count_value = { parse_count, NULL };
static const struct value_type cores_value = { parse_cores, NULL };
static const struct value_type files_value = { parse_files, NULL };
static const struct value_type flags_value = { parse_flags, NULL };

#define FIELD(field, c_type, value_type) KEY_FIELD(struct gres_line, field, c_type, value_type)

static const struct key rows[] = {
    { "NodeName", FIELD(nodes, const char *, hostlist_value) },
    { "AutoDetect", FIELD(detection, enum detection, detection_value) },
    { "Cores", "CPUs", FIELD(cores, const char *, cores_value) },
    { "Count", FIELD(count, uint64_t, count_value) },
    { "File", "Files", .type = &files_value },
    { "Flags", .type = &flags_value },
    { "MultipleFiles", .type = &files_value },
    { "Name", TEXT_IN(struct gres_line, name) },
    { "Type", TEXT_IN(struct gres_line, type) },
    { "Links", "Link", NOT_BUILT },
};

static const struct key_table gres_keys = { "a line of gres.conf", rows, COUNT_OF(rows) };

static bool is_gres_key(const char *word)
{
    return key_find(&gres_keys, word);
}

struct gres_reading {
    struct reading *reading;
    struct gres_lines *by_node;
    enum detection detection, *node_detections;
};

static int check_line(struct settings *settings, const struct gres_line *line, struct error *error)
{
    if (!line->name && (!line->detection || line->files.count || line->count || line->type))
        return fail_at(error, line->place, "this line needs a Name, such as Name=gpu");
    if (line->name && !text_list_has(settings->gres_types, line->name))
        warn_at(settings, line->place,
                "Name=%.200s is not in GresTypes or any Gres, and has no effect", line->name);
    size_t devices = line->is_one_device ? 1 : line->files.count;
    if (line->count && devices && line->count != devices && !gres_is_shared(line->name))
        return fail_at(error, line->place,
                       "Count differs from the %zu devices that the files make; leave it out",
                       devices);
    return 0;
}

static int apply_to(struct gres_reading *gres, const struct gres_line *line, uint32_t node,
                    struct error *error)
{
    struct gres_lines *lines = &gres->by_node[node];
    if (line->nodes && line->detection)
        gres->node_detections[node] = line->detection;
    if (!line->name || !gres->reading->settings->nodes[node].gres)
        return 0;
    if (lines->count == MAX_LINES_OF_NODE)
        return fail_at(error, line->place, "more than %d lines apply to one node",
                       MAX_LINES_OF_NODE);
    APPEND(lines->items, lines->count, line);
    return 0;
}

/* One file may serve several clusters, so nodes that are not declared are passed over. */
static int apply_to_named(struct gres_reading *gres, const struct gres_line *line,
                          struct error *error)
{
    SCOPED_ARENA(arena);
    struct hostlist names;
    if (hostlist_expand(line->nodes, &arena, &names, error) < 0)
        return fail_within_place(error, line->place);
    for (size_t i = 0; i < names.count; i++) {
        int node = node_index(gres->reading, names.names[i]);
        if (node >= 0 && apply_to(gres, line, (uint32_t)node, error) < 0)
            return -1;
    }
    return 0;
}

static int read_gres_line(void *context, const struct line *text, struct error *error)
{
    struct gres_reading *gres = context;
    struct settings *settings = gres->reading->settings;
    struct gres_line *line = ARENA_NEW(&gres->reading->scratch, struct gres_line, 1);
    line->place = text->pairs->place;
    if (keys_assign_line(settings, &gres_keys, text, line, error) < 0 ||
        check_line(settings, line, error) < 0)
        return -1;
    if (line->nodes)
        return apply_to_named(gres, line, error);
    if (line->detection)
        gres->detection = line->detection;
    for (uint32_t node = 0; node < settings->node_count; node++)
        if (apply_to(gres, line, node, error) < 0)
            return -1;
    return 0;
}

static int read_file_beside(struct gres_reading *gres, const char *conf_path, struct error *error)
{
    struct settings *settings = gres->reading->settings;
    SCOPED_BUFFER(copy);
    struct line_reader reader = { .arena = &settings->arena,
                                  .sources = &gres->reading->sources,
                                  .cluster_name = &settings->cluster_name,
                                  .is_key = is_gres_key,
                                  .take = read_gres_line,
                                  .context = gres,
                                  .findings = settings->findings,
                                  .copy = &copy };
    if (lines_read_beside(&reader, conf_path, "gres.conf", error) < 0)
        return -1;
    settings->gres_conf_text = arena_strdup(&settings->arena, buffer_text(&copy));
    return 0;
}

static bool have_same_lines(const struct gres_lines *a, const struct gres_lines *b)
{
    bool same = a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++)
        same = a->items[i] == b->items[i];
    return same;
}

static int declare_all(const struct gres_reading *gres, struct error *error)
{
    struct settings *settings = gres->reading->settings;
    bool has_gpus = text_list_has(settings->gres_types, GRES_GPU);
    for (size_t i = 0; i < settings->node_count; i++) {
        struct node_declaration *node = &settings->nodes[i];
        enum detection said = gres->node_detections[i] ? gres->node_detections[i] : gres->detection;
        node->detects_gpus = has_gpus && said != DETECTION_OFF;
        if (i && text_equal(node->gres, node[-1].gres) &&
            have_same_lines(&gres->by_node[i], &gres->by_node[i - 1])) {
            node->devices = node[-1].devices;
            node->device_count = node[-1].device_count;
        } else if (declare_devices(settings, node, &gres->by_node[i], error) < 0) {
            return fail_within(error, "node %s has Gres=%.200s", node->name, node->gres);
        }
    }
    return 0;
}

/* A name on a NodeName line is a type of the cluster, even if GresTypes forgets it. */
static void complete_types(struct settings *settings)
{
    for (size_t i = 0; i < settings->node_count; i++) {
        SCOPED_ARENA(arena);
        struct gres_list list;
        struct error ignored;
        if (gres_list_parse(settings->nodes[i].gres, NULL, &arena, &list, &ignored) < 0)
            continue;
        for (size_t at = 0; at < list.count; at++) {
            const char *types = settings->gres_types, *name = list.items[at].name;
            if (!text_list_has(types, name))
                settings->gres_types = arena_printf(&settings->arena, "%s%s%s", types ? types : "",
                                                    text_is_empty(types) ? "" : ",", name);
        }
    }
}

int finish_gres(struct reading *reading, const char *conf_path, struct error *error)
{
    size_t count = reading->settings->node_count;
    struct gres_reading gres = {
        .reading = reading,
        .by_node = ARENA_NEW(&reading->scratch, struct gres_lines, count),
        .node_detections = ARENA_NEW(&reading->scratch, enum detection, count),
    };
    complete_types(reading->settings);
    int result = conf_path ? read_file_beside(&gres, conf_path, error) : 0;
    if (result == 0)
        result = declare_all(&gres, error);
    for (size_t i = 0; i < count; i++)
        free((void *)gres.by_node[i].items);
    return result;
}

static int parse_gres_list(const struct assignment *assignment, struct error *error)
{
    SCOPED_ARENA(arena);
    struct gres_list list;
    if (gres_list_parse(assignment->value, NULL, &arena, &list, error) < 0)
        return -1;
    *(const char **)assignment->field = list.count ? assignment->value : NULL;
    return 0;
}

/* These are always counted, or never. */
static const char standard_tres[] = "cpu,mem,energy,node,billing,fs/disk,vmem,pages";

static int parse_tracked_tres(const struct assignment *assignment, struct error *error)
{
    struct arena *arena = &assignment->settings->arena;
    const char *list = lower_case_copy(arena, assignment->value);
    for (const char **item = text_split(arena, list, ',', &(size_t){ 0 }); *item; item++)
        if (!text_after(*item, "gres/") && !text_after(*item, "license/") &&
            !text_list_has(standard_tres, *item))
            warn_not_built(assignment, *item);
    *(const char **)assignment->field = list;
    return 0;
}

static void show_tracked_tres(const void *field, struct buffer *out)
{
    SCOPED_ARENA(arena);
    const char *list = *(const char *const *)field;
    buffer_add_text(out, standard_tres);
    for (const char **item = text_split(&arena, list ? list : "", ',', &(size_t){ 0 }); *item;
         item++)
        if (text_after(*item, "gres/") || text_after(*item, "license/"))
            buffer_printf(out, ",%s", *item);
}

const struct value_type gres_list_value = { parse_gres_list, NULL };
const struct value_type tracked_tres_value = { parse_tracked_tres, show_tracked_tres };
