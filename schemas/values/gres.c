#include "schemas/values/gres.h"

#include "schemas/base/text.h"
#include "schemas/values/devices.h"

#include <ctype.h>
#include <inttypes.h>

static const char units[] = "KMGTP";

/* False if the text is no count, which may be because it is a type such as 2080ti or 1g.5gb. */
static bool scan_count(const char *text, uint64_t *out)
{
    if (!text_scan_u64(&text, out))
        return false;
    const char *unit = *text ? strchr(units, toupper((unsigned char)*text)) : NULL;
    if (unit)
        *out = gres_times(*out, UINT64_C(1024) << 10 * (unit - units));
    return !text[unit != NULL];
}

int gres_count_parse(const char *text, uint64_t *out, struct error *error)
{
    if (!scan_count(text, out) || *out > MAX_GRES_COUNT)
        return fail(error, ERROR_CODE_GRES,
                    "\"%.100s\" is no count; write a number such as 2 or 4G, up to 64P", text);
    return 0;
}

void gres_count_format(uint64_t count, struct buffer *out)
{
    size_t steps = 0;
    for (; count && count % 1024 == 0 && units[steps]; steps++)
        count /= 1024;
    buffer_add_number(out, count);
    if (steps)
        buffer_add_char(out, units[steps - 1]);
}

static bool is_word(const char *text)
{
    for (const char *at = text; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("_-.+", *at))
            return false;
    return *text && strlen(text) <= MAX_GRES_NAME;
}

static bool looks_like_count(const char *text)
{
    uint64_t ignored;
    const char *digits = text + (*text == '-');
    return scan_count(text, &ignored) || !digits[strspn(digits, "0123456789.")];
}

static int parse_item(const char *text, const char *name, struct arena *arena,
                      struct gres_item *out, struct error *error)
{
    char *copy = arena_strdup(arena, text);
    if (text_after(copy, "gres:") || text_after(copy, "gres/"))
        copy += strlen("gres:");
    char *sockets = strstr(copy, "(S:"); /* as sinfo shows it, and people paste it */
    if (sockets)
        *sockets = '\0';
    size_t count;
    const char **words = text_split(arena, copy, ':', &count);
    *out = (struct gres_item){ .name = name, .count = 1 };
    if (!name && count) {
        out->name = *words++;
        count--;
    }
    if (count && looks_like_count(words[count - 1]) &&
        gres_count_parse(words[--count], &out->count, error) < 0)
        return -1;
    if (count && text_equal_nocase(words[count - 1], "no_consume")) {
        out->no_consume = true;
        count--;
    }
    out->type = count ? words[0] : NULL;
    if (count > 1 || !out->name || !is_word(out->name) || (out->type && !is_word(out->type)))
        return fail(error, ERROR_CODE_GRES, "\"%.100s\" is not %s", text,
                    name ? "[TYPE:]COUNT, as in 2 or a100:2"
                         : "NAME[:TYPE][:COUNT], as in gpu:2 or gpu:a100:2");
    return 0;
}

int gres_list_parse(const char *text, const char *name, struct arena *arena, struct gres_list *out,
                    struct error *error)
{
    *out = (struct gres_list){ 0 };
    if (text_is_empty(text) || text_equal_nocase(text, "none"))
        return 0;
    const char **items = text_split(arena, text, ',', &out->count);
    if (out->count > MAX_GRES_ITEMS)
        return fail(error, ERROR_CODE_GRES, "a list has at most %d items", MAX_GRES_ITEMS);
    out->items = ARENA_NEW(arena, struct gres_item, out->count);
    for (size_t i = 0; i < out->count; i++)
        if (parse_item(items[i], name, arena, &out->items[i], error) < 0)
            return -1;
    return 0;
}

/* Where two lists give a count for the same thing, the later holds. */
static const struct {
    size_t offset;
    enum gres_scope scope;
    const char *name;
} lists[] = {
    { offsetof(struct gres_request, per_node), PER_NODE, NULL },
    { offsetof(struct gres_request, per_task), PER_TASK, NULL },
    { offsetof(struct gres_request, gpus), PER_JOB, GRES_GPU },
    { offsetof(struct gres_request, gpus_per_node), PER_NODE, GRES_GPU },
    { offsetof(struct gres_request, gpus_per_socket), PER_SOCKET, GRES_GPU },
    { offsetof(struct gres_request, gpus_per_task), PER_TASK, GRES_GPU },
};

static const char *list_of(const struct gres_request *request, size_t row)
{
    return request ? *(const char *const *)((const char *)request + lists[row].offset) : NULL;
}

bool gres_request_counts(const struct gres_request *request)
{
    for (size_t row = 0; row < COUNT_OF(lists); row++)
        if (list_of(request, row))
            return true;
    return false;
}

static int check_apart(const struct gres_want *want, const struct gres_item *item,
                       struct error *error)
{
    if (text_equal(want->name, item->name)) {
        if (want->type && item->type)
            return 0;
        return fail(error, ERROR_CODE_GRES,
                    "%s is asked for both with and without a type; name the type each time",
                    item->name);
    }
    if (gres_uses_gpus(want->name) && gres_uses_gpus(item->name))
        return fail(error, ERROR_CODE_GRES, "%s and %s cannot be had together; ask for one of them",
                    want->name, item->name);
    return 0;
}

static int add_want(struct gres_wants *wants, const struct gres_item *item, enum gres_scope scope,
                    struct error *error)
{
    for (struct gres_want *want = wants->items; want < wants->items + wants->count; want++) {
        if (text_equal(want->name, item->name) && text_equal_nocase(want->type, item->type)) {
            want->per[scope] = item->count;
            return 0;
        }
        if (check_apart(want, item, error) < 0)
            return -1;
    }
    if (wants->count == MAX_GRES_ITEMS)
        return fail(error, ERROR_CODE_GRES, "at most %d kinds can be asked for", MAX_GRES_ITEMS);
    struct gres_want *want = &wants->items[wants->count++];
    *want = (struct gres_want){ .name = item->name, .type = item->type };
    want->per[scope] = item->count;
    return 0;
}

int gres_wants_of(const struct gres_request *request, struct arena *arena, struct gres_wants *out,
                  struct error *error)
{
    struct gres_want items[MAX_GRES_ITEMS];
    struct gres_wants wants = { items, 0 };
    for (size_t row = 0; row < COUNT_OF(lists); row++) {
        struct gres_list list;
        if (gres_list_parse(list_of(request, row), lists[row].name, arena, &list, error) < 0)
            return -1;
        for (size_t i = 0; i < list.count; i++)
            if (list.items[i].count &&
                add_want(&wants, &list.items[i], lists[row].scope, error) < 0)
                return -1;
    }
    /* With room for the one that --ntasks-per-gpu can imply. */
    *out = (struct gres_wants){ ARENA_NEW(arena, struct gres_want, wants.count + 1), wants.count };
    memcpy(out->items, items, wants.count * sizeof *items);
    return 0;
}

static const char *lists_text(const struct gres_request *request, enum gres_scope scope,
                              struct arena *arena)
{
    SCOPED_BUFFER(text);
    for (size_t row = 0; row < COUNT_OF(lists); row++) {
        const char *name = lists[row].name, *list = list_of(request, row);
        if (lists[row].scope != scope || !list || text_equal_nocase(list, "none"))
            continue;
        for (const char **item = text_split(arena, list, ',', &(size_t){ 0 }); *item; item++) {
            bool has_prefix = text_after(*item, "gres:") || text_after(*item, "gres/");
            buffer_printf(&text, "%sgres:%s%s%s", text.size ? "," : "", name ? name : "",
                          name ? ":" : "", *item + (has_prefix ? strlen("gres:") : 0));
        }
    }
    return text.size ? arena_strdup(arena, buffer_text(&text)) : NULL;
}

static const char *number_text(const char *prefix, uint64_t number, struct arena *arena)
{
    return number ? arena_printf(arena, "%s%" PRIu64, prefix, number) : NULL;
}

const char *gres_request_text(const struct gres_request *request, int facet, struct arena *arena)
{
    if (!request)
        return NULL;
    switch (facet) {
    case FACET_CPUS:
        return number_text("gres:gpu:", request->cpus_per_gpu, arena);
    case FACET_MEMORY:
        return number_text("gres:gpu:", request->memory_per_gpu, arena);
    case FACET_TASKS:
        return number_text("", request->tasks_per_gpu, arena);
    case FACET_BIND:
        return request->gpu_bind ? arena_printf(arena, "gpu:%s", request->gpu_bind) : NULL;
    default:
        return lists_text(request, (enum gres_scope)facet, arena);
    }
}
