/* The settings that purge and archive the history. */
#pragma once

#include "schemas/base/error.h"

enum { PURGE_SUBJECT_COUNT = PURGE_SUBJECT_USAGE + 1 };

struct purge_settings {
    struct purge_rule rules[PURGE_SUBJECT_COUNT];
    const char *folder;
};

extern const struct value_type purge_age_value;      /* struct purge_rule */
extern const struct value_type archive_folder_value; /* const char * */

/* 12, 12months, 30days, 6hours or NONE. Leaves `archive` as it is. */
int purge_age_parse(const char *text, struct purge_rule *out, struct error *error);

/* What ended before this time is too old. Zero if nothing is. */
int64_t purge_cutoff(const struct purge_rule *rule, int64_t now);
