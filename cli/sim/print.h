/* The forms in which a study is told. */
#pragma once

#include "cli/sim/figures.h"

void print_tables(const struct study *study, const struct figures *figures);
void print_document(const struct study *study, const struct figures *figures);
/* page.c: HTML with charts, which needs no other file and runs no script. */
void write_page(const struct study *study, const struct figures *figures, struct buffer *out);
