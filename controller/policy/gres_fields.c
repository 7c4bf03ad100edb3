#include "controller/policy/gres_fields.h"

#include "schemas/base/text.h"
#include "schemas/values/gres.h"

#include <inttypes.h>

struct gres_request *view_edit_gres(struct view *view)
{
    struct gres_request *gres = ARENA_NEW(view->arena, struct gres_request, 1);
    if (view->spec.gres)
        *gres = *view->spec.gres;
    view->spec.gres = gres;
    view_mark(view, SPEC(gres), true);
    return gres;
}

GETTER(get_gres)
{
    return of_text(gres_request_text(view->spec.gres, (int)field->at, view->arena));
}

/* The GPUs of a list, as --gpus takes them: gres:gpu:a100:2 is a100:2. */
static int as_gpus(struct view *view, const char *text, const char **out, struct error *error)
{
    struct gres_list list;
    SCOPED_BUFFER(gpus);
    if (gres_list_parse(text, NULL, view->arena, &list, error) < 0)
        return -1;
    for (const struct gres_item *item = list.items; item < list.items + list.count; item++) {
        if (!text_equal(item->name, "gpu"))
            return fail(error, ERROR_CODE_PLUGIN, "it takes only GPUs, as in gres:gpu:2");
        buffer_printf(&gpus, "%s%s%s%" PRIu64, gpus.size ? "," : "", item->type ? item->type : "",
                      item->type ? ":" : "", item->count);
    }
    *out = gpus.size ? arena_strdup(view->arena, buffer_text(&gpus)) : NULL;
    return 0;
}

static int as_amount(struct view *view, const char *text, uint64_t most, uint64_t *out,
                     struct error *error)
{
    const char *amount = NULL;
    *out = 0;
    if (as_gpus(view, text, &amount, error) < 0)
        return -1;
    return amount ? text_to_u64(amount, 0, most, out, error) : 0;
}

SETTER(set_gres)
{
    struct gres_request *gres = view_edit_gres(view);
    const char *text = text_is_empty(value.text) ? NULL : value.text;
    uint64_t cpus;
    switch (field->at) {
    case PER_NODE:
        gres->gpus_per_node = NULL;
        gres->per_node = text;
        return 0;
    case PER_TASK:
        gres->gpus_per_task = NULL;
        gres->per_task = text;
        return 0;
    case PER_JOB:
        return as_gpus(view, text, &gres->gpus, error);
    case PER_SOCKET:
        return as_gpus(view, text, &gres->gpus_per_socket, error);
    case FACET_MEMORY:
        return as_amount(view, text, INT64_MAX, &gres->memory_per_gpu, error);
    default:
        if (as_amount(view, text, MAX_NODE_CPUS, &cpus, error) < 0)
            return -1;
        gres->cpus_per_gpu = (uint32_t)cpus;
        return 0;
    }
}

GETTER(get_tasks_per_gpu)
{
    return unless_zero(view->spec.gres ? view->spec.gres->tasks_per_gpu : 0);
}
