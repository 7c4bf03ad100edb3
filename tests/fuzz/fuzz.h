/* What the fuzzers share. Besides the sanitizers' findings, a failed assert is one. */
#pragma once

#include "schemas/base/arena.h"
#include "schemas/base/buffer.h"
#include "schemas/base/error.h"

#include <assert.h>

/* Each fuzzer defines this. `text` is the input up to its first NUL. */
void fuzz(struct bytes input, const char *text, struct arena *arena);

/* Whether a call succeeded. If not, it must have said why. */
bool accepted(int result, const struct error *error);
