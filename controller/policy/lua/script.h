/* job_submit/lua: the site's job_submit.lua, as a plugin like any other. */
#pragma once

#include "schemas/public/plugin.h"

extern const struct sluice_job_submit_plugin script_plugin;
