#include "schemas/settings/placing.h"

#include "schemas/base/text.h"
#include "schemas/values/hostlist.h"
#include "schemas/values/ranges.h"

#include <sys/param.h>
#include <uthash.h>

enum { MAX_LEVELS = 32 };

static int parse_task_parameter(const struct assignment *assignment, const char *item,
                                struct error *error)
{
    static const enum cpu_unit units[] = { CPU_UNIT_NONE, CPU_UNIT_THREADS, CPU_UNIT_CORES,
                                           CPU_UNIT_SOCKETS, CPU_UNIT_LDOMS };
    enum { VERBOSE = COUNT_OF(units), SCHED, OOM_KILL_STEP };
    struct binding_settings *binding = &assignment->settings->placing.binding;
    const char *fallback = text_after(item, "autobind=");
    int choice = fallback ? choose_word(fallback, "none,threads,cores,sockets", error)
                          : choose_word(item,
                                        "none,threads,cores,sockets,ldoms,verbose,sched,"
                                        "oomkillstep,cpusets,boards,slurmdoffspec,"
                                        "slurmdspecoverride",
                                        error);
    if (choice < 0)
        return -1;
    if (fallback)
        binding->fallback = choice ? units[choice] : CPU_UNIT_DEFAULT;
    else if (choice < VERBOSE)
        binding->unit = units[choice];
    else if (choice == VERBOSE)
        binding->verbose = true;
    else if (choice == OOM_KILL_STEP)
        assignment->settings->containment.oom_kill_step = true;
    else if (choice > OOM_KILL_STEP)
        warn_not_built(assignment, item);
    return 0;
}

static int parse_task_parameters(const struct assignment *assignment, struct error *error)
{
    struct settings *settings = assignment->settings;
    struct binding_settings *binding = &settings->placing.binding;
    *binding = (struct binding_settings){ .block_sockets = binding->block_sockets };
    settings->containment.oom_kill_step = false;
    size_t count;
    const char **items = text_split(
        &settings->arena, lower_case_copy(&settings->arena, assignment->value), ',', &count);
    for (size_t i = 0; i < count; i++)
        if (parse_task_parameter(assignment, items[i], error) < 0)
            return -1;
    return 0;
}

static int parse_topology_plugin(const struct assignment *assignment, struct error *error)
{
    enum { TREE, NONE, DEFAULT, FLAT };
    const char *name = text_after(assignment->value, "topology/");
    int choice =
        choose_word(name ? name : assignment->value,
                    "tree,none,default,flat,block,3d_torus,hypercube,node_rank,ring", error);
    if (choice > FLAT)
        warn_not_built(assignment, assignment->value);
    assignment->settings->placing.tree = choice == TREE;
    return choice < 0 ? -1 : 0;
}

static int take_size_limit(const struct assignment *assignment, const char *item,
                           struct error *error)
{
    struct settings *settings = assignment->settings;
    const char *tasks = text_after(item, "max_array_tasks=");
    const char *bytes = text_after(item, "max_script_size=");
    if ((tasks && text_to_u32(tasks, 0, INFINITE32, &settings->max_array_tasks, error) < 0) ||
        (bytes && text_to_u32(bytes, 1, INFINITE32, &settings->max_script_size, error) < 0))
        return fail_within(error, "%s", item);
    if (bytes && settings->max_script_size > MAX_SCRIPT)
        warn_at(settings, assignment->place, "max_script_size counts only up to its limit, %u",
                (unsigned)MAX_SCRIPT);
    return 0;
}

/* Its other items are judged as those of a key that is not built. */
static int parse_scheduler_parameters(const struct assignment *assignment, struct error *error)
{
    uint32_t *wait = &assignment->settings->placing.max_switch_wait;
    *wait = DEFAULT_SWITCH_WAIT;
    assignment->settings->site.requeue_unheld =
        text_list_has(assignment->value, "nohold_on_prolog_fail");
    size_t count;
    const char **items = text_split(&assignment->settings->arena, assignment->value, ',', &count);
    for (size_t i = 0; i < count; i++) {
        if (take_size_limit(assignment, items[i], error) < 0)
            return -1;
        const char *seconds = text_after(items[i], "max_switch_wait=");
        if (seconds && text_to_u32(seconds, 0, INT32_MAX, wait, error) < 0)
            warn_of_default(assignment, items[i], error);
    }
    backfill_settings_parse(assignment);
    return 0;
}

static int parse_cpu_bind(const struct assignment *assignment, struct error *error)
{
    static const enum cpu_unit units[] = { CPU_UNIT_DEFAULT, CPU_UNIT_NONE,    CPU_UNIT_THREADS,
                                           CPU_UNIT_CORES,   CPU_UNIT_SOCKETS, CPU_UNIT_LDOMS };
    size_t length = strlen(assignment->value);
    bool is_plural = length > 1 && assignment->value[length - 1] == 's';
    FREED char *unit = xstrndup(assignment->value, length - is_plural);
    int choice = length ? choose_word(unit, "off,none,thread,core,socket,ldom", error) : 0;
    if (choice < 0)
        return -1;
    *(enum cpu_unit *)assignment->field = units[choice];
    return 0;
}

/* What the line leaves for the node to find cannot be checked. */
int check_reserved(struct settings *settings, struct node_line *line, struct error *error)
{
    struct node_declaration *node = &line->node;
    const struct hardware *hardware = &node->hardware, *written = &node->written;
    bool knows_cpus = written->cpus ||
                      (written->sockets && written->cores_per_socket && written->threads_per_core);
    SCOPED_RANGES(cpus);
    if (ranges_parse(node->reserved_cpus, knows_cpus ? hardware->cpus - 1 : MAX_NODE_CPUS, &cpus,
                     error) < 0)
        return fail_within(error, "%s:%u: CpuSpecList", line->place.file, line->place.line);
    if (cpus.count && node->reserved_cores) {
        warn_at(settings, line->place, "CoreSpecCount has no effect, since CpuSpecList is set too");
        node->reserved_cores = 0;
    }
    if (knows_cpus && (node->reserved_cores >= hardware->sockets * hardware->cores_per_socket ||
                       ranges_size(&cpus) == hardware->cpus))
        return fail_at(error, line->place, "CoreSpecCount or CpuSpecList leaves no core for jobs");
    if (written->memory && node->reserved_memory >= written->memory)
        return fail_at(error, line->place, "MemSpecLimit leaves none of RealMemory for jobs");
    return 0;
}

const struct value_type cpu_bind_value = { parse_cpu_bind, NULL };
const struct value_type task_parameters_value = { parse_task_parameters, NULL };
const struct value_type topology_plugin_value = { parse_topology_plugin, NULL };
const struct value_type scheduler_parameters_value = { parse_scheduler_parameters, NULL };

struct switch_line {
    struct network_switch declared;
    struct place place;
    enum { UNSEEN, ENTERED, RESOLVED } stage;
    struct hostlist nodes;
    const struct switch_line *parent; /* the first that names it */
    UT_hash_handle hh;                /* by name, in the order of the file */
};

struct topology {
    struct reading *reading;
    struct switch_line *lines;
};

#define HOSTS(field) KEY_FIELD(struct network_switch, field, const char *, hostlist_value)

static const struct key keys[] = {
    { "SwitchName", TEXT_IN(struct network_switch, name) },
    { "Nodes", HOSTS(nodes) },
    { "Switches", HOSTS(switches) },
    { "LinkSpeed", NUMBER_IN(struct network_switch, link_speed, 0, INT32_MAX), .fallback = "1" },
};

static const struct key_table switch_keys = { "topology.conf", keys, COUNT_OF(keys) };

static bool is_switch_key(const char *name)
{
    return key_find(&switch_keys, name);
}

static struct switch_line *find_switch(const struct topology *topology, const char *name)
{
    struct switch_line *found;
    HASH_FIND_STR(topology->lines, name, found);
    return found;
}

static int read_switch_line(void *context, const struct line *line, struct error *error)
{
    struct topology *topology = context;
    struct settings *settings = topology->reading->settings;
    struct switch_line *added = ARENA_NEW(&topology->reading->scratch, struct switch_line, 1);
    struct network_switch *declared = &added->declared;
    added->place = line->pairs->place;
    keys_assign_defaults(settings, &switch_keys, declared);
    if (keys_assign_line(settings, &switch_keys, line, declared, error) < 0)
        return -1;
    if (text_is_empty(declared->name) || strlen(declared->name) > MAX_NAME ||
        text_is_empty(declared->nodes) == text_is_empty(declared->switches))
        return fail_at(error, added->place,
                       "write SwitchName=NAME, and either Nodes= or Switches=; a name has at most "
                       "%d bytes",
                       MAX_NAME);
    if (find_switch(topology, declared->name))
        return fail_at(error, added->place, "switch %s is declared twice", declared->name);
    if (HASH_COUNT(topology->lines) == MAX_SWITCHES)
        return fail_at(error, added->place, "there may be %d switches at most", MAX_SWITCHES);
    HASH_ADD_KEYPTR(hh, topology->lines, declared->name, strlen(declared->name), added);
    return 0;
}

/* Slurm passes over the names that are no nodes, so that one file can serve several clusters. */
static int resolve_leaf(struct topology *topology, struct switch_line *line, struct error *error)
{
    struct reading *reading = topology->reading;
    struct hostlist *nodes = &line->nodes;
    if (hostlist_expand(line->declared.nodes, &reading->scratch, nodes, error) < 0)
        return fail_within_place(error, line->place);
    size_t kept = 0;
    const char *unknown = NULL;
    for (size_t i = 0; i < nodes->count; i++)
        if (node_index(reading, nodes->names[i]) >= 0)
            nodes->names[kept++] = nodes->names[i];
        else if (!unknown)
            unknown = nodes->names[i];
    if (unknown)
        warn_at(reading->settings, line->place,
                "switch %s leaves out %zu names that slurm.conf lacks, such as %s",
                line->declared.name, nodes->count - kept, unknown);
    nodes->count = kept;
    return 0;
}

static int resolve(struct topology *topology, struct switch_line *line, unsigned depth,
                   struct error *error);

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than MAX_LEVELS */
static int resolve_branch(struct topology *topology, struct switch_line *line, unsigned depth,
                          struct error *error)
{
    struct arena *scratch = &topology->reading->scratch;
    struct hostlist children;
    if (hostlist_expand(line->declared.switches, scratch, &children, error) < 0)
        return fail_within_place(error, line->place);
    FREED bool *has = xcalloc(topology->reading->settings->node_count + 1, sizeof *has);
    line->nodes.names = ARENA_NEW(scratch, const char *, topology->reading->settings->node_count);
    for (size_t i = 0; i < children.count; i++) {
        struct switch_line *child = find_switch(topology, children.names[i]);
        if (!child)
            return fail_at(error, line->place, "there is no switch %s; give it a SwitchName line",
                           children.names[i]);
        if (resolve(topology, child, depth + 1, error) < 0)
            return -1;
        child->parent = child->parent ? child->parent : line;
        line->declared.level = MAX(line->declared.level, child->declared.level + 1);
        for (size_t k = 0; k < child->nodes.count; k++) {
            int index = node_index(topology->reading, child->nodes.names[k]);
            if (!has[index])
                line->nodes.names[line->nodes.count++] = child->nodes.names[k];
            has[index] = true;
        }
    }
    return 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than MAX_LEVELS */
static int resolve(struct topology *topology, struct switch_line *line, unsigned depth,
                   struct error *error)
{
    if (line->stage == RESOLVED)
        return 0;
    if (line->stage == ENTERED)
        return fail_at(error, line->place, "switch %s is below itself", line->declared.name);
    line->stage = ENTERED;
    if (depth < MAX_LEVELS &&
        (text_is_empty(line->declared.switches) ? resolve_leaf(topology, line, error)
                                                : resolve_branch(topology, line, depth, error)) < 0)
        return -1;
    if (depth >= MAX_LEVELS || line->declared.level >= MAX_LEVELS)
        return fail_at(error, line->place, "switches have %d levels at most", MAX_LEVELS);
    line->stage = RESOLVED;
    hostlist_sort_unique(&line->nodes);
    SCOPED_BUFFER(folded);
    hostlist_fold(line->nodes.names, line->nodes.count, &folded);
    line->declared.nodes = arena_strdup(&topology->reading->settings->arena, buffer_text(&folded));
    return 0;
}

static void give_addresses(struct reading *reading, const struct switch_line *leaf)
{
    struct settings *settings = reading->settings;
    const char *address = leaf->declared.name;
    for (const struct switch_line *above = leaf->parent; above; above = above->parent)
        address = arena_printf(&settings->arena, "%s.%s", above->declared.name, address);
    for (size_t i = 0; i < leaf->nodes.count; i++) {
        struct node_declaration *node = &settings->nodes[node_index(reading, leaf->nodes.names[i])];
        node->switches = node->switches ? node->switches : address;
    }
}

static int resolve_all(struct topology *topology, const char *path, struct error *error)
{
    struct settings *settings = topology->reading->settings;
    struct placing_settings *placing = &settings->placing;
    for (struct switch_line *line = topology->lines; line; line = line->hh.next)
        if (resolve(topology, line, 0, error) < 0)
            return -1;
    placing->switches =
        ARENA_NEW(&settings->arena, struct network_switch, HASH_COUNT(topology->lines));
    for (struct switch_line *line = topology->lines; line; line = line->hh.next) {
        placing->switches[placing->switch_count++] = line->declared;
        if (line->declared.level == 0)
            give_addresses(topology->reading, line);
    }
    for (size_t i = 0; i < settings->node_count; i++)
        if (!settings->nodes[i].switches) {
            warn_at(settings, (struct place){ path, 1 },
                    "nodes such as %s are under no switch, and share jobs only with each other",
                    settings->nodes[i].name);
            break;
        }
    return 0;
}

int finish_topology(struct reading *reading, const char *conf, struct error *error)
{
    struct settings *settings = reading->settings;
    if (!settings->placing.tree || !conf)
        return 0;
    const char *path =
        arena_printf(&settings->arena, "%.*stopology.conf", (int)(basename(conf) - conf), conf);
    if (!sources_have(&reading->sources, path)) {
        warn_at(settings, (struct place){ conf, 1 },
                "TopologyPlugin=topology/tree has no effect, since there is no %s", path);
        return 0;
    }
    struct topology topology = { .reading = reading };
    SCOPED_BUFFER(copy);
    struct line_reader reader = { .arena = &settings->arena,
                                  .sources = &reading->sources,
                                  .cluster_name = &settings->cluster_name,
                                  .is_key = is_switch_key,
                                  .take = read_switch_line,
                                  .context = &topology,
                                  .findings = settings->findings,
                                  .copy = &copy };
    int result = lines_read_beside(&reader, conf, "topology.conf", error);
    if (result == 0)
        result = resolve_all(&topology, path, error);
    HASH_CLEAR(hh, topology.lines);
    settings->placing.topology_text = arena_strdup(&settings->arena, buffer_text(&copy));
    return result;
}
