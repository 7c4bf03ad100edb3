#include "schemas/values/tres.h"

#include "schemas/values/size.h"

void tres_format(const struct tres *tres, enum tres_order order, struct buffer *out)
{
    const struct {
        const char *name;
        uint64_t amount;
        void (*format)(uint64_t amount, struct buffer *out);
    } by_id[] = {
        { "cpu", tres->cpus, NULL },
        { "mem", tres->memory, size_format },
        { "node", tres->nodes, NULL },
        { "billing", tres->billing, NULL },
        { tres->gres, tres->gres != NULL, NULL },
    };
    static const size_t by_name[COUNT_OF(by_id)] = { 3, 0, 4, 1, 2 };
    const char *comma = "";
    for (size_t i = 0; i < COUNT_OF(by_id); i++) {
        size_t id = order == TRES_BY_NAME ? by_name[i] : i;
        if (!by_id[id].amount)
            continue;
        buffer_printf(out, "%s%s", comma, by_id[id].name);
        comma = ",";
        if (by_id[id].name == tres->gres) /* it has its amounts in it */
            continue;
        buffer_add_char(out, '=');
        if (by_id[id].format)
            by_id[id].format(by_id[id].amount, out);
        else
            buffer_add_number(out, by_id[id].amount);
    }
}

struct tres tres_requested(const struct job *job)
{
    struct tres tres = {
        .cpus = job->request_cpus ? job->request_cpus : job->cpu_count,
        .nodes = job->request_nodes ? job->request_nodes : job->node_count,
        .gres = job->request_tres,
    };
    tres.billing = job->is_weighted ? job->request_billing : tres.cpus;
    if (job->memory_per_node == INFINITE64) /* known only once it has nodes */
        tres.memory = tres_placed(job->placement).memory;
    else
        tres.memory = job->memory_per_node * tres.nodes + job->memory_per_cpu * tres.cpus +
                      job->memory_per_gpu * job->request_gpus;
    return tres;
}

struct tres tres_placed(const struct placement *placement)
{
    struct tres tres = { 0 };
    if (!placement)
        return tres;
    for (size_t i = 0; i < placement->cpus_count; i++)
        tres.cpus += placement->cpus[i];
    for (size_t i = 0; i < placement->memory_count; i++)
        tres.memory += placement->memory[i];
    tres.nodes = placement->cpus_count;
    tres.gres = placement->tres;
    tres.billing = placement->is_weighted ? (uint64_t)placement->billing : tres.cpus;
    return tres;
}
