/* Tokens as text, and changes to the directory. */
#include "broker/bus/hosts.h"
#include "broker/keys/token.h"
#include "schemas/wire/wire.h"
#include "tests/unit/schemas/fixtures/expect.h"

enum { NAMES = 12, ROUNDS = 500 };

static void a_token_is_read_back_whole_or_not_at_all(void **state)
{
    SCOPED_ARENA(arena);
    SCOPED_BUFFER(text);
    static const uint8_t secret[KEY_SIZE] = { 1 }, key[KEY_SIZE] = { 2 };
    struct listener listener = { .endpoint = "tcp://[fd00::1]:6817", .key = { key, KEY_SIZE } };
    struct join_token read, made = { .role = TOKEN_ROLE_STANDBY,
                                     .secret = { secret, KEY_SIZE },
                                     .listeners = &listener,
                                     .listeners_count = 1 };
    struct error error;
    token_format(&made, &text);
    assert_int_equal(token_parse(buffer_text(&text), &arena, &read, &error), 0);
    assert_int_equal(read.role, TOKEN_ROLE_STANDBY);
    assert_string_equal(read.listeners->endpoint, listener.endpoint);
    assert_true(bytes_equal(read.secret, made.secret));
    for (size_t i = 0; i < text.size; i++) {
        char *spoilt = arena_strdup(&arena, text.data);
        spoilt[i] = spoilt[i] == 'A' ? 'B' : 'A';
        assert_int_equal(token_parse(spoilt, &arena, &read, &error), -1);
        spoilt[i] = '\0';
        assert_int_equal(token_parse(spoilt, &arena, &read, &error), -1);
    }
}

static struct bytes new_key(struct arena *arena)
{
    static uint32_t made;
    uint8_t *key = ARENA_NEW(arena, uint8_t, KEY_SIZE);
    made++;
    memcpy(key, &made, sizeof made);
    return bytes_of(key, KEY_SIZE);
}

/* A host joins, leaves, or takes a step in replacing its key. */
static void change_one(uint64_t *seed, struct host *hosts, size_t *count, struct arena *arena)
{
    const char *name = arena_printf(arena, "n%u", random_below(seed, NAMES));
    struct host *host = hosts;
    while (host < hosts + *count && strcmp(host->name, name) != 0)
        host++;
    if (host == hosts + *count)
        hosts[(*count)++] = (struct host){ .name = name, .key = new_key(arena), .node = true };
    else if (random_below(seed, 3) == 0)
        memmove(host, host + 1, (size_t)(hosts + --*count - host) * sizeof *host);
    else if (host->next_key.size)
        *host = (struct host){ .name = name, .key = host->next_key, .node = true };
    else
        host->next_key = new_key(arena);
}

static void a_daemon_that_gets_only_changes_has_the_controllers_directory(void **state)
{
    SCOPED_ARENA(arena);
    OWNED(hosts_release) struct hosts daemon = { 0 };
    struct host hosts[NAMES];
    struct directory truth = { .hosts = hosts };
    uint64_t seed = 7;
    hosts_replace(&daemon, &truth);
    for (int round = 0; round < ROUNDS; round++) {
        SCOPED_BUFFER(wanted);
        SCOPED_BUFFER(got);
        change_one(&seed, hosts, &truth.hosts_count, &arena);
        struct directory_change change = hosts_compare(&daemon, &truth, &arena);
        assert_int_equal(change.hosts_count + change.removed_count, 1);
        struct directory next = hosts_changed(&daemon, &change, &arena);
        hosts_replace(&daemon, &next);
        wire_encode(&directory_type, &truth, &wanted);
        wire_encode(&directory_type, daemon.directory, &got);
        assert_true(bytes_equal(buffer_bytes(&wanted), buffer_bytes(&got)));
        for (const struct host *host = hosts; host < hosts + truth.hosts_count; host++) {
            assert_string_equal(hosts_with_key(&daemon, host->key)->name, host->name);
            if (host->next_key.size)
                assert_string_equal(hosts_with_key(&daemon, host->next_key)->name, host->name);
        }
        assert_null(hosts_with_key(&daemon, new_key(&arena)));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_token_is_read_back_whole_or_not_at_all),
        cmocka_unit_test(a_daemon_that_gets_only_changes_has_the_controllers_directory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
