#include "controller/policy/policy.h"

#include "controller/policy/lua/script.h"
#include "schemas/base/text.h"
#include "schemas/wire/wire.h"

struct policy site_policy;

bool partition_admits_user(const struct partition *partition, const struct identity *user)
{
    if (!user || user->uid == 0)
        return true;
    bool is_member = !partition->allow_groups;
    for (size_t i = 0; i < user->group_names_count; i++)
        is_member |= text_list_has(partition->allow_groups, user->group_names[i]);
    return is_member && !partition->root_only;
}

static int choose_all_partitions(struct sluice_host *host, struct sluice_job *request, uint32_t uid)
{
    const struct plugins_start *start = site_policy.start;
    SCOPED_BUFFER(names);
    if (request->text(request, "partition"))
        return 0;
    for (const struct partition *partition = start->partitions;
         partition < start->partitions + start->partitions_count; partition++)
        if (partition->state <= PARTITION_STATE_DOWN &&
            partition_admits_user(partition, view_behind(request)->owner))
            buffer_printf(&names, "%s%s", names.size ? "," : "", partition->name);
    return request->set_text(request, "partition", buffer_text(&names));
}

static int refuse_no_limit(struct sluice_host *host, struct sluice_job *change,
                           struct sluice_job *job, uint32_t uid)
{
    if (change->number(change, "time_limit") != SLUICE_UNLIMITED)
        return 0;
    return fail(&plugin_of(host)->failure, ERROR_CODE_TIME_LIMIT, "every job here must have one");
}

static int require_limit(struct sluice_host *host, struct sluice_job *request, uint32_t uid)
{
    if (request->number(request, "time_limit") == SLUICE_UNSET)
        return fail(&plugin_of(host)->failure, ERROR_CODE_NO_TIME_LIMIT, "give one with --time");
    return refuse_no_limit(host, request, NULL, uid);
}

static const struct sluice_job_submit_plugin *built_in(const char *name)
{
    static const struct sluice_job_submit_plugin all_partitions = { .submit =
                                                                        choose_all_partitions };
    static const struct sluice_job_submit_plugin require_timelimit = { .submit = require_limit,
                                                                       .modify = refuse_no_limit };
    return text_equal(name, "lua")                 ? &script_plugin
           : text_equal(name, "all_partitions")    ? &all_partitions
           : text_equal(name, "require_timelimit") ? &require_timelimit
                                                   : NULL;
}

int policy_start(const void *request, void *reply, struct arena *arena, struct error *error)
{
    struct policy *policy = &site_policy;
    policy->start = wire_clone(&plugins_start_type, request);
    const struct plugin_settings *settings = policy->start->settings;
    const char **names = text_split(arena, settings->job_submit, ',', &policy->submit.count);
    for (size_t i = 0; i < policy->submit.count; i++)
        if (!(policy->submit.items[i] =
                  plugin_load(PLUGIN_JOB_SUBMIT, names[i], built_in(names[i]), settings, error)))
            return -1;
    if (settings->sched &&
        !(policy->sched = plugin_load(PLUGIN_SCHED, settings->sched, NULL, settings, error)))
        return -1;
    /* The controller runs no other kind, but is the best place to learn that one is missing. */
    return plugins_check_files(settings, NULL, NULL, error);
}
