/* What is set in the accounts and has no effect, as the cluster is configured. */
#pragma once

#include "schemas/accounts/book.h"

struct advice {
    const char *text;
    bool is_minor; /* usual on the way to a whole policy, or when rows serve several clusters */
};

struct advice_list {
    struct advice *items; /* for free(), with their texts in the arena */
    size_t count;
};

/* For the rows that `wanted` accepts, or all for NULL. Many rows' limits draw one piece. */
struct advice_list book_advice(const struct book *book, const struct policy_in_force *enforcement,
                               entry_test *wanted, struct arena *arena);
