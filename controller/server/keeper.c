#include "controller/server/keeper.h"

#include "broker/runtime/log.h"
#include "controller/server/parts.h"
#include "controller/store/history.h"
#include "controller/store/jobs.h"
#include "controller/store/novelty.h"
#include "controller/store/purge.h"
#include "controller/store/workers.h"
#include "schemas/values/archive_file.h"
#include "schemas/values/timestamp.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <time.h>
#include <utlist.h>

enum {
    QUEUED_BYTES = 128 << 20,
    QUEUED_BYTES_PER_USER = MAX_MESSAGE + (1 << 20),
    PURGE_EVERY_SECONDS = 3600
};

struct chore {
    struct task task;
    struct keeper *keeper;
    struct incoming *request; /* NULL for a purge that the settings ask for */
    struct charge charge;
    struct arena arena;
    int result;
    struct error error;

    union { /* a request as it is completed for the core */
        struct history_import import;
        struct history_amend amend;
    } body;

    struct history_purge asked;
    struct purge_order order;
    const char *cluster, *folder, *archive;
    struct purge_slice slice;
    uint64_t purged; /* rows, in all of its slices */

    struct chore *prev, *next;
};

struct keeper {
    struct server *server;
    struct workers *workers;
    struct database *reader;
    struct quota quota;
    struct chore *queue; /* the first may be under way */
    enum { KEEPER_IDLE, KEEPER_READING, KEEPER_HAS_READ } stage;
    uint64_t written; /* by the store's count, after the last piece */
    bool is_purging;
    ev_timer hourly;
};

static void chore_destroy(struct keeper *keeper, struct chore *chore)
{
    DL_DELETE(keeper->queue, chore);
    if (chore->request)
        quota_return(&chore->charge);
    else
        keeper->is_purging = false;
    purge_slice_release(&chore->slice);
    arena_release(&chore->arena);
    free(chore->request);
    free(chore);
}

static bool is_purge(const struct chore *chore)
{
    return !chore->request || chore->request->message.type == &history_purge_type;
}

static void read_import(struct task *task)
{
    struct chore *chore = CONTAINER_OF(task, struct chore, task);
    chore->result = wire_decode(&history_import_type, chore->request->message.body, &chore->arena,
                                &chore->body.import, &chore->error);
    if (chore->result == 0)
        chore->result =
            novelty_sift(chore->keeper->reader, &chore->body.import, &chore->arena, &chore->error);
}

/* A page of the history lacks what only the store may know, so each job is read again. */
static void read_amendment(struct task *task)
{
    struct chore *chore = CONTAINER_OF(task, struct chore, task);
    struct history_amend *amend = &chore->body.amend;
    struct database *reader = chore->keeper->reader;
    const struct sender *sender = &chore->request->sender;
    struct audience audience = { .hidden = sender->roles & ROLE_OPERATOR ? 0 : PRIVATE_JOBS,
                                 .uid = sender->uid };
    struct job_page page = { 0 };
    chore->result = wire_decode(&history_amend_type, chore->request->message.body, &chore->arena,
                                amend, &chore->error);
    if (chore->result < 0)
        return;
    struct history_query *query = ARENA_NEW(&chore->arena, struct history_query, 1);
    *query = *amend->query;
    query->steps = false;
    chore->result = history_jobs(reader, query, &audience, &chore->arena, &page, &chore->error);
    query->after = page.next;
    struct job *jobs = ARENA_NEW(&chore->arena, struct job, page.jobs_count);
    amend->query = query;
    amend->jobs = jobs;
    amend->jobs_count = 0;
    for (size_t i = 0; i < page.jobs_count; i++)
        amend->jobs_count +=
            jobs_read(reader, page.jobs[i].serial, &chore->arena, &jobs[amend->jobs_count]);
}

/* The archive is on disk before anything in it is erased. */
static void read_purge(struct task *task)
{
    struct chore *chore = CONTAINER_OF(task, struct chore, task);
    const struct purge_slice *slice = &chore->slice;
    chore->archive = NULL;
    chore->result =
        purge_choose(chore->keeper->reader, &chore->order, &chore->slice, &chore->error);
    if (chore->result < 0 || (!slice->job_count && !slice->period_count))
        return;
    char date[sizeof "2000-01-01"];
    struct tm today;
    strftime(date, sizeof date, "%F", localtime_r(&(time_t){ timestamp_now() }, &today));
    mkdir(chore->folder, 0700);
    chore->archive =
        arena_printf(&chore->arena, "%s/%s_archive_%s", chore->folder, chore->cluster, date);
    chore->result = archive_file_add(chore->archive,
                                     &(struct history_import){ .jobs = slice->jobs,
                                                               .jobs_count = slice->job_count,
                                                               .periods = slice->periods,
                                                               .periods_count = slice->period_count,
                                                               .archive_of = chore->cluster },
                                     &chore->error);
}

/* The settings may be replaced while the thread works, so it gets copies. Returns whether anything
 * has an age. */
static bool write_order(struct chore *chore, const struct server *server)
{
    const struct settings *settings = server->configuration.settings;
    const struct history_purge *asked = &chore->asked;
    struct arena *arena = &chore->arena;
    int64_t now = timestamp_now();
    bool has_age = false;
    for (size_t i = 0; i < PURGE_SUBJECT_COUNT; i++) {
        struct purge_rule rule =
            i < asked->rules_count ? asked->rules[i] : (struct purge_rule){ 0 };
        bool replaces = rule.months || rule.days || rule.hours;
        chore->order.before[i] = purge_cutoff(replaces ? &rule : &settings->purge.rules[i], now);
        chore->order.archives[i] = rule.archive || settings->purge.rules[i].archive;
        has_age |= chore->order.before[i] != 0;
    }
    const char **tres = ARENA_NEW(arena, const char *, settings->tres.count);
    for (size_t i = 0; i < settings->tres.count; i++)
        tres[i] = arena_strdup(arena, settings->tres.names[i]);
    chore->order.tres = tres;
    chore->order.tres_count = settings->tres.count;
    chore->cluster = arena_strdup(arena, settings->cluster_name);
    const char *folder = asked->folder ? asked->folder : settings->purge.folder;
    chore->folder = folder ? arena_strdup(arena, folder)
                           : arena_printf(arena, "%s/archive", server->options.state_folder);
    return has_age;
}

static void on_read(struct task *task)
{
    struct keeper *keeper = CONTAINER_OF(task, struct chore, task)->keeper;
    keeper->stage = KEEPER_HAS_READ;
    server_stir(keeper->server);
}

static struct chore *enqueue(struct keeper *keeper, const struct incoming *request)
{
    struct chore *chore = xmalloc(sizeof *chore);
    *chore =
        (struct chore){ .keeper = keeper, .request = request ? incoming_clone(request) : NULL };
    chore->task = (struct task){ .work = read_purge, .done = on_read };
    if (!is_purge(chore))
        chore->task.work =
            chore->request->message.type == &history_import_type ? read_import : read_amendment;
    DL_APPEND(keeper->queue, chore);
    return chore;
}

static void reply(struct keeper *keeper, const struct chore *chore, const struct reply *what)
{
    struct asker asker = asker_of(chore->request);
    keeper->server->effects.reply(keeper->server, &asker, what);
}

static void write_purge(struct keeper *keeper, struct chore *chore)
{
    struct server *server = keeper->server;
    struct purge_slice *slice = &chore->slice;
    for (size_t i = 0; i < slice->doomed_count; i++)
        store_erase(server->store, slice->doomed[i].table, slice->doomed[i].key);
    for (size_t i = 0; i < slice->use.count; i++) {
        struct past_period use = use_sheet_period(&slice->use, &slice->use.rows[i]);
        core_keep_period(server->core, &use);
    }
    chore->purged += slice->doomed_count;
    if (chore->request && slice->doomed_count)
        core_tell_change(server->core, instant_now(), &chore->request->sender, "history",
                         "purge %zu records", (size_t)slice->doomed_count);
    if (chore->request)
        reply(keeper, chore,
              &(struct reply){ .type = &history_purged_type,
                               .body = &(struct history_purged){
                                   .counts = slice->counts,
                                   .counts_count = PURGE_SUBJECT_COUNT,
                                   .archive = chore->archive,
                                   .next = slice->has_more ? &slice->next : NULL } });
    else if (!slice->has_more && chore->purged)
        log_info("purged %" PRIu64 " old records from the history", chore->purged);
}

/* A purge by the settings goes to the back of the queue after each slice, and follows any new
 * settings from there. */
static void go_on_purging(struct keeper *keeper, struct chore *chore)
{
    chore->order.from = chore->slice.next;
    purge_slice_release(&chore->slice);
    arena_release(&chore->arena);
    DL_DELETE(keeper->queue, chore);
    DL_APPEND(keeper->queue, chore);
}

static void conclude(struct keeper *keeper, struct chore *chore)
{
    struct server *server = keeper->server;
    if (chore->result < 0 && chore->request)
        incoming_refuse(chore->request, server->hub, &chore->error);
    else if (chore->result < 0)
        log_error("the history is not purged: %s", chore->error.message);
    else if (!is_purge(chore))
        core_handle(server->core, instant_now(),
                    &(struct request){ .type = chore->request->message.type,
                                       .body = &chore->body,
                                       .sender = chore->request->sender,
                                       .asker = asker_of(chore->request) });
    else
        write_purge(keeper, chore);
    keeper->written = store_written(server->store);
    if (!chore->request && chore->result == 0 && chore->slice.has_more)
        go_on_purging(keeper, chore);
    else
        chore_destroy(keeper, chore);
}

static void begin(struct keeper *keeper, struct chore *chore)
{
    if (!is_purge(chore) || write_order(chore, keeper->server)) {
        keeper->stage = KEEPER_READING;
        workers_add(keeper->workers, &chore->task);
        return;
    }
    error_set(&chore->error, ERROR_CODE_INVALID,
              "nothing has an age at which it goes; give one, such as PurgeJobAfter=12months");
    if (chore->request)
        incoming_refuse(chore->request, keeper->server->hub, &chore->error);
    chore_destroy(keeper, chore);
}

void keeper_advance(struct keeper *keeper)
{
    const struct server *server = keeper->server;
    if (server->paused || store_trouble(server->store))
        return;
    if (keeper->stage == KEEPER_HAS_READ) {
        keeper->stage = KEEPER_IDLE;
        conclude(keeper, keeper->queue);
    }
    while (keeper->stage == KEEPER_IDLE && keeper->queue &&
           store_durable(server->store) >= keeper->written)
        begin(keeper, keeper->queue);
}

bool keeper_takes(const struct wire_type *type)
{
    return type == &history_import_type || type == &history_amend_type ||
           type == &history_purge_type;
}

int keeper_ask(struct keeper *keeper, const struct incoming *request, struct error *error)
{
    struct charge charge;
    if (store_trouble(keeper->server->store)) {
        *error = *store_trouble(keeper->server->store);
        return -1;
    }
    if (quota_take(&keeper->quota, request->sender.uid, request->message.body.size, &charge,
                   error) < 0)
        return -1;
    struct chore *chore = enqueue(keeper, request);
    chore->charge = charge;
    if (!is_purge(chore))
        return 0;
    if (wire_decode(&history_purge_type, chore->request->message.body, &chore->arena, &chore->asked,
                    error) < 0) {
        chore_destroy(keeper, chore);
        return -1;
    }
    if (chore->asked.from)
        chore->order.from = *chore->asked.from;
    return 0;
}

static void on_hourly(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct keeper *keeper = CONTAINER_OF(timer, struct keeper, hourly);
    if (!keeper->is_purging)
        enqueue(keeper, NULL);
    keeper->is_purging = true;
}

void keeper_follow_settings(struct keeper *keeper)
{
    ev_timer_stop(keeper->server->loop, &keeper->hourly);
    ev_timer_set(&keeper->hourly, 0, PURGE_EVERY_SECONDS);
    ev_timer_start(keeper->server->loop, &keeper->hourly);
}

struct keeper *keeper_new(struct server *server, struct error *error)
{
    struct keeper *keeper = xmalloc(sizeof *keeper);
    *keeper = (struct keeper){
        .server = server,
        .workers = workers_new(server->loop, "keeper", 1),
        .reader = store_open_reader(server->store, error),
        .quota = { "changes to the history waiting", QUEUED_BYTES, QUEUED_BYTES_PER_USER },
    };
    ev_init(&keeper->hourly, on_hourly);
    if (!keeper->reader)
        keeper_destroy(&keeper);
    return keeper;
}

void keeper_destroy(struct keeper **pointer)
{
    struct keeper *keeper = *pointer;
    if (!keeper)
        return;
    ev_timer_stop(keeper->server->loop, &keeper->hourly);
    workers_destroy(&keeper->workers);
    while (keeper->queue)
        chore_destroy(keeper, keeper->queue);
    database_close(&keeper->reader);
    free(keeper);
    *pointer = NULL;
}
