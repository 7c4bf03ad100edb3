/* The replies to recent changes, by user and token, so that a repeat changes nothing. */
#pragma once

#include "broker/local/message.h"

enum { REPLY_MEMORY_BYTES = 512 << 20 };

struct replies;

struct replies *replies_new(void);
void replies_destroy(struct replies **replies);

struct kept_reply {
    struct message message; /* without an id */
    uint64_t written;       /* it is durable when the store has got this far */
};

/* Keeps a copy until at least that time, on the monotonic clock. */
void replies_keep(struct replies *replies, uint32_t uid, uint64_t token,
                  const struct kept_reply *reply, int64_t until_us);
/* The body is borrowed until the next change. */
bool replies_find(const struct replies *replies, uint32_t uid, uint64_t token,
                  struct kept_reply *out);

/* Returns when there is next something to forget, or INT64_MAX. */
int64_t replies_forget(struct replies *replies, int64_t now_us);
/* Whether the user has no more than a fair share of REPLY_MEMORY_BYTES. */
bool replies_have_room_for(const struct replies *replies, uint32_t uid);
