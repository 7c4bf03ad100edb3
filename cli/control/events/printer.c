#include "cli/control/events/printer.h"

#include "broker/runtime/clock.h"
#include "cli/columns/cell.h"
#include "schemas/base/text.h"
#include "schemas/values/job_name.h"
#include "schemas/values/signals.h"
#include "schemas/values/timestamp.h"
#include "schemas/wire/wire.h"

#include <ctype.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/wait.h>

bool event_is_about_a_job(const struct event *event)
{
    return event->topic == TOPIC_JOB || event->topic == TOPIC_STEP;
}

struct job event_job(const struct event *event)
{
    return (struct job){ .id = event->job_id,
                         .array_job_id = event->array_job_id,
                         .array_task_id = event->array_task_id,
                         .array_pending = event->array_pending };
}

static bool has_exit_status(const struct event *event)
{
    if (!event_is_about_a_job(event) || !event->state)
        return false;
    for (size_t i = 0; i < job_state_enum.value_count; i++)
        if (strcmp(event->state, job_state_enum.values[i].label) == 0)
            return job_state_has_ended(job_state_enum.values[i].number);
    return false;
}

/* 17, 17_3.0, or the name of what is no job. */
static const char *subject_of(const struct event *event, struct buffer *out)
{
    if (!event_is_about_a_job(event))
        return text_is_empty(event->name) ? "-" : event->name;
    struct job job = event_job(event);
    out->size = 0;
    job_id_format(&job, out);
    if (event->topic == TOPIC_STEP) {
        buffer_add_char(out, '.');
        step_id_format(event->step_id, out);
    }
    return buffer_text(out);
}

/* The controller has only the uid of somebody who has never submitted a job. */
static const char *actor_of(const struct event *event)
{
    bool is_number = event->actor && isdigit((unsigned char)*event->actor);
    const struct passwd *entry = is_number ? getpwuid(event->actor_uid) : NULL;
    return entry ? entry->pw_name : event->actor;
}

/* Adds the text only if it needs no escape, for a terminal or in JSON. */
static bool add_if_plain(struct buffer *line, const char *text)
{
    const char *end = text;
    while (*end >= ' ' && *end <= '~' && *end != '"' && *end != '\\')
        end++;
    if (!*end)
        buffer_add(line, text, (size_t)(end - text));
    return !*end;
}

static void add_word(struct buffer *line, const char *lead, const char *text)
{
    if (!text || !*text)
        return;
    buffer_add_text(line, lead);
    if (!add_if_plain(line, text))
        text_add_printable(line, text);
}

static void make_text(struct event_printer *printer, const struct event *event)
{
    struct buffer *line = &printer->line;
    int64_t second = event->time_us / MICROSECONDS_PER_SECOND;
    if (second != printer->stamped_second) {
        printer->stamp.size = 0;
        printer->stamped_second = second;
        timestamp_format(second, &printer->stamp);
    }
    buffer_add_number(line, event->sequence);
    buffer_add_char(line, ' ');
    buffer_add(line, printer->stamp.data, printer->stamp.size);
    add_word(line, " ", wire_enum_label(&topic_enum, event->topic));
    add_word(line, " ", subject_of(event, &printer->subject));
    add_word(line, " ", event->state ? event->state : "-");
    add_word(line, " name=", event_is_about_a_job(event) ? event->name : NULL);
    add_word(line, " user=", event->user);
    add_word(line, " nodes=", event->nodes);
    if (has_exit_status(event)) {
        buffer_add_text(line, " exit=");
        wait_status_format(event->wait_status, line);
    }
    add_word(line, " by=", actor_of(event));
    add_word(line, " detail=", event->detail);
}

#define KEY(name) ", \"" #name "\": "

static void add_number(struct buffer *line, const char *key, uint64_t number)
{
    buffer_add_text(line, key);
    buffer_add_number(line, number);
}

static void add_string(struct buffer *line, const char *key, const char *text)
{
    if (!text || !*text)
        return;
    buffer_add_text(line, key);
    buffer_add_char(line, '"');
    if (add_if_plain(line, text)) {
        buffer_add_char(line, '"');
        return;
    }
    json_t *string = json_text(text);
    FREED char *quoted = json_dumps(string, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    buffer_add_text(line, quoted ? quoted + 1 : "\"");
    json_decref(string);
}

static void make_json(struct event_printer *printer, const struct event *event)
{
    struct buffer *line = &printer->line;
    add_number(line, "{\"sequence\": ", event->sequence);
    add_number(line, KEY(time_us), (uint64_t)event->time_us);
    add_string(line, KEY(topic), wire_enum_label(&topic_enum, event->topic));
    add_string(line, KEY(subject), subject_of(event, &printer->subject));
    add_string(line, KEY(state), event->state);
    if (event_is_about_a_job(event))
        add_number(line, KEY(job_id), event->job_id);
    if (event->array_job_id)
        add_number(line, KEY(array_job_id), event->array_job_id);
    if (event->array_job_id && !event->array_pending)
        add_number(line, KEY(array_task_id), event->array_task_id);
    add_string(line, KEY(array_pending), event->array_pending);
    add_string(line, KEY(name), event->name);
    add_string(line, KEY(user), event->user);
    add_string(line, KEY(account), event->account);
    add_string(line, KEY(partition), event->partition);
    add_string(line, KEY(nodes), event->nodes);
    if (has_exit_status(event)) {
        int status = (int)event->wait_status;
        add_number(line, KEY(exit_code), WIFEXITED(status) ? WEXITSTATUS(status) : 0);
        add_number(line, KEY(signal), WIFSIGNALED(status) ? WTERMSIG(status) : 0);
    }
    add_string(line, KEY(actor), actor_of(event));
    add_string(line, KEY(detail), event->detail);
    buffer_add_char(line, '}');
}

void event_print(struct event_printer *printer, const struct event *event)
{
    printer->line.size = 0;
    (printer->as_json ? make_json : make_text)(printer, event);
    buffer_add_char(&printer->line, '\n');
    fwrite_unlocked(printer->line.data, 1, printer->line.size, stdout);
}

void event_printer_release(struct event_printer *printer)
{
    buffer_release(&printer->line);
    buffer_release(&printer->subject);
    buffer_release(&printer->stamp);
}
