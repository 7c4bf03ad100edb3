#include "controller/core/accounts/charging.h"

#include "controller/core/accounts/accounts.h"
#include "controller/core/cluster/nodes.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/rights.h"
#include "schemas/base/text.h"
#include "schemas/settings/keys.h"

static bool enforces(const struct core *core, enum enforcement what)
{
    return core->settings->accounting.enforce & what;
}

static const char *lower_or(struct core *core, const char *typed, const char *otherwise)
{
    return text_is_empty(typed) ? arena_strdup(&core->scratch, otherwise)
                                : lower_case_copy(&core->scratch, typed);
}

/* One for the partition comes before one for all. A job has one association, so each partition
 * that it names must lead to the same. */
static int find_association(struct core *core, const struct job *job, const struct job_spec *spec,
                            const struct live_association **out, struct error *error)
{
    const struct live_partition *usual = partition_default(core);
    const char *list = !text_is_empty(spec->partition) ? spec->partition
                       : usual                         ? usual->declared->name
                                                       : "";
    const struct live_association *general = association_find(core, spec->account, job->user, NULL);
    const char **names = text_split(&core->scratch, lower_or(core, list, ""), ',', &(size_t){ 0 });
    *out = general;
    for (size_t i = 0; names[i]; i++) {
        const struct live_association *own =
            association_find(core, spec->account, job->user, names[i]);
        own = own ? own : general;
        if (i && own != *out && enforces(core, ENFORCE_ASSOCIATIONS))
            return fail(error, ERROR_CODE_ACCOUNT,
                        "user %s has different associations in partitions %s and %s; name one",
                        job->user, names[0], names[i]);
        if (!i)
            *out = own;
    }
    return 0;
}

static int settle_association(struct core *core, const struct account_user *user, struct job *job,
                              struct job_spec *spec, struct error *error)
{
    const struct live_association *association = NULL;
    spec->account = lower_or(core, spec->account, user ? user->default_account : NULL);
    if (user && find_association(core, job, spec, &association, error) < 0)
        return -1;
    job->association_id = association ? association->record->id : 0;
    if (association || !enforces(core, ENFORCE_ASSOCIATIONS))
        return 0;
    if (!user || !user->default_account)
        return fail(error, ERROR_CODE_ACCOUNT,
                    "user %s has no account; an admin can give one with sacctmgr add user",
                    job->user);
    return fail(error, ERROR_CODE_ACCOUNT,
                "user %s may not charge account %s here; sacctmgr show assoc user=%s lists "
                "their accounts and partitions",
                job->user, spec->account, job->user);
}

static const char *usual_qos(const struct live_association *association)
{
    const struct entry *entry = association ? association->entry : NULL;
    if (entry && entry->default_qos)
        return entry->default_qos;
    return entry && entry->allowed_qos.count == 1 ? entry->allowed_qos.items[0] : normal_qos;
}

struct job_defaults core_job_defaults(struct core *core, const char *user,
                                      const struct job_spec *spec, struct arena *arena)
{
    SCRATCH_SCOPE(core);
    const struct entry *entry = user ? book_user(&core->accounts.book, user) : NULL;
    if (!entry)
        return (struct job_defaults){ 0 };
    const char *account = entry->user->default_account;
    struct job_spec charged = { .account = lower_or(core, spec->account, account),
                                .partition = spec->partition };
    const struct live_association *association = NULL;
    struct error ignored;
    find_association(core, &(struct job){ .user = user }, &charged, &association, &ignored);
    return (struct job_defaults){ arena_strdup(arena, account),
                                  association ? arena_strdup(arena, usual_qos(association))
                                              : NULL };
}

static bool lacks_qos(const struct core *core, const struct live_association *association,
                      const struct live_qos *qos)
{
    return enforces(core, ENFORCE_QOS) && association &&
           !names_have(association->entry->allowed_qos, qos->record->name);
}

static int refuse_qos(const struct live_association *association, const char *name,
                      struct error *error)
{
    SCOPED_BUFFER(list);
    struct name_list allowed = association->entry->allowed_qos;
    for (size_t i = 0; i < allowed.count; i++)
        buffer_printf(&list, "%s%s", i ? ", " : "", allowed.items[i]);
    return fail(error, ERROR_CODE_QOS, "user %s may not use QOS %s in account %s; --qos takes %s",
                association->record->user, name, association->record->account,
                allowed.count ? buffer_text(&list) : "nothing until an admin grants a QOS");
}

static int settle_qos(struct core *core, struct applicant *applicant, struct job *job,
                      struct job_spec *spec, bool keeps_association, struct error *error)
{
    const struct live_association *association = association_by_id(core, job->association_id);
    const char *name = lower_or(core, spec->qos, usual_qos(association));
    const struct live_qos *qos = qos_find(core, name);
    if (!qos && enforces(core, ENFORCE_QOS))
        return fail(error, ERROR_CODE_QOS, "there is no QOS %s; sacctmgr show qos lists them",
                    name);
    if (!qos) {
        qos = qos_find(core, usual_qos(association));
        applicant_warn(applicant,
                       arena_printf(&core->scratch, "there is no QOS %s, so the job runs under %s",
                                    name, qos->record->name));
    }
    /* An operator may give any QOS to another's job, and it then stays through its updates. */
    bool may_give =
        is_operator(applicant->sender) && applicant->sender->uid != job->uid && job->qos_id;
    if (job->qos_id != qos->record->id || !keeps_association) {
        job->has_granted_qos = lacks_qos(core, association, qos);
        if (job->has_granted_qos && !may_give)
            return refuse_qos(association, name, error);
    }
    job->qos_id = qos->record->id;
    spec->qos = arena_strdup(&core->scratch, qos->record->name);
    return 0;
}

uint32_t wckey_id_of(struct core *core, const char *wckey, const char *user)
{
    if (!wckey || !user)
        return 0;
    const struct entry *entry =
        book_wckey(&core->accounts.book, lower_or(core, wckey + (*wckey == '*'), ""), user);
    return entry ? entry->id : 0;
}

/* A star marks a key that the job did not ask for, as in Slurm. */
int settle_wckey(struct core *core, struct job *job, struct job_spec *spec, struct error *error)
{
    const struct entry *entry = book_user(&core->accounts.book, job->user);
    const struct account_user *user = entry ? entry->user : NULL;
    if (text_is_empty(spec->wckey) || spec->wckey[0] == '*')
        spec->wckey = user && user->default_wckey
                          ? arena_printf(&core->scratch, "*%s", user->default_wckey)
                          : NULL;
    else if (enforces(core, ENFORCE_WCKEYS) &&
             !book_wckey(&core->accounts.book, lower_or(core, spec->wckey, NULL), job->user))
        return fail(error, ERROR_CODE_WCKEY,
                    "user %s has no wckey %s; sacctmgr show wckey lists them", job->user,
                    spec->wckey);
    if (!spec->wckey && enforces(core, ENFORCE_WCKEYS))
        return fail(error, ERROR_CODE_WCKEY, "user %s has no default wckey; name one with --wckey",
                    job->user);
    job->wckey_id = wckey_id_of(core, spec->wckey, job->user);
    return 0;
}

int settle_charging(struct core *core, struct applicant *applicant, struct job *job,
                    struct job_spec *spec, struct error *error)
{
    const struct entry *entry = book_user(&core->accounts.book, job->user);
    const struct account_user *user = entry ? entry->user : NULL;
    uint32_t earlier = job->association_id;
    if (settle_association(core, user, job, spec, error) < 0)
        return -1;

    if (settle_qos(core, applicant, job, spec, job->association_id == earlier, error) < 0)
        return -1;
    return settle_wckey(core, job, spec, error);
}

enum job_reason charging_obstacle(const struct core *core, const struct run *run, bool is_granted)
{
    if (run->association && entry_is_deleted(run->association->entry))
        return enforces(core, ENFORCE_ASSOCIATIONS) ? JOB_REASON_INVALID_ACCOUNT : JOB_REASON_NONE;
    return !is_granted && lacks_qos(core, run->association, run->qos) ? JOB_REASON_INVALID_QOS
                                                                      : JOB_REASON_NONE;
}

void charging_review(struct core *core)
{
    for (size_t i = 0; i < core->slot_count; i++) {
        struct run *run = core->slots[i].run;
        if (run && run->state == JOB_STATE_PENDING &&
            (run->obstacle == JOB_REASON_INVALID_ACCOUNT ||
             run->obstacle == JOB_REASON_INVALID_QOS || charging_obstacle(core, run, false)))
            run_reconsider(core, run);
    }
}

bool settle_past_charging(struct core *core, struct job *job)
{
    struct job_spec *spec = job_edit_spec(core, job);
    const struct entry *user = job->user ? book_user(&core->accounts.book, job->user) : NULL;
    const struct live_association *own = NULL;
    struct error ignored;
    spec->account = lower_or(core, spec->account, user ? user->user->default_account : NULL);
    if (user && spec->account)
        find_association(core, job, spec, &own, &ignored);
    const struct live_association *payer =
        own || !spec->account ? own : association_find(core, spec->account, NULL, NULL);
    const struct live_qos *qos = qos_find(core, lower_or(core, spec->qos, usual_qos(own)));
    job->association_id = payer ? payer->record->id : 0;
    job->qos_id = qos ? qos->record->id : 0;
    job->wckey_id = wckey_id_of(core, spec->wckey, job->user);
    return own;
}
