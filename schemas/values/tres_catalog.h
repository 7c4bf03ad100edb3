/* The trackable resources of a cluster, numbered, and amounts as arrays with one for each. */
#pragma once

#include "schemas/base/arena.h"
#include "schemas/base/error.h"
#include "schemas/values/tres.h"

/* Those that every cluster has. The rest of AccountingStorageTRES follows, in its order. */
enum {
    TRES_CPU,
    TRES_MEM, /* in mebibytes */
    TRES_ENERGY,
    TRES_NODE,
    TRES_BILLING,
    TRES_DISK,
    TRES_VMEM,
    TRES_PAGES,
    TRES_BUILT_IN,
};

struct tres_catalog {
    const char *const *names; /* cpu, gres/gpu, gres/gpu:a100, license/matlab */
    size_t count;             /* at most MAX_TRES */
};

/* `tracked` is AccountingStorageTRES in lower case, or NULL. */
int tres_catalog_make(const char *tracked, struct arena *arena, struct tres_catalog *out,
                      struct error *error);
int tres_index(const struct tres_catalog *catalog, const char *name); /* in any case; else -1 */
uint32_t tres_id(size_t index);                                       /* as Slurm numbers them */

/* Fills an amount for each of the catalog. `licenses` is as in -L, or NULL. */
void tres_amounts(const struct tres_catalog *catalog, const struct tres *tres, const char *licenses,
                  uint64_t *out);

struct tres_item {
    size_t index;
    uint64_t amount; /* INFINITE64 for -1 */
};

/* As in cpu=10,mem=2G,gres/gpu=-1. A count may end in K, M, G, T or P, each 1024 of the last. */
int tres_parse_list(const struct tres_catalog *catalog, const char *text, struct arena *arena,
                    struct tres_item **items, size_t *count, struct error *error);
