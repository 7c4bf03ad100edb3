#include "cli/history/sreport/table.h"

#include "cli/command/report.h"
#include "schemas/base/text.h"
#include "schemas/values/timestamp.h"

#include <inttypes.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/param.h>

enum { RULE_WIDTH = 80, WIDTH_WITH_PERCENT = 17, EXTRA_WIDTH = 13, LAST_EXTRA_WIDTH = 12 };
enum { IS_TIME = 1 };

#define FORMULA(name) DEFINE_FORMULA(name, struct report_line, NULL)
#define TEXT(name, value)        \
    FORMULA(name)                \
    {                            \
        return text_cell(value); \
    }
#define NUMBER(name, value)                   \
    FORMULA(name)                             \
    {                                         \
        return number_cell((int64_t)(value)); \
    }
#define TIME(name, value)                      \
    FORMULA(name)                              \
    {                                          \
        return time_cell(row, value, scratch); \
    }

void time_format(const struct time_unit *unit, uint64_t seconds, uint64_t whole, struct buffer *out)
{
    double percent = whole ? 100 * (double)seconds / (double)whole : 0;
    if (unit->seconds)
        buffer_add_number(out, (seconds + unit->seconds / 2) / unit->seconds);
    if (unit->with_percent)
        buffer_printf(out, unit->seconds ? "(%.2f%%)" : "%.2f%%", percent);
}

static struct cell time_cell(const struct report_line *line, uint64_t seconds,
                             struct buffer *scratch)
{
    time_format(line->report->style.unit, seconds, line->whole, scratch);
    return spelled_cell((int64_t)seconds, buffer_text(scratch));
}

FORMULA(proper_name)
{
    const struct passwd *user = row->user ? getpwnam(row->user) : NULL;
    if (user)
        buffer_add(scratch, user->pw_gecos, strcspn(user->pw_gecos, ","));
    return text_cell(scratch->size ? buffer_text(scratch) : NULL);
}

FORMULA(associations)
{
    reservation_add_associations(row->booking->period, &row->report->books.book, scratch);
    return text_cell(buffer_text(scratch));
}

// clang-format off
TEXT(cluster, row->federation ? row->federation : row->report->periods->cluster)
TEXT(account, row->account)
TEXT(login, row->user)
TEXT(wckey, row->wckey)
TEXT(tres_name, row->tres)
NUMBER(tres_count, row->count)
TIME(used, row->used)
TIME(energy, 0)
TIME(allocated, row->time.allocated)
TIME(down, row->time.down)
TIME(planned_down, row->time.planned_down)
TIME(idle, row->time.idle)
TIME(planned, row->time.planned)
TIME(overcommitted, row->time.overcommitted)
TIME(reported, row->time.reported)
TEXT(name, row->booking->period->name)
TEXT(nodes, row->booking->period->nodes)
TEXT(flags, row->booking->period->state)
NUMBER(id, row->booking->period->reservation_id)
NUMBER(start, row->booking->start)
NUMBER(end, row->booking->end)
NUMBER(length, row->booking->end - row->booking->start)
NUMBER(tres_time, row->whole)

#define OF_RESERVATIONS ONLY_WITH(report_line, booking)

/* An abbreviation means the first name that begins with it. */
static const struct column columns[] = {
    { 0, "Accounts", "Account", &cell_text, BY(account), .json = "account", .help = "the account", .width = 15 },
    { 0, "Allocated", NULL, &cell_number, BY(allocated), .json = "allocated", .help = "held by jobs, or by reservations", .width = 8, .traits = IS_TIME },
    { 0, "Associations", NULL, &cell_text, BY(associations), .help = "those that may use a reservation", .width = 15, OF_RESERVATIONS },
    { 0, "Clusters", "Cluster", &cell_text, BY(cluster), .json = "cluster", .help = "the cluster", .width = 9 },
    { 0, "Down", NULL, &cell_number, BY(down), .json = "down", .help = "on nodes that were down or drained", .width = 8, .traits = IS_TIME },
    { 0, "End", NULL, &cell_date, BY(end), .json = "end_time", .help = "of a reservation; now while it lasts", .width = 19, OF_RESERVATIONS },
    { 0, "Energy", NULL, &cell_number, BY(energy), .help = LACKED, .width = 8, .traits = IS_TIME },
    { 0, "Flags", NULL, &cell_words, BY(flags), .json = "flags", .help = "of a reservation", .width = 20, OF_RESERVATIONS },
    { 0, "Idle", NULL, &cell_number, BY(idle), .json = "idle", .help = "wanted by nobody", .width = 8, .traits = IS_TIME },
    { 0, "Login", NULL, &cell_text, BY(login), .json = "user", .help = "the user", .width = 9 },
    { 0, "Name", NULL, &cell_text, BY(name), .json = "name", .help = "of a reservation", .width = 9, OF_RESERVATIONS },
    { 0, "Nodes", NULL, &cell_hosts, BY(nodes), .json = "nodes", .help = "of a reservation", .width = 15, OF_RESERVATIONS },
    { 0, "OverCommitted", "Over Comm", &cell_number, BY(overcommitted), .json = "overcommitted", .help = "what waiting jobs wanted beyond Planned", .width = 8, .traits = IS_TIME },
    { 0, "Planned", NULL, &cell_number, BY(planned), .json = "planned", .help = "free while jobs waited", .width = 8, .traits = IS_TIME },
    { 0, "PlannedDown", "PLND Down", &cell_number, BY(planned_down), .json = "planned_down", .help = "reserved for maintenance", .width = 8, .traits = IS_TIME },
    { 0, "Proper", "Proper Name", &cell_text, BY(proper_name), .json = "proper_name", .help = "the user's full name", .width = 15 },
    { 0, "Reported", NULL, &cell_number, BY(reported), .json = "reported", .help = "all that the cluster had", .width = 8, .traits = IS_TIME },
    { 0, "Reserved", NULL, &cell_number, BY(planned), .width = 8, .traits = IS_TIME },
    { 0, "ReservationId", "Id", &cell_number, BY(id), .json = "id", .help = "its id", .width = 8, OF_RESERVATIONS },
    { 0, "Start", NULL, &cell_date, BY(start), .json = "start_time", .help = "of a reservation", .width = 19, OF_RESERVATIONS },
    { 0, "TotalTime", NULL, &cell_elapsed, BY(length), .help = "from Start to End", .width = 9, OF_RESERVATIONS },
    { 0, "TresCount", "TRES Count", &cell_number, BY(tres_count), .json = "tres_count", .help = "how much the cluster or reservation had", .width = 10 },
    { 0, "TresName", "TRES Name", &cell_text, BY(tres_name), .json = "tres", .help = "what the line counts", .width = 14 },
    { 0, "TresTime", "TRES Time", &cell_elapsed, BY(tres_time), .help = "all that a reservation held", .width = 9, OF_RESERVATIONS },
    { 0, "Used", NULL, &cell_number, BY(used), .json = "used", .help = "held by the jobs of the line", .width = 8, .traits = IS_TIME },
    { 0, "WCKey", NULL, &cell_text, BY(wckey), .json = "wckey", .help = "the key; * is none", .width = 15 },
    { 0, "WCKeyOfJobs", "Wckey", &cell_text, BY(wckey), .json = "wckey", .width = 9 },
};
// clang-format on

static const struct column_table report_columns = { columns, COUNT_OF(columns), "report" };

void report_print_fields(void)
{
    columns_print_help(&report_columns);
}

void report_table_release(struct report_table *table)
{
    free(table->lines);
}

/* A column of times is as wide as its widest, unless it was given a width. */
static void widen(const struct report *report, const struct report_table *table, struct slot *slot)
{
    const struct time_unit *unit = report->style.unit;
    if (!(slot->column->traits & IS_TIME) || slot->width != (uint32_t)slot->column->width)
        return;
    if (unit->seconds && unit->with_percent)
        slot->width = WIDTH_WITH_PERCENT;
    SCOPED_BUFFER(scratch);
    for (size_t i = 0; i < table->count; i++)
        slot->width =
            MAX(slot->width,
                (uint32_t)strlen(column_cell(slot->column, &table->lines[i], &scratch).text));
}

static int lay_out(const struct report *report, const struct report_table *table,
                   struct layout *layout, struct error *error)
{
    const struct word_list *format =
        report->format.count ? &report->format
                             : &(struct word_list){ (const char *[]){ table->usual_format }, 1 };
    for (size_t i = 0; i < format->count; i++)
        if (layout_parse_report(layout, &report_columns, format->words[i], report->arena, error) <
            0)
            return fail(error, ERROR_CODE_INVALID, "Unknown field '%s'; sreport --help lists them",
                        format->words[i]);
    for (size_t i = 0; i < layout->count; i++)
        widen(report, table, &layout->slots[i]);
    enum delimiting delimiting = report->style.delimiting;
    ruled_delimit(layout,
                  delimiting != PADDED && table->extra_headings.count ? DELIMITER_AFTER_EACH
                                                                      : delimiting,
                  "|");
    return 0;
}

static void print_title(const struct report *report, const struct report_table *table)
{
    SCOPED_BUFFER(text);
    const struct use_query *query = &report->query;
    const struct time_unit *unit = report->style.unit;
    buffer_add_repeated(&text, '-', RULE_WIDTH);
    buffer_printf(&text, "\n%s ", table->title);
    timestamp_format(query->since, &text);
    buffer_add_text(&text, " - ");
    timestamp_format(query->until - 1, &text);
    if (!table->omits_length)
        buffer_printf(&text, " (%" PRId64 " secs)", query->until - query->since);
    const char *counted = !unit->seconds                                             ? ""
                          : report->style.tres.count || report->kind == RESERVATIONS ? "TRES "
                                                                                     : "CPU ";
    if (table->note)
        buffer_printf(&text, "\n%s\n", table->note);
    else
        buffer_printf(&text, "\nUsage reported in %s%s\n", counted, unit->title);
    buffer_add_repeated(&text, '-', RULE_WIDTH);
    puts(buffer_text(&text));
}

/* Prints a line that ends in a newline, with the extra cells before that. NULL is their rule. */
static void print_with_extras(const struct report *report, const struct report_table *table,
                              struct buffer *line, const char *const *cells)
{
    enum delimiting delimiting = report->style.delimiting;
    line->size--;
    for (size_t i = 0; i < table->extra_headings.count; i++) {
        bool is_last = i + 1 == table->extra_headings.count;
        int width = delimiting != PADDED ? 0 : is_last ? LAST_EXTRA_WIDTH : EXTRA_WIDTH;
        if (cells)
            buffer_printf(line, "%*s", width, cells[i]);
        else
            buffer_add_repeated(line, '-', (size_t)width);
        buffer_add_text(line, delimiting == PADDED                         ? " "
                              : is_last && delimiting == DELIMITER_BETWEEN ? ""
                                                                           : "|");
    }
    puts(buffer_text(line));
    line->size = 0;
}

static void add_sizes(const struct report_table *table, const struct report_line *line,
                      json_t *object)
{
    const char *key = line->report->counts_jobs ? "jobs" : "used";
    json_t *sizes = json_array();
    for (size_t i = 0; i < table->size_count; i++) {
        json_t *most = table->has_exact_sizes      ? json_count(table->sizes[i])
                       : i + 1 < table->size_count ? json_count(table->sizes[i + 1] - 1)
                                                   : json_null();
        json_array_append_new(sizes,
                              json_pack("{so so so}", "min_cpus", json_count(table->sizes[i]),
                                        "max_cpus", most, key, json_count(line->by_size[i])));
    }
    json_object_set_new(object, key, json_count(line->used));
    json_object_set_new(object, "sizes", sizes);
}

/* Where the table joins several names in one cell, JSON has them apart. */
static void part_names(const struct report_line *line, json_t *object)
{
    SCOPED_ARENA(arena);
    if (line->report->kind == SIZES_BY_BOTH) {
        size_t colon = strcspn(line->account, ":");
        json_object_set_new(object, "account",
                            json_text(arena_strndup(&arena, line->account, colon)));
        json_object_set_new(object, "wckey", json_text(line->account + colon + 1));
    } else if (line->report->groups_accounts) {
        size_t count;
        const char **names = text_split(&arena, line->account, ',', &count);
        for (size_t i = 1; i < count; i++)
            names[i]++;
        json_object_del(object, "account");
        json_object_set_new(object, "accounts", json_texts(names, count));
    }
}

/* All the fields that mean something in this report, whatever its format and unit. */
static int print_document(struct report_set set, const struct report_table *table, bool is_partial,
                          struct error *error)
{
    const struct report *report = set.items[0];
    const char *more = report->kind == CLUSTER_UTILIZATION ? ",TresCount,OverCommitted"
                       : report->kind == RESERVATIONS
                           ? ",TresCount,ReservationId,Nodes,Flags,Reported"
                           : "";
    SCOPED_LAYOUT(layout);
    if (layout_parse_report(&layout, &report_columns,
                            arena_printf(report->arena, "%s,TresName%s", table->usual_format, more),
                            report->arena, error) < 0)
        return -1;
    struct column *chosen = ARENA_NEW(report->arena, struct column, layout.count);
    for (size_t i = 0; i < layout.count; i++)
        chosen[i] = *layout.slots[i].column;
    json_t *lines = json_array();
    for (size_t i = 0; i < table->count; i++) {
        const struct report_line *line = &table->lines[i];
        json_t *object =
            columns_json_with_nulls(&(struct column_table){ chosen, layout.count, NULL }, line);
        part_names(line, object);
        if (line->by_size)
            add_sizes(table, line, object);
        json_array_append_new(lines, object);
    }
    document_print(report->style.notation, "report",
                   json_pack("{ss sI sI sb so}", "title", table->title, "start_time",
                             (json_int_t)report->query.since, "end_time",
                             (json_int_t)report->query.until, "partial", is_partial, "lines",
                             lines),
                   report->periods->cluster);
    return 0;
}

int report_print(struct report_set set, struct report_table *table, struct error *error)
{
    const struct report *report = set.items[0];
    SCOPED_LAYOUT(layout);
    SCOPED_BUFFER(line);
    bool is_partial = false;
    for (size_t i = 0; i < set.count; i++)
        is_partial |= set.items[i]->is_partial;
    if (report->style.notation)
        return print_document(set, table, is_partial, error);
    if (lay_out(report, table, &layout, error) < 0)
        return -1;
    if (!report->style.no_header) {
        print_title(report, table);
        layout_add_headings(&layout, &line);
        print_with_extras(report, table, &line, table->extra_headings.words);
    }
    if (!report->style.no_header && report->style.delimiting == PADDED) {
        layout_add_rule(&layout, &line);
        print_with_extras(report, table, &line, NULL);
    }
    for (size_t i = 0; i < table->count; i++) {
        layout_add_row(&layout, &table->lines[i], &line);
        print_with_extras(report, table, &line, table->lines[i].extra);
    }
    if (is_partial && !report->style.quiet)
        report_note(
            "PrivateData leaves out other users, but for those in accounts that you coordinate");
    return 0;
}
