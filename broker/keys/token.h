/* A token as people handle it, and keys as they are shown. */
#pragma once

#include "broker/keys/passport.h"
#include "schemas/base/buffer.h"

enum { FINGERPRINT_SIZE = 17 };

void token_format(const struct join_token *token, struct buffer *out);
/* With "-" it reads the text from standard input, which keeps it out of the list of processes. */
int token_parse(const char *text, struct arena *arena, struct join_token *out, struct error *error);
bool token_is_likely(const char *text); /* token_parse would at least begin to read it */
/* Only its keys are set. */
struct passport token_passport(const struct join_token *token);

/* The first bytes of a public key in hexadecimal. Returns `out`. */
const char *key_fingerprint(struct bytes key, char out[FINGERPRINT_SIZE]);
