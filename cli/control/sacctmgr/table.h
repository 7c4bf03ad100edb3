/* The columns of sacctmgr's lists, and their layouts. */
#pragma once

#include "cli/control/sacctmgr/sacctmgr.h"

/* One line of a list. NULL is an empty cell. */
struct listing_row {
    const char *account, *description, *organization;
    const char *user, *default_account, *admin_level;
    const char *cluster, *id, *parent, *parent_id, *shares, *qos;
};

/* Each item of the format is a column's name, and perhaps %WIDTH or %-WIDTH. */
int table_print(const struct sacctmgr *self, struct word_list format,
                const struct listing_row *rows, size_t count, struct error *error);

/* For --help: those that can hold a value. */
void table_print_column_names(void);
