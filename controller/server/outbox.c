#include "controller/server/outbox.h"

#include "broker/runtime/clock.h"
#include "broker/runtime/log.h"
#include "controller/server/content_cache.h"
#include "controller/store/contents.h"
#include "controller/store/workers.h"

#include <utlist.h>

enum { SCRIPT, COMMAND, CONTENT_KINDS };
enum { MAX_LOADS = 256 };

struct letter {
    struct letter *prev, *next;
    uint64_t written; /* the store's count when it was added */
    uint32_t host;
    struct message message;
    bool is_view, is_receipt;

    /* A batch_start waits without its contents: a thousand tasks of an array share one script. */
    bool is_start;
    int64_t made_us;
    struct bytes hashes[CONTENT_KINDS];

    size_t size;
    uint8_t data[]; /* the body and the hashes */
};

struct outbox {
    struct store *store;
    struct hub *hub;
    void (*lost)(void *context, uint32_t host);
    void *context;

    struct letter *undurable;
    struct letter **held; /* by host: a start whose contents are being read, and all behind it */
    size_t host_count, size, count, receipts;

    struct content_cache cache;
    struct workers *reading;
    struct database *reader;
    struct load *loads;
    size_t load_count;
    uint64_t
        evicted_written; /* contents that were written later are too few to have left the cache */
    size_t fresh_bytes;  /* of the contents since that mark was last moved */
    struct hash unreadable; /* the last content that was */
};

/* A content on its way into the cache. */
struct load {
    struct task task;
    struct outbox *outbox;
    struct hash hash;
    struct buffer content;
    int result;
    struct error error;
    struct load *prev, *next;
};

struct fetch {
    struct task task;
    struct outbox *outbox;
    const struct letter *letter;
    struct buffer contents[CONTENT_KINDS];
    int result;
    struct error error;
};

struct outbox *outbox_new(struct ev_loop *loop, struct store *store, struct hub *hub,
                          void (*lost)(void *context, uint32_t host), void *context,
                          struct error *error)
{
    struct database *reader = store_open_reader(store, error);
    if (!reader)
        return NULL;
    struct outbox *outbox = xmalloc(sizeof *outbox);
    *outbox = (struct outbox){
        .store = store,
        .hub = hub,
        .lost = lost,
        .context = context,
        .reading = workers_new(loop, "contents", 1),
        .reader = reader,
    };
    return outbox;
}

static void drop(struct outbox *outbox, struct letter **queue, struct letter *letter)
{
    DL_DELETE(*queue, letter);
    outbox->size -= letter->size;
    outbox->count--;
    outbox->receipts -= letter->is_receipt;
    free(letter);
}

void outbox_destroy(struct outbox **pointer)
{
    struct outbox *outbox = *pointer;
    if (!outbox)
        return;
    workers_destroy(&outbox->reading);
    database_close(&outbox->reader);
    content_cache_release(&outbox->cache);
    while (outbox->undurable)
        drop(outbox, &outbox->undurable, outbox->undurable);
    for (size_t i = 0; i < outbox->host_count; i++) {
        while (outbox->held[i])
            drop(outbox, &outbox->held[i], outbox->held[i]);
    }
    free((void *)outbox->held);
    free(outbox);
    *pointer = NULL;
}

static struct bytes copy_to(uint8_t **cursor, struct bytes bytes)
{
    struct bytes copy = bytes_of(*cursor, bytes.size);
    if (bytes.size > 0)
        *cursor = mempcpy(*cursor, bytes.data, bytes.size);
    return copy;
}

static struct letter *add(struct outbox *outbox, uint32_t host, const struct message *message,
                          struct bytes script_hash, struct bytes command_hash)
{
    size_t size = sizeof(struct letter) + message->body.size + script_hash.size + command_hash.size;
    struct letter *letter = xmalloc(size);
    *letter = (struct letter){
        .written = store_written(outbox->store), .host = host, .message = *message, .size = size
    };
    uint8_t *cursor = letter->data;
    letter->message.body = copy_to(&cursor, message->body);
    letter->hashes[SCRIPT] = copy_to(&cursor, script_hash);
    letter->hashes[COMMAND] = copy_to(&cursor, command_hash);
    while (outbox->host_count <= host)
        APPEND(outbox->held, outbox->host_count, NULL);
    DL_APPEND(outbox->undurable, letter);
    outbox->size += size;
    outbox->count++;
    return letter;
}

void outbox_add(struct outbox *outbox, uint32_t host, const struct message *message)
{
    add(outbox, host, message, bytes_of(NULL, 0), bytes_of(NULL, 0));
}

void outbox_add_view(struct outbox *outbox, uint32_t host, const struct message *message)
{
    add(outbox, host, message, bytes_of(NULL, 0), bytes_of(NULL, 0))->is_view = true;
}

void outbox_add_receipt(struct outbox *outbox, uint32_t host, const struct message *message)
{
    add(outbox, host, message, bytes_of(NULL, 0), bytes_of(NULL, 0))->is_receipt = true;
    outbox->receipts++;
}

void outbox_add_start(struct outbox *outbox, uint32_t host, const struct batch_start *start,
                      struct bytes script_hash, struct bytes command_hash)
{
    SCOPED_BUFFER(body);
    struct message message = message_of(&batch_start_type, start, &body);
    struct letter *letter = add(outbox, host, &message, script_hash, command_hash);
    letter->is_start = true;
    letter->made_us = clock_monotonic_us();
}

void outbox_expect_content(struct outbox *outbox, struct bytes hash, struct bytes content)
{
    content_cache_add(&outbox->cache, hash, content);
    outbox->fresh_bytes += content.size;
    if (outbox->fresh_bytes < CONTENT_CACHE_BYTES / 4)
        return;
    outbox->fresh_bytes = 0;
    outbox->evicted_written = store_written(outbox->store);
}

/* A lost reply is asked for again. A lost command is owed, and the core must hear of it. */
static void send_message(struct outbox *outbox, uint32_t host, const struct message *message)
{
    if (hub_send(outbox->hub, host, message) < 0 && !message->envelope.is_reply)
        outbox->lost(outbox->context, host);
}

static void send_start(struct outbox *outbox, const struct letter *letter, struct bytes script,
                       struct bytes command)
{
    SCOPED_ARENA(arena);
    SCOPED_BUFFER(body);
    struct error error;
    struct batch_start *start = message_decode(&letter->message, &arena, &error);
    /* After a long wait for the disk its credential may expire on the way, which would fail the
     * job. A start that counts as lost is made anew. */
    int64_t age = (clock_monotonic_us() - letter->made_us) / MICROSECONDS_PER_SECOND;
    if (!start || age > CREDENTIAL_LIFE_SECONDS / 2) {
        outbox->lost(outbox->context, letter->host);
        return;
    }
    start->script = script;
    start->command = command;
    struct message message = message_of(&batch_start_type, start, &body);
    send_message(outbox, letter->host, &message);
}

static bool try_to_send(struct outbox *outbox, const struct letter *letter)
{
    struct bytes script, command;
    if (!letter->is_start)
        send_message(outbox, letter->host, &letter->message);
    else if (content_cache_find(&outbox->cache, letter->hashes[SCRIPT], &script) &&
             content_cache_find(&outbox->cache, letter->hashes[COMMAND], &command))
        send_start(outbox, letter, script, command);
    else
        return false;
    return true;
}

static void run_fetch(struct task *task)
{
    struct fetch *fetch = CONTAINER_OF(task, struct fetch, task);
    for (int i = 0; i < CONTENT_KINDS && fetch->result == 0; i++)
        fetch->result = contents_read(fetch->outbox->reader, fetch->letter->hashes[i],
                                      &fetch->contents[i], &fetch->error);
}

static void release_fetch(struct task *task)
{
    struct fetch *fetch = CONTAINER_OF(task, struct fetch, task);
    for (int i = 0; i < CONTENT_KINDS; i++)
        buffer_release(&fetch->contents[i]);
    free(fetch);
}

static void send_held(struct outbox *outbox, uint32_t host);

/* Without its contents the start is sent all the same: the node finds that they do not match the
 * credential, and the job fails instead of holding its nodes for ever. */
static void on_fetched(struct task *task)
{
    struct fetch *fetch = CONTAINER_OF(task, struct fetch, task);
    struct outbox *outbox = fetch->outbox;
    uint32_t host = fetch->letter->host;
    if (fetch->result < 0)
        log_error("a batch job cannot start: %s", fetch->error.message);
    for (int i = 0; i < CONTENT_KINDS && fetch->result == 0; i++)
        content_cache_add(&outbox->cache, fetch->letter->hashes[i],
                          buffer_bytes(&fetch->contents[i]));
    send_start(outbox, fetch->letter, buffer_bytes(&fetch->contents[SCRIPT]),
               buffer_bytes(&fetch->contents[COMMAND]));
    drop(outbox, &outbox->held[host], outbox->held[host]);
    send_held(outbox, host);
}

static void send_held(struct outbox *outbox, uint32_t host)
{
    struct letter **queue = &outbox->held[host];
    while (*queue && try_to_send(outbox, *queue))
        drop(outbox, queue, *queue);
    if (!*queue)
        return;
    struct fetch *fetch = xmalloc(sizeof *fetch);
    *fetch =
        (struct fetch){ .task = { .work = run_fetch, .done = on_fetched, .release = release_fetch },
                        .outbox = outbox,
                        .letter = *queue };
    workers_add(outbox->reading, &fetch->task);
}

static void run_load(struct task *task)
{
    struct load *load = CONTAINER_OF(task, struct load, task);
    load->result =
        contents_read(load->outbox->reader, hash_bytes(&load->hash), &load->content, &load->error);
}

static void on_loaded(struct task *task)
{
    struct load *load = CONTAINER_OF(task, struct load, task);
    struct outbox *outbox = load->outbox;
    DL_DELETE(outbox->loads, load);
    outbox->load_count--;
    if (load->result == 0) {
        content_cache_add(&outbox->cache, hash_bytes(&load->hash), buffer_bytes(&load->content));
        return;
    }
    log_error("a job cannot be offered to other clusters: %s", load->error.message);
    outbox->unreadable = load->hash;
}

static void release_load(struct task *task)
{
    struct load *load = CONTAINER_OF(task, struct load, task);
    buffer_release(&load->content);
    free(load);
}

bool outbox_find_content(struct outbox *outbox, struct bytes hash, struct bytes *out)
{
    if (content_cache_find(&outbox->cache, hash, out) || hash.size != HASH_SIZE ||
        bytes_equal(hash, hash_bytes(&outbox->unreadable)))
        return true;
    struct load *load;
    DL_FOREACH (outbox->loads, load)
        if (bytes_equal(hash, hash_bytes(&load->hash)))
            return false;
    if (outbox->load_count == MAX_LOADS || store_durable(outbox->store) < outbox->evicted_written)
        return false;
    load = xmalloc(sizeof *load);
    *load = (struct load){ .task = { .work = run_load, .done = on_loaded, .release = release_load },
                           .outbox = outbox };
    memcpy(load->hash.bytes, hash.data, HASH_SIZE);
    DL_APPEND(outbox->loads, load);
    outbox->load_count++;
    workers_add(outbox->reading, &load->task);
    return false;
}

void outbox_flush(struct outbox *outbox)
{
    while (outbox->undurable && outbox->undurable->written <= store_durable(outbox->store)) {
        struct letter *letter = outbox->undurable;
        uint32_t host = letter->host;
        bool is_first = !outbox->held[host];
        DL_DELETE(outbox->undurable, letter);
        DL_APPEND(outbox->held[host], letter);
        if (is_first)
            send_held(outbox, host);
    }
}

void outbox_send_history(struct outbox *outbox, uint32_t host, const struct message *message)
{
    if (store_trouble(outbox->store)) {
        send_message(outbox, host, message);
        return;
    }
    outbox_add_view(outbox, host, message);
    outbox_flush(outbox);
}

void outbox_refuse_views(struct outbox *outbox, const struct error *error)
{
    SCOPED_BUFFER(body);
    for (struct letter *letter = outbox->undurable, *next; letter; letter = next) {
        next = letter->next;
        if (!letter->is_view)
            continue;
        struct message refusal = message_failure(letter->message.envelope.id, error, &body);
        send_message(outbox, letter->host, &refusal);
        drop(outbox, &outbox->undurable, letter);
    }
}

bool outbox_has_only_receipts(const struct outbox *outbox)
{
    return outbox->receipts && outbox->receipts == outbox->count;
}

size_t outbox_size(const struct outbox *outbox)
{
    return outbox->size;
}

size_t outbox_count(const struct outbox *outbox)
{
    return outbox->count;
}
