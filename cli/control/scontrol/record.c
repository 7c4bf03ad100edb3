#include "cli/control/scontrol/record.h"

#include "schemas/base/text.h"
#include "schemas/values/duration.h"
#include "schemas/values/timestamp.h"

#include <stdio.h>

struct record record_begin(bool one_line)
{
    return (struct record){ .one_line = one_line, .separator = "" };
}

void record_next_line(struct record *record)
{
    record->separator = record->one_line ? " " : "\n   ";
}

void record_end(struct record *record)
{
    buffer_add_text(&record->text, record->one_line ? "\n" : "\n\n");
    fwrite(record->text.data, 1, record->text.size, stdout);
    buffer_release(&record->text);
}

static struct buffer *separate(struct record *record)
{
    buffer_add_text(&record->text, record->separator);
    record->separator = " ";
    return &record->text;
}

struct buffer *record_key(struct record *record, const char *key)
{
    buffer_add_text(separate(record), key);
    buffer_add_char(&record->text, '=');
    return &record->text;
}

void record_add(struct record *record, const char *format, ...)
{
    SCOPED_BUFFER(pairs);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&pairs, format, arguments);
    va_end(arguments);
    text_add_printable(separate(record), buffer_text(&pairs));
}

void record_add_time(struct record *record, const char *key, int64_t time, const char *if_zero)
{
    if (time)
        timestamp_format(time, record_key(record, key));
    else
        buffer_add_text(record_key(record, key), if_zero);
}

void record_add_minutes(struct record *record, const char *key, uint32_t minutes)
{
    duration_format_minutes(minutes, DURATION_FULL, record_key(record, key));
}

void record_add_optional_line(struct record *record, const char *key, const char *text)
{
    if (text_is_empty(text))
        return;
    record_next_line(record);
    text_add_printable(record_key(record, key), text);
}

const char *text_or(const char *text, const char *if_empty)
{
    return text_is_empty(text) ? if_empty : text;
}

const char *text_or_null(const char *text)
{
    return text_or(text, "(null)");
}
