/* Sets of mail types, as in --mail-type=BEGIN,END. */
#pragma once

#include "schemas/base/buffer.h"
#include "schemas/base/error.h"

#define MAIL_BIT(type) (1U << (type))

/* Adds to the set; NONE empties it. */
int mail_types_parse(const char *text, uint32_t *types, struct error *error);
void mail_types_format(uint32_t types, struct buffer *out);
