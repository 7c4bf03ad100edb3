#include "nodes/daemon/state.h"

#include "broker/runtime/clock.h"
#include "broker/runtime/log.h"

/* Allows for a new controller whose steady clock is a little behind. */
enum { SPARE_SECONDS = 60 };

int node_record(struct daemon *node, const struct ledger_entry *entry, struct error *error)
{
    int64_t now_us = clock_steady_us();
    int64_t spare_us = (int64_t)SPARE_SECONDS * MICROSECONDS_PER_SECOND;
    int64_t until_us = now_us + (int64_t)CREDENTIAL_LIFE_SECONDS * MICROSECONDS_PER_SECOND;
    struct ledger_entry kept = *entry;
    if (kept.until_us < until_us)
        kept.until_us = until_us;
    /* Until it has registered, the node cannot trust its idea of the time, and forgets nothing. */
    return ledger_put(node->ledger, &kept, node->settings ? now_us - spare_us : INT64_MIN, error);
}

void node_note(struct daemon *node, const struct ledger_entry *entry)
{
    struct error error;
    if (node_record(node, entry, &error) < 0)
        log_error("in the spool %s: %s", node->spool, error.message);
}

bool node_has_noted(const struct daemon *node, uint64_t serial, enum ledger_state state)
{
    const struct ledger_entry *entry = ledger_find(node->ledger, serial);
    return entry && entry->state == state;
}

int64_t node_clock_offset_us(const struct daemon *node)
{
    return broker_now_us(node->broker) - clock_monotonic_us();
}

int64_t node_now(const struct daemon *node)
{
    return broker_now_us(node->broker) / MICROSECONDS_PER_SECOND;
}
