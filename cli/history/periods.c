/* sacctmgr show event, and show reservation. */
#include "cli/history/bookings.h"
#include "cli/history/conditions.h"
#include "cli/history/records.h"
#include "cli/priority/reals.h"
#include "cli/status/json.h"
#include "cli/status/listing.h"
#include "cli/status/ruled.h"
#include "schemas/base/text.h"
#include "schemas/values/job_use.h"
#include "schemas/values/timestamp.h"

#include <pwd.h>

struct choice_of_periods {
    struct word_list clusters, format, kinds, states, reasons, users, names, ids;
    struct moment start, end;
    const char *nodes;
    uint32_t min_cpus, max_cpus;
    bool all_time, only_open;
};

struct period_row {
    const struct period_page *page;
    const struct past_period *period;
    const struct booking *booking;
    const struct book *book;
};

#define FORMULA(name) DEFINE_FORMULA(name, struct period_row, NULL)
#define PERIOD(member) FROM(FIELD_OF(period_row, period, past_period, member))

static const char *event_name(const struct past_period *period)
{
    return period->kind == PERIOD_KIND_SIZE ? "Cluster" : "Node";
}

FORMULA(kind)
{
    return text_cell(event_name(row->period));
}

FORMULA(kind_number)
{
    return number_cell(row->period->kind == PERIOD_KIND_SIZE ? 1 : 2);
}

FORMULA(start)
{
    return number_cell(row->booking ? row->booking->start : row->period->start);
}

FORMULA(duration)
{
    return number_cell(period_end(row->period, row->page->now) - start.get(row, scratch).number);
}

FORMULA(end)
{
    return optional_cell(row->period->end);
}

FORMULA(reason)
{
    return text_cell(row->period->kind == PERIOD_KIND_SIZE ? "Cluster Registered TRES"
                                                           : row->period->reason);
}

FORMULA(actor)
{
    const struct passwd *user = row->period->user ? getpwnam(row->period->user) : NULL;
    if (user)
        buffer_printf(scratch, "%s(%u)", user->pw_name, user->pw_uid);
    return text_cell(user ? buffer_text(scratch) : row->period->user);
}

/* As Slurm numbers them: DOWN, or IDLE with the flag DRAIN. */
FORMULA(state_number)
{
    return optional_cell(!row->period->state                      ? 0
                         : text_equal(row->period->state, "DOWN") ? 1
                                                                  : 0x202);
}

FORMULA(associations)
{
    reservation_add_associations(row->period, row->book, scratch);
    return text_cell(buffer_text(scratch));
}

FORMULA(unused_wall)
{
    const struct booking *booking = row->booking;
    double share =
        booking->held[0] ? (double)booking_idle(booking, 0) / (double)booking->held[0] : 1;
    return real_cell(share * (double)(booking->end - booking->start), 6, scratch);
}

// clang-format off
#define COMMON_COLUMNS \
    { 0, "Cluster", NULL, &cell_text, FROM(FIELD_OF(period_row, page, period_page, cluster)), .json = "cluster", .width = 10 }, \
    { 0, "Duration", NULL, &cell_elapsed, BY(duration), .json = "duration", .width = 13 }, \
    { 0, "End", "TimeEnd", &cell_date, BY(end), "Unknown", .json = "end_time", .width = 19 }, \
    { 0, "Start", "TimeStart", &cell_date, BY(start), .json = "start_time", .width = 19 }, \
    { 0, "TimeEnd", NULL, &cell_date, BY(end), "Unknown", .width = 19 }, \
    { 0, "TimeStart", NULL, &cell_date, BY(start), .width = 19 }, \
    { 0, "TRES", NULL, &cell_text, PERIOD(amounts), .width = 30 }

static const struct column event_columns[] = {
    COMMON_COLUMNS,
    { 0, "ClusterNodes", "Cluster Nodes", &cell_text, NEVER_SET, .width = 20 },
    { 0, "Event", NULL, &cell_text, BY(kind), .json = "event", .width = 7 },
    { 0, "EventRaw", NULL, &cell_number, BY(kind_number), .width = 8 },
    { 0, "NodeName", NULL, &cell_text, PERIOD(nodes), .json = "node_name", .width = -15 },
    { 0, "Reason", NULL, &cell_text, BY(reason), .json = "reason", .width = 30 },
    { 0, "State", NULL, &cell_text, PERIOD(state), .json = "state", .width = 6 },
    { 0, "StateRaw", NULL, &cell_number, BY(state_number), .width = 8 },
    { 0, "User", NULL, &cell_text, BY(actor), .width = 10 },
    { 0, "UserName", NULL, &cell_text, PERIOD(user), .json = "user", .width = 10 },
};

static const struct column reservation_columns[] = {
    COMMON_COLUMNS,
    { 0, "Associations", "Assocs", &cell_text, BY(associations), .width = 10 },
    { 0, "Flags", NULL, &cell_words, PERIOD(state), .json = "flags", .width = 20 },
    { 0, "ID", NULL, &cell_number, PERIOD(reservation_id), .json = "id", .width = 6 },
    { 0, "Name", NULL, &cell_text, PERIOD(name), .json = "name", .width = 15 },
    { 0, "NodeNames", NULL, &cell_hosts, PERIOD(nodes), .json = "nodes", .width = -15 },
    { 0, "UnusedWall", NULL, &cell_real, BY(unused_wall), .json = "unused_wall", .width = 10 },
};
// clang-format on

static int read_kinds(const char *text, void *field, const struct option_parser *parser,
                      struct error *error)
{
    if (!text_equal_nocase(text, "Cluster") && !text_equal_nocase(text, "Node"))
        return fail(error, ERROR_CODE_INVALID, "write Cluster or Node, not \"%s\"", text);
    return read_words(text, field, parser, error);
}

static int read_open(const char *text, void *field, const struct option_parser *parser,
                     struct error *error)
{
    if (!text_equal_nocase(text, "Open"))
        return fail(error, ERROR_CODE_INVALID, "the only flag is Open, not \"%s\"", text);
    return read_flag(NULL, field, parser, error);
}

#define TO(reader, member) .read = (reader), .offset = offsetof(struct choice_of_periods, member)

// clang-format off
static const struct condition rows[] = {
    { { "All_Clusters", 5 }, TO(read_all_clusters, clusters), WITHOUT_VALUE },
    { { "All_Time", 5 }, TO(read_flag, all_time), WITHOUT_VALUE },
    { { "Clusters", 1 }, TO(read_words, clusters) },
    { { "CondFlags", 2 }, TO(read_open, only_open), .only = ENTITY_EVENT },
    { { "End", 1 }, TO(read_past_moment, end) },
    { { "Events", 2 }, TO(read_kinds, kinds), .only = ENTITY_EVENT },
    { { "Format", 1 }, TO(read_more_words, format) },
    { { "IDs", 1 }, TO(read_more_words, ids), .only = ENTITY_RESERVATION },
    { { "MaxCPUs", 2 }, TO(read_count, max_cpus), .only = ENTITY_EVENT },
    { { "MinCPUs", 2 }, TO(read_number, min_cpus), .only = ENTITY_EVENT },
    { { "Names", 2 }, TO(read_more_words, names), KEY_OPTIONAL, ENTITY_RESERVATION },
    { { "Nodes", 1 }, TO(read_hosts, nodes) },
    { { "Reasons", 1 }, TO(read_more_words, reasons), .only = ENTITY_EVENT },
    { { "Start", 4 }, TO(read_past_moment, start) },
    { { "States", 4 }, TO(read_more_words, states), .only = ENTITY_EVENT },
    { { "Users", 1 }, TO(read_more_words, users), .only = ENTITY_EVENT },
};
// clang-format on

/* One table, with the rows of each chosen cluster in turn. */
struct listing {
    struct sacctmgr *self;
    enum entity entity;
    struct choice_of_periods choice;
    int64_t since;
    struct layout layout;
    json_t *objects; /* in its place, for --json */
};

static void listing_release(struct listing *listing)
{
    layout_release(&listing->layout);
    json_decref(listing->objects);
}

/* By default events begin yesterday, or now if states are named, and reservations today. */
static int read_choice(struct listing *listing, struct words words, struct error *error)
{
    struct choice_of_periods *choice = &listing->choice;
    struct option_parser parser = { .command = listing->entity,
                                    .target = choice,
                                    .arena = listing->self->arena };
    int64_t now = timestamp_now(), since;
    if (conditions_read((struct condition_table){ rows, COUNT_OF(rows) }, words, &parser, error) <
            0 ||
        timestamp_parse("today", now, TIMESTAMP_PAST, &since, error) < 0 ||
        (listing->entity == ENTITY_EVENT &&
         timestamp_parse("today", since - 1, TIMESTAMP_PAST, &since, error) < 0))
        return -1;
    choice->only_open |= choice->states.count && !choice->start.set && !choice->all_time;
    listing->since = choice->all_time ? 0 : choice->start.set ? choice->start.time : since;
    return 0;
}

static const struct period_page *fetch(const struct listing *listing, struct error *error)
{
    const struct moment *until = &listing->choice.end;
    bool is_events = listing->entity == ENTITY_EVENT;
    const struct period_page *page =
        past_periods(listing->self->client, listing->since, until->set ? until->time : INT64_MAX,
                     listing->self->arena, error);
    if (!page || (is_events ? !page->hides_outages : !page->hides_reservations))
        return page;
    error_set(error, ERROR_CODE_DENIED, "PrivateData keeps %s for operators",
              is_events ? "events" : "reservations");
    return NULL;
}

static int list_each(struct listing *listing, struct words words, cluster_visitor *list,
                     struct error *error)
{
    if (read_choice(listing, words, error) < 0)
        return -1;
    listing->objects = listing->self->notation ? json_array() : NULL;
    int missed =
        clusters_visit(listing->self->client, &listing->choice.clusters, list, listing, error);
    if (listing->objects && missed >= 0)
        sacctmgr_print_document(listing->self,
                                listing->entity == ENTITY_EVENT ? "events" : "reservations",
                                json_incref(listing->objects));
    return missed > 0 ? fail(error, ERROR_CODE_UNREACHABLE, "the list is not complete") : missed;
}

static int begin_table(struct listing *listing, const struct column_table *columns,
                       const char *usual, struct error *error)
{
    const struct sacctmgr *self = listing->self;
    struct word_list format = listing->choice.format;
    struct layout *layout = &listing->layout;
    if (layout->count || listing->objects)
        return 0;
    if (!format.count)
        format = (struct word_list){ &usual, 1 };
    for (size_t i = 0; i < format.count; i++)
        if (layout_parse_report(layout, columns, format.words[i], self->arena, error) < 0)
            return fail(error, ERROR_CODE_INVALID, "Unknown field '%s'; the usual ones are %s",
                        format.words[i], usual);
    ruled_delimit(layout, self->layout, "|");
    if (!self->no_header)
        ruled_print_headings(layout, self->layout);
    return 0;
}

static void add_row(struct listing *listing, const struct column_table *columns,
                    const struct period_row *row)
{
    if (!listing->objects) {
        ruled_print_row(&listing->layout, row);
        return;
    }
    json_t *object = columns_json_with_nulls(columns, row);
    json_object_set_new(object, "tres", amounts_json(row->period->amounts));
    if (row->booking) {
        json_t *ids = json_array();
        FOR_EACH_ENTRY (entry, row->book, SHELF_ASSOCIATIONS)
            if (booking_admits(row->period, entry->association))
                json_array_append_new(ids, json_integer(entry->id));
        json_object_set_new(object, "associations", ids);
    }
    json_array_append_new(listing->objects, object);
}

static bool is_chosen_event(const struct choice_of_periods *choice,
                            const struct past_period *period)
{
    uint64_t cpus = amount_listed(period->amounts, "cpu");
    return period->kind != PERIOD_KIND_RESERVATION &&
           words_allow(&choice->kinds, event_name(period)) &&
           (!choice->only_open || (!period->end && period->kind == PERIOD_KIND_OUTAGE)) &&
           words_allow(&choice->states, period->state) &&
           words_allow(&choice->reasons, period->reason) &&
           words_allow(&choice->users, period->user) && nodes_meet(choice->nodes, period->nodes) &&
           cpus >= choice->min_cpus && (!choice->max_cpus || cpus <= choice->max_cpus);
}

static int list_clusters_events(void *context, struct error *error)
{
    static const struct column_table columns = { event_columns, COUNT_OF(event_columns), "event" };
    struct listing *listing = context;
    const struct period_page *page = fetch(listing, error);
    if (!page ||
        begin_table(listing, &columns, "Cluster,NodeName,Start,End,State,Reason,User", error) < 0)
        return -1;
    for (size_t i = 0; i < page->periods_count; i++)
        if (is_chosen_event(&listing->choice, &page->periods[i]))
            add_row(listing, &columns,
                    &(struct period_row){ .page = page, .period = &page->periods[i] });
    return 0;
}

int list_events(struct sacctmgr *self, enum entity entity, struct words words, struct error *error)
{
    OWNED(listing_release) struct listing listing = { .self = self, .entity = entity };
    return list_each(&listing, words, list_clusters_events, error);
}

static int list_clusters_reservations(void *context, struct error *error)
{
    static const struct column_table columns = { reservation_columns, COUNT_OF(reservation_columns),
                                                 "reservation" };
    struct listing *listing = context;
    struct sacctmgr *self = listing->self;
    const struct choice_of_periods *choice = &listing->choice;
    struct use_query query = { .until = INT64_MAX, LIST_FIELD(tres, (const char *[]){ "cpu" }, 1) };
    struct bookings all;
    SCOPED_EDIT(accounts);
    const struct period_page *page = fetch(listing, error);
    if (!page || fetch_accounts(self, (struct accounts_query){ 0 }, &accounts, error) < 0 ||
        bookings_gather(self->client, page, query, self->arena, &all, error) < 0 ||
        begin_table(listing, &columns, "Cluster,Name,TRES,Start,End,UnusedWall", error) < 0)
        return -1;
    for (const struct booking *booking = all.items; booking < all.items + all.count; booking++) {
        const struct past_period *period = booking->period;
        if (words_allow(&choice->names, period->name) && nodes_meet(choice->nodes, period->nodes) &&
            words_allow(&choice->ids, arena_printf(self->arena, "%u", period->reservation_id)))
            add_row(listing, &columns,
                    &(struct period_row){ page, period, booking, &accounts.book });
    }
    return 0;
}

int list_reservations(struct sacctmgr *self, enum entity entity, struct words words,
                      struct error *error)
{
    OWNED(listing_release) struct listing listing = { .self = self, .entity = entity };
    return list_each(&listing, words, list_clusters_reservations, error);
}
