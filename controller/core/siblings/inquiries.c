#include "controller/core/siblings/inquiries.h"

#include "controller/core/jobs/runs.h"
#include "controller/core/output.h"
#include "controller/core/requests/handlers.h"
#include "controller/core/siblings/parts.h"
#include "controller/core/siblings/viability.h"
#include "controller/core/workflow/dependencies.h"
#include "controller/core/workflow/namesakes.h"
#include "controller/core/workflow/recall.h"

enum { FATES_REPEAT_MS = 20000, FIRST_CANVASS_MS = 20, LONGEST_CANVASS_MS = 1000 };

/* A job of this origin that other members wait for. */
struct watch {
    struct fate_key key;
    uint64_t members;
    UT_hash_handle hh;
};

/* The other members' leave for a singleton. It is void once this cluster has let one of theirs go
 * first, so of two that ask each other only the earlier goes. */
struct canvass {
    uint64_t serial, nonce;
    uint64_t cleared; /* members */
    int64_t pause_ms;
    struct timer timer; /* on the monotonic clock */
    UT_hash_handle hh;
};

/* What goes to one member at the end of this turn. */
struct tray {
    struct fate *questions, *news;
    size_t question_count, news_count;
    struct singleton_question *singletons;
    size_t singleton_count;
};

struct inquiries {
    struct watch *watches;
    struct canvass *canvasses;
    struct tray trays[MAX_MEMBERS + 1]; /* by id */
    uint64_t filled;                    /* members whose trays have something */
    struct arena texts;                 /* of the trays */
    struct timer repeat;                /* on the monotonic clock */
};

static struct inquiries *inquiries_of(const struct core *core)
{
    return core->siblings->inquiries;
}

static struct tray *tray_for(struct core *core, uint32_t id)
{
    inquiries_of(core)->filled |= bit_of(id - 1);
    return &inquiries_of(core)->trays[id];
}

#define FOR_EACH_ID(id, members)                   \
    for (uint32_t id = 1; id <= MAX_MEMBERS; id++) \
        if ((members)&bit_of(id - 1))

static bool is_of_other_origin(const struct core *core, uint32_t job_id)
{
    uint32_t prefix = job_id >> LOCAL_ID_BITS << LOCAL_ID_BITS;
    return prefix && prefix != job_id_prefix(core);
}

static void mark_unknown(struct core *core, struct fate *fate)
{
    fate->is_over = fate->is_unknown = true;
    fate->start_time = wall_time(core);
}

/* Once its origin has left the federation, all that is known of a job is what is here. */
static void ask_again(struct core *core, struct timer *timer)
{
    struct live_fate *fate, *next;
    HASH_ITER (open_hh, core->open_fates, fate, next) {
        if (!is_of_other_origin(core, fate->record.job_id))
            continue;
        inquire_after(core, &fate->record);
        if (foreign_origin_of(core, fate->record.job_id))
            continue;
        const struct dependency target = fate_target(&fate->record);
        struct fate news;
        if (!fate_describe(core, &target, &news))
            mark_unknown(core, &news);
        fates_learn(core, &news);
    }
}

void inquire_after(struct core *core, const struct fate *fate)
{
    struct inquiries *self = inquiries_of(core);
    if (!core->siblings->has_started || !is_of_other_origin(core, fate->job_id))
        return;
    if (!self->repeat.item.place)
        timer_set(&core->timeouts, &self->repeat,
                  core->now.monotonic_us + MILLISECONDS(FATES_REPEAT_MS), ask_again);
    if (!foreign_origin_of(core, fate->job_id))
        return;
    struct tray *tray = tray_for(core, fate->job_id >> LOCAL_ID_BITS);
    APPEND(tray->questions, tray->question_count, *fate);
}

void inquiries_repeat(struct core *core)
{
    if (core->open_fates)
        timer_set(&core->timeouts, &inquiries_of(core)->repeat, core->now.monotonic_us, ask_again);
}

static void tell_members(struct core *core, uint64_t members, const struct fate *fate)
{
    FOR_EACH_ID(id, members)
    {
        struct tray *tray = tray_for(core, id);
        APPEND(tray->news, tray->news_count, *fate);
    }
}

static void tell_watchers(struct core *core, struct fate_key key)
{
    struct inquiries *self = inquiries_of(core);
    struct watch *watch;
    HASH_FIND(hh, self->watches, &key, sizeof key, watch);
    bool has_task = key.task != INFINITE32;
    const struct dependency target = { .job_id = key.job_id,
                                       .has_task = has_task,
                                       .task = has_task ? key.task : 0 };
    struct fate news;
    if (!watch || !fate_describe(core, &target, &news) || !news.start_time)
        return;
    tell_members(core, watch->members, &news);
    if (news.is_over) {
        HASH_DELETE(hh, self->watches, watch);
        free(watch);
    }
}

void inquiries_notice(struct core *core, const struct job *job)
{
    if (!inquiries_of(core)->watches)
        return;
    tell_watchers(core, (struct fate_key){ job->id, INFINITE32 });
    if (!job->array_job_id)
        return;
    tell_watchers(core, (struct fate_key){ job->array_job_id, job->array_task_id });
    if (job->array_job_id != job->id)
        tell_watchers(core, (struct fate_key){ job->array_job_id, INFINITE32 });
}

static void answer_fate(struct core *core, uint64_t member, const struct fate *asked)
{
    struct inquiries *self = inquiries_of(core);
    const struct dependency target = fate_target(asked);
    struct fate fate;
    if (is_of_other_origin(core, asked->job_id))
        return;
    if (!fate_describe(core, &target, &fate) && !fate_recall(core, &fate))
        mark_unknown(core, &fate);
    if (fate.start_time || fate.is_over)
        tell_members(core, member, &fate);
    const struct fate_key key = { fate.job_id, fate.has_task ? fate.task : INFINITE32 };
    struct watch *watch;
    HASH_FIND(hh, self->watches, &key, sizeof key, watch);
    if (!watch && !fate.is_over) {
        watch = xcalloc(1, sizeof *watch);
        watch->key = key;
        HASH_ADD(hh, self->watches, key, sizeof key, watch);
    }
    if (watch)
        watch->members |= member;
    if (watch && fate.is_over)
        tell_watchers(core, key);
}

static uint64_t other_members(const struct core *core)
{
    return federation_of(core)->ids >> 1 & ~own_bit(core);
}

static struct canvass *canvass_of(const struct core *core, const struct run *run)
{
    struct canvass *canvass;
    HASH_FIND(hh, inquiries_of(core)->canvasses, &run->serial, sizeof run->serial, canvass);
    return canvass;
}

bool singleton_is_shared(const struct core *core, bool is_federated)
{
    return is_federated && other_members(core) &&
           !core->settings->workflow.disable_remote_singleton;
}

bool singleton_is_cleared(const struct core *core, const struct run *run)
{
    if (!singleton_is_shared(core, run->is_counted_sibling))
        return true;
    const struct canvass *canvass = canvass_of(core, run);
    return canvass && !(other_members(core) & ~canvass->cleared);
}

static void canvass_again(struct core *core, struct timer *timer)
{
    struct inquiries *self = inquiries_of(core);
    struct canvass *canvass = CONTAINER_OF(timer, struct canvass, timer);
    struct run *run = run_by_serial(core, canvass->serial);
    if (!run || !run->annex->wait || !run->annex->wait->for_namesakes || !namesakes_let_go(run)) {
        HASH_DELETE(hh, self->canvasses, canvass);
        free(canvass);
        return;
    }
    const struct job *job = run_load(core, run);
    FOR_EACH_ID(id, other_members(core) & ~canvass->cleared)
    {
        struct tray *tray = tray_for(core, id);
        APPEND(tray->singletons, tray->singleton_count,
               (struct singleton_question){ .nonce = canvass->nonce,
                                            .job_id = job->id,
                                            .user = arena_strdup(&self->texts, job->user),
                                            .name = arena_strdup(&self->texts, job->spec->name),
                                            .submit_time = job->submit_time });
    }
    canvass->pause_ms = MIN(MAX(2 * canvass->pause_ms, FIRST_CANVASS_MS), LONGEST_CANVASS_MS);
    timer_set(&core->timeouts, timer, core->now.monotonic_us + MILLISECONDS(canvass->pause_ms),
              canvass_again);
}

void singleton_canvass(struct core *core, const struct run *run)
{
    if (!singleton_is_shared(core, run->is_counted_sibling) || canvass_of(core, run))
        return;
    struct canvass *canvass = xmalloc(sizeof *canvass);
    *canvass = (struct canvass){ .serial = run->serial, .nonce = take_serial(core) };
    HASH_ADD(hh, inquiries_of(core)->canvasses, serial, sizeof canvass->serial, canvass);
    timer_set(&core->timeouts, &canvass->timer, core->now.monotonic_us, canvass_again);
}

static bool lets_go(struct core *core, const struct singleton_question *asked)
{
    struct owner owner = { 0 };
    if (!asked->user || !core->effects.find_owner(core->effects.context, asked->user, &owner))
        return false;
    const struct run *first =
        owner.identity ? namesakes_first(core, owner.identity->uid, asked->name) : NULL;
    if (!first)
        return true;
    SCRATCH_SCOPE(core);
    int64_t submit_time = run_load(core, first)->submit_time;
    if (first->namesake.is_under_way || submit_time < asked->submit_time ||
        (submit_time == asked->submit_time && first->id < asked->job_id))
        return false;
    struct canvass *canvass = canvass_of(core, first);
    if (canvass) {
        canvass->nonce = take_serial(core);
        canvass->cleared = 0;
    }
    return true;
}

static void take_leave(struct core *core, uint64_t member, const struct singleton_question *asked)
{
    const struct run *run = run_by_id(core, asked->job_id);
    struct canvass *canvass = run && run->annex->wait ? canvass_of(core, run) : NULL;
    if (!canvass || canvass->nonce != asked->nonce)
        return;
    canvass->cleared |= member;
    if (singleton_is_cleared(core, run))
        wait_wake(core, run->annex->wait);
}

int handle_sibling_query(struct core *core, const struct request *request, struct error *error)
{
    const struct sibling_query *query = request->body;
    const struct arrival arrival = { peer_of(request),
                                     .is_trusted = request->sender.host->trusted };
    uint64_t member = member_bit(core, arrival.origin);
    if (!member)
        return 0;
    for (size_t i = 0; i < query->fates_count; i++)
        answer_fate(core, member, &query->fates[i]);
    struct singleton_question *cleared =
        SCRATCH_NEW(core, struct singleton_question, query->singletons_count);
    struct admission_answer *judged =
        SCRATCH_NEW(core, struct admission_answer, query->admissions_count);
    struct sibling_answer answer = { .singletons = cleared, .admissions = judged };
    for (size_t i = 0; i < query->singletons_count; i++)
        if (lets_go(core, &query->singletons[i]))
            cleared[answer.singletons_count++] = query->singletons[i];
    for (size_t i = 0; i < query->admissions_count; i++) {
        struct job job;
        struct error why;
        enum note_kind kind = copy_admit(core, &arrival, query->admissions[i].job, &job,
                                         &(struct contents){ 0 }, &why);
        if (kind != NOTE_KIND_LATER)
            judged[answer.admissions_count++] = (struct admission_answer){
                .nonce = query->admissions[i].nonce,
                .refusal =
                    kind == NOTE_KIND_REFUSED ? arena_strdup(&core->scratch, why.message) : NULL
            };
    }
    if (answer.singletons_count || answer.admissions_count)
        tell_cluster(core, arrival.origin, &sibling_answer_type, &answer);
    return 0;
}

int handle_sibling_answer(struct core *core, const struct request *request, struct error *error)
{
    const struct sibling_answer *answer = request->body;
    uint64_t member = member_bit(core, peer_of(request));
    for (size_t i = 0; member && i < answer->fates_count; i++)
        if (member << 1 == bit_of(answer->fates[i].job_id >> LOCAL_ID_BITS))
            fates_learn(core, &answer->fates[i]);
    for (size_t i = 0; member && i < answer->singletons_count; i++)
        take_leave(core, member, &answer->singletons[i]);
    for (size_t i = 0; member && i < answer->admissions_count; i++)
        pleas_take_answer(core, peer_of(request), &answer->admissions[i]);
    return 0;
}

static void send_tray(struct core *core, const char *cluster, const struct tray *tray)
{
    for (size_t done = 0; done < tray->question_count; done += MAX_NOTES)
        tell_cluster(
            core, cluster, &sibling_query_type,
            &(struct sibling_query){ .fates = tray->questions + done,
                                     .fates_count = MIN(tray->question_count - done, MAX_NOTES) });
    for (size_t done = 0; done < tray->singleton_count; done += MAX_NOTES)
        tell_cluster(core, cluster, &sibling_query_type,
                     &(struct sibling_query){ .singletons = tray->singletons + done,
                                              .singletons_count =
                                                  MIN(tray->singleton_count - done, MAX_NOTES) });
    for (size_t done = 0; done < tray->news_count; done += MAX_NOTES)
        tell_cluster(
            core, cluster, &sibling_answer_type,
            &(struct sibling_answer){ .fates = tray->news + done,
                                      .fates_count = MIN(tray->news_count - done, MAX_NOTES) });
}

static void empty_trays(struct inquiries *self)
{
    FOR_EACH_ID(id, self->filled)
    {
        free(self->trays[id].questions);
        free(self->trays[id].news);
        free(self->trays[id].singletons);
        self->trays[id] = (struct tray){ 0 };
    }
    self->filled = 0;
    arena_release(&self->texts);
}

void inquiries_flush(struct core *core)
{
    struct inquiries *self = inquiries_of(core);
    if (!self->filled)
        return;
    FOR_EACH_ID(id, self->filled & other_members(core))
    send_tray(core, federation_of(core)->members[id].name, &self->trays[id]);
    empty_trays(self);
}

void inquiries_init(struct core *core)
{
    core->siblings->inquiries = xcalloc(1, sizeof(struct inquiries));
}

void inquiries_release(struct core *core)
{
    struct inquiries *self = inquiries_of(core);
    pleas_release(core);
    for (struct canvass *canvass = self->canvasses; canvass; canvass = canvass->hh.next)
        timer_cancel(&core->timeouts, &canvass->timer);
    timer_cancel(&core->timeouts, &self->repeat);
    HASH_DESTROY(self->canvasses, free);
    HASH_DESTROY(self->watches, free);
    empty_trays(self);
    free(self);
}
