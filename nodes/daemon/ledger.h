/* What a node has started and stopped: a table by serial, kept in a file that is only appended to
 * and now and then rewritten. Nothing is synced, since what the page cache can lose is lost only in
 * a reboot, and that begins a new incarnation. */
#pragma once

#include "schemas/base/error.h"

struct ledger;

/* Begins a new ledger, and sets *is_new, unless the file holds one from this boot. */
struct ledger *ledger_open(const char *path, const char *boot_id, bool *is_new,
                           struct error *error);
void ledger_close(struct ledger **ledger);

uint64_t ledger_incarnation(const struct ledger *ledger);

/* Borrowed until the next change, or NULL. */
const struct ledger_entry *ledger_find(const struct ledger *ledger, uint64_t serial);

/* The entries whose supervisors may still run, in an array for free(). */
struct ledger_entry *ledger_supervised(const struct ledger *ledger, size_t *count);

/* Only from the table: the file has it until it is next rewritten. */
void ledger_drop(struct ledger *ledger, uint64_t serial);

/* The table takes the entry even if the file cannot. Entries that ran out before now_us, and have
 * no supervisor, may be forgotten. */
int ledger_put(struct ledger *ledger, const struct ledger_entry *entry, int64_t now_us,
               struct error *error);
