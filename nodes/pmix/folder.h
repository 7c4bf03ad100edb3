/* The folder for the temporary files of a node's ranks. */
#pragma once

#include "schemas/base/error.h"

/* In TmpFS, where %n stands for the node, or else in /tmp. Returns its path, for free(). */
char *folder_make(const char *tmp_fs, const char *node_name, struct error *error);
/* With all that is in it. */
void folder_remove(const char *path);
