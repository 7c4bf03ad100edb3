/* Sets of numbers, written as in 0-3,8,10-20:2: array indices, ranks and cores. */
#pragma once

#include "schemas/base/buffer.h"
#include "schemas/base/error.h"

struct range {
    uint32_t first, last, step; /* last is a member */
};

/* Sorted, and each range ends before the next begins. A zeroed one is empty. */
struct ranges {
    struct range *items;
    size_t count;
};

#define SCOPED_RANGES(name) OWNED(ranges_release) struct ranges name = { 0 }

/* Takes them in any order, overlapping or not, with or without brackets around the whole. A number
 * above `max`, which is at most MAX_ARRAY_SIZE, is refused. NULL is the empty set. */
int ranges_parse(const char *text, uint32_t max, struct ranges *out, struct error *error);
/* Bounds the steps that it takes to parse the text and go through its members, repeats included. */
size_t ranges_effort(const char *text);
void ranges_format(const struct ranges *ranges, struct buffer *out);
void ranges_release(struct ranges *ranges);

size_t ranges_size(const struct ranges *ranges);
bool ranges_contain(const struct ranges *ranges, uint32_t number);
void ranges_append(struct ranges *ranges, uint32_t number); /* larger than any member */
uint32_t ranges_take_first(struct ranges *ranges);          /* of a set that is not empty */

/* Moves the members that are also in `wanted` into `taken`, which was empty. */
void ranges_extract(struct ranges *ranges, const struct ranges *wanted, struct ranges *taken);
