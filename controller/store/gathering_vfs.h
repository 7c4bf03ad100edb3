/* SQLite's usual access to files, but for one thing: writes to a log are gathered until its sync.
 * SQLite makes two for each page, and their system calls were a third of a small commit's CPU. */
#pragma once

/* Its name, for sqlite3_open_v2. Only for connections that sync each commit, since others would
 * tell readers of pages that are not in the file yet. */
const char *gathering_vfs(void);
