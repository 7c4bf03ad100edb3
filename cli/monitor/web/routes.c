#include "cli/monitor/web/routes.h"

#include "cli/monitor/web/answer.h"
#include "cli/monitor/web/clerk.h"
#include "cli/monitor/web/files.h"
#include "schemas/base/text.h"

#include <uthash.h>

enum { MAX_KEPT = 1024, MAX_KEPT_BYTES = 64 << 20, KEEP_FAILURE_SECONDS = 2 };

/* A report can take seconds, and should not keep a job's page waiting. */
enum desk { DESK_JOBS, DESK_REPORTS, DESK_COUNT };

static const struct route {
    const char *path, *parameters[MAX_PARAMETERS];
    site_view *view; /* kept until the picture changes */
    site_lookup *look_up;
    enum desk desk;
    double keep_seconds;
} table[] = {
    { "/api/summary", .view = view_summary },
    { "/api/samples", .view = view_samples },
    { "/api/nodes", .view = view_nodes },
    { "/api/node", { "name" }, .view = view_node },
    { "/api/jobs", { "search", "show", "sort", "page" }, .view = view_jobs },
    { "/api/timeline", { "hours", "partition" }, .view = view_timeline },
    { "/api/job", { "id" }, .look_up = look_up_job, DESK_JOBS, 2 },
    { "/api/why", { "job", "node" }, .look_up = look_up_why, DESK_JOBS, 2 },
    { "/api/shares", .look_up = look_up_shares, DESK_REPORTS, 15 },
    { "/api/usage", { "span" }, .look_up = look_up_usage, DESK_REPORTS, 300 },
};

static const struct route metrics_route = { .path = "/metrics" };

static const char *const content_types[][2] = {
    { ".html", "text/html; charset=utf-8" },
    { ".css", "text/css; charset=utf-8" },
    { ".js", "text/javascript; charset=utf-8" },
    { ".svg", "image/svg+xml" },
};

struct kept {
    struct question {
        const struct route *route;
        struct parameters given;
    } question;
    struct routes *routes;
    struct answer answer; /* none while the errand is under way */
    uint64_t version;
    uint32_t hidden; /* what PrivateData hid when it was asked */
    double expiry;
    struct errand errand;
    struct MHD_Connection **waiting;
    size_t waiting_count;
    UT_hash_handle hh;
};

struct routes {
    struct ev_loop *loop;
    struct site *site;
    struct route_options options;
    struct clerk *clerks[DESK_COUNT];
    struct kept *kept; /* the oldest first */
    size_t kept_bytes;
    struct answer *files; /* as in page_files */
    size_t file_count;
};

static void discard(struct routes *routes, struct kept *kept)
{
    HASH_DELETE(hh, routes->kept, kept);
    routes->kept_bytes -= kept->answer.size;
    answer_release(&kept->answer);
    free(kept);
}

static void make_room(struct routes *routes)
{
    struct kept *kept, *next;
    HASH_ITER (hh, routes->kept, kept, next) {
        if (HASH_COUNT(routes->kept) < MAX_KEPT && routes->kept_bytes < MAX_KEPT_BYTES)
            return;
        if (kept->answer.plain)
            discard(routes, kept);
    }
}

static uint32_t hidden_now(const struct routes *routes)
{
    const struct metrics *totals = routes->site->picture->totals;
    return totals ? totals->hidden : 0;
}

static bool still_holds(const struct routes *routes, const struct kept *kept)
{
    if (!kept->question.route->look_up)
        return kept->version == routes->site->picture->version;
    return !kept->answer.plain ||
           (ev_now(routes->loop) < kept->expiry && kept->hidden == hidden_now(routes));
}

static void settle(struct kept *kept, struct answer answer)
{
    kept->answer = answer;
    kept->routes->kept_bytes += answer.size;
    kept->expiry = ev_now(kept->routes->loop) + (answer.status == MHD_HTTP_SERVICE_UNAVAILABLE
                                                     ? KEEP_FAILURE_SECONDS
                                                     : kept->question.route->keep_seconds);
}

static void on_looked_up(struct errand *errand)
{
    struct kept *kept = CONTAINER_OF(errand, struct kept, errand);
    settle(kept, answer_of_json(errand->result, &errand->error));
    for (size_t i = 0; i < kept->waiting_count; i++)
        MHD_resume_connection(kept->waiting[i]);
    free(kept->waiting);
}

static void start_errand(struct routes *routes, struct kept *kept)
{
    const struct route *route = kept->question.route;
    struct errand *errand = &kept->errand;
    *errand = (struct errand){ .look_up = route->look_up,
                               .given = kept->question.given,
                               .done = on_looked_up };
    if (clerk_add(routes->clerks[route->desk], errand, &errand->error) < 0)
        on_looked_up(errand);
}

static struct kept *keep(struct routes *routes, const struct question *question)
{
    make_room(routes);
    struct kept *kept = xcalloc(1, sizeof *kept);
    memcpy(&kept->question, question, sizeof *question);
    kept->routes = routes;
    kept->version = routes->site->picture->version;
    kept->hidden = hidden_now(routes);
    HASH_ADD(hh, routes->kept, question, sizeof *question, kept);
    if (question->route->look_up) {
        start_errand(routes, kept);
    } else if (question->route->view) {
        struct error error;
        settle(kept, answer_of_json(question->route->view(routes->site, &question->given, &error),
                                    &error));
    } else {
        SCOPED_BUFFER(text);
        metrics_write(routes->site->picture, &text);
        settle(kept, answer_of(MHD_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8",
                               buffer_bytes(&text)));
    }
    return kept;
}

static int read_question(const struct route *route, struct MHD_Connection *connection,
                         struct question *out, struct error *error)
{
    memset(out, 0, sizeof *out); /* it is hashed as bytes */
    out->route = route;
    for (size_t i = 0; i < MAX_PARAMETERS && route->parameters[i]; i++) {
        const char *value =
            MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, route->parameters[i]);
        if (value && strlen(value) > MAX_PARAMETER_BYTES)
            return fail(error, ERROR_CODE_INVALID, "%s may have %d bytes", route->parameters[i],
                        MAX_PARAMETER_BYTES);
        if (value)
            memcpy(out->given.values[i], value, strlen(value));
    }
    return 0;
}

static enum MHD_Result serve_route(struct routes *routes, const struct route *route,
                                   struct MHD_Connection *connection)
{
    struct question question;
    struct error error;
    struct kept *kept;
    if (read_question(route, connection, &question, &error) < 0)
        return answer_give_once(answer_of_json(NULL, &error), connection);
    HASH_FIND(hh, routes->kept, &question, sizeof question, kept);
    if (kept && !still_holds(routes, kept)) {
        discard(routes, kept);
        kept = NULL;
    }
    kept = kept ? kept : keep(routes, &question);
    if (kept->answer.plain)
        return answer_give(&kept->answer, connection);
    APPEND(kept->waiting, kept->waiting_count, connection);
    MHD_suspend_connection(connection);
    return MHD_YES;
}

/* What an open page asks each second, to learn whether there is more to ask. */
static struct answer pulse_of(const struct picture *picture)
{
    return answer_of_json(
        OBJECT(NUMBER("version", picture->version), NUMBER("now", picture_now(picture)),
               NUMBER("read_at", picture->read_at), TEXT("trouble", picture->trouble)),
        NULL);
}

enum MHD_Result routes_serve(struct routes *routes, struct MHD_Connection *connection,
                             const char *path)
{
    if (text_equal(path, metrics_route.path))
        return serve_route(routes, &metrics_route, connection);
    if (routes->options.only_metrics)
        return answer_refuse(connection, MHD_HTTP_NOT_FOUND, "Only /metrics is served here.\n");
    if (text_equal(path, "/api/pulse"))
        return answer_give_once(pulse_of(routes->site->picture), connection);
    for (size_t i = 0; i < COUNT_OF(table); i++)
        if (text_equal(path, table[i].path))
            return serve_route(routes, &table[i], connection);
    const char *name = text_equal(path, "/") ? "index.html" : text_after(path, "/");
    for (size_t i = 0; i < routes->file_count; i++)
        if (text_equal(name, page_files[i].name))
            return answer_give(&routes->files[i], connection);
    return answer_refuse(connection, MHD_HTTP_NOT_FOUND, "There is no such page.\n");
}

static const char *content_type_of(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(content_types); i++)
        if (text_equal(strrchr(name, '.'), content_types[i][0]))
            return content_types[i][1];
    return "application/octet-stream";
}

struct routes *routes_new(struct ev_loop *loop, struct site *site, struct route_options options)
{
    struct routes *routes = xmalloc(sizeof *routes);
    *routes = (struct routes){ .loop = loop, .site = site, .options = options };
    if (options.only_metrics)
        return routes;
    for (size_t desk = 0; desk < DESK_COUNT; desk++)
        routes->clerks[desk] = clerk_new(loop, !options.shows_private);
    for (const struct page_file *file = page_files; file->name; file++)
        APPEND(
            routes->files, routes->file_count,
            answer_of(MHD_HTTP_OK, content_type_of(file->name), bytes_of(file->data, file->size)));
    return routes;
}

void routes_destroy(struct routes **pointer)
{
    struct routes *routes = *pointer;
    struct kept *kept, *next;
    if (!routes)
        return;
    *pointer = NULL;
    for (size_t desk = 0; desk < DESK_COUNT; desk++)
        clerk_destroy(&routes->clerks[desk]);
    HASH_ITER (hh, routes->kept, kept, next)
        discard(routes, kept);
    for (size_t i = 0; i < routes->file_count; i++)
        answer_release(&routes->files[i]);
    free(routes->files);
    free(routes);
}
