/* scancel: cancels or signals the jobs and steps that ids and filters choose. */
#include "cli/command/clusters.h"
#include "cli/command/commands.h"
#include "cli/command/logins.h"
#include "cli/command/options.h"
#include "cli/command/report.h"
#include "cli/control/dialogue.h"
#include "cli/control/lookup.h"
#include "cli/control/referrals.h"
#include "cli/status/job_pages.h"
#include "schemas/base/text.h"
#include "schemas/values/job_filter.h"
#include "schemas/values/job_name.h"
#include "schemas/values/signals.h"

#include <signal.h>
#include <unistd.h>

struct scancel {
    const char *account, *name, *nodes, *partition, *qos, *reservation, *states, *user, *wckey;
    const char *sibling;
    struct word_list clusters;
    bool me, batch, full, interactive, quiet, always_so;
    uint32_t signal, verbosity;

    struct job_filter filter;
    struct client *client;
    struct arena *arena;
    bool failed;
};

static int read_signal(const char *text, void *field, const struct option_parser *parser,
                       struct error *error)
{
    if (signal_parse(text, field, error) < 0 || *(uint32_t *)field == 0)
        return fail(error, ERROR_CODE_INVALID,
                    "Unknown job signal: %s; give a name such as USR1, or a number from 1 to 64",
                    text);
    return 0;
}

/* An unset shell variable must not widen the choice of jobs. */
static int read_filter(const char *text, void *field, const struct option_parser *parser,
                       struct error *error)
{
    if (!text[strspn(text, ", \t")])
        return fail(error, ERROR_CODE_INVALID, "it is empty");
    return read_text(text, field, parser, error);
}

#define INTO(reader, field) .read = (reader), .offset = offsetof(struct scancel, field)

// clang-format off
static const struct option_row rows[] = {
    { .name = "account", .letter = 'A', .argument = "ACCOUNT", .variables = "SCANCEL_ACCOUNT",
      INTO(read_filter, account), .help = "only jobs charged to this account" },
    { .name = "batch", .letter = 'b', .variables = "SCANCEL_BATCH",
      INTO(read_flag, batch), .help = "signal the batch shell alone" },
    CLUSTERS_OPTION(offsetof(struct scancel, clusters)),
    { .name = "cluster", .argument = "NAME", INTO(read_words, clusters) },
    { .name = "ctld", .variables = "SCANCEL_CTLD",
      INTO(read_flag, always_so), .help = "go through the controller, as scancel always does",
      .limited = "every request goes through the controller" },
    { .name = "full", .letter = 'f', .variables = "SCANCEL_FULL",
      INTO(read_flag, full), .help = "signal the batch shell, its children and the steps" },
    { .name = "hurry", .letter = 'H', .variables = "SCANCEL_HURRY",
      INTO(read_flag, always_so), .help = "stage no files out, as no job does",
      .limited = "there are no burst buffers, so no job stages files out" },
    { .name = "interactive", .letter = 'i', .variables = "SCANCEL_INTERACTIVE",
      INTO(read_flag, interactive), .help = "ask about each job" },
    { .name = "me", INTO(read_flag, me), .help = "only your own jobs" },
    { .name = "name", .letter = 'n', .argument = "NAME", .variables = "SCANCEL_NAME",
      INTO(read_filter, name), .help = "only jobs with this name" },
    { .name = "jobname", .argument = "NAME", INTO(read_filter, name) },
    { .name = "nodelist", .letter = 'w', .argument = "NODES",
      INTO(read_filter, nodes), .help = "only jobs on any of these nodes; a list or a file's path" },
    { .name = "partition", .letter = 'p', .argument = "NAME", .variables = "SCANCEL_PARTITION",
      INTO(read_filter, partition), .help = "only jobs in this partition" },
    { .name = "qos", .letter = 'q', .argument = "QOS", .variables = "SCANCEL_QOS",
      INTO(read_filter, qos), .help = "only jobs with this quality of service" },
    { .name = "quiet", .letter = 'Q',
      INTO(read_flag, quiet), .help = "say nothing of jobs that have ended or do not exist" },
    { .name = "reservation", .letter = 'R', .argument = "NAME",
      INTO(read_filter, reservation), .help = "only jobs in this reservation" },
    { .name = "sibling", .argument = "CLUSTER",
      INTO(read_filter, sibling), .help = "take away only this cluster's copy of a federated job" },
    { .name = "signal", .letter = 's', .argument = "SIGNAL",
      INTO(read_signal, signal), .help = "send this signal to the steps, and cancel nothing" },
    { .name = "state", .letter = 't', .argument = "STATE", .variables = "SCANCEL_STATE",
      INTO(read_filter, states), .help = "only jobs that are PENDING, RUNNING or SUSPENDED" },
    { .name = "user", .letter = 'u', .argument = "USER", .variables = "SCANCEL_USER",
      INTO(read_filter, user), .help = "only this user's jobs" },
    { .name = "verbose", .letter = 'v', .variables = "SCANCEL_VERBOSE",
      INTO(read_counter, verbosity), .help = "say what is done" },
    { .name = "wckey", .argument = "WCKEY", .variables = "SCANCEL_WCKEY",
      INTO(read_filter, wckey), .help = "only jobs with this wckey" },
};
// clang-format on

static const struct option_table table = {
    .rows = rows,
    .count = COUNT_OF(rows),
    .usage = "[OPTION]... [JOB[_TASKS][.STEP]]...\n"
             "Cancels or signals the jobs and steps that match all that is given.",
};

static int choose_ids(struct scancel *self, struct words ids, struct error *error)
{
    FREED struct job_ref *all = NULL;
    size_t total = 0;
    for (const char *word; (word = words_take(&ids));) {
        struct job_ref *refs;
        size_t count;
        if (job_refs_parse(word, self->arena, &refs, &count, error) < 0)
            return -1;
        if (count == 0)
            return fail(error, ERROR_CODE_JOB_ID, "\"%s\" names no job", word);
        for (size_t i = 0; i < count; i++)
            APPEND(all, total, refs[i]);
    }
    self->filter.jobs =
        (const void *)arena_bytes(self->arena, bytes_of(all, total * sizeof *all)).data;
    self->filter.jobs_count = total;
    return 0;
}

static int choose_states(struct scancel *self, struct error *error)
{
    size_t count;
    const char **names = text_split(self->arena, self->states, ',', &count);
    enum job_state *states = ARENA_NEW(self->arena, enum job_state, count);
    for (size_t i = 0; i < count; i++) {
        const struct wire_value *state = wire_enum_parse(&job_state_enum, names[i]);
        if (!state || state->number > JOB_STATE_SUSPENDED)
            return fail(error, ERROR_CODE_INVALID,
                        "Invalid job state specified: %s; use PENDING, RUNNING or SUSPENDED",
                        names[i]);
        states[i] = state->number;
    }
    self->filter.states = states;
    self->filter.states_count = count;
    return 0;
}

static int choose_owner(struct scancel *self, struct error *error)
{
    uint32_t *uid = ARENA_NEW(self->arena, uint32_t, 1);
    uint32_t own = *uid = login_own(self->arena).uid;
    if (self->user && lookup_uid(self->user, uid, error) < 0)
        return -1;
    if (self->me && *uid != own)
        return fail(error, ERROR_CODE_INVALID, "--me and --user=%s name different users",
                    self->user);
    self->filter.uids = uid;
    self->filter.uids_count = 1;
    return 0;
}

static int choose_nodes(struct scancel *self, struct error *error)
{
    struct hostlist hosts;
    if (lookup_hosts(self->nodes, self->arena, &hosts, error) < 0)
        return fail_within(error, "invalid --nodelist specification");
    if (hosts.count == 0)
        return fail(error, ERROR_CODE_INVALID, "--nodelist=%s names no node", self->nodes);
    SCOPED_BUFFER(folded);
    hostlist_fold(hosts.names, hosts.count, &folded);
    self->filter.nodes = arena_strdup(self->arena, buffer_text(&folded));
    return 0;
}

static bool filter_is_empty(const struct job_filter *filter)
{
    SCOPED_BUFFER(encoded);
    SCOPED_BUFFER(empty);
    wire_encode(&job_filter_type, filter, &encoded);
    wire_encode(&job_filter_type, &(struct job_filter){ 0 }, &empty);
    return encoded.size == empty.size;
}

static int choose_jobs(struct scancel *self, struct words ids, struct error *error)
{
    struct job_filter *filter = &self->filter;
    struct arena *arena = self->arena;
    filter->accounts =
        text_split(arena, lower_case(self->account, arena), ',', &filter->accounts_count);
    filter->qos = text_split(arena, lower_case(self->qos, arena), ',', &filter->qos_count);
    filter->partitions = text_split(arena, self->partition, ',', &filter->partitions_count);
    filter->reservations = text_split(arena, self->reservation, ',', &filter->reservations_count);
    filter->names = &self->name;
    filter->names_count = self->name != NULL;
    filter->wckeys = &self->wckey;
    filter->wckeys_count = self->wckey != NULL;
    if (choose_ids(self, ids, error) < 0 || choose_states(self, error) < 0 ||
        ((self->me || self->user) && choose_owner(self, error) < 0) ||
        (self->nodes && choose_nodes(self, error) < 0))
        return -1;
    if (self->sibling && self->signal)
        return fail(error, ERROR_CODE_INVALID,
                    "a copy that waits takes no signal; give --sibling or --signal");
    if (filter_is_empty(filter))
        return fail(error, ERROR_CODE_INVALID,
                    "No job identification provided; give job ids, or a filter such as --me");
    return 0;
}

static bool cancels(const struct scancel *self)
{
    return self->signal == 0 || self->signal == SIGKILL;
}

/* Whoever cancels a job that is gone has what they wanted, and workflow tools count on that. */
static void report_refusal(struct scancel *self, const struct job_failure *failure)
{
    bool is_step = failure->job && strchr(failure->job, '.');
    bool is_gone = failure->code == ERROR_CODE_JOB_ID || failure->code == ERROR_CODE_JOB_DONE ||
                   failure->code == ERROR_CODE_JOB_FINISHED;
    bool matters = !is_gone || !cancels(self) || is_step;
    self->failed |= matters;
    if (is_gone && (self->quiet || (!matters && !self->verbosity)))
        return;
    report_error("Kill job error on job %sid %s: %s", is_step ? "step " : "", failure->job,
                 failure->message);
}

static void announce(const struct scancel *self, const struct job_ref *ref)
{
    SCOPED_BUFFER(id);
    job_ref_format(ref, &id);
    const char *kind = ref->has_step ? "step" : "job";
    if (cancels(self))
        report_note("Terminating %s %s", kind, buffer_text(&id));
    else
        report_note("Signal %u to %s %s", self->signal, kind, buffer_text(&id));
}

static int send_signal(struct scancel *self, struct job_filter *filter, struct error *error)
{
    SCOPED_ARENA(arena);
    for (size_t i = 0; self->verbosity && i < filter->jobs_count; i++)
        announce(self, &filter->jobs[i]);
    struct job_signal request = {
        .filter = filter,
        .signal = self->signal,
        .batch = self->batch && !self->full,
        .full = self->full,
        .sibling = self->sibling,
    };
    const struct job_results *results =
        change_jobs_anywhere(self->client, &job_signal_type, &request, &arena, error);
    if (!results)
        return -1;
    for (size_t i = 0; i < results->failures_count; i++)
        report_refusal(self, &results->failures[i]);
    if (self->verbosity && filter->jobs_count == 0)
        report_note("%s %u job%s", cancels(self) ? "Terminated" : "Signalled", results->changed,
                    results->changed == 1 ? "" : "s");
    return 0;
}

/* The jobs that one id, or the filters alone, choose: each as an id and a question. */
struct candidates {
    struct arena *arena;
    const struct job_matcher *matcher;
    const struct job_ref *named; /* or NULL */
    const char *verb;
    struct candidate {
        struct job_ref ref;
        const char *question;
    } * items;
    size_t count;
};

static struct job_ref ref_to(const struct candidates *candidates, const struct job *job)
{
    struct job_ref ref = { .id = job->array_job_id ? job->array_job_id : job->id };
    if (job->array_pending) {
        SCOPED_RANGES(tasks);
        SCOPED_BUFFER(text);
        job_matcher_pending_tasks(candidates->matcher, job, &tasks);
        ranges_format(&tasks, &text);
        ref.tasks = arena_strdup(candidates->arena, buffer_text(&text));
    } else if (job->array_job_id) {
        ref.tasks = arena_printf(candidates->arena, "%u", job->array_task_id);
    }
    if (candidates->named) {
        ref.has_step = candidates->named->has_step;
        ref.step_id = candidates->named->step_id;
    }
    return ref;
}

static void collect_candidates(struct candidates *candidates, const struct job_page *page)
{
    for (size_t i = 0; i < page->jobs_count; i++) {
        const struct job *job = &page->jobs[i];
        if (job_state_has_ended(job->state))
            continue;
        SCOPED_BUFFER(id);
        struct candidate candidate = { .ref = ref_to(candidates, job) };
        job_ref_format(&candidate.ref, &id);
        candidate.question = arena_printf(
            candidates->arena, "%s %s_id=%s name=%s partition=%s [y/n]? ", candidates->verb,
            candidate.ref.has_step ? "step" : "job", buffer_text(&id),
            job->spec && job->spec->name ? job->spec->name : "", job->partition);
        APPEND(candidates->items, candidates->count, candidate);
    }
}

static int ask_about_each(struct scancel *self, const struct job_ref *named, struct error *error)
{
    struct job_filter filter = self->filter;
    filter.jobs = named;
    filter.jobs_count = named != NULL;
    OWNED(job_matcher_destroy) struct job_matcher *matcher = job_matcher_new(&filter, error);
    if (!matcher)
        return -1;
    struct candidates candidates = { .arena = self->arena,
                                     .matcher = matcher,
                                     .named = named,
                                     .verb = cancels(self) ? "Cancel" : "Signal" };
    struct job_query query = { .filter = &filter, .hidden = true };
    SCOPED_JOB_PAGES(pages, self->client, &query);
    FOR_EACH_JOB_PAGE (page, &pages, error)
        collect_candidates(&candidates, page);
    int result = pages.status;
    if (result < 0 && named && error->code == ERROR_CODE_JOB_ID) {
        SCOPED_BUFFER(id);
        job_ref_format(named, &id);
        struct job_failure failure = { .job = buffer_text(&id),
                                       .code = error->code,
                                       .message = error->message };
        report_refusal(self, &failure);
        result = 0;
    }
    filter.jobs_count = 1;
    for (size_t i = 0; result == 0 && i < candidates.count; i++) {
        filter.jobs = &candidates.items[i].ref;
        if (ask_yes_or_no(candidates.items[i].question, WAIT_FOR_EVER))
            result = send_signal(self, &filter, error);
    }
    free(candidates.items);
    return result;
}

static int cancel(struct scancel *self, struct error *error)
{
    if (!self->interactive)
        return send_signal(self, &self->filter, error);
    if (self->filter.jobs_count == 0)
        return ask_about_each(self, NULL, error);
    for (size_t i = 0; i < self->filter.jobs_count; i++)
        if (ask_about_each(self, &self->filter.jobs[i], error) < 0)
            return -1;
    return 0;
}

static int cancel_in_cluster(void *context, struct error *error)
{
    struct scancel *self = context;
    const uint32_t *own_uids = self->filter.uids;
    if (clusters_match_users(self->client, &self->filter, self->arena, error) < 0)
        return -1;
    int result = cancel(self, error);
    self->filter.uids = own_uids;
    return result;
}

int scancel_main(int argc, char **argv)
{
    SCOPED_ARENA(arena);
    struct error error;
    struct scancel self = { .arena = &arena };
    struct option_parser parser = { .table = &table, .target = &self, .arena = &arena };
    int first = options_read(&parser, argc, argv, &error);
    if (first < 0 || choose_jobs(&self, words_from(argc, argv, first), &error) < 0)
        return report_failure(&error);

    OWNED(client_destroy) struct client *client = client_new(NULL);
    self.client = client;
    int missed = clusters_visit(client, &self.clusters, cancel_in_cluster, &self, &error);
    if (missed < 0)
        return report_failure(&error);
    return self.failed || missed;
}
