#include "schemas/settings/log_keys.h"

#include "schemas/base/text.h"

/* Slurm has ten levels, by name or by number. */
static int parse_log_detail(const struct assignment *assignment, struct error *error)
{
    enum { INFO = 3, VERBOSE };
    uint64_t level;
    const char *digits = assignment->value;
    if (!text_scan_u64(&digits, &level) || *digits) {
        int choice =
            choose_word(assignment->value,
                        "quiet,fatal,error,info,verbose,debug,debug2,debug3,debug4,debug5", error);
        if (choice < 0)
            return -1;
        level = (uint64_t)choice;
    }
    *(enum log_detail *)assignment->field = level < INFO       ? LOG_DETAIL_ERRORS
                                            : level <= VERBOSE ? LOG_DETAIL_INFO
                                                               : LOG_DETAIL_DEBUG;
    return 0;
}

const struct value_type log_file_value = { parse_optional_path, NULL };
const struct value_type log_detail_value = { parse_log_detail, NULL };
