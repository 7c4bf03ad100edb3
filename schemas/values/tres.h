/* Amounts of trackable resources, written as in cpu=4,mem=1G,node=1,billing=4. */
#pragma once

#include "schemas/base/buffer.h"
#include "schemas/messages.h"

struct tres {
    uint64_t cpus, memory, nodes, billing;
    const char *gres; /* as in gres/gpu=2, or NULL */
};

enum tres_order {
    TRES_BY_ID,  /* cpu, mem, node, billing, gres: squeue and scontrol */
    TRES_BY_NAME /* billing, cpu, gres, mem, node: sacct */
};

/* Amounts that are zero are left out. */
void tres_format(const struct tres *tres, enum tres_order order, struct buffer *out);

struct tres tres_requested(const struct job *job);
struct tres tres_placed(const struct placement *placement); /* all zero for NULL */
