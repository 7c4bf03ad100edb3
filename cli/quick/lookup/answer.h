/* What sluice-lookup prints: fields that each end in a NUL, since a directory's names may have any
 * other byte, and then LOOKUP_END. There are no fields if there is no such entry.
 *
 *   user NAME, uid UID     name, uid, gid, home, shell
 *   group NAME             name, gid
 *   memberships NAME GID   the gid of each group
 */
#pragma once

#define LOOKUP_END '\n'
