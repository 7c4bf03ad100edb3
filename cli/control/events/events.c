/* sluice events: chooses events, and prints each as a line of text or of JSON. */
#include "cli/command/commands.h"
#include "cli/command/operands.h"
#include "cli/command/options.h"
#include "cli/command/report.h"
#include "cli/control/events/printer.h"
#include "cli/control/events/stream.h"
#include "cli/status/listing.h"
#include "schemas/base/text.h"
#include "schemas/values/job_filter.h"
#include "schemas/wire/wire.h"

#include <stdio.h>

struct watch {
    uint64_t since;
    uint32_t topics; /* as in event_source */
    uint32_t count, printed;
    struct ref_list jobs;
    struct id_list uids;
    struct event_printer printer;
    bool no_follow;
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
      .help = "only job, step, node, partition, reservation, cluster or admin events" },
    { .name = "job", .letter = 'j', .argument = "JOBS", INTO(read_job_refs, jobs),
      .help = "only those of these jobs, array tasks or steps" },
    { .name = "user", .letter = 'u', .argument = "USERS", INTO(read_users, uids),
      .help = "only those of these users' jobs, and what they did" },
    { .name = "since", .argument = "SEQUENCE", INTO(read_sequence, since),
      .help = "begin after this number; 0 for all that are stored" },
    { .name = "no-follow", INTO(read_flag, no_follow),
      .help = "print those that are stored, and end" },
    { .name = "count", .letter = 'n', .argument = "N", INTO(read_count, count),
      .help = "end after printing N events" },
    { .name = "json", INTO(read_flag, printer.as_json), .help = "print each as a JSON object on one line" },
};
// clang-format on

static const struct option_table table = {
    .rows = rows,
    .count = COUNT_OF(rows),
    .usage = "[OPTION]...\nPrints changes of state as they happen, each once and in order.",
};

static bool is_of_chosen_job(const struct watch *watch, const struct event *event)
{
    if (watch->jobs.count == 0)
        return true;
    struct job job = event_job(event);
    return event_is_about_a_job(event) && job_matcher_accepts(watch->matcher, &job) &&
           (event->topic == TOPIC_JOB ||
            job_matcher_accepts_step(watch->matcher, &job, event->step_id));
}

static bool is_of_chosen_user(const struct watch *watch, const struct event *event)
{
    for (size_t i = 0; i < watch->uids.count; i++) {
        uint32_t uid = watch->uids.ids[i];
        if ((event->user && event->uid == uid) || (event->actor && event->actor_uid == uid))
            return true;
    }
    return watch->uids.count == 0;
}

static bool take_event(void *context, const struct event *event)
{
    struct watch *watch = context;
    if (!is_of_chosen_job(watch, event) || !is_of_chosen_user(watch, event))
        return true;
    event_print(&watch->printer, event);
    return !watch->count || ++watch->printed < watch->count;
}

int events_main(int argc, char **argv)
{
    SCOPED_ARENA(arena);
    struct error error;
    struct watch watch = { .since = INFINITE64 };
    struct option_parser parser = { .table = &table, .target = &watch, .arena = &arena };
    if (read_options_alone(&parser, argc, argv, NULL, &error) < 0)
        return report_failure(&error);
    static char batch[64 << 10];
    setvbuf(stdout, batch, _IOFBF, sizeof batch);
    struct job_filter filter = { .jobs = watch.jobs.refs, .jobs_count = watch.jobs.count };
    OWNED(job_matcher_destroy) struct job_matcher *matcher = job_matcher_new(&filter, &error);
    watch.matcher = matcher;
    struct event_source source = {
        .after = watch.no_follow && watch.since == INFINITE64 ? 0 : watch.since,
        .topics = watch.topics,
        .follow = !watch.no_follow,
        .take = take_event,
        .context = &watch,
    };
    int status = !matcher || event_stream_run(&source, &error) < 0 ? report_failure(&error) : 0;
    event_printer_release(&watch.printer);
    return status;
}
