#include "broker/keys/token.h"

#include "schemas/base/file.h"
#include "schemas/base/text.h"
#include "schemas/wire/wire.h"

#include <sodium.h>
#include <sys/param.h>
#include <unistd.h>

#define PREFIX "sluice1-"
#define BLANKS " \t\r\n" /* as mail and terminals add them */

/* A token ends in some of its own hash, so that one that was copied badly is told at once. */
enum { CHECK_SIZE = 4, MAX_TOKEN = 8192, ALPHABET = sodium_base64_VARIANT_URLSAFE_NO_PADDING };

void token_format(const struct join_token *token, struct buffer *out)
{
    SCOPED_BUFFER(encoded);
    wire_encode(&join_token_type, token, &encoded);
    struct hash check = hash_of(buffer_bytes(&encoded));
    buffer_add(&encoded, check.bytes, CHECK_SIZE);
    size_t size = sodium_base64_encoded_len(encoded.size, ALPHABET);
    buffer_add_text(out, PREFIX);
    sodium_bin2base64(buffer_reserve(out, size), size, (const uint8_t *)encoded.data, encoded.size,
                      ALPHABET);
    out->size += size - 1;
}

static bool unwrap(const char *text, struct arena *arena, struct bytes *out)
{
    uint8_t *content = ARENA_NEW(arena, uint8_t, MAX_TOKEN);
    size_t size;
    if (sodium_base642bin(content, MAX_TOKEN, text, strlen(text), BLANKS, &size, NULL, ALPHABET) !=
            0 ||
        size < CHECK_SIZE)
        return false;
    *out = bytes_of(content, size - CHECK_SIZE);
    struct hash check = hash_of(*out);
    return memcmp(check.bytes, content + out->size, CHECK_SIZE) == 0;
}

static bool is_whole(const struct join_token *token)
{
    for (size_t i = 0; i < token->listeners_count; i++)
        if (token->listeners[i].key.size != KEY_SIZE)
            return false;
    return token->listeners_count > 0 && token->secret.size == KEY_SIZE;
}

bool token_is_likely(const char *text)
{
    return text_equal(text, "-") || text_after(text, PREFIX);
}

int token_parse(const char *text, struct arena *arena, struct join_token *out, struct error *error)
{
    SCOPED_BUFFER(input);
    bool is_piped = text_equal(text, "-");
    if (is_piped && file_read_fd(STDIN_FILENO, "the token", MAX_TOKEN, &input, error) < 0)
        return -1;
    const char *whole = is_piped ? buffer_text(&input) : text;
    const char *rest = text_after(whole + strspn(whole, BLANKS), PREFIX);
    struct bytes content;
    if (!rest)
        return fail(error, ERROR_CODE_INVALID,
                    "a token begins with " PREFIX "; get one with sluice token");
    if (!unwrap(rest, arena, &content) ||
        wire_decode(&join_token_type, content, arena, out, error) < 0 || !is_whole(out))
        return fail(error, ERROR_CODE_INVALID,
                    "the token is cut short or changed; copy all of it again");
    return 0;
}

struct passport token_passport(const struct join_token *token)
{
    struct passport passport = { 0 };
    passport_set_key(&passport, token->secret.data);
    return passport;
}

const char *key_fingerprint(struct bytes key, char out[FINGERPRINT_SIZE])
{
    return sodium_bin2hex(out, FINGERPRINT_SIZE, key.data, MIN(key.size, FINGERPRINT_SIZE / 2));
}
