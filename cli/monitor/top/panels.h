/* What sluice top draws, and what its user has chosen. */
#pragma once

#include "cli/monitor/search.h"

struct outlook {
    char search[MAX_SEARCH_BYTES + 1];
    bool is_typing, shows_ended, is_reversed;
    size_t order;  /* as for search_order_name */
    size_t chosen; /* the row; drawing keeps it among those that there are */
    size_t first;  /* the row at the top */
    /* Set by drawing. */
    size_t page_rows;
    char *chosen_job; /* NULL if there is no row */
    /* While an explanation is open: of which job, and when they have come, its lines or why not. */
    char *explained, *refusal;
    struct why_answer *why;
};

void panels_draw(struct picture *picture, struct outlook *outlook);
