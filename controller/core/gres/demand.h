/* What a job or step needs of generic resources, settled against its counts of tasks and nodes. */
#pragma once

#include "controller/core/schedule/shortlist.h"
#include "schemas/settings/settings.h"
#include "schemas/values/gres.h"

/* Once settled, each want counts by node, by task, or over the whole job. Only GPUs do the last. */
struct gres_demand {
    struct gres_wants wants;
    uint64_t spanning_gpus; /* those over the whole job, of all types */
    bool spans_all;         /* instead of that count, all that the stock of each node has */
    uint32_t cpus_per_gpu, tasks_per_gpu;
    uint64_t memory_per_gpu;
    enum gres_binding binding;
};

/* Zero where nothing was asked. Settling fills in what the counts of GPUs imply. */
struct task_counts {
    uint32_t tasks, tasks_per_node, min_nodes, max_nodes, sockets_per_node;
};

int gres_demand_settle(const struct gres_request *request, const struct settings *settings,
                       struct task_counts *counts, struct arena *arena, struct gres_demand *out,
                       struct error *error);

/* Each node has at least one of the GPUs that span the job. */
int gres_demand_limit_nodes(struct gres_demand *demand, struct node_counts *nodes,
                            struct error *error);

static inline bool gres_spans(const struct gres_demand *demand)
{
    return demand && demand->spanning_gpus && !demand->spans_all;
}

bool want_is_gpu(const struct gres_want *want);
bool gres_demand_has_gpus(const struct gres_demand *demand);
uint64_t want_in_all(const struct gres_want *want, uint64_t nodes, uint64_t tasks);
const char *want_name(const struct gres_want *want, struct arena *arena); /* gpu:a100 */
