/* Requests about the controller itself, which it answers whether or not it is in control. */
#include "controller/server/office_parts.h"

#include "broker/runtime/clock.h"
#include "broker/runtime/disk_room.h"
#include "broker/runtime/install.h"
#include "schemas/values/trigger.h"

#include <sys/param.h>
#include <utlist.h>

enum { MAX_TAKEOVERS = 64, TAKEOVER_PATIENCE_US = 15 * MICROSECONDS_PER_SECOND };

struct takeover {
    struct takeover *next;
    struct incoming *request;
    int64_t give_up_us;
    bool force;
};

static struct controller_status status_of(const struct office *office)
{
    struct controller_status status = { .host = office->host,
                                        .in_control = office->stage == SERVER_RUNNING,
                                        .epoch = store_reign(office->store)->epoch,
                                        .commits = store_position(office->store).commits };
    if (office->replica)
        replica_describe(office->replica, &status);
    return status;
}

static int ask_for_control(struct office *office, const struct incoming *request, bool force,
                           struct error *error)
{
    struct takeover *takeover;
    int count;
    LL_COUNT(office->takeovers, takeover, count);
    if (count == MAX_TAKEOVERS)
        return fail(error, ERROR_CODE_OVERLOADED, "%d takeovers are waiting", MAX_TAKEOVERS);
    takeover = xmalloc(sizeof *takeover);
    *takeover = (struct takeover){
        .request = incoming_clone(request),
        .give_up_us = clock_monotonic_us() + MIN(incoming_life_us(request), TAKEOVER_PATIENCE_US),
        .force = force,
    };
    LL_APPEND(office->takeovers, takeover);
    return 0;
}

bool standing_answer(struct office *office, const struct incoming *request)
{
    const struct wire_type *type = request->message.type;
    if (type != &ping_type && type != &controller_query_type && type != &controller_takeover_type)
        return false;
    SCOPED_ARENA(arena);
    struct error error;
    struct controller_status status = status_of(office);
    struct disk_room disk;
    status.version = sluice_version;
    if (type == &controller_query_type && disk_room_of(office->options.state_folder, &disk))
        status.disk = &disk;
    struct pong pong = { office->cluster, office->host, sluice_version };
    const void *body = message_decode(&request->message, &arena, &error);
    if (body && type != &controller_takeover_type)
        incoming_answer(request, office->hub, type == &ping_type ? (void *)&pong : &status);
    else if (!body ||
             ask_for_control(office, request, ((const struct controller_takeover *)body)->force,
                             &error) < 0)
        incoming_refuse(request, office->hub, &error);
    return true;
}

static void drop(struct office *office, struct takeover *takeover)
{
    LL_DELETE(office->takeovers, takeover);
    free(takeover->request);
    free(takeover);
}

static void refuse(struct office *office, const struct takeover *takeover)
{
    struct error error;
    struct controller_status status = status_of(office);
    if (status.trouble)
        error_set(&error, ERROR_CODE_UNREACHABLE, "%s", status.trouble);
    else
        error_set(&error, ERROR_CODE_INVALID,
                  "%s has not taken over: it is %s; see scontrol show controllers", office->host,
                  status.in_step ? "still getting ready" : "not in step with the one in control");
    incoming_refuse(takeover->request, office->hub, &error);
}

void takeovers_advance(struct office *office)
{
    if (!office->takeovers)
        return;
    struct takeover *takeover, *next;
    enum wish wish = WISH_NONE;
    LL_FOREACH_SAFE (office->takeovers, takeover, next) {
        if (office->stage == SERVER_RUNNING) {
            incoming_answer(takeover->request, office->hub, &(struct ack){ 0 });
        } else if (clock_monotonic_us() >= takeover->give_up_us) {
            refuse(office, takeover);
        } else {
            wish = takeover->force || wish == WISH_FORCE ? WISH_FORCE : WISH_CONTROL;
            continue;
        }
        drop(office, takeover);
    }
    if (office->replica)
        replica_wish(office->replica, wish);
}

void takeovers_release(struct office *office)
{
    while (office->takeovers)
        drop(office, office->takeovers);
}

void standing_announce_start(struct office *office)
{
    bool is_primary = !office->replica || replica_is_primary(office->replica);
    office->hears_other = status_of(office).hears_other;
    FREED char *detail = xasprintf("%s is in control%s", office->host,
                                   office->hears_other ? "" : ", and the other controller is away");
    struct cluster_news news = { .trigger_kinds = is_primary ? TRIGGER_ON(PRIMARY_RESUMED) : 0 };
    if (office->has_followed) {
        news = (struct cluster_news){
            .state = "TAKEOVER",
            .detail = detail,
            .trigger_kinds = is_primary ? TRIGGER_ON(PRIMARY_RESUMED_CONTROL)
                                        : TRIGGER_ON(BACKUP_ASSUMED_CONTROL),
            .actor = office->takeovers ? &office->takeovers->request->sender : NULL,
        };
        if (!office->hears_other)
            news.trigger_kinds |=
                is_primary ? TRIGGER_ON(BACKUP_FAILURE) : TRIGGER_ON(PRIMARY_FAILURE);
    }
    office->has_followed = false;
    server_tell(office->server, &news);
}

void standing_watch_other(struct office *office)
{
    const struct reign *reign = store_reign(office->store);
    if (office->stage != SERVER_RUNNING) {
        office->has_followed |= reign->leader && reign->leader != reign->store;
        return;
    }
    if (office->finishing || office->hears_other == status_of(office).hears_other)
        return;
    office->hears_other = !office->hears_other;
    static const struct cluster_news news[2][2] = {
        { { "STANDBY_LOST", "the primary", .trigger_kinds = TRIGGER_ON(PRIMARY_FAILURE) },
          { "STANDBY_JOINED", "the primary", .trigger_kinds = TRIGGER_ON(PRIMARY_RESUMED) } },
        { { "STANDBY_LOST", "the backup", .trigger_kinds = TRIGGER_ON(BACKUP_FAILURE) },
          { "STANDBY_JOINED", "the backup", .trigger_kinds = TRIGGER_ON(BACKUP_RESUMED) } },
    };
    server_tell(office->server, &news[replica_is_primary(office->replica)][office->hears_other]);
}
