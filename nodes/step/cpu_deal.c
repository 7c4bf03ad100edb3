#include "nodes/step/cpu_deal.h"

#include "schemas/base/memory.h"

#include <sys/param.h>

/* The core, socket or NUMA domain of the CPU at an index of the deal. */
static uint32_t holder_of(const struct cpu_deal *deal, enum cpu_unit unit, uint32_t index)
{
    uint32_t cpu = deal->cpus[index];
    if (unit == CPU_UNIT_LDOMS)
        return cpu_map_domain(deal->map, cpu);
    if (unit == CPU_UNIT_SOCKETS)
        return cpu / deal->map->socket_cpus;
    return unit == CPU_UNIT_CORES ? cpu / deal->map->threads : cpu;
}

/* Indices from `first` to before `end`. */
struct stretch {
    uint32_t first, end;
};

static struct stretch stretch_around(const struct cpu_deal *deal, enum cpu_unit unit,
                                     uint32_t index)
{
    uint32_t holder = holder_of(deal, unit, index);
    struct stretch stretch = { index, index + 1 };
    while (stretch.first && holder_of(deal, unit, stretch.first - 1) == holder)
        stretch.first--;
    while (stretch.end < deal->cpu_count && holder_of(deal, unit, stretch.end) == holder)
        stretch.end++;
    return stretch;
}

static uint32_t count_units(const struct cpu_deal *deal, enum cpu_unit unit)
{
    uint32_t count = 0;
    for (uint32_t index = 0; index < deal->cpu_count; index = stretch_around(deal, unit, index).end)
        count++;
    return count;
}

enum cpu_unit cpu_deal_match(const struct cpu_deal *deal)
{
    static const enum cpu_unit units[] = { CPU_UNIT_CORES, CPU_UNIT_THREADS, CPU_UNIT_SOCKETS };
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (count_units(deal, units[i]) == (uint64_t)deal->tasks * deal->cpus_per_task)
            return units[i];
    return CPU_UNIT_DEFAULT;
}

struct dealer {
    const struct cpu_deal *deal;
    enum cpu_unit wide; /* what the second level of -m goes round: sockets, or NUMA domains */
    bool *taken;
    uint32_t left;
    struct stretch socket; /* the one that was last taken from */
};

static uint32_t left_in(const struct dealer *dealer, struct stretch stretch)
{
    uint32_t left = 0;
    for (uint32_t index = stretch.first; index < stretch.end; index++)
        left += !dealer->taken[index];
    return left;
}

/* Goes round to the next socket that has so many left, or else to the next that has any. */
static void next_socket(struct dealer *dealer, uint32_t wanted)
{
    const struct cpu_deal *deal = dealer->deal;
    uint32_t start = dealer->socket.end % deal->cpu_count;
    for (;; wanted = 1) {
        uint32_t index = start;
        do {
            dealer->socket = stretch_around(deal, dealer->wide, index);
            if (left_in(dealer, dealer->socket) >= wanted)
                return;
            index = dealer->socket.end % deal->cpu_count;
        } while (index != start);
    }
}

static uint32_t first_left(const struct dealer *dealer, struct stretch stretch)
{
    while (stretch.first < stretch.end && dealer->taken[stretch.first])
        stretch.first++;
    return stretch.first;
}

static uint32_t on_emptiest_core(const struct dealer *dealer)
{
    uint32_t best = 0, fewest = UINT32_MAX;
    struct stretch core = { .end = dealer->socket.first };
    while (core.end < dealer->socket.end && fewest) {
        core = stretch_around(dealer->deal, CPU_UNIT_CORES, core.end);
        core.end = MIN(core.end, dealer->socket.end);
        uint32_t left = left_in(dealer, core), taken = core.end - core.first - left;
        if (left && taken < fewest) {
            best = first_left(dealer, core);
            fewest = taken;
        }
    }
    return best;
}

/* `last` is the task's previous CPU, unless this is its first. */
static uint32_t take_cpu(struct dealer *dealer, bool is_first, uint32_t last)
{
    const struct cpu_deal *deal = dealer->deal;
    if (!dealer->left) {
        memset(dealer->taken, 0, deal->cpu_count * sizeof *dealer->taken);
        dealer->left = deal->cpu_count;
        dealer->socket = (struct stretch){ 0 };
    }
    if (deal->socket_order == CPU_ORDER_CYCLIC && is_first)
        next_socket(dealer, deal->cpus_per_task);
    else if (deal->socket_order == CPU_ORDER_FCYCLIC || !left_in(dealer, dealer->socket))
        next_socket(dealer, 1);

    struct stretch core = stretch_around(deal, CPU_UNIT_CORES, last);
    bool stays = !is_first && deal->core_order != CPU_ORDER_FCYCLIC &&
                 last >= dealer->socket.first && last < dealer->socket.end && left_in(dealer, core);
    uint32_t index = stays                                 ? first_left(dealer, core)
                     : deal->core_order == CPU_ORDER_BLOCK ? first_left(dealer, dealer->socket)
                                                           : on_emptiest_core(dealer);
    dealer->taken[index] = true;
    dealer->left--;
    return index;
}

/* A task that is bound to cores uses up all their threads. */
static void use_up_core(struct dealer *dealer, uint32_t index)
{
    struct stretch core = stretch_around(dealer->deal, CPU_UNIT_CORES, index);
    dealer->left -= left_in(dealer, core);
    memset(dealer->taken + core.first, true, (core.end - core.first) * sizeof *dealer->taken);
}

void cpu_deal(const struct cpu_deal *deal, struct cpu_mask *masks)
{
    FREED bool *taken = xcalloc(deal->cpu_count, sizeof *taken);
    struct dealer dealer = { .deal = deal,
                             .wide = MAX(deal->unit, CPU_UNIT_SOCKETS),
                             .taken = taken };
    uint32_t cpus = MIN(deal->cpus_per_task, deal->cpu_count);
    bool has_core_for_each_cpu = deal->unit == CPU_UNIT_CORES &&
                                 (uint64_t)deal->tasks * cpus <= count_units(deal, CPU_UNIT_CORES);
    for (uint32_t task = 0; task < deal->tasks; task++) {
        uint32_t index = 0;
        for (uint32_t i = 0; i < cpus; i++) {
            index = take_cpu(&dealer, i == 0, index);
            struct stretch unit = stretch_around(deal, deal->unit, index);
            while (unit.first < unit.end)
                cpu_map_add_cpu(deal->map, deal->cpus[unit.first++], &masks[task]);
            if (has_core_for_each_cpu)
                use_up_core(&dealer, index);
        }
        if (deal->unit == CPU_UNIT_CORES)
            use_up_core(&dealer, index);
    }
}
