#include "controller/replica/pair.h"

#include "broker/keys/member.h"
#include "broker/runtime/clock.h"
#include "broker/runtime/log.h"
#include "controller/store/lineage.h"
#include "schemas/base/text.h"

#include <limits.h>
#include <sys/param.h>

const struct host *replica_partner(const struct directory *roster, const char *name)
{
    for (size_t i = 0; i < roster->hosts_count; i++)
        if (roster->hosts[i].controller && !text_equal(roster->hosts[i].name, name))
            return &roster->hosts[i];
    return NULL;
}

int replica_check_roster(const struct directory *roster, const struct passport *passport,
                         struct error *error)
{
    size_t controllers = 0;
    bool is_listed = false;
    for (const struct host *host = roster->hosts; host < roster->hosts + roster->hosts_count;
         host++) {
        if (host->controller && !host->address)
            return fail(error, ERROR_CODE_INVALID,
                        "with a standby, the roster needs the replication address of %s",
                        host->name);
        controllers += host->controller;
        is_listed |= host->controller && text_equal(host->name, passport->name);
    }
    if (controllers != CONTROLLER_COUNT || !is_listed)
        return fail(error, ERROR_CODE_INVALID,
                    "the roster must list %s as a controller, and at most one other",
                    passport->name);
    if (!passport->replication || !passport_has_signing_secret(passport))
        return fail(error, ERROR_CODE_INVALID,
                    "with a standby, a controller's passport needs replication and signing_secret");
    return 0;
}

const struct replica_beat *other_if_heard(const struct replica *replica, unsigned patience)
{
    return replica->other_silence < patience ? replica->other : NULL;
}

bool hears_witness(const struct replica *replica, unsigned patience)
{
    return replica->testimony.version && replica->witness_silence < patience;
}

static bool is_proposed(const struct replica *replica, struct testimony wanted)
{
    const struct testimony *last = &replica->proposal;
    return last->version && last->term == wanted.term && last->epoch == wanted.epoch &&
           last->primary == wanted.primary && last->standby == wanted.standby &&
           last->in_step == wanted.in_step;
}

bool is_recorded(const struct replica *replica, struct testimony wanted)
{
    return is_proposed(replica, wanted) && replica->proposal.version == replica->testimony.version;
}

void propose(struct replica *replica, struct testimony wanted, bool claims)
{
    if (!is_proposed(replica, wanted) || replica->swap.expected != replica->testimony.version) {
        replica->proposal = wanted;
        replica->proposal.version = random_u64();
        replica->swap =
            (struct witness_swap){ replica->testimony.version, &replica->proposal, claims };
    } else if (replica->swapped_this_beat) {
        return;
    }
    replica->swapped_this_beat = true;
    links_tell_witness(replica->links, &witness_swap_type, &replica->swap);
}

static void send_beat(struct replica *replica, bool to_witness, bool shutdown)
{
    struct position position = store_position(replica->store);
    bool leads = replica->led_epoch != 0;
    struct replica_beat beat = {
        .life = replica->life,
        .reign = store_reign(replica->store),
        .position = &position,
        .leads = leads && replica->led_epoch == store_reign(replica->store)->epoch,
        .failing = store_trouble(replica->store) || (leads && leader_is_hung(replica)),
        .idle = store_is_idle(replica->store),
        .session = replica->receiver.session,
        .pieces = replica->receiver.pieces,
        .testimony = replica->testimony.version,
        .wants_control = !leads && follower_wants_control(replica),
        .by_hand = replica->wish != WISH_NONE,
        .in_step = leads && replica->leader.in_step,
        .format = STORE_FORMAT,
        .signing_key = replica->options.signing_key,
        .shutdown = shutdown,
        .lacks_witness = !hears_witness(replica, BEATS_UNTIL_LOST),
        .steady_us = replica->options.steady->is_known ? clock_steady_us() : 0,
    };
    replica->owes_beat = false;
    links_tell_other(replica->links, &replica_beat_type, &beat);
    if (!to_witness)
        return;
    replica->beaten_us = clock_monotonic_us();
    links_tell_witness(replica->links, &replica_beat_type, &beat);
}

void replica_keep_alive(struct replica *replica)
{
    if ((double)(clock_monotonic_us() - replica->beaten_us) >
        BEAT_SECONDS * MICROSECONDS_PER_SECOND)
        send_beat(replica, true, false);
}

static void count_up(unsigned *beats)
{
    *beats += *beats < UINT_MAX;
}

void count_while(bool holds, unsigned *beats)
{
    if (holds)
        count_up(beats);
    else
        *beats = 0;
}

static void on_beat(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct replica *replica = CONTAINER_OF(timer, struct replica, beat);
    count_up(&replica->leader.beats);
    count_up(&replica->other_silence);
    count_up(&replica->witness_silence);
    count_up(&replica->follower.leaderless);
    if (replica->other_silence % BEATS_UNTIL_REDIAL == 0)
        links_redial(replica->links);
    if (replica->led_epoch)
        leader_beat(replica);
    else
        follower_beat(replica);
    replica->swapped_this_beat = false;
    send_beat(replica, true, false);
    ev_timer_again(loop, timer); /* so that beats missed in a stall are not made up for */
}

static const char *find_mismatch(const struct replica *replica, const struct replica_beat *beat)
{
    if (beat->format != STORE_FORMAT)
        return "runs a release with another format of the store";
    if (!bytes_equal(beat->signing_key, replica->options.signing_key))
        return "has another signing_secret in its passport";
    return NULL;
}

static void take_beat(struct replica *replica, const struct replica_beat *beat)
{
    const char *mismatch = find_mismatch(replica, beat);
    if (mismatch && mismatch != replica->mismatch)
        log_error("the controller %s %s", replica->other_name, mismatch);
    replica->mismatch = mismatch;
    replica->newest_epoch = MAX(replica->newest_epoch, beat->reign->epoch);
    if (mismatch)
        return;
    replica->owes_beat |= !replica->other || replica->other->life != beat->life;
    free(replica->other);
    replica->other = wire_clone(&replica_beat_type, beat);
    replica->other_silence = 0;
    bool is_leader = beat->leads && beat->reign->epoch >= replica->newest_epoch;
    if (beat->steady_us && (is_leader || !replica->options.steady->is_known))
        steady_learn(replica->options.steady, beat->steady_us);
    if (!is_leader)
        return;
    if (!beat->failing)
        replica->follower.leaderless = 0;
    if (beat->shutdown)
        ev_break(replica->loop, EVBREAK_ALL);
}

static void take_piece(struct replica *replica, const struct replica_piece *piece)
{
    const struct reign *reign = store_reign(replica->store);
    if (piece->epoch != reign->epoch || piece->epoch < replica->newest_epoch ||
        reign->leader == reign->store)
        return;
    receiver_take(&replica->receiver, piece);
    replica->owes_beat |= piece->snapshot || !piece->last; /* or else the commit will */
}

static void take_report(struct replica *replica, const struct witness_report *report)
{
    replica->owes_beat |= report->testimony->version != replica->testimony.version;
    replica->testimony = *report->testimony;
    replica->witness_silence = 0;
    replica->newest_epoch = MAX(replica->newest_epoch, replica->testimony.epoch);
}

static void on_message(void *context, const struct host *from, const struct wire_type *type,
                       const void *body, const struct route *route)
{
    struct replica *replica = context;
    if (type == &witness_report_type &&
        text_equal(from->name, store_reign(replica->store)->witness)) {
        links_set_witness(replica->links, route);
        take_report(replica, body);
    } else if (type == &replica_beat_type && text_equal(from->name, replica->other_name)) {
        take_beat(replica, body);
    } else if (type == &replica_piece_type && text_equal(from->name, replica->other_name)) {
        take_piece(replica, body);
    }
    replica->options.stir(replica->options.context);
}

static void settle_role(struct replica *replica, bool is_serving)
{
    const struct reign *reign = store_reign(replica->store);
    replica->newest_epoch = MAX(replica->newest_epoch, reign->epoch);
    bool may_lead = reign->leader == reign->store && reign->epoch == replica->newest_epoch;
    if (replica->led_epoch && (!may_lead || replica->led_epoch != reign->epoch)) {
        leader_end(replica);
        send_beat(replica, true, false);
    } else if (!replica->led_epoch && may_lead && !is_serving && store_is_idle(replica->store)) {
        leader_begin(replica);
        send_beat(replica, true, false);
    }
}

static void note_trouble(struct replica *replica)
{
    bool was_troubled = replica->trouble.size > 0;
    replica->trouble.size = 0;
    trouble_describe(replica, &replica->trouble);
    if (replica->trouble.size && !was_troubled)
        log_warning("%s", buffer_text(&replica->trouble));
    buffer_text(&replica->trouble);
}

/* The new term makes the witness's record blank, so the other store can no longer take over. */
static void force(struct replica *replica)
{
    log_warning("taking control by force");
    replica->newest_epoch = epoch_far_ahead(replica->newest_epoch);
    replica->follower.leaderless = replica->leader.beats = 0;
    store_set_reign(replica->store, &(struct reign){ .epoch = replica->newest_epoch,
                                                     .leader = store_reign(replica->store)->store,
                                                     .witness = replica->chosen_witness,
                                                     .term = random_u64(),
                                                     .alone = true });
}

enum duty replica_advance(struct replica *replica, bool is_serving)
{
    if (replica->wish == WISH_FORCE && replica->trouble.size &&
        !store_reign_is_changing(replica->store))
        force(replica);
    settle_role(replica, is_serving);
    if (replica->led_epoch)
        leader_decide(replica, is_serving);
    else
        follower_decide(replica);
    if (replica->owes_beat)
        send_beat(replica, false, false);
    note_trouble(replica);
    return replica->led_epoch ? leader_duty(replica) : follower_duty(replica);
}

void replica_committed(struct replica *replica)
{
    const struct reign *reign = store_reign(replica->store);
    replica->owes_beat |= !replica->led_epoch;
    replica->leader.writing = 0;
    if (reign->term == replica->term)
        return;
    replica->term = reign->term;
    replica->owes_beat = true;
    replica->testimony = replica->proposal = (struct testimony){ 0 };
}

void replica_wish(struct replica *replica, enum wish wish)
{
    replica->owes_beat |= wish != replica->wish;
    replica->wish = wish;
}

void replica_set_warm(struct replica *replica, bool is_warm)
{
    replica->owes_beat |= is_warm != replica->is_warm;
    replica->is_warm = is_warm;
}

void replica_shut_down_other(struct replica *replica)
{
    send_beat(replica, false, true);
}

bool replica_is_primary(const struct replica *replica)
{
    return replica->is_primary;
}

bool replica_may_be_ahead(const struct replica *replica)
{
    return replica->led_epoch && replica->leader.waits && !replica->leader.in_step;
}

const char *replica_trouble(const struct replica *replica)
{
    return replica->trouble.size ? replica->trouble.data : NULL;
}

void replica_describe(const struct replica *replica, struct controller_status *status)
{
    const struct reign *reign = store_reign(replica->store);
    const struct replica_beat *other = other_if_heard(replica, BEATS_UNTIL_LOST);
    status->paired = true;
    status->warm = replica->is_warm;
    status->hears_other = other != NULL;
    status->in_step = replica->led_epoch ? replica->leader.in_step : other && other->in_step;
    status->witness = reign->witness;
    status->hears_witness = hears_witness(replica, BEATS_UNTIL_LOST);
    status->may_take_over =
        status->in_step && replica->testimony.in_step && witness_vouches(replica, reign->store);
    status->trouble = replica_trouble(replica);
    if (!replica->led_epoch)
        return;
    struct shipping shipping = shipper_status(replica->shipper);
    status->lag_commits = shipping.newest - shipping.confirmed;
    if (shipping.behind_since_us)
        status->lag_ms = (uint64_t)(clock_monotonic_us() - shipping.behind_since_us) / 1000;
}

static bool can_witness(const struct directory *roster, const char *name)
{
    for (const struct host *host = roster->hosts; host < roster->hosts + roster->hosts_count;
         host++)
        if ((host->node || host->login) && text_equal(host->name, name))
            return true;
    return false;
}

/* A node that shares a controller's host would fail with it. */
static bool is_beside_controller(const struct directory *roster, const char *name)
{
    for (const struct host *host = roster->hosts; host < roster->hosts + roster->hosts_count;
         host++)
        if (host->controller && host->enrolment &&
            text_equal(text_after(host->name, name), CONTROLLER_SUFFIX))
            return true;
    return false;
}

static const char *choose_witness(const struct directory *roster, const struct settings *settings)
{
    if (settings->standby.without_witness)
        return NULL;
    if (settings->standby.witness)
        return settings->standby.witness;
    for (size_t i = 0; i < settings->node_count; i++)
        if (can_witness(roster, settings->nodes[i].name) &&
            !is_beside_controller(roster, settings->nodes[i].name))
            return settings->nodes[i].name;
    return NULL;
}

void replica_configure(struct replica *replica, const struct directory *roster,
                       const struct settings *settings)
{
    const char *name = replica->options.passport->name, *witness = choose_witness(roster, settings);
    const struct host *other = replica_partner(roster, name);
    struct error error;
    if (other && replica_check_roster(roster, replica->options.passport, &error) < 0) {
        log_warning("the other controller is sought as before: %s", error.message);
        return;
    }
    links_configure(replica->links, roster, other);
    if (other) {
        free(replica->other_name);
        replica->other_name = xstrdup(other->name);
        replica->is_primary = replica_partner(roster, NULL) != other;
    }
    free(replica->chosen_witness);
    replica->chosen_witness = xstrdup(witness);
    replica->failback_delay = settings->standby.failback_delay;
    if (witness && !can_witness(roster, witness))
        log_warning("the witness %s is no node or login host of the roster, so neither controller "
                    "can go on without the other",
                    witness);
}

struct replica *replica_new(struct ev_loop *loop, const struct replica_options *options,
                            struct error *error)
{
    struct replica *replica = xmalloc(sizeof *replica);
    *replica = (struct replica){ .loop = loop,
                                 .options = *options,
                                 .store = options->store,
                                 .life = random_u64(),
                                 .term = store_reign(options->store)->term };
    receiver_init(&replica->receiver, &replica->options);
    ev_timer_init(&replica->beat, on_beat, 0, BEAT_SECONDS);
    replica->links = links_new(loop, options->passport, on_message, replica, error);
    if (!replica->links) {
        replica_destroy(&replica);
        return NULL;
    }
    replica->shipper = shipper_new(loop, options->store, replica->links, options->folder);
    ev_timer_again(loop, &replica->beat);
    return replica;
}

void replica_destroy(struct replica **pointer)
{
    struct replica *replica = *pointer;
    if (!replica)
        return;
    *pointer = NULL;
    ev_timer_stop(replica->loop, &replica->beat);
    shipper_destroy(&replica->shipper);
    links_destroy(&replica->links);
    receiver_release(&replica->receiver);
    buffer_release(&replica->trouble);
    free(replica->other);
    free(replica->other_name);
    free(replica->chosen_witness);
    free(replica);
}
