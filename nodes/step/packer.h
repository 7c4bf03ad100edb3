/* Compresses bulk output for its way to srun, on which it is copied and encrypted at every hop. */
#pragma once

#include "schemas/messages.h"

struct packer {
    uint32_t rest, last_rest; /* chunks to leave alone, after one that did not shrink */
};

/* Returns the report, compressed if that pays. Its data then lasts until the next call. */
struct step_report packer_pack(struct packer *packer, const struct step_report *report);
