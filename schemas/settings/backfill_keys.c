#include "schemas/settings/backfill_keys.h"

#include "schemas/base/text.h"
#include "schemas/settings/keys.h"

const struct backfill_settings usual_backfill = { .resolution = 1,
                                                  .max_time = 30,
                                                  .max_array_tasks = 20 };

#define AT(field) offsetof(struct backfill_settings, field)

static const struct {
    const char *name;
    size_t offset;
    uint32_t least, most;
} numbers[] = {
    { "bf_job_part_count_reserve", AT(max_booked), 0, 100000 },
    { "bf_max_job_array_resv", AT(max_array_tasks), 0, 1000 },
    { "bf_max_job_assoc", AT(max_of_association), 0, 1000000 },
    { "bf_max_job_part", AT(max_of_partition), 0, 1000000 },
    { "bf_max_job_start", AT(max_starts), 0, 10000 },
    { "bf_max_job_test", AT(max_tested), 1, 1000000 },
    { "bf_max_job_user", AT(max_of_user), 0, 1000000 },
    { "bf_max_job_user_part", AT(max_of_user_in_partition), 0, 1000000 },
    { "bf_max_time", AT(max_time), 1, 3600 },
    { "bf_min_age_reserve", AT(least_age), 0, 2592000 },
    { "bf_min_prio_reserve", AT(least_priority), 0, UINT32_MAX },
    { "bf_resolution", AT(resolution), 1, 3600 },
    { "bf_window", AT(window), 1, 525600 },
};

static void take_number(const struct assignment *assignment, size_t row, const char *text)
{
    struct error error;
    int64_t number;
    if (text_to_i64(text, numbers[row].least, numbers[row].most, &number, &error) < 0)
        warn_of_default(assignment, numbers[row].name, &error);
    else
        *(uint32_t *)(void *)((char *)&assignment->settings->backfill + numbers[row].offset) =
            (uint32_t)number;
}

void backfill_settings_parse(const struct assignment *assignment)
{
    const char *parameters = assignment->value;
    struct backfill_settings *out = &assignment->settings->backfill;
    SCOPED_ARENA(arena);
    *out = usual_backfill;
    out->one_booking_a_job = text_list_has(parameters, "bf_one_resv_per_job");
    out->is_off = text_list_has(parameters, "bf_interval=-1");
    size_t count;
    const char **items = text_split(&arena, parameters, ',', &count);
    for (size_t i = 0; i < count; i++) {
        const char *name = arena_strndup(&arena, items[i], strcspn(items[i], "="));
        const char *value = items[i] + strlen(name) + (items[i][strlen(name)] == '=');
        for (size_t n = 0; n < COUNT_OF(numbers); n++)
            if (text_equal_nocase(name, numbers[n].name))
                take_number(assignment, n, value);
    }
}
