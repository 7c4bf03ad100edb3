#include "broker/bus/guarded_blocks.h"

#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sodium.h>
#include <stdbool.h>

struct block {
    void *data;
    size_t size;
    bool is_lent;
};

static struct block blocks[GUARDED_BLOCKS_KEPT];
static size_t last_replaced;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void (*libsodiums_free)(void *);

static void find_free(void)
{
    libsodiums_free = (void (*)(void *))dlsym(RTLD_NEXT, "sodium_free");
    assert(libsodiums_free);
}

void guarded_blocks_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_free);
}

/* One of that size, or else the next in turn that is idle; NULL if all are lent. */
static struct block *choose_block(size_t size)
{
    for (struct block *block = blocks; block < blocks + GUARDED_BLOCKS_KEPT; block++)
        if (block->data && block->size == size && !block->is_lent)
            return block;
    for (size_t tried = 0; tried < GUARDED_BLOCKS_KEPT; tried++) {
        last_replaced = (last_replaced + 1) % GUARDED_BLOCKS_KEPT;
        if (!blocks[last_replaced].is_lent)
            return &blocks[last_replaced];
    }
    return NULL;
}

static void *lend(size_t size)
{
    guarded_blocks_start();
    pthread_mutex_lock(&lock);
    struct block *block = choose_block(size);
    if (block && (!block->data || block->size != size)) {
        libsodiums_free(block->data);
        *block = (struct block){ .data = sodium_malloc(size), .size = size };
    }
    void *data = block ? block->data : NULL;
    if (data)
        block->is_lent = true;
    pthread_mutex_unlock(&lock);
    return data;
}

static bool take_back(void *data)
{
    bool is_kept = false;
    pthread_mutex_lock(&lock);
    for (struct block *block = blocks; block < blocks + GUARDED_BLOCKS_KEPT; block++) {
        if (block->is_lent && block->data == data) {
            sodium_memzero(data, block->size);
            block->is_lent = false;
            is_kept = true;
        }
    }
    pthread_mutex_unlock(&lock);
    return is_kept;
}

void *sodium_allocarray(size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total)) {
        errno = ENOMEM;
        return NULL;
    }
    void *data = total <= LARGEST_GUARDED_BLOCK_KEPT ? lend(total) : NULL;
    return data ? data : sodium_malloc(total);
}

void sodium_free(void *ptr)
{
    guarded_blocks_start();
    if (!take_back(ptr))
        libsodiums_free(ptr);
}
