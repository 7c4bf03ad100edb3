/* What a setting means for a site that comes from Slurm, where that is more than "it works". */
#pragma once

#include "schemas/settings/findings.h"

struct note {
    const char *keys; /* with commas */
    enum verdict verdict;
    const char *text;
    /* With these it gives those items of a value its verdict. Without, it explains that verdict
     * when the key's row or parser has given it. */
    const char *items;
};

/* That on the item, which may have =VALUE after it, else that on the usual verdict, else NULL. */
const struct note *note_on(const char *key, const char *item, enum verdict usual);
bool has_notes_on_items(const char *key);
