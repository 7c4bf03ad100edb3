#include "controller/policy/fields.h"

#include "controller/policy/field_access.h"
#include "controller/policy/gres_fields.h"
#include "schemas/base/text.h"
#include "schemas/values/gres.h"

#include <sys/param.h>

enum { MAX_BYTES_SET = 64 << 20 };

/* Slurm's numbers for job_desc.shared. */
enum { SHARED_NONE, SHARED_OK, SHARED_USER, SHARED_MCS };

/* A copy that lasts as long as the view. NULL once a request has taken too much memory. */
static const char *view_keep(struct view *view, const char *text, struct error *error)
{
    view->bytes_set += strlen(text) + 1;
    if (view->bytes_set <= MAX_BYTES_SET)
        return arena_strdup(view->arena, text);
    error_set(error, ERROR_CODE_PLUGIN, "more than %d MiB were set in one job",
              MAX_BYTES_SET >> 20);
    return NULL;
}

static GETTER(get_spec)
{
    struct field_value value = field_value_at(&job_spec_type, &view->spec, field->at);
    return value.number == 0 && !view_changes(view, field->at) ? of_number(SLUICE_UNSET) : value;
}

static GETTER(get_job)
{
    return field_value_at(&job_type, &view->job, field->at);
}

static GETTER(get_nothing)
{
    return of_text(NULL);
}

static SETTER(set_spec)
{
    return view_store(view, field->at, value, error);
}

static GETTER(get_max_nodes)
{
    return unless_zero(view->spec.max_nodes ? view->spec.max_nodes : view->spec.min_nodes);
}

/* The next four are as sbatch fills them in for Slurm's plugins. */
static GETTER(get_tasks)
{
    const struct job_spec *spec = &view->spec;
    if (view->kind == VIEW_CHANGE || spec->tasks)
        return get_spec(view, field);
    return unless_zero((int64_t)spec->tasks_per_node * MIN(spec->min_nodes, MAX_NODES));
}

static GETTER(get_node_cpus)
{
    if (view->kind == VIEW_CHANGE || view->spec.min_cpus)
        return get_spec(view, field);
    return unless_zero(MAX(view->spec.cpus_per_task, view->kind == VIEW_QUEUED));
}

static GETTER(get_contiguous)
{
    return view->kind == VIEW_CHANGE ? get_spec(view, field) : of_number(view->spec.contiguous);
}

static GETTER(get_input)
{
    bool has_none = view->kind != VIEW_CHANGE && view->spec.kind == JOB_KIND_BATCH;
    return of_text(view->spec.input || !has_none ? view->spec.input : "/dev/null");
}

static GETTER(get_flags)
{
    const struct job_spec *spec = &view->spec;
    enum gres_binding binding = spec->gres ? spec->gres->binding : GRES_BINDING_DEFAULT;
    return of_number((spec->kill_on_invalid_dependency == CHOICE_YES ? KILL_INV_DEP : 0) |
                     (spec->kill_on_invalid_dependency == CHOICE_NO ? NO_KILL_INV_DEP : 0) |
                     (binding == GRES_BINDING_ENFORCE ? GRES_ENFORCE_BIND : 0) |
                     (binding == GRES_BINDING_DISABLE ? GRES_DISABLE_BIND : 0) |
                     (spec->spread ? SPREAD_JOB : 0) | (spec->use_min_nodes ? USE_MIN_NODES : 0));
}

static SETTER(set_flags)
{
    struct job_spec *spec = &view->spec;
    int64_t flags = value.number == SLUICE_UNSET ? 0 : value.number;
    if (view->kind == VIEW_CHANGE)
        return flags ? fail(error, ERROR_CODE_UNSUPPORTED, "they are only for a new job") : 0;
    spec->kill_on_invalid_dependency = flags & KILL_INV_DEP      ? CHOICE_YES
                                       : flags & NO_KILL_INV_DEP ? CHOICE_NO
                                                                 : CHOICE_DEFAULT;
    spec->spread = flags & SPREAD_JOB;
    spec->use_min_nodes = flags & USE_MIN_NODES;
    if (spec->gres || (flags & (GRES_ENFORCE_BIND | GRES_DISABLE_BIND)))
        view_edit_gres(view)->binding = flags & GRES_ENFORCE_BIND   ? GRES_BINDING_ENFORCE
                                        : flags & GRES_DISABLE_BIND ? GRES_BINDING_DISABLE
                                                                    : GRES_BINDING_DEFAULT;
    return 0;
}

static int64_t implied_cpus(const struct job_spec *spec)
{
    int64_t tasks =
        spec->tasks ? spec->tasks : (int64_t)MAX(spec->min_nodes, 1) * MAX(spec->tasks_per_node, 1);
    return MIN(tasks, INT32_MAX) * MIN(MAX(spec->cpus_per_task, 1), INT32_MAX);
}

static GETTER(get_cpus)
{
    if (view->kind == VIEW_REQUEST)
        return of_number(implied_cpus(&view->spec));
    return unless_zero(view->update ? view->update->cpus : view->job.request_cpus);
}

/* A job's CPUs follow from its tasks, so more of them become a minimum for each node. */
static SETTER(set_cpus)
{
    int64_t cpus = MIN(MAX(value.number, 0), MAX_TASKS), nodes = MAX(view->spec.min_nodes, 1);
    if (view->update)
        view->update->cpus = (uint32_t)cpus;
    else if (cpus > implied_cpus(&view->spec))
        view->spec.min_cpus = (uint32_t)((cpus + nodes - 1) / nodes);
    return 0;
}

/* Zero is all of a node's memory. */
static GETTER(get_memory)
{
    struct field_value value = get_spec(view, field);
    return value.number == SLUICE_UNLIMITED ? of_number(0) : value;
}

static SETTER(set_memory)
{
    bool per_node = field->at == SPEC(memory_per_node);
    if (view_store(view, field->at, value, error) < 0)
        return -1;
    if (value.number == SLUICE_UNSET)
        return 0;
    if (per_node && (value.number == 0 || value.number == SLUICE_UNLIMITED))
        view->spec.memory_per_node = INFINITE64;
    return view_store(view, per_node ? SPEC(memory_per_cpu) : SPEC(memory_per_node), of_text(NULL),
                      error);
}

/* TimeLimit+= and EndTime= are shown as the limit that they come to. */
static GETTER(get_time_limit)
{
    const struct job_update *update = view->update;
    const struct job *job = &view->job;
    if (update && update->end_time)
        return of_number((MAX(update->end_time, 0) - job->start_time) / 60);
    if (update && update->time_change && job->time_limit != INFINITE32)
        return of_number((int64_t)job->time_limit + update->time_change);
    struct field_value value = get_spec(view, field);
    return value.number == 0 ? of_number(SLUICE_UNLIMITED) : value;
}

static SETTER(set_time_limit)
{
    if (view->update)
        view->update->time_change = (int32_t)(view->update->end_time = 0);
    return view_store(view, field->at, value.number ? value : of_number(SLUICE_UNLIMITED), error);
}

/* Zero is a hold, and in a change no limit is a release. */
static GETTER(get_priority)
{
    if (view->spec.hold)
        return of_number(0);
    return view_changes(view, SPEC(hold)) ? of_number(SLUICE_UNLIMITED) : get_spec(view, field);
}

static SETTER(set_priority)
{
    if (value.number == get_priority(view, field).number)
        return 0;
    if (view->kind == VIEW_REQUEST)
        view->spec.hold = value.number == 0 ? HOLD_ADMIN : HOLD_NONE;
    return view_store(view, field->at, value.number == SLUICE_UNLIMITED ? of_text(NULL) : value,
                      error);
}

static GETTER(get_choice)
{
    struct field_value value = get_spec(view, field);
    return value.number == SLUICE_UNSET ? value : of_number(value.number == CHOICE_YES);
}

static SETTER(set_choice)
{
    if (value.number != SLUICE_UNSET)
        value.number = value.number ? CHOICE_YES : CHOICE_NO;
    return view_store(view, field->at, value, error);
}

static const enum sharing sharings[] = { [SHARED_NONE] = SHARING_EXCLUSIVE,
                                         [SHARED_OK] = SHARING_OVERSUBSCRIBE,
                                         [SHARED_USER] = SHARING_USER,
                                         [SHARED_MCS] = SHARING_DEFAULT };

static GETTER(get_shared)
{
    for (size_t i = 0; i < SHARED_MCS; i++)
        if (view->spec.sharing == sharings[i])
            return of_number((int64_t)i);
    return of_number(view->spec.mcs_exclusive ? SHARED_MCS : SLUICE_UNSET);
}

static SETTER(set_shared)
{
    if (value.number != SLUICE_UNSET && (value.number < 0 || value.number > SHARED_MCS))
        return fail(error, ERROR_CODE_PLUGIN, "it is 0, 1, 2 or 3");
    view->spec.mcs_exclusive = value.number == SHARED_MCS;
    if (value.number != SLUICE_UNSET)
        value.number = sharings[value.number];
    return view_store(view, field->at, value, error);
}

/* Slurm's MAIL_JOB_ bits, from the lowest. */
static const enum mail_type mail_bits[] = {
    MAIL_TYPE_BEGIN,          MAIL_TYPE_END,
    MAIL_TYPE_FAIL,           MAIL_TYPE_REQUEUE,
    MAIL_TYPE_TIME_LIMIT,     MAIL_TYPE_TIME_LIMIT_90,
    MAIL_TYPE_TIME_LIMIT_80,  MAIL_TYPE_TIME_LIMIT_50,
    MAIL_TYPE_STAGE_OUT,      MAIL_TYPE_ARRAY_TASKS,
    MAIL_TYPE_INVALID_DEPEND,
};

static GETTER(get_mail)
{
    int64_t bits = 0;
    for (size_t i = 0; i < COUNT_OF(mail_bits); i++)
        bits |= (int64_t)(view->spec.mail_types >> mail_bits[i] & 1) << i;
    return unless_zero(bits);
}

static SETTER(set_mail)
{
    int64_t types = 0;
    for (size_t i = 0; i < COUNT_OF(mail_bits); i++)
        types |= (value.number >> i & 1) << mail_bits[i];
    return view_store(view, field->at, value.number == SLUICE_UNSET ? value : of_number(types),
                      error);
}

static GETTER(get_admin_comment)
{
    return of_text(view->update ? view->update->admin_comment : view->job.admin_comment);
}

static SETTER(set_admin_comment)
{
    if (value.text && strlen(value.text) > MAX_TEXT)
        return fail(error, ERROR_CODE_PLUGIN, "it may have %d bytes", MAX_TEXT);
    *(view->update ? &view->update->admin_comment : &view->job.admin_comment) = value.text;
    return 0;
}

/* Text is kept with a NUL after it, so that reading it again costs nothing. */
static GETTER(get_script)
{
    const struct job_submit *submit = view->submission ? view->submission->message : NULL;
    return of_text(submit && submit->script.size ? (const char *)submit->script.data : NULL);
}

static SETTER(set_script)
{
    if (!get_script(view, field).text || text_is_empty(value.text))
        return fail(error, ERROR_CODE_PLUGIN, "only a new batch job has one, and must keep one");
    view->submission->message->script = bytes_of_text(value.text);
    return 0;
}

static GETTER(get_immediate)
{
    return of_number(view->submission && view->submission->message->immediate);
}

static GETTER(get_default)
{
    return field_value_at(&job_defaults_type, &view->defaults, field->at);
}

static GETTER(get_het_offset)
{
    return of_number(view->job.het_count ? view->job.het_offset : SLUICE_UNSET);
}

static GETTER(get_task_id)
{
    bool is_task = view->job.array_job_id && !view->job.array_pending;
    return of_number(is_task ? view->job.array_task_id : SLUICE_UNSET);
}

static GETTER(get_nodes)
{
    return of_text(view->job.placement ? view->job.placement->nodes : NULL);
}

static GETTER(get_state_name)
{
    return of_text(wire_enum_label(&job_state_enum, view->job.state));
}

// clang-format off
#define TEXT(name, field) { name, IS_TEXT, get_spec, set_spec, .at = SPEC(field) }
#define NUMBER(name, field, absence) { name, absence, get_spec, set_spec, .at = SPEC(field) }
#define SPECIAL(name, field, absence, how) { name, absence, get_##how, set_##how, .at = SPEC(field) }
#define IMPLIED(name, field, absence, how) { name, absence, get_##how, set_spec, .at = SPEC(field) }
#define GRES(name, facet) { name, IS_TEXT, get_gres, set_gres, .at = facet }
#define FACT(name, field, absence) { name, absence, get_job, .at = offsetof(struct job, field) }
#define QUEUED(name, field, absence) { name, absence, get_job, .at = offsetof(struct job, field), VIEW_QUEUED }
#define LACKING(name, absence) { name, absence, .get = get_nothing }

const struct job_field job_fields[] = {
    TEXT("account", account),
    TEXT("array_inx", array),
    TEXT("batch_features", batch_features),
    TEXT("comment", comment),
    TEXT("dependency", dependency),
    TEXT("exc_nodes", excluded_nodes),
    TEXT("extra", extra),
    TEXT("features", features),
    TEXT("licenses", licenses),
    TEXT("mail_user", mail_user),
    TEXT("mcs_label", mcs_label),
    TEXT("name", name),
    TEXT("partition", partition),
    TEXT("prefer", preferred),
    TEXT("qos", qos),
    TEXT("req_nodes", required_nodes),
    TEXT("reservation", reservation),
    TEXT("std_err", error),
    IMPLIED("std_in", input, IS_TEXT, input),
    TEXT("std_out", output),
    TEXT("wckey", wckey),
    TEXT("work_dir", work_dir),
    { "admin_comment", IS_TEXT, get_admin_comment, .set = set_admin_comment },
    { "script", IS_TEXT, get_script, .set = set_script },

    NUMBER("begin_time", begin, AS_ZERO),
    IMPLIED("contiguous", contiguous, AS_NO_VAL16, contiguous),
    NUMBER("core_spec", core_spec, AS_NO_VAL16),
    NUMBER("cores_per_socket", cores_per_socket, AS_NO_VAL16),
    NUMBER("cpus_per_task", cpus_per_task, AS_NO_VAL16),
    NUMBER("deadline", deadline, AS_ZERO),
    NUMBER("min_nodes", min_nodes, AS_NO_VAL),
    NUMBER("nice", nice, AS_NO_VAL),
    NUMBER("ntasks_per_core", tasks_per_core, AS_NO_VAL16),
    NUMBER("ntasks_per_node", tasks_per_node, AS_NO_VAL16),
    NUMBER("ntasks_per_socket", tasks_per_socket, AS_NO_VAL16),
    IMPLIED("num_tasks", tasks, AS_NO_VAL, tasks),
    IMPLIED("pn_min_cpus", min_cpus, AS_NO_VAL16, node_cpus),
    NUMBER("pn_min_tmp_disk", tmp_disk, AS_NO_VAL),
    NUMBER("req_switch", switches, AS_NO_VAL),
    NUMBER("site_factor", site_factor, AS_NO_VAL),
    NUMBER("sockets_per_node", sockets_per_node, AS_NO_VAL16),
    NUMBER("threads_per_core", threads_per_core, AS_NO_VAL16),
    NUMBER("time_min", time_min, AS_NO_VAL),
    NUMBER("wait4switch", switch_wait, AS_NO_VAL),
    SPECIAL("mail_type", mail_types, AS_ZERO, mail),
    SPECIAL("min_mem_per_cpu", memory_per_cpu, AS_NIL, memory),
    SPECIAL("min_mem_per_node", memory_per_node, AS_NIL, memory),
    SPECIAL("pn_min_memory", memory_per_node, AS_NO_VAL64, memory),
    SPECIAL("priority", priority, AS_NO_VAL, priority),
    SPECIAL("requeue", requeue, AS_NO_VAL16, choice),
    SPECIAL("shared", sharing, AS_NO_VAL16, shared),
    SPECIAL("oversubscribe", sharing, AS_NO_VAL16, shared),
    SPECIAL("time_limit", time_limit, AS_NO_VAL, time_limit),
    IMPLIED("max_nodes", max_nodes, AS_NO_VAL, max_nodes),
    { "bitflags", AS_ZERO, get_flags, .set = set_flags },
    { "min_cpus", AS_NO_VAL, get_cpus, .set = set_cpus },

    GRES("gres", PER_NODE),
    GRES("tres_per_job", PER_JOB),
    GRES("tres_per_node", PER_NODE),
    GRES("tres_per_socket", PER_SOCKET),
    GRES("tres_per_task", PER_TASK),
    GRES("cpus_per_tres", FACET_CPUS),
    GRES("mem_per_tres", FACET_MEMORY),
    { "tres_bind", IS_TEXT, get_gres, .at = FACET_BIND },
    { "ntasks_per_tres", AS_NO_VAL16, .get = get_tasks_per_gpu },
    { "ntasks_per_gpu", AS_NO_VAL16, .get = get_tasks_per_gpu },

    FACT("user_id", uid, AS_ZERO),
    FACT("user_name", user, IS_TEXT),
    FACT("group_id", gid, AS_ZERO),
    FACT("end_time", end_time, AS_ZERO),
    { "alloc_node", IS_TEXT, get_spec, .at = SPEC(submit_host) },
    { "submit_line", IS_TEXT, get_spec, .at = SPEC(submit_line) },
    { "default_account", IS_TEXT, get_default, .at = offsetof(struct job_defaults, account) },
    { "default_qos", IS_TEXT, get_default, .at = offsetof(struct job_defaults, qos) },
    { "het_job_offset", AS_NO_VAL, .get = get_het_offset },
    { "pack_job_offset", AS_NO_VAL, .get = get_het_offset },
    { "immediate", AS_ZERO, .get = get_immediate },

    { "job_id", AS_ZERO, get_job, .at = offsetof(struct job, id), VIEW_QUEUED | VIEW_CHANGE },
    QUEUED("array_job_id", array_job_id, AS_ZERO),
    QUEUED("array_task_cnt", array_count, AS_ZERO),
    QUEUED("derived_ec", derived_status, AS_ZERO),
    QUEUED("eligible_time", eligible_time, AS_ZERO),
    QUEUED("exit_code", wait_status, AS_ZERO),
    QUEUED("het_job_id", het_job_id, AS_ZERO),
    QUEUED("job_state", state, AS_ZERO),
    QUEUED("restart_cnt", restarts, AS_ZERO),
    QUEUED("resv_name", reservation, IS_TEXT),
    QUEUED("start_time", start_time, AS_ZERO),
    QUEUED("submit_time", submit_time, AS_ZERO),
    QUEUED("total_cpus", cpu_count, AS_ZERO),
    QUEUED("total_nodes", node_count, AS_ZERO),
    { "array_task_id", AS_NIL, get_task_id, .views = VIEW_QUEUED },
    { "nodes", IS_TEXT, get_nodes, .views = VIEW_QUEUED },
    { "state_name", IS_TEXT, get_state_name, .views = VIEW_QUEUED },

    /* Nobody can ask for these here, and scripts compare them with numbers. */
    LACKING("boards_per_node", AS_ZERO),
    LACKING("cpu_freq_gov", AS_NO_VAL),
    LACKING("cpu_freq_max", AS_NO_VAL),
    LACKING("cpu_freq_min", AS_NO_VAL),
    LACKING("delay_boot", AS_NO_VAL),
    LACKING("max_cpus", AS_NO_VAL),
    LACKING("ntasks_per_board", AS_ZERO),
    LACKING("power_flags", AS_ZERO),
    LACKING("spank_job_env_size", AS_ZERO),
    LACKING("reboot", AS_NO_VAL16),
    LACKING("sockets_per_board", AS_ZERO),
    LACKING("x11", AS_ZERO),
};
// clang-format on

const size_t job_field_count = COUNT_OF(job_fields);

const struct job_field *field_find(const struct view *view, const char *name)
{
    for (const struct job_field *field = job_fields; field < job_fields + job_field_count; field++)
        if (text_equal(field->name, name))
            return !field->views || (field->views & view->kind) ? field : NULL;
    return NULL;
}

int field_set(struct view *view, const struct job_field *field, struct field_value value,
              struct error *error)
{
    if (!field->set || view->kind == VIEW_QUEUED)
        return fail(error, ERROR_CODE_UNSUPPORTED, "%s cannot be set", field->name);
    if ((value.text && !(value.text = view_keep(view, value.text, error))) ||
        field->set(view, field, value, error) < 0) {
        error->code = error->code == ERROR_CODE_UNSUPPORTED ? error->code : ERROR_CODE_PLUGIN;
        return fail_within(error, "%s", field->name);
    }
    return 0;
}
