/* Lists of generic resources, written as in gpu:a100:2,bandwidth:4G, and what a request adds up to.
 */
#pragma once

#include "schemas/base/arena.h"
#include "schemas/base/buffer.h"
#include "schemas/base/error.h"

enum { MAX_GRES_ITEMS = 64, MAX_GRES_NAME = 128 };

/* Times a count of tasks or nodes, it may not fit 64 bits: use gres_times. */
#define MAX_GRES_COUNT (UINT64_C(1) << 56)

struct gres_item {
    const char *name, *type; /* the type may be NULL */
    uint64_t count;
    bool no_consume;
};

struct gres_list {
    struct gres_item *items;
    size_t count;
};

/* 4, or 4K, 4M, 4G, 4T or 4P for powers of 1024. */
int gres_count_parse(const char *text, uint64_t *out, struct error *error);
void gres_count_format(uint64_t count, struct buffer *out);

/* Items are NAME[:TYPE][:no_consume][:COUNT], or with a `name` [TYPE:]COUNT. NULL and none are the
 * empty list. */
int gres_list_parse(const char *text, const char *name, struct arena *arena, struct gres_list *out,
                    struct error *error);

enum gres_scope { PER_JOB, PER_NODE, PER_SOCKET, PER_TASK, GRES_SCOPES };

/* All that a request says of one name and type. */
struct gres_want {
    const char *name, *type;
    uint64_t per[GRES_SCOPES];
};

/* No device could serve two of them. */
struct gres_wants {
    struct gres_want *items;
    size_t count;
};

/* The request may be NULL. Counts of zero ask for nothing, and are left out. */
int gres_wants_of(const struct gres_request *request, struct arena *arena, struct gres_wants *out,
                  struct error *error);

/* Whether it has any list, even one that asks for nothing. */
bool gres_request_counts(const struct gres_request *request);

/* What there is to show of a request: the scopes, and then these. */
enum { FACET_CPUS = GRES_SCOPES, FACET_MEMORY, FACET_BIND, FACET_TASKS, GRES_FACETS };

/* As squeue and scontrol show it: gres:gpu:a100:2. NULL if the request says nothing of that. */
const char *gres_request_text(const struct gres_request *request, int facet, struct arena *arena);

static inline uint64_t gres_times(uint64_t amount, uint64_t factor)
{
    uint64_t product;
    return __builtin_mul_overflow(amount, factor, &product) ? UINT64_MAX : product;
}

static inline uint64_t gres_plus(uint64_t amount, uint64_t more)
{
    return amount + more < amount ? UINT64_MAX : amount + more;
}
