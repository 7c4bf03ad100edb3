/* Amounts of memory and disk, in mebibytes. */
#pragma once

#include "schemas/base/buffer.h"
#include "schemas/base/error.h"

/* 100, 100M, 2g, 2GB, 4096K, 1T. Without a unit it is mebibytes; kibibytes are rounded up. */
int size_parse(const char *text, uint64_t *mebibytes, struct error *error);

/* In the largest unit that divides it: 1500M, 2G. Zero is 0. */
void size_format(uint64_t mebibytes, struct buffer *out);
