/* A planted fault: a request that comes again is taken for a new one. */
#include "controller/server/replies.h"

__typeof__(replies_find) planted __asm__("__wrap_replies_find");

bool planted(const struct replies *replies, uint32_t uid, uint64_t token, struct kept_reply *out)
{
    return false;
}
