#include "cli/control/sacctmgr/columns.h"

#include "schemas/base/text.h"

static struct cell get_account(const void *data, struct buffer *scratch)
{
    const struct association_row *row = data;
    buffer_add_repeated(scratch, ' ', row->indent);
    buffer_add_text(scratch, row->account ? row->account->account : "");
    return text_cell(buffer_text(scratch));
}

static struct cell get_admin_level(const void *data, struct buffer *scratch)
{
    const struct association_row *row = data;
    return text_cell(text_equal(row->user->user, "root") ? "Administrator" : "None");
}

static const struct formula account = { .get = get_account };
static const struct formula admin_level = { .get = get_admin_level };

#define TEXT(name_, heading_, width_) \
    .name = (name_), .heading = (heading_), .width = (width_), .type = &cell_text
#define NUMBER(name_, width_) .name = (name_), .width = (width_), .type = &cell_number
#define OF(pointer, member) .field = FIELD_OF(association_row, pointer, association_line, member)
#define WITH(pointer) ONLY_WITH(association_row, pointer)

/* A name that is cut short stands for the first that it begins. */
// clang-format off
static const struct column columns[] = {
    { TEXT("Accounts", "Account", 10), .formula = &account, .help = "The account's name." },
    { TEXT("Acct", "Account", 10), .formula = &account },
    { TEXT("AdminLevel", "Admin", 9), .formula = &admin_level, WITH(user),
      .help = "The user's rights over other users' jobs." },
    { TEXT("Clusters", "Cluster", 10), .field = FIELD_OF(association_row, list, association_list, cluster),
      .help = "The cluster's name." },
    { TEXT("DefaultAccount", "Def Acct", 10), OF(user, account),
      .help = "What the user's jobs charge unless they name an account." },
    { TEXT("Description", "Descr", 20), OF(account, description), .help = "Of the account." },
    { TEXT("FairShare", "Share", 9), .absent = "1", WITH(own) },
    { NUMBER("ID", 6), OF(own, serial), WITH(own), .help = "The association's number." },
    { TEXT("Organization", "Org", 20), OF(account, organization), .help = "Of the account." },
    { TEXT("ParentName", "ParentName", 10), OF(own, parent), .help = "The account above this one." },
    { NUMBER("ParentID", 8), OF(parent, serial), WITH(own), .help = "The number of the association above." },
    { TEXT("QOSLevel", "QOS", 20), .absent = "normal", WITH(own) },
    { TEXT("Shares", "Share", 9), .absent = "1", WITH(own) },
    { TEXT("Users", "User", 10), OF(user, user), .help = "The user's name." },

    /* Nothing sets these yet, so they are blank, as they are in Slurm when not set. */
    { TEXT("Coordinators", "Coord Accounts", 20) },
    { TEXT("DefaultQOS", "Def QOS", 9) },
    { TEXT("DefaultWCKey", "Def WCKey", 10) },
    { TEXT("GrpCPUs", "GrpCPUs", 8) },
    { TEXT("GrpCPUMins", "GrpCPUMins", 11) },
    { TEXT("GrpCPURunMins", "GrpCPURunMins", 13) },
    { TEXT("GrpJobs", "GrpJobs", 7) },
    { TEXT("GrpJobsAccrue", "GrpJobsAccrue", 13) },
    { TEXT("GrpMemory", "GrpMem", 7) },
    { TEXT("GrpNodes", "GrpNodes", 8) },
    { TEXT("GrpSubmitJobs", "GrpSubmit", 9) },
    { TEXT("GrpTRES", "GrpTRES", 13) },
    { TEXT("GrpTRESMins", "GrpTRESMins", 13) },
    { TEXT("GrpTRESRunMins", "GrpTRESRunMins", 13) },
    { TEXT("GrpWall", "GrpWall", 11) },
    { TEXT("MaxCPUsPerJob", "MaxCPUs", 8) },
    { TEXT("MaxCPUMinsPerJob", "MaxCPUMins", 11) },
    { TEXT("MaxJobs", "MaxJobs", 7) },
    { TEXT("MaxJobsAccrue", "MaxJobsAccrue", 13) },
    { TEXT("MaxNodesPerJob", "MaxNodes", 8) },
    { TEXT("MaxSubmitJobs", "MaxSubmit", 9) },
    { TEXT("MaxTRESPerJob", "MaxTRES", 13) },
    { TEXT("MaxTRESMinsPerJob", "MaxTRESMins", 13) },
    { TEXT("MaxTRESPerNode", "MaxTRESPerNode", 14) },
    { TEXT("MaxWallDurationPerJob", "MaxWall", 11) },
    { TEXT("Partition", "Partition", 10) },
    { TEXT("Priority", "Priority", 10) },
};
// clang-format on

const struct column_table association_columns = { columns, COUNT_OF(columns), "list" };
