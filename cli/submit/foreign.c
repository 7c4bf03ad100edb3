#include "cli/submit/foreign.h"

#include "schemas/base/text.h"

#include <ctype.h>
#include <inttypes.h>

struct translation {
    struct arena *arena;
    struct buffer *untranslated;
    const char **words;
    size_t count;
};

/* Returns whether it understood the value. `option` is sbatch's, from the row. */
typedef bool translator(struct translation *out, const char *option, const char *value);

struct foreign_option {
    const char *name, *option;
    translator *translate;
    bool is_flag;
};

static bool as_is(struct translation *out, const char *option, const char *value)
{
    APPEND(out->words, out->count,
           arena_printf(out->arena, "--%s%s%s", option, value ? "=" : "", value ? value : ""));
    return true;
}

static bool as_number(struct translation *out, const char *option, uint64_t number)
{
    return as_is(out, option, arena_printf(out->arena, "%" PRIu64, number));
}

static bool scan_whole(const char *text, uint64_t *number)
{
    return text && text_scan_u64(&text, number) && !*text && *number <= UINT32_MAX;
}

/* PBS may put a host before a path. */
static bool as_path(struct translation *out, const char *option, const char *value)
{
    size_t host = strcspn(value, ":/");
    return as_is(out, option, value[host] == ':' ? value + host + 1 : value);
}

/* Bytes, unless kb, mb, gb or tb follows. */
static bool as_pbs_size(struct translation *out, const char *option, const char *value)
{
    static const char units[] = "bkmgt";
    uint64_t size;
    if (!text_scan_u64(&value, &size))
        return false;
    const char *unit = strchr(units, *value ? tolower((unsigned char)*value++) : 'b');
    if (!unit || (*value && !text_equal_nocase(value, "b")))
        return false;
    uint64_t kibibytes = size / 1024 + (size % 1024 != 0);
    return as_is(out, option,
                 arena_printf(out->arena, "%" PRIu64 "%c", unit == units ? kibibytes : size,
                              unit == units ? 'k' : *unit));
}

/* [[HOURS:]MINUTES:]SECONDS, where sbatch takes a bare number for minutes. */
static bool as_pbs_time(struct translation *out, const char *option, const char *value)
{
    return as_is(out, option, strchr(value, ':') ? value : arena_printf(out->arena, "0:%s", value));
}

/* [HOURS:]MINUTES. */
static bool as_lsf_time(struct translation *out, const char *option, const char *value)
{
    return as_is(out, option,
                 strchr(value, ':') ? arena_printf(out->arena, "%s:00", value) : value);
}

/* [[[[CC]YY]MM]DD]hhmm[.SS], of which the forms with no date or a whole one are taken. */
static bool as_pbs_moment(struct translation *out, const char *option, const char *value)
{
    size_t digits = strspn(value, "0123456789");
    if ((digits != 4 && digits != 10 && digits != 12) || (value[digits] && value[digits] != '.'))
        return false;
    const char *clock = value + digits - 4, *date = "";
    if (digits > 4)
        date = arena_printf(out->arena, "%.2s%.2s-%.2s-%.2sT", digits == 12 ? value : "20",
                            clock - 6, clock - 4, clock - 2);
    return as_is(out, option,
                 arena_printf(out->arena, "%s%.2s:%.2s:%s", date, clock, clock + 2,
                              value[digits] ? value + digits + 1 : "00"));
}

static bool as_mail_events(struct translation *out, const char *option, const char *value)
{
    if (text_equal(value, "n"))
        return as_is(out, option, "NONE");
    SCOPED_BUFFER(types);
    for (; *value && strchr("abe", *value); value++)
        buffer_add_text(&types, *value == 'a' ? ",FAIL" : *value == 'b' ? ",BEGIN" : ",END");
    return !*value && types.size && as_is(out, option, buffer_text(&types) + 1);
}

static bool as_requeue(struct translation *out, const char *option, const char *value)
{
    return (text_equal(value, "y") && as_is(out, "requeue", NULL)) ||
           (text_equal(value, "n") && as_is(out, "no-requeue", NULL));
}

/* Errors go with the output unless -e parts them. */
static bool as_joined(struct translation *out, const char *option, const char *value)
{
    return text_equal(value, "oe");
}

static bool as_more_variables(struct translation *out, const char *option, const char *value)
{
    return as_is(out, option,
                 arena_printf(out->arena, "ALL%s%s", value ? "," : "", value ? value : ""));
}

static bool as_attribute(struct translation *out, const char *option, const char *value)
{
    return text_after(value, "depend=") && as_is(out, option, text_after(value, "depend="));
}

/* N:ppn=M of Torque, or N:ncpus=C:mpiprocs=M:mem=S of PBS Pro. */
static bool as_chunks(struct translation *out, const char *option, const char *value)
{
    size_t count;
    const char **items = text_split(out->arena, value, ':', &count);
    uint64_t nodes, cpus = 0, tasks = 0;
    if (!count || !scan_whole(items[0], &nodes))
        return false;
    as_number(out, option, nodes);
    for (size_t i = 1; i < count; i++) {
        const char *memory = text_after(items[i], "mem="), *gpus = text_after(items[i], "gpus=");
        gpus = gpus ? gpus : text_after(items[i], "ngpus=");
        if (!scan_whole(text_after(items[i], "ppn="), &tasks) &&
            !scan_whole(text_after(items[i], "mpiprocs="), &tasks) &&
            !scan_whole(text_after(items[i], "ncpus="), &cpus) &&
            !(memory && as_pbs_size(out, "mem", memory)) &&
            !(gpus && as_is(out, "gpus-per-node", gpus)))
            buffer_printf(out->untranslated, " %s", items[i]);
    }
    if (tasks)
        as_number(out, "ntasks-per-node", tasks);
    if (cpus)
        as_number(out, "mincpus", cpus);
    if (tasks && cpus > tasks && cpus % tasks == 0)
        as_number(out, "cpus-per-task", cpus / tasks);
    return true;
}

static bool as_resources(struct translation *out, const char *option, const char *value)
{
    static const struct foreign_option resources[] = {
        { "walltime=", "time", .translate = as_pbs_time },
        { "nodes=", "nodes", .translate = as_chunks },
        { "select=", "nodes", .translate = as_chunks },
        { "ncpus=", "mincpus", .translate = as_is },
        { "procs=", "ntasks", .translate = as_is },
        { "mpiprocs=", "ntasks-per-node", .translate = as_is },
        { "mem=", "mem", .translate = as_pbs_size },
        { "pmem=", "mem-per-cpu", .translate = as_pbs_size },
        { "file=", "tmp", .translate = as_pbs_size },
        { "nice=", "nice", .translate = as_is },
        { "mppwidth=", "ntasks", .translate = as_is },
        { "mppnppn=", "ntasks-per-node", .translate = as_is },
        { "mppdepth=", "cpus-per-task", .translate = as_is },
    };
    size_t count;
    const char **items = text_split(out->arena, value, ',', &count);
    for (size_t i = 0; i < count; i++) {
        const struct foreign_option *row = resources, *end = resources + COUNT_OF(resources);
        while (row < end && !text_after(items[i], row->name))
            row++;
        if (row == end || !row->translate(out, row->option, text_after(items[i], row->name)))
            buffer_printf(out->untranslated, " -l %s", items[i]);
    }
    return true;
}

/* NAME or NAME[INDICES]. */
static bool as_lsf_name(struct translation *out, const char *option, const char *value)
{
    size_t length = strcspn(value, "[");
    const char *end = strchr(value + length, ']');
    if (!end)
        return as_is(out, option, value);
    as_is(out, option, arena_strndup(out->arena, value, length));
    int indices = (int)(end - value - (ptrdiff_t)length - 1);
    return as_is(out, "array",
                 arena_printf(out->arena, "%.*s%s", indices, value + length + 1, end + 1));
}

/* MIN[,MAX], of which the larger counts, as in Slurm. */
static bool as_lsf_tasks(struct translation *out, const char *option, const char *value)
{
    return as_is(out, option, strchr(value, ',') ? strchr(value, ',') + 1 : value);
}

/* LSF's %J is the job and its %I the index. */
static bool as_lsf_path(struct translation *out, const char *option, const char *value)
{
    char *path = arena_strdup(out->arena, value);
    bool in_array = strstr(path, "%I");
    for (char *at = path; (at = strchr(at, '%')) && at[1]; at += 2)
        if (at[1] == 'I' || at[1] == 'J')
            at[1] = (char)(at[1] == 'I' ? 'a' : in_array ? 'A' : 'j');
    return as_is(out, option, path);
}

static const struct foreign_option pbs_options[] = {
    { "-a", "begin", .translate = as_pbs_moment },
    { "-A", "account", .translate = as_is },
    { "-e", "error", .translate = as_path },
    { "-h", "hold", as_is, .is_flag = true },
    { "-j", NULL, .translate = as_joined },
    { "-J", "array", .translate = as_is },
    { "-l", NULL, .translate = as_resources },
    { "-m", "mail-type", .translate = as_mail_events },
    { "-M", "mail-user", .translate = as_is },
    { "-N", "job-name", .translate = as_is },
    { "-o", "output", .translate = as_path },
    { "-q", "partition", .translate = as_is },
    { "-r", NULL, .translate = as_requeue },
    { "-t", "array", .translate = as_is },
    { "-v", "export", .translate = as_more_variables },
    { "-V", "export", as_more_variables, .is_flag = true },
    { "-W", "dependency", .translate = as_attribute },
    { 0 },
};

static const struct foreign_option lsf_options[] = {
    { "-cwd", "chdir", .translate = as_is },
    { "-e", "error", .translate = as_lsf_path },
    { "-H", "hold", as_is, .is_flag = true },
    { "-J", "job-name", .translate = as_lsf_name },
    { "-m", "nodelist", .translate = as_is },
    { "-M", "mem-per-cpu", .translate = as_is },
    { "-n", "ntasks", .translate = as_lsf_tasks },
    { "-o", "output", .translate = as_lsf_path },
    { "-P", "account", .translate = as_is },
    { "-q", "partition", .translate = as_is },
    { "-W", "time", .translate = as_lsf_time },
    { "-x", "exclusive", as_is, .is_flag = true },
    { 0 },
};

struct word_list foreign_translate(bool is_pbs, struct word_list words, struct arena *arena,
                                   struct buffer *untranslated)
{
    struct translation out = { .arena = arena, .untranslated = untranslated };
    APPEND(out.words, out.count, "sbatch");
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.words[i], *value = NULL;
        /* Only PBS lets a value follow its letter without a space. */
        const struct foreign_option *row = is_pbs ? pbs_options : lsf_options;
        while (row->name && !text_equal(word, row->name) &&
               !(is_pbs && !row->is_flag && text_after(word, row->name)))
            row++;
        if (row->name && !row->is_flag)
            value = text_equal(word, row->name) ? words.words[++i] : text_after(word, row->name);
        if (!row->name || (!row->is_flag && !value))
            buffer_printf(untranslated, " %s", word);
        else if (!row->translate(&out, row->option, value))
            buffer_printf(untranslated, " %s %s", row->name, value);
    }
    struct word_list list = { ARENA_NEW(arena, const char *, out.count + 1), out.count };
    memcpy((void *)list.words, (const void *)out.words, out.count * sizeof *out.words);
    free((void *)out.words);
    return list;
}
