#include "nodes/step/mpi/pmi.h"

#include "nodes/step/user_process.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

enum { READ_SIZE = 4096, READS_AT_EXIT = 64 };

static struct ev_loop *loop_of(const struct pmi *pmi)
{
    return pmi->mpi->supervisor->loop;
}

static uint32_t task_count(const struct pmi *pmi)
{
    return pmi->mpi->supervisor->plan.task_count;
}

static void hang_up(struct pmi_client *client)
{
    ev_io_stop(loop_of(client->pmi), &client->watcher);
    close_fd(&client->watcher.fd);
}

/* A client that does not read its answers is not read from. */
void pmi_flush(struct pmi_client *client)
{
    ev_io *watcher = &client->watcher;
    if (watcher->fd < 0 || client->out.size == 0)
        return;
    ssize_t sent =
        send(watcher->fd, client->out.data, client->out.size, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent >= 0 || errno != EAGAIN)
        buffer_drop_front(&client->out, sent >= 0 ? (size_t)sent : client->out.size);
    int events = client->out.size > 0 ? EV_WRITE : EV_READ;
    if (watcher->events & events)
        return;
    ev_io_stop(loop_of(client->pmi), watcher);
    ev_io_modify(watcher, events);
    ev_io_start(loop_of(client->pmi), watcher);
}

static int run_requests(struct pmi_client *client, struct error *error)
{
    for (;;) {
        OWNED(pmi_request_release) struct pmi_request request = { 0 };
        size_t size;
        if (pmi_request_read(client->version, buffer_bytes(&client->in), &request, &size, error) <
            0)
            return -1;
        if (size == 0)
            return 0;
        buffer_drop_front(&client->in, size);
        if (pmi_command_run(client, &request, error) < 0)
            return -1;
    }
}

/* False if there is no more to read for now. */
static bool receive(struct pmi_client *client)
{
    char data[READ_SIZE];
    ssize_t size = recv(client->watcher.fd, data, sizeof data, MSG_DONTWAIT);
    if (size == 0 || (size < 0 && errno != EAGAIN))
        hang_up(client);
    if (size <= 0)
        return false;
    buffer_add(&client->in, data, (size_t)size);
    struct error error;
    if (run_requests(client, &error) == 0) {
        pmi_flush(client);
        return true;
    }
    struct mpi *mpi = client->pmi->mpi;
    mpi_abort(mpi, 0, "task %u sent a bad PMI-%d request on PMI_FD: %s",
              mpi_rank_of(mpi, client->task), client->version, error.message);
    hang_up(client);
    return false;
}

static void on_ready(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct pmi_client *client = CONTAINER_OF(watcher, struct pmi_client, watcher);
    if (client->out.size > 0)
        pmi_flush(client);
    else
        receive(client);
}

struct pmi *pmi_new(struct mpi *mpi)
{
    const struct plan *plan = &mpi->supervisor->plan;
    struct pmi *pmi = ARENA_NEW(&mpi->arena, struct pmi, 1);
    pmi->mpi = mpi;
    pmi->job_name = arena_printf(&mpi->arena, "%u.%u", plan->whole->job_id, plan->whole->id);
    pmi->clients = ARENA_NEW(&mpi->arena, struct pmi_client, plan->task_count);
    for (uint32_t task = 0; task < plan->task_count; task++) {
        pmi->clients[task] = (struct pmi_client){ .pmi = pmi, .task = task, .version = PMI_1 };
        ev_io_init(&pmi->clients[task].watcher, on_ready, -1, EV_READ);
    }
    return pmi;
}

void pmi_destroy(struct pmi *pmi)
{
    for (uint32_t task = 0; task < task_count(pmi); task++) {
        struct pmi_client *client = &pmi->clients[task];
        hang_up(client);
        buffer_release(&client->in);
        buffer_release(&client->out);
        pmi_request_release(&client->at_barrier.request);
        pmi_request_release(&client->for_attribute.request);
    }
    keys_release(&pmi->keys);
    keys_release(&pmi->node_attributes);
    buffer_release(&pmi->new_keys);
    buffer_release(&pmi->arriving_keys);
    free(pmi->mapping);
}

int pmi_connect(struct pmi *pmi, uint32_t task, int *fd, struct error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(error, "cannot make PMI_FD for task %u", mpi_rank_of(pmi->mpi, task));
    ev_io_set(&pmi->clients[task].watcher, ends[0], EV_READ);
    ev_io_start(loop_of(pmi), &pmi->clients[task].watcher);
    *fd = ends[1];
    return 0;
}

void pmi_add_variables(const struct pmi *pmi, uint32_t task, struct environment *environment)
{
    environment_set(environment, "PMI_FD", "%d", USER_PMI_FD);
    environment_set(environment, "PMI_JOBID", "%s", pmi->job_name);
    environment_set(environment, "PMI_RANK", "%u", mpi_rank_of(pmi->mpi, task));
    environment_set(environment, "PMI_SIZE", "%zu", pmi->mpi->world.task_nodes_count);
}

void pmi_forget_variables(struct environment *environment)
{
    static const char *const names[] = { "PMI_FD", "PMI_JOBID", "PMI_RANK", "PMI_SIZE" };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        environment_unset(environment, names[i]);
}

void pmi_drain(struct pmi *pmi, uint32_t task)
{
    struct pmi_client *client = &pmi->clients[task];
    for (int reads = 0; reads < READS_AT_EXIT && client->watcher.fd >= 0; reads++)
        if (!receive(client))
            break;
}

void pmi_take_exit(struct pmi *pmi, uint32_t task)
{
    if (pmi->at_barrier > 0 && !pmi->clients[task].at_barrier.command)
        mpi_abort_for_absence(pmi->mpi, task);
}

void pmi_enter_barrier(struct pmi_client *client)
{
    struct pmi *pmi = client->pmi;
    if (pmi->at_barrier++ == 0)
        for (uint32_t task = 0; task < task_count(pmi); task++)
            if (task != client->task)
                mpi_abort_for_absence(pmi->mpi, task);
    if (pmi->at_barrier < task_count(pmi))
        return;
    mpi_send(pmi->mpi, &(struct mpi_note){ .subject = MPI_SUBJECT_FENCE,
                                           .key = MPI_KEY_PMI_BARRIER,
                                           .nodes = pmi->mpi->world.node_count,
                                           .data = buffer_bytes(&pmi->new_keys) });
    buffer_release(&pmi->new_keys);
}

void pmi_take_barrier(struct pmi *pmi, const struct mpi_note *note)
{
    struct buffer *keys = &pmi->arriving_keys;
    if (pmi->at_barrier < task_count(pmi))
        return;
    bool fits = keys->size + note->data.size <= MAX_MPI_EXCHANGE;
    if (fits)
        buffer_add(keys, note->data.data, note->data.size);
    if (fits && note->more)
        return;
    if (!fits || !keys_put_all(&pmi->keys, buffer_bytes(keys))) {
        mpi_abort(pmi->mpi, 0, "MPI ranks put over %d MiB of keys", MAX_MPI_EXCHANGE >> 20);
        return;
    }
    buffer_release(keys);
    pmi->at_barrier = 0;
    for (uint32_t task = 0; task < task_count(pmi); task++)
        pmi_command_resume(&pmi->clients[task], &pmi->clients[task].at_barrier);
}
