#include "controller/core/site/vetting.h"

#include "schemas/wire/wire.h"

const struct vetting *request_vetting(const struct request *request)
{
    if (!request->is_vetted)
        return NULL;
    const struct wire_field *field = wire_field_by_tag(request->type, PLUGINS_TAG);
    return *(const struct vetting *const *)((const char *)request->body + field->offset);
}

struct site_choices site_choices_in(const struct request *request, uint32_t component)
{
    const struct vetting *vetting = request_vetting(request);
    return vetting && component < vetting->jobs_count ? vetting->jobs[component]
                                                      : (struct site_choices){ 0 };
}

struct job_spec spec_as_granted(struct site_choices choices, const struct job_spec *earlier,
                                const struct job_spec *spec)
{
    struct job_spec granted = *earlier;
    if (choices.fields & SITE_SET_PRIORITY)
        granted.priority = spec->priority;
    if (choices.fields & SITE_SET_NICE)
        granted.nice = spec->nice;
    if (choices.fields & SITE_SET_FACTOR)
        granted.site_factor = spec->site_factor;
    return granted;
}

bool pass_awaits_plugin(struct core *core)
{
    core->pass_waits = core->settings->plugins.sched && core->effects.may_pass &&
                       !core->effects.may_pass(core->effects.context, core->must_schedule);
    return core->pass_waits;
}
