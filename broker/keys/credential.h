/* Content hashes, and signing and checking credentials. Nothing here does I/O. */
#pragma once

#include "schemas/base/arena.h"
#include "schemas/base/error.h"

enum { KEY_SIZE = 32, CREDENTIAL_LIFE_SECONDS = 120 };

struct hash {
    uint8_t bytes[HASH_SIZE];
};

struct hash hash_of(struct bytes content);
bool hash_matches(struct bytes hash, struct bytes content);

static inline struct bytes hash_bytes(const struct hash *hash)
{
    return bytes_of(hash->bytes, sizeof hash->bytes);
}

struct signing_key {
    uint8_t public_key[KEY_SIZE], secret_key[2 * KEY_SIZE];
};

/* The same for the same secret, and of no help in finding it. */
void signing_key_derive(const uint8_t secret[KEY_SIZE], struct signing_key *out);
/* Its two halves. A standby is given what lies between, and cannot get the CURVE key from that. */
void signing_secret_derive(const uint8_t secret[KEY_SIZE], uint8_t out[KEY_SIZE]);
void signing_key_of(const uint8_t signing_secret[KEY_SIZE], struct signing_key *out);

/* The grant's bytes live in the arena. */
struct grant credential_sign(const struct credential *credential, const struct signing_key *key,
                             struct arena *arena);

/* Decodes without checking the signature: for a client, which has it from the controller. */
const struct credential *credential_read(const struct grant *grant, struct arena *arena,
                                         struct error *error);

/* Checks the signature, that the credential is whole, and that it was issued for this command.
 * Whether it has expired or is spent is for the node to say. */
const struct credential *credential_verify(const struct grant *grant, struct bytes public_key,
                                           struct bytes command, struct arena *arena,
                                           struct error *error);
