/* sluice token: admits a host, a user's machine or another cluster, for a while. */
#include "broker/keys/token.h"
#include "broker/local/client.h"
#include "cli/command/commands.h"
#include "cli/command/operands.h"
#include "cli/command/options.h"
#include "cli/command/report.h"
#include "schemas/values/duration.h"

#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

enum { DEFAULT_SECONDS = 3600 };

struct token_options {
    bool node, login, standby, cluster, replace, trust;
    const char *user, *name, *hosts, *time;
    uint32_t uses;
};

#define FLAG(field) .read = read_flag, .offset = offsetof(struct token_options, field)
#define TEXT(field, what) \
    .argument = (what), .read = read_text, .offset = offsetof(struct token_options, field)

static const struct option_row rows[] = {
    { .name = "node", FLAG(node), .help = "for compute nodes; this is the default" },
    { .name = "login",
      FLAG(login),
      .help = "for a login host; with --node, for hosts that are both" },
    { .name = "standby", FLAG(standby), .help = "for the second controller" },
    { .name = "user",
      TEXT(user, "USER"),
      .help = "for a laptop or CI runner that acts as this user" },
    { .name = "name",
      TEXT(name, "NAME"),
      .help = "with --user: what to call the key; `laptop` by default" },
    { .name = "cluster", FLAG(cluster), .help = "for another cluster's sluice link" },
    { .name = "trust",
      FLAG(trust),
      .help = "with --cluster: its admins and operators are ours too" },
    { .name = "hosts",
      TEXT(hosts, "HOSTS"),
      .help = "the only names that may join; with --user, the login hosts to go through" },
    { .name = "replace",
      FLAG(replace),
      .help = "they may take the place of keys with their names" },
    { .name = "uses",
      .argument = "COUNT",
      .read = read_count,
      .offset = offsetof(struct token_options, uses),
      .help = "how often it works; by default once, and for mere nodes without limit" },
    { .name = "time",
      .letter = 't',
      TEXT(time, "TIME"),
      .help = "how long it lasts, written as for sbatch; an hour by default, and at most 7 days" },
};

static const struct option_table table = {
    .rows = rows,
    .count = COUNT_OF(rows),
    .usage = "[OPTION]...\nPrint a token for sluice join. It says where the cluster is, pins its "
             "key, and is\nas secret as a password while it lasts.",
};

static int choose_role(const struct token_options *options, struct invitation *invitation,
                       struct error *error)
{
    if ((options->node || options->login) + options->standby + !!options->user + options->cluster >
        1)
        return fail(error, ERROR_CODE_INVALID,
                    "a token has one role; only --node and --login go together");
    if ((options->name && !options->user) || (options->trust && !options->cluster))
        return fail(error, ERROR_CODE_INVALID,
                    "--name goes with --user, and --trust with --cluster");
    if ((options->user && options->uses > 1) ||
        (options->cluster && (options->hosts || options->replace)))
        return fail(error, ERROR_CODE_INVALID,
                    "a user's token works once, and a cluster's takes no --hosts or --replace");
    *invitation = (struct invitation){
        .role = options->standby                   ? TOKEN_ROLE_STANDBY
                : options->user                    ? TOKEN_ROLE_USER
                : options->cluster                 ? TOKEN_ROLE_CLUSTER
                : options->login && !options->node ? TOKEN_ROLE_LOGIN
                                                   : TOKEN_ROLE_NODE,
        .hosts = options->hosts,
        .replaces = options->replace,
        .as_login = options->login && options->node,
        .trusted = options->trust,
    };
    bool is_for_mere_nodes = invitation->role == TOKEN_ROLE_NODE && !invitation->as_login;
    invitation->most_uses = options->uses ? options->uses : !is_for_mere_nodes;
    return 0;
}

static int read_life(const char *text, uint32_t *seconds, struct error *error)
{
    *seconds = DEFAULT_SECONDS;
    if (text && duration_parse_seconds(text, seconds, error) < 0)
        return fail_within(error, "--time");
    if (*seconds == 0 || *seconds > MAX_TOKEN_SECONDS)
        return fail(error, ERROR_CODE_INVALID, "--time: a token lasts from 0:01 to 7-0");
    return 0;
}

static int name_user(const struct token_options *options, struct token_create *create,
                     struct arena *arena, struct error *error)
{
    const struct passwd *user = getpwnam(options->user);
    if (!user)
        return fail(error, ERROR_CODE_USER, "this host knows no user %s", options->user);
    create->name = options->name ? options->name : "laptop";
    create->user = arena_strdup(arena, user->pw_name);
    create->uid = user->pw_uid;
    create->gid = user->pw_gid;
    return 0;
}

static int make_token(int argc, char **argv, struct error *error)
{
    SCOPED_ARENA(arena);
    struct token_options options = { 0 };
    struct option_parser parser = { .table = &table, .target = &options, .arena = &arena };
    struct invitation invitation;
    struct token_create create = { .invitation = &invitation };
    if (read_options_alone(&parser, argc, argv, NULL, error) < 0)
        return -1;
    if (choose_role(&options, &invitation, error) < 0 ||
        read_life(options.time, &create.seconds, error) < 0 ||
        (options.user && name_user(&options, &create, &arena, error) < 0))
        return -1;
    struct passport keys = { 0 };
    passport_make_keys(&keys);
    invitation.key = bytes_of(keys.public_key, KEY_SIZE);
    OWNED(client_destroy) struct client *client = client_new(NULL);
    const struct token_created *created =
        client_call(client, &token_create_type, &create, &arena, error);
    if (!created)
        return -1;
    SCOPED_BUFFER(text);
    token_format(
        &(struct join_token){
            .role = invitation.role,
            .secret = bytes_of(keys.secret_key, KEY_SIZE),
            .listeners = created->listeners,
            .listeners_count = created->listeners_count,
            .cluster = created->cluster,
            .name = options.user ? arena_printf(&arena, "%s/%s", create.user, create.name) : NULL,
            .uid = create.uid,
        },
        &text);
    puts(buffer_text(&text));
    if (isatty(STDOUT_FILENO))
        report_note("on the other side, run: sluice %s TOKEN", options.cluster ? "link" : "join");
    return 0;
}

int token_main(int argc, char **argv)
{
    struct error error;
    return make_token(argc, argv, &error) < 0 ? report_failure(&error) : 0;
}
