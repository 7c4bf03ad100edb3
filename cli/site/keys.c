/* sluice keys: lists, rotates and revokes. */
#include "broker/keys/member.h"
#include "broker/keys/token.h"
#include "broker/local/client.h"
#include "broker/runtime/clock.h"
#include "cli/cluster/patience.h"
#include "cli/columns/cell.h"
#include "cli/columns/document.h"
#include "cli/command/clusters.h"
#include "cli/command/commands.h"
#include "cli/command/options.h"
#include "cli/command/report.h"
#include "schemas/base/text.h"
#include "schemas/settings/addresses.h"
#include "schemas/values/duration.h"
#include "schemas/values/hostlist.h"
#include "schemas/values/timestamp.h"

#include <stdio.h>
#include <sys/param.h>

enum { ROTATION_SECONDS = 60 };
enum { NAME, ROLES, KEY, ADDRESS, SINCE, STATE, COLUMN_COUNT };

struct keys_options {
    bool all, no_header;
    enum notation notation;
    const char *user;
};

static const struct option_row rows[] = {
    { .name = "all",
      .read = read_flag,
      .offset = offsetof(struct keys_options, all),
      .help = "with rotate: every node and login host" },
    { .name = "user",
      .letter = 'u',
      .argument = "USER",
      .read = read_text,
      .offset = offsetof(struct keys_options, user),
      .help = "list or revoke the keys of this user" },
    { .name = "noheader",
      .letter = 'n',
      .read = read_flag,
      .offset = offsetof(struct keys_options, no_header),
      .help = "leave out the headings" },
    NOTATION_OPTIONS(offsetof(struct keys_options, notation)),
};

static const struct option_table table = {
    .rows = rows,
    .count = COUNT_OF(rows),
    .usage = "[OPTION]... [list | rotate NAMES | revoke NAMES]\nList the keys of hosts and users, "
             "and the tokens; have hosts replace their keys;\nor cut some off at once. NAMES are "
             "those of the list, or such as n[1-4].",
};

struct keys {
    struct keys_options options;
    struct arena *arena;
    struct client *client;
    const struct keys_list *list;
    struct hostlist silent;
};

struct key_line {
    const char *cells[COLUMN_COUNT];
    const struct host *host; /* one of the two, but for the headings */
    const struct invitation *token;
};

static int fetch(struct keys *keys, struct error *error)
{
    keys->list =
        client_call(keys->client, &keys_query_type, &(struct keys_query){ 0 }, keys->arena, error);
    if (!keys->list)
        return -1;
    keys->silent = (struct hostlist){ (const char **)keys->list->silent, keys->list->silent_count };
    hostlist_sort(&keys->silent);
    return 0;
}

static const char *fingerprint_of(const struct keys *keys, struct bytes key)
{
    return key_fingerprint(key, ARENA_NEW(keys->arena, char, FINGERPRINT_SIZE));
}

static const char *time_left(const struct keys *keys, int64_t expires_us)
{
    SCOPED_BUFFER(text);
    buffer_add_text(&text, "expires in ");
    duration_format((uint64_t)MAX(expires_us - keys->list->steady_us, 0) / MICROSECONDS_PER_SECOND,
                    DURATION_SHORT, &text);
    return arena_strdup(keys->arena, buffer_text(&text));
}

static const char *roles_of(const struct host *host)
{
    if (host->controller || host_is_users(host))
        return host->controller ? "controller" : "user";
    return host->login && host->node ? "login,node" : host->login ? "login" : "node";
}

static const char *state_of(const struct keys *keys, const struct host *host)
{
    const struct enrolment *enrolment = host->enrolment;
    if (enrolment && enrolment->expires_us)
        return arena_printf(keys->arena, "token, %s", time_left(keys, enrolment->expires_us));
    bool is_due = enrolment && enrolment->must_renew;
    if (hostlist_sorted_has(&keys->silent, host->name))
        return is_due ? "silent, to be rotated" : "silent";
    return is_due ? "being rotated" : host->login || host->node ? "connected" : "valid";
}

static struct key_line line_of_host(const struct keys *keys, const struct host *host)
{
    SCOPED_BUFFER(since);
    uint32_t port;
    const struct enrolment *enrolment = host->enrolment;
    const char *address = host->address ? endpoint_address(keys->arena, host->address, &port)
                          : enrolment   ? enrolment->address
                                        : NULL;
    if (enrolment)
        timestamp_format(MAX(enrolment->joined, enrolment->renewed), &since);
    return (struct key_line){
        { host->name, roles_of(host), fingerprint_of(keys, host->key), address ? address : "-",
          since.size ? arena_strdup(keys->arena, buffer_text(&since)) : "-", state_of(keys, host) },
        .host = host
    };
}

static struct key_line line_of_token(const struct keys *keys, const struct invitation *token)
{
    struct arena *arena = keys->arena;
    const char *fingerprint = fingerprint_of(keys, token->key);
    const char *role = wire_enum_label(&token_role_enum, token->role);
    const char *limit = token->most_uses ? arena_printf(arena, " of %u", token->most_uses) : "";
    return (struct key_line){ { fingerprint, token->as_login ? "login,node" : role, fingerprint,
                                token->hosts ? token->hosts : "-", "-",
                                arena_printf(arena, "token, used %u%s, %s", token->uses, limit,
                                             time_left(keys, token->expires_us)) },
                              .token = token };
}

static int compare_lines(const void *a, const void *b)
{
    const struct key_line *first = a, *second = b;
    int order = strcmp(first->cells[ROLES], second->cells[ROLES]);
    return order ? order : hostname_compare(first->cells[NAME], second->cells[NAME]);
}

static void print_lines(const struct key_line *lines, size_t count)
{
    size_t widths[COLUMN_COUNT] = { 0 };
    for (size_t i = 0; i < count; i++)
        for (size_t column = 0; column < COLUMN_COUNT; column++)
            widths[column] = MAX(widths[column], strlen(lines[i].cells[column]));
    for (size_t i = 0; i < count; i++) {
        SCOPED_BUFFER(text);
        for (size_t column = 0; column < COLUMN_COUNT; column++) {
            text_add_printable(&text, lines[i].cells[column]);
            if (column + 1 < COLUMN_COUNT)
                buffer_add_repeated(&text, ' ',
                                    widths[column] - strlen(lines[i].cells[column]) + 2);
        }
        puts(buffer_text(&text));
    }
}

static json_t *line_json(const struct keys *keys, const struct key_line *line)
{
    const struct invitation *token = line->token;
    const struct enrolment *enrolment = token ? NULL : line->host->enrolment;
    int64_t expires_us = token ? token->expires_us : enrolment ? enrolment->expires_us : 0;
    const char *place = text_equal(line->cells[ADDRESS], "-") ? NULL : line->cells[ADDRESS];
    const char *state = token || expires_us                                    ? "token"
                        : hostlist_sorted_has(&keys->silent, line->host->name) ? "silent"
                        : line->host->login || line->host->node                ? "connected"
                                                                               : "valid";
    return json_pack(
        "{so so so so so ss sb so so so so}", "name", json_text(line->cells[NAME]), "roles",
        json_words(line->cells[ROLES]), "key", json_text(line->cells[KEY]), "address",
        json_text_or_null(token ? NULL : place), "since",
        json_number_or_null(enrolment ? MAX(enrolment->joined, enrolment->renewed) : 0), "state",
        state, "rotating", enrolment && enrolment->must_renew, "expires_in",
        expires_us
            ? json_integer(MAX(expires_us - keys->list->steady_us, 0) / MICROSECONDS_PER_SECOND)
            : json_null(),
        "hosts", json_text_or_null(token ? place : NULL), "uses",
        token ? json_integer(token->uses) : json_null(), "most_uses",
        json_number_or_null(token ? token->most_uses : 0));
}

static void print_document(const struct keys *keys, const struct key_line *lines, size_t count)
{
    struct document document = { keys->options.notation, .key = "keys" };
    for (size_t i = 0; i < count; i++)
        document_add(&document, line_json(keys, &lines[i]));
    document_end(&document, clusters_ask_name(keys->client, keys->arena));
}

static bool is_wanted(const struct keys *keys, const struct host *host)
{
    return !keys->options.user ||
           (host_is_users(host) && text_equal(host->enrolment->user, keys->options.user));
}

static void list(const struct keys *keys)
{
    const struct keys_list *all = keys->list;
    struct key_line *lines =
        ARENA_NEW(keys->arena, struct key_line, 1 + all->hosts_count + all->invitations_count);
    size_t count = 0;
    lines[count++] =
        (struct key_line){ { "NAME", "ROLES", "KEY", "ADDRESS", "SINCE", "STATE" }, .host = NULL };
    for (size_t i = 0; i < all->hosts_count; i++)
        if (is_wanted(keys, &all->hosts[i]))
            lines[count++] = line_of_host(keys, &all->hosts[i]);
    qsort(lines + 1, count - 1, sizeof *lines, compare_lines);
    for (size_t i = 0; i < all->invitations_count && !keys->options.user; i++)
        lines[count++] = line_of_token(keys, &all->invitations[i]);
    if (keys->options.notation)
        print_document(keys, lines + 1, count - 1);
    else
        print_lines(lines + keys->options.no_header, count - keys->options.no_header);
}

/* To revoke a host is to revoke its controller too. */
static bool comes_along(const struct keys *keys, const struct host *host,
                        const struct hostlist *named, bool revokes)
{
    if (!revokes)
        return keys->options.all && host->enrolment && (host->login || host->node);
    const char *machine = arena_strndup(keys->arena, host->name, strcspn(host->name, "@"));
    return (keys->options.user && is_wanted(keys, host)) ||
           (host->controller && hostlist_sorted_has(named, machine));
}

static int choose(const struct keys *keys, char **words, int count, bool revokes,
                  struct hostlist *out, struct error *error)
{
    SCOPED_BUFFER(folded);
    struct hostlist named;
    for (int i = 0; i < count; i++)
        buffer_printf(&folded, "%s ", words[i]);
    if (hostlist_expand(buffer_text(&folded), keys->arena, &named, error) < 0)
        return -1;
    hostlist_sort(&named);
    const struct keys_list *all = keys->list;
    *out = (struct hostlist){ ARENA_NEW(keys->arena, const char *, named.count + all->hosts_count),
                              0 };
    for (size_t i = 0; i < named.count; i++)
        out->names[out->count++] = named.names[i];
    for (size_t i = 0; i < all->hosts_count; i++)
        if (comes_along(keys, &all->hosts[i], &named, revokes))
            out->names[out->count++] = all->hosts[i].name;
    hostlist_sort_unique(out);
    return out->count
               ? 0
               : fail(error, ERROR_CODE_INVALID, "that names no key; sluice keys lists them");
}

static void print_names(const char *before, const struct hostlist *names, const char *after)
{
    SCOPED_BUFFER(folded);
    SCOPED_BUFFER(printable);
    hostlist_fold(names->names, names->count, &folded);
    text_add_printable(&printable, buffer_text(&folded));
    if (names->count)
        printf("%s%s%s\n", before, buffer_text(&printable), after);
}

/* Sorts those that were asked for, by whether they still have the key of `before`. */
static void sort_out(const struct keys *keys, const struct keys_list *before,
                     const struct hostlist *asked, struct hostlist *done, struct hostlist *away)
{
    const struct keys_list *now = keys->list;
    done->count = away->count = 0;
    for (const struct host *host = now->hosts; host < now->hosts + now->hosts_count; host++) {
        if (!host->enrolment || !hostlist_sorted_has(asked, host->name))
            continue;
        bool is_new = !host->enrolment->must_renew;
        for (size_t i = 0; is_new && host->controller && i < before->hosts_count; i++)
            is_new = !bytes_equal(before->hosts[i].key, host->key); /* it may have declined */
        struct hostlist *into = is_new                                           ? done
                                : hostlist_sorted_has(&keys->silent, host->name) ? away
                                                                                 : NULL;
        if (into)
            into->names[into->count++] = host->name;
    }
}

static int await_rotation(struct keys *keys, const struct hostlist *asked, struct error *error)
{
    const struct keys_list *before = keys->list;
    struct hostlist done = { ARENA_NEW(keys->arena, const char *, asked->count), 0 };
    struct hostlist away = { ARENA_NEW(keys->arena, const char *, asked->count), 0 };
    struct patience patience = patience_for(ROTATION_SECONDS);
    do {
        if (fetch(keys, error) < 0)
            return -1;
        sort_out(keys, before, asked, &done, &away);
    } while (done.count + away.count < asked->count && patience_pause(&patience));
    hostlist_sort(&done);
    hostlist_sort(&away);
    print_names("Rotated ", &done, ".");
    print_names("Silent, and to be rotated on their return: ", &away, ".");
    if (done.count + away.count == asked->count)
        return 0;
    return fail(error, ERROR_CODE_UNREACHABLE,
                "%zu of them still have their old keys; see sluice keys, and their logs",
                asked->count - done.count - away.count);
}

static int change(struct keys *keys, char **words, int count, bool revokes, struct error *error)
{
    struct hostlist names;
    if (choose(keys, words, count, revokes, &names, error) < 0 ||
        !client_call(keys->client, &keys_change_type,
                     &(struct keys_change){
                         .names = names.names, .names_count = names.count, .revoke = revokes },
                     keys->arena, error))
        return -1;
    if (!revokes)
        return await_rotation(keys, &names, error);
    print_names("Revoked ", &names, ".");
    return 0;
}

static int manage(int argc, char **argv, struct error *error)
{
    SCOPED_ARENA(arena);
    OWNED(client_destroy) struct client *client = client_new(NULL);
    struct keys keys = { .arena = &arena, .client = client };
    struct option_parser parser = { .table = &table, .target = &keys.options, .arena = &arena };
    int first = options_read(&parser, argc, argv, error);
    if (first < 0)
        return -1;
    const char *verb = first < argc ? argv[first++] : "list";
    bool revokes = text_equal(verb, "revoke"), rotates = text_equal(verb, "rotate");
    if (!revokes && !rotates && (!text_equal(verb, "list") || first < argc))
        return fail(error, ERROR_CODE_INVALID, "write list, rotate NAMES or revoke NAMES");
    if ((keys.options.all && !rotates) || (keys.options.user && rotates))
        return fail(error, ERROR_CODE_INVALID,
                    "--all goes with rotate, and --user with the others");
    if (keys.options.notation && (revokes || rotates))
        return fail(error, ERROR_CODE_INVALID, "--json and --yaml go with list");
    if (fetch(&keys, error) < 0)
        return -1;
    if (revokes || rotates)
        return change(&keys, argv + first, argc - first, revokes, error);
    list(&keys);
    return 0;
}

int keys_main(int argc, char **argv)
{
    struct error error;
    return manage(argc, argv, &error) < 0 ? report_failure(&error) : 0;
}
