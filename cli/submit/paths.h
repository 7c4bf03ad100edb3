/* Finding the files that users name. The results live in the arena. */
#pragma once

#include "schemas/base/arena.h"

/* The path, made absolute against the folder if it is relative. */
const char *path_from(const char *folder, const char *path, struct arena *arena);

/* The first file of that name on PATH that allows the access(2) mode; NULL if there is none, or if
 * the name has a slash. */
const char *path_search(const char *name, int mode, struct arena *arena);
