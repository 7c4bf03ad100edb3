#include "controller/store/audience.h"

#include "broker/local/access.h"

bool audience_sees(const struct audience *audience, uint32_t kinds, const struct job *job)
{
    /* An imported job whose owner has no uid here is not for an asker who has none either. */
    bool is_own = job->uid == audience->uid && audience->uid != UID_NOBODY;
    return !(audience->hidden & kinds) || is_own ||
           (job->spec && job->spec->account && names_have(audience->accounts, job->spec->account));
}
