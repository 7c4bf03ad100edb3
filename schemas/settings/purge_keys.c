#include "schemas/settings/purge_keys.h"

#include "schemas/base/text.h"
#include "schemas/settings/keys.h"

#include <strings.h>
#include <sys/param.h>
#include <time.h>

enum { MOST_UNITS = 1000000 };

int purge_age_parse(const char *text, struct purge_rule *out, struct error *error)
{
    *out = (struct purge_rule){ .archive = out->archive };
    if (text_equal_nocase(text, "none"))
        return 0;
    const struct {
        const char *name;
        uint32_t *field;
    } units[] = { { "months", &out->months }, { "days", &out->days }, { "hours", &out->hours } };
    const char *unit = text;
    uint64_t count;
    bool has_count = text_scan_u64(&unit, &count) && count >= 1 && count <= MOST_UNITS;
    for (size_t i = 0; has_count && i < COUNT_OF(units); i++) {
        if (strncasecmp(units[i].name, unit, strlen(unit)) == 0) {
            *units[i].field = (uint32_t)count;
            return 0;
        }
    }
    return fail(error, ERROR_CODE_INVALID,
                "\"%s\" is no age; write 12months, 30days or 6hours, with a number from 1 to %d",
                text, MOST_UNITS);
}

int64_t purge_cutoff(const struct purge_rule *rule, int64_t now)
{
    struct tm parts;
    localtime_r(&(time_t){ now }, &parts);
    if (rule->hours)
        return MAX(now - parts.tm_sec - 60 * (parts.tm_min + 60 * (int64_t)rule->hours), 0);
    if (!rule->months && !rule->days)
        return 0;
    int64_t cutoff = mktime(&(struct tm){
        .tm_year = parts.tm_year,
        .tm_mon = parts.tm_mon - (int)MIN(rule->months, MOST_UNITS),
        .tm_mday = rule->months ? 1 : parts.tm_mday - (int)MIN(rule->days, MOST_UNITS),
        .tm_isdst = -1 });
    return MAX(cutoff, 0);
}

static int parse_age(const struct assignment *assignment, struct error *error)
{
    return purge_age_parse(assignment->value, assignment->field, error);
}

static int parse_folder(const struct assignment *assignment, struct error *error)
{
    if (assignment->value[0] != '/')
        return fail(error, ERROR_CODE_INVALID, "give the folder's absolute path");
    return text_value.parse(assignment, error);
}

const struct value_type purge_age_value = { parse_age, NULL };
const struct value_type archive_folder_value = { parse_folder, NULL };
