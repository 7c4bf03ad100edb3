#include "cli/command/report.h"

#include "schemas/base/file.h"
#include "schemas/base/text.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

const char *command_name = "sluice";

static void write_line(const char *kind, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

static void write_line(const char *kind, const char *format, va_list arguments)
{
    SCOPED_BUFFER(text);
    SCOPED_BUFFER(line);
    buffer_vprintf(&text, format, arguments);
    if (kind)
        buffer_printf(&line, "%s: %s", command_name, kind);
    text_add_printable(&line, buffer_text(&text));
    buffer_add_char(&line, '\n');
    fflush(stdout); /* keeps the order where both go to one file */
    write_all(STDERR_FILENO, line.data, line.size);
}

#define DEFINE_REPORT(function, kind)        \
    void function(const char *format, ...)   \
    {                                        \
        va_list arguments;                   \
        va_start(arguments, format);         \
        write_line(kind, format, arguments); \
        va_end(arguments);                   \
    }

DEFINE_REPORT(report_note, "")
DEFINE_REPORT(report_warning, "warning: ")
DEFINE_REPORT(report_error, "error: ")
DEFINE_REPORT(report_bare, NULL)

int report_failure(const struct error *error)
{
    report_error("%s", error->message);
    return 1;
}

int report_unwritten_output(int status)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    report_error("cannot write to standard output: %s", strerror(errno));
    return status ? status : 1;
}
