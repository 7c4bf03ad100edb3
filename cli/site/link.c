/* sluice link and sluice unlink: which clusters this one knows. */
#include "broker/keys/token.h"
#include "broker/local/client.h"
#include "cli/cluster/patience.h"
#include "cli/columns/cell.h"
#include "cli/columns/document.h"
#include "cli/command/commands.h"
#include "cli/command/options.h"
#include "cli/command/report.h"
#include "schemas/base/text.h"
#include "schemas/values/timestamp.h"

#include <stdio.h>
#include <sys/param.h>

enum { MEETING_SECONDS = 3 };

struct link_options {
    bool trust, no_trust, no_header;
    struct word_list via;
    enum notation notation;
};

#define INTO(reader, field) .read = (reader), .offset = offsetof(struct link_options, field)

// clang-format off
static const struct option_row rows[] = {
    { .name = "trust", INTO(read_flag, trust), .help = "that cluster's root, admins and operators are ours too" },
    { .name = "no-trust", INTO(read_flag, no_trust), .help = "they are not, which is the default" },
    { .name = "via", .argument = "HOST:PORT[,HOST:PORT]", INTO(read_words, via), .help = "reach its primary and standby there, and not where they say; empty undoes that" },
    { .name = "noheader", .letter = 'n', INTO(read_flag, no_header), .help = "leave out the headings" },
    NOTATION_OPTIONS(offsetof(struct link_options, notation)),
};
// clang-format on

static const struct option_table link_table = {
    .rows = rows,
    .count = COUNT_OF(rows),
    .usage = "[OPTION]... [TOKEN | - | NAME]\nLink this cluster with the one whose `sluice token "
             "--cluster` printed TOKEN; - reads it\nfrom standard input. With the NAME of a linked "
             "cluster, change that link. With neither,\nlist the links.",
};

static const struct option_table unlink_table = {
    .usage = "NAME\nForget the link with that cluster, which forgets it too if it can be reached.",
};

static const struct link_list *fetch(struct client *client, struct arena *arena,
                                     struct error *error)
{
    return client_call(client, &link_query_type, &(struct link_query){ 0 }, arena, error);
}

static const struct link_status *find(const struct link_list *list, const char *name)
{
    for (size_t i = 0; list && i < list->clusters_count; i++)
        if (text_equal_nocase(list->clusters[i].link->name, name))
            return &list->clusters[i];
    return NULL;
}

static const char *place_of(const struct link_status *status)
{
    return text_after(status->address, "tcp://");
}

static void print_links(const struct link_list *list, bool no_header)
{
    int name_width = (int)strlen("CLUSTER"), place_width = (int)strlen("CONTROLLER");
    for (size_t i = 0; i < list->clusters_count; i++) {
        name_width = MAX(name_width, (int)strlen(list->clusters[i].link->name));
        place_width = MAX(place_width, (int)strlen(place_of(&list->clusters[i])));
    }
    if (!no_header)
        printf("%-*s  STATE  TRUSTED  %-*s  SINCE\n", name_width, "CLUSTER", place_width,
               "CONTROLLER");
    for (size_t i = 0; i < list->clusters_count; i++) {
        SCOPED_BUFFER(since);
        const struct link_status *status = &list->clusters[i];
        timestamp_format(status->changed, &since);
        if (!text_equal(status->link->name, list->cluster))
            printf("%-*s  %-5s  %-7s  %-*s  %s\n", name_width, status->link->name,
                   status->is_up ? "up" : "down", status->link->trusted ? "yes" : "no", place_width,
                   place_of(status), buffer_text(&since));
    }
}

static void print_document(const struct link_list *list, enum notation notation)
{
    struct document document = { notation, .key = "links" };
    for (size_t i = 0; i < list->clusters_count; i++) {
        const struct link_status *status = &list->clusters[i];
        if (!text_equal(status->link->name, list->cluster))
            document_add(&document,
                         json_pack("{so ss sb so so}", "cluster", json_text(status->link->name),
                                   "state", status->is_up ? "up" : "down", "trusted",
                                   status->link->trusted, "controller",
                                   json_text_or_null(place_of(status)), "since",
                                   json_number_or_null(status->changed)));
    }
    document_end(&document, list->cluster);
}

static int change(struct client *client, enum link_action action, const struct cluster_link *link,
                  struct error *error)
{
    SCOPED_ARENA(arena);
    struct link_change request = { .action = action, .link = link };
    return client_call(client, &link_change_type, &request, &arena, error) ? 0 : -1;
}

/* The token has shown the way there. Whether there is one back, only that cluster can tell. */
static bool is_reached_from(struct client *client, const char *name, const char *home)
{
    SCOPED_ARENA(arena);
    struct error ignored;
    client_set_cluster(client, name);
    const struct link_status *status = find(fetch(client, &arena, &ignored), home);
    return status && status->is_up;
}

static int present_token(struct client *client, const char *text, const struct cluster_link *wanted,
                         const struct link_list *list, struct arena *arena, struct error *error)
{
    struct join_token token;
    if (token_parse(text, arena, &token, error) < 0)
        return -1;
    struct link_offer offer = { .token = &token,
                                .trusted = wanted->trusted,
                                .via = wanted->via,
                                .via_count = wanted->via_count };
    const struct link_made *made = client_call(client, &link_offer_type, &offer, arena, error);
    if (!made)
        return -1;
    const char *name = made->link->name;
    printf("Cluster %s is linked with %s; try sinfo -M %s\n", list->cluster, name, name);
    struct patience patience = patience_for(MEETING_SECONDS);
    while (!is_reached_from(client, name, list->cluster)) {
        if (patience_pause(&patience))
            continue;
        report_warning(
            "%s has not yet reached this cluster at %s. Open that port to it, or give it "
            "another address: there, run sluice link --via HOST:PORT %s",
            name, place_of(find(list, list->cluster)), list->cluster);
        break;
    }
    return 0;
}

static int read_wishes(const struct link_options *options, struct cluster_link *out,
                       struct arena *arena, struct error *error)
{
    if (options->trust && options->no_trust)
        return fail(error, ERROR_CODE_INVALID, "give --trust or --no-trust, not both");
    if (options->via.count > MAX_CONTACTS)
        return fail(error, ERROR_CODE_INVALID,
                    "--via takes the primary's address, and the standby's");
    const char **via = ARENA_NEW(arena, const char *, options->via.count);
    for (size_t i = 0; i < options->via.count; i++)
        via[i] = arena_printf(arena, "tcp://%s", options->via.words[i]);
    *out = (struct cluster_link){ .trusted = options->trust,
                                  .via = via,
                                  .via_count = options->via.count };
    return 0;
}

static int manage_links(int argc, char **argv, struct error *error)
{
    SCOPED_ARENA(arena);
    struct link_options options = { 0 };
    struct option_parser parser = { .table = &link_table, .target = &options, .arena = &arena };
    struct cluster_link wanted;
    int first = options_read(&parser, argc, argv, error);
    if (first < 0 || read_wishes(&options, &wanted, &arena, error) < 0)
        return -1;
    bool sets_trust = options.trust || options.no_trust, sets_via = options.via.words;
    if (argc - first > 1 || (first == argc && (sets_trust || sets_via)))
        return fail(error, ERROR_CODE_INVALID,
                    "give one token, or one cluster's name; see sluice link --help");
    if (options.notation && first < argc)
        return fail(error, ERROR_CODE_INVALID, "--json and --yaml go with the list of links");
    OWNED(client_destroy) struct client *client = client_new(NULL);
    const struct link_list *list = fetch(client, &arena, error);
    if (!list)
        return -1;
    if (first == argc) {
        if (options.notation)
            print_document(list, options.notation);
        else
            print_links(list, options.no_header);
        return 0;
    }
    wanted.name = argv[first];
    if (!find(list, wanted.name) && token_is_likely(wanted.name))
        return present_token(client, wanted.name, &wanted, list, &arena, error);
    if (!sets_trust && !sets_via)
        return fail(error, ERROR_CODE_INVALID,
                    "\"%.60s\" is no token; to change the link with a cluster, give --trust, "
                    "--no-trust or --via",
                    wanted.name);
    if (sets_via && change(client, LINK_ACTION_ROUTE, &wanted, error) < 0)
        return -1;
    return sets_trust ? change(client, LINK_ACTION_TRUST, &wanted, error) : 0;
}

int link_main(int argc, char **argv)
{
    struct error error;
    return manage_links(argc, argv, &error) < 0 ? report_failure(&error) : 0;
}

static int forget_link(int argc, char **argv, struct error *error)
{
    SCOPED_ARENA(arena);
    struct option_parser parser = { .table = &unlink_table, .arena = &arena };
    int first = options_read(&parser, argc, argv, error);
    if (first < 0)
        return -1;
    if (first != argc - 1)
        return fail(error, ERROR_CODE_INVALID, "name one cluster; sluice link lists them");
    OWNED(client_destroy) struct client *client = client_new(NULL);
    const struct link_list *list = fetch(client, &arena, error);
    if (!list || change(client, LINK_ACTION_REMOVE, &(struct cluster_link){ .name = argv[first] },
                        error) < 0)
        return -1;
    const struct link_status *status = find(list, argv[first]);
    if (status && !status->is_up)
        report_warning("%s is down, and keeps its half of the link; there, run sluice unlink %s",
                       status->link->name, list->cluster);
    return 0;
}

int unlink_main(int argc, char **argv)
{
    struct error error;
    return forget_link(argc, argv, &error) < 0 ? report_failure(&error) : 0;
}
