/* The store on disk: its folder, its file and its tables. */
#pragma once

#include "controller/core/core.h"
#include "controller/store/database.h"

enum { STORE_APPLICATION_ID = 0x536c7563 /* "Sluc" */, STORE_FORMAT = 3 };

#define STORE_FILE "sluice.db"

/* In the column `closed`, for a job that waits, runs or is completing. Else it holds the end. */
#define STILL_OPEN INT64_MAX

/* Makes the folder if it is missing, closes it to others, and locks it. Returns the descriptor that
 * holds the lock. */
int layout_lock_folder(const char *folder, struct error *error);

/* The connection that writes. Makes the file if the folder has never had one; refuses one that is
 * damaged, of a newer format or of another cluster. */
struct database *layout_open(const char *folder, const char *cluster, struct error *error);
/* Opens a file that exists, with the same checks, and brings an older format up to date. A NULL
 * cluster means any. */
struct database *layout_open_file(const char *path, const char *cluster, struct error *error);
/* Only reads. */
int layout_check_format(struct database *database, const char *path, struct error *error);
char *layout_cluster(struct database *database); /* for free(); NULL after a failure */

/* For each of the core's tables. Jobs have more columns and their own file, so some are NULL. */
struct table_statements {
    const char *put, *erase, *restore;
};

extern const struct table_statements table_statements[TABLE_COUNT];
