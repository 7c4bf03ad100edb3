/* sinfo: partitions, and their nodes by state. */
#include "cli/command/commands.h"
#include "cli/command/report.h"
#include "cli/status/listing.h"
#include "cli/status/node_groups.h"
#include "cli/status/node_pages.h"
#include "cli/status/node_state.h"
#include "cli/status/reservations.h"
#include "schemas/base/text.h"

#include <stdio.h>

/* In these, a partition or node column that is 9 wide grows to fit the longest name. */
#define DEFAULT_FIELDS "%.5a %.10l %.6D %.6t %N"
#define LONG_FIELDS "%.5a %.10l %.10s %.4r %.8h %.10g %.6D %.11T %N"
#define SUMMARY_FORMAT "%9P %.5a %.10l %.16F %N"
#define NODE_FORMAT "%9N %.6D %.9P %6t"
#define LONG_NODE_FORMAT "%9N %.6D %.9P %.11T %4c %.8z %.6m %.8d %.6w %.8f %20E"
#define REASON_FORMAT "%20E %9u %19H %N"
#define LONG_REASON_FORMAT "%20E %12U %19H %6t %N"

struct sinfo {
    struct listing_options listing;
    struct word_list partitions, states;
    const char *nodes;
    bool all, dead, responding, reasons, summarize, reservations;
    struct grouping grouping;

    struct client *client;
    struct layout layout;
    struct sort_order order;
};

static int read_node_states(const char *text, void *field, const struct option_parser *parser,
                            struct error *error)
{
    const struct word_list *states = field;
    read_words(text, field, parser, error);
    for (size_t i = 0; i < states->count; i++)
        if (node_is_in_state(&(struct node){ 0 }, states->words[i], error) < 0)
            return -1;
    return 0;
}

/* No node can be in the state FUTURE, so a listing with those is the same as one without. */
static int read_future(const char *text, void *field, const struct option_parser *parser,
                       struct error *error)
{
    return 0;
}

#define INTO(reader, member) .read = (reader), .offset = offsetof(struct sinfo, member)

// clang-format off
static const struct option_row rows[] = {
    { "all", 'a', .variables = "SINFO_ALL", INTO(read_flag, all), "partitions that are hidden or closed to you too" },
    CLUSTERS_OPTION(offsetof(struct sinfo, listing.clusters)),
    { "dead", 'd', INTO(read_flag, dead), "only the nodes that do not respond" },
    { "exact", 'e', INTO(read_flag, grouping.exact), "a line for each kind of node, in place of 4+" },
    FEDERATION_OPTION("SINFO", offsetof(struct sinfo, listing.breadth)),
    { "format", 'o', .argument = "FORMAT", "SINFO_FORMAT", INTO(read_letter_format, listing.format), "fields by letter, each as %[.][WIDTH]LETTER; or %all" },
    { "Format", 'O', .argument = "LIST", INTO(read_named_format, listing.format), "fields by name, each as NAME[:[.][WIDTH][SUFFIX]]" },
    { "future", 'F', .variables = "SINFO_FUTURE", .read = read_future, .help = "FUTURE nodes too, if there are any" },
    { "helpformat", INTO(read_flag, listing.help_format), "list the fields" },
    { "helpFormat", INTO(read_flag, listing.help_format) },
    { "hide", INTO(read_flag_off, all), "no hidden partitions, as by default" },
    { "iterate", 'i', .argument = "SECONDS", INTO(read_count, listing.interval), "list again and again, this far apart" },
    { "json", 0, true, .argument = "SCHEMA", INTO(read_json, listing.notation), "all fields, as JSON" },
    { "list-reasons", 'R', INTO(read_flag, reasons), "why nodes are down or drained" },
    LOCAL_OPTION("SINFO", offsetof(struct sinfo, listing.breadth)),
    { "long", 'l', INTO(read_flag, listing.is_long), "more fields" },
    { "noconvert", INTO(read_flag, listing.units.no_convert), "sizes in mebibytes, as by default" },
    { "Node", 'N', INTO(read_flag, grouping.each_node), "a line for each node in each of its partitions" },
    { "nodes", 'n', .argument = "NODES", INTO(read_text, nodes), "only these nodes" },
    { "noheader", 'h', INTO(read_flag, listing.no_header), "no headings" },
    { "partitions", 'p', .argument = "LIST", "SINFO_PARTITION", INTO(read_words, partitions), "only these partitions" },
    { "reservation", 'T', INTO(read_flag, reservations), "reservations instead of nodes" },
    { "responding", 'r', INTO(read_flag, responding), "only the nodes that respond" },
    { "sort", 'S', .argument = "KEYS", "SINFO_SORT", INTO(read_text, listing.sort), "order by these fields; #P is the order of slurm.conf (#P,-t)" },
    { "states", 't', .argument = "LIST", INTO(read_node_states, states), "only the nodes in one of these states; a&b is both" },
    { "summarize", 's', INTO(read_flag, summarize), "a line for each partition" },
    { "verbose", 'v', INTO(read_counter, listing.verbose), "tell what the controller sent" },
    { "yaml", 0, true, .argument = "SCHEMA", INTO(read_yaml, listing.notation), "all fields, as YAML" },
};
// clang-format on

static void print_fields(void)
{
    columns_print_help(&sinfo_columns);
}

static const struct option_table option_table = {
    .rows = rows,
    .count = COUNT_OF(rows),
    .usage = "[OPTION]...\nList partitions, and their nodes by state.",
    .print_more = print_fields,
};

static const char *default_format(const struct sinfo *self, bool with_cluster)
{
    bool is_long = self->listing.is_long;
    if (self->summarize)
        return SUMMARY_FORMAT;
    if (self->grouping.each_node)
        return is_long ? LONG_NODE_FORMAT : NODE_FORMAT;
    if (self->reasons)
        return is_long ? LONG_REASON_FORMAT : REASON_FORMAT;
    if (with_cluster)
        return is_long ? "%9P %8V " LONG_FIELDS : "%9P %8V " DEFAULT_FIELDS;
    return is_long ? "%9P " LONG_FIELDS : "%9P " DEFAULT_FIELDS;
}

static int choose_columns(struct sinfo *self, bool with_cluster, struct arena *arena,
                          struct error *error)
{
    struct grouping *grouping = &self->grouping;
    grouping->column_count = 0;
    layout_release(&self->layout);
    self->layout = (struct layout){ 0 };
    const char *sort = self->listing.sort;
    if (!sort)
        sort = grouping->each_node ? "N,#P" : "#P,-t";
    if (listing_parse_format(&self->listing, default_format(self, with_cluster), &sinfo_columns,
                             &self->layout, arena, error) < 0 ||
        sort_order_parse(&sinfo_columns, sort, &self->order, error) < 0)
        return -1;
    grouping->columns =
        ARENA_NEW(arena, const struct column *, self->layout.count + sinfo_columns.count);
    for (size_t i = 0; !self->listing.notation && i < self->layout.count; i++)
        grouping->columns[grouping->column_count++] = self->layout.slots[i].column;
    for (size_t i = 0; self->listing.notation && i < sinfo_columns.count; i++)
        if (sinfo_columns.columns[i].json)
            grouping->columns[grouping->column_count++] = &sinfo_columns.columns[i];
    return 0;
}

static bool shows_node(const struct sinfo *self, const struct node *node)
{
    if ((self->dead && node->responding) || (self->responding && !node->responding) ||
        (self->reasons && !node->down && !node->drain))
        return false;
    struct error checked_before;
    for (size_t i = 0; i < self->states.count; i++)
        if (node_is_in_state(node, self->states.words[i], &checked_before) > 0)
            return true;
    return !self->states.words;
}

static bool shows_partition(const struct sinfo *self, const struct partition *partition)
{
    for (size_t i = 0; i < self->partitions.count; i++)
        if (text_equal(self->partitions.words[i], partition->name))
            return true;
    return !self->partitions.words;
}

static struct node_page chosen_part(const struct sinfo *self, const struct node_page *all,
                                    struct arena *arena)
{
    struct node *nodes = ARENA_NEW(arena, struct node, all->nodes_count + 1);
    struct partition *partitions = ARENA_NEW(arena, struct partition, all->partitions_count + 1);
    struct node_page chosen = { .nodes = nodes, .partitions = partitions };
    for (size_t i = 0; i < all->nodes_count; i++)
        if (shows_node(self, &all->nodes[i]))
            nodes[chosen.nodes_count++] = all->nodes[i];
    for (size_t i = 0; i < all->partitions_count; i++)
        if (shows_partition(self, &all->partitions[i]))
            partitions[chosen.partitions_count++] = all->partitions[i];
    return chosen;
}

static void fit_names(struct layout *layout, const struct node_groups *groups)
{
    for (struct slot *slot = layout->slots; slot < layout->slots + layout->count; slot++) {
        if (!slot->width || !slot->column->letter || !strchr("PNV", slot->column->letter))
            continue;
        for (size_t i = 0; i < groups->count; i++) {
            enum overflow overflow;
            size_t length =
                strlen(column_text(slot->column, &groups->groups[i], &layout->scratch, &overflow));
            if (length > slot->width)
                slot->width = (uint32_t)length;
        }
    }
}

/* What one cluster has. */
struct part {
    const struct node_page *page;
    const struct reservation_page *reservations;
};

static int read_part(struct source *source, void *context, struct error *error)
{
    const struct sinfo *self = context;
    struct part *part = source->found = ARENA_NEW(&source->arena, struct part, 1);
    struct node_query query = {
        .nodes = self->nodes,
        .partitions_only = self->reservations,
        .hidden = self->all || self->partitions.count > 0,
    };
    if (!(part->page = node_pages_fetch(source->client, query, &source->arena, error)))
        return -1;
    if (part->page->fed_display)
        canvass_widen(source->canvass);
    if (self->listing.verbose)
        report_note("received %zu nodes and %zu partitions", part->page->nodes_count,
                    part->page->partitions_count);
    if (self->reservations &&
        !(part->reservations = reservations_fetch(source->client, NULL, &source->arena, error)))
        return -1;
    return 0;
}

/* Partitions of one name sort as one, at the place of the first. */
static size_t place_among(struct word_list *names, const char *name)
{
    for (size_t i = 0; i < names->count; i++)
        if (text_equal(names->words[i], name))
            return i;
    APPEND(names->words, names->count, name);
    return names->count - 1;
}

/* Nodes of different clusters are never in one group. */
static void print_groups(struct sinfo *self, struct source *const *sources, size_t count)
{
    const struct listing_options *options = &self->listing;
    const char *own = NULL;
    struct word_list partitions = { 0 };
    OWNED(node_groups_release) struct node_groups found = { 0 };
    for (size_t i = 0; i < count; i++) {
        const struct node_page *page = ((const struct part *)sources[i]->found)->page;
        if (sources[i]->has_failed)
            continue;
        own = !own || sources[i]->is_own ? page->cluster : own;
        struct node_page chosen = chosen_part(self, page, &sources[i]->arena);
        struct node_groups made = node_groups_make(&chosen, &self->grouping);
        size_t *places = ARENA_NEW(&sources[i]->arena, size_t, chosen.partitions_count + 1);
        for (size_t k = 0; k < chosen.partitions_count; k++)
            places[k] = count > 1 ? place_among(&partitions, chosen.partitions[k].name) : k;
        for (size_t k = 0; k < made.count; k++) {
            made.groups[k].partition_position = places[made.groups[k].partition_position];
            made.groups[k].cluster = sources[i]->cluster;
            APPEND(found.groups, found.count, made.groups[k]);
        }
        free(made.groups);
    }
    free((void *)partitions.words);
    struct row_set set = { found.groups, found.count, sizeof *found.groups };
    if (options->notation) {
        listing_print_document(options, "sinfo", own, node_group_json, &self->order, set);
        return;
    }
    if (!options->format.text)
        fit_names(&self->layout, &found);
    listing_print(options, &self->layout, &self->order, set);
}

static void print_reservations(struct sinfo *self, struct source *const *sources, size_t count)
{
    struct reservation_page all = { 0 };
    FREED struct reservation *items = NULL;
    size_t item_count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct reservation_page *page =
            ((const struct part *)sources[i]->found)->reservations;
        if (sources[i]->has_failed)
            continue;
        if (!all.cluster || sources[i]->is_own)
            all = *page;
        for (size_t k = 0; k < page->reservations_count; k++)
            APPEND(items, item_count, page->reservations[k]);
    }
    all.reservations = items;
    all.reservations_count = item_count;
    if (self->listing.notation)
        reservations_print_document(&all, self->listing.notation);
    else
        reservations_print_table(&all, !self->listing.no_header);
}

static int show(void *context)
{
    struct sinfo *self = context;
    const struct listing_options *options = &self->listing;
    SCOPED_CANVASS(canvass, self->client, options->clusters, options->breadth, read_part,
                   .context = self, .begins_at_home = true);
    struct error error;
    if (canvass_take(&canvass, &error) < 0)
        return error.code == ERROR_CODE_CLUSTER ? report_failure(&error)
                                                : report_load_failure("partitions", &error);
    bool with_cluster = canvass.federation || (canvass.count > 1 && options->no_header);
    if (choose_columns(self, with_cluster, &canvass.arena, &error) < 0)
        return report_failure(&error);
    size_t at_once = options->clusters.count && !options->notation ? 1 : canvass.count;
    for (size_t i = 0; i < canvass.count; i += at_once) {
        if (!options->notation && (!self->reservations || options->clusters.count))
            listing_print_part_title(options, canvass.sources[i]);
        if (at_once > 1 || !canvass.sources[i]->has_failed)
            (self->reservations ? print_reservations : print_groups)(self, canvass.sources + i,
                                                                     at_once);
    }
    return canvass_report_failures(&canvass);
}

static void sinfo_release(struct sinfo *self)
{
    layout_release(&self->layout);
    client_destroy(&self->client);
}

int sinfo_main(int argc, char **argv)
{
    SCOPED_ARENA(arena);
    OWNED(sinfo_release) struct sinfo self = { 0 };
    struct error error;
    struct option_parser parser = { .table = &option_table, .target = &self, .arena = &arena };
    int first = listing_read_options(&parser, &self.listing, argc, argv, &error);
    if (first < 0)
        return report_failure(&error);
    if (first < argc) {
        report_error("Unrecognized option: %s; name nodes with -n and partitions with -p",
                     argv[first]);
        return 1;
    }
    if (self.listing.help_format) {
        print_fields();
        return 0;
    }
    if (choose_columns(&self, false, &arena, &error) < 0)
        return report_failure(&error);
    self.client = client_new(NULL);
    return listing_repeat(&self.listing, show, &self);
}
