/* The columns of sacctmgr's lists. */
#pragma once

#include "cli/columns/column.h"

/* One line of a list. What it is not about is NULL. */
struct association_row {
    const struct association_line *account; /* the account's own association */
    const struct association_line *user;    /* the user's default association */
    const struct association_line *own, *parent;
    const struct association_list *list;
    size_t indent; /* of the account's name */
};

extern const struct column_table association_columns;
