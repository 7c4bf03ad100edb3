/* Binary search where bsearch will not do: for the first of equal items, or the next above. */
#pragma once

#include <stddef.h>

/* In items that are in order of `member`: the index of the first that is not below the key, or else
 * the count. Arguments are evaluated more than once. */
#define LOWER_BOUND(items, count, member, key)          \
    ({                                                  \
        size_t low_ = 0, high_ = (count);               \
        while (low_ < high_) {                          \
            size_t middle_ = low_ + (high_ - low_) / 2; \
            if ((items)[middle_].member < (key))        \
                low_ = middle_ + 1;                     \
            else                                        \
                high_ = middle_;                        \
        }                                               \
        low_;                                           \
    })
