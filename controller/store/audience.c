#include "controller/store/audience.h"

bool audience_sees(const struct audience *audience, uint32_t kinds, const struct job *job)
{
    return !(audience->hidden & kinds) || job->uid == audience->uid ||
           (job->spec && job->spec->account && names_have(audience->accounts, job->spec->account));
}
