#include "schemas/values/gpu_bind.h"

#include "schemas/base/text.h"
#include "schemas/values/devices.h"
#include "schemas/values/gres.h"

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>

static int parse_choice(const char *text, bool is_mask, struct gpu_choice *out, struct error *error)
{
    char *end;
    errno = 0;
    out->value = strtoull(text, &end, is_mask || text_after(text, "0x") ? 16 : 10);
    out->repeats = 1;
    if (!isxdigit((unsigned char)*text) || end == text || errno || (*end && *end != '*') ||
        (is_mask ? !out->value : out->value >= MAX_DEVICES))
        return fail(error, ERROR_CODE_INVALID, "\"%.100s\" is no %s", text,
                    is_mask ? "mask of GPUs, such as 0x3" : "GPU id");
    return *end ? text_to_u32(end + 1, 1, MAX_TASKS, &out->repeats, error) : 0;
}

static int parse_choices(const char *text, struct arena *arena, struct gpu_bind *out,
                         struct error *error)
{
    const char **items = text_split(arena, text, ',', &out->choice_count);
    if (!out->choice_count)
        return fail(error, ERROR_CODE_INVALID, "the list of GPUs is empty");
    out->choices = ARENA_NEW(arena, struct gpu_choice, out->choice_count);
    for (size_t i = 0; i < out->choice_count; i++)
        if (parse_choice(items[i], out->kind == GPU_BIND_MASK, &out->choices[i], error) < 0)
            return -1;
    return 0;
}

int gpu_bind_parse(const char *text, struct arena *arena, struct gpu_bind *out, struct error *error)
{
    static const char *const words[] = {
        [GPU_BIND_NONE] = "none",          [GPU_BIND_CLOSEST] = "closest",
        [GPU_BIND_MAP] = "map_gpu:",       [GPU_BIND_MASK] = "mask_gpu:",
        [GPU_BIND_PER_TASK] = "per_task:", [GPU_BIND_SINGLE] = "single:",
    };
    const char *type = text ? text_after(text, "verbose,") : NULL;
    *out = (struct gpu_bind){ .verbose = type || text_equal(text, "verbose") };
    if (!type && (!text || out->verbose))
        return 0;
    for (size_t kind = 0; kind < COUNT_OF(words); kind++) {
        const char *rest = text_after(type ? type : text, words[kind]);
        if (!rest || (kind <= GPU_BIND_CLOSEST && *rest))
            continue;
        out->kind = (enum gpu_bind_kind)kind;
        if (kind == GPU_BIND_MAP || kind == GPU_BIND_MASK)
            return parse_choices(rest, arena, out, error);
        return kind <= GPU_BIND_CLOSEST ? 0 : text_to_u32(rest, 1, MAX_TASKS, &out->count, error);
    }
    return fail(error, ERROR_CODE_INVALID,
                "\"%.100s\" is not [verbose,] and one of closest, map_gpu:LIST, mask_gpu:LIST, "
                "none, per_task:N and single:N",
                text);
}

static const char *implied_bind(const struct gres_request *request, struct arena *arena)
{
    struct gres_wants wants;
    struct error ignored;
    uint64_t per_task = 0;
    if (gres_wants_of(request, arena, &wants, &ignored) < 0)
        return NULL;
    for (size_t i = 0; i < wants.count; i++)
        if (text_equal(wants.items[i].name, GRES_GPU))
            per_task += wants.items[i].per[PER_TASK];
    if (per_task)
        return arena_printf(arena, "per_task:%" PRIu64, per_task);
    return request->tasks_per_gpu ? arena_printf(arena, "single:%u", request->tasks_per_gpu) : NULL;
}

const char *gpu_bind_of(const struct gres_request *request, struct arena *arena)
{
    if (!request)
        return NULL;
    if (request->gpu_bind && !text_equal(request->gpu_bind, "verbose"))
        return request->gpu_bind;
    const char *implied = implied_bind(request, arena);
    if (!implied)
        return request->gpu_bind;
    return request->gpu_bind ? arena_printf(arena, "verbose,%s", implied) : implied;
}

uint64_t gpu_bind_choice(const struct gpu_bind *bind, uint32_t task)
{
    uint64_t period = 0;
    for (size_t i = 0; i < bind->choice_count; i++)
        period += bind->choices[i].repeats;
    assert(period > 0);
    const struct gpu_choice *choice = bind->choices;
    for (uint64_t left = task % period; left >= choice->repeats; choice++)
        left -= choice->repeats;
    return choice->value;
}
