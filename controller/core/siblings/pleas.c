/* Submissions that this cluster would refuse, while the other members are asked whether they would
 * take them. Nothing is stored until one says so. */
#include "controller/core/burdens.h"
#include "controller/core/kept_request.h"
#include "controller/core/output.h"
#include "controller/core/requests/handlers.h"
#include "controller/core/siblings/inquiries.h"
#include "controller/core/siblings/parts.h"
#include "controller/core/siblings/viability.h"
#include "schemas/wire/wire.h"

enum { FIRST_PAUSE_MS = 20, LAST_PAUSE_MS = 5120 };

struct plea {
    struct kept_request kept;
    size_t size; /* as a burden */
    uint64_t nonce;
    struct job *job;
    uint64_t undecided; /* members */
    struct error refusal;
    int64_t pause_ms;
    struct timer timer; /* on the monotonic clock */
    struct plea *prev, *next;
};

static void plea_destroy(struct core *core, struct plea *plea)
{
    DL_DELETE(core->siblings->pleas, plea);
    timer_cancel(&core->timeouts, &plea->timer);
    burden_change(core, plea->kept.request.asker.uid, BURDEN_WAITERS, -(int64_t)plea->size);
    kept_request_release(&plea->kept);
    free(plea->job);
    free(plea);
}

static void turn_down(struct core *core, struct plea *plea)
{
    refuse(core, &plea->kept.request.asker, &plea->refusal);
    plea_destroy(core, plea);
}

static uint64_t reachable_among(struct core *core, uint64_t members)
{
    uint64_t found = 0;
    for (uint32_t id = 1; id <= MAX_MEMBERS; id++) {
        const char *name = federation_of(core)->members[id].name;
        if ((members & bit_of(id - 1)) && name && cluster_may_answer(core, name))
            found |= bit_of(id - 1);
    }
    return found;
}

static void ask_members(struct core *core, struct timer *timer)
{
    struct plea *plea = CONTAINER_OF(timer, struct plea, timer);
    plea->undecided = reachable_among(core, plea->undecided);
    if (!plea->undecided || plea->pause_ms > LAST_PAUSE_MS) {
        turn_down(core, plea);
        return;
    }
    const struct admission_question question = { .nonce = plea->nonce, .job = plea->job };
    for (uint32_t id = 1; id <= MAX_MEMBERS; id++)
        if (plea->undecided & bit_of(id - 1))
            tell_cluster(core, federation_of(core)->members[id].name, &sibling_query_type,
                         &(struct sibling_query){ .admissions = &question, .admissions_count = 1 });
    timer_set(&core->timeouts, timer, core->now.monotonic_us + MILLISECONDS(plea->pause_ms),
              ask_members);
    plea->pause_ms *= 2;
}

int plead_for(struct core *core, const struct request *request, const struct job *job,
              struct error *error)
{
    struct plea *plea;
    DL_FOREACH (core->siblings->pleas, plea)
        if (kept_request_is_repeated(&plea->kept, request))
            return 0;
    uint64_t members = reachable_among(core, job->viable_siblings & ~own_bit(core));
    size_t size = 2 * burden_of_request(request);
    if (!members || burden_check(core, request->asker.uid, BURDEN_WAITERS, size, error) < 0)
        return -1;
    struct job *asked = job_for_offer(core, job);
    asked->id = job_id_prefix(core);
    plea = xmalloc(sizeof *plea);
    *plea = (struct plea){ .size = size,
                           .nonce = take_serial(core),
                           .job = wire_clone(&job_type, asked),
                           .undecided = members,
                           .refusal = *error,
                           .pause_ms = FIRST_PAUSE_MS };
    request_keep(&plea->kept, request);
    burden_change(core, request->asker.uid, BURDEN_WAITERS, (int64_t)size);
    DL_APPEND(core->siblings->pleas, plea);
    ask_members(core, &plea->timer);
    return 0;
}

void pleas_take_answer(struct core *core, const char *cluster,
                       const struct admission_answer *answer)
{
    struct plea *plea = core->siblings->pleas;
    while (plea && plea->nonce != answer->nonce)
        plea = plea->next;
    if (!plea || !(plea->undecided & member_bit(core, cluster)))
        return;
    plea->undecided &= ~member_bit(core, cluster);
    if (answer->refusal) {
        if (!plea->undecided)
            turn_down(core, plea);
        return;
    }
    struct request *request = &plea->kept.request;
    request->is_taken_elsewhere = true;
    core->recall = request->recall;
    if (handle_job_submit(core, request, &plea->refusal) < 0)
        turn_down(core, plea);
    else
        plea_destroy(core, plea);
    core->recall = NULL;
}

void pleas_release(struct core *core)
{
    struct plea *plea, *next;
    DL_FOREACH_SAFE (core->siblings->pleas, plea, next)
        plea_destroy(core, plea);
}
