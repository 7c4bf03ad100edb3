#include "controller/core/siblings/viability.h"

#include "controller/core/cluster/nodes.h"
#include "controller/core/membership/membership.h"
#include "schemas/base/text.h"
#include "schemas/wire/wire.h"

#define FOR_EACH_MEMBER(id, federation)            \
    for (uint32_t id = 1; id <= MAX_MEMBERS; id++) \
        if ((federation)->members[id].name)

static uint64_t bit_for(uint32_t id)
{
    return id ? (uint64_t)1 << (id - 1) : 0;
}

uint32_t job_id_prefix(const struct core *core)
{
    return federation_of(core)->own_id << LOCAL_ID_BITS;
}

const char *foreign_origin_of(const struct core *core, uint32_t job_id)
{
    const struct federation *federation = federation_of(core);
    uint32_t id = job_id >> LOCAL_ID_BITS;
    return id == federation->own_id ? NULL : federation->members[id].name;
}

bool is_origin_of(const struct core *core, const char *cluster, uint32_t job_id)
{
    return text_equal_nocase(foreign_origin_of(core, job_id), cluster);
}

uint64_t member_bit(const struct core *core, const char *cluster)
{
    const struct federation *federation = federation_of(core);
    FOR_EACH_MEMBER (id, federation)
        if (text_equal_nocase(federation->members[id].name, cluster))
            return bit_for(id);
    return 0;
}

bool is_fellow(const struct core *core, const char *cluster)
{
    return member_bit(core, cluster);
}

uint64_t own_bit(const struct core *core)
{
    return bit_for(federation_of(core)->own_id);
}

static uint64_t home_bit(const struct job *job)
{
    return bit_for(job->id >> LOCAL_ID_BITS);
}

uint64_t job_places(const struct job *job)
{
    uint64_t places = job->viable_siblings & ~job->dropped_siblings;
    return job->is_unfit_here ? places & ~home_bit(job) : places;
}

bool job_is_placed_at_home(const struct job *job)
{
    return job_places(job) & home_bit(job);
}

static bool list_has(struct core *core, const char *list, const char *word)
{
    size_t count;
    const char **items = text_split(&core->scratch, list ? list : "", ',', &count);
    for (size_t i = 0; i < count; i++)
        if (text_equal_nocase(items[i], word))
            return true;
    return false;
}

static uint64_t members_with(struct core *core, const char *feature)
{
    const struct federation *federation = federation_of(core);
    uint64_t found = 0;
    FOR_EACH_MEMBER (id, federation)
        if (list_has(core, federation->members[id].features, feature))
            found |= bit_for(id);
    return found;
}

/* Any of the features will do. With ! in front, none of them may be there. */
static uint64_t by_features(struct core *core, const char *constraint, const char **unknown)
{
    if (text_is_empty(constraint))
        return UINT64_MAX;
    bool is_negated = *constraint == '!';
    size_t count;
    const char **features = text_split(&core->scratch, constraint + is_negated, ',', &count);
    uint64_t found = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t members = members_with(core, features[i]);
        if (!members)
            *unknown = features[i];
        found |= members;
    }
    return is_negated ? ~found : found;
}

static uint64_t by_name(struct core *core, const char *clusters)
{
    if (text_is_empty(clusters) || list_has(core, clusters, "all"))
        return UINT64_MAX;
    size_t count;
    const char **names = text_split(&core->scratch, clusters, ',', &count);
    uint64_t found = 0;
    for (size_t i = 0; i < count; i++)
        found |= member_bit(core, names[i]);
    return found;
}

static uint64_t matching_members(struct core *core, const struct job_spec *spec)
{
    const char *unknown;
    return federation_of(core)->ids >> 1 & by_name(core, spec->clusters) &
           by_features(core, spec->cluster_features, &unknown);
}

static uint64_t active_members(const struct core *core)
{
    const struct federation *federation = federation_of(core);
    uint64_t found = 0;
    FOR_EACH_MEMBER (id, federation)
        if (federation->members[id].state == FED_STATE_ACTIVE)
            found |= bit_for(id);
    return found;
}

static int check_features(struct core *core, const struct job_spec *spec, struct error *error)
{
    const char *unknown = NULL;
    if (!text_is_empty(spec->cluster_features) && !federation_of(core)->name)
        return fail(error, ERROR_CODE_INVALID,
                    "Invalid cluster feature: cluster %s is in no federation, so leave out "
                    "--cluster-constraint",
                    core->settings->cluster_name);
    by_features(core, spec->cluster_features, &unknown);
    if (unknown)
        return fail(error, ERROR_CODE_INVALID,
                    "Invalid cluster feature: no member of the federation has '%.200s'; scontrol "
                    "show federation lists their features",
                    unknown);
    return 0;
}

static int fail_nowhere(struct core *core, const struct job_spec *spec, struct error *error)
{
    return fail(error, ERROR_CODE_CLUSTER, "No eligible clusters for federated job: %s",
                matching_members(core, spec)
                    ? "those that it may run on take no new jobs; see scontrol show federation"
                    : "no member is both among its clusters and has its cluster features");
}

/* Each cluster fills these in by its own policy. */
static void note_defaults(struct core *core, struct job *job)
{
    const struct job_spec *spec = job->spec;
    const struct {
        bool is_asked;
        uint32_t tag;
    } fields[] = {
        { !text_is_empty(spec->partition), WIRE_TAG(job_spec, partition) },
        { !text_is_empty(spec->account), WIRE_TAG(job_spec, account) },
        { !text_is_empty(spec->qos), WIRE_TAG(job_spec, qos) },
        { !text_is_empty(spec->wckey), WIRE_TAG(job_spec, wckey) },
        { spec->time_limit, WIRE_TAG(job_spec, time_limit) },
        { spec->mcs_label, WIRE_TAG(job_spec, mcs_label) },
        { spec->reservation, WIRE_TAG(job_spec, reservation) },
    };
    uint32_t *tags = SCRATCH_NEW(core, uint32_t, COUNT_OF(fields));
    job->defaulted = tags;
    job->defaulted_count = 0;
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (!fields[i].is_asked)
            tags[job->defaulted_count++] = fields[i].tag;
}

int viability_admit(struct core *core, struct job *job, bool stays, struct error *error)
{
    if (check_features(core, job->spec, error) < 0)
        return -1;
    if (!federation_of(core)->name)
        return 0;
    job->origin_cluster = core->settings->cluster_name;
    job->viable_siblings = matching_members(core, job->spec) & active_members(core);
    if (!job->viable_siblings)
        return fail_nowhere(core, job->spec, error);
    if (stays && !(job->viable_siblings &= own_bit(core)))
        return fail(error, ERROR_CODE_CLUSTER,
                    "a heterogeneous or --immediate job runs only where it is submitted, and "
                    "cluster %s is not viable for it; name another with -M",
                    core->settings->cluster_name);
    note_defaults(core, job);
    return 0;
}

static bool has_tag(const uint32_t *tags, size_t count, uint32_t tag)
{
    for (size_t i = 0; i < count; i++)
        if (tags[i] == tag)
            return true;
    return false;
}

static int check_clusters(struct core *core, const char *clusters, struct error *error)
{
    size_t count;
    const char **names = text_split(&core->scratch, clusters ? clusters : "", ',', &count);
    for (size_t i = 0; i < count; i++)
        if (!is_fellow(core, names[i]) && !text_equal_nocase(names[i], "all"))
            return fail(error, ERROR_CODE_CLUSTER,
                        "'%.200s' is no member of this federation; see scontrol show federation",
                        names[i]);
    return 0;
}

int viability_readmit(struct core *core, struct job *job, const uint32_t *tags, size_t count,
                      struct error *error)
{
    bool sets_clusters = has_tag(tags, count, WIRE_TAG(job_spec, clusters));
    bool sets_features = has_tag(tags, count, WIRE_TAG(job_spec, cluster_features));
    uint32_t *left = SCRATCH_NEW(core, uint32_t, job->defaulted_count);
    size_t left_count = 0;
    for (size_t i = 0; i < job->defaulted_count; i++)
        if (!has_tag(tags, count, job->defaulted[i]))
            left[left_count++] = job->defaulted[i];
    job->defaulted = left;
    job->defaulted_count = left_count;
    if (!sets_clusters && !sets_features)
        return 0;
    if (!job->origin_cluster || job->is_copy || job->het_count)
        return fail(error, ERROR_CODE_INVALID, "job %u is not one that a federation can move",
                    job->id);
    if ((sets_clusters && check_clusters(core, job->spec->clusters, error) < 0) ||
        (sets_features && check_features(core, job->spec, error) < 0))
        return -1;
    job->dropped_siblings = 0;
    viability_review(core, job);
    return job->origin_cluster && !job_places(job) ? fail_nowhere(core, job->spec, error) : 0;
}

/* Its owner must have a right to submit here, which has been settled if it has a QOS. */
bool job_leave_to_others(struct core *core, struct job *job, const struct error *refusal)
{
    const struct job_spec *spec = job->spec;
    if (!job->origin_cluster || !(job->viable_siblings & ~own_bit(core)) || !job->qos_id ||
        refusal->code == ERROR_CODE_WCKEY)
        return false;
    const struct live_partition *usual = partition_default(core);
    job->is_unfit_here = true;
    job->partition = usual ? usual->declared->name : "none";
    if (!text_is_empty(spec->partition))
        job->partition = spec->partition;
    job->time_limit = spec->time_limit ? spec->time_limit : INFINITE32;
    job->node_count = job->request_nodes = MAX(spec->min_nodes, 1);
    job->task_count = MAX(spec->tasks, job->node_count);
    job->cpu_count = job->request_cpus =
        (uint32_t)MIN((uint64_t)job->task_count * MAX(spec->cpus_per_task, 1), INFINITE32 - 1);
    job->memory_per_node = spec->memory_per_node;
    job->memory_per_cpu = spec->memory_per_cpu;
    return true;
}

void job_make_plain(struct job *job)
{
    job->origin_cluster = NULL;
    job->viable_siblings = job->active_siblings = job->dropped_siblings = 0;
    job->defaulted_count = 0;
    job->is_copy = job->is_unfit_here = false;
}

/* A cluster that drains keeps its own jobs, and those that could go nowhere else. */
void viability_review(struct core *core, struct job *job)
{
    if (!job->origin_cluster || job->is_copy)
        return;
    if (home_bit(job) != own_bit(core)) {
        job_make_plain(job);
        return;
    }
    if (job->het_count)
        return;
    uint64_t earlier = job->viable_siblings, matching = matching_members(core, job->spec);
    job->viable_siblings = matching & (active_members(core) | (earlier & own_bit(core)));
    if (!job_places(job))
        job->viable_siblings |= matching & earlier;
}

void viability_renew(struct core *core, struct job *next_run)
{
    next_run->runs_on = NULL;
    next_run->remote_state = JOB_STATE_PENDING;
    next_run->remote_start = 0;
    next_run->dropped_siblings = 0;
    viability_review(core, next_run);
}

int viability_drop(struct core *core, struct job *job, const char *cluster, struct error *error)
{
    uint64_t bit = member_bit(core, cluster);
    if (check_clusters(core, cluster, error) < 0)
        return -1;
    if (!job->origin_cluster || job->is_copy || !(job_places(job) & bit))
        return fail(error, ERROR_CODE_INVALID,
                    "job %u has no copy on %s; squeue --sibling lists its copies", job->id,
                    cluster);
    if (job_places(job) == bit)
        return fail(error, ERROR_CODE_INVALID,
                    "the copy on %s is the last of job %u; cancel the job without --sibling",
                    cluster, job->id);
    job->dropped_siblings |= bit;
    return 0;
}
