/* The settings of the whole cluster: every key that Slurm's manual has or had. */
#include "schemas/settings/keys.h"

#include "schemas/base/text.h"
#include "schemas/settings/accounting_keys.h"
#include "schemas/settings/addresses.h"
#include "schemas/settings/containment.h"
#include "schemas/settings/federation_keys.h"
#include "schemas/settings/label_keys.h"
#include "schemas/settings/log_keys.h"
#include "schemas/settings/mpi_keys.h"
#include "schemas/settings/placing.h"
#include "schemas/settings/plugin_keys.h"
#include "schemas/settings/priority_keys.h"
#include "schemas/settings/site.h"
#include "schemas/settings/standby_keys.h"
#include "schemas/settings/workflow_keys.h"

enum { MAX_CLUSTER_NAME = 255, MAX_SECONDS = INT32_MAX };

static int parse_cluster_name(const struct assignment *assignment, struct error *error)
{
    const char *name = assignment->value;
    if (strlen(name) > MAX_CLUSTER_NAME || strpbrk(name, "/,; \t"))
        return fail(error, ERROR_CODE_INVALID,
                    "a name has at most %d bytes, and no slash, comma, semicolon or space",
                    MAX_CLUSTER_NAME);
    assignment->settings->cluster_name = lower_case_copy(&assignment->settings->arena, name);
    return 0;
}

static int parse_part_limits(const struct assignment *assignment, struct error *error)
{
    static const enum enforce_limits meanings[] = {
        ENFORCE_NO,  ENFORCE_ANY, ENFORCE_ALL, ENFORCE_ANY, ENFORCE_NO,
        ENFORCE_ANY, ENFORCE_NO,  ENFORCE_ANY, ENFORCE_NO,  ENFORCE_ANY,
    };
    int choice = choose_word(assignment->value, "NO,ANY,ALL,YES,0,1,FALSE,TRUE,DOWN,UP", error);
    if (choice < 0)
        return -1;
    assignment->settings->enforce_part_limits = meanings[choice];
    return 0;
}

static void show_part_limits(const void *field, struct buffer *out)
{
    static const char *const names[] = { "NO", "ANY", "ALL" };
    buffer_add_text(out, names[*(const enum enforce_limits *)field]);
}

static int parse_select_type(const struct assignment *assignment, struct error *error)
{
    enum { CONS_TRES, CONS_RES, LINEAR };
    int choice = choose_word(assignment->value,
                             "select/cons_tres,select/cons_res,select/linear,select/cray_aries,"
                             "select/cray,select/alps,select/bluegene,select/serial",
                             error);
    if (choice < 0)
        return -1;
    assignment->settings->whole_nodes = choice == LINEAR;
    if (choice > LINEAR)
        warn_not_built(assignment, assignment->value);
    return 0;
}

static const struct {
    const char *name;
    bool sockets, memory;
    bool block_sockets, one_task_per_core, least_loaded, pack_steps;
} select_parameters[] = {
    { .name = "CR_Core" },
    { .name = "CR_Core_Memory", .memory = true },
    { .name = "CR_CPU" },
    { .name = "CR_CPU_Memory", .memory = true },
    { .name = "CR_Socket", .sockets = true },
    { .name = "CR_Socket_Memory", .sockets = true, .memory = true },
    { .name = "CR_Memory", .memory = true },
    { .name = "OTHER_CONS_RES" },
    { .name = "OTHER_CONS_TRES" },
    { .name = "NONE" },
    { .name = "CR_CORE_DEFAULT_DIST_BLOCK", .block_sockets = true },
    { .name = "CR_ONE_TASK_PER_CORE", .one_task_per_core = true },
    { .name = "CR_LLN", .least_loaded = true },
    { .name = "CR_Pack_Nodes", .pack_steps = true },
    { .name = "ENFORCE_BINDING_GRES" },
};

static int parse_select_parameters(const struct assignment *assignment, struct error *error)
{
    struct settings *settings = assignment->settings;
    settings->whole_sockets = settings->count_memory = false;
    struct placing_settings *placing = &settings->placing;
    placing->one_task_per_core = placing->least_loaded = placing->pack_steps = false;
    placing->binding.block_sockets = false;
    size_t count;
    const char **items = text_split(&settings->arena, assignment->value, ',', &count);
    for (size_t i = 0; i < count; i++) {
        size_t row = 0;
        while (!text_equal_nocase(items[i], select_parameters[row].name))
            if (++row == COUNT_OF(select_parameters))
                return fail(error, ERROR_CODE_INVALID,
                            "\"%s\" is unknown; write CR_Core, CR_CPU or CR_Socket, with _Memory "
                            "after it to count memory too",
                            items[i]);
        settings->whole_sockets |= select_parameters[row].sockets;
        settings->enforce_gres_binding |= text_equal_nocase(items[i], "ENFORCE_BINDING_GRES");
        settings->count_memory |= select_parameters[row].memory;
        placing->binding.block_sockets |= select_parameters[row].block_sockets;
        placing->one_task_per_core |= select_parameters[row].one_task_per_core;
        placing->least_loaded |= select_parameters[row].least_loaded;
        placing->pack_steps |= select_parameters[row].pack_steps;
    }
    return 0;
}

static int parse_scheduler(const struct assignment *assignment, struct error *error)
{
    enum { BACKFILL, BUILTIN, EXTERNAL };
    int choice = choose_word(
        assignment->value,
        "sched/backfill,sched/builtin,sched/external,sched/hold,sched/wiki,sched/wiki2,sched/gang",
        error);
    if (choice < 0)
        return -1;
    assignment->settings->strict_fifo = choice == BUILTIN;
    assignment->settings->external_scheduler = choice == EXTERNAL;
    if (choice > EXTERNAL)
        warn_not_built(assignment, assignment->value);
    return 0;
}

static void show_select_parameters(const void *record, struct buffer *out)
{
    const struct settings *settings = record;
    if (settings->whole_nodes)
        buffer_add_text(out, settings->count_memory ? "CR_MEMORY" : "NONE");
    else
        buffer_printf(out, "CR_%s%s", settings->whole_sockets ? "SOCKET" : "CORE",
                      settings->count_memory ? "_MEMORY" : "");
}

static void show_text(const void *field, struct buffer *out)
{
    text_value.show(field, out);
}

static const struct value_type cluster_name_value = { parse_cluster_name, show_text };
static const struct value_type part_limits_value = { parse_part_limits, show_part_limits };
static const struct value_type select_type_value = { parse_select_type, NULL };
static const struct value_type select_parameters_value = { parse_select_parameters,
                                                           show_select_parameters };
static const struct value_type scheduler_value = { parse_scheduler, NULL };

#define NUMBER(field, least, most) NUMBER_IN(struct settings, field, least, most)
#define SECONDS(field, least) NUMBER(field, least, MAX_SECONDS), .unit = "sec"
#define TEXT(field) TEXT_IN(struct settings, field)
#define FLAG(field) FLAG_IN(struct settings, field)
#define SIZE(field) SIZE_IN(struct settings, field)
#define FIELD(field, c_type, value_type) KEY_FIELD(struct settings, field, c_type, value_type)
#define AGE(subject)                                                                 \
    FIELD(purge.rules[PURGE_SUBJECT_##subject], struct purge_rule, purge_age_value), \
        .fallback = "NONE"
#define ARCHIVES(subject) FLAG(purge.rules[PURGE_SUBJECT_##subject].archive), .fallback = "no"
#define PROGRAM(field) FIELD(site.field, const char *, program_value)
#define PROGRAMS(field) FIELD(site.field, const char *, programs_value)
#define TIMEOUT(field) NUMBER(site.field, 0, INFINITE32), .unit = "sec"
#define PERIOD(field) FIELD(priority.field, uint32_t, priority_period_value)
#define WEIGHT(field) NUMBER(priority.written.field, 0, INFINITE32 - 1), .fallback = "0"

static const struct key keys[] = {
    { "AccountingStorageEnforce", FIELD(accounting.enforce, uint32_t, enforcement_value),
      .fallback = "none" },
    { "AccountingStoreFlags", FIELD(accounting.store_flags, uint32_t, store_flags_value),
      .fallback = "none" },
    { "ArchiveDir", FIELD(purge.folder, const char *, archive_folder_value) },
    { "ArchiveEvents", ARCHIVES(EVENTS) },
    { "ArchiveJobs", ARCHIVES(JOBS) },
    { "ArchiveResvs", ARCHIVES(RESERVATIONS) },
    { "ArchiveSteps", ARCHIVES(STEPS) },
    { "ArchiveUsage", ARCHIVES(USAGE) },
    { "PrivateData", FIELD(accounting.private_data, uint32_t, private_data_value),
      .fallback = "none" },
    { "AccountingStorageTRES", FIELD(tracked_tres, const char *, tracked_tres_value) },
    { "BcastExclude", TEXT(broadcast_exclude), .fallback = "/lib,/usr/lib,/lib64,/usr/lib64" },
    { "ClusterName", FIELD(cluster_name, const char *, cluster_name_value), .fallback = "cluster" },
    { "DefMemPerCPU", "DefMemPerTask", SIZE(default_memory_per_cpu) },
    { "DefCpuPerGPU", NUMBER(default_cpus_per_gpu, 0, MAX_NODE_CPUS) },
    { "DefMemPerGPU", SIZE(default_memory_per_gpu) },
    { "DefMemPerNode", SIZE(default_memory_per_node) },
    { "EnforcePartLimits", FIELD(enforce_part_limits, enum enforce_limits, part_limits_value),
      .fallback = "NO" },
    { "FirstJobId", NUMBER(first_job_id, 1, LAST_JOB_ID), .fallback = "1" },
    { "GresTypes", TEXT_IN(struct settings, gres_types) },
    { "GroupUpdateTime", SECONDS(group_update_seconds, 0), .fallback = "600" },
    { "InteractiveStepOptions", TEXT(interactive_step_options),
      .fallback = "--interactive --preserve-env --pty $SHELL" },
    { "DisableRootJobs", FLAG(disable_root_jobs), .fallback = "No" },
    { "JobFileAppend", FLAG(job_file_append), .fallback = "0" },
    { "JobRequeue", FLAG(job_requeue), .fallback = "1" },
    { "KillOnBadExit", FLAG(kill_on_bad_exit), .fallback = "0" },
    { "KillWait", SECONDS(kill_wait, 0), .fallback = "30" },
    { "MaxArraySize", NUMBER(max_array_size, 0, MAX_ARRAY_SIZE), .fallback = "1001" },
    { "MaxJobCount", NUMBER(max_job_count, 1, INFINITE32), .fallback = "1000000" },
    { "MaxJobId", NUMBER(max_job_id, 1, INFINITE32), .fallback = "67043328" },
    { "MaxMemPerCPU", "MaxMemPerTask", SIZE(max_memory_per_cpu) },
    { "MaxMemPerNode", SIZE(max_memory_per_node) },
    { "MaxStepCount", NUMBER(max_step_count, 1, INFINITE32), .fallback = "40000" },
    { "MaxTasksPerNode", NUMBER(max_tasks_per_node, 1, MAX_NODE_CPUS), .fallback = "512" },
    { "MCSParameters", .type = &mcs_parameters_value },
    { "MCSPlugin", .type = &mcs_plugin_value, .fallback = "mcs/none", .lacking = "mcs/label" },
    { "MinJobAge", SECONDS(min_job_age, 0), .fallback = "300" },
    { "MpiDefault", .type = &mpi_default_value },
    { "MpiParams", .type = &mpi_parameters_value },
    { "OverTimeLimit", NUMBER(over_time_limit, 0, INFINITE32), .unit = "min", .fallback = "0" },
    { "PurgeEventAfter", AGE(EVENTS) },
    { "PurgeJobAfter", AGE(JOBS) },
    { "PurgeResvAfter", AGE(RESERVATIONS) },
    { "PurgeStepAfter", AGE(STEPS) },
    { "PurgeUsageAfter", AGE(USAGE) },
    { "RebootProgram", TEXT(reboot_program) },
    { "ResumeTimeout", SECONDS(resume_timeout, 1), .fallback = "60" },
    { "ResvOverRun", NUMBER(reservation_overrun, 0, INFINITE32), .unit = "min", .fallback = "0" },
    { "ReturnToService", NUMBER(return_to_service, 0, 2), .fallback = "0" },
    { "SchedulerType", .type = &scheduler_value, .fallback = "sched/backfill" },
    { "SelectType", .type = &select_type_value, .fallback = "select/cons_tres" },
    { "SelectTypeParameters", .type = &select_parameters_value, .fallback = "CR_Core",
      .lacking = "CR_Board,CR_Board_Memory,CR_ALLOCATE_FULL_SOCKET,LL_SHARED_GRES,MULTIPLE_SHARING_"
                 "GRES_PJ,"
                 "ONE_TASK_PER_SHARING_GRES,NHC_NO,NHC_NO_STEPS,NHC_ABSOLUTELY_NO" },
    { "BackupController", .type = &standby_value },
    { "SlurmctldHost", "ControlMachine", FIELD(controller_host, const char *, controller_value),
      .fallback = "localhost" },
    { "SlurmdTimeout", SECONDS(slurmd_timeout, 0), .fallback = "300" },
    { "SlurmUser", TEXT(slurm_user), .fallback = "root" },
    { "TaskEpilog", TEXT(task_epilog) },
    { "TaskProlog", TEXT(task_prolog) },
    { "TmpFS", TEXT(tmp_fs), .fallback = "/tmp" },
    { "TreeWidth", NUMBER(tree_width, 1, UINT16_MAX), .fallback = "32" },
    { "WaitTime", SECONDS(wait_time, 0), .fallback = "0" },

    /* Where the daemons are reached. */
    { "BackupAddr", TEXT(addresses.standby) },
    { "ControlAddr", TEXT(addresses.controller) },
    { "SlurmctldPort", FIELD(addresses.controller_ports, const char *, ports_value),
      .fallback = "6817" },
    { "SlurmdPort", NUMBER(addresses.node_port, 1, UINT16_MAX), .fallback = "6818" },

    /* Logs. */
    { "SlurmctldDebug", FIELD(controller_log.detail, enum log_detail, log_detail_value),
      .fallback = "info" },
    { "SlurmctldLogFile", FIELD(controller_log.file, const char *, log_file_value) },
    { "SlurmdDebug", FIELD(node_log.detail, enum log_detail, log_detail_value),
      .fallback = "info" },
    { "SlurmdLogFile", FIELD(node_log.file, const char *, log_file_value) },

    /* Confining and measuring tasks. */
    { "JobAcctGatherFrequency", "JobAcctFrequency", .type = &gather_frequency_value,
      .fallback = "30" },
    { "JobAcctGatherParams", .type = &gather_parameters_value },
    { "JobAcctGatherType", "JobAcctType", .type = &gather_type_value,
      .fallback = "jobacct_gather/none" },
    { "ProctrackType", .type = &proctrack_value, .fallback = "proctrack/linuxproc" },
    { "PropagateResourceLimits", .type = &limits_value, .fallback = "ALL" },
    { "PropagateResourceLimitsExcept", .type = &limits_value },
    { "TaskPlugin", .type = &task_plugin_value, .fallback = "task/none", .is_late = true },
    { "UnkillableStepProgram", TEXT(containment.unkillable_program) },
    { "UnkillableStepTimeout", SECONDS(containment.unkillable_seconds, 1), .fallback = "60" },

    /* The site's own programs, and the nodes' hardware. */
    { "Epilog", PROGRAMS(nodes.epilog) },
    { "EpilogSlurmctld", PROGRAMS(controller_epilog) },
    { "EpilogTimeout", TIMEOUT(nodes.epilog_seconds) },
    { "FastSchedule", .type = &fast_schedule_value, .fallback = "1" },
    { "HealthCheckInterval", SECONDS(site.check_interval, 0), .fallback = "0" },
    { "HealthCheckNodeState", .type = &checked_states_value, .fallback = "ANY",
      .lacking = "REBOOT_ONLY" },
    { "HealthCheckProgram", PROGRAM(nodes.health_check) },
    { "HealthCheckTimeout", TIMEOUT(nodes.check_seconds), .fallback = "60" },
    { "Prolog", PROGRAMS(nodes.prolog) },
    { "PrologEpilogTimeout", TIMEOUT(common_seconds), .fallback = "1800" },
    { "PrologFlags", .type = &prolog_flags_value },
    { "PrologSlurmctld", PROGRAMS(controller_prolog) },
    { "PrologTimeout", TIMEOUT(nodes.prolog_seconds) },
    { "SlurmdParameters", .type = &slurmd_parameters_value },
    { "SrunEpilog", PROGRAM(srun_epilog) },
    { "SrunProlog", PROGRAM(srun_prolog) },

    /* Preemption. */
    { "JobCheckpointDir", FIELD(preempt.checkpoint_dir, const char *, checkpoint_dir_value) },
    { "PreemptExemptTime", FIELD(preempt.exempt_seconds, uint32_t, exempt_time_value),
      .fallback = "0" },
    { "PreemptMode", FIELD(preempt.rule, struct preempt_rule, preempt_mode_value),
      .fallback = "OFF", .lacking = "PRIORITY" },
    { "PreemptParameters", .type = &preempt_parameters_value },
    { "PreemptType", .type = &preempt_type_value, .fallback = "preempt/none",
      .lacking = "preempt/job_prio" },
    { "SchedulerTimeSlice", NUMBER(preempt.time_slice, 1, UINT16_MAX), .unit = "sec",
      .fallback = "30" },

    /* Federation. */
    { "DebugFlags", FIELD(federation.debug, bool, debug_flags_value) },
    { "FederationParameters", FIELD(federation.display, bool, federation_parameters_value) },

    /* Workflows. */
    { "DependencyParameters", .type = &dependency_parameters_value },
    { "Licenses", .type = &licenses_value },
    { "MailDomain", TEXT(workflow.mail_domain) },
    { "MailProg", FIELD(workflow.mail_program, const char *, mail_program_value),
      .fallback = "/bin/mail" },
    { "MaxBatchRequeue", NUMBER(workflow.max_batch_requeue, 0, INFINITE32), .fallback = "5" },
    { "RequeueExit", FIELD(workflow.requeue_exit, const char *, exit_codes_value) },
    { "RequeueExitHold", FIELD(workflow.requeue_exit_hold, const char *, exit_codes_value) },

    /* Plugins. */
    { "AuthPlugin", .type = &auth_plugin_value, .fallback = "auth/kernel" },
    { "JobSubmitPlugins", .type = &job_submit_plugins_value, .is_late = true },
    { "PluginDir", TEXT(plugin_folders) },
    { "PluginParameters", .type = &plugin_parameters_value },
    { "PluginTimeout", NUMBER(plugins.seconds, 1, 50), .unit = "sec", .fallback = "10" },
    { "SchedulerPlugin", .type = &scheduler_plugin_value, .fallback = "sched/none" },
    { "SwitchParameters", .type = &switch_parameters_value },
    { "SwitchType", .type = &switch_type_value, .fallback = "switch/none", .is_late = true },

    /* Identity and keys are built in. */
    { "AuthInfo", NOT_NEEDED, .type = &auth_info_value, .secret = true },
    { "AuthType", NOT_NEEDED, .type = &auth_type_value },
    { "CacheGroups", NOT_NEEDED },
    { "CertgenParameters", NOT_NEEDED },
    { "CertgenType", NOT_NEEDED },
    { "CertmgrParameters", NOT_NEEDED },
    { "CertmgrType", NOT_NEEDED },
    { "CredType", "CryptoType", NOT_NEEDED },
    { "GroupUpdateForce", NOT_NEEDED },
    { "HashPlugin", NOT_NEEDED },
    { "JobCredentialPrivateKey", NOT_NEEDED, .secret = true },
    { "JobCredentialPublicCertificate", NOT_NEEDED },
    { "MessageTimeout", NOT_NEEDED },
    { "SlurmdUser", NOT_NEEDED },
    { "TLSParameters", NOT_NEEDED },
    { "TLSType", NOT_NEEDED },

    /* The controller keeps its own accounts and history, and always measures jobs. */
    { "AccountingStorageBackupHost", NOT_NEEDED },
    { "AccountingStorageHost", "DefaultStorageHost", NOT_NEEDED },
    { "AccountingStorageLoc", "DefaultStorageLoc,JobAcctLogFile", NOT_NEEDED },
    { "AccountingStorageParameters", NOT_NEEDED, .secret = true },
    { "AccountingStoragePass", "DefaultStoragePass", NOT_NEEDED, .secret = true },
    { "AccountingStoragePort", "DefaultStoragePort", NOT_NEEDED },
    /* Tools read it to learn whether there is an sacct to ask. */
    { "AccountingStorageType", "DefaultStorageType", NOT_NEEDED,
      .fallback = "accounting_storage/slurmdbd" },
    { "AccountingStorageUser", "DefaultStorageUser", NOT_NEEDED },
    { "AccountingStoreJobComment", NOT_NEEDED },
    { "JobCompHost", NOT_NEEDED },
    { "JobCompLoc", NOT_NEEDED, .secret = true },
    { "JobCompParams", NOT_NEEDED, .secret = true },
    { "JobCompPass", NOT_NEEDED, .secret = true },
    { "JobCompPort", NOT_NEEDED },
    { "JobCompUser", NOT_NEEDED },
    { "MaxDBDMsgs", NOT_NEEDED },
    { "TrackWCKey", NOT_NEEDED },

    /* Addresses, ports and tuning of Slurm's network. */
    { "BatchStartTimeout", NOT_NEEDED },
    { "CommunicationParameters", NOT_NEEDED },
    { "EioTimeout", NOT_NEEDED },
    { "EpilogMsgTime", NOT_NEEDED },
    { "HashBase", NOT_NEEDED },
    { "HeartbeatInterval", NOT_NEEDED },
    { "KeepAliveTime", NOT_NEEDED },
    { "MsgAggregationParams", NOT_NEEDED },
    { "RoutePlugin", NOT_NEEDED },
    { "SchedulerAuth", NOT_NEEDED, .secret = true },
    { "SchedulerPort", NOT_NEEDED },
    { "SchedulerRootFilter", NOT_NEEDED },
    { "SlurmctldAddr", NOT_NEEDED },
    { "SlurmctldTimeout", NOT_NEEDED },
    { "SrunPortRange", NOT_NEEDED },
    { "SrunIOTimeout", NOT_NEEDED },
    { "TCPTimeout", NOT_NEEDED },

    /* Slurm's files, logs and inner plugins. */
    { "HttpParserType", NOT_NEEDED },
    { "KillTree", NOT_NEEDED },
    { "LaunchType", NOT_NEEDED },
    { "LogTimeFormat", NOT_NEEDED },
    { "MaxNodeCount", NOT_NEEDED },
    { "PrEpParameters", NOT_NEEDED },
    { "PrEpPlugins", NOT_NEEDED },
    { "SlurmctldPidFile", NOT_NEEDED },
    { "SlurmctldSyslogDebug", NOT_NEEDED },
    { "SlurmdPidFile", NOT_NEEDED },
    { "SlurmdSpoolDir", NOT_NEEDED },
    { "SlurmdSyslogDebug", NOT_NEEDED },
    { "SlurmSchedLogFile", NOT_NEEDED },
    { "SlurmSchedLogLevel", NOT_NEEDED },
    { "StateSaveLocation", NOT_NEEDED },
    { "SerializerPlugins", NOT_NEEDED },
    { "UrlParserType", NOT_NEEDED },

    /* Priority. */
    { "FairShareDampeningFactor", NUMBER(priority.dampening, 1, UINT16_MAX), .fallback = "1" },
    { "PriorityCalcPeriod", PERIOD(period), .min = 1, .fallback = "5" },
    { "PriorityDecayHalfLife", PERIOD(half_life), .fallback = "7-0" },
    { "PriorityFavorSmall", FIELD(priority.favor_small, bool, yes_no_value), .fallback = "No" },
    { "PriorityFlags", FIELD(priority.flags, uint32_t, priority_flags_value),
      .lacking = "TICKET_BASED" },
    { "PriorityMaxAge", PERIOD(max_age), .fallback = "7-0" },
    { "PriorityParameters", .type = &priority_parameters_value },
    { "PriorityType", FIELD(priority.multifactor, bool, priority_type_value),
      .fallback = "priority/basic" },
    { "PriorityUsageResetPeriod", FIELD(priority.reset, enum usage_reset, usage_reset_value),
      .fallback = "NONE" },
    { "PriorityWeightAge", WEIGHT(age) },
    { "PriorityWeightAssoc", WEIGHT(association) },
    { "PriorityWeightFairShare", WEIGHT(fair_share) },
    { "PriorityWeightJobSize", WEIGHT(size) },
    { "PriorityWeightPartition", WEIGHT(partition) },
    { "PriorityWeightQOS", WEIGHT(qos) },
    { "PriorityWeightTRES", TEXT(priority.tres_weights) },

    /* Priority, preemption and limits. */
    { "AccountingStorageExternalHost", NOT_BUILT },
    { "CompleteWait", NOT_BUILT, .fallback = "0" },
    { "InactiveLimit", NOT_BUILT, .fallback = "0" },
    { "LicenseParameters", NOT_BUILT },
    { "Prioritize", NOT_BUILT },
    { "PrioritySiteFactorParameters", NOT_BUILT },
    { "PrioritySiteFactorPlugin", NOT_BUILT, .harmless = "site_factor/none" },
    { "ReconfigFlags", NOT_BUILT },
    { "SchedulerParameters", NOT_BUILT, .type = &scheduler_parameters_value,
      .harmless =
          "bf_interval,bf_job_part_count_reserve,bf_max_job_array_resv,bf_max_job_assoc,"
          "bf_max_job_part,bf_max_job_start,bf_max_job_test,bf_max_job_user,bf_max_job_user_part,"
          "bf_max_time,bf_min_age_reserve,bf_min_prio_reserve,bf_one_resv_per_job,bf_resolution,"
          "bf_window,max_array_tasks,max_script_size,max_switch_wait,nohold_on_prolog_fail,"
          "preempt_reorder_count,preempt_strict_order,preempt_youngest_first" },
    { "ScronParameters", NOT_BUILT },

    /* Devices, topology and the confinement of tasks. */
    { "AllowSpecResourcesUsage", NOT_BUILT, .fallback = "No", .harmless = "0" },
    { "CoreSpecPlugin", NOT_BUILT, .fallback = "core_spec/none" },
    { "CpuFreqDef", NOT_BUILT },
    { "CpuFreqGovernors", NOT_BUILT },
    { "GpuFreqDef", NOT_BUILT },
    { "MemLimitEnforce", NOT_BUILT, .harmless = "no" },
    { "NamespaceType", "JobContainerType", NOT_BUILT,
      .harmless = "job_container/none,namespace/none" },
    { "NodeFeaturesPlugins", NOT_BUILT },
    { "TaskPluginParam", .type = &task_parameters_value },
    { "TopologyParam", NOT_BUILT },
    { "TopologyPlugin", .type = &topology_plugin_value, .fallback = "topology/none" },
    { "VSizeFactor", NOT_BUILT, .fallback = "0" },

    /* How tasks are launched. */
    { "BcastParameters", "SbcastParameters", NOT_BUILT },
    { "ChosLoc", NOT_BUILT },
    { "FrontendName", NOT_BUILT },
    { "GetEnvTimeout", NOT_BUILT },
    { "CliFilterParameters", NOT_BUILT },
    { "CliFilterPlugins", NOT_BUILT },
    { "LaunchParameters", NOT_BUILT, .harmless = "use_interactive_step" },
    { "PlugStackConfig", NOT_BUILT },
    { "PropagatePrioProcess", NOT_BUILT, .fallback = "0" },
    { "SallocDefaultCommand", NOT_BUILT },
    { "UsePAM", NOT_BUILT, .fallback = "No", .harmless = "0" },
    { "X11Parameters", NOT_BUILT },

    /* Other programs of the site's. */
    { "ResvEpilog", NOT_BUILT },
    { "ResvProlog", NOT_BUILT },
    { "SlurmctldPrimaryOffProg", NOT_BUILT },
    { "SlurmctldPrimaryOnProg", NOT_BUILT },

    /* Power. */
    { "PowerParameters", NOT_BUILT },
    { "PowerPlugin", NOT_BUILT, .harmless = "power/none" },
    { "ResumeFailProgram", NOT_BUILT },
    { "ResumeProgram", NOT_BUILT },
    { "ResumeRate", NOT_BUILT },
    { "SuspendExcNodes", NOT_BUILT },
    { "SuspendExcParts", NOT_BUILT },
    { "SuspendExcStates", NOT_BUILT },
    { "SuspendProgram", NOT_BUILT },
    { "SuspendRate", NOT_BUILT },
    { "SuspendTime", NOT_BUILT, .harmless = "-1,INFINITE,NONE" },
    { "SuspendTimeout", NOT_BUILT },

    /* Other plugins and measurements. */
    { "AcctGatherEnergyType", NOT_BUILT, .fallback = "acct_gather_energy/none" },
    { "AcctGatherFilesystemType", NOT_BUILT, .fallback = "acct_gather_filesystem/none" },
    { "AcctGatherInterconnectType", "AcctGatherInfinibandType", NOT_BUILT,
      .fallback = "acct_gather_interconnect/none", .harmless = "acct_gather_infiniband/none" },
    { "AcctGatherNodeFreq", NOT_BUILT, .fallback = "0" },
    { "AcctGatherProfileType", NOT_BUILT, .fallback = "acct_gather_profile/none" },
    { "AuthAltParameters", NOT_BUILT, .secret = true },
    { "AuthAltTypes", NOT_BUILT },
    { "BurstBufferParameters", NOT_BUILT },
    { "BurstBufferType", NOT_BUILT },
    { "CheckpointType", NOT_BUILT, .harmless = "checkpoint/none" },
    { "DataParserParameters", NOT_BUILT },
    { "DynAllocPort", NOT_BUILT },
    { "ExtSensorsFreq", NOT_BUILT, .fallback = "0" },
    { "ExtSensorsType", NOT_BUILT, .fallback = "ext_sensors/none" },
    { "JobCompType", NOT_BUILT, .fallback = "jobcomp/none" },
    { "Layouts", NOT_BUILT },
    { "MetricsAuthUsers", NOT_BUILT },
    { "MetricsParameters", NOT_BUILT },
    { "MetricsType", NOT_BUILT },
    { "SlurmctldParameters", NOT_BUILT, .type = &controller_parameters_value,
      .harmless = "enable_configless,cloud_dns,cloud_reg_addrs,preempt_send_user_signal,witness,"
                  "failback_delay,allow_user_triggers" },
    { "SerializerParameters", NOT_BUILT },
    { "SlurmctldHttpAuthParameters", NOT_BUILT, .secret = true },
    { "SlurmdHttpAuthParameters", NOT_BUILT, .secret = true },
    { "SlurmctldPlugstack", NOT_BUILT },
    { "SlurmdPlugstack", NOT_BUILT },
};

const struct key_table cluster_keys = { "a line of cluster settings", keys, COUNT_OF(keys) };
