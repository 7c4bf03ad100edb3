/* What one cluster tells another of a job, and how that one admits it under its own policy. */
#include "controller/core/burdens.h"
#include "controller/core/cluster/users.h"
#include "controller/core/jobs/admission.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/schedule/labels.h"
#include "controller/core/siblings/parts.h"
#include "controller/core/siblings/viability.h"
#include "controller/core/site/vetting.h"
#include "schemas/base/text.h"
#include "schemas/wire/wire.h"

/* All that one cluster takes from another's record. */
static struct job portable_part(const struct job *job)
{
    return (struct job){ .id = job->id,
                         .restarts = job->restarts,
                         .spec = job->spec,
                         .user = job->user,
                         .group = job->group,
                         .may_requeue = job->may_requeue,
                         .submit_time = job->submit_time,
                         .eligible_time = job->eligible_time,
                         .array_job_id = job->array_job_id,
                         .array_task_id = job->array_task_id,
                         .array_count = job->array_count,
                         .array_min = job->array_min,
                         .array_max = job->array_max,
                         .array_step = job->array_step,
                         .viable_siblings = job->viable_siblings,
                         .active_siblings = job->active_siblings };
}

/* What only the origin acts on. */
static struct job_spec *edit_portable_spec(struct core *core, struct job *job)
{
    struct job_spec *spec = job_edit_spec(core, job);
    spec->array = spec->dependency = NULL;
    spec->hold = HOLD_NONE;
    return spec;
}

struct job *job_for_offer(struct core *core, const struct job *job)
{
    static const struct job_spec nothing;
    struct job *offered = SCRATCH_NEW(core, struct job, 1);
    *offered = portable_part(job);
    offered->script_hash = job->script_hash;
    offered->command_hash = job->command_hash;
    offered->active_siblings = job_places(job);
    struct job_spec *spec = edit_portable_spec(core, offered);
    for (size_t i = 0; i < job->defaulted_count; i++) {
        const struct wire_field *field = wire_field_by_tag(&job_spec_type, job->defaulted[i]);
        if (field)
            wire_copy_field(field, spec, &nothing);
    }
    return offered;
}

static int check_offered(const struct arrival *arrival, const struct job *job, struct error *error)
{
    const struct job_spec *spec = job->spec;
    uint32_t prefix = job->id >> LOCAL_ID_BITS;
    if (!spec || !spec->name || !spec->work_dir || !job->user ||
        (job->array_job_id && job->array_job_id >> LOCAL_ID_BITS != prefix) ||
        (arrival->parcel && (spec->kind == JOB_KIND_BATCH) != (job->script_hash.size != 0)))
        return fail(error, ERROR_CODE_MALFORMED, "the offer is incomplete");
    return 0;
}

/* The group of that name if the owner is in it here too, and else their primary one. */
static void settle_group(struct core *core, const struct owner *owner, struct job *job)
{
    const struct identity *identity = owner->identity;
    bool has_all_names = identity->group_names_count == identity->groups_count;
    for (size_t i = 0; has_all_names && job->group && i < identity->groups_count; i++) {
        job->gid = identity->groups[i];
        if (text_equal(identity->group_names[i], job->group))
            return;
    }
    job->gid = identity->gid;
    job->group = owner->group_name ? arena_strdup(&core->scratch, owner->group_name)
                                   : arena_printf(&core->scratch, "%u", job->gid);
}

static int find_content(const struct arrival *arrival, struct bytes hash, struct bytes *out,
                        struct error *error)
{
    *out = bytes_of(NULL, 0);
    if (!hash.size || !arrival->parcel)
        return 0;
    for (size_t i = 0; i < arrival->parcel->contents_count; i++) {
        *out = arrival->parcel->contents[i].bytes;
        if (bytes_equal(hash_bytes(&arrival->hashes[i]), hash))
            return 0;
    }
    return fail(error, ERROR_CODE_MALFORMED, "its script or environment did not arrive");
}

static bool is_privileged(const struct core *core, uint32_t uid)
{
    return uid == 0 || uid == core->operator_uid;
}

/* An operator's word counts only across a link that is trusted. */
static int make_copy(struct core *core, const struct arrival *arrival, const struct owner *owner,
                     struct job *job, struct error *error)
{
    job->is_copy = true;
    job->origin_cluster = arrival->origin;
    job->uid = owner->identity->uid;
    if (is_privileged(core, job->uid) && !arrival->is_trusted)
        return fail(error, ERROR_CODE_DENIED,
                    "%s administers this cluster, which does not trust its link with %s", job->user,
                    arrival->origin);
    settle_group(core, owner, job);
    struct job_spec *spec = edit_portable_spec(core, job);
    if (!arrival->is_trusted) {
        spec->priority = 0;
        spec->site_factor = 0;
        spec->nice = MAX(spec->nice, 0);
    }
    job->submit_time = MIN(MAX(job->submit_time, 1), wall_time(core));
    job->no_hydra_bootstrap = core->settings->no_hydra_bootstrap;
    job->keeps_environment = core->settings->accounting.store_flags & STORE_ENVIRONMENT;
    return 0;
}

/* Only an origin holds a job, so a plugin that would hold the copy refuses it. */
static enum note_kind vet(struct core *core, const struct owner *owner, struct job *job,
                          struct contents *contents, struct error *error)
{
    const struct job_submit copy = { .spec = job->spec,
                                     .script = contents->script,
                                     .command = contents->command,
                                     .run_as =
                                         &(struct run_as){ .uid = job->uid, .gid = job->gid } };
    const struct job_submit *passed = &copy;
    if (!core->settings->plugins.job_submit)
        return NOTE_KIND_ADMITTED;
    if (!core->effects.find_vetted(core->effects.context, &copy, owner->identity, &passed, error))
        return NOTE_KIND_LATER;
    if (!passed)
        return NOTE_KIND_REFUSED;
    const struct job_spec *spec = passed->spec;
    if (spec->hold || !spec->name || !spec->work_dir) {
        error_set(error, ERROR_CODE_DENIED,
                  "its JobSubmitPlugins would not let the job run as it is");
        return NOTE_KIND_REFUSED;
    }
    job->spec = spec;
    edit_portable_spec(core, job);
    job->admin_comment =
        site_choices_in(
            &(struct request){ .type = &job_submit_type, .body = passed, .is_vetted = true }, 0)
            .admin_comment;
    *contents = (struct contents){ passed->script, passed->command };
    return NOTE_KIND_ADMITTED;
}

static int judge(struct core *core, const struct owner *owner, struct job *job,
                 const struct contents *contents, struct error *error)
{
    struct sender sender = { .roles = ROLE_USER, .uid = job->uid, .gid = job->gid };
    if (is_privileged(core, job->uid))
        sender.roles |= ROLE_OPERATOR | ROLE_ADMIN;
    struct applicant applicant = { .sender = &sender, .identity = owner->identity };
    job->eligible_time = job_eligible_time(core, job);
    if (check_script_size(core, contents->script, error) < 0 || check_spec(job->spec, error) < 0 ||
        check_job_size(core, job, error) < 0 || admit(core, &applicant, job, error) < 0 ||
        check_batch_features(core, job->spec, error) < 0)
        return -1;
    return labels_settle(core, owner->identity, job_edit_spec(core, job), error);
}

enum note_kind copy_admit(struct core *core, const struct arrival *arrival,
                          const struct job *offered, struct job *out, struct contents *contents,
                          struct error *error)
{
    if (check_offered(arrival, offered, error) < 0 ||
        find_content(arrival, offered->script_hash, &contents->script, error) < 0 ||
        find_content(arrival, offered->command_hash, &contents->command, error) < 0)
        return NOTE_KIND_REFUSED;
    if (!is_origin_of(core, arrival->origin, offered->id))
        return NOTE_KIND_LATER; /* one of the two has yet to hear of a change of members */
    struct owner owner = { 0 };
    if (!core->effects.find_owner(core->effects.context, offered->user, &owner))
        return NOTE_KIND_LATER;
    if (!owner.identity) {
        error_set(error, ERROR_CODE_USER, "there is no user %s", offered->user);
        return NOTE_KIND_REFUSED;
    }
    *out = portable_part(offered);
    if (make_copy(core, arrival, &owner, out, error) < 0)
        return NOTE_KIND_REFUSED;
    enum note_kind answer = vet(core, &owner, out, contents, error);
    if (answer != NOTE_KIND_ADMITTED)
        return answer;
    if (judge(core, &owner, out, contents, error) < 0)
        return NOTE_KIND_REFUSED;
    user_learn(core, owner.identity);
    return NOTE_KIND_ADMITTED;
}
