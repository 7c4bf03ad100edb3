/* The titles and tables of reports. */
#pragma once

#include "cli/history/bookings.h"
#include "cli/history/sreport/sreport.h"
#include "cli/history/utilization.h"

struct report_line {
    const struct report *report;
    const char *federation; /* shown in place of its cluster */
    const char *account, *user, *wckey, *tres;
    uint64_t used, count;
    uint64_t whole; /* what percentages are of */
    struct utilization time;
    const struct booking *booking;
    const char *const *extra; /* for the table's extra headings */
    const uint64_t *by_size;  /* for each of the table's sizes */
};

struct report_table {
    const char *title, *usual_format;
    const char *note;  /* in place of the line on units */
    bool omits_length; /* of the window, in the title */
    struct report_line *lines;
    size_t count;
    struct word_list extra_headings; /* columns after those of the format */
    const uint64_t *sizes;           /* the fewest CPUs of a job in each of those */
    size_t size_count;
    bool has_exact_sizes;
};

void report_table_release(struct report_table *table);
#define SCOPED_TABLE(name, ...) \
    OWNED(report_table_release) struct report_table name = { __VA_ARGS__ }

int report_print(struct report_set set, struct report_table *table, struct error *error);

void time_format(const struct time_unit *unit, uint64_t seconds, uint64_t whole,
                 struct buffer *out);
void report_print_fields(void);
