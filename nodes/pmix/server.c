#include "nodes/pmix/server.h"

#include "broker/keys/credential.h"
#include "broker/runtime/clock.h"
#include "nodes/pmix/questions.h"
#include "nodes/pmix/world.h"
#include "nodes/processes/pmix_helper.h"
#include "schemas/base/text.h"
#include "schemas/values/mpi.h"

#include <pmix.h>
#include <pmix_server.h>

enum { MAX_EXIT_CODE = 255, MAX_ABORT_MESSAGE = 1000 };

static const struct mpi_world *the_world; /* NULL unless the server runs */
static const char *the_folder;

static bool is_of_world(const pmix_proc_t *process)
{
    return text_equal(process->nspace, the_world->name);
}

static bool is_rank(const pmix_proc_t *process)
{
    return is_of_world(process) && process->rank < the_world->task_nodes_count;
}

static pmix_status_t on_connected(const pmix_proc_t *process, void *object, pmix_op_cbfunc_t done,
                                  void *context)
{
    questions_tell(&(struct mpi_note){ .subject = MPI_SUBJECT_JOINED, .rank = process->rank });
    return PMIX_OPERATION_SUCCEEDED;
}

static pmix_status_t on_finalized(const pmix_proc_t *process, void *object, pmix_op_cbfunc_t done,
                                  void *context)
{
    questions_ask(&(struct mpi_note){ .subject = MPI_SUBJECT_LEFT,
                                      .key = random_u64(),
                                      .rank = process->rank },
                  (struct answer_handler){ .done = done, .context = context });
    return PMIX_SUCCESS;
}

static pmix_status_t on_abort(const pmix_proc_t *process, void *object, int status,
                              const char *message, pmix_proc_t *victims, size_t victim_count,
                              pmix_op_cbfunc_t done, void *context)
{
    FREED char *text = xasprintf("%.*s", MAX_ABORT_MESSAGE, message ? message : "");
    questions_ask(&(struct mpi_note){ .subject = MPI_SUBJECT_ABORT,
                                      .key = random_u64(),
                                      .rank = process->rank,
                                      .status = (uint32_t)status & MAX_EXIT_CODE,
                                      .text = text_equal(text, "N/A") ? NULL : text },
                  (struct answer_handler){ .done = done, .context = context });
    return PMIX_SUCCESS;
}

/* Sets the key and the count of nodes, which every node must work out alike. */
static pmix_status_t name_fence(const pmix_proc_t *members, size_t count, struct mpi_note *fence)
{
    fence->key = MPI_KEY_PMIX_WORLD;
    fence->nodes = the_world->node_count;
    for (size_t i = 0; i < count; i++)
        if (is_of_world(&members[i]) && members[i].rank == PMIX_RANK_WILDCARD)
            return PMIX_SUCCESS;

    FREED bool *has_rank = xcalloc(the_world->task_nodes_count, sizeof *has_rank);
    FREED bool *has_node = xcalloc(the_world->node_count, sizeof *has_node);
    fence->nodes = 0;
    for (size_t i = 0; i < count; i++) {
        if (!is_rank(&members[i]))
            return PMIX_ERR_BAD_PARAM;
        uint32_t node = the_world->task_nodes[members[i].rank];
        fence->nodes += !has_node[node];
        has_node[node] = has_rank[members[i].rank] = true;
    }
    struct hash hash = hash_of(bytes_of(has_rank, the_world->task_nodes_count * sizeof *has_rank));
    for (size_t i = 0; i < sizeof fence->key; i++)
        fence->key = fence->key << 8 | hash_bytes(&hash).data[i];
    return PMIX_SUCCESS;
}

static pmix_status_t on_fence(const pmix_proc_t *members, size_t count, const pmix_info_t *info,
                              size_t info_count, char *data, size_t size, pmix_modex_cbfunc_t done,
                              void *context)
{
    struct mpi_note fence = { .subject = MPI_SUBJECT_FENCE, .data = bytes_of(data, size) };
    pmix_status_t status = name_fence(members, count, &fence);
    if (status == PMIX_SUCCESS)
        questions_ask(&fence, (struct answer_handler){ .with_data = done, .context = context });
    return status;
}

static pmix_status_t on_direct_modex(const pmix_proc_t *process, const pmix_info_t *info,
                                     size_t info_count, pmix_modex_cbfunc_t done, void *context)
{
    if (!is_rank(process))
        return PMIX_ERR_NOT_FOUND;
    questions_ask(&(struct mpi_note){ .subject = MPI_SUBJECT_FETCH,
                                      .key = random_u64(),
                                      .rank = process->rank,
                                      .node = the_world->task_nodes[process->rank] },
                  (struct answer_handler){ .with_data = done, .context = context });
    return PMIX_SUCCESS;
}

/* libpmix serves requests to remove a rank's files by itself, but only if there is this. */
static pmix_status_t on_job_control(const pmix_proc_t *asker, const pmix_proc_t *targets,
                                    size_t target_count, const pmix_info_t *directives,
                                    size_t directive_count, pmix_info_cbfunc_t done, void *context)
{
    return PMIX_ERR_NOT_SUPPORTED;
}

/* The supervisor sees a task's exit sooner; this is for a rank whose script lives on. */
static void on_lost_rank(size_t handler, pmix_status_t status, const pmix_proc_t *source,
                         pmix_info_t *info, size_t info_count, pmix_info_t *results,
                         size_t result_count, pmix_event_notification_cbfunc_fn_t done,
                         void *context)
{
    if (source && is_rank(source) && the_world->task_nodes_count > 1)
        questions_tell_failure("MPI rank %u ended without calling MPI_Finalize", source->rank);
    if (done)
        done(PMIX_EVENT_ACTION_COMPLETE, NULL, 0, NULL, NULL, context);
}

static void on_fetched(pmix_status_t status, char *data, size_t size, void *context)
{
    FREED uint64_t *key = context;
    questions_tell(&(struct mpi_note){ .subject = MPI_SUBJECT_FETCHED,
                                       .key = *key,
                                       .status = status != PMIX_SUCCESS,
                                       .data = bytes_of(data, size) });
}

void server_answer_fetch(const struct mpi_note *fetch)
{
    if (!the_world)
        return;
    pmix_proc_t process;
    PMIX_LOAD_PROCID(&process, the_world->name, fetch->rank);
    uint64_t *key = xmalloc(sizeof *key);
    *key = fetch->key;
    pmix_status_t status = PMIx_server_dmodex_request(&process, on_fetched, key);
    if (status != PMIX_SUCCESS)
        on_fetched(status, NULL, 0, key);
}

static pmix_status_t start_library(const char *node_name, const char *folder)
{
    static pmix_server_module_t host = { .client_connected = on_connected,
                                         .client_finalized = on_finalized,
                                         .abort = on_abort,
                                         .fence_nb = on_fence,
                                         .direct_modex = on_direct_modex,
                                         .job_control = on_job_control };
    setenv("PMIX_MCA_psec", PMIX_HELPER_SECURITY, true);
    setenv("PMIX_MCA_gds", PMIX_HELPER_STORAGE, true);
    void *list = PMIx_Info_list_start();
    PMIx_Info_list_add(list, PMIX_SERVER_NSPACE, PMIX_HELPER_NAMESPACE, PMIX_STRING);
    PMIx_Info_list_add(list, PMIX_SERVER_RANK, &the_world->node, PMIX_PROC_RANK);
    PMIx_Info_list_add(list, PMIX_NODEID, &the_world->node, PMIX_UINT32);
    PMIx_Info_list_add(list, PMIX_HOSTNAME, node_name, PMIX_STRING);
    PMIx_Info_list_add(list, PMIX_SERVER_TMPDIR, folder, PMIX_STRING);
    PMIx_Info_list_add(list, PMIX_SYSTEM_TMPDIR, folder, PMIX_STRING);
    pmix_data_array_t wishes;
    PMIx_Info_list_convert(list, &wishes);
    PMIx_Info_list_release(list);
    pmix_status_t status = PMIx_server_init(&host, wishes.array, wishes.size);
    PMIx_Data_array_destruct(&wishes);
    return status;
}

/* From what the server would tell a rank: NAMESPACE.RANK;tcp4://127.0.0.1:PORT. */
static int find_port(uint16_t *port, struct error *error)
{
    pmix_proc_t process;
    PMIX_LOAD_PROCID(&process, the_world->name, 0);
    char **variables = NULL;
    PMIx_server_setup_fork(&process, &variables);
    *port = 0;
    for (char **variable = variables; variable && *variable; variable++) {
        if (text_after(*variable, "PMIX_SERVER_URI") && strstr(*variable, ";tcp4://127.0.0.1:"))
            *port = (uint16_t)strtoul(strrchr(*variable, ':') + 1, NULL, 10);
        free(*variable);
    }
    free(variables);
    return *port ? 0 : fail(error, ERROR_CODE_SYSTEM, "libpmix does not listen on 127.0.0.1");
}

int server_serve(const struct mpi_world *world, const char *node_name, const char *folder,
                 uint16_t *port, struct error *error)
{
    the_world = world;
    the_folder = folder;
    pmix_status_t status = start_library(node_name, folder);
    if (status != PMIX_SUCCESS) {
        the_world = NULL;
        return fail(error, ERROR_CODE_SYSTEM, "PMIx_server_init: %s", PMIx_Error_string(status));
    }
    PMIx_Register_event_handler(&(pmix_status_t){ PMIX_ERR_LOST_CONNECTION }, 1, NULL, 0,
                                on_lost_rank, NULL, NULL);
    return world_register(world, folder, error) < 0 ? -1 : find_port(port, error);
}

/* libpmix never lets a rank that it has lost into a fence again. In a larger world that loss has
 * ended the step. */
void server_expect_next_program(void)
{
    if (the_world->task_nodes_count > 1)
        return;
    world_deregister(the_world);
    struct error error;
    if (world_register(the_world, the_folder, &error) < 0)
        questions_tell_failure("%s", error.message);
}

void server_forget_world(void)
{
    if (the_world)
        world_deregister(the_world);
}
