/* sluice-pmix: the PMIx server of one step on one node. The supervisor starts it, as the job's
 * user, when the first rank connects. It leaves when the supervisor closes their link. */
#include "broker/runtime/log.h"
#include "nodes/pmix/folder.h"
#include "nodes/pmix/questions.h"
#include "nodes/pmix/server.h"
#include "nodes/pmix/splice.h"
#include "nodes/processes/pmix_helper.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

struct helper {
    struct ev_loop *loop;
    const char *node_name;
    struct mpi_world *world;
    char *folder;
    struct splicer splicer;
};

static void on_splice_failed(const char *what)
{
    questions_tell_failure("%s: %s", what, strerror(errno));
}

static void serve(struct helper *helper, const struct mpi_world *world)
{
    struct error error;
    helper->world = wire_clone(&mpi_world_type, world);
    helper->folder = folder_make(world->tmp_fs, helper->node_name, &error);
    if (!helper->folder || server_serve(helper->world, helper->node_name, helper->folder,
                                        &helper->splicer.port, &error) < 0)
        questions_tell_failure("the PMIx server cannot start: %s", error.message);
    else
        splicer_start(&helper->splicer, helper->loop, PMIX_HELPER_LISTENER_FD);
}

static void on_message(void *owner, const struct message *message)
{
    struct helper *helper = owner;
    SCOPED_ARENA(arena);
    struct error error;
    const void *body = message_decode(message, &arena, &error);
    const struct mpi_note *note = message->type == &mpi_note_type ? body : NULL;
    if (!body)
        questions_tell_failure("the PMIx server got a bad message: %s", error.message);
    else if (message->type == &mpi_world_type && !helper->world)
        serve(helper, body);
    else if (note && note->subject == MPI_SUBJECT_FETCH)
        server_answer_fetch(note);
    else if (note)
        questions_take_answer(note);
}

static void on_closed(void *owner, const struct error *error)
{
    ev_break(((struct helper *)owner)->loop, EVBREAK_ALL);
}

/* Each rank takes three. */
static void allow_all_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

int main(int argc, char **argv)
{
    static const struct link_handlers handlers = { .message = on_message, .closed = on_closed };
    struct stat link_status;
    if (argc < 2 || fstat(PMIX_HELPER_LINK_FD, &link_status) < 0 ||
        !S_ISSOCK(link_status.st_mode)) {
        log_error("sluice-pmix is for sluice-step to start");
        return 2;
    }
    allow_all_descriptors();
    struct helper helper = { .loop = ev_loop_new(EVFLAG_NOENV),
                             .node_name = argv[1],
                             .splicer = { .reused = server_expect_next_program,
                                          .failed = on_splice_failed } };
    if (!helper.loop)
        return 1;
    struct link *link = link_new(helper.loop, PMIX_HELPER_LINK_FD, LINK_SERVER, &handlers, &helper);
    questions_start(helper.loop, link);
    /* A second argument names a folder for shared memory. Without it Open MPI goes over TCP. */
    const char *memory_folder = argv[2] && mkdir(argv[2], 0700) == 0 ? argv[2] : NULL;
    ev_run(helper.loop, 0);

    if (helper.folder)
        folder_remove(helper.folder);
    if (memory_folder)
        folder_remove(memory_folder);
    server_forget_world();
    /* libpmix's thread still runs: PMIx_server_finalize can deadlock once a rank has been killed.
     */
    _exit(EXIT_SUCCESS);
}
