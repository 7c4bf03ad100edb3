/* sluice join: makes this host a node, a login host or the standby of the token's cluster. */
#include "broker/keys/token.h"
#include "broker/local/client.h"
#include "broker/local/envoy.h"
#include "broker/runtime/places.h"
#include "cli/cluster/ask.h"
#include "cli/cluster/patience.h"
#include "cli/command/commands.h"
#include "cli/command/report.h"
#include "cli/site/enrol.h"
#include "cli/site/services.h"
#include "schemas/base/text.h"
#include "schemas/values/timestamp.h"

#include <errno.h>
#include <sodium.h>
#include <stdio.h>
#include <unistd.h>

/* The keys that were offered, so that a join that broke off can be repeated with its token. */
#define OFFERED_KEYS SITE_STATE "/joining"

enum { IN_STEP_SECONDS = 120, ASK_TTL_MS = 500 };

struct join_options {
    struct host_options host;
};

static const struct option_row rows[] = { HOST_OPTIONS(struct join_options) };

static const struct option_table table = {
    .rows = rows,
    .count = COUNT_OF(rows),
    .usage = "[OPTION]... TOKEN\nMake this host what the token is for, and start its daemons. With "
             "-, the token is\nread from standard input, where other users cannot see it.",
};

static bool names_key(const struct join_token *token, const uint8_t *key)
{
    for (size_t i = 0; i < token->listeners_count; i++)
        if (bytes_equal(token->listeners[i].key, bytes_of(key, KEY_SIZE)))
            return true;
    return false;
}

static bool names_endpoint(const struct join_token *token, const char *endpoint)
{
    for (size_t i = 0; i < token->listeners_count; i++)
        if (text_equal(token->listeners[i].endpoint, endpoint))
            return true;
    return false;
}

static int check_is_free(const struct join_token *token, struct arena *arena, struct error *error)
{
    for (enum service service = SERVICE_BROKER; service < SERVICE_COUNT; service++) {
        struct passport old;
        if (host_has(service) &&
            passport_load(services[service].passport, arena, &old, error) == 0 &&
            !names_key(token, old.controller_key) && !names_key(token, old.standby_key) &&
            !names_endpoint(token, old.controller))
            return fail(error, ERROR_CODE_INVALID,
                        "this host belongs to the cluster at %s; to leave that, stop its daemons "
                        "and move " SITE_STATE " away",
                        old.controller);
    }
    return 0;
}

/* The secret key is the door's, and the next a standby's. Those of another token are not reused,
 * since they may have been revoked. */
static int prepare_keys(const struct join_token *token, struct arena *arena, struct passport *keys,
                        struct error *error)
{
    char fingerprint[FINGERPRINT_SIZE];
    struct passport guest = token_passport(token);
    key_fingerprint(bytes_of(guest.public_key, KEY_SIZE), fingerprint);
    if (passport_load(OFFERED_KEYS, arena, keys, error) == 0 && text_equal(keys->name, fingerprint))
        return 0;
    *keys = (struct passport){ .name = arena_strdup(arena, fingerprint), .path = OFFERED_KEYS };
    passport_make_keys(keys);
    randombytes_buf(keys->next_secret_key, KEY_SIZE);
    randombytes_buf(keys->gate_secret, KEY_SIZE);
    return host_make_folder(SITE_STATE, error) < 0 ? -1 : passport_keep(keys, error);
}

static const char *own_address(const struct join_token *token, struct arena *arena,
                               struct error *error)
{
    const char *address = NULL;
    for (size_t i = 0; !address && i < token->listeners_count; i++)
        address = host_address_towards(token->listeners[i].endpoint, arena, error);
    return address;
}

static int become_standby(struct passport *controller, const struct join_accepted *accepted,
                          struct arena *arena, struct error *error)
{
    if (!accepted->settings || !accepted->settings->roster || !accepted->slurm_user ||
        accepted->signing_secret.size != KEY_SIZE + crypto_box_SEALBYTES ||
        crypto_box_seal_open(controller->signing_secret, accepted->signing_secret.data,
                             accepted->signing_secret.size, controller->public_key,
                             controller->secret_key) != 0)
        return fail(error, ERROR_CODE_MALFORMED,
                    "the controller's answer is not one for a standby");
    if (host_check_user(accepted->slurm_user, error) < 0)
        return fail_within(error, "repeat this command once that is mended");
    const char *aside = arena_printf(arena, SITE_STORE ".%jd", (intmax_t)timestamp_now());
    if (service_stop(SERVICE_CONTROLLER, error) < 0)
        return -1;
    if (rename(SITE_STORE, aside) == 0)
        report_note("the earlier store is now in %s", aside);
    else if (errno != ENOENT)
        return fail_errno(error, "cannot move " SITE_STORE " aside");
    return host_set_up_controller(controller, accepted->settings, accepted->slurm_user, error);
}

static int await_standby(struct error *error)
{
    const struct member door = { .passport.door = SITE_DOOR };
    struct patience patience = patience_for(IN_STEP_SECONDS);
    do {
        SCOPED_ARENA(arena);
        const struct controller_status *first = member_ask_controller(&door, 1, ASK_TTL_MS, &arena);
        const struct controller_status *last = member_ask_controller(&door, 2, ASK_TTL_MS, &arena);
        if (first && last && first->in_step && last->in_step && first->warm && last->warm) {
            printf("The controllers are in step, %s%s.\n",
                   first->witness ? "and their witness is " : "and get a witness when a node joins",
                   first->witness ? first->witness : "");
            return 0;
        }
    } while (patience_pause(&patience));
    return fail(error, ERROR_CODE_UNREACHABLE,
                "the standby runs, but is not in step yet; see scontrol show controllers");
}

static const struct host *find_door(const struct join_accepted *accepted, const uint8_t *key)
{
    for (size_t i = 0; i < accepted->hosts_count; i++)
        if (bytes_equal(accepted->hosts[i].key, bytes_of(key, KEY_SIZE)))
            return &accepted->hosts[i];
    return NULL;
}

static void announce(const struct join_token *token, const struct host *door,
                     const char *partitions)
{
    bool is_standby = token->role == TOKEN_ROLE_STANDBY;
    const char *role = is_standby ? "the standby" : door->login ? "a login host" : "";
    printf("%s has joined the cluster %s as %s%s%s%s%s.\n", door->name, token->cluster, role,
           *role && door->node ? " and " : "", door->node ? "a node" : "",
           partitions ? ", in " : "", partitions ? partitions : "");
    if (door->node && !partitions)
        report_warning("no partition has this node; name it in slurm.conf, or write Nodes=ALL");
}

static int join_host(const struct join_token *token, const struct host_options *options,
                     struct arena *arena, struct error *error)
{
    struct passport keys, door = { 0 }, controller = { 0 }, gate = { 0 };
    const char *address = options->address;
    if (host_check_root(error) < 0 || check_is_free(token, arena, error) < 0 ||
        (!address && !(address = own_address(token, arena, error))) ||
        prepare_keys(token, arena, &keys, error) < 0)
        return -1;
    bool is_standby = token->role == TOKEN_ROLE_STANDBY;
    passport_set_key(&door, keys.secret_key);
    passport_set_key(&controller, keys.next_secret_key);
    passport_set_key(&gate, keys.gate_secret);
    struct join_request request = {
        .name = options->name ? options->name : host_own_name(arena),
        .key = bytes_of(is_standby ? controller.public_key : door.public_key, KEY_SIZE),
        .address = address,
        .gate_key = bytes_of(gate.public_key, KEY_SIZE),
        .door_key = bytes_of(door.public_key, is_standby ? KEY_SIZE : 0),
    };
    const struct join_accepted *accepted =
        envoy_join(token, &request, client_ttl_for(&join_request_type), arena, error);
    if (!accepted)
        return -1;
    const struct host *self = find_door(accepted, door.public_key);
    if (!self)
        return fail(error, ERROR_CODE_DENIED, "this host's key has been revoked; get a new token");
    if (self->login)
        memcpy(door.gate_secret, keys.gate_secret, KEY_SIZE);
    if ((is_standby && become_standby(&controller, accepted, arena, error) < 0) ||
        host_set_up_door(&door, self, accepted->hosts, accepted->hosts_count, error) < 0)
        return -1;
    unlink(OFFERED_KEYS);
    announce(token, self, accepted->partitions);
    if (options->starts_nothing) {
        services_tell_how_to_start();
        return 0;
    }
    if (services_start(false, error) < 0 || (is_standby && await_standby(error) < 0))
        return -1;
    return self->node ? site_await_node(self->name, error) : 0;
}

static int join(int argc, char **argv, struct error *error)
{
    SCOPED_ARENA(arena);
    struct join_options options = { 0 };
    struct option_parser parser = { .table = &table, .target = &options, .arena = &arena };
    struct join_token token;
    int first = options_read(&parser, argc, argv, error);
    if (first < 0)
        return -1;
    if (first != argc - 1)
        return fail(error, ERROR_CODE_INVALID, "give one token, which sluice token prints");
    if (sodium_init() < 0 || token_parse(argv[first], &arena, &token, error) < 0)
        return -1;
    if (token.role == TOKEN_ROLE_CLUSTER)
        return fail(error, ERROR_CODE_INVALID, "this token links clusters; give it to sluice link");
    if (token.role == TOKEN_ROLE_USER && (options.host.name || options.host.address))
        return fail(error, ERROR_CODE_INVALID,
                    "a user's key has its name from the token, and no address");
    if (token.role == TOKEN_ROLE_USER)
        return enrol_machine(&token, error);
    return join_host(&token, &options.host, &arena, error);
}

int join_main(int argc, char **argv)
{
    struct error error;
    return join(argc, argv, &error) < 0 ? report_failure(&error) : 0;
}
