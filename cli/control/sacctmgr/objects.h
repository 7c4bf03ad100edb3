/* Subjects as JSON, by the attributes that their tables have. */
#pragma once

#include "cli/control/sacctmgr/specification.h"

#include <jansson.h>

const char *entity_json_key(enum entity entity); /* of its list */
json_t *subject_json(enum entity entity, const struct subject *subject);
/* Lines that follow one another with the same account, user or federation become one object. */
json_t *subjects_json(const struct specification *given, struct subjects subjects);
