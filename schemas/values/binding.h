/* The values of --cpu-bind and --mem-bind. */
#pragma once

#include "schemas/base/arena.h"
#include "schemas/base/error.h"

enum binding_subject { BIND_CPUS, BIND_MEMORY };

enum binding_kind {
    BINDING_UNSAID,
    BINDING_UNIT, /* none too */
    BINDING_LOCAL,
    BINDING_RANK,
    BINDING_MAP,
    BINDING_MASK,
};

struct binding_item {
    uint32_t number;    /* in a map */
    const char *digits; /* of a mask: hexadecimal, without 0x */
    uint32_t repeats;
};

struct binding_value {
    enum binding_kind kind;
    enum cpu_unit unit; /* with rank, map and mask: ldoms if they count NUMA domains */
    const char *type;   /* as SLURM_CPU_BIND_TYPE has it: rank, or map_cpu: */
    const char *list;   /* as typed, or empty */
    struct binding_item *items;
    size_t item_count;
    bool verbose, prefer, help;
};

/* NULL says nothing. */
int binding_parse(enum binding_subject subject, const char *text, struct arena *arena,
                  struct binding_value *out, struct error *error);
/* The list is used again from its start as often as it takes. */
const struct binding_item *binding_item_of(const struct binding_value *value, uint32_t task);
const char *binding_help(enum binding_subject subject);

/* SLURM_CPU_BIND or SLURM_MEM_BIND, which is also the stem of the variables that hold its parts. */
const char *binding_variable(enum binding_subject subject);
