/* sluice events: chooses events, and prints each as a line of text or of JSON. */
#include "broker/runtime/clock.h"
#include "cli/columns/cell.h"
#include "cli/command/commands.h"
#include "cli/command/options.h"
#include "cli/command/report.h"
#include "cli/control/dialogue.h"
#include "cli/control/events/stream.h"
#include "cli/status/listing.h"
#include "schemas/base/text.h"
#include "schemas/values/job_filter.h"
#include "schemas/values/job_name.h"
#include "schemas/values/signals.h"
#include "schemas/values/timestamp.h"
#include "schemas/wire/wire.h"

#include <inttypes.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/wait.h>

struct watch {
    uint64_t since;
    uint32_t topics; /* a bit for each; none is all */
    uint32_t count, printed;
    struct ref_list jobs;
    struct id_list uids;
    const char **users; /* their names, which is what events hold */
    bool json, no_follow;
    const struct job_matcher *matcher;
};

static int read_topics(const char *text, void *field, const struct option_parser *parser,
                       struct error *error)
{
    size_t count;
    const char **names = text_split(parser->arena, text, ',', &count);
    for (size_t i = 0; i < count; i++) {
        const struct wire_value *topic = wire_enum_parse(&topic_enum, names[i]);
        if (!topic)
            return fail(error, ERROR_CODE_INVALID, "there is no topic \"%s\"; see %s --help",
                        names[i], command_name);
        *(uint32_t *)field |= 1U << topic->number;
    }
    return 0;
}

static int read_sequence(const char *text, void *field, const struct option_parser *parser,
                         struct error *error)
{
    return text_to_u64(text, 0, INT64_MAX, field, error);
}

#define INTO(reader, field) .read = (reader), .offset = offsetof(struct watch, field)

// clang-format off
static const struct option_row rows[] = {
    { .name = "topic", .letter = 't', .argument = "TOPICS", INTO(read_topics, topics),
      .help = "only job, step, node, partition or cluster events" },
    { .name = "job", .letter = 'j', .argument = "JOBS", INTO(read_job_refs, jobs),
      .help = "only those of these jobs, array tasks or steps" },
    { .name = "user", .letter = 'u', .argument = "USERS", INTO(read_users, uids),
      .help = "only those of these users" },
    { .name = "since", .argument = "SEQUENCE", INTO(read_sequence, since),
      .help = "begin after this number; 0 for all that are stored" },
    { .name = "no-follow", INTO(read_flag, no_follow),
      .help = "print those that are stored, and end" },
    { .name = "count", .letter = 'n', .argument = "N", INTO(read_count, count),
      .help = "end after printing N events" },
    { .name = "json", INTO(read_flag, json), .help = "print each as a JSON object on one line" },
};
// clang-format on

static const struct option_table table = {
    .rows = rows,
    .count = COUNT_OF(rows),
    .usage = "[OPTION]...\nPrints changes of state as they happen, each once and in order.",
};

static bool is_about_a_job(const struct event *event)
{
    return event->topic == TOPIC_JOB || event->topic == TOPIC_STEP;
}

/* As much of the job as it takes to name it and to match it. */
static struct job job_of(const struct event *event)
{
    return (struct job){ .id = event->job_id,
                         .array_job_id = event->array_job_id,
                         .array_task_id = event->array_task_id,
                         .array_pending = event->array_pending };
}

static bool is_of_chosen_job(const struct watch *watch, const struct event *event)
{
    if (watch->jobs.count == 0)
        return true;
    struct job job = job_of(event);
    return is_about_a_job(event) && job_matcher_accepts(watch->matcher, &job) &&
           (event->topic == TOPIC_JOB ||
            job_matcher_accepts_step(watch->matcher, &job, event->step_id));
}

static bool is_of_chosen_user(const struct watch *watch, const struct event *event)
{
    for (size_t i = 0; i < watch->uids.count; i++)
        if (text_equal(watch->users[i], event->user))
            return true;
    return watch->uids.count == 0;
}

static bool is_of_chosen_topic(const struct watch *watch, const struct event *event)
{
    return !watch->topics || (event->topic < 32 && watch->topics >> event->topic & 1);
}

static bool has_exit_status(const struct event *event)
{
    const struct wire_value *state =
        event->state ? wire_enum_parse(&job_state_enum, event->state) : NULL;
    return is_about_a_job(event) && state && job_state_has_ended(state->number);
}

/* 17, 17_3.0, or the name of what is no job. */
static void add_subject(struct buffer *out, const struct event *event)
{
    if (!is_about_a_job(event)) {
        buffer_add_text(out, text_is_empty(event->name) ? "-" : event->name);
        return;
    }
    struct job job = job_of(event);
    job_id_format(&job, out);
    if (event->topic == TOPIC_STEP) {
        buffer_add_char(out, '.');
        step_id_format(event->step_id, out);
    }
}

static void add_pair(struct buffer *line, const char *key, const char *value)
{
    if (!text_is_empty(value))
        buffer_printf(line, " %s=%s", key, value);
}

static void print_text(const struct event *event)
{
    SCOPED_BUFFER(line);
    buffer_printf(&line, "%" PRIu64 " ", event->sequence);
    timestamp_format(event->time_us / MICROSECONDS_PER_SECOND, &line);
    buffer_printf(&line, " %s ", wire_enum_label(&topic_enum, event->topic));
    add_subject(&line, event);
    buffer_printf(&line, " %s", event->state ? event->state : "-");
    add_pair(&line, "name", is_about_a_job(event) ? event->name : NULL);
    add_pair(&line, "user", event->user);
    add_pair(&line, "nodes", event->nodes);
    if (has_exit_status(event)) {
        buffer_add_text(&line, " exit=");
        wait_status_format(event->wait_status, &line);
    }
    add_pair(&line, "detail", event->detail);
    say("%s", buffer_text(&line));
}

static void set_number(json_t *object, const char *key, int64_t number)
{
    json_object_set_new(object, key, json_integer(number));
}

static void set_text(json_t *object, const char *key, const char *text)
{
    if (!text_is_empty(text))
        json_object_set_new(object, key, json_text(text));
}

static void print_json(const struct event *event)
{
    SCOPED_BUFFER(subject);
    add_subject(&subject, event);
    json_t *object = json_object();
    set_number(object, "sequence", (int64_t)event->sequence);
    set_number(object, "time_us", event->time_us);
    set_text(object, "topic", wire_enum_label(&topic_enum, event->topic));
    set_text(object, "subject", buffer_text(&subject));
    set_text(object, "state", event->state);
    if (is_about_a_job(event))
        set_number(object, "job_id", event->job_id);
    if (event->array_job_id)
        set_number(object, "array_job_id", event->array_job_id);
    if (event->array_job_id && !event->array_pending)
        set_number(object, "array_task_id", event->array_task_id);
    set_text(object, "array_pending", event->array_pending);
    set_text(object, "name", event->name);
    set_text(object, "user", event->user);
    set_text(object, "nodes", event->nodes);
    if (has_exit_status(event)) {
        int status = (int)event->wait_status;
        set_number(object, "exit_code", WIFEXITED(status) ? WEXITSTATUS(status) : 0);
        set_number(object, "signal", WIFSIGNALED(status) ? WTERMSIG(status) : 0);
    }
    set_text(object, "detail", event->detail);
    json_dumpf(object, stdout, JSON_ENSURE_ASCII);
    putchar('\n');
    json_decref(object);
}

static bool take_event(void *context, const struct event *event)
{
    struct watch *watch = context;
    if (!is_of_chosen_topic(watch, event) || !is_of_chosen_job(watch, event) ||
        !is_of_chosen_user(watch, event))
        return true;
    if (watch->json)
        print_json(event);
    else
        print_text(event);
    return !watch->count || ++watch->printed < watch->count;
}

static const char **names_of(struct id_list uids, struct arena *arena)
{
    const char **names = ARENA_NEW(arena, const char *, uids.count);
    for (size_t i = 0; i < uids.count; i++) {
        const struct passwd *entry = getpwuid(uids.ids[i]);
        names[i] =
            entry ? arena_strdup(arena, entry->pw_name) : arena_printf(arena, "%u", uids.ids[i]);
    }
    return names;
}

int events_main(int argc, char **argv)
{
    SCOPED_ARENA(arena);
    struct error error;
    struct watch watch = { .since = INFINITE64 };
    struct option_parser parser = { .table = &table, .target = &watch, .arena = &arena };
    int first = options_read(&parser, argc, argv, &error);
    if (first < 0)
        return report_failure(&error);
    if (first < argc) {
        report_error("unexpected argument \"%s\"; see %s --help", argv[first], command_name);
        return 1;
    }
    watch.users = names_of(watch.uids, &arena);
    struct job_filter filter = { .jobs = watch.jobs.refs, .jobs_count = watch.jobs.count };
    OWNED(job_matcher_destroy) struct job_matcher *matcher = job_matcher_new(&filter, &error);
    watch.matcher = matcher;
    struct event_source source = {
        .after = watch.no_follow && watch.since == INFINITE64 ? 0 : watch.since,
        .follow = !watch.no_follow,
        .take = take_event,
        .context = &watch,
    };
    return !matcher || event_stream_run(&source, &error) < 0 ? report_failure(&error) : 0;
}
