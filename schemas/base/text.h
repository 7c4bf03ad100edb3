/* Small things to do with text that came from a user. */
#pragma once

#include "schemas/base/arena.h"
#include "schemas/base/buffer.h"
#include "schemas/base/error.h"

/* These take NULL as the empty text. */
bool text_equal(const char *a, const char *b);
bool text_equal_nocase(const char *a, const char *b);
bool text_is_empty(const char *text);
bool text_list_has(const char *list_with_commas, const char *item);

/* What follows the prefix, or NULL if the text does not begin with it. */
const char *text_after(const char *text, const char *prefix);

/* The pieces between separators, without the empty ones, and a NULL after the last. */
const char **text_split(struct arena *arena, const char *text, char separator, size_t *count);

/* Whole decimal numbers. The error names the text and the range; the caller adds what it was for.
 */
int text_to_u64(const char *text, uint64_t min, uint64_t max, uint64_t *out, struct error *error);
int text_to_u32(const char *text, uint32_t min, uint32_t max, uint32_t *out, struct error *error);
int text_to_i64(const char *text, int64_t min, int64_t max, int64_t *out, struct error *error);

/* Reads digits and moves past them. False if there are none or they overflow. */
bool text_scan_u64(const char **cursor, uint64_t *out);

/* The bytes of the character that begins here, or 0 if it is not UTF-8. */
size_t text_character_length(const char *text);

/* Adds the text with each control character as an escape, such as \n or \x1b, so that it can do
 * nothing to a terminal or a log. */
void text_add_printable(struct buffer *out, const char *text);

char *lower_case_copy(struct arena *arena, const char *text);
