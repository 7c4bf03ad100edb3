#include "nodes/daemon/ledger.h"

#include "broker/runtime/clock.h"
#include "schemas/base/file.h"
#include "schemas/base/text.h"
#include "schemas/wire/wire.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <uthash.h>

/* The file is rewritten when it has doubled and grown by this many records. */
enum { MIN_GROWTH = 4096, MAX_LEDGER_BYTES = 1 << 30 };

struct row {
    struct ledger_entry entry;
    UT_hash_handle hh;
};

struct ledger {
    char *path, *boot_id;
    uint64_t incarnation;
    struct row *rows;
    int fd; /* closed after a failed write, which may have left half a record */
    size_t appends_left;
};

/* A record is one byte of length and its encoding. */
static void add_record(struct buffer *out, const struct wire_type *type, const void *record)
{
    size_t start = out->size;
    buffer_add_char(out, 0);
    wire_encode(type, record, out);
    assert(out->size - start - 1 <= UINT8_MAX);
    out->data[start] = (char)(out->size - start - 1);
}

static bool take_record(struct bytes *rest, const struct wire_type *type, struct arena *arena,
                        void *out)
{
    if (rest->size == 0 || rest->data[0] >= rest->size)
        return false;
    struct error ignored;
    struct bytes record = bytes_of(rest->data + 1, rest->data[0]);
    *rest = bytes_of(record.data + record.size, rest->size - record.size - 1);
    return wire_decode(type, record, arena, out, &ignored) == 0;
}

static struct row *find_row(const struct ledger *ledger, uint64_t serial)
{
    struct row *row;
    HASH_FIND(hh, ledger->rows, &serial, sizeof serial, row);
    return row;
}

static void remember(struct ledger *ledger, const struct ledger_entry *entry)
{
    struct row *row = find_row(ledger, entry->serial);
    if (!row) {
        row = xcalloc(1, sizeof *row);
        row->entry.serial = entry->serial;
        HASH_ADD(hh, ledger->rows, entry.serial, sizeof entry->serial, row);
    }
    row->entry = *entry;
}

static bool is_supervised(const struct ledger_entry *entry)
{
    return entry->state == LEDGER_STATE_HELD || entry->state == LEDGER_STATE_REPORTED;
}

/* Empties the table, and returns the rows as a list. */
static struct row *take_rows(struct ledger *ledger)
{
    struct row *first = ledger->rows;
    HASH_CLEAR(hh, ledger->rows);
    return first;
}

static int rewrite(struct ledger *ledger, int64_t now_us, struct error *error)
{
    SCOPED_BUFFER(content);
    struct ledger_header header = { .boot_id = ledger->boot_id,
                                    .incarnation = ledger->incarnation };
    add_record(&content, &ledger_header_type, &header);
    for (struct row *row = take_rows(ledger), *next; row; row = next) {
        next = row->hh.next;
        if (is_supervised(&row->entry) || row->entry.until_us >= now_us) {
            remember(ledger, &row->entry);
            add_record(&content, &ledger_entry_type, &row->entry);
        }
        free(row);
    }
    close_fd(&ledger->fd);
    if (file_replace(ledger->path, buffer_bytes(&content), 0600, error) < 0)
        return -1;
    ledger->appends_left = HASH_COUNT(ledger->rows) + MIN_GROWTH;
    ledger->fd = open(ledger->path, O_WRONLY | O_APPEND | O_CLOEXEC);
    return ledger->fd < 0 ? fail_errno(error, "cannot open %s", ledger->path) : 0;
}

static void load(struct ledger *ledger, struct bytes rest)
{
    SCOPED_ARENA(arena);
    struct ledger_header header;
    if (!take_record(&rest, &ledger_header_type, &arena, &header) ||
        !text_equal(header.boot_id, ledger->boot_id))
        return;
    ledger->incarnation = header.incarnation;
    for (struct ledger_entry entry; take_record(&rest, &ledger_entry_type, &arena, &entry);)
        remember(ledger, &entry);
}

struct ledger *ledger_open(const char *path, const char *boot_id, bool *is_new, struct error *error)
{
    SCOPED_BUFFER(content);
    if (access(path, F_OK) == 0 && file_read(path, MAX_LEDGER_BYTES, &content, error) < 0)
        return NULL;

    struct ledger *ledger = xmalloc(sizeof *ledger);
    *ledger = (struct ledger){ .path = xstrdup(path), .boot_id = xstrdup(boot_id), .fd = -1 };
    load(ledger, buffer_bytes(&content));
    *is_new = ledger->incarnation == 0;
    if (*is_new)
        ledger->incarnation = (random_u64() >> 1) | 1; /* the store's integers are signed */
    /* On a full disk the steps that run still need their daemon. Each put tries again. */
    if (rewrite(ledger, INT64_MIN, error) < 0 && errno != ENOSPC && errno != EDQUOT)
        ledger_close(&ledger);
    return ledger;
}

void ledger_close(struct ledger **ledger)
{
    if (!*ledger)
        return;
    for (struct row *row = take_rows(*ledger), *next; row; row = next) {
        next = row->hh.next;
        free(row);
    }
    close_fd(&(*ledger)->fd);
    free((*ledger)->path);
    free((*ledger)->boot_id);
    free(*ledger);
    *ledger = NULL;
}

uint64_t ledger_incarnation(const struct ledger *ledger)
{
    return ledger->incarnation;
}

const struct ledger_entry *ledger_find(const struct ledger *ledger, uint64_t serial)
{
    const struct row *row = find_row(ledger, serial);
    return row ? &row->entry : NULL;
}

struct ledger_entry *ledger_supervised(const struct ledger *ledger, size_t *count)
{
    struct ledger_entry *entries = NULL;
    *count = 0;
    for (const struct row *row = ledger->rows; row; row = row->hh.next)
        if (is_supervised(&row->entry))
            APPEND(entries, *count, row->entry);
    return entries;
}

void ledger_drop(struct ledger *ledger, uint64_t serial)
{
    FREED struct row *row = find_row(ledger, serial);
    if (row)
        HASH_DEL(ledger->rows, row);
}

int ledger_put(struct ledger *ledger, const struct ledger_entry *entry, int64_t now_us,
               struct error *error)
{
    remember(ledger, entry);
    if (ledger->fd < 0 || ledger->appends_left == 0)
        return rewrite(ledger, now_us, error);

    SCOPED_BUFFER(record);
    add_record(&record, &ledger_entry_type, entry);
    ledger->appends_left--;
    if (write_all(ledger->fd, record.data, record.size) == 0)
        return 0;
    close_fd(&ledger->fd);
    return fail_errno(error, "cannot write %s", ledger->path);
}
