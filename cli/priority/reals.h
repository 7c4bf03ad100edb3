/* Cells for numbers that are not whole. */
#pragma once

#include "cli/columns/cell.h"
#include "schemas/messages.h"

/* For a column of cell_real: so many decimals are printed, and it sorts by its value. */
struct cell real_cell(double value, int decimals, struct buffer *scratch);

/* As in cpu=0.25,mem=0.50. */
void tres_real_add(struct buffer *list, const char *tres, double value, int decimals);
