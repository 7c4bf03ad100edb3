#include "controller/core/why/story.h"

#include "schemas/base/text.h"
#include "schemas/values/duration.h"
#include "schemas/values/job_name.h"
#include "schemas/values/size.h"

#include <inttypes.h>

enum {
    LONGEST_QUOTE = 200,
    LONGEST_TASK_LIST = 1000,
    LONGEST_LINE = 8192,
    LINES_KEPT_FOR_ADVICE = 8
};

struct why_line *narrate(struct story *story, enum why_kind kind, const char *format, ...)
{
    SCOPED_BUFFER(text);
    if (story->prefix && (kind == WHY_KIND_CAUSE || kind == WHY_KIND_AHEAD))
        buffer_printf(&text, "%s: ", story->prefix);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    text.size = text.size < LONGEST_LINE ? text.size : LONGEST_LINE;
    bool is_left_out =
        story->count + (kind < WHY_KIND_OUTLOOK ? LINES_KEPT_FOR_ADVICE : 0) >= MAX_WHY_LINES;
    for (size_t i = 0; i < story->count; i++)
        is_left_out |= text_equal(story->lines[i].text, buffer_text(&text));
    struct why_line *line =
        is_left_out ? ARENA_NEW(story->arena, struct why_line, 1) : &story->lines[story->count++];
    *line =
        (struct why_line){ .kind = kind, .text = arena_strdup(story->arena, buffer_text(&text)) };
    return line;
}

struct why_answer story_finish(const struct story *story)
{
    struct why_line *lines = ARENA_NEW(story->arena, struct why_line, story->count);
    size_t count = 0;
    for (enum why_kind kind = WHY_KIND_SUMMARY; kind <= WHY_KIND_ADVICE; kind++)
        for (size_t i = 0; i < story->count; i++)
            if (story->lines[i].kind == kind)
                lines[count++] = story->lines[i];
    return (struct why_answer){ .subject = story->subject,
                                .state = story->state,
                                .reason = story->reason,
                                .start_time = story->start_time,
                                .lines = lines,
                                .lines_count = count };
}

const char *count_words(const struct story *story, uint64_t count, const char *noun)
{
    return arena_printf(story->arena, "%" PRIu64 " %s%s", count, noun, count == 1 ? "" : "s");
}

const char *span_words(const struct story *story, int64_t seconds)
{
    static const struct {
        const char *name;
        uint64_t seconds;
    } units[] = { { "day", 86400 }, { "hour", 3600 }, { "minute", 60 }, { "second", 1 } };
    if (seconds < 1)
        return "less than a second";
    /* Beyond a few minutes, seconds are noise. */
    uint64_t left = (uint64_t)(seconds < 300 ? seconds : (seconds + 30) / 60 * 60);
    size_t unit = 0;
    while (left < units[unit].seconds)
        unit++;
    const char *large = count_words(story, left / units[unit].seconds, units[unit].name);
    left %= units[unit].seconds;
    if (++unit == COUNT_OF(units) || left < units[unit].seconds)
        return large;
    return arena_printf(story->arena, "%s %s", large,
                        count_words(story, left / units[unit].seconds, units[unit].name));
}

const char *moment_words(const struct story *story, int64_t time)
{
    if (time == story->now)
        return "just now";
    return time > story->now
               ? arena_printf(story->arena, "in %s", span_words(story, time - story->now))
               : arena_printf(story->arena, "%s ago", span_words(story, story->now - time));
}

const char *limit_words(const struct story *story, uint32_t minutes)
{
    SCOPED_BUFFER(text);
    duration_format_minutes(minutes, DURATION_SHORT, &text);
    return arena_strdup(story->arena, buffer_text(&text));
}

const char *time_limit_words(const struct story *story, uint32_t minutes)
{
    if (minutes == INFINITE32)
        return "no time limit";
    return arena_printf(story->arena, "a time limit of %s", limit_words(story, minutes));
}

const char *size_words(const struct story *story, uint64_t mebibytes)
{
    SCOPED_BUFFER(text);
    size_format(mebibytes, &text);
    return arena_strdup(story->arena, buffer_text(&text));
}

const char *job_words(const struct story *story, const struct job *job)
{
    SCOPED_BUFFER(text);
    job_id_format(job, &text);
    return clipped(story, buffer_text(&text));
}

const char *job_operand(const struct story *story, const struct job *job)
{
    if (!job->array_job_id)
        return arena_printf(story->arena, "%u", job->id);
    if (!job->array_pending)
        return arena_printf(story->arena, "%u_%u", job->array_job_id, job->array_task_id);
    return strlen(job->array_pending) > LONGEST_TASK_LIST
               ? NULL
               : arena_printf(story->arena, "'%u_[%s]'", job->array_job_id, job->array_pending);
}

const char *clipped(const struct story *story, const char *text)
{
    text = text ? text : "";
    size_t length = strnlen(text, LONGEST_QUOTE + 1);
    if (length <= LONGEST_QUOTE)
        return arena_strdup(story->arena, text);
    for (length = LONGEST_QUOTE; length && (text[length] & 0xc0) == 0x80;)
        length--;
    return arena_printf(story->arena, "%.*s...", (int)length, text);
}
