#include "broker/keys/credential.h"

#include "schemas/wire/wire.h"

#include <sodium.h>

struct hash hash_of(struct bytes content)
{
    struct hash hash;
    crypto_generichash(hash.bytes, sizeof hash.bytes, content.data, content.size, NULL, 0);
    return hash;
}

bool hash_matches(struct bytes hash, struct bytes content)
{
    struct hash actual = hash_of(content);
    return bytes_equal(hash, hash_bytes(&actual));
}

void signing_secret_derive(const uint8_t secret[KEY_SIZE], uint8_t out[KEY_SIZE])
{
    crypto_kdf_derive_from_key(out, KEY_SIZE, 1, "sluicecr", secret);
}

void signing_key_of(const uint8_t signing_secret[KEY_SIZE], struct signing_key *out)
{
    crypto_sign_seed_keypair(out->public_key, out->secret_key, signing_secret);
}

void signing_key_derive(const uint8_t secret[KEY_SIZE], struct signing_key *out)
{
    uint8_t seed[KEY_SIZE];
    signing_secret_derive(secret, seed);
    signing_key_of(seed, out);
    sodium_memzero(seed, sizeof seed);
}

/* What is signed is the credential's hash: Ed25519 would read a wide job's credential twice, and
 * with a slower hash. */
struct grant credential_sign(const struct credential *credential, const struct signing_key *key,
                             struct arena *arena)
{
    SCOPED_BUFFER(encoded);
    wire_encode(&credential_type, credential, &encoded);
    struct hash hash = hash_of(buffer_bytes(&encoded));
    uint8_t *signature = ARENA_NEW(arena, uint8_t, crypto_sign_BYTES);
    crypto_sign_detached(signature, NULL, hash.bytes, sizeof hash.bytes, key->secret_key);
    return (struct grant){ .credential = arena_bytes(arena, buffer_bytes(&encoded)),
                           .signature = bytes_of(signature, crypto_sign_BYTES) };
}

const struct credential *credential_read(const struct grant *grant, struct arena *arena,
                                         struct error *error)
{
    struct credential *credential = ARENA_NEW(arena, struct credential, 1);
    if (wire_decode_own(&credential_type, grant->credential, arena, credential, error) < 0)
        return NULL;
    if (!credential->job->spec || !credential->step->placement) {
        error_set(error, ERROR_CODE_CREDENTIAL, "it names no job or no nodes");
        return NULL;
    }
    return credential;
}

const struct credential *credential_verify(const struct grant *grant, struct bytes public_key,
                                           struct bytes command, struct arena *arena,
                                           struct error *error)
{
    struct hash hash = hash_of(grant->credential);
    if (public_key.size != KEY_SIZE || grant->signature.size != crypto_sign_BYTES ||
        crypto_sign_verify_detached(grant->signature.data, hash.bytes, sizeof hash.bytes,
                                    public_key.data) != 0) {
        error_set(error, ERROR_CODE_CREDENTIAL, "the controller did not sign it");
        return NULL;
    }
    const struct credential *credential = credential_read(grant, arena, error);
    if (!credential || (credential->command_hash.size == 0 && command.size == 0))
        return credential;
    if (!hash_matches(credential->command_hash, command)) {
        error_set(error, ERROR_CODE_CREDENTIAL, "it was issued for another command");
        return NULL;
    }
    return credential;
}
