/* Summing the clusters of a federation, each of which may count other TRES. */
#include "cli/history/sreport/sreport.h"
#include "schemas/base/text.h"

int report_tres_place(const struct report *report, const char *tres)
{
    for (size_t i = 0; i < report->query.tres_count; i++)
        if (text_equal_nocase(report->query.tres[i], tres))
            return (int)i;
    return -1;
}

void report_group_sum(struct report_set group)
{
    struct report *first = group.items[0];
    for (size_t i = 1; i < group.count; i++) {
        const struct report *other = group.items[i];
        for (size_t k = 0; k < other->sums.count; k++) {
            struct use_row row = other->sums.rows[k];
            uint64_t used[MAX_TRES];
            for (size_t tres = 0; tres < first->query.tres_count; tres++) {
                int place = report_tres_place(other, first->query.tres[tres]);
                used[tres] = place < 0 ? 0 : row.used[place];
            }
            row.used = used;
            row.used_count = first->query.tres_count;
            use_sheet_add_row(&first->sums, &row);
        }
    }
}
