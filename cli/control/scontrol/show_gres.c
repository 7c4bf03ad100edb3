#include "cli/control/scontrol/show_gres.h"

#include "schemas/values/devices.h"
#include "schemas/values/gres.h"

void add_gres_request(struct record *record, const struct gres_request *request, const char *whole)
{
    if (!request)
        return;
    const char *keys[GRES_FACETS] = {
        [PER_JOB] = whole,          [PER_NODE] = "TresPerNode",      [PER_SOCKET] = "TresPerSocket",
        [PER_TASK] = "TresPerTask", [FACET_CPUS] = "CpusPerTres",    [FACET_MEMORY] = "MemPerTres",
        [FACET_BIND] = "TresBind",  [FACET_TASKS] = "NtasksPerTRES",
    };
    SCOPED_ARENA(arena);
    if (request->binding)
        record_add_optional_line(record, "GresEnforceBind",
                                 request->binding == GRES_BINDING_ENFORCE ? "Yes" : "No");
    for (int facet = 0; facet < GRES_FACETS; facet++)
        record_add_optional_line(record, keys[facet], gres_request_text(request, facet, &arena));
}

void add_gres_held(struct record *record, const struct placement *placement)
{
    SCOPED_ARENA(arena);
    SCOPED_TALLY(tally);
    for (size_t i = 0; i < placement->devices_count; i++)
        gres_tally_add(&tally, placement->devices[i].name, placement->devices[i].type,
                       placement->devices[i].count);
    record_add(record, "JOB_GRES=%s", text_or_null(gres_tally_text(&tally, &arena)));
}
