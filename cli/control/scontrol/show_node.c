/* scontrol show node. */
#include "cli/control/dialogue.h"
#include "cli/control/scontrol/record.h"
#include "cli/control/scontrol/scontrol.h"
#include "cli/status/json.h"
#include "cli/status/node_pages.h"
#include "cli/status/node_state.h"
#include "schemas/base/text.h"
#include "schemas/values/hostlist.h"
#include "schemas/values/timestamp.h"
#include "schemas/values/tres.h"

#include <inttypes.h>

static void add_cpus(struct record *record, const struct node *node,
                     const struct hardware *hardware)
{
    record_add(record, "NodeName=%s", node->name);
    if (node->architecture)
        record_add(record, "Arch=%s", node->architecture);
    record_add(record, "CoresPerSocket=%u", hardware->cores_per_socket);
    record_next_line(record);
    record_add(record, "CPUAlloc=%u CPUEfctv=%u CPUTot=%u", node->used_cpus, node_usable_cpus(node),
               hardware->cpus);
    if (node->registered)
        record_add(record, "CPULoad=%u.%02u", node->load / 100, node->load % 100);
    else
        record_add(record, "CPULoad=N/A");
}

static void add_host(struct record *record, const struct node *node, bool details)
{
    record_add_optional_line(record, "AvailableFeatures", text_or_null(node->features));
    record_add_optional_line(record, "ActiveFeatures", text_or_null(node->features));
    record_add_optional_line(record, "Gres", text_or_null(node->gres));
    if (details) {
        record_add_optional_line(record, "GresDrain", "N/A");
        record_add_optional_line(record, "GresUsed", text_or_null(node->gres_used));
    }
    record_next_line(record);
    record_add(record, "NodeAddr=%s NodeHostName=%s", text_or(node->address, node->name),
               text_or(node->hostname, node->name));
    if (node->version)
        record_add(record, "Version=%s", node->version);
    record_add_optional_line(record, "OS", node->system);
}

static void add_state(struct record *record, const struct node *node,
                      const struct hardware *hardware)
{
    record_next_line(record);
    record_add(record, "RealMemory=%" PRIu64 " AllocMem=%" PRIu64, hardware->memory,
               node->used_memory);
    if (node->free_memory)
        record_add(record, "FreeMem=%" PRIu64, node->free_memory);
    else
        record_add(record, "FreeMem=N/A");
    record_add(record, "Sockets=%u Boards=1", hardware->sockets);
    if (node->reserved_cores || node->reserved_memory)
        record_next_line(record);
    if (node->reserved_cores)
        record_add(record, "CoreSpecCount=%u CPUSpecList=%s", node->reserved_cores,
                   node->reserved_cpus);
    if (node->reserved_memory)
        record_add(record, "MemSpecLimit=%" PRIu64, node->reserved_memory);
    record_next_line(record);
    node_state_format(node, NODE_STATE_COMPLETE, record_key(record, "State"));
    record_add(record, "ThreadsPerCore=%u TmpDisk=%" PRIu64 " Weight=%u Owner=N/A MCS_label=N/A",
               hardware->threads_per_core, hardware->tmp_disk, node->weight);

    SCOPED_BUFFER(partitions);
    for (size_t i = 0; i < node->partitions_count; i++)
        buffer_printf(&partitions, "%s%s", i ? "," : "", node->partitions[i]);
    record_add_optional_line(record, "Partitions", buffer_text(&partitions));
    record_next_line(record);
    record_add_time(record, "BootTime", node->boot_time, "None");
    record_add_time(record, "SlurmdStartTime", node->start_time, "None");
    record_next_line(record);
    record_add_time(record, "LastBusyTime", node->last_busy ? node->last_busy : node->start_time,
                    "Unknown");
    if (node->resume_time)
        record_add_time(record, "ResumeAfterTime", node->resume_time, "None");
}

static void add_use(struct record *record, const struct node *node, const struct hardware *hardware)
{
    struct tres all = { .cpus = hardware->cpus,
                        .memory = hardware->memory,
                        .billing = hardware->cpus,
                        .gres = node->tres };
    struct tres used = { .cpus = node->used_cpus,
                         .memory = node->used_memory,
                         .gres = node->used_tres };
    record_next_line(record);
    tres_format(&all, TRES_BY_ID, record_key(record, "CfgTRES"));
    record_next_line(record);
    tres_format(&used, TRES_BY_ID, record_key(record, "AllocTRES"));
    record_add_optional_line(record, "CapWatts", "n/a");
    record_next_line(record);
    record_add(record, "CurrentWatts=0 AveWatts=0");
    record_next_line(record);
    record_add(record, "ExtSensorsJoules=n/s ExtSensorsWatts=0 ExtSensorsTemp=n/s");
}

static void add_remarks(struct record *record, const struct node *node)
{
    record_add_optional_line(record, "Reason", node->reason);
    if (!text_is_empty(node->reason) && node->reason_time) {
        SCOPED_BUFFER(when);
        timestamp_format(node->reason_time, &when);
        record_add(record, "[%s@%s]", text_or(node->reason_user, "root"), buffer_text(&when));
    }
    record_add_optional_line(record, "Comment", node->comment);
    record_add_optional_line(record, "Extra", node->extra);
}

static void print_node(const struct scontrol *self, const struct node *node)
{
    static const struct hardware unknown;
    const struct hardware *hardware = node->hardware ? node->hardware : &unknown;
    struct record record = record_begin(self->one_line);
    add_cpus(&record, node, hardware);
    add_host(&record, node, self->details > 0);
    add_state(&record, node, hardware);
    add_use(&record, node, hardware);
    add_remarks(&record, node);
    record_end(&record);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct node *)a)->name, ((const struct node *)b)->name);
}

int show_nodes(struct scontrol *self, const char *which, struct error *error)
{
    struct hostlist named;
    if (hostlist_expand(which, self->arena, &named, error) < 0)
        return fail_within(error, "Invalid hostlist");
    struct node_query query = { .nodes = which, .hidden = self->all || which };
    const struct node_page *page = node_pages_fetch(self->client, query, self->arena, error);
    if (!page)
        return fail_within(error, "slurm_load_node error");
    size_t count = page->nodes_count;
    struct node *nodes = ARENA_NEW(self->arena, struct node, count);
    memcpy(nodes, page->nodes, count * sizeof *nodes);
    if (which)
        qsort(nodes, count, sizeof *nodes, by_name);

    struct document document = { self->notation, .key = "nodes" };
    int status = 0;
    for (size_t i = 0; i < (which ? named.count : count); i++) {
        struct node key = { .name = which ? named.names[i] : NULL };
        const struct node *node =
            which ? bsearch(&key, nodes, count, sizeof key, by_name) : &nodes[i];
        if (!node)
            status = say_not_found(self, "Node", key.name);
        else if (self->notation == NOTATION_TEXT)
            print_node(self, node);
        else
            document_add(&document, node_json(node));
    }
    if (self->notation != NOTATION_TEXT)
        document_end(&document, page->cluster);
    return status;
}

bool is_same_host(const struct scontrol *self, const char *declared, const char *host)
{
    if (text_equal(declared, host))
        return true;
    if (text_equal(declared, "localhost"))
        return text_equal(host, this_host(self->arena));
    const char *domain = declared ? text_after(declared, host) : NULL;
    return domain && *domain == '.';
}

const char *nodes_on_host(const struct scontrol *self, const char *host, struct error *error)
{
    const struct node_page *all =
        node_pages_fetch(self->client, (struct node_query){ .hidden = true }, self->arena, error);
    if (!all)
        return NULL;
    SCOPED_BUFFER(names);
    for (const struct node *node = all->nodes; node < all->nodes + all->nodes_count; node++)
        if (is_same_host(self, text_or(node->hostname, node->name), host))
            buffer_printf(&names, "%s%s", names.size ? " " : "", node->name);
    return arena_strdup(self->arena, buffer_text(&names));
}

int show_aliases(struct scontrol *self, const char *which, struct error *error)
{
    const char *names = nodes_on_host(self, which ? which : this_host(self->arena), error);
    if (names && (*names || self->notation))
        say_words(self, "aliases", names);
    return names ? 0 : -1;
}
