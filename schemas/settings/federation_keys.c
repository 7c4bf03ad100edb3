#include "schemas/settings/federation_keys.h"

#include "schemas/base/text.h"

static const char **items_of(const struct assignment *assignment)
{
    return text_split(&assignment->settings->arena, assignment->value, ',', &(size_t){ 0 });
}

static int parse_federation_parameters(const struct assignment *assignment, struct error *error)
{
    bool *display = assignment->field;
    *display = false;
    for (const char **item = items_of(assignment); *item; item++) {
        int choice = choose_item(assignment, *item, "fed_display", error);
        if (choice < 0)
            return -1;
        *display |= choice != ITEM_UNKNOWN;
    }
    return 0;
}

/* They name parts of Slurm's own daemons. */
#define NEEDLESS_DEBUG_FLAGS                                                                      \
    "Accrue,Agent,AuditRPCs,AuditTLS,Backfill,BackfillMap,BurstBuffer,Cgroup,ConMgr,CPU_Bind,"    \
    "CpuFrequency,Data,DBD_Agent,Dependency,Elasticsearch,Energy,ExtSensors,FrontEnd,Gang,"       \
    "GLOB_SILENCE,Gres,Hetjob,JobAccountGather,JobComp,JobContainer,License,Metrics,MPI,Network," \
    "NetworkRaw,NodeFeatures,NO_CONF_HASH,Power,PowerSave,Priority,Profile,Protocol,Reservation," \
    "Route,Sack,Script,SelectType,Steps,Switch,TimeCray,TLS,TraceJobs,Triggers,WorkQueue"

static int parse_debug_flags(const struct assignment *assignment, struct error *error)
{
    bool *federation = assignment->field;
    *federation = false;
    for (const char **item = items_of(assignment); *item; item++)
        if (text_equal_nocase(*item, "Federation"))
            *federation = true;
        else if (choose_word(*item, NEEDLESS_DEBUG_FLAGS, &(struct error){ 0 }) < 0)
            warn_at(assignment->settings, assignment->place,
                    "DebugFlags has no flag %s; the one that Sluice acts on is Federation", *item);
    return 0;
}

const struct value_type federation_parameters_value = { parse_federation_parameters, NULL };
const struct value_type debug_flags_value = { parse_debug_flags, NULL };
