/* The shared libraries that go along with a copied program. */
#pragma once

#include "cli/command/options.h"

/* The paths of those that the program loads here, but for any within the excluded folders: a list
 * with commas, or NONE. A file that is no dynamic program has none. */
int libraries_find(const char *program, const char *excluded, struct arena *arena,
                   struct word_list *out, struct error *error);

/* Where they go, for a program that is copied to this path. */
const char *libraries_folder(const char *destination, struct arena *arena);
