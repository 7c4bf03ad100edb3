/* Amounts of memory and disk, in mebibytes. */
#pragma once

#include "schemas/base/buffer.h"
#include "schemas/base/error.h"

/* 100, 100M, 2g, 2GB, 4096K, 1T. Without a unit it is mebibytes; kibibytes are rounded up.
 * The most is 4P, so that a size times a count of CPUs fits 64 bits. */
int size_parse(const char *text, uint64_t *mebibytes, struct error *error);

/* In the largest unit that shows it in wholes or halves: 1500M, 2G, 1.50G. Zero is 0. */
void size_format(uint64_t mebibytes, struct buffer *out);
