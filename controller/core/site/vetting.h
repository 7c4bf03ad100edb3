/* What the site's plugins mean to the core. They have had their say before a request comes here. */
#pragma once

#include "controller/core/state.h"

/* For one component. Zeroed, unless the driver has had the request vetted. */
struct site_choices site_choices_in(const struct request *request, uint32_t component);

/* What a spec is held against for its user's rights: the earlier one, with all that the site set.
 */
struct job_spec spec_as_granted(struct site_choices choices, const struct job_spec *earlier,
                                const struct job_spec *spec);

/* Whether a pass is due, and a sched plugin has yet to answer the call before it. */
bool pass_awaits_plugin(struct core *core);
