/* The tables that the generator writes and the codec walks.
 *
 * In a generated struct a string is NULL when absent, a nested record is a pointer, and a list
 * `x` is a pointer followed by `x_count`. A zeroed struct has nothing set. */
#pragma once

#include "schemas/base/bytes.h"

enum wire_kind {
    WIRE_BOOL,
    WIRE_U32,
    WIRE_I32,
    WIRE_U64,
    WIRE_I64,
    WIRE_F64,
    WIRE_ENUM,
    WIRE_STRING,
    WIRE_BYTES,
    WIRE_RECORD,
};

/* Who sends or takes a message. One party can have several roles. */
enum role {
    ROLE_USER = 1 << 0,       /* anybody whom a door vouches for */
    ROLE_OPERATOR = 1 << 1,   /* such a user with an operator's rights */
    ROLE_NODE = 1 << 2,       /* a compute node's daemon */
    ROLE_DAEMON = 1 << 3,     /* any holder of a host key */
    ROLE_CONTROLLER = 1 << 4, /* the controller */
    ROLE_DOOR = 1 << 5,       /* a daemon, towards its local clients */
    ROLE_CLIENT = 1 << 6,     /* a command or a script */
    ROLE_SUPERVISOR = 1 << 7, /* sluice-step */
    ROLE_ADMIN = 1 << 8,      /* an operator who may also change the cluster itself */
    ROLE_GUEST = 1 << 9,      /* the holder of a token */
    ROLE_PEER = 1 << 10,      /* the controller of a linked cluster */
};

struct wire_value {
    uint32_t number;
    const char *name, *label, *short_label;
};

struct wire_enum {
    const char *name;
    const struct wire_value *values;
    size_t value_count;
    bool open; /* a later release may send values that this one does not know */
};

struct wire_field {
    const char *name;
    const struct wire_type *record;
    const struct wire_enum *values;
    uint64_t max;       /* value of a number, or length of a string or bytes */
    uint64_t set_bits;  /* see WIRE_SET_BY */
    uint32_t max_count; /* items of a list; zero if it is not a list */
    uint16_t offset, set_at;
    uint8_t tag, kind;
    bool required;
};

/* A field is set if this member of its struct is not zero. Jobs have two hundred fields and few
 * that are set, so that is told without a branch, by some bits of an aligned word. */
#define WIRE_SET_BY(type, member)             \
    .set_at = offsetof(type, member) / 8 * 8, \
    .set_bits = WIRE_BITS(offsetof(type, member) % 8, sizeof(__typeof__(((type *)0)->member)))
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define WIRE_BITS(first, bytes) (UINT64_MAX >> (64 - 8 * (bytes)) << 8 * (first))
#else
#define WIRE_BITS(first, bytes) (UINT64_MAX << (64 - 8 * (bytes)) >> 8 * (first))
#endif

struct wire_type {
    const char *name;
    const struct wire_field *fields; /* in order of tag */
    const uint8_t *places;           /* by tag, up to the last: a field's index plus one, or zero */
    size_t field_count, place_count, size;
    bool has_required;
    /* Messages only. */
    bool changes; /* its reply is stored, so that a retry changes nothing */
    bool waits;   /* its reply may take any time */
    uint32_t tag;
    unsigned senders, receivers; /* enum role */
    const struct wire_type *reply;
};

/* By tag, with gaps. */
extern const struct wire_type *const wire_messages[];
extern const size_t wire_messages_count;
