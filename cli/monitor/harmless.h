/* Users' text, made fit to be shown beside other text. */
#pragma once

#include "schemas/base/buffer.h"

/* Adds valid UTF-8. Controls, and characters that turn the direction of what follows them, become
 * escapes such as \x1b and \u202e. Beyond `most` bytes of the text, an ellipsis stands for the
 * rest. NULL is the empty text. */
void add_harmless(struct buffer *out, const char *text, size_t most);
