#include "cli/launch/compressor.h"

#include "schemas/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <lz4frame.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static bool pass_on(const char *packed, size_t size_or_error)
{
    return !LZ4F_isError(size_or_error) && write_all(STDOUT_FILENO, packed, size_or_error) == 0;
}

/* After a failure the frame is cut short, which every node reports. */
static _Noreturn void compress_stream(void)
{
    size_t room = LZ4F_compressBound(MAX_CHUNK, NULL) + LZ4F_HEADER_SIZE_MAX;
    char *plain = xmalloc(MAX_CHUNK), *packed = xmalloc(room);
    LZ4F_cctx *context;
    bool good = !LZ4F_isError(LZ4F_createCompressionContext(&context, LZ4F_VERSION)) &&
                pass_on(packed, LZ4F_compressBegin(context, packed, room, NULL));
    for (ssize_t got; good && (got = read(STDIN_FILENO, plain, MAX_CHUNK)) > 0;)
        good =
            pass_on(packed, LZ4F_compressUpdate(context, packed, room, plain, (size_t)got, NULL));
    _exit(!good || !pass_on(packed, LZ4F_compressEnd(context, packed, room, NULL)));
}

int compressor_start(struct compressor *compressor, int input, struct error *error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return fail_errno(error, "cannot make a pipe");
    fcntl(ends[0], F_SETPIPE_SZ, 2 * MAX_CHUNK);
    pid_t pid = fork();
    if (pid == 0) {
        dup2(input, STDIN_FILENO);
        dup2(ends[1], STDOUT_FILENO);
        closefrom(STDERR_FILENO + 1); /* the door must see our connection close when we die */
        compress_stream();
    }
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return fail_errno(error, "cannot start a process to compress the file");
    }
    *compressor = (struct compressor){ pid, ends[0] };
    return 0;
}

void compressor_stop(struct compressor *compressor)
{
    if (!compressor->pid)
        return;
    close(compressor->output);
    kill(compressor->pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(compressor->pid, NULL, 0));
}
