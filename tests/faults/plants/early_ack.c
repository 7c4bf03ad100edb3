/* A planted fault: replies leave as soon as their changes are made, before any commit. */
#include "controller/store/store.h"

__typeof__(store_durable) planted __asm__("__wrap_store_durable");

uint64_t planted(const struct store *store)
{
    return store_written(store);
}
