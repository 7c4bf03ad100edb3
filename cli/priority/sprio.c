/* sprio: how the priorities of the waiting jobs come about. */
#include "cli/command/clusters.h"
#include "cli/command/commands.h"
#include "cli/command/report.h"
#include "cli/priority/reals.h"
#include "cli/status/copies.h"
#include "cli/status/listing.h"
#include "schemas/base/text.h"

#include <stdio.h>

/* Without a job, the row shows the weights. */
struct factor_row {
    const struct job_factors *job;
    const struct weights_list *settings;
    const struct source *source;
};

#define JOB(member) FIELD_OF(factor_row, job, job_factors, member)
#define FORMULA(name) DEFINE_FORMULA(name, struct factor_row, NULL)
#define OF_JOBS ONLY_WITH(factor_row, job)

static struct cell factor_cell(const struct factor_row *row, size_t offset, bool is_weighted,
                               struct buffer *scratch)
{
    double weight = *(const double *)((const char *)row->settings->weights + offset);
    if (!row->job)
        return real_cell(weight, 0, scratch);
    const char *factors = (const char *)row->job->factors;
    double factor = factors ? *(const double *)(factors + offset) : 0;
    return is_weighted ? real_cell(weight * factor, 0, scratch) : real_cell(factor, 7, scratch);
}

#define FACTOR(member)                                                             \
    FORMULA(plain_##member)                                                        \
    {                                                                              \
        return factor_cell(row, offsetof(struct factors, member), false, scratch); \
    }                                                                              \
    FORMULA(weighted_##member)                                                     \
    {                                                                              \
        return factor_cell(row, offsetof(struct factors, member), true, scratch);  \
    }

FACTOR(age)
FACTOR(association)
FACTOR(fair_share)
FACTOR(size)
FACTOR(partition)
FACTOR(qos)

/* It sorts by the sum. */
static struct cell tres_cell(const struct factor_row *row, bool is_weighted, struct buffer *scratch)
{
    const struct factors *weights = row->settings->weights, *factors = row->job->factors;
    size_t count = factors && factors->tres_count == weights->tres_count ? weights->tres_count : 0;
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        double factor = factors->tres[i].value, weighted = factor * weights->tres[i].value;
        if (factor != 0)
            tres_real_add(scratch, factors->tres[i].tres, is_weighted ? weighted : factor,
                          is_weighted ? 0 : 2);
        sum += weighted;
    }
    SCOPED_BUFFER(unused);
    return spelled_cell(real_cell(sum, 0, &unused).number, buffer_text(scratch));
}

FORMULA(plain_tres)
{
    return tres_cell(row, false, scratch);
}

FORMULA(weighted_tres)
{
    return row->job
               ? tres_cell(row, true, scratch)
               : spelled_cell(0, row->settings->tres_weights ? row->settings->tres_weights : "");
}

FORMULA(job_id)
{
    return row->job ? number_cell(row->job->job_id) : text_cell("Weights");
}

FORMULA(priority_fraction)
{
    return real_cell(row->job->priority / (double)UINT32_MAX, 14, scratch);
}

FORMULA(site)
{
    return number_cell(row->job ? row->job->site : 1);
}

FORMULA(cluster)
{
    return text_cell(row->settings->cluster);
}

// clang-format off
static const struct column columns[] = {
    { 'i', NULL, "JOBID", &cell_number, BY(job_id), NULL, "job_id", "the job's id" },
    { 'r', NULL, "PARTITION", &cell_text, FROM(JOB(partition)), NULL, "partition", "the partition that the line is about" },
    { 'u', NULL, "USER", &cell_text, FROM(JOB(user)), NULL, "user_name", "its owner" },
    { 'o', NULL, "ACCOUNT", &cell_text, FROM(JOB(account)), NULL, "account", "its account" },
    { 'n', NULL, "QOSNAME", &cell_text, FROM(JOB(qos)), NULL, "qos", "its QOS" },
    { 'c', NULL, "CLUSTER", &cell_text, BY(cluster), NULL, "cluster", "its cluster", OF_JOBS },
    { 'Y', NULL, "PRIORITY", &cell_number, FROM(JOB(priority)), NULL, "priority", "its priority", OF_JOBS },
    { 'y', NULL, "PRIORITY", &cell_real, BY(priority_fraction), NULL, NULL, "its priority, from 0 to 1", OF_JOBS },
    { 'S', NULL, "SITE", &cell_number, BY(site), NULL, "site", "what the site adds" },
    { 'A', NULL, "AGE", &cell_real, BY(weighted_age), NULL, "weighted.age", "what its wait adds" },
    { 'a', NULL, "AGE", &cell_real, BY(plain_age), NULL, "normalized.age", "that, without its weight" },
    { 'B', NULL, "ASSOC", &cell_real, BY(weighted_association), NULL, "weighted.association", "what its association's priority adds" },
    { 'b', NULL, "ASSOC", &cell_real, BY(plain_association), NULL, "normalized.association", "that, without its weight" },
    { 'F', NULL, "FAIRSHARE", &cell_real, BY(weighted_fair_share), NULL, "weighted.fairshare", "what fair share adds" },
    { 'f', NULL, "FAIRSHARE", &cell_real, BY(plain_fair_share), NULL, "normalized.fairshare", "that, without its weight" },
    { 'J', NULL, "JOBSIZE", &cell_real, BY(weighted_size), NULL, "weighted.job_size", "what its size adds" },
    { 'j', NULL, "JOBSIZE", &cell_real, BY(plain_size), NULL, "normalized.job_size", "that, without its weight" },
    { 'P', NULL, "PARTITION", &cell_real, BY(weighted_partition), NULL, "weighted.partition", "what the partition adds" },
    { 'p', NULL, "PARTITION", &cell_real, BY(plain_partition), NULL, "normalized.partition", "that, without its weight" },
    { 'Q', NULL, "QOS", &cell_real, BY(weighted_qos), NULL, "weighted.qos", "what its QOS adds" },
    { 'q', NULL, "QOS", &cell_real, BY(plain_qos), NULL, "normalized.qos", "that, without its weight" },
    { 'T', NULL, "TRES", &cell_number, BY(weighted_tres), NULL, NULL, "what each TRES adds" },
    { 't', NULL, "TRES", &cell_number, BY(plain_tres), NULL, NULL, "those, without their weights", OF_JOBS },
    { 'N', NULL, "NICE", &cell_number, FROM(JOB(nice)), NULL, "nice", "what is taken off", OF_JOBS },
};
// clang-format on

static const struct column_table table = { columns, COUNT_OF(columns), "job" };

/* Without factors, the weights. */
static json_t *tres_json(const struct factors *factors, const struct factors *weights)
{
    const struct factors *named = factors ? factors : weights;
    json_t *list = json_array();
    for (size_t i = 0; i < named->tres_count; i++) {
        double weight = weights && i < weights->tres_count ? weights->tres[i].value : 1;
        json_array_append_new(list,
                              json_pack("{so sf}", "name", json_text(named->tres[i].tres), "value",
                                        weight * (factors ? factors->tres[i].value : 1)));
    }
    return list;
}

static json_t *job_factors_json(const void *given)
{
    const struct factor_row *row = given;
    const struct factors *factors = row->job->factors ? row->job->factors : &(struct factors){ 0 };
    json_t *object = columns_json_with_nulls(&table, row);
    json_object_set_new(object, "nice", json_integer(row->job->nice));
    json_object_set_new(object, "priority", json_integer(row->job->priority));
    json_set_at_path(object, "weighted.tres", tres_json(factors, row->settings->weights));
    json_set_at_path(object, "normalized.tres", tres_json(factors, NULL));
    return object;
}

static json_t *weights_json(const void *given)
{
    const struct factor_row *row = given;
    json_t *all = columns_json(&table, row),
           *object = json_incref(json_object_get(all, "weighted"));
    json_decref(all);
    json_object_set_new(object, "tres", tres_json(NULL, row->settings->weights));
    json_object_set_new(object, "cluster", json_text(row->settings->cluster));
    return object;
}

struct sprio {
    struct listing_options listing;
    struct chosen_jobs jobs;
    struct id_list users;
    struct word_list partitions;
    bool normalized, weights;

    struct client *client;
    struct factor_row *rows;
    size_t count;
};

#define INTO(reader, member) .read = (reader), .offset = offsetof(struct sprio, member)

// clang-format off
static const struct option_row options[] = {
    CLUSTERS_OPTION(offsetof(struct sprio, listing.clusters)),
    FEDERATION_OPTION("SPRIO", offsetof(struct sprio, listing.breadth)),
    { "format", 'o', .argument = "FORMAT", "SPRIO_FORMAT", INTO(read_letter_format, listing.format), "fields by letter, each as %[.][WIDTH]LETTER" },
    { "helpformat", INTO(read_flag, listing.help_format), "list the fields" },
    { "jobs", 'j', true, .argument = "IDS", INTO(read_jobs, jobs), "only these jobs" },
    NOTATION_OPTIONS(offsetof(struct sprio, listing.notation)),
    LOCAL_OPTION("SPRIO", offsetof(struct sprio, listing.breadth)),
    { "long", 'l', INTO(read_flag, listing.is_long), "owners, nice, and the factors that have no weight too" },
    { "noheader", 'h', INTO(read_flag, listing.no_header), "no headings" },
    { "norm", 'n', INTO(read_flag, normalized), "the factors without their weights" },
    { "partitions", 'p', .argument = "LIST", INTO(read_words, partitions), "only in these partitions" },
    SIBLING_OPTION("SPRIO", offsetof(struct sprio, listing.breadth)),
    { "sort", 'S', .argument = "KEYS", INTO(read_text, listing.sort), "order by these fields; - reverses one (u,-Y)" },
    { "users", 'u', .argument = "LIST", INTO(read_users, users), "only the jobs of these users" },
    { "verbose", 'v', INTO(read_counter, listing.verbose), "tell what was asked of the controller" },
    { "weights", 'w', INTO(read_flag, weights), "the weights, and no jobs" },
};
// clang-format on

static void print_fields(void)
{
    columns_print_help(&table);
}

static const struct option_table option_table = {
    .rows = options,
    .count = COUNT_OF(options),
    .usage = "[OPTION]...\nShow how the priorities of the waiting jobs come about.",
    .print_more = print_fields,
};

static void add_default_format(const struct sprio *self, const struct canvass *canvass,
                               struct buffer *out)
{
    struct factors sum = { 0 }, *weights = &sum;
    FOR_EACH_SOURCE (source, canvass) {
        const struct weights_list *settings = source->found;
        if (source->has_failed)
            continue;
        sum.age += settings->weights->age;
        sum.association += settings->weights->association;
        sum.fair_share += settings->weights->fair_share;
        sum.size += settings->weights->size;
        sum.partition += settings->weights->partition;
        sum.qos += settings->weights->qos;
        sum.tres_count += settings->weights->tres_count;
    }
    bool all = self->listing.is_long;
    const struct {
        const char *weighted, *normalized;
        bool is_shown;
    } fields[] = {
        { "%.15i %9r", "%.15i %9r", true },
        { " %.8c", " %.8c",
          self->listing.breadth.sibling || (canvass->count > 1 && !canvass->federation) },
        { " %.8u", " %.8u", all || self->users.count },
        { " %.10Y %.10S", " %10y", true },
        { " %.10A", " %10a", all || weights->age != 0 },
        { " %.10B", " %10b", all || weights->association != 0 },
        { " %.10F", " %10f", all || weights->fair_share != 0 },
        { " %.10J", " %10j", all || weights->size != 0 },
        { " %.10P", " %10p", all || weights->partition != 0 },
        { " %.10Q", " %10q", all || weights->qos != 0 },
        { " %.11N", "", all },
        { " %.20T", " %20t", all || weights->tres_count },
    };
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (fields[i].is_shown)
            buffer_add_text(out, self->normalized ? fields[i].normalized : fields[i].weighted);
}

static void add_rows(struct sprio *self, const struct source *source, const struct job_page *page)
{
    for (size_t i = 0; i < page->factors_count; i++) {
        bool is_chosen = self->partitions.count == 0;
        for (size_t k = 0; k < self->partitions.count; k++)
            is_chosen |= text_equal(self->partitions.words[k], page->factors[i].partition);
        if (is_chosen)
            APPEND(self->rows, self->count,
                   (struct factor_row){ &page->factors[i], source->found, source });
    }
    if (self->listing.verbose)
        report_note("received a page of %zu lines", page->factors_count);
}

static int read_rows(struct source *source, void *context, struct error *error)
{
    struct sprio *self = context;
    const struct weights_list *settings = client_call(
        source->client, &weights_query_type, &(struct weights_query){ 0 }, &source->arena, error);
    if (!settings)
        return -1;
    if (!settings->weights)
        return fail(
            error, ERROR_CODE_UNSUPPORTED,
            "You are not running a supported priority plugin: only "
            "PriorityType=priority/multifactor has factors; squeue -o %%Q shows priorities");
    source->found = (void *)settings;
    if (self->weights) {
        APPEND(self->rows, self->count, (struct factor_row){ NULL, settings, source });
        return 0;
    }
    const struct job_filter filter = {
        LIST_FIELD(jobs, self->jobs.list.refs, self->jobs.list.count),
        LIST_FIELD(uids, self->users.ids, self->users.count),
        WORDS_FIELD(partitions, self->partitions),
    };
    struct job_query query = { .filter = source_filter(source, &filter, error),
                               .hidden = true,
                               .factors = true };
    if (!query.filter)
        return -1;
    do {
        const struct job_page *page =
            client_call(source->client, &job_query_type, &query, &source->arena, error);
        if (!page)
            return error->code == ERROR_CODE_JOB_ID ? 0 : -1;
        add_rows(self, source, page);
        query.after = page->next;
    } while (query.after);
    return 0;
}

/* Puts the clusters in order, and in a merged view keeps one for each job, and this one's weights.
 */
static void choose_rows(struct sprio *self, const struct canvass *canvass)
{
    SCOPED_COPIES(copies);
    struct factor_row *all = self->rows, *end = all ? all + self->count : NULL;
    for (const struct factor_row *row = all; canvass_merges(canvass) && row != end; row++)
        if (!row->source->has_failed && row->job)
            copies_consider(&copies, &(struct job){ .id = row->job->job_id }, row->source);
    self->rows = NULL;
    self->count = 0;
    FOR_EACH_SOURCE (source, canvass)
        for (const struct factor_row *row = all; !source->has_failed && row != end; row++)
            if (row->source == source &&
                (row->job ? copies_choose(&copies, row->job->job_id, source)
                          : source->is_own || !canvass_merges(canvass)))
                APPEND(self->rows, self->count, *row);
    free(all);
}

static int show(struct sprio *self, struct arena *arena, struct error *error)
{
    self->client = client_new(NULL);
    SCOPED_CANVASS(canvass, self->client, self->listing.clusters, self->listing.breadth, read_rows,
                   .context = self);
    if (canvass_take(&canvass, error) < 0)
        return -1;
    SCOPED_BUFFER(format);
    SCOPED_LAYOUT(layout);
    struct sort_order order;
    add_default_format(self, &canvass, &format);
    if (listing_parse_format(&self->listing, buffer_text(&format), &table, &layout, arena, error) <
            0 ||
        sort_order_parse(&table, self->listing.sort ? self->listing.sort : "i", &order, error) < 0)
        return -1;
    choose_rows(self, &canvass);
    const struct weights_list *home = canvass_home(&canvass)->found;
    struct row_set rows = { self->rows, self->count, sizeof *self->rows };
    if (self->listing.notation)
        listing_print_document(&self->listing, self->weights ? "weights" : "jobs",
                               home ? home->cluster : NULL,
                               self->weights ? weights_json : job_factors_json, &order, rows);
    else if (self->jobs.list.count && !self->count)
        puts("Unable to find jobs matching user/id(s) specified");
    else
        listing_print(&self->listing, &layout, &order, rows);
    return canvass_report_failures(&canvass);
}

static void sprio_release(struct sprio *self)
{
    free(self->rows);
    client_destroy(&self->client);
}

int sprio_main(int argc, char **argv)
{
    SCOPED_ARENA(arena);
    OWNED(sprio_release) struct sprio self = { 0 };
    struct error error;
    struct option_parser parser = { .table = &option_table, .target = &self, .arena = &arena };
    int first = listing_read_options(&parser, &self.listing, argc, argv, &error);
    if (first < 0 || read_job_operands(&parser, &self.jobs, argv + first, &error) < 0)
        return report_failure(&error);
    if (self.listing.help_format) {
        print_fields();
        return 0;
    }
    int status = show(&self, &arena, &error);
    return status < 0 ? report_failure(&error) : status;
}
