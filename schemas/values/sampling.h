/* How often usage is sampled, as in JobAcctGatherFrequency and --acctg-freq. */
#pragma once

#include "schemas/base/error.h"

struct sampling {
    bool has_task;
    uint32_t task_seconds; /* zero is never */
    const char *profile;   /* energy, network or filesystem, if it asks to sample one */
};

/* 30, or task=30,energy=0. */
int sampling_parse(const char *text, struct sampling *out, struct error *error);
