#include "cli/monitor/top/panels.h"

#include "cli/monitor/top/canvas.h"
#include "schemas/base/text.h"
#include "schemas/values/duration.h"
#include "schemas/wire/wire.h"

#include <inttypes.h>
#include <sys/param.h>
#include <time.h>

enum {
    LABEL_WIDTH = 7,
    FIGURES_WIDTH = 24,
    MAX_BAR = 60,
    MIN_NAME_WIDTH = 12,
    MIN_PLACE_WIDTH = 12
};

static const struct mark {
    const char *unicode, *ascii;
    enum ink ink;
} marks[LOOK_COUNT] = {
    [LOOK_ALLOCATED] = { "\u25a0", "#", INK_BUSY }, [LOOK_MIXED] = { "\u25aa", "+", INK_PARTLY },
    [LOOK_IDLE] = { "\u00b7", ".", INK_FAINT },     [LOOK_RESERVED] = { "r", "r", INK_RESERVED },
    [LOOK_DRAINING] = { "d", "d", INK_WARNING },    [LOOK_DRAINED] = { "D", "D", INK_WARNING },
    [LOOK_DOWN] = { "\u00d7", "x", INK_BAD },
};

static struct pen pen_at(int row)
{
    return (struct pen){ row, 0, canvas_columns() };
}

static const char *duration_text(int64_t seconds, struct arena *arena)
{
    SCOPED_BUFFER(text);
    duration_format((uint64_t)seconds, DURATION_SHORT, &text);
    return arena_strdup(arena, buffer_text(&text));
}

static const char *number_text(uint64_t number, struct arena *arena)
{
    return arena_printf(arena, "%" PRIu64, number);
}

static void draw_title(int row, const struct picture *picture)
{
    struct pen pen = pen_at(row);
    pen_text(&pen, INK_BOLD, picture->totals->cluster);
    if (picture->trouble) {
        pen_printf(&pen, INK_BAD, "  No answer: %s", picture->trouble);
        return;
    }
    pen_printf(&pen, INK_GOOD, "  %" PRIu64 " running", picture->totals->running);
    pen_printf(&pen, INK_WARNING, "  %" PRIu64 " pending", picture->totals->pending);
    if (picture->pair->paired)
        pen_text(&pen, picture->pair->in_step ? INK_FAINT : INK_BAD,
                 picture->pair->in_step ? "  standby in step" : "  standby behind");
    char clock[sizeof "00:00:00"];
    time_t now = picture_now(picture);
    strftime(clock, sizeof clock, "%T", localtime_r(&now, &(struct tm){ 0 }));
    if (pen.column + (int)sizeof clock < pen.right) {
        pen.column = pen.right - (int)strlen(clock);
        pen_text(&pen, INK_FAINT, clock);
    }
}

static void draw_bar(struct pen *pen, struct load load, int width)
{
    double unit = load.total ? (double)width / (double)load.total : 0;
    int used = (int)((double)load.used * unit + 0.5);
    int unavailable = MIN((int)((double)load.unavailable * unit + 0.5), width - used);
    pen_repeat(pen, INK_BUSY, canvas_glyph("\u2501", "#"), used);
    pen_repeat(pen, INK_FAINT, canvas_glyph("\u2500", "."), width - used - unavailable);
    pen_repeat(pen, INK_BAD, canvas_glyph("\u254c", "x"), unavailable);
    pen_printf(pen, INK_BOLD, " %3.0f%% ",
               load.total ? 100.0 * (double)load.used / (double)load.total : 0);
}

static int draw_gauges(int row, const struct sum *sum)
{
    const struct {
        const char *label, *unit;
        struct load load;
        uint64_t divisor;
    } gauges[] = { { "CPUs", "", sum->cpus, 1 },
                   { "Memory", " GiB", sum->memory, 1024 },
                   { "GPUs", "", sum->gpus, 1 } };
    for (size_t i = 0; i < COUNT_OF(gauges); i++) {
        if (!gauges[i].load.total)
            continue;
        struct pen pen = pen_at(row++);
        pen_cell(&pen, INK_PLAIN, LABEL_WIDTH, gauges[i].label);
        draw_bar(&pen, gauges[i].load,
                 MAX(MIN(pen.right - pen.column - FIGURES_WIDTH, MAX_BAR), 0));
        pen_printf(&pen, INK_FAINT, "%" PRIu64 "/%" PRIu64 "%s",
                   gauges[i].load.used / gauges[i].divisor,
                   gauges[i].load.total / gauges[i].divisor, gauges[i].unit);
    }
    return row;
}

/* Of several nodes in one place: the worst trouble among them, or else how busy they are. */
static enum node_look look_together(const struct seen_node *nodes, size_t count)
{
    enum node_look worst = nodes[0].look;
    bool is_alike = true;
    for (size_t i = 1; i < count; i++) {
        worst = MAX(worst, nodes[i].look);
        is_alike &= nodes[i].look == nodes[0].look;
    }
    return is_alike || worst > LOOK_IDLE ? worst : LOOK_MIXED;
}

static int draw_nodes(int row, const struct picture *picture, int most_rows)
{
    const struct scenery *scenery = &picture->scenery;
    struct pen pen = pen_at(row++);
    pen_cell(&pen, INK_PLAIN, LABEL_WIDTH, "Nodes");
    if (picture_hides(picture, PRIVATE_NODES))
        pen_text(&pen, INK_FAINT, "hidden by PrivateData");
    size_t width = (size_t)MAX(pen.right - pen.column, 1),
           places = width * (size_t)MAX(most_rows, 1);
    size_t together = MAX((scenery->node_count + places - 1) / places, 1);
    for (size_t look = LOOK_COUNT; look-- > 0;) { /* trouble first, in case the line is cut */
        if (!picture->sums.cluster.nodes[look])
            continue;
        pen_text(&pen, marks[look].ink, canvas_glyph(marks[look].unicode, marks[look].ascii));
        pen_printf(&pen, INK_PLAIN, " %" PRIu64 " %s  ", picture->sums.cluster.nodes[look],
                   node_look_names[look]);
    }
    if (most_rows && together > 1)
        pen_printf(&pen, INK_FAINT, "(%zu to a mark)", together);
    for (size_t i = 0; most_rows && i < scenery->node_count; i += together) {
        if (i / together % width == 0)
            pen = (struct pen){ row++, LABEL_WIDTH + 1, pen.right };
        const struct mark *mark =
            &marks[look_together(&scenery->nodes[i], MIN(together, scenery->node_count - i))];
        pen_text(&pen, mark->ink, canvas_glyph(mark->unicode, mark->ascii));
    }
    return row;
}

static int draw_partitions(int row, const struct picture *picture, size_t most)
{
    enum { NAME = 12, BAR = 14, FIGURE = 8, WAIT = 12 };
    SCOPED_ARENA(arena);
    const struct sum_list *all = &picture->sums.partitions;
    if (!most || !all->count)
        return row;
    struct pen pen = pen_at(++row);
    pen_printf(&pen, INK_HEADING, "%-*s %-*s %*s %*s %*s %*s ", NAME, "PARTITION", BAR + 5, "CPUS",
               FIGURE, "NODES", FIGURE, "RUNNING", FIGURE, "PENDING", WAIT, "LONGEST WAIT");
    if (all->count > most)
        pen_printf(&pen, INK_FAINT, " and %zu more", all->count - most);
    for (size_t i = 0; i < MIN(all->count, most); i++) {
        const struct sum *sum = &all->items[i];
        pen = pen_at(++row);
        pen_cell(&pen, picture->scenery.partitions[i]->state ? INK_BAD : INK_PLAIN, NAME,
                 sum->name);
        draw_bar(&pen, sum->cpus, BAR);
        pen_cell(&pen, INK_PLAIN, -FIGURE, number_text(sum_node_count(sum), &arena));
        pen_cell(&pen, INK_PLAIN, -FIGURE, number_text(sum->phases[PHASE_RUNNING].jobs, &arena));
        pen_cell(&pen, INK_PLAIN, -FIGURE, number_text(sum->phases[PHASE_PENDING].jobs, &arena));
        if (sum->waiting_since)
            pen_cell(&pen, INK_PLAIN, -WAIT,
                     duration_text(MAX(picture_now(picture) - sum->waiting_since, 0), &arena));
    }
    return row + 1;
}

enum job_column { ID, NAME, USER, PARTITION, STATE, TIME, CPUS, GPUS, PLACE, COLUMN_COUNT };

/* A column is left out of a screen that is narrower than it needs. */
static const struct {
    const char *heading;
    int width, needs;
} columns[COLUMN_COUNT] = {
    [ID] = { "JOB", 12 },
    [NAME] = { "NAME", MIN_NAME_WIDTH },
    [USER] = { "USER", 9, 50 },
    [PARTITION] = { "PARTITION", 10, 96 },
    [STATE] = { "ST", 3 },
    [TIME] = { "TIME", -10, 40 },
    [CPUS] = { "CPUS", -5, 76 },
    [GPUS] = { "GPUS", -4, 90 },
    [PLACE] = { "NODES/REASON", MIN_PLACE_WIDTH, 64 },
};

/* The name and the place share what is to spare. */
static void draw_row(int row, const char *const cells[COLUMN_COUNT], enum ink ink,
                     enum ink state_ink)
{
    struct pen pen = pen_at(row);
    int spare = pen.right + 1;
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        spare -= columns[i].needs <= pen.right ? abs(columns[i].width) + 1 : 0;
    spare = MAX(spare, 0);
    int to_place = columns[PLACE].needs <= pen.right ? spare / 2 : 0;
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        if (columns[i].needs <= pen.right)
            pen_cell(&pen, i == STATE ? state_ink : ink,
                     columns[i].width + (i == NAME    ? spare - to_place
                                         : i == PLACE ? to_place
                                                      : 0),
                     cells[i]);
}

static void draw_job(int row, const struct seen_job *job, int64_t now, bool is_chosen)
{
    SCOPED_ARENA(arena);
    enum job_phase phase = seen_job_phase(job);
    const char *const cells[COLUMN_COUNT] = {
        [ID] = job->label,
        [NAME] = job->name,
        [USER] = job->user,
        [PARTITION] = job->partition,
        [STATE] = wire_enum_value(&job_state_enum, job->state)->short_label,
        [TIME] = duration_text(seen_job_seconds(job, now), &arena),
        [CPUS] = number_text(job->cpus, &arena),
        [GPUS] = job->gpus ? number_text(job->gpus, &arena) : "",
        [PLACE] = phase == PHASE_PENDING
                      ? arena_printf(&arena, "(%s)", wire_enum_label(&job_reason_enum, job->reason))
                      : job->nodes,
    };
    enum ink state = phase == PHASE_RUNNING              ? INK_GOOD
                     : phase == PHASE_PENDING            ? INK_WARNING
                     : job->state == JOB_STATE_COMPLETED ? INK_FAINT
                                                         : INK_BAD;
    draw_row(row, cells, is_chosen ? INK_CHOSEN : INK_PLAIN, is_chosen ? INK_CHOSEN : state);
}

/* Finds the rows around the chosen one. */
static int find_page(struct picture *picture, struct outlook *outlook, struct arena *arena,
                     struct job_findings *found, struct error *error)
{
    struct job_search search = {
        .words = outlook->search,
        .phases =
            outlook->shows_ended ? 1U << PHASE_ENDED : 1U << PHASE_RUNNING | 1U << PHASE_PENDING,
        .order = arena_printf(arena, "%s%s", outlook->is_reversed ? "-" : "",
                              search_order_name(outlook->order)),
        .most = outlook->page_rows,
    };
    for (;;) {
        outlook->first = MIN(outlook->first, outlook->chosen);
        if (outlook->chosen - outlook->first >= search.most)
            outlook->first = outlook->chosen - search.most + 1;
        search.first = outlook->first;
        if (search_jobs(picture, &search, arena, found, error) < 0)
            return -1;
        if (outlook->chosen < MAX(found->total, 1))
            return 0;
        outlook->chosen = MAX(found->total, 1) - 1;
        outlook->first = 0;
    }
}

/* Returns how many rows there are. */
static size_t draw_queue(int row, int end, struct picture *picture, struct outlook *outlook)
{
    SCOPED_ARENA(arena);
    const char *headings[COLUMN_COUNT];
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        headings[i] = columns[i].heading;
    draw_row(row++, headings, INK_HEADING, INK_HEADING);
    struct pen pen = pen_at(row);
    struct job_findings found;
    struct error error;
    outlook->page_rows = (size_t)MAX(end - row, 1);
    free(outlook->chosen_job);
    outlook->chosen_job = NULL;
    if (find_page(picture, outlook, &arena, &found, &error) < 0) {
        pen_text(&pen, INK_BAD, error.message);
        return 0;
    }
    if (!found.count)
        pen_text(&pen, INK_FAINT,
                 *outlook->search                       ? "No job matches."
                 : picture_hides(picture, PRIVATE_JOBS) ? "No jobs that PrivateData lets you see."
                                                        : "No jobs.");
    for (size_t i = 0; i < found.count; i++) {
        bool is_chosen = outlook->first + i == outlook->chosen;
        draw_job(row++, found.jobs[i], picture_now(picture), is_chosen);
        if (is_chosen)
            outlook->chosen_job = xstrdup(seen_job_reference(found.jobs[i], &arena));
    }
    return found.total;
}

static void draw_why(int row, const struct outlook *outlook)
{
    struct pen pen = pen_at(row);
    pen_printf(&pen, INK_HEADING, "Job %s", outlook->explained);
    pen = pen_at(row + 1);
    if (outlook->refusal)
        pen_paragraph(&pen, INK_BAD, outlook->refusal);
    for (size_t i = 0; outlook->why && i < outlook->why->lines_count; i++) {
        const struct why_line *line = &outlook->why->lines[i];
        pen_paragraph(&pen, line->kind == WHY_KIND_SUMMARY ? INK_BOLD : INK_PLAIN, line->text);
        pen.column = 4;
        if (line->command)
            pen_paragraph(&pen, INK_PARTLY, line->command);
        pen.column = 0;
    }
}

static void draw_key(struct pen *pen, const char *key, const char *meaning)
{
    pen_text(pen, INK_BOLD, key);
    pen_printf(pen, INK_FAINT, " %s  ", meaning);
}

static void draw_keys(int row, const struct outlook *outlook, size_t total)
{
    struct pen pen = pen_at(row);
    pen_repeat(&pen, INK_PLAIN, " ", pen.right);
    pen = pen_at(row);
    if (outlook->is_typing) {
        pen_printf(&pen, INK_PLAIN, "/%s", outlook->search);
        pen_text(&pen, INK_CHOSEN, " ");
        return;
    }
    draw_key(&pen, "q", "quit");
    if (outlook->explained) {
        draw_key(&pen, "Esc", "back");
        return;
    }
    draw_key(&pen, "Enter", "why");
    draw_key(&pen, "/", *outlook->search ? outlook->search : "search");
    draw_key(&pen, "e", outlook->shows_ended ? "queue" : "ended");
    draw_key(&pen, "r", "reverse");
    pen_text(&pen, INK_BOLD, "s");
    pen_printf(&pen, INK_FAINT, " sort: %s  ", search_order_name(outlook->order));
    if (total)
        pen_printf(&pen, INK_FAINT, "%zu/%zu", outlook->chosen + 1, total);
}

/* The queue gets at least about half of the rows. */
void panels_draw(struct picture *picture, struct outlook *outlook)
{
    int rows = canvas_rows(), row = 0;
    size_t total = 0;
    canvas_clear();
    draw_title(row++, picture);
    if (rows >= 14) {
        row = draw_gauges(row, &picture->sums.cluster);
        row = draw_nodes(row, picture, (rows - 8) / 8);
        row = draw_partitions(row, picture, (size_t)MAX(rows / 2 + 2 - row - 2, 0)) + 1;
    }
    if (outlook->explained)
        draw_why(row, outlook);
    else
        total = draw_queue(row, rows - 1, picture, outlook);
    draw_keys(rows - 1, outlook, total);
    canvas_show();
}
