/* What PrivateData lets the asker see of the history. */
#pragma once

#include "schemas/accounts/book.h"
#include "schemas/settings/settings.h"

/* A zeroed one sees all. */
struct audience {
    uint32_t hidden; /* enum privacy */
    uint32_t uid;
    struct name_list accounts; /* that the asker coordinates, with all beneath them */
};

/* Whether the job is the asker's to see, in a matter that these kinds of privacy would hide. */
bool audience_sees(const struct audience *audience, uint32_t kinds, const struct job *job);
