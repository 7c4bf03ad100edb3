#include "broker/runtime/log.h"

#include "schemas/base/file.h"
#include "schemas/base/text.h"

#include <errno.h>
#include <time.h>
#include <unistd.h>

enum log_level log_threshold = LOG_LEVEL_INFO;

static void write_line(enum log_level level, const char *format, va_list arguments)
    PRINTF_LIKE(2, 0);

static void write_line(enum log_level level, const char *format, va_list arguments)
{
    static const char *const prefixes[] = { "error: ", "warning: ", "", "debug: " };
    SCOPED_BUFFER(text);
    SCOPED_BUFFER(line);
    struct timespec now;
    struct tm local;
    char stamp[32];

    buffer_vprintf(&text, format, arguments);
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(stamp, sizeof stamp, "%FT%T", localtime_r(&now.tv_sec, &local));
    buffer_printf(&line, "[%s.%03ld] %s", stamp, now.tv_nsec / 1000000, prefixes[level]);
    text_add_printable(&line, buffer_text(&text));
    buffer_add_char(&line, '\n');
    write_all(STDERR_FILENO, line.data, line.size);
}

void log_line(enum log_level level, const char *format, ...)
{
    if (level > log_threshold)
        return;
    int saved = errno;
    va_list arguments;
    va_start(arguments, format);
    write_line(level, format, arguments);
    va_end(arguments);
    errno = saved;
}
