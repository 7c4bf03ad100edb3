#include "controller/core/gres/stock.h"

#include "schemas/base/text.h"
#include "schemas/values/devices.h"

#include <assert.h>
#include <sys/param.h>

static size_t size_for(size_t lots)
{
    return sizeof(struct stock) + lots * sizeof(struct lot);
}

struct stock *stock_new(size_t room_for, struct arena *arena)
{
    return arena ? arena_alloc(arena, 1, size_for(room_for)) : xcalloc(1, size_for(room_for));
}

struct stock *stock_copy(const struct stock *stock, struct arena *arena)
{
    if (!stock || !stock->count)
        return NULL;
    struct stock *copy = memcpy(stock_new(stock->count, arena), stock, size_for(stock->count));
    copy->free_cores = NULL;
    return copy;
}

void stock_add(struct stock *stock, const struct lot *lot, uint64_t amount)
{
    stock->lots[stock->count++] = (struct lot){ lot->device, lot->near, amount, amount };
    stock->has_shares |= gres_is_shared(lot->device->name);
    stock->has_near_cores |= lot->near != NULL;
}

static void move(struct stock *stock, const struct stock *taken, bool back)
{
    size_t at = 0;
    FOR_EACH_LOT (part, taken) {
        while (stock->lots[at].device != part->device)
            at++;
        struct lot *lot = &stock->lots[at];
        if (!lot->device->no_consume)
            lot->free = back ? lot->free + part->total : lot->free - part->total;
        assert(lot->free <= lot->total);
    }
}

void stock_take(struct stock *stock, const struct stock *taken)
{
    move(stock, taken, false);
}

void stock_give_back(struct stock *stock, const struct stock *taken)
{
    move(stock, taken, true);
}

bool lot_serves(const struct lot *lot, const struct gres_want *want)
{
    return text_equal(lot->device->name, want->name) &&
           (!want->type || text_equal_nocase(lot->device->type, want->type));
}

static bool excludes(const struct device *in_use, const struct device *device)
{
    if (text_equal(in_use->name, device->name))
        return device->one_sharing;
    return in_use->index == device->index && gres_uses_gpus(in_use->name) &&
           gres_uses_gpus(device->name);
}

uint64_t lot_available(const struct stock *stock, const struct lot *lot)
{
    if (!stock->has_shares || lot->free < lot->total)
        return lot->free;
    FOR_EACH_LOT (other, stock)
        if (other->free < other->total && excludes(other->device, lot->device))
            return 0;
    return lot->free;
}

static uint64_t together(const struct gres_want *want, uint64_t amount, uint64_t more)
{
    return gres_is_shared(want->name) ? MAX(amount, more) : gres_plus(amount, more);
}

uint64_t stock_available(const struct stock *stock, const struct gres_want *want)
{
    uint64_t amount = 0;
    FOR_EACH_LOT (lot, stock)
        if (lot->free && lot_serves(lot, want))
            amount = together(want, amount, lot_available(stock, lot));
    return amount;
}

uint64_t stock_total(const struct stock *stock, const struct gres_want *want)
{
    uint64_t amount = 0;
    FOR_EACH_LOT (lot, stock)
        if (lot_serves(lot, want))
            amount = together(want, amount, lot->total);
    return amount;
}

uint64_t stock_gpus(const struct stock *stock)
{
    return stock_total(stock, &(struct gres_want){ .name = GRES_GPU });
}

bool stock_is_untouched(const struct stock *stock)
{
    FOR_EACH_LOT (lot, stock)
        if (lot->free < lot->total)
            return false;
    return true;
}
