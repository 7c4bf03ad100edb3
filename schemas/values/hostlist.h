/* Lists of host names, folded as in rack[1-2]n[01-04],login. */
#pragma once

#include "schemas/base/arena.h"
#include "schemas/base/buffer.h"
#include "schemas/base/error.h"

/* In the order written, repeats included. */
struct hostlist {
    const char **names;
    size_t count;
};

/* Names are parted by commas or white space; NULL is the empty list. More than MAX_NODES names are
 * refused before any is made. */
int hostlist_expand(const char *folded, struct arena *arena, struct hostlist *out,
                    struct error *error);

/* Adds the folded form, which expands to the same names in the same order. */
void hostlist_fold(const char *const *names, size_t count, struct buffer *out);

/* Orders names as people count: n2 before n10. */
int hostname_compare(const char *a, const char *b);
void hostlist_sort(struct hostlist *list);
void hostlist_sort_unique(struct hostlist *list);
bool hostlist_sorted_has(const struct hostlist *sorted, const char *name);
