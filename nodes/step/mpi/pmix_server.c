#include "nodes/step/mpi/pmix_server.h"

#include "broker/local/link.h"
#include "broker/runtime/clock.h"
#include "broker/runtime/install.h"
#include "nodes/processes/pmix_helper.h"
#include "nodes/step/children.h"
#include "nodes/step/user_process.h"
#include "schemas/base/text.h"

#include <arpa/inet.h>
#include <errno.h>
#include <inttypes.h>
#include <sys/socket.h>
#include <sys/utsname.h>
#include <unistd.h>

/* For the helper to remove the files that ranks have left. */
enum { CLEAN_UP_SECONDS = 5 };

#define MEMORY_FOLDER_VARIABLE "OMPI_MCA_btl_vader_backing_directory"
#define MEMORY_FOLDER_PREFIX "/dev/shm/sluice-pmix."

struct pmix_server {
    struct mpi *mpi;
    ev_io listener; /* its descriptor is -1 once the helper has it */
    uint16_t port;
    const char *memory_folder; /* or NULL */
    pid_t helper;
    struct link *link;
    bool any_joined;
    ev_timer clean_up;
};

/* A client reads the one for the newest release that it knows. */
static const char *const address_variables[] = {
    "PMIX_SERVER_URI2", "PMIX_SERVER_URI21", "PMIX_SERVER_URI3",
    "PMIX_SERVER_URI4", "PMIX_SERVER_URI41",
};

/* What PMIx_server_setup_fork would say, if the server were running. */
static const struct {
    const char *name, *value;
} fixed_variables[] = {
    { "PMIX_SECURITY_MODE", PMIX_HELPER_SECURITY },
    { "PMIX_GDS_MODULE", PMIX_HELPER_STORAGE },
    { "PMIX_BFROP_BUFFER_TYPE", "PMIX_BFROP_BUFFER_NON_DESC" },
};

void pmix_server_add_variables(const struct pmix_server *server, uint32_t task,
                               struct environment *environment)
{
    const struct mpi *mpi = server->mpi;
    for (size_t i = 0; i < COUNT_OF(address_variables); i++)
        environment_set(environment, address_variables[i], "%s.%u;tcp4://127.0.0.1:%u",
                        PMIX_HELPER_NAMESPACE, mpi->world.node, server->port);
    for (size_t i = 0; i < COUNT_OF(fixed_variables); i++)
        environment_set(environment, fixed_variables[i].name, "%s", fixed_variables[i].value);
    environment_set(environment, "PMIX_NAMESPACE", "%s", mpi->world.name);
    environment_set(environment, "PMIX_RANK", "%u", mpi_rank_of(mpi, task));
    environment_set(environment, "PMIX_HOSTNAME", "%s", mpi->node_name);
    if (server->memory_folder)
        environment_set(environment, MEMORY_FOLDER_VARIABLE, "%s", server->memory_folder);
}

void pmix_server_forget_variables(struct environment *environment)
{
    for (size_t i = 0; i < COUNT_OF(address_variables); i++)
        environment_unset(environment, address_variables[i]);
    for (size_t i = 0; i < COUNT_OF(fixed_variables); i++)
        environment_unset(environment, fixed_variables[i].name);
    environment_unset(environment, "PMIX_NAMESPACE");
    environment_unset(environment, "PMIX_RANK");
    environment_unset(environment, "PMIX_HOSTNAME");
    const char *folder = environment_get(environment, MEMORY_FOLDER_VARIABLE);
    if (folder && text_after(folder, MEMORY_FOLDER_PREFIX))
        environment_unset(environment, MEMORY_FOLDER_VARIABLE);
}

/* The helper takes the closed link as its cue to leave. */
static void stop(struct pmix_server *server)
{
    struct ev_loop *loop = server->mpi->supervisor->loop;
    ev_io_stop(loop, &server->listener);
    close_fd(&server->listener.fd);
    if (!server->link)
        return;
    link_destroy(&server->link);
    ev_timer_start(loop, &server->clean_up);
}

static void on_clean_up_over(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct pmix_server *server = CONTAINER_OF(timer, struct pmix_server, clean_up);
    children_kill_helper(server->mpi->supervisor, server->helper);
}

static void give_up(struct pmix_server *server, const char *reason)
{
    mpi_abort(server->mpi, 0, "the PMIx server has failed: %s", reason);
    stop(server);
}

static void set_state(struct mpi *mpi, uint32_t rank, enum rank_state state)
{
    for (uint32_t task = 0; task < mpi->supervisor->plan.task_count; task++)
        if (mpi_rank_of(mpi, task) == rank)
            mpi->states[task] = state;
}

/* libpmix tells us of a fence only when all local ranks are in it, so we cannot wait for that. */
static void check_presence(struct pmix_server *server, uint32_t task)
{
    if (server->any_joined && server->mpi->states[task] != RANK_LEFT &&
        !mpi_is_solitary(server->mpi))
        mpi_abort_for_absence(server->mpi, task);
}

static void take_joined(struct pmix_server *server, uint32_t rank)
{
    struct mpi *mpi = server->mpi;
    set_state(mpi, rank, RANK_JOINED);
    server->any_joined = true;
    for (uint32_t task = 0; task < mpi->supervisor->plan.task_count; task++)
        check_presence(server, task);
}

static void take_note(struct pmix_server *server, const struct mpi_note *note)
{
    struct mpi *mpi = server->mpi;
    switch (note->subject) {
    case MPI_SUBJECT_JOINED:
        take_joined(server, note->rank);
        return;
    case MPI_SUBJECT_LEFT:
        set_state(mpi, note->rank, RANK_LEFT);
        break;
    case MPI_SUBJECT_ABORT:
        if (note->key == PMIX_HELPER_FAILURE)
            mpi_abort(mpi, 0, "%.1000s", note->text ? note->text : "");
        else if (!mpi_is_solitary(mpi))
            mpi_abort_for_rank(mpi, note->rank, note->status, note->text);
        break;
    default:
        mpi_send(mpi, note);
        return;
    }
    /* The rank waits for this, so we never see its exit before we know what it means. */
    pmix_server_deliver(server, note);
}

static void on_message(void *owner, const struct message *message)
{
    SCOPED_ARENA(arena);
    struct error error;
    const struct mpi_note *note =
        message->type == &mpi_note_type ? message_decode(message, &arena, &error) : NULL;
    if (note)
        take_note(owner, note);
    else
        give_up(owner, "it sent a bad message");
}

static void on_closed(void *owner, const struct error *error)
{
    give_up(owner, error ? error->message : "sluice-pmix has died");
}

/* Of the user's variables it gets those that tune libpmix and hwloc. */
static _Noreturn void execute_helper(const struct pmix_server *server, const char *program)
{
    const struct mpi *mpi = server->mpi;
    const struct environment *users = &mpi->supervisor->environment;
    for (size_t i = 0; i < users->count; i++)
        if (text_after(users->entries[i], "PMIX_MCA_") || text_after(users->entries[i], "HWLOC_"))
            putenv(users->entries[i]);
    execl(program, program, mpi->node_name, server->memory_folder, (char *)NULL);
    _exit(EXIT_FAILURE);
}

static int start_helper(struct pmix_server *server, struct error *error)
{
    static const struct link_handlers handlers = { .message = on_message, .closed = on_closed };
    struct supervisor *supervisor = server->mpi->supervisor;
    FREED char *program = install_path(PATH_PMIX_HELPER);
    if (access(program, X_OK) < 0)
        return fail_errno(error, "cannot run %s", program);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(error, "cannot make a socket");
    OWNED(close_fd) int helpers_end = ends[1];
    server->link = link_new(supervisor->loop, ends[0], LINK_DEALER, &handlers, server);
    link_send(server->link, &mpi_world_type, &server->mpi->world);

    struct user_process process = { .fds = { [PMIX_HELPER_LINK_FD] = helpers_end,
                                             [STDOUT_FILENO] = supervisor->null_fd,
                                             [STDERR_FILENO] = supervisor->null_fd,
                                             [PMIX_HELPER_LISTENER_FD] = server->listener.fd } };
    if (supervisor->confinement.active)
        process.cgroup = supervisor->confinement.step.text;
    server->helper = user_process_fork(&supervisor->plan, &process);
    if (server->helper < 0)
        return fail_errno(error, "cannot fork");
    if (server->helper == 0)
        execute_helper(server, program);
    children_add_helper(supervisor, server->helper, false);
    ev_io_stop(supervisor->loop, &server->listener);
    close_fd(&server->listener.fd);
    return 0;
}

static void start_if_unstarted(struct pmix_server *server)
{
    struct error error;
    if (server->listener.fd >= 0 && start_helper(server, &error) < 0)
        give_up(server, error.message);
}

static void on_first_client(struct ev_loop *loop, ev_io *watcher, int events)
{
    start_if_unstarted(CONTAINER_OF(watcher, struct pmix_server, listener));
}

/* Open MPI names shared memory by the host and a rank's place on its node, so nodes that share a
 * host, as in a local cluster, would overwrite each other's. Such a node is not named as its host.
 */
static const char *choose_memory_folder(struct mpi *mpi)
{
    struct utsname host;
    if (mpi->world.node_count == 1 || mpi->supervisor->plan.task_count == 1 ||
        environment_get(&mpi->supervisor->environment, MEMORY_FOLDER_VARIABLE) || uname(&host) < 0)
        return NULL;
    const char *domain = text_after(host.nodename, mpi->node_name);
    if (domain && (*domain == '\0' || *domain == '.'))
        return NULL;
    return arena_printf(&mpi->arena, MEMORY_FOLDER_PREFIX "%016" PRIx64, random_u64());
}

struct pmix_server *pmix_server_new(struct mpi *mpi, struct error *error)
{
    struct sockaddr_in address = { .sin_family = AF_INET,
                                   .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, size) < 0 || listen(fd, SOMAXCONN) < 0 ||
        getsockname(fd, (struct sockaddr *)&address, &size) < 0) {
        error_set_errno(error, "cannot listen on 127.0.0.1 for PMIx");
        close_fd(&fd);
        return NULL;
    }
    struct pmix_server *server = ARENA_NEW(&mpi->arena, struct pmix_server, 1);
    *server = (struct pmix_server){ .mpi = mpi,
                                    .port = ntohs(address.sin_port),
                                    .memory_folder = choose_memory_folder(mpi) };
    ev_timer_init(&server->clean_up, on_clean_up_over, CLEAN_UP_SECONDS, 0);
    ev_io_init(&server->listener, on_first_client, fd, EV_READ);
    ev_io_start(mpi->supervisor->loop, &server->listener);
    return server;
}

void pmix_server_destroy(struct pmix_server *server)
{
    stop(server);
    ev_timer_stop(server->mpi->supervisor->loop, &server->clean_up);
}

void pmix_server_deliver(struct pmix_server *server, const struct mpi_note *note)
{
    if (note->subject == MPI_SUBJECT_FETCH) {
        if (note->node != server->mpi->world.node)
            return;
        start_if_unstarted(server);
    }
    if (server->link && link_backlog(server->link) > MAX_MPI_EXCHANGE)
        give_up(server, "it does not read what it is sent");
    if (server->link)
        link_send(server->link, &mpi_note_type, note);
}

void pmix_server_take_exit(struct pmix_server *server, uint32_t task)
{
    check_presence(server, task);
    if (server->mpi->supervisor->tasks_running == 0)
        stop(server);
}
