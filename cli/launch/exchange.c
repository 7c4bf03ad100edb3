#include "cli/launch/exchange.h"

#include "schemas/values/mpi.h"
#include "schemas/wire/wire.h"

#include <utlist.h>

/* What may be on its way down before every node has to confirm it. The tree drops what a slow
 * node lets pile up, and the window for input cannot serve: a task that reads none keeps it shut.
 */
enum { BURST_BYTES = 2 << 20 };

struct part {
    struct buffer data;
    bool is_whole;
};

struct fence {
    uint64_t key;
    uint32_t nodes, parts_whole;
    struct part *parts; /* by node */
    struct fence *next;
};

struct fetch {
    uint64_t key;
    uint32_t node;
    struct fetch *prev, *next;
};

struct unsent_note {
    struct buffer encoded;
    struct unsent_note *prev, *next;
};

struct exchange_node {
    bool has_ended, owes_receipt;
};

struct exchange {
    const struct exchange_handlers *handlers;
    void *context;
    struct exchange_node *nodes;
    uint32_t node_count, receipts_owed;
    struct fence *fences; /* oldest first */
    struct fetch *fetches;
    struct unsent_note *unsent;
    size_t gathered, in_burst;
    bool aborted;
};

struct exchange *exchange_new(uint32_t node_count, const struct exchange_handlers *handlers,
                              void *context)
{
    struct exchange *exchange = xmalloc(sizeof *exchange);
    *exchange = (struct exchange){ .handlers = handlers,
                                   .context = context,
                                   .nodes = xcalloc(node_count, sizeof *exchange->nodes),
                                   .node_count = node_count };
    return exchange;
}

static void drop_fence(struct exchange *exchange, struct fence *fence)
{
    LL_DELETE(exchange->fences, fence);
    for (uint32_t node = 0; node < exchange->node_count; node++) {
        exchange->gathered -= fence->parts[node].data.size;
        buffer_release(&fence->parts[node].data);
    }
    free(fence->parts);
    free(fence);
}

static void drop_fetch(struct exchange *exchange, struct fetch *fetch)
{
    DL_DELETE(exchange->fetches, fetch);
    free(fetch);
}

static void drop_first_unsent(struct exchange *exchange)
{
    struct unsent_note *note = exchange->unsent;
    DL_DELETE(exchange->unsent, note);
    buffer_release(&note->encoded);
    free(note);
}

void exchange_destroy(struct exchange *exchange)
{
    while (exchange->fences)
        drop_fence(exchange, exchange->fences);
    while (exchange->fetches)
        drop_fetch(exchange, exchange->fetches);
    while (exchange->unsent)
        drop_first_unsent(exchange);
    free(exchange->nodes);
    free(exchange);
}

static void give_up(struct exchange *exchange, uint32_t node, uint32_t code, const char *reason)
{
    if (exchange->aborted)
        return;
    exchange->aborted = true;
    exchange->handlers->abort(exchange->context, node, code, reason);
}

static void ask_for_receipts(struct exchange *exchange)
{
    for (uint32_t i = 0; i < exchange->node_count; i++) {
        exchange->nodes[i].owes_receipt = !exchange->nodes[i].has_ended;
        exchange->receipts_owed += exchange->nodes[i].owes_receipt;
    }
    exchange->in_burst = 0;
    SCOPED_BUFFER(encoded);
    wire_encode(&mpi_note_type, &(struct mpi_note){ .subject = MPI_SUBJECT_RECEIPT }, &encoded);
    exchange->handlers->send(exchange->context, buffer_bytes(&encoded));
}

static void send_what_may_go(struct exchange *exchange)
{
    while (exchange->unsent && exchange->receipts_owed == 0) {
        exchange->handlers->send(exchange->context, buffer_bytes(&exchange->unsent->encoded));
        exchange->in_burst += exchange->unsent->encoded.size;
        drop_first_unsent(exchange);
        if (exchange->in_burst >= BURST_BYTES)
            ask_for_receipts(exchange);
    }
}

static void send_note(void *context, const struct mpi_note *note)
{
    struct exchange *exchange = context;
    struct unsent_note *unsent = xcalloc(1, sizeof *unsent);
    wire_encode(&mpi_note_type, note, &unsent->encoded);
    DL_APPEND(exchange->unsent, unsent);
    send_what_may_go(exchange);
}

static void take_receipt(struct exchange *exchange, uint32_t node)
{
    exchange->receipts_owed -= exchange->nodes[node].owes_receipt;
    exchange->nodes[node].owes_receipt = false;
    send_what_may_go(exchange);
}

static void check_presence(struct exchange *exchange, const struct fence *fence, uint32_t node)
{
    if (fence->nodes == exchange->node_count && exchange->nodes[node].has_ended &&
        !fence->parts[node].is_whole)
        give_up(exchange, node, 0,
                "its tasks have exited, and MPI ranks are waiting for them; " MPI_ADVICE_NO_WORLD);
}

/* A node may be ahead of the others by some fences with one key. */
static struct fence *fence_for(struct exchange *exchange, uint32_t node,
                               const struct mpi_note *note)
{
    struct fence *fence;
    for (fence = exchange->fences; fence; fence = fence->next)
        if (fence->key == note->key && !fence->parts[node].is_whole)
            return fence;
    fence = xmalloc(sizeof *fence);
    *fence = (struct fence){ .key = note->key,
                             .nodes = note->nodes,
                             .parts = xcalloc(exchange->node_count, sizeof *fence->parts) };
    LL_APPEND(exchange->fences, fence);
    for (uint32_t other = 0; other < exchange->node_count; other++)
        check_presence(exchange, fence, other);
    return fence;
}

static void complete(struct exchange *exchange, struct fence *fence)
{
    SCOPED_BUFFER(all);
    for (uint32_t node = 0; node < exchange->node_count; node++)
        buffer_add(&all, fence->parts[node].data.data, fence->parts[node].data.size);
    struct mpi_note result = { .subject = MPI_SUBJECT_FENCE,
                               .key = fence->key,
                               .data = buffer_bytes(&all) };
    drop_fence(exchange, fence);
    mpi_note_split(&result, send_note, exchange);
}

static void take_part(struct exchange *exchange, uint32_t node, const struct mpi_note *note)
{
    if (exchange->gathered + note->data.size > MAX_MPI_EXCHANGE) {
        FREED char *reason =
            xasprintf("MPI ranks sent over %d MiB of keys at once", MAX_MPI_EXCHANGE >> 20);
        give_up(exchange, node, 0, reason);
        return;
    }
    struct fence *fence = fence_for(exchange, node, note);
    buffer_add(&fence->parts[node].data, note->data.data, note->data.size);
    exchange->gathered += note->data.size;
    fence->parts[node].is_whole = !note->more;
    if (!note->more && ++fence->parts_whole == fence->nodes)
        complete(exchange, fence);
}

static void take_fetched(struct exchange *exchange, const struct mpi_note *note)
{
    struct fetch *fetch;
    DL_SEARCH_SCALAR(exchange->fetches, fetch, key, note->key);
    if (fetch && !note->more)
        drop_fetch(exchange, fetch);
    send_note(exchange, note);
}

static void fail_fetch(struct exchange *exchange, uint64_t key)
{
    take_fetched(exchange,
                 &(struct mpi_note){ .subject = MPI_SUBJECT_FETCHED, .key = key, .status = 1 });
}

static void take_fetch(struct exchange *exchange, const struct mpi_note *note)
{
    if (note->node >= exchange->node_count || exchange->nodes[note->node].has_ended) {
        fail_fetch(exchange, note->key);
        return;
    }
    struct fetch *fetch = xmalloc(sizeof *fetch);
    *fetch = (struct fetch){ .key = note->key, .node = note->node };
    DL_APPEND(exchange->fetches, fetch);
    send_note(exchange, note);
}

void exchange_take(struct exchange *exchange, uint32_t node, struct bytes encoded)
{
    SCOPED_ARENA(arena);
    struct mpi_note note;
    struct error error;
    if (exchange->aborted)
        return;
    if (wire_decode(&mpi_note_type, encoded, &arena, &note, &error) < 0)
        give_up(exchange, node, 0, error.message);
    else if (note.subject == MPI_SUBJECT_FENCE)
        take_part(exchange, node, &note);
    else if (note.subject == MPI_SUBJECT_FETCH)
        take_fetch(exchange, &note);
    else if (note.subject == MPI_SUBJECT_FETCHED)
        take_fetched(exchange, &note);
    else if (note.subject == MPI_SUBJECT_RECEIPT)
        take_receipt(exchange, node);
    else if (note.subject == MPI_SUBJECT_ABORT)
        give_up(exchange, node, note.status, note.text ? note.text : "an MPI rank aborted");
}

void exchange_take_node_end(struct exchange *exchange, uint32_t node)
{
    exchange->nodes[node].has_ended = true;
    take_receipt(exchange, node);
    for (const struct fence *fence = exchange->fences; fence; fence = fence->next)
        check_presence(exchange, fence, node);
    struct fetch *fetch, *next;
    DL_FOREACH_SAFE (exchange->fetches, fetch, next)
        if (fetch->node == node)
            fail_fetch(exchange, fetch->key);
}
