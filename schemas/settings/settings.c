#include "schemas/settings/reading.h"

#include "schemas/base/text.h"
#include "schemas/settings/containment.h"
#include "schemas/settings/limit_keys.h"
#include "schemas/settings/placing.h"
#include "schemas/settings/plugin_keys.h"
#include "schemas/settings/site.h"
#include "schemas/settings/standby_keys.h"

struct place place_of(const struct reading *reading, const char *name)
{
    return reading->set_at[key_find(&cluster_keys, name) - cluster_keys.keys];
}

static int read_cluster_pair(struct reading *reading, const struct pair *pair, struct error *error)
{
    struct settings *settings = reading->settings;
    const struct key *key = key_require(&cluster_keys, pair, error);
    if (!key)
        return -1;
    size_t row = (size_t)(key - cluster_keys.keys);
    struct place earlier = reading->set_at[row];
    if (earlier.file && key->type == &controller_value) {
        struct key second = *key;
        second.type = &standby_value;
        return key_assign(settings, &second, pair, settings, error);
    }
    if (earlier.file && key->standing == KEY_HONOURED && key->type != &programs_value &&
        !text_equal(settings->in_force[row], pair->value))
        warn_at(settings, earlier, "%s has no effect here: %s:%u sets it again", key->name,
                pair->place.file, pair->place.line);
    reading->set_at[row] = pair->place;
    reading->set_to[row] = pair->value;
    if (!key->is_late && key_assign(settings, key, pair, settings, error) < 0)
        return -1;
    settings->in_force[row] = key_value_in_force(key, pair->value, &settings->arena);
    return 0;
}

/* The first key of a line says what kind of line it is. */
static int read_line(void *context, const struct line *line, struct error *error)
{
    static const struct {
        const struct key_table *table;
        int (*read)(struct reading *reading, const struct line *line, struct error *error);
    } kinds[] = {
        { &node_keys, read_node_line },
        { &partition_keys, read_partition_line },
        { &down_node_keys, read_down_line },
        { &node_set_keys, read_node_set_line },
    };
    struct reading *reading = context;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (text_equal_nocase(line->pairs->key, kinds[i].table->keys->name))
            return kinds[i].read(reading, line, error);
    /* Of a FrontendName line, and of one whose kind is misspelt, the rest means nothing. */
    if (text_equal_nocase(line->pairs->key, "FrontendName") || !key_is_known(line->pairs->key))
        return read_cluster_pair(reading, line->pairs, error);
    for (size_t i = 0; i < line->count; i++)
        if (read_cluster_pair(reading, &line->pairs[i], error) < 0 &&
            !findings_forgive(reading->settings->findings, error))
            return -1;
    return 0;
}

void settle_memory(struct settings *settings, struct place place, const char *stem,
                   uint64_t *per_cpu, const uint64_t *per_node)
{
    if (!*per_cpu || !*per_node)
        return;
    warn_at(settings, place, "%sPerCPU has no effect, since %sPerNode is set too", stem, stem);
    *per_cpu = 0;
}

static int assign_late_keys(struct reading *reading, struct error *error)
{
    struct settings *settings = reading->settings;
    for (size_t row = 0; row < cluster_keys.count; row++) {
        const struct key *key = &cluster_keys.keys[row];
        const struct pair pair = { key->name, reading->set_to[row], reading->set_at[row] };
        if (key->is_late && pair.value && key_assign(settings, key, &pair, settings, error) < 0 &&
            !findings_forgive(settings->findings, error))
            return -1;
    }
    return 0;
}

static int finish(struct reading *reading, struct error *error)
{
    struct settings *settings = reading->settings;
    if (assign_late_keys(reading, error) < 0)
        return -1;
    settings->queues_oversized =
        settings->enforce_part_limits == ENFORCE_NO && place_of(reading, "EnforcePartLimits").file;
    settle_memory(settings, place_of(reading, "DefMemPerCPU"), "DefMem",
                  &settings->default_memory_per_cpu, &settings->default_memory_per_node);
    settle_memory(settings, place_of(reading, "MaxMemPerCPU"), "MaxMem",
                  &settings->max_memory_per_cpu, &settings->max_memory_per_node);
    finish_site(settings);
    if (tres_catalog_make(settings->tracked_tres, &settings->arena, &settings->tres, error) < 0)
        return fail_within_place(error, place_of(reading, "AccountingStorageTRES"));
    if (settings->max_job_id > LAST_JOB_ID) { /* as the defaults of older releases are */
        warn_at(settings, place_of(reading, "MaxJobId"), "MaxJobId is lowered to its limit, %d",
                LAST_JOB_ID);
        settings->max_job_id = LAST_JOB_ID;
    }
    return finish_nodes(reading, error) < 0 ? -1 : finish_partitions(reading, error);
}

static int check_job_ids(const struct reading *reading, struct error *error)
{
    const struct settings *settings = reading->settings;
    if (settings->first_job_id > settings->max_job_id)
        return fail_at(error, place_of(reading, "FirstJobId"),
                       "FirstJobId=%u is above MaxJobId=%u; lower it", settings->first_job_id,
                       settings->max_job_id);
    return 0;
}

/* None of these needs another to have succeeded. `conf` is for the files beside it. */
static int finish_parts(struct reading *reading, const char *conf, struct error *error)
{
    struct settings *settings = reading->settings;
#define FAILS(call) ((call) < 0 && !findings_forgive(settings->findings, error))
    bool has_failed =
        FAILS(check_job_ids(reading, error)) || FAILS(finish_topology(reading, conf, error)) ||
        FAILS(finish_preempt(reading, error)) || FAILS(finish_gres(reading, conf, error)) ||
        FAILS(finish_priority(reading, error)) || FAILS(finish_limits(reading, error)) ||
        FAILS(finish_plugins(reading, conf, error)) ||
        FAILS(finish_containment(settings, &reading->sources, conf, error));
    return has_failed ? -1 : 0;
}

struct origin {
    const char *text, *name; /* without a text, the file of that name is read */
    struct buffer *copy;
    const struct settings_version *amended_as, *stored; /* either may be NULL */
    struct findings *findings;
};

static void keep_files(struct settings *settings, struct sources *sources)
{
    struct settings_file *files = ARENA_NEW(&settings->arena, struct settings_file, sources->count);
    for (size_t i = 0; i < sources->count; i++)
        files[i] = sources->files[i];
    settings->version.files = files;
    settings->version.files_count = sources->count;
}

static struct settings *read_settings(struct origin origin, struct error *error)
{
    struct settings *settings = xcalloc(1, sizeof *settings);
    struct reading reading = { .settings = settings,
                               .sources = { &settings->arena, origin.stored } };
    settings->findings = origin.findings;
    if (origin.findings)
        origin.findings->sources = &reading.sources;
    settings->in_force = ARENA_NEW(&settings->arena, const char *, cluster_keys.count);
    reading.set_at = ARENA_NEW(&reading.scratch, struct place, cluster_keys.count);
    reading.set_to = ARENA_NEW(&reading.scratch, const char *, cluster_keys.count);
    settings->placing.max_switch_wait = DEFAULT_SWITCH_WAIT;
    settings->backfill = usual_backfill;
    settings->max_array_tasks = INFINITE32;
    settings->max_script_size = MAX_SCRIPT;
    settings->standby.failback_delay = DEFAULT_FAILBACK_DELAY;
    keys_assign_defaults(settings, &cluster_keys, settings);
    keys_assign_defaults(settings, &node_keys, &reading.node_defaults);
    keys_assign_defaults(settings, &partition_keys, &reading.partition_defaults);

    struct line_reader reader = {
        .arena = &settings->arena,
        .sources = &reading.sources,
        .cluster_name = &settings->cluster_name,
        .is_key = key_is_known,
        .take = read_line,
        .context = &reading,
        .findings = origin.findings,
        .copy = origin.copy,
    };
    int result = origin.text ? lines_read_text(&reader, origin.text, origin.name, error)
                             : lines_read_file(&reader, origin.name, error);
    bool has_failed =
        result < 0 ||
        (origin.amended_as && read_amendments(&reading, origin.amended_as, error) < 0) ||
        finish(&reading, error) < 0 ||
        finish_parts(&reading, origin.text ? NULL : origin.name, error) < 0;
    if (has_failed)
        findings_forgive(origin.findings, error);
    settings->findings = NULL;
    if (has_failed && !origin.findings)
        settings_destroy(&settings);
    else
        keep_files(settings, &reading.sources);
    free(reading.sources.files);
    forget_nodes(&reading);
    free(reading.partition_lines);
    arena_release(&reading.scratch);
    return settings;
}

struct settings *settings_load(const char *path, struct error *error)
{
    return read_settings((struct origin){ .name = path }, error);
}

struct settings *settings_load_copy(const char *path, struct buffer *copy, struct error *error)
{
    return read_settings((struct origin){ .name = path, .copy = copy }, error);
}

struct settings *settings_parse(const char *text, const char *name, struct error *error)
{
    return read_settings((struct origin){ .text = text ? text : "", .name = name }, error);
}

struct settings *settings_load_version(const struct settings_version *version, const char *path,
                                       struct error *error)
{
    return read_settings((struct origin){ .name = path ? path : version->files->path,
                                          .amended_as = version,
                                          .stored = path ? NULL : version },
                         error);
}

struct settings *settings_check(const struct settings_version *stored, const char *path,
                                struct findings *findings)
{
    return read_settings((struct origin){ .name = path, .stored = stored, .findings = findings },
                         &(struct error){ 0 });
}

void settings_destroy(struct settings **settings)
{
    if (!*settings)
        return;
    arena_release(&(*settings)->arena);
    free(*settings);
    *settings = NULL;
}
