/* Amounts of a node's devices. A job's stock is drawn from its node's, and a step's from its job's.
 */
#pragma once

#include "controller/core/base/bitmap.h"
#include "schemas/values/gres.h"

struct lot {
    const struct device *device;
    hwloc_const_bitmap_t near; /* its cores; NULL if all are as near */
    uint64_t total, free;
};

/* One block, in the order of the node's devices. NULL is an empty one. */
struct stock {
    hwloc_const_bitmap_t free_cores; /* NULL: reckon with all of them */
    bool has_shares, has_near_cores;
    size_t count;
    struct lot lots[];
};

#define FOR_EACH_LOT(name, stock)                                             \
    for (__typeof__(&(stock)->lots[0]) name = (stock) ? (stock)->lots : NULL; \
         (name) && (name) < (stock)->lots + (stock)->count; (name)++)

/* Without an arena, these are for free(). */
struct stock *stock_new(size_t room_for, struct arena *arena);
struct stock *stock_copy(const struct stock *stock, struct arena *arena);
void stock_add(struct stock *stock, const struct lot *lot, uint64_t amount);

void stock_take(struct stock *stock, const struct stock *taken);
void stock_give_back(struct stock *stock, const struct stock *taken);

bool lot_serves(const struct lot *lot, const struct gres_want *want);
/* A GPU is either whole or shared out, so less can be had of a lot than is free. */
uint64_t lot_available(const struct stock *stock, const struct lot *lot);

/* The most that one request can have now. Shards and MPS shares all come from one GPU. */
uint64_t stock_available(const struct stock *stock, const struct gres_want *want);
uint64_t stock_total(const struct stock *stock, const struct gres_want *want);
uint64_t stock_gpus(const struct stock *stock);
bool stock_is_untouched(const struct stock *stock);
