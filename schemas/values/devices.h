/* A node's devices, and which of them a placement gives to a job or step. */
#pragma once

#include "schemas/base/arena.h"
#include "schemas/messages.h"

#define GRES_GPU "gpu"

/* Shards and MPS are shares of a GPU. */
bool gres_is_shared(const char *name);
bool gres_uses_gpus(const char *name); /* it is gpu, or shares of one */

/* `node` is an index into the placement's nodes. A GPU counts as given if shares of it are. */
bool device_is_given(const struct device *device, const struct placement *placement, uint32_t node);

/* For each node of the placement, what it gives, as in gpu:a100:2(IDX:0-1); or NULL. */
const char **devices_by_node(const struct placement *placement, struct arena *arena);

/* Adds the amounts of generic resources up, by name and type, for showing. A zeroed one is empty.
 */
struct gres_tally {
    struct gres_sum {
        const char *name, *type;
        uint64_t count;
    } * sums;
    size_t count;
};

#define SCOPED_TALLY(name) OWNED(gres_tally_release) struct gres_tally name = { 0 }

void gres_tally_add(struct gres_tally *tally, const char *name, const char *type, uint64_t count);
void gres_tally_release(struct gres_tally *tally);

/* As in gpu:a100:2,shard:8. NULL if it is empty. */
const char *gres_tally_text(const struct gres_tally *tally, struct arena *arena);
/* As in gres/gpu=2,gres/gpu:a100=2, for those in AccountingStorageTRES. NULL if there are none. */
const char *gres_tally_tres(const struct gres_tally *tally, const char *tracked,
                            struct arena *arena);
