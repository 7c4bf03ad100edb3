#include "nodes/pmix/world.h"

#include "schemas/values/hostlist.h"

#include <pmix.h>
#include <pmix_server.h>
#include <unistd.h>

#define ADD(list, key, c_type, pmix_type, value) \
    PMIx_Info_list_add((list), (key), &(c_type){ (c_type)(value) }, (pmix_type))
#define ADD_COUNT(list, key, value) ADD(list, key, uint32_t, PMIX_UINT32, value)
#define ADD_RANK(list, key, value) ADD(list, key, pmix_rank_t, PMIX_PROC_RANK, value)
#define ADD_TEXT(list, key, value) PMIx_Info_list_add((list), (key), (value), PMIX_STRING)

struct layout {
    struct hostlist nodes;
    struct buffer *ranks; /* of each node, with commas */
    uint32_t *counts;     /* of those */
    uint32_t first_local;
};

static void add_rank(void *job, uint32_t rank, uint32_t node, const struct layout *layout)
{
    void *list = PMIx_Info_list_start();
    ADD_RANK(list, PMIX_RANK, rank);
    ADD_RANK(list, PMIX_GLOBAL_RANK, rank);
    ADD_RANK(list, PMIX_APP_RANK, rank);
    ADD_COUNT(list, PMIX_APPNUM, 0);
    ADD(list, PMIX_LOCAL_RANK, uint16_t, PMIX_UINT16, layout->counts[node]);
    ADD(list, PMIX_NODE_RANK, uint16_t, PMIX_UINT16, layout->counts[node]);
    ADD_COUNT(list, PMIX_NODEID, node);
    ADD_TEXT(list, PMIX_HOSTNAME, layout->nodes.names[node]);
    pmix_data_array_t array;
    PMIx_Info_list_convert(list, &array);
    PMIx_Info_list_release(list);
    PMIx_Info_list_add(job, PMIX_PROC_INFO_ARRAY, &array, PMIX_DATA_ARRAY);
    PMIx_Data_array_destruct(&array);
}

static void add_ranks(void *job, const struct mpi_world *world, struct layout *layout)
{
    for (uint32_t rank = 0; rank < world->task_nodes_count; rank++) {
        uint32_t node = world->task_nodes[rank];
        add_rank(job, rank, node, layout);
        if (node == world->node && layout->counts[node] == 0)
            layout->first_local = rank;
        buffer_printf(&layout->ranks[node], "%s%u", layout->counts[node]++ ? "," : "", rank);
    }
}

static void add_map(void *job, const char *key, pmix_status_t (*compress)(const char *, char **),
                    struct buffer *text)
{
    FREED char *map = NULL;
    if (compress(buffer_text(text), &map) == PMIX_SUCCESS)
        PMIx_Info_list_add(job, key, map, PMIX_REGEX);
}

static void add_nodes(void *job, const struct mpi_world *world, const struct layout *layout)
{
    SCOPED_BUFFER(names);
    SCOPED_BUFFER(ranks);
    for (size_t node = 0; node < layout->nodes.count; node++) {
        buffer_printf(&names, "%s%s", node ? "," : "", layout->nodes.names[node]);
        buffer_printf(&ranks, "%s%s", node ? ";" : "", buffer_text(&layout->ranks[node]));
    }
    add_map(job, PMIX_NODE_MAP, PMIx_generate_regex, &names);
    add_map(job, PMIX_PROC_MAP, PMIx_generate_ppn, &ranks);
    ADD_COUNT(job, PMIX_NUM_NODES, layout->nodes.count);
    ADD_COUNT(job, PMIX_LOCAL_SIZE, layout->counts[world->node]);
    ADD_COUNT(job, PMIX_NODE_SIZE, layout->counts[world->node]);
    ADD_TEXT(job, PMIX_LOCAL_PEERS, buffer_text(&layout->ranks[world->node]));
    ADD_RANK(job, PMIX_LOCALLDR, layout->first_local);
}

static void add_job(void *job, const struct mpi_world *world, const char *folder)
{
    static const char *const sizes[] = { PMIX_UNIV_SIZE, PMIX_JOB_SIZE, PMIX_MAX_PROCS,
                                         PMIX_APP_SIZE };
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        ADD_COUNT(job, sizes[i], world->task_nodes_count);
    ADD_COUNT(job, PMIX_JOB_NUM_APPS, 1);
    ADD_RANK(job, PMIX_APPLDR, 0);
    ADD_TEXT(job, PMIX_JOBID, world->name);
    ADD_TEXT(job, PMIX_TMPDIR, folder);
    ADD_TEXT(job, PMIX_NSDIR, folder);
    ADD(job, PMIX_TDIR_RMCLEAN, bool, PMIX_BOOL, true);
}

static int check(pmix_status_t status, struct error *error)
{
    if (status == PMIX_SUCCESS || status == PMIX_OPERATION_SUCCEEDED)
        return 0;
    return fail(error, ERROR_CODE_SYSTEM, "cannot register the ranks: %s",
                PMIx_Error_string(status));
}

static int register_clients(const struct mpi_world *world, struct error *error)
{
    for (uint32_t rank = 0; rank < world->task_nodes_count; rank++) {
        if (world->task_nodes[rank] != world->node)
            continue;
        pmix_proc_t client;
        PMIX_LOAD_PROCID(&client, world->name, rank);
        if (check(PMIx_server_register_client(&client, getuid(), getgid(), NULL, NULL, NULL),
                  error) < 0)
            return -1;
    }
    return 0;
}

int world_register(const struct mpi_world *world, const char *folder, struct error *error)
{
    SCOPED_ARENA(arena);
    struct layout layout = { 0 };
    if (hostlist_expand(world->nodes, &arena, &layout.nodes, error) < 0)
        return -1;
    layout.ranks = ARENA_NEW(&arena, struct buffer, layout.nodes.count);
    layout.counts = ARENA_NEW(&arena, uint32_t, layout.nodes.count);

    void *job = PMIx_Info_list_start();
    add_job(job, world, folder);
    add_ranks(job, world, &layout);
    add_nodes(job, world, &layout);
    for (size_t node = 0; node < layout.nodes.count; node++)
        buffer_release(&layout.ranks[node]);
    pmix_data_array_t facts;
    PMIx_Info_list_convert(job, &facts);
    PMIx_Info_list_release(job);

    pmix_nspace_t name;
    PMIX_LOAD_NSPACE(name, world->name);
    pmix_status_t status = PMIx_server_register_nspace(name, (int)layout.counts[world->node],
                                                       facts.array, facts.size, NULL, NULL);
    PMIx_Data_array_destruct(&facts);
    return check(status, error) < 0 ? -1 : register_clients(world, error);
}

void world_deregister(const struct mpi_world *world)
{
    pmix_proc_t client;
    PMIX_LOAD_PROCID(&client, world->name, 0);
    for (; client.rank < world->task_nodes_count; client.rank++)
        if (world->task_nodes[client.rank] == world->node)
            PMIx_server_deregister_client(&client, NULL, NULL);
    PMIx_server_deregister_nspace(client.nspace, NULL, NULL);
}
