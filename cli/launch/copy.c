#include "cli/launch/copy.h"

#include "broker/keys/credential.h"
#include "cli/launch/compressor.h"
#include "cli/launch/follow.h"
#include "cli/launch/libraries.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static int describe(int fd, const struct copy_plan *plan, struct buffer *out, struct error *error)
{
    struct stat source;
    if (fd < 0 || fstat(fd, &source) < 0)
        return fail_errno(error, "Can't open `%s`", plan->source);
    if (!S_ISREG(source.st_mode))
        return fail(error, ERROR_CODE_INVALID, "%s is not a plain file; pack a folder with tar",
                    plan->source);
    struct file_copy file = { .path = plan->destination,
                              .mode = source.st_mode & (plan->preserve ? ALLPERMS : ACCESSPERMS),
                              .size = (uint64_t)source.st_size,
                              .force = plan->force,
                              .preserve = plan->preserve,
                              .compressed = plan->compress,
                              .make_folder = plan->make_folder,
                              .access_time = source.st_atime,
                              .modify_time = source.st_mtime };
    wire_encode(&step_command_type, &(struct step_command){ .file = &file }, out);
    return 0;
}

static int copy_file(struct session *session, const struct copy_plan *plan, struct error *error)
{
    SCOPED_BUFFER(command);
    OWNED(close_fd) int fd = open(plan->source, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (describe(fd, plan, &command, error) < 0)
        return -1;
    struct hash hash = hash_of(buffer_bytes(&command));
    struct job_ref job = plan->job;
    struct step_join join = { .job = &job,
                              .purpose = PURPOSE_COPY,
                              .command_hash = hash_bytes(&hash) };
    const struct step_granted *granted = session_call(session, &step_join_type, &join, error);
    if (!granted)
        return fail_within(error, "cannot copy to job %u", job.id);
    OWNED(compressor_stop) struct compressor compressor = { 0 };
    if (plan->compress && compressor_start(&compressor, fd, error) < 0)
        return -1;
    struct follow_plan following = {
        .grant = granted->grant,
        .credential = credential_read(granted->grant, &session->arena, error),
        .command = buffer_bytes(&command),
        .input = plan->compress ? compressor.output : fd,
        .input_chunk = plan->chunk,
        .output = { STDERR_FILENO, EVERY_TASK },
        .error = { STDERR_FILENO, EVERY_TASK },
        .interrupt = INTERRUPT_LEAVES,
    };
    if (!following.credential)
        return -1;
    if (follow(session, &following).wait_status != 0)
        return fail(error, ERROR_CODE_SYSTEM, "%s did not reach every node as %s", plan->source,
                    plan->destination);
    return 0;
}

int copy_to_nodes(struct session *session, const struct copy_plan *plan, struct error *error)
{
    struct word_list libraries = { 0 };
    const char *excluded = plan->excluded_folders;
    if (plan->with_libraries && !excluded)
        excluded = session_setting(session, "BcastExclude", error);
    if (plan->with_libraries &&
        (!excluded ||
         libraries_find(plan->source, excluded, &session->arena, &libraries, error) < 0))
        return -1;
    if (copy_file(session, plan, error) < 0)
        return -1;
    for (size_t i = 0; i < libraries.count; i++) {
        struct copy_plan library = *plan;
        library.source = libraries.words[i];
        library.destination = arena_printf(&session->arena, "%s/%s",
                                           libraries_folder(plan->destination, &session->arena),
                                           basename(library.source));
        library.make_folder = true;
        if (copy_file(session, &library, error) < 0)
            return -1;
    }
    return 0;
}
