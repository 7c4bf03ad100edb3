/* sluice web: the dashboard, and metrics for Prometheus. */
#include "broker/runtime/log.h"
#include "broker/runtime/service.h"
#include "cli/command/operands.h"
#include "cli/command/report.h"
#include "cli/monitor/web/http.h"

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

struct web_options {
    const char *listen;
    struct word_list names;
    struct route_options routes;
};

static const struct option_row rows[] = {
    { .name = "listen",
      .argument = "[HOST:]PORT",
      .read = read_text,
      .offset = offsetof(struct web_options, listen),
      .help = "where to listen; the default is 127.0.0.1:" DEFAULT_WEB_PORT },
    { .name = "name",
      .argument = "NAMES",
      .read = read_more_words,
      .offset = offsetof(struct web_options, names),
      .help = "host names by which it may be called, beside localhost and addresses" },
    { .name = "show-private",
      .read = read_flag,
      .offset = offsetof(struct web_options, routes.shows_private),
      .help = "show every visitor what you may see, whatever PrivateData says" },
    { .name = "only-metrics",
      .read = read_flag,
      .offset = offsetof(struct web_options, routes.only_metrics),
      .help = "serve /metrics and nothing else" },
};

static const struct option_table table = {
    .rows = rows,
    .count = COUNT_OF(rows),
    .usage = "[OPTION]...\nServe a live page of the cluster, and /metrics for Prometheus. It "
             "changes nothing.",
};

struct web {
    struct site site;
    bool was_in_trouble;
};

static void on_reading(void *context)
{
    struct web *web = context;
    const struct picture *picture = web->site.picture;
    if (picture->trouble && !web->was_in_trouble)
        log_warning("cannot read the cluster, and will keep trying: %s", picture->trouble);
    else if (!picture->trouble && web->was_in_trouble)
        log_info("the cluster can be read again");
    web->was_in_trouble = picture->trouble;
    if (!picture->trouble)
        samples_take(&web->site.samples, picture);
}

/* What reads strangers' requests should not be root. */
static void give_up_root(void)
{
    const struct passwd *nobody = getpwnam("nobody");
    if (!nobody || setgroups(0, NULL) < 0 || setgid(nobody->pw_gid) < 0 ||
        setuid(nobody->pw_uid) < 0)
        log_warning("cannot become the user nobody; start this as another user than root");
}

static void on_stop(struct ev_loop *loop, ev_signal *watcher, int events)
{
    ev_break(loop, EVBREAK_ALL);
}

static int serve(const struct web_options *options, const struct web_listener *listener,
                 struct error *error)
{
    static struct web web;
    ev_signal terminate, interrupt;
    struct ev_loop *loop = ev_default_loop(EVBACKEND_EPOLL | EVFLAG_NOENV);
    if (!loop)
        return fail_errno(error, "cannot make an event loop");
    signal(SIGPIPE, SIG_IGN);
    ev_signal_init(&terminate, on_stop, SIGTERM);
    ev_signal_init(&interrupt, on_stop, SIGINT);
    ev_signal_start(loop, &terminate);
    ev_signal_start(loop, &interrupt);

    OWNED(mirror_destroy)
    struct mirror *mirror = mirror_new(loop, !options->routes.shows_private, on_reading, &web);
    web.site.picture = mirror_picture(mirror);
    OWNED(http_destroy) struct http *http = NULL;
    OWNED(routes_destroy) struct routes *routes = routes_new(loop, &web.site, options->routes);
    http = http_new(loop, listener, &options->names, routes, error);
    if (http) {
        printf("Listening at %s%s\n", listener->url, options->routes.only_metrics ? "metrics" : "");
        fflush(stdout);
        service_report_ready();
        ev_run(loop, 0);
    }
    ev_signal_stop(loop, &terminate);
    ev_signal_stop(loop, &interrupt);
    return http ? 0 : -1;
}

static int run(int argc, char **argv, struct error *error)
{
    SCOPED_ARENA(arena);
    struct web_options options = { .listen = DEFAULT_WEB_PORT };
    struct option_parser parser = { .table = &table, .target = &options, .arena = &arena };
    struct web_listener listener;
    if (read_options_alone(&parser, argc, argv, NULL, error) < 0)
        return -1;
    if (listener_open(options.listen, &arena, &listener, error) < 0)
        return -1;
    if (geteuid() == 0 && !options.routes.shows_private)
        give_up_root();
    return serve(&options, &listener, error);
}

int main(int argc, char **argv)
{
    struct error error;
    command_name = "sluice web";
    return run(argc, argv, &error) < 0 ? report_failure(&error) : 0;
}
