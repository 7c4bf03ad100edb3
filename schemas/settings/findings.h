/* What `sluice check` learns while the settings are read: a verdict on each, and every mistake. */
#pragma once

#include "schemas/settings/lines.h"

enum verdict {
    VERDICT_ERROR,
    VERDICT_UNSUPPORTED,
    VERDICT_WARNING,
    VERDICT_NOT_NEEDED,
    VERDICT_HONOURED,
    VERDICT_COUNT,
};

enum { MAX_FINDINGS = 1000 }; /* with one verdict */

struct finding {
    enum verdict verdict;
    struct place place; /* either part may be missing */
    const char *key;    /* NULL unless it is about one setting */
    const char *value;  /* the items that it is about; NULL if it is about the key on any line */
    const char *text;
};

/* A zeroed one is empty. */
struct findings {
    struct finding *items;
    size_t count;
    size_t totals[VERDICT_COUNT]; /* with those beyond the limit */
    bool has_lost_line;           /* so a name that is missing may have been declared there */
    const struct sources *sources;
    struct arena arena;
};

void findings_release(struct findings *findings);

/* Both take NULL, for a reading that is no check. */
void findings_add(struct findings *findings, struct finding finding);
/* True if the error has been noted, and the reading should go on to find more. */
bool findings_forgive(struct findings *findings, const struct error *error);
