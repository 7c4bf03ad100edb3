/* NodeName and DownNodes lines. */
#include "schemas/settings/reading.h"

#include "schemas/base/text.h"
#include "schemas/settings/addresses.h"
#include "schemas/settings/placing.h"
#include "schemas/values/hostlist.h"

#include <ctype.h>
#include <inttypes.h>

static int parse_state(const struct assignment *assignment, struct error *error)
{
    enum { UNKNOWN, IDLE, CLOUD, FUTURE, DOWN, DRAIN };
    int choice =
        choose_word(assignment->value,
                    "UNKNOWN,IDLE,CLOUD,FUTURE,DOWN,DRAIN,DRAINED,DRAINING,FAIL,FAILING", error);
    if (choice < 0)
        return -1;
    struct node_declaration *node = &((struct node_line *)assignment->record)->node;
    node->down = choice == DOWN || choice == FUTURE;
    node->drain = choice >= DRAIN;
    if (choice == FUTURE || choice == CLOUD)
        warn_not_built(assignment, assignment->value);
    return 0;
}

static const struct value_type state_value = { parse_state, NULL };

#define COUNT(field) NUMBER_IN(struct node_line, field, 1, MAX_NODE_CPUS)
#define HOSTS(field) KEY_FIELD(struct node_line, field, const char *, hostlist_value)
#define TEXT(field) TEXT_IN(struct node_line, field)

static const struct key node_rows[] = {
    { "NodeName", HOSTS(names) },
    { "Boards", COUNT(boards), .fallback = "1" },
    { "CoresPerSocket", COUNT(node.hardware.cores_per_socket) },
    { "CoreSpecCount", NUMBER_IN(struct node_line, node.reserved_cores, 0, MAX_NODE_CPUS),
      .fallback = "0" },
    { "CpuBind", KEY_FIELD(struct node_line, node.cpu_bind, enum cpu_unit, cpu_bind_value),
      .lacking = "board" },
    { "CpuSpecList", TEXT(node.reserved_cpus) },
    { "CPUs", "Procs", COUNT(node.hardware.cpus) },
    { "Features", "Feature", TEXT(node.features) },
    { "Gres", KEY_FIELD(struct node_line, node.gres, const char *, gres_list_value) },
    { "MemSpecLimit", SIZE_IN(struct node_line, node.reserved_memory), .fallback = "0" },
    { "NodeAddr", HOSTS(addresses) },
    { "NodeHostname", HOSTS(hostnames) },
    { "Port", KEY_FIELD(struct node_line, ports, const char *, ports_value) },
    { "RealMemory", SIZE_IN(struct node_line, node.hardware.memory) },
    { "Reason", TEXT(node.reason) },
    { "Sockets", "SocketsPerBoard", COUNT(node.hardware.sockets) },
    { "State", .type = &state_value, .fallback = "UNKNOWN",
      .lacking = "EXTERNAL,NO_RESP,POWER_DOWN" },
    { "ThreadsPerCore", COUNT(node.hardware.threads_per_core) },
    { "TmpDisk", SIZE_IN(struct node_line, node.hardware.tmp_disk) },
    { "Weight", NUMBER_IN(struct node_line, node.weight, 0, INFINITE32), .fallback = "1" },
    { "BcastAddr", NOT_BUILT },
    { "Parameters", NOT_BUILT },
    { "RestrictedCoresPerGPU", NOT_BUILT, .fallback = "0" },
    { "Topology", NOT_BUILT },
    { "TRESWeights", NOT_BUILT },
};

static const struct key down_node_rows[] = {
    { "DownNodes", HOSTS(names) },
    { "Reason", TEXT(node.reason) },
    { "State", .type = &state_value, .fallback = "DOWN" },
};

const struct key_table node_keys = { "a NodeName line", node_rows, COUNT_OF(node_rows) };
const struct key_table down_node_keys = { "a DownNodes line", down_node_rows,
                                          COUNT_OF(down_node_rows) };

static uint64_t at_least_one(uint64_t count)
{
    return count ? count : 1;
}

/* Works out what the line leaves out, so that the CPUs are the product of the other three. */
static int complete_hardware(struct settings *settings, struct node_line *line, struct error *error)
{
    struct hardware *hardware = &line->node.hardware;
    line->node.written = *hardware;
    line->node.written.sockets *= line->boards;
    hardware->memory = at_least_one(hardware->memory);
    uint64_t per_board = hardware->sockets;
    uint64_t cpus = hardware->cpus, sockets = line->boards * at_least_one(per_board);
    uint64_t cores = at_least_one(hardware->cores_per_socket);
    uint64_t threads = at_least_one(hardware->threads_per_core);
    if (!per_board)
        sockets *= at_least_one(cpus / (sockets * cores * threads));
    else if (!hardware->cores_per_socket)
        cores = at_least_one(cpus / (sockets * threads));
    /* A site may count its cores, or its sockets, as the CPUs. */
    if (cpus == sockets)
        cores = 1;
    if (cpus == sockets * cores)
        threads = 1;
    uint64_t product = sockets * cores;
    if (__builtin_mul_overflow(product, threads, &product) || product > MAX_NODE_CPUS)
        return fail_at(error, line->place, "a node has at most %u CPUs", (unsigned)MAX_NODE_CPUS);
    if (cpus && cpus != product)
        warn_at(settings, line->place,
                "CPUs=%" PRIu64 " does not fit the sockets, cores and threads, whose %" PRIu64
                " CPUs are used",
                cpus, product);
    hardware->cpus = (uint32_t)product;
    hardware->sockets = (uint32_t)sockets;
    hardware->cores_per_socket = (uint32_t)cores;
    hardware->threads_per_core = (uint32_t)threads;
    return 0;
}

struct declared_node *find_node(const struct reading *reading, const char *name)
{
    struct declared_node *found;
    HASH_FIND_STR(reading->nodes, name, found);
    return found;
}

int node_index(const struct reading *reading, const char *name)
{
    const struct declared_node *found = find_node(reading, name);
    return found ? (int)found->index : -1;
}

/* A node's name becomes the name of a file. */
static bool is_usable_name(const char *name)
{
    for (const char *at = name; *at; at++)
        if (*at == '/' || *at == '=' || iscntrl((unsigned char)*at))
            return false;
    return !text_equal(name, ".") && !text_equal(name, "..") && !text_equal_nocase(name, "ALL");
}

static int declare(struct reading *reading, const struct node_declaration *node, struct place place,
                   struct error *error)
{
    if (!is_usable_name(node->name))
        return fail_at(error, place,
                       "\"%s\" cannot name a node: a name has no /, = or control character, and is "
                       "not ALL, . or ..",
                       node->name);
    struct declared_node *entry = find_node(reading, node->name);
    if (entry && entry->deleted) {
        entry->node = *node;
        entry->deleted = false;
        return 0;
    }
    if (entry && !place.line)
        return 0; /* scontrol created it, and since then the file has come to declare it */
    if (entry)
        return fail_at(error, place, "node %s is declared already, at %s:%u; keep one line",
                       node->name, entry->place.file, entry->place.line);
    if (HASH_COUNT(reading->nodes) == MAX_NODES)
        return fail_at(error, place, "a cluster has at most %u nodes", (unsigned)MAX_NODES);
    entry = ARENA_NEW(&reading->scratch, struct declared_node, 1);
    *entry = (struct declared_node){ .node = *node, .place = place };
    HASH_ADD_KEYPTR(hh, reading->nodes, entry->node.name, strlen(entry->node.name), entry);
    return 0;
}

/* NodeHostname or NodeAddr: one for each node, one for them all, or none to keep `otherwise`. */
static int expand_beside(struct arena *arena, const char *key, const char *folded,
                         struct hostlist otherwise, size_t nodes, struct hostlist *out,
                         struct error *error)
{
    if (hostlist_expand(folded, arena, out, error) < 0)
        return fail_within(error, "%s", key);
    if (!out->count)
        *out = otherwise;
    if (out->count != 1 && out->count != nodes)
        return fail(error, ERROR_CODE_INVALID,
                    "%s lists %zu names for %zu nodes; give one for each, or one for all", key,
                    out->count, nodes);
    return 0;
}

int read_node_line(struct reading *reading, const struct line *line, struct error *error)
{
    struct settings *settings = reading->settings;
    struct node_line read = reading->node_defaults;
    read.place = line->pairs->place;
    if (keys_assign_line(settings, &node_keys, line, &read, error) < 0)
        return -1;
    if (text_equal_nocase(read.names, "DEFAULT")) {
        reading->node_defaults = read;
        return 0;
    }
    struct arena *arena = &settings->arena;
    struct hostlist names, hosts, addresses;
    if (hostlist_expand(read.names, arena, &names, error) < 0)
        return fail_within_place(error, read.place);
    if (!names.count)
        return fail_at(error, read.place, "NodeName needs a name, or a list such as n[1-4]");
    if (expand_beside(arena, "NodeHostname", read.hostnames, names, names.count, &hosts, error) <
            0 ||
        expand_beside(arena, "NodeAddr", read.addresses, hosts, names.count, &addresses, error) <
            0) {
        error_add_place(error, read.place);
        if (!findings_forgive(settings->findings, error))
            return -1;
        hosts = addresses = names;
    }
    SCOPED_RANGES(ports);
    if (ports_for_nodes(read.ports, names.count, &ports, error) < 0)
        return fail_within_place(error, read.place);
    if (complete_hardware(settings, &read, error) < 0 || check_reserved(settings, &read, error) < 0)
        return -1;
    for (size_t i = 0; i < names.count; i++) {
        if (ports.count)
            read.node.port = ranges_take_first(&ports);
        read.node.name = names.names[i];
        read.node.hostname = hosts.names[hosts.count > 1 ? i : 0];
        read.node.address = addresses.names[addresses.count > 1 ? i : 0];
        if (declare(reading, &read.node, read.place, error) < 0)
            return -1;
    }
    return 0;
}

static int check_updatable(const struct line *line, struct error *error)
{
    for (size_t i = 1; i < line->count; i++) {
        const char *name = key_find(&node_keys, line->pairs[i].key)->name;
        if (!text_list_has("CpuBind,Features,Gres,Weight", name))
            return fail(error, ERROR_CODE_INVALID,
                        "Update of this parameter is not supported: %s; change it in slurm.conf, "
                        "and run scontrol reconfigure",
                        name);
    }
    return 0;
}

int amend_nodes(struct reading *reading, enum amendment_kind kind, const struct line *line,
                struct error *error)
{
    if (kind == AMENDMENT_KIND_CREATE)
        return read_node_line(reading, line, error);
    SCOPED_ARENA(arena);
    struct hostlist list;
    if (check_updatable(line, error) < 0 ||
        hostlist_expand(line->pairs->value, &arena, &list, error) < 0)
        return -1;
    for (size_t i = 0; i < list.count; i++) {
        struct declared_node *entry = find_node(reading, list.names[i]);
        if (!entry || entry->deleted)
            return fail(error, ERROR_CODE_NODE_NAME, "there is no node %s; sinfo -N lists them",
                        list.names[i]);
        struct node_line changed = { .node = entry->node };
        if (keys_assign_line(reading->settings, &node_keys, line, &changed, error) < 0)
            return -1;
        entry->node = changed.node;
        entry->deleted = kind == AMENDMENT_KIND_DELETE && !entry->place.line;
    }
    return 0;
}

int read_down_line(struct reading *reading, const struct line *line, struct error *error)
{
    struct node_line read = { .place = line->pairs->place };
    keys_assign_defaults(reading->settings, &down_node_keys, &read);
    if (keys_assign_line(reading->settings, &down_node_keys, line, &read, error) < 0)
        return -1;
    APPEND(reading->down_lines, reading->down_line_count, read);
    return 0;
}

static int take_down(struct reading *reading, const struct node_line *line, struct error *error)
{
    struct node_indices named;
    if (resolve_nodes(reading, line->names, &named, error) < 0)
        return fail_within_place(error, line->place);
    for (size_t i = 0; i < named.count; i++) {
        struct node_declaration *node = &reading->settings->nodes[named.items[i]];
        node->down = line->node.down;
        node->drain = line->node.drain;
        node->reason = line->node.reason;
    }
    free(named.items);
    return 0;
}

int finish_nodes(struct reading *reading, struct error *error)
{
    struct settings *settings = reading->settings;
    settings->nodes =
        ARENA_NEW(&settings->arena, struct node_declaration, HASH_COUNT(reading->nodes) + 1);
    for (struct declared_node *entry = reading->nodes; entry; entry = entry->hh.next) {
        entry->index = (uint32_t)settings->node_count;
        if (!entry->deleted)
            settings->nodes[settings->node_count++] = entry->node;
    }
    if (check_node_sets(reading, error) < 0)
        return -1;
    for (size_t i = 0; i < reading->down_line_count; i++)
        if (take_down(reading, &reading->down_lines[i], error) < 0 &&
            !findings_forgive(settings->findings, error))
            return -1;
    return 0;
}

void forget_nodes(struct reading *reading)
{
    HASH_CLEAR(hh, reading->nodes);
    free(reading->down_lines);
    free(reading->node_sets);
}
