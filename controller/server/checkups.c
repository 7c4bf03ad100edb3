#include "controller/server/checkups.h"

#include "broker/runtime/clock.h"
#include "controller/server/parts.h"

#include <assert.h>
#include <utlist.h>

enum { MAX_CHECKUPS = 4 };

/* What is known of the host with one of the hub's numbers. */
struct bed {
    bool is_awaited;
    int64_t ordered_us, skew_us;
    struct host_report *report;
};

struct ward_round {
    struct ward_round *next;
    struct server *server;
    struct incoming *request;
    uint64_t id;
    struct bed *beds;
    size_t bed_count, awaited;
    ev_timer patience;
};

static void drop(struct ward_round *round)
{
    LL_DELETE(round->server->checkups, round);
    ev_timer_stop(round->server->loop, &round->patience);
    for (size_t i = 0; i < round->bed_count; i++)
        free(round->beds[i].report);
    free(round->beds);
    free(round->request);
    free(round);
}

static bool has_door(const struct host *host)
{
    return host->node || host->login;
}

static void conclude(struct ward_round *round)
{
    struct server *server = round->server;
    const struct directory *directory = hub_directory(server->hub)->directory;
    const struct settings *settings = server->configuration.settings;
    FREED struct examined_host *hosts = xcalloc(directory->hosts_count, sizeof *hosts);
    struct checkup checkup = { .hosts = hosts,
                               .warnings = settings->warnings,
                               .warnings_count = settings->warning_count };
    for (const struct host *host = directory->hosts;
         host < directory->hosts + directory->hosts_count; host++) {
        if (!has_door(host))
            continue;
        size_t number = (size_t)hub_find_host(server->hub, host->name);
        struct bed bed = number < round->bed_count ? round->beds[number] : (struct bed){ 0 };
        hosts[checkup.hosts_count++] = (struct examined_host){ .name = host->name,
                                                               .is_node = host->node,
                                                               .address = host->address,
                                                               .report = bed.report,
                                                               .skew_us = bed.skew_us };
    }
    incoming_answer(round->request, server->hub, &checkup);
    drop(round);
}

static void on_patience(struct ev_loop *loop, ev_timer *timer, int events)
{
    conclude(CONTAINER_OF(timer, struct ward_round, patience));
}

/* One that has been silent for long is not waited for. */
static void send_orders(struct ward_round *round, const struct checkup_query *query)
{
    SCOPED_BUFFER(storage);
    struct hub *hub = round->server->hub;
    const struct directory *directory = hub_directory(hub)->directory;
    struct message order = message_of(
        &checkup_order_type, &(struct checkup_order){ .id = round->id, .query = query }, &storage);
    for (const struct host *host = directory->hosts;
         host < directory->hosts + directory->hosts_count; host++) {
        if (!has_door(host) || !hub_hears(hub, host->name))
            continue;
        uint32_t number = (uint32_t)hub_find_host(hub, host->name);
        assert(round->beds && number < round->bed_count);
        struct bed *bed = &round->beds[number];
        bed->ordered_us = clock_wall_us();
        bed->is_awaited = hub_send(hub, number, &order) == 0;
        round->awaited += bed->is_awaited;
    }
}

static int begin(struct server *server, const struct incoming *request,
                 const struct checkup_query *query, struct error *error)
{
    struct ward_round *round;
    int count = 0;
    LL_FOREACH (server->checkups, round) {
        if (round->request->host == request->host &&
            round->request->message.envelope.id == request->message.envelope.id)
            return 0; /* the door has repeated it */
        count++;
    }
    if (count == MAX_CHECKUPS)
        return fail(error, ERROR_CODE_OVERLOADED,
                    "%d checkups are under way; try again in a few seconds", MAX_CHECKUPS);
    round = xmalloc(sizeof *round);
    *round = (struct ward_round){ .server = server,
                                  .request = incoming_clone(request),
                                  .id = random_u64() };
    round->bed_count = hub_host_count(server->hub);
    round->beds = xcalloc(round->bed_count, sizeof *round->beds);
    LL_PREPEND(server->checkups, round);
    send_orders(round, query);
    ev_timer_init(&round->patience, on_patience, round->awaited ? query->patience_ms / 1e3 : 0, 0);
    ev_timer_start(server->loop, &round->patience);
    return 0;
}

/* No message arrives before it is sent. So a slow network or a busy host shows no skew. */
static int64_t proven_skew_us(const struct bed *bed, const struct host_report *report)
{
    int64_t now_us = clock_wall_us();
    if (report->reported_us > now_us)
        return report->reported_us - now_us;
    if (report->ordered_us >= 0 && report->ordered_us < bed->ordered_us)
        return report->ordered_us - bed->ordered_us;
    return 0;
}

static void take_report(struct server *server, uint32_t host, const struct checkup_report *given)
{
    struct ward_round *round;
    LL_SEARCH_SCALAR(server->checkups, round, id, given->id);
    if (!round || host >= round->bed_count || !round->beds[host].is_awaited)
        return;
    struct bed *bed = &round->beds[host];
    bed->is_awaited = false;
    bed->report = wire_clone(&host_report_type, given->report);
    bed->skew_us = proven_skew_us(bed, given->report);
    if (--round->awaited == 0)
        conclude(round);
}

bool checkups_takes(const struct wire_type *type)
{
    return type == &checkup_query_type || type == &checkup_report_type;
}

int checkups_ask(struct server *server, const struct incoming *request, struct error *error)
{
    SCOPED_ARENA(arena);
    const void *body = message_decode(&request->message, &arena, error);
    if (!body)
        return -1;
    if (request->message.type == &checkup_query_type)
        return begin(server, request, body, error);
    take_report(server, request->host, body);
    return 0;
}

void checkups_release(struct server *server)
{
    while (server->checkups)
        drop(server->checkups);
}
