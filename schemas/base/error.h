/* A call that can fail returns 0, or -1 (or NULL) with the error filled in. Libraries do not log.
 */
#pragma once

#include "schemas/base/memory.h"
#include "schemas/messages.h"

struct error {
    enum error_code code; /* for programs */
    char message[512];    /* for people */
};

/* The message is the code's label, if it has one, then a colon and the cause. */
void error_set(struct error *error, enum error_code code, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* The message is the text, a colon, and what errno says. errno is left alone. */
void error_set_errno(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
/* Puts context and a colon before the message that is there. */
void error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* As above, and -1: `return fail(error, ERROR_CODE_PARTITION, "%s", name);`. They are macros so
 * that the compiler and the analyser see the -1. */
#define fail(...) (error_set(__VA_ARGS__), failed())
#define fail_errno(...) (error_set_errno(__VA_ARGS__), failed())
#define fail_within(...) (error_prefix(__VA_ARGS__), failed())

static inline int failed(void)
{
    return -1;
}
