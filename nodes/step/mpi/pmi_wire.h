/* The wire formats of PMI-1 and PMI-2. Nothing here does I/O.
 *
 * PMI-1 has lines:                          cmd=put kvsname=7.0 key=a value=b c
 * PMI-2 has a length in six characters:     30    cmd=kvs-put;key=a;value=b;;c;
 * A connection begins in the first, and its init may ask for the second. */
#pragma once

#include "schemas/base/buffer.h"
#include "schemas/base/error.h"

enum pmi_version { PMI_1 = 1, PMI_2 = 2 };

enum {
    MAX_PMI_REQUEST = 65536,
    /* These three count a NUL, and are what both protocols' clients have room for. */
    MAX_PMI_NAME = 256,
    MAX_PMI_KEY = 64,
    MAX_PMI_VALUE = 1024,
};

/* Its fields, each a name and a value that end in NULs. The first value is the command. */
struct pmi_request {
    struct buffer fields;
};

/* Reads the first request of the input into an empty one, and sets *size to the bytes that it took;
 * or to zero if it is not all there. */
int pmi_request_read(enum pmi_version version, struct bytes input, struct pmi_request *out,
                     size_t *size, struct error *error);
void pmi_request_release(struct pmi_request *request);
const char *pmi_request_command(const struct pmi_request *request);
const char *pmi_request_field(const struct pmi_request *request, const char *name); /* or NULL */

struct pmi_reply {
    enum pmi_version version;
    struct buffer text;
};

void pmi_reply_add(struct pmi_reply *reply, const char *name, const char *format, ...)
    PRINTF_LIKE(3, 4);
void pmi_reply_append(struct pmi_reply *reply, const struct pmi_reply *more);
/* Adds it, framed, to `out`, and releases it. */
void pmi_reply_finish(struct pmi_reply *reply, struct buffer *out);
