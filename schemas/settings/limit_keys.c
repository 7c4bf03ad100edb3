#include "schemas/settings/limit_keys.h"

#include "schemas/base/text.h"

#include <ctype.h>
#include <math.h>

int tres_weight_parse(const char *text, bool is_memory, double *out, struct error *error)
{
    static const char units[] = "KMGTP";
    char *end;
    double weight = strtod(text, &end);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    const char *rest = unit ? end + 1 + (toupper((unsigned char)end[1]) == 'B') : end;
    if (end == text || !isfinite(weight) || fabs(weight) > 1e15 || *rest)
        return fail(error, ERROR_CODE_INVALID,
                    "\"%s\" is not a weight; write a number up to 1e15, as in 2 or 0.25G", text);
    if (unit)
        weight *= (is_memory ? 1024 * 1024 : 1) / (double)(UINT64_C(1024) << 10 * (unit - units));
    *out = weight;
    return 0;
}

static int parse_weights(struct reading *reading, struct partition *partition, struct error *error)
{
    struct settings *settings = reading->settings;
    double *weights = ARENA_NEW(&settings->arena, double, settings->tres.count);
    size_t count;
    const char **items = text_split(&reading->scratch, partition->billing_text, ',', &count);
    for (size_t i = 0; i < count; i++) {
        size_t length = strcspn(items[i], "=");
        const char *name = arena_strndup(&reading->scratch, items[i], length);
        int tres = tres_index(&settings->tres, name);
        if (!items[i][length])
            return fail(error, ERROR_CODE_INVALID, "\"%s\" is not TRES=WEIGHT, as in CPU=1.5",
                        items[i]);
        if (tres < 0)
            return fail(error, ERROR_CODE_INVALID,
                        "%s is not tracked; add it to AccountingStorageTRES", name);
        if (tres_weight_parse(items[i] + length + 1, tres == TRES_MEM, &weights[tres], error) < 0)
            return -1;
    }
    weights[TRES_BILLING] = 0;
    partition->billing_weights = weights;
    partition->billing_weights_count = count ? settings->tres.count : 0;
    return 0;
}

int finish_limits(struct reading *reading, struct error *error)
{
    struct settings *settings = reading->settings;
    for (size_t i = 0; i < settings->partition_count; i++) {
        struct partition *partition = &settings->partitions[i];
        struct place place = reading->partition_lines[i].place;
        if (partition->billing_text && parse_weights(reading, partition, error) < 0) {
            error_prefix(error, "TRESBillingWeights");
            return fail_within_place(error, place);
        }
        if (partition->qos && !(settings->accounting.enforce & ENFORCE_LIMITS))
            warn_at(settings, place,
                    "nothing enforces the limits of QOS=%s; set AccountingStorageEnforce=limits",
                    partition->qos);
    }
    return 0;
}
