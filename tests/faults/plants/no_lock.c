/* A planted fault: a member of a federation takes a job's start lock without asking the others. */
#include "controller/core/siblings/parts.h"

__typeof__(lock_seek) planted __asm__("__wrap_lock_seek"), real __asm__("__real_lock_seek");

bool planted(struct core *core, struct live_docket *docket)
{
    uint64_t gone = docket->record.gone;
    docket->record.gone = ~bit_of(docket->self);
    bool is_won = real(core, docket);
    docket->record.gone = gone;
    return is_won;
}
