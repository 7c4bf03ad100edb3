#include "cli/status/node_state.h"

#include "schemas/base/text.h"

/* A node is in one of the first five, and has any of the rest. Their order is that of sinfo. */
enum {
    UNKNOWN = 1 << 0,
    DOWN = 1 << 1,
    IDLE = 1 << 2,
    ALLOCATED = 1 << 3,
    MIXED = 1 << 4,
    DRAINED = 1 << 5,
    DRAINING = 1 << 6,
    COMPLETING = 1 << 7,
    NOT_RESPONDING = 1 << 8,
    FAILED = 1 << 9,
    FAILING = 1 << 10,
    REBOOT_REQUESTED = 1 << 11,
    REBOOT_ISSUED = 1 << 12,
    REBOOTING = 1 << 13, /* either of those, and no job is in the way */
    PLANNED = 1 << 14,
    MAINTENANCE = 1 << 15,
    RESERVED = 1 << 16,
    SERVICED = 1 << 17, /* in maintenance, and there is nothing else to say of it */
};

// clang-format off
/* sinfo shows the first that applies. */
static const struct state {
    unsigned any_of;
    const char *short_name, *long_name;
} shown_states[] = {
    { SERVICED,   "maint", "maint" },
    { REBOOTING,  "boot",  "reboot" },
    { FAILING,    "failg", "failing" },
    { FAILED,     "fail",  "fail" },
    { DRAINING,   "drng",  "draining" },
    { DRAINED,    "drain", "drained" },
    { DOWN,       "down",  "down" },
    { ALLOCATED,  "alloc", "allocated" },
    { COMPLETING, "comp",  "completing" },
    { MIXED,      "mix",   "mixed" },
    { RESERVED,   "resv",  "reserved" },
    { PLANNED,    "plnd",  "planned" },
    { IDLE,       "idle",  "idle" },
    { UNKNOWN,    "unk",   "unknown" },
}, complete_states[] = {
    { UNKNOWN,            .long_name = "UNKNOWN" },
    { DOWN,               .long_name = "DOWN" },
    { IDLE,               .long_name = "IDLE" },
    { ALLOCATED,          .long_name = "ALLOCATED" },
    { MIXED,              .long_name = "MIXED" },
    { COMPLETING,         .long_name = "COMPLETING" },
    { DRAINED | DRAINING, .long_name = "DRAIN" },
    { FAILED | FAILING,   .long_name = "FAIL" },
    { MAINTENANCE,        .long_name = "MAINTENANCE" },
    { REBOOT_REQUESTED,   .long_name = "REBOOT_REQUESTED" },
    { REBOOT_ISSUED,      .long_name = "REBOOT_ISSUED" },
    { RESERVED,           .long_name = "RESERVED" },
    { NOT_RESPONDING,     .long_name = "NOT_RESPONDING" },
    { PLANNED,            .long_name = "PLANNED" },
}, asked_states[] = { /* where --states means more than what is shown, or something else */
    { DRAINED | DRAINING, "drain",      "drain" },
    { ALLOCATED | MIXED,  "alloc",      "allocated" },
    { NOT_RESPONDING,     "no_respond", "not_responding" },
    { FAILED | FAILING,   "fail",       "fail" },
    { REBOOT_REQUESTED,   "reboot",     "reboot_requested" },
    { REBOOT_ISSUED,      "reboot^",    "reboot_issued" },
    { MAINTENANCE,        "maint",      "maintenance" },
    { 0, "cloud",  "dynamic" },
    { 0, "futr",   "future" },
    { 0, "inval",  "invalid_reg" },
    { 0, "npc",    "perfctrs" },
    { 0, "pow_dn", "power_down" },
    { 0, "pow_up", "powering_up" },
    { 0, "powered_down", "powering_down" },
};
// clang-format on

bool node_is_busy(const struct node *node)
{
    return node->used_cpus > 0 || node->completing;
}

static unsigned base_state(const struct node *node)
{
    if (node->down)
        return DOWN;
    if (node->used_cpus > 0)
        return node->used_cpus < node_usable_cpus(node) ? MIXED : ALLOCATED;
    return node->registered ? IDLE : UNKNOWN;
}

static unsigned states_of(const struct node *node)
{
    unsigned states = base_state(node);
    if (node->planned)
        states |= PLANNED;
    if (node->is_reserved)
        states |= RESERVED;
    if (node->in_maintenance)
        states |= MAINTENANCE | (node->down || node->drain || node->used_cpus ? 0 : SERVICED);
    if (node->failing)
        states |= node_is_busy(node) ? FAILING : FAILED;
    else if (node->drain)
        states |= node_is_busy(node) ? DRAINING : DRAINED;
    if (node->reboot == REBOOT_STAGE_REQUESTED)
        states |= REBOOT_REQUESTED | (node_is_busy(node) ? 0 : REBOOTING);
    else if (node->reboot == REBOOT_STAGE_ISSUED)
        states |= REBOOT_ISSUED | REBOOTING;
    return states | (node->completing ? COMPLETING : 0) | (node->responding ? 0 : NOT_RESPONDING);
}

int64_t node_state_rank(const struct node *node)
{
    return states_of(node);
}

static void add_complete(unsigned states, struct buffer *out)
{
    const char *joint = "";
    for (size_t i = 0; i < COUNT_OF(complete_states); i++)
        if (states & complete_states[i].any_of) {
            buffer_printf(out, "%s%s", joint, complete_states[i].long_name);
            joint = "+";
        }
}

void node_state_format(const struct node *node, enum node_spelling spelling, struct buffer *out)
{
    unsigned states = states_of(node);
    if (spelling == NODE_STATE_COMPLETE) {
        add_complete(states, out);
        return;
    }
    const struct state *shown = shown_states;
    while (!(states & shown->any_of))
        shown++;
    buffer_add_text(out, spelling == NODE_STATE_SHORT ? shown->short_name : shown->long_name);
    if ((states & MAINTENANCE) && !(states & SERVICED))
        buffer_add_char(out, '$');
    else if (states & REBOOT_ISSUED)
        buffer_add_char(out, '^');
    else if ((states & REBOOT_REQUESTED) && !(states & REBOOTING))
        buffer_add_char(out, '@');
    else if (states & NOT_RESPONDING)
        buffer_add_char(out, '*');
    else if (shown->any_of == ALLOCATED && (states & COMPLETING))
        buffer_add_char(out, '+');
}

static const struct state *find(const struct state *states, size_t count, const char *word)
{
    for (size_t i = 0; i < count; i++)
        if (text_equal_nocase(states[i].short_name, word) ||
            text_equal_nocase(states[i].long_name, word))
            return &states[i];
    return NULL;
}

int node_is_in_state(const struct node *node, const char *words, struct error *error)
{
    bool in_all = true;
    do {
        size_t length = strcspn(words, "&");
        FREED char *word = xstrndup(words, length);
        const struct state *state = find(asked_states, COUNT_OF(asked_states), word);
        if (!state)
            state = find(shown_states, COUNT_OF(shown_states), word);
        if (!state && !text_equal_nocase(word, "all"))
            return fail(error, ERROR_CODE_INVALID,
                        "Bad state string: \"%s\"; the valid states include idle, mixed, "
                        "allocated, completing, down, drain, draining, drained and no_respond",
                        word);
        in_all &= !state || (states_of(node) & state->any_of) != 0;
        words += length;
    } while (*words++);
    return in_all;
}

uint32_t node_usable_cpus(const struct node *node)
{
    const struct hardware *hardware = node->hardware;
    return hardware ? hardware->cpus - node->reserved_cores * hardware->threads_per_core : 0;
}
