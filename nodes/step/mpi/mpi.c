#include "nodes/step/mpi/mpi.h"

#include "nodes/step/clients.h"
#include "nodes/step/mpi/pmi.h"
#include "nodes/step/mpi/pmix_server.h"
#include "schemas/base/text.h"
#include "schemas/values/hostlist.h"
#include "schemas/values/signals.h"
#include "schemas/wire/wire.h"

#include <inttypes.h>

uint32_t mpi_rank_of(const struct mpi *mpi, uint32_t task)
{
    return mpi->supervisor->plan.ranks[task];
}

static void report(struct mpi *mpi, const struct mpi_note *note)
{
    SCOPED_BUFFER(encoded);
    wire_encode(&mpi_note_type, note, &encoded);
    clients_report_to_launcher(
        mpi->supervisor,
        &(struct step_report){ .kind = REPORT_KIND_MPI, .data = buffer_bytes(&encoded) });
}

void mpi_abort(struct mpi *mpi, uint32_t status, const char *format, ...)
{
    if (mpi->aborted || mpi->supervisor->stopping)
        return;
    mpi->aborted = true;
    SCOPED_BUFFER(text);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    report(mpi, &(struct mpi_note){
                    .subject = MPI_SUBJECT_ABORT, .status = status, .text = buffer_text(&text) });
}

void mpi_abort_for_rank(struct mpi *mpi, uint32_t rank, uint32_t status, const char *message)
{
    bool has_message = !text_is_empty(message);
    mpi_abort(mpi, status, "MPI rank %u aborted with code %u%s%.1000s", rank, status,
              has_message ? ": " : "", has_message ? message : "");
}

void mpi_abort_for_absence(struct mpi *mpi, uint32_t task)
{
    const struct task *absent = &mpi->supervisor->tasks[task];
    if (absent->exited)
        mpi_abort(mpi, (uint32_t)wait_status_exit_code(absent->wait_status),
                  "task %u has exited, and MPI ranks are waiting for it; " MPI_ADVICE_NO_WORLD,
                  mpi_rank_of(mpi, task));
}

static void deliver(struct mpi *mpi, const struct mpi_note *note)
{
    bool is_barrier = note->subject == MPI_SUBJECT_FENCE && note->key == MPI_KEY_PMI_BARRIER;
    if (note->subject == MPI_SUBJECT_RECEIPT)
        report(mpi, note);
    else if (is_barrier && mpi->pmi)
        pmi_take_barrier(mpi->pmi, note);
    else if (!is_barrier && mpi->pmix)
        pmix_server_deliver(mpi->pmix, note);
}

static void send_piece(void *context, const struct mpi_note *note)
{
    struct mpi *mpi = context;
    const struct client *launcher = mpi->supervisor->launcher;
    if (note->subject == MPI_SUBJECT_FENCE && note->nodes == 1)
        deliver(mpi, note);
    else if (launcher && launcher->reports.held > MAX_MPI_EXCHANGE)
        mpi_abort(mpi, 0, "MPI ranks sent over %d MiB of keys at once", MAX_MPI_EXCHANGE >> 20);
    else
        report(mpi, note);
}

void mpi_send(struct mpi *mpi, const struct mpi_note *note)
{
    mpi_note_split(note, send_piece, mpi);
}

void mpi_take_control(struct supervisor *supervisor, struct bytes encoded)
{
    SCOPED_ARENA(arena);
    struct mpi_note note;
    struct error ignored;
    if (supervisor->mpi && wire_decode(&mpi_note_type, encoded, &arena, &note, &ignored) == 0)
        deliver(supervisor->mpi, &note);
}

/* A task that runs srun or sbatch passes on its own, which lead to its own step. */
static void forget_outer_world(struct environment *environment)
{
    if (environment_get(environment, "PMI_FD"))
        pmi_forget_variables(environment);
    if (environment_get(environment, "PMIX_NAMESPACE"))
        pmix_server_forget_variables(environment);
}

/* Pieces of a heterogeneous step may share a node. Each has its own server there, which libpmix can
 * only take for a node of its own: so the later ones are named as in n1+2, by their places. */
static void name_nodes_apart(struct mpi *mpi)
{
    struct hostlist nodes;
    struct error ignored;
    OWNED(keys_release) struct keys seen = { 0 };
    if (hostlist_expand(mpi->world.nodes, &mpi->arena, &nodes, &ignored) < 0)
        return;
    for (size_t i = 0; i < nodes.count; i++) {
        if (keys_get(&seen, nodes.names[i]))
            nodes.names[i] = arena_printf(&mpi->arena, "%s+%zu", nodes.names[i], i);
        else
            keys_put(&seen, nodes.names[i], "");
    }
    SCOPED_BUFFER(folded);
    hostlist_fold(nodes.names, nodes.count, &folded);
    mpi->world.nodes = arena_strdup(&mpi->arena, buffer_text(&folded));
    if (mpi->world.node < nodes.count)
        mpi->node_name = nodes.names[mpi->world.node];
}

static struct mpi_world world_of_step(const struct plan *plan, struct arena *arena)
{
    /* Any user of the node can connect to libpmix, which takes a client's word for its uid. What
     * keeps them out is that they cannot name the world: nothing shows them this hash. */
    uint64_t secret = 0;
    for (size_t i = 0; i < plan->command_hash.size && i < sizeof secret; i++)
        secret = secret << 8 | plan->command_hash.data[i];
    const struct step *step = plan->whole;
    return (struct mpi_world){
        .name = arena_printf(arena, "sluice.%u.%u.%016" PRIx64, step->job_id, step->id, secret),
        .nodes = step->placement->nodes,
        .node_count = step->node_count,
        .node = plan->step->first_node + plan->launch.node,
        .task_nodes = step->task_nodes,
        .task_nodes_count = step->task_nodes_count,
        .tmp_fs = plan->launch.settings->tmp_fs,
    };
}

int mpi_start(struct supervisor *supervisor, struct error *error)
{
    const struct plan *plan = &supervisor->plan;
    enum mpi_type type = plan->command.mpi ? plan->command.mpi : plan->launch.settings->mpi;
    forget_outer_world(&supervisor->environment);
    bool is_jobs_shell = plan->step->id == STEP_INTERACTIVE && !plan->command.mpi;
    if (plan->kind != PLAN_STEP || is_jobs_shell || type == MPI_TYPE_NONE)
        return 0;

    struct mpi *mpi = supervisor->mpi = xcalloc(1, sizeof *mpi);
    mpi->supervisor = supervisor;
    mpi->world = world_of_step(plan, &mpi->arena);
    mpi->node_name = plan->launch.node_name;
    if (plan->whole != plan->step)
        name_nodes_apart(mpi);
    mpi->states = ARENA_NEW(&mpi->arena, enum rank_state, plan->task_count);
    /* A descriptor serves one MPICH program, and without one a lone task can run any number. Open
     * MPI will not start in a step without PMIx. */
    if (type == MPI_TYPE_PMI2 || (type == MPI_TYPE_DEFAULT && !mpi_is_solitary(mpi)))
        mpi->pmi = pmi_new(mpi);
    if (type != MPI_TYPE_PMI2)
        mpi->pmix = pmix_server_new(mpi, error);
    /* A node without a loopback address can still run steps that did not ask for PMIx. */
    return type == MPI_TYPE_PMIX && !mpi->pmix ? -1 : 0;
}

void mpi_release(struct supervisor *supervisor)
{
    struct mpi *mpi = supervisor->mpi;
    if (!mpi)
        return;
    if (mpi->pmi)
        pmi_destroy(mpi->pmi);
    if (mpi->pmix)
        pmix_server_destroy(mpi->pmix);
    arena_release(&mpi->arena);
    free(mpi);
    supervisor->mpi = NULL;
}

int mpi_connect_task(struct task *task, int *fd, struct error *error)
{
    struct mpi *mpi = task->supervisor->mpi;
    *fd = -1;
    return mpi && mpi->pmi ? pmi_connect(mpi->pmi, task->index, fd, error) : 0;
}

void mpi_add_variables(const struct task *task, struct environment *environment)
{
    const struct mpi *mpi = task->supervisor->mpi;
    if (mpi && mpi->pmi)
        pmi_add_variables(mpi->pmi, task->index, environment);
    if (mpi && mpi->pmix)
        pmix_server_add_variables(mpi->pmix, task->index, environment);
}

void mpi_take_exit(const struct task *task)
{
    struct mpi *mpi = task->supervisor->mpi;
    if (!mpi)
        return;
    if (mpi->pmi)
        pmi_drain(mpi->pmi, task->index);
    if (mpi->states[task->index] == RANK_JOINED && !mpi_is_solitary(mpi))
        mpi_abort(mpi, (uint32_t)wait_status_exit_code(task->wait_status),
                  "MPI rank %u ended without calling MPI_Finalize", mpi_rank_of(mpi, task->index));
    if (mpi->pmi)
        pmi_take_exit(mpi->pmi, task->index);
    if (mpi->pmix)
        pmix_server_take_exit(mpi->pmix, task->index);
}
