#include "schemas/settings/site.h"

#include "schemas/base/text.h"

static int parse_program(const struct assignment *assignment, struct error *error)
{
    const char *path = assignment->value;
    if (*path && (*path != '/' || strlen(path) > MAX_PATH))
        return fail(error, ERROR_CODE_INVALID, "give an absolute path of at most %u bytes",
                    (unsigned)MAX_PATH);
    return text_value.parse(assignment, error);
}

static void show_program(const void *field, struct buffer *out)
{
    text_value.show(field, out);
}

/* Each line adds one, and an empty one starts over. */
static int parse_programs(const struct assignment *assignment, struct error *error)
{
    const char **field = assignment->field, *earlier = *field;
    if (parse_program(assignment, error) < 0)
        return -1;
    if (!earlier || !*field)
        return 0;
    *field = arena_printf(&assignment->settings->arena, "%s\n%s", earlier, *field);
    if (strlen(*field) > MAX_PATH)
        return fail(error, ERROR_CODE_INVALID,
                    "its paths have more than %u bytes together; use a pattern",
                    (unsigned)MAX_PATH);
    return 0;
}

static void show_programs(const void *field, struct buffer *out)
{
    size_t start = out->size;
    text_value.show(field, out);
    for (char *end; (end = memchr(out->data + start, '\n', out->size - start));)
        *end = ',';
}

static int parse_prolog_flags(const struct assignment *assignment, struct error *error)
{
    enum { NO_HOLD, DEFER_BATCH, ALLOC, CONTAIN, X11, RUN_IN_JOB, SERIAL, FORCE_REQUEUE, NONE };
    struct site_settings *site = &assignment->settings->site;
    site->at_allocation = site->no_hold = site->defer_batch = site->force_requeue = false;
    site->nodes.serial = false;
    size_t count;
    const char **items = text_split(&assignment->settings->arena, assignment->value, ',', &count);
    for (size_t i = 0; i < count; i++) {
        int choice = choose_word(
            items[i], "NoHold,DeferBatch,Alloc,Contain,X11,RunInJob,Serial,ForceRequeueOnFail,none",
            error);
        if (choice < 0)
            return -1;
        site->at_allocation |= choice < SERIAL || choice == FORCE_REQUEUE;
        site->no_hold |= choice == NO_HOLD;
        site->defer_batch |= choice == DEFER_BATCH;
        site->force_requeue |= choice == FORCE_REQUEUE;
        site->nodes.serial |= choice == SERIAL;
        if (choice >= CONTAIN && choice <= RUN_IN_JOB)
            warn_not_built(assignment, items[i]);
    }
    return 0;
}

static int parse_checked_states(const struct assignment *assignment, struct error *error)
{
    static const uint32_t meanings[] = {
        CHECK_ANY,        CHECK_IDLE,      CHECK_UNDRAINED_IDLE,
        CHECK_MIXED,      CHECK_ALLOCATED, CHECK_IN_TURN,
        CHECK_START_ONLY, CHECK_ANY,       CHECK_ALLOCATED,
    };
    uint32_t states = 0;
    size_t count;
    const char **items = text_split(&assignment->settings->arena, assignment->value, ',', &count);
    for (size_t i = 0; i < count; i++) {
        int choice = choose_item(
            assignment, items[i],
            "ANY,IDLE,NONDRAINED_IDLE,MIXED,ALLOC,CYCLE,START_ONLY,ALL,ALLOCATED", error);
        if (choice < 0)
            return -1;
        states |= choice == ITEM_UNKNOWN ? 0 : meanings[choice];
    }
    assignment->settings->site.checked_states =
        states & ~(uint32_t)CHECK_IN_TURN ? states : states | CHECK_ANY;
    return 0;
}

static int parse_slurmd_parameters(const struct assignment *assignment, struct error *error)
{
    struct settings *settings = assignment->settings;
    settings->trust_hardware = false;
    size_t count;
    const char **items = text_split(&settings->arena, assignment->value, ',', &count);
    for (size_t i = 0; i < count; i++) {
        if (text_equal_nocase(items[i], "config_overrides"))
            settings->trust_hardware = true;
        else
            warn_not_built(assignment, items[i]);
    }
    return 0;
}

static int parse_fast_schedule(const struct assignment *assignment, struct error *error)
{
    if (text_to_u32(assignment->value, 0, 2, &assignment->settings->fast_schedule, error) < 0)
        return -1;
    if (assignment->settings->fast_schedule == 0)
        warn_not_built(assignment, "0");
    return 0;
}

const struct value_type fast_schedule_value = { parse_fast_schedule, NULL };
const struct value_type programs_value = { parse_programs, show_programs };
const struct value_type program_value = { parse_optional_path, show_program };
const struct value_type prolog_flags_value = { parse_prolog_flags, NULL };
const struct value_type checked_states_value = { parse_checked_states, NULL };
const struct value_type slurmd_parameters_value = { parse_slurmd_parameters, NULL };

void finish_site(struct settings *settings)
{
    struct site_settings *site = &settings->site;
    settings->trust_hardware |= settings->fast_schedule == 2;
    if (!site->nodes.prolog_seconds)
        site->nodes.prolog_seconds = site->common_seconds;
    if (!site->nodes.epilog_seconds)
        site->nodes.epilog_seconds = site->common_seconds;
}
