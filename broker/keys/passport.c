#include "broker/keys/passport.h"

#include "schemas/base/file.h"
#include "schemas/base/text.h"
#include "schemas/wire/wire.h"

#include <libgen.h>
#include <sodium.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_PASSPORT = 64 * 1024, MAX_ROSTER = 64 << 20, HEX_SIZE = 2 * KEY_SIZE + 1 };

/* A passport has lines of NAME=VALUE. */
static const struct entry {
    const char *name;
    size_t offset;
    bool is_key;
} entries[] = {
    { "name", offsetof(struct passport, name), false },
    { "secret_key", offsetof(struct passport, secret_key), true },
    { "door", offsetof(struct passport, door), false },
    { "listen", offsetof(struct passport, listen), false },
    { "events", offsetof(struct passport, events), false },
    { "controller", offsetof(struct passport, controller), false },
    { "controller_key", offsetof(struct passport, controller_key), true },
    { "standby", offsetof(struct passport, standby), false },
    { "standby_events", offsetof(struct passport, standby_events), false },
    { "standby_key", offsetof(struct passport, standby_key), true },
    { "testimony", offsetof(struct passport, testimony), false },
    { "replication", offsetof(struct passport, replication), false },
    { "signing_secret", offsetof(struct passport, signing_secret), true },
    { "next_secret_key", offsetof(struct passport, next_secret_key), true },
    { "gate_secret", offsetof(struct passport, gate_secret), true },
    { "uid", offsetof(struct passport, uid), false },
};

/* A roster has lines of NAME ROLES KEY [ADDRESS]. */
static const struct {
    const char *name;
    size_t offset;
} roles[] = {
    { "controller", offsetof(struct host, controller) },
    { "login", offsetof(struct host, login) },
    { "node", offsetof(struct host, node) },
};

static void add_key(struct buffer *out, const uint8_t *key)
{
    sodium_bin2hex(buffer_reserve(out, HEX_SIZE), HEX_SIZE, key, KEY_SIZE);
    out->size += HEX_SIZE - 1;
}

static bool read_key(const char *hex, uint8_t *key)
{
    return strlen(hex) == HEX_SIZE - 1 &&
           sodium_hex2bin(key, KEY_SIZE, hex, HEX_SIZE - 1, NULL, NULL, NULL) == 0;
}

static void wipe(struct buffer *buffer)
{
    if (buffer->data)
        sodium_memzero(buffer->data, buffer->capacity);
    buffer_release(buffer);
}

static int read_guarded(const char *path, mode_t forbidden, size_t limit, struct buffer *out,
                        struct error *error)
{
    struct stat status;
    if (stat(path, &status) == 0 && (status.st_mode & forbidden))
        return fail(error, ERROR_CODE_INVALID, "%s is open to other users; chmod 600 it", path);
    return file_read(path, limit, out, error);
}

void passport_make_keys(struct passport *passport)
{
    if (sodium_init() < 0)
        abort();
    crypto_box_keypair(passport->public_key, passport->secret_key);
}

void passport_set_key(struct passport *passport, const uint8_t secret[KEY_SIZE])
{
    memmove(passport->secret_key, secret, KEY_SIZE);
    crypto_scalarmult_base(passport->public_key, passport->secret_key);
}

bool passport_has_signing_secret(const struct passport *passport)
{
    return !sodium_is_zero(passport->signing_secret, KEY_SIZE);
}

static int format(const struct passport *passport, struct buffer *text, struct error *error)
{
    buffer_reserve(text, MAX_PASSPORT); /* so that growing leaves no copy of the secret behind */
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        const void *field = (const char *)passport + entries[i].offset;
        const char *value = entries[i].is_key ? "" : *(const char *const *)field;
        if (!value || (entries[i].is_key && sodium_is_zero(field, KEY_SIZE)))
            continue;
        if (strchr(value, '\n'))
            return fail(error, ERROR_CODE_INVALID, "a line break cannot be part of %s", value);
        buffer_printf(text, "%s=%s", entries[i].name, value);
        if (entries[i].is_key)
            add_key(text, field);
        buffer_add_char(text, '\n');
    }
    return 0;
}

int passport_save(const struct passport *passport, const char *path, struct error *error)
{
    OWNED(wipe) struct buffer text = { 0 };
    if (format(passport, &text, error) < 0)
        return -1;
    return file_replace(path, buffer_bytes(&text), 0600, error);
}

int passport_keep(const struct passport *passport, struct error *error)
{
    OWNED(wipe) struct buffer text = { 0 };
    if (format(passport, &text, error) < 0)
        return -1;
    return home_file_keep(passport->path, buffer_bytes(&text), error);
}

int home_file_keep(const char *path, struct bytes content, struct error *error)
{
    FREED char *draft = xasprintf("%s.new", path), *copy = xstrdup(path);
    struct stat folder;
    if (file_replace(draft, content, 0600, error) < 0)
        return -1;
    if (geteuid() == 0 &&
        (stat(dirname(copy), &folder) < 0 || lchown(draft, folder.st_uid, folder.st_gid) < 0))
        return fail_errno(error, "cannot give %s to the owner of its folder", path);
    return file_rename_durably(draft, path, error);
}

int settings_copy_load(const char *path, struct arena *arena, struct settings_version *out,
                       struct error *error)
{
    SCOPED_BUFFER(content);
    if (read_guarded(path, 022, MAX_ROSTER, &content, error) < 0)
        return -1;
    if (wire_decode_own(&settings_version_type, arena_bytes(arena, buffer_bytes(&content)), arena,
                        out, error) < 0 ||
        !out->roster)
        return fail(error, ERROR_CODE_INVALID, "%s is damaged; restore it from a backup", path);
    return 0;
}

static bool read_entry(char *line, struct arena *arena, struct passport *passport)
{
    const char *name = strsep(&line, "=");
    for (size_t i = 0; line && i < COUNT_OF(entries); i++) {
        void *field = (char *)passport + entries[i].offset;
        if (!text_equal(entries[i].name, name))
            continue;
        if (entries[i].is_key)
            return read_key(line, field);
        *(const char **)field = arena_strdup(arena, line);
        return true;
    }
    return false;
}

int passport_load(const char *path, struct arena *arena, struct passport *out, struct error *error)
{
    OWNED(wipe) struct buffer text = { 0 };
    if (read_guarded(path, 077, MAX_PASSPORT, &text, error) < 0)
        return -1;
    buffer_text(&text);
    *out = (struct passport){ 0 };
    char *rest = text.data, *line;
    for (int number = 1; (line = strsep(&rest, "\n")); number++)
        if (*line && *line != '#' && !read_entry(line, arena, out))
            return fail(error, ERROR_CODE_INVALID, "%s:%d: not a line of a passport", path, number);
    if (!out->name || sodium_is_zero(out->secret_key, KEY_SIZE))
        return fail(error, ERROR_CODE_INVALID, "%s lacks a name or a secret_key", path);
    crypto_scalarmult_base(out->public_key, out->secret_key);
    FREED char *real = realpath(path, NULL);
    out->path = arena_strdup(arena, real ? real : path);
    if (out->standby && !out->testimony)
        out->testimony = arena_printf(arena, "%s.testimony", out->path);
    return 0;
}

int roster_save(const struct host *hosts, size_t count, const char *path, struct error *error)
{
    SCOPED_BUFFER(text);
    for (const struct host *host = hosts; host < hosts + count; host++) {
        char separator = ' ';
        buffer_add_text(&text, host->name);
        for (size_t i = 0; i < COUNT_OF(roles); i++) {
            if (*((const char *)host + roles[i].offset)) {
                buffer_printf(&text, "%c%s", separator, roles[i].name);
                separator = ',';
            }
        }
        buffer_add_char(&text, ' ');
        add_key(&text, host->key.data);
        if (host->address)
            buffer_printf(&text, " %s", host->address);
        if (host->address && host->requests)
            buffer_printf(&text, " %s", host->requests);
        buffer_add_char(&text, '\n');
    }
    return file_replace(path, buffer_bytes(&text), 0600, error);
}

static bool read_host(const char *line, struct arena *arena, struct host *host)
{
    size_t count;
    const char **words = text_split(arena, line, ' ', &count);
    uint8_t *key = ARENA_NEW(arena, uint8_t, KEY_SIZE);
    if (count < 3 || count > 5 || !read_key(words[2], key))
        return false;
    *host = (struct host){ .name = words[0], .key = bytes_of(key, KEY_SIZE), .address = words[3] };
    host->requests = count > 3 ? words[4] : NULL;
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        *((bool *)host + roles[i].offset) = text_list_has(words[1], roles[i].name);
    return host->controller || host->login || host->node;
}

int roster_load(const char *path, struct arena *arena, struct directory *out, struct error *error)
{
    SCOPED_BUFFER(text);
    if (read_guarded(path, 022, MAX_ROSTER, &text, error) < 0)
        return -1;
    size_t line_count, count = 0;
    const char **lines = text_split(arena, buffer_text(&text), '\n', &line_count);
    struct host *hosts = ARENA_NEW(arena, struct host, line_count);
    for (size_t i = 0; i < line_count; i++)
        if (*lines[i] != '#' && !read_host(lines[i], arena, &hosts[count++]))
            return fail(error, ERROR_CODE_INVALID,
                        "%s: expected NAME ROLES KEY [ADDRESS [REQUESTS]], not: %s", path,
                        lines[i]);
    out->hosts = hosts;
    out->hosts_count = count;
    return 0;
}
