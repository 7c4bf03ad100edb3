#include "controller/server/archive.h"

#include "broker/runtime/clock.h"
#include "controller/server/hindsight.h"
#include "controller/server/quota.h"
#include "controller/server/withholding.h"
#include "controller/store/fates.h"
#include "controller/store/history.h"
#include "controller/store/reports.h"
#include "controller/store/workers.h"
#include "schemas/values/timestamp.h"

#include <utlist.h>

enum { QUEUED_BYTES = 64 << 20, QUEUED_BYTES_PER_USER = 8 << 20 };

/* Each has a thread, so that neither sacct nor subscribers wait behind a year's report. */
enum { DESK_JOBS, DESK_EVENTS, DESK_REPORTS, DESK_COUNT };

struct desk {
    struct workers *workers;
    struct database *reader;
};

struct archive {
    const struct store *store;
    struct task *awaiting; /* inquiries, until what was written before them is durable */
    struct outbox *outbox;
    char *cluster;
    struct quota quota;
    struct desk desks[DESK_COUNT];
};

struct inquiry {
    struct task task;
    struct archive *archive;
    const struct desk *desk;
    uint64_t written;
    struct charge charge;
    struct incoming *request;
    int64_t give_up_us;
    struct message reply;
    struct buffer reply_body;
    struct audience audience;
    struct arena arena;

    /* For a request that the core will answer. */
    struct recall recall;
    recall_handler *resume;
    void *context;
};

struct archive *archive_new(struct ev_loop *loop, const struct store *store, struct outbox *outbox,
                            const char *cluster, struct error *error)
{
    struct archive *archive = xmalloc(sizeof *archive);
    *archive = (struct archive){
        .store = store,
        .outbox = outbox,
        .cluster = xstrdup(cluster),
        .quota = { "queries of the history waiting", QUEUED_BYTES, QUEUED_BYTES_PER_USER },
    };
    for (size_t i = 0; archive && i < DESK_COUNT; i++) {
        archive->desks[i].workers = workers_new(loop, "history", 1);
        archive->desks[i].reader = store_open_reader(store, error);
        if (!archive->desks[i].reader)
            archive_destroy(&archive);
    }
    return archive;
}

void archive_destroy(struct archive **archive)
{
    for (struct task *task; *archive && (task = (*archive)->awaiting);) {
        DL_DELETE((*archive)->awaiting, task);
        task->release(task);
    }
    for (size_t i = 0; *archive && i < DESK_COUNT; i++) {
        workers_destroy(&(*archive)->desks[i].workers);
        database_close(&(*archive)->desks[i].reader);
    }
    if (*archive)
        free((*archive)->cluster);
    free(*archive);
    *archive = NULL;
}

static int replay_events(const struct inquiry *inquiry, const struct event_replay *replay,
                         struct arena *arena, struct events *page, struct error *error)
{
    if (history_events(inquiry->desk->reader, replay, arena, page, error) < 0)
        return -1;
    events_withhold((struct event *)page->events, page->events_count, &inquiry->audience);
    return 0;
}

static int answer(const struct inquiry *inquiry, struct arena *arena, void *reply,
                  struct error *error)
{
    const struct wire_type *type = inquiry->request->message.type;
    const void *body = message_decode(&inquiry->request->message, arena, error);
    if (!body)
        return -1;
    if (type == &event_replay_type)
        return replay_events(inquiry, body, arena, reply, error);
    if (type == &job_script_query_type)
        return history_script(inquiry->desk->reader, body, &inquiry->request->sender, arena, reply,
                              error);
    int64_t now = timestamp_now();
    if (type == &why_query_type)
        return hindsight_explain(inquiry->desk->reader, ((const struct why_query *)body)->job,
                                 &inquiry->audience, now, arena, reply, error);
    if (type == &use_query_type)
        return reports_use(inquiry->desk->reader, body, &inquiry->audience, now, arena, reply,
                           error);
    if (type == &period_query_type) {
        *(struct period_page *)reply =
            (struct period_page){ .cluster = inquiry->archive->cluster, .now = now };
        return reports_periods(inquiry->desk->reader, body, &inquiry->audience, arena, reply,
                               error);
    }
    struct job_page *page = reply;
    page->cluster = inquiry->archive->cluster;
    int result = history_jobs(inquiry->desk->reader, body, &inquiry->audience, arena, page, error);
    page->now = timestamp_now();
    return result;
}

static void run_inquiry(struct task *task)
{
    struct inquiry *inquiry = CONTAINER_OF(task, struct inquiry, task);
    if (clock_monotonic_us() > inquiry->give_up_us)
        return;
    SCOPED_ARENA(arena);
    struct error error;
    const struct wire_type *type = inquiry->request->message.type->reply;
    uint64_t id = inquiry->request->message.envelope.id;
    void *reply = arena_alloc(&arena, 1, type->size);
    inquiry->reply = answer(inquiry, &arena, reply, &error) < 0
                         ? message_failure(id, &error, &inquiry->reply_body)
                         : message_reply(id, type, reply, &inquiry->reply_body);
}

static void on_answered(struct task *task)
{
    struct inquiry *inquiry = CONTAINER_OF(task, struct inquiry, task);
    if (inquiry->reply.type)
        outbox_send_history(inquiry->archive->outbox, inquiry->request->host, &inquiry->reply);
}

static void release_inquiry(struct task *task)
{
    struct inquiry *inquiry = CONTAINER_OF(task, struct inquiry, task);
    quota_return(&inquiry->charge);
    free(inquiry->request);
    buffer_release(&inquiry->reply_body);
    arena_release(&inquiry->arena);
    free(inquiry->recall.fates);
    free(inquiry);
}

static struct inquiry *inquiry_new(struct archive *archive, const struct incoming *request,
                                   struct desk *desk, struct error *error)
{
    struct charge charge;
    if (quota_take(&archive->quota, request->sender.uid, request->message.body.size, &charge,
                   error) < 0)
        return NULL;
    struct inquiry *inquiry = xmalloc(sizeof *inquiry);
    *inquiry = (struct inquiry){
        .task = { run_inquiry, on_answered, release_inquiry, .owner = request->sender.uid },
        .archive = archive,
        .desk = desk,
        .written = store_written(archive->store),
        .charge = charge,
        .request = incoming_clone(request),
        .give_up_us = clock_monotonic_us() + incoming_life_us(request),
    };
    return inquiry;
}

/* While commits fail, the history is shown as far as it goes. */
void archive_committed(struct archive *archive)
{
    for (struct task *task; (task = archive->awaiting);) {
        const struct inquiry *inquiry = CONTAINER_OF(task, struct inquiry, task);
        if (inquiry->written > store_durable(archive->store) && !store_trouble(archive->store))
            return;
        DL_DELETE(archive->awaiting, task);
        workers_add(inquiry->desk->workers, task);
    }
}

bool archive_awaits_commit(const struct archive *archive)
{
    return archive->awaiting;
}

/* So the history has all that the controller had heard of when it was asked. */
static void begin_when_durable(struct inquiry *inquiry)
{
    DL_APPEND(inquiry->archive->awaiting, &inquiry->task);
    archive_committed(inquiry->archive);
}

static bool is_for_reports(const struct wire_type *type)
{
    return type == &use_query_type || type == &period_query_type;
}

bool archive_takes(const struct wire_type *type)
{
    return type == &history_query_type || type == &job_script_query_type || is_for_reports(type);
}

static struct audience audience_copy(struct audience audience, struct arena *arena)
{
    const char **names = ARENA_NEW(arena, const char *, audience.accounts.count);
    for (size_t i = 0; i < audience.accounts.count; i++)
        names[i] = arena_strdup(arena, audience.accounts.items[i]);
    audience.accounts.items = names;
    return audience;
}

int archive_ask(struct archive *archive, const struct incoming *request,
                const struct audience *audience, struct error *error)
{
    const struct wire_type *type = request->message.type;
    struct desk *desk = &archive->desks[type == &event_replay_type ? DESK_EVENTS
                                        : is_for_reports(type)     ? DESK_REPORTS
                                                                   : DESK_JOBS];
    struct inquiry *inquiry = inquiry_new(archive, request, desk, error);
    if (!inquiry)
        return -1;
    inquiry->audience = audience_copy(*audience, &inquiry->arena);
    begin_when_durable(inquiry);
    return 0;
}

static void run_recall(struct task *task)
{
    struct inquiry *inquiry = CONTAINER_OF(task, struct inquiry, task);
    struct error error;
    if (clock_monotonic_us() <= inquiry->give_up_us &&
        fates_recall(inquiry->desk->reader, inquiry->recall.fates, inquiry->recall.count, &error) <
            0)
        inquiry->reply =
            message_failure(inquiry->request->message.envelope.id, &error, &inquiry->reply_body);
}

/* An asker that has given up must not find its change made after all. */
static void on_recalled(struct task *task)
{
    struct inquiry *inquiry = CONTAINER_OF(task, struct inquiry, task);
    if (inquiry->reply.type)
        on_answered(task);
    else if (clock_monotonic_us() <= inquiry->give_up_us)
        inquiry->resume(inquiry->context, inquiry->request, &inquiry->recall);
}

int archive_recall(struct archive *archive, const struct incoming *request, struct recall recall,
                   recall_handler *resume, void *context, struct error *error)
{
    struct desk *desk = &archive->desks[DESK_JOBS];
    struct inquiry *inquiry = inquiry_new(archive, request, desk, error);
    if (!inquiry) {
        free(recall.fates);
        return -1;
    }
    inquiry->task.work = run_recall;
    inquiry->task.done = on_recalled;
    inquiry->recall = recall;
    inquiry->resume = resume;
    inquiry->context = context;
    begin_when_durable(inquiry);
    return 0;
}
