/* How much room a folder's filesystem has. */
#pragma once

#include "schemas/messages.h"

/* Borrows the path. False if the filesystem does not tell. */
bool disk_room_of(const char *path, struct disk_room *out);
