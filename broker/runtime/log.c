#include "broker/runtime/log.h"

#include "schemas/base/file.h"
#include "schemas/base/text.h"
#include "schemas/messages.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <syslog.h>
#include <time.h>
#include <unistd.h>

static const struct {
    const char *prefix;
    int priority;
} levels[] = {
    [LOG_LEVEL_ERROR] = { "error: ", LOG_ERR },
    [LOG_LEVEL_WARNING] = { "warning: ", LOG_WARNING },
    [LOG_LEVEL_INFO] = { "", LOG_INFO },
    [LOG_LEVEL_DEBUG] = { "debug: ", LOG_DEBUG },
};

static _Atomic enum log_level threshold = LOG_LEVEL_INFO;
static bool is_verbose;
static char *file_path;       /* NULL while there is none */
static int first_stream = -1; /* what standard error was before any file */

/* systemd names the stream that it gave us as DEVICE:INODE. */
static bool goes_to_journal(void)
{
    const char *named = getenv("JOURNAL_STREAM");
    struct stat stream;
    uint64_t device, inode;
    return named && text_scan_u64(&named, &device) && *named++ == ':' &&
           text_scan_u64(&named, &inode) && fstat(STDERR_FILENO, &stream) == 0 &&
           stream.st_dev == device && stream.st_ino == inode;
}

static void add_stamp(struct buffer *line)
{
    struct timespec now;
    struct tm local;
    char stamp[32];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(stamp, sizeof stamp, "%FT%T", localtime_r(&now.tv_sec, &local));
    buffer_printf(line, "[%s.%03ld] ", stamp, now.tv_nsec / 1000000);
}

static void write_line(enum log_level level, const char *text)
{
    SCOPED_BUFFER(line);
    if (goes_to_journal())
        buffer_printf(&line, "<%d>", levels[level].priority);
    else
        add_stamp(&line);
    buffer_add_text(&line, levels[level].prefix);
    text_add_printable(&line, text);
    buffer_add_char(&line, '\n');
    write_all(STDERR_FILENO, line.data, line.size);
}

void log_line(enum log_level level, const char *format, ...)
{
    if (level > threshold)
        return;
    int saved = errno;
    SCOPED_BUFFER(text);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    write_line(level, buffer_text(&text));
    errno = saved;
}

void log_reopen(void)
{
    if (!file_path)
        return;
    /* A pipe that nobody reads must not hold up the daemon. */
    OWNED(close_fd)
    int fd =
        open(file_path, O_WRONLY | O_APPEND | O_CREAT | O_NOCTTY | O_NONBLOCK | O_CLOEXEC, 0640);
    if (fd < 0) {
        log_warning("cannot log to %s: %s; make its folder, and let uid %u write there", file_path,
                    strerror(errno), geteuid());
        return;
    }
    if (first_stream < 0)
        first_stream = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    dup2(fd, STDERR_FILENO);
}

static char *fill_in(const char *pattern, const char *daemon_name)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    host[strcspn(host, ".")] = '\0';
    SCOPED_BUFFER(path);
    for (const char *next = pattern; *next; next++) {
        if (next[0] == '%' && (next[1] == 'h' || next[1] == 'n'))
            buffer_add_text(&path, *++next == 'h' ? host : daemon_name);
        else
            buffer_add_char(&path, *next);
    }
    return xstrdup(buffer_text(&path));
}

void log_configure(const struct log_settings *settings, const char *daemon_name)
{
    enum log_detail detail = settings ? settings->detail : LOG_DETAIL_INFO;
    threshold = is_verbose || detail == LOG_DETAIL_DEBUG ? LOG_LEVEL_DEBUG
                : detail == LOG_DETAIL_ERRORS            ? LOG_LEVEL_ERROR
                                                         : LOG_LEVEL_INFO;
    char *path = settings && settings->file ? fill_in(settings->file, daemon_name) : NULL;
    if (path && !text_equal(path, file_path))
        log_info("the log goes on in %s", path);
    if (!path && first_stream >= 0)
        dup2(first_stream, STDERR_FILENO);
    free(file_path);
    file_path = path;
    log_reopen();
}

void log_be_verbose(void)
{
    is_verbose = true;
    threshold = LOG_LEVEL_DEBUG;
}
