/* The files in the folder `page`, which are built into the program. */
#pragma once

#include "schemas/base/bytes.h"

struct page_file {
    const char *name;
    const unsigned char *data;
    size_t size;
};

/* CMake writes this. A NULL name ends it. */
extern const struct page_file page_files[];
