#include "controller/store/purge.h"

#include "controller/store/jobs.h"
#include "controller/store/periods.h"

#include <sys/param.h>

enum { SLICE_ROWS = 1000, SLICE_BYTES = 1 << 20, ROWS_EXAMINED = 20000 };

static const enum table tables[] = { TABLE_JOBS, TABLE_PERIODS };

struct choice_of_rows {
    struct database *database;
    const struct purge_order *order;
    struct purge_slice *slice;
    size_t examined;
    bool left_steps; /* of the last job */
};

void purge_slice_release(struct purge_slice *slice)
{
    free(slice->doomed);
    free(slice->jobs);
    free(slice->periods);
    use_sheet_release(&slice->use);
    arena_release(&slice->arena);
    *slice = (struct purge_slice){ 0 };
}

static bool has_room(const struct choice_of_rows *choice)
{
    const struct purge_slice *slice = choice->slice;
    return slice->doomed_count + slice->use.count < SLICE_ROWS && slice->bytes < SLICE_BYTES &&
           choice->examined < ROWS_EXAMINED;
}

static void doom(struct purge_slice *slice, enum purge_subject subject, enum table table,
                 uint64_t key)
{
    APPEND(slice->doomed, slice->doomed_count, (struct doomed_row){ table, key });
    slice->counts[subject]++;
}

static void take_steps(struct choice_of_rows *choice, uint64_t serial, struct past_run *past)
{
    struct purge_slice *slice = choice->slice;
    FREED struct step *steps = NULL;
    size_t count = 0;
    SCOPED_QUERY(row, choice->database,
                 "SELECT serial, record FROM steps WHERE job = ? ORDER BY serial", INTEGER(serial));
    while (query_next(&row) && !(choice->left_steps = !has_room(choice))) {
        struct step step;
        doom(slice, PURGE_SUBJECT_STEPS, TABLE_STEPS, (uint64_t)query_integer(&row, 0));
        if (choice->order->archives[PURGE_SUBJECT_STEPS] &&
            query_record(&row, 1, &step_type, &slice->arena, &step)) {
            APPEND(steps, count, step);
            slice->bytes += query_bytes(&row, 1).size;
        }
    }
    if (count)
        past->steps =
            memcpy(ARENA_NEW(&slice->arena, struct step, count), steps, count * sizeof *steps);
    past->steps_count = count;
}

/* A job goes only after its steps, which may take many slices. */
static bool take_job(void *context, uint64_t serial, int64_t end_time)
{
    struct choice_of_rows *choice = context;
    struct purge_slice *slice = choice->slice;
    struct past_run past = { 0 };
    take_steps(choice, serial, &past);
    choice->examined++;
    bool goes = !choice->left_steps && end_time < choice->order->before[PURGE_SUBJECT_JOBS];
    if (!goes && !past.steps_count)
        return has_room(choice);

    struct job *job = ARENA_NEW(&slice->arena, struct job, 1);
    SCOPED_QUERY(row, choice->database, "SELECT record FROM jobs WHERE serial = ?",
                 INTEGER(serial));
    if (!query_next(&row) || !query_record(&row, 0, &job_type, &slice->arena, job))
        return false;
    slice->bytes += query_bytes(&row, 0).size;
    job->script_hash = job->command_hash = bytes_of(NULL, 0);
    past.job = job;
    if (past.steps_count || choice->order->archives[PURGE_SUBJECT_JOBS])
        APPEND(slice->jobs, slice->job_count, past);
    if (goes) {
        doom(slice, PURGE_SUBJECT_JOBS, TABLE_JOBS, serial);
        use_sheet_add_job(&slice->use, job, end_time);
    }
    return has_room(choice);
}

static bool take_period(void *context, uint64_t key, const struct past_period *period)
{
    struct choice_of_rows *choice = context;
    struct purge_slice *slice = choice->slice;
    enum purge_subject subject = period->kind == PERIOD_KIND_OUTAGE ? PURGE_SUBJECT_EVENTS
                                 : period->kind == PERIOD_KIND_RESERVATION
                                     ? PURGE_SUBJECT_RESERVATIONS
                                     : PURGE_SUBJECT_USAGE;
    choice->examined++;
    if (!period->end || period->end >= choice->order->before[subject])
        return has_room(choice);
    doom(slice, subject, tables[slice->next.table], key);
    if (choice->order->archives[subject]) {
        SCOPED_BUFFER(encoded);
        struct past_period copy;
        struct error ignored;
        wire_encode(&past_period_type, period, &encoded);
        wire_decode_own(&past_period_type, buffer_bytes(&encoded), &slice->arena, &copy, &ignored);
        APPEND(slice->periods, slice->period_count, copy);
        slice->bytes += encoded.size;
    }
    return has_room(choice);
}

static uint64_t take_from_table(struct choice_of_rows *choice, struct history_place at)
{
    const int64_t *before = choice->order->before;
    if (tables[at.table] != TABLE_JOBS)
        return periods_visit(choice->database, tables[at.table], at.after, take_period, choice);
    return jobs_visit_closed_before(choice->database,
                                    MAX(before[PURGE_SUBJECT_JOBS], before[PURGE_SUBJECT_STEPS]),
                                    at.after, take_job, choice);
}

int purge_choose(struct database *database, const struct purge_order *order,
                 struct purge_slice *out, struct error *error)
{
    struct choice_of_rows choice = { .database = database, .order = order, .slice = out };
    out->by_day = (struct use_query){ .until = INT64_MAX,
                                      .tres = order->tres,
                                      .tres_count = order->tres_count,
                                      .grouping = USE_GROUPING_DAY };
    out->use.query = &out->by_day;
    database_begin(database);
    for (out->next = order->from; out->next.table < COUNT_OF(tables); out->next.table++) {
        out->next.after = take_from_table(&choice, out->next);
        if (out->next.after)
            break;
    }
    out->next.after -= choice.left_steps; /* so that job comes again */
    out->has_more = out->next.table < COUNT_OF(tables);
    return database_end(database, error);
}
