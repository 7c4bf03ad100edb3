/* Sums of what jobs used, with a row for each group that a use_query keeps apart. */
#pragma once

#include "schemas/base/arena.h"
#include "schemas/base/buffer.h"
#include "schemas/messages.h"

/* Give it a query, which it borrows and whose filter it leaves to the caller, and zero the rest. */
struct use_sheet {
    const struct use_query *query;
    struct use_row *rows;
    size_t count;
    size_t additions; /* to any row: a measure of the work done */
    struct use_entry *index;
    struct buffer key;
    struct arena arena;
};

void use_sheet_release(struct use_sheet *sheet);

void use_sheet_add_job(struct use_sheet *sheet, const struct job *job, int64_t now);
void use_sheet_add_period(struct use_sheet *sheet, const struct past_period *use);
void use_sheet_add_row(struct use_sheet *sheet, const struct use_row *row);

/* For a sheet by day: a row as it is kept. Its texts are the sheet's. */
struct past_period use_sheet_period(struct use_sheet *sheet, const struct use_row *row);

/* As in a period: cpu=8,mem=16000. Zeros are left out. */
void amounts_list(const char *const *names, const uint64_t *amounts, size_t count,
                  struct buffer *out);
