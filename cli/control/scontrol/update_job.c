/* scontrol update, for jobs and steps: turns the keys into a request. */
#include "cli/command/clusters.h"
#include "cli/command/options.h"
#include "cli/control/lookup.h"
#include "cli/control/scontrol/scontrol.h"
#include "schemas/base/text.h"
#include "schemas/values/duration.h"
#include "schemas/values/gres.h"
#include "schemas/values/mail_types.h"
#include "schemas/values/size.h"
#include "schemas/values/timestamp.h"

#include <stdio.h>

enum { DEFAULT_NICE = 100, MAX_SPEC_TAG = UINT8_MAX };

struct job_change {
    struct job_update request;
    struct job_filter filter;
    struct job_spec spec;
    bool takes_field[MAX_SPEC_TAG + 1]; /* of the spec, by tag */
    uint32_t owner;
};

#define TAKE_FIELD(change, field) ((change)->takes_field[WIRE_TAG(job_spec, field)] = true)

static int read_ids(const char *text, void *field, const struct option_parser *parser,
                    struct error *error)
{
    return filter_choose_jobs(field, text, parser->arena, error);
}

static int read_owner(const char *text, void *field, const struct option_parser *parser,
                      struct error *error)
{
    struct job_change *change = parser->target;
    change->filter.uids = field;
    change->filter.uids_count = 1;
    return lookup_uid(text, field, error);
}

static int read_text_or_none(const char *text, void *field, const struct option_parser *parser,
                             struct error *error)
{
    return read_text(*text ? text : NULL, field, parser, error);
}

static int read_lower_case(const char *text, void *field, const struct option_parser *parser,
                           struct error *error)
{
    return read_text_or_none(lower_case(text, parser->arena), field, parser, error);
}

static int read_folder(const char *text, void *field, const struct option_parser *parser,
                       struct error *error)
{
    if (*text != '/')
        return fail(error, ERROR_CODE_INVALID, "give an absolute path, not \"%s\"", text);
    return read_text(text, field, parser, error);
}

static int read_yes_or_no(const char *text, void *field, const struct option_parser *parser,
                          struct error *error)
{
    static const struct keyword yes[] = { { "yes", 1 }, { "1", 1 } };
    static const struct keyword no[] = { { "no", 1 }, { "0", 1 } };
    if (!KEYWORD_FIND(yes, text) && !KEYWORD_FIND(no, text))
        return fail(error, ERROR_CODE_INVALID, "give YES or NO, not \"%s\"", text);
    *(bool *)field = KEYWORD_FIND(yes, text);
    return 0;
}

static int read_choice(const char *text, void *field, const struct option_parser *parser,
                       struct error *error)
{
    bool yes;
    if (read_yes_or_no(text, &yes, parser, error) < 0)
        return -1;
    *(enum choice *)field = yes ? CHOICE_YES : CHOICE_NO;
    return 0;
}

static int read_sharing(const char *text, void *field, const struct option_parser *parser,
                        struct error *error)
{
    bool yes;
    if (text_equal_nocase(text, "OK"))
        *(enum sharing *)field = SHARING_DEFAULT;
    else if (text_equal_nocase(text, "USER"))
        *(enum sharing *)field = SHARING_USER;
    else if (read_yes_or_no(text, &yes, parser, error) == 0)
        *(enum sharing *)field = yes ? SHARING_OVERSUBSCRIBE : SHARING_EXCLUSIVE;
    else
        return -1;
    return 0;
}

static int read_size(const char *text, void *field, const struct option_parser *parser,
                     struct error *error)
{
    return size_parse(text, field, error);
}

/* Memory is asked for by node or by CPU, so either replaces both. Zero asks for all there is. */
static int read_memory(const char *text, void *field, const struct option_parser *parser,
                       struct error *error)
{
    struct job_change *change = parser->target;
    change->spec.memory_per_node = change->spec.memory_per_cpu = 0;
    TAKE_FIELD(change, memory_per_node);
    if (size_parse(text, field, error) < 0)
        return -1;
    if (*(uint64_t *)field == 0)
        change->spec.memory_per_node = INFINITE64;
    return 0;
}

static int read_node_range(const char *text, void *field, const struct option_parser *parser,
                           struct error *error)
{
    struct job_change *change = parser->target;
    struct job_spec *spec = &change->spec;
    size_t length = strcspn(text, "-");
    const char *least = arena_strndup(parser->arena, text, length);
    TAKE_FIELD(change, max_nodes);
    if (text_to_u32(least, 1, MAX_NODES, &spec->min_nodes, error) < 0)
        return -1;
    return text_to_u32(text[length] ? text + length + 1 : least, spec->min_nodes, MAX_NODES,
                       &spec->max_nodes, error);
}

/* A job gets the CPUs that it asks for, so the upper end of a range is never reached. */
static int read_cpu_range(const char *text, void *field, const struct option_parser *parser,
                          struct error *error)
{
    size_t length = strcspn(text, "-");
    uint32_t *least = field, most;
    if (read_count(arena_strndup(parser->arena, text, length), least, parser, error) < 0)
        return -1;
    return text[length] ? text_to_u32(text + length + 1, *least, UINT32_MAX, &most, error) : 0;
}

static int read_switches(const char *text, void *field, const struct option_parser *parser,
                         struct error *error)
{
    struct job_change *change = parser->target;
    size_t length = strcspn(text, "@");
    if (text[length]) {
        TAKE_FIELD(change, switch_wait);
        if (duration_parse_seconds(text + length + 1, &change->spec.switch_wait, error) < 0)
            return -1;
    }
    return read_number(arena_strndup(parser->arena, text, length), field, parser, error);
}

static int read_gres(const char *text, void *field, const struct option_parser *parser,
                     struct error *error)
{
    struct gres_request *request = ARENA_NEW(parser->arena, struct gres_request, 1);
    struct gres_list list;
    if (gres_list_parse(text, NULL, parser->arena, &list, error) < 0)
        return -1;
    request->per_node = list.count ? text : NULL;
    *(const struct gres_request **)field = request;
    return 0;
}

static int read_nice(const char *text, void *field, const struct option_parser *parser,
                     struct error *error)
{
    int64_t nice = DEFAULT_NICE;
    if (text && text_to_i64(text, -MAX_NICE, MAX_NICE, &nice, error) < 0)
        return -1;
    *(int32_t *)field = (int32_t)nice;
    return 0;
}

static int read_priority(const char *text, void *field, const struct option_parser *parser,
                         struct error *error)
{
    return text_to_u32(text, 0, INFINITE32 - 1, field, error);
}

static int read_moment(const char *text, void *field, const struct option_parser *parser,
                       struct error *error)
{
    return timestamp_parse(text, timestamp_now(), TIMESTAMP_FUTURE, field, error);
}

static int read_minutes(const char *text, void *field, const struct option_parser *parser,
                        struct error *error)
{
    return duration_parse_minutes(text, field, error);
}

static int read_mail_types(const char *text, void *field, const struct option_parser *parser,
                           struct error *error)
{
    return mail_types_parse(text, field, error);
}

static int read_throttle(const char *text, void *field, const struct option_parser *parser,
                         struct error *error)
{
    struct job_change *change = parser->target;
    change->request.has_throttle = true;
    return read_number(text, field, parser, error);
}

/* A new limit, or with a sign a change to the present one. */
static int read_time_limit(const char *text, void *field, const struct option_parser *parser,
                           struct error *error)
{
    struct job_change *change = parser->target;
    int sign = *text == '+' ? 1 : *text == '-' ? -1 : 0;
    uint32_t minutes;
    if (duration_parse_minutes(text + (sign != 0), &minutes, error) < 0)
        return -1;
    if (sign && minutes > INT32_MAX)
        return fail(error, ERROR_CODE_INVALID, "a limit cannot be changed by %s", text);
    change->request.time_change = sign ? sign * (int32_t)minutes : 0;
    change->takes_field[WIRE_TAG(job_spec, time_limit)] = !sign;
    change->spec.time_limit = sign ? 0 : minutes ? minutes : INFINITE32;
    return 0;
}

#define INTO(reader, field) .read = (reader), .offset = offsetof(struct job_change, field)

static const struct job_key {
    struct keyword keyword;
    option_reader *read;
    size_t offset;
    bool value_optional, takes_sign;
} job_keys[] = {
    { { "JobId", 3 }, INTO(read_ids, filter) },
    { { "UserID", 3 }, INTO(read_owner, owner) },
    { { "Account", 1 }, INTO(read_lower_case, spec.account) },
    { { "AdminComment", 2 }, INTO(read_text, request.admin_comment) },
    { { "ArrayTaskThrottle", 2 }, INTO(read_throttle, request.array_throttle) },
    { { "Clusters", 8 }, INTO(read_text_or_none, spec.clusters) },
    { { "ClusterFeatures", 8 }, INTO(read_text_or_none, spec.cluster_features) },
    { { "Comment", 3 }, INTO(read_text_or_none, spec.comment) },
    { { "Contiguous", 3 }, INTO(read_yes_or_no, spec.contiguous) },
    { { "CPUsPerTask", 4 }, INTO(read_count, spec.cpus_per_task) },
    { { "CPUs/Task", 5 }, INTO(read_count, spec.cpus_per_task) },
    { { "Deadline", 3 }, INTO(read_moment, spec.deadline) },
    { { "Dependency", 3 }, INTO(read_text_or_none, spec.dependency) },
    { { "EligibleTime", 2 }, INTO(read_moment, spec.begin) },
    { { "EndTime", 2 }, INTO(read_moment, request.end_time) },
    { { "ExcNodeList", 3 }, INTO(read_text_or_none, spec.excluded_nodes) },
    { { "Extra", 3 }, INTO(read_text_or_none, spec.extra) },
    { { "Features", 1 }, INTO(read_text_or_none, spec.features) },
    { { "Gres", 2 }, INTO(read_gres, spec.gres) },
    { { "JobName", 4 }, INTO(read_text, spec.name) },
    { { "Licenses", 1 }, INTO(read_text_or_none, spec.licenses) },
    { { "MailType", 5 }, INTO(read_mail_types, spec.mail_types) },
    { { "MailUser", 5 }, INTO(read_text_or_none, spec.mail_user) },
    { { "MinCPUsNode", 4 }, INTO(read_count, spec.min_cpus) },
    { { "MinMemoryCPU", 10 }, INTO(read_memory, spec.memory_per_cpu) },
    { { "MinMemoryNode", 10 }, INTO(read_memory, spec.memory_per_node) },
    { { "MinTmpDiskNode", 4 }, INTO(read_size, spec.tmp_disk) },
    { { "Name", 2 }, INTO(read_text, spec.name) },
    { { "Nice", 2 }, INTO(read_nice, spec.nice), .value_optional = true },
    { { "NodeList", 5 }, INTO(read_text, request.keep_nodes) },
    { { "NumCPUs", 4 }, INTO(read_cpu_range, request.cpus) },
    { { "NumNodes", 4 }, INTO(read_node_range, spec.min_nodes) },
    { { "NumTasks", 4 }, INTO(read_count, spec.tasks) },
    { { "OverSubscribe", 2 }, INTO(read_sharing, spec.sharing) },
    { { "Partition", 2 }, INTO(read_text_or_none, spec.partition) },
    { { "Prefer", 3 }, INTO(read_text_or_none, spec.preferred) },
    { { "Priority", 3 }, INTO(read_priority, spec.priority) },
    { { "SiteFactor", 5 }, INTO(read_nice, spec.site_factor) },
    { { "QOS", 1 }, INTO(read_lower_case, spec.qos) },
    { { "ReqCores", 4 }, INTO(read_number, spec.cores_per_socket) },
    { { "ReqNodeList", 8 }, INTO(read_text_or_none, spec.required_nodes) },
    { { "ReqNodes", 8 }, INTO(read_node_range, spec.min_nodes) },
    { { "ReqProcs", 4 }, INTO(read_count, spec.tasks) },
    { { "ReqSockets", 4 }, INTO(read_number, spec.sockets_per_node) },
    { { "ReqThreads", 4 }, INTO(read_number, spec.threads_per_core) },
    { { "Requeue", 4 }, INTO(read_choice, spec.requeue) },
    { { "ResetAccrueTime", 5 }, INTO(read_flag, request.restart_age), .value_optional = true },
    { { "Shared", 2 }, INTO(read_sharing, spec.sharing) },
    { { "StartTime", 3 }, INTO(read_moment, spec.begin) },
    { { "ReservationName", 4 }, INTO(read_text_or_none, spec.reservation) },
    { { "StdErr", 4 }, INTO(read_text_or_none, spec.error) },
    { { "StdIn", 4 }, INTO(read_text_or_none, spec.input) },
    { { "StdOut", 4 }, INTO(read_text_or_none, spec.output) },
    { { "Switches", 2 }, INTO(read_switches, spec.switches) },
    { { "TasksPerNode", 2 }, INTO(read_number, spec.tasks_per_node) },
    { { "TimeLimit", 4 }, INTO(read_time_limit, spec.time_limit), .takes_sign = true },
    { { "TimeMin", 5 }, INTO(read_minutes, spec.time_min) },
    { { "TresPerNode", 11 }, INTO(read_gres, spec.gres) },
    { { "wait-for-switch", 2 }, INTO(read_number, spec.switch_wait) },
    { { "WCKey", 2 }, INTO(read_text_or_none, spec.wckey) },
    { { "WorkDir", 2 }, INTO(read_folder, spec.work_dir) },
};

static const struct keyword job_keys_not_yet[] = {
    { "BurstBuffer", 1 }, { "CoreSpec", 4 },   { "DelayBoot", 3 },
    { "Reboot", 3 },      { "ThreadSpec", 2 }, { "TresPerTask", 2 },
};

static int apply_key(struct job_change *change, const struct job_key *key, const char *value,
                     struct arena *arena, struct error *error)
{
    size_t in_spec = key->offset - offsetof(struct job_change, spec);
    if (in_spec < sizeof change->spec)
        change->takes_field[wire_field_at(&job_spec_type, in_spec)->tag] = true;
    struct option_parser parser = { .target = change, .arena = arena };
    if (key->read(value, (char *)change + key->offset, &parser, error) < 0)
        return fail_within(error, "Invalid %s value", key->keyword.name);
    return 0;
}

/* Reads KEY=value, or KEY and then its value. */
static int read_job_key(struct job_change *change, struct words *words, struct arena *arena,
                        struct error *error)
{
    const char *word = words_take(words);
    struct assignment given = assignment_of(word, arena);
    const struct job_key *key = KEYWORD_FIND(job_keys, given.key);
    const struct keyword *lacking = KEYWORD_FIND(job_keys_not_yet, given.key);
    if (!key && lacking)
        return fail_not_yet(error, "key", lacking->name);
    if (!key)
        return fail(error, ERROR_CODE_INVALID,
                    "Update of this parameter is not supported: %s; see scontrol --help", word);
    if (given.sign && !key->takes_sign)
        return fail(error, ERROR_CODE_INVALID, "%s takes =, not += or -=", key->keyword.name);
    if (given.sign)
        given.value = arena_printf(arena, "%c%s", given.sign > 0 ? '+' : '-', given.value);
    if (!given.value && words->count > 0 && !strchr(words->items[0], '='))
        given.value = words_take(words);
    if (!given.value && !key->value_optional)
        return fail_no_value(error, key->keyword.name);
    return apply_key(change, key, given.value, arena, error);
}

/* Without ids, a name chooses the jobs rather than renames them. */
static int choose_by_name(struct job_change *change, struct error *error)
{
    if (!change->spec.name)
        return fail(error, ERROR_CODE_INVALID,
                    "No job ID specified; give JobId=ID or JobName=NAME");
    change->filter.names = &change->spec.name;
    change->filter.names_count = 1;
    change->takes_field[WIRE_TAG(job_spec, name)] = false;
    return 0;
}

int update_jobs(struct scontrol *self, struct words words, struct error *error)
{
    struct job_change change = { 0 };
    while (words.count > 0)
        if (read_job_key(&change, &words, self->arena, error) < 0)
            return -1;
    if (change.filter.jobs_count == 0 && choose_by_name(&change, error) < 0)
        return -1;

    uint32_t tags[MAX_SPEC_TAG + 1];
    struct job_update request = change.request;
    if (clusters_match_users(self->client, &change.filter, self->arena, error) < 0)
        return -1;
    request.filter = &change.filter;
    request.spec = &change.spec;
    request.spec_fields = tags;
    for (uint32_t tag = 0; tag <= MAX_SPEC_TAG; tag++)
        if (change.takes_field[tag])
            tags[request.spec_fields_count++] = tag;
    if (!request.spec_fields_count && !request.time_change && !request.admin_comment &&
        !request.has_throttle && !request.keep_nodes && !request.end_time && !request.cpus &&
        !request.restart_age)
        return fail(error, ERROR_CODE_INVALID,
                    "No changes specified; add one such as TimeLimit=30");
    int status = ask_job_change(self, &job_update_type, &request, error);
    bool resizes = request.keep_nodes || change.takes_field[WIRE_TAG(job_spec, min_nodes)];
    return status == 0 && resizes ? write_resize_scripts(self, &change.filter, error) : status;
}

int update_steps(struct scontrol *self, struct words words, struct error *error)
{
    struct job_change change = { 0 };
    while (words.count > 0) {
        struct words rest = words;
        struct assignment given = words_take_assignment(&rest, self->arena);
        if (keyword_matches(&(struct keyword){ "TimeLimit", 2 }, given.key)) {
            if (read_job_key(&change, &words, self->arena, error) < 0)
                return -1;
            continue;
        }
        if (!keyword_matches(&(struct keyword){ "StepId", 4 }, given.key))
            return fail(error, ERROR_CODE_INVALID,
                        "Update of this parameter is not supported: %s; a step has only TimeLimit",
                        given.key);
        if (filter_choose_ids(&change.filter, given.value ? given.value : "", self->arena, error) <
            0)
            return -1;
        words = rest;
    }
    struct step_update request = { .filter = &change.filter,
                                   .time_limit = change.spec.time_limit,
                                   .time_change = change.request.time_change };
    if (!request.time_limit && !request.time_change)
        return fail(error, ERROR_CODE_INVALID, "No changes specified; add TimeLimit=TIME");
    return ask_job_change(self, &step_update_type, &request, error);
}

void print_job_keys(void)
{
    enum { KEYS_PER_LINE = 4 };
    for (size_t i = 0; i < COUNT_OF(job_keys); i++) {
        bool ends_line = (i + 1) % KEYS_PER_LINE == 0 || i + 1 == COUNT_OF(job_keys);
        printf(ends_line ? "  %s\n" : "  %-17s", job_keys[i].keyword.name);
    }
}
