#include "schemas/values/use_sheet.h"

#include "schemas/values/job_name.h"
#include "schemas/values/job_use.h"
#include "schemas/values/ranges.h"

#include <inttypes.h>
#include <sys/param.h>
#include <time.h>
#include <uthash.h>

enum { HOUR = 3600 };

struct use_entry {
    size_t row;
    uint64_t *used;
    UT_hash_handle hh;
};

/* TRES-seconds that are spread evenly over a time. */
struct spending {
    int64_t start, end;
    uint64_t seconds;
    const uint64_t *rates;  /* by TRES, for each of those seconds; or else */
    const uint64_t *totals; /* in all; or neither */
    uint64_t waited;
};

void use_sheet_release(struct use_sheet *sheet)
{
    HASH_CLEAR(hh, sheet->index);
    free(sheet->rows);
    buffer_release(&sheet->key);
    arena_release(&sheet->arena);
    *sheet = (struct use_sheet){ .query = sheet->query };
}

static void add_key_text(struct buffer *key, const char *text)
{
    buffer_add_text(key, text ? text : "");
    buffer_add_char(key, '\0');
}

static struct use_entry *entry_for(struct use_sheet *sheet, const struct use_row *keys)
{
    const uint64_t numbers[] = { keys->uid, keys->reservation_id, keys->size,
                                 (uint64_t)keys->time };
    struct buffer *key = &sheet->key;
    key->size = 0;
    buffer_add(key, numbers, sizeof numbers);
    add_key_text(key, keys->user);
    add_key_text(key, keys->account);
    add_key_text(key, keys->wckey);
    struct use_entry *entry;
    HASH_FIND(hh, sheet->index, key->data, key->size, entry);
    sheet->additions++;
    if (entry)
        return entry;
    struct arena *arena = &sheet->arena;
    entry = ARENA_NEW(arena, struct use_entry, 1);
    entry->row = sheet->count;
    entry->used = ARENA_NEW(arena, uint64_t, sheet->query->tres_count);
    APPEND(sheet->rows, sheet->count,
           (struct use_row){ .uid = keys->uid,
                             .user = arena_strdup(arena, keys->user),
                             .account = arena_strdup(arena, keys->account),
                             .wckey = arena_strdup(arena, keys->wckey),
                             .reservation_id = keys->reservation_id,
                             .size = keys->size,
                             .time = keys->time,
                             .used = entry->used,
                             .used_count = sheet->query->tres_count });
    struct bytes kept = arena_bytes(arena, buffer_bytes(key));
    HASH_ADD_KEYPTR(hh, sheet->index, kept.data, kept.size, entry);
    return entry;
}

void use_sheet_add_row(struct use_sheet *sheet, const struct use_row *row)
{
    const struct use_entry *entry = entry_for(sheet, row);
    sheet->rows[entry->row].jobs += row->jobs;
    sheet->rows[entry->row].waited += row->waited;
    for (size_t i = 0; i < row->used_count && i < sheet->query->tres_count; i++)
        entry->used[i] += row->used[i];
}

static int64_t local_midnight(int64_t time, int days_later)
{
    struct tm parts;
    localtime_r(&(time_t){ time }, &parts);
    return mktime(&(struct tm){ .tm_year = parts.tm_year,
                                .tm_mon = parts.tm_mon,
                                .tm_mday = parts.tm_mday + days_later,
                                .tm_isdst = -1 });
}

static void spend_within(struct use_sheet *sheet, const struct use_row *keys,
                         const struct spending *spending, int64_t since, int64_t until)
{
    const struct use_entry *entry = entry_for(sheet, keys);
    int64_t start = spending->start, end = spending->end;
    uint64_t seconds = amount_within(spending->seconds, start, end, since, until);
    sheet->rows[entry->row].waited += amount_within(spending->waited, start, end, since, until);
    for (size_t i = 0; i < sheet->query->tres_count; i++) {
        if (spending->rates)
            entry->used[i] += spending->rates[i] * seconds;
        else if (spending->totals)
            entry->used[i] += amount_within(spending->totals[i], start, end, since, until);
    }
}

static bool is_by_time(const struct use_query *query)
{
    return query->grouping == USE_GROUPING_HOUR || query->grouping == USE_GROUPING_DAY;
}

static void spend(struct use_sheet *sheet, struct use_row keys, const struct spending *spending)
{
    const struct use_query *query = sheet->query;
    int64_t since = MAX(spending->start, query->since), until = MIN(spending->end, query->until);
    for (int64_t next; since < until; since = next) {
        next = until;
        if (query->grouping == USE_GROUPING_HOUR) {
            keys.time = since - (since - query->since) % HOUR;
            next = MIN(keys.time + HOUR, until);
        } else if (query->grouping == USE_GROUPING_DAY) {
            keys.time = local_midnight(since, 0);
            next = MIN(MAX(local_midnight(since, 1), since + 1), until);
        }
        spend_within(sheet, &keys, spending, since, next);
    }
}

static struct use_row keys_kept(const struct use_query *query, struct use_row all)
{
    struct use_row kept = { .reservation_id = all.reservation_id };
    if (query->grouping == USE_GROUPING_RESERVATION)
        kept.time = all.time;
    if (query->grouping == USE_GROUPING_RESERVATION || query->grouping == USE_GROUPING_HOUR)
        return kept;
    all.time = 0;
    all.size = query->grouping == USE_GROUPING_SIZE ? all.size : 0;
    return all;
}

static uint64_t waiting_tasks(const struct job *job)
{
    SCOPED_RANGES(tasks);
    struct error ignored;
    ranges_parse(job->array_pending, MAX_ARRAY_SIZE, &tasks, &ignored);
    return MAX(ranges_size(&tasks), 1);
}

static void add_wait(struct use_sheet *sheet, struct use_row keys, const struct job *job,
                     int64_t now)
{
    int64_t end = job_stretch_count(job)            ? job->start_time
                  : job_state_has_ended(job->state) ? job->end_time
                                                    : now;
    /* A federated job's wait counts where it ran. */
    if (!job->eligible_time || end <= job->eligible_time || job->state == JOB_STATE_REVOKED)
        return;
    uint64_t cpus = tres_requested(job).cpus * waiting_tasks(job);
    spend(sheet, keys,
          &(struct spending){ job->eligible_time, end,
                              .waited = cpus * (uint64_t)(end - job->eligible_time) });
}

void use_sheet_add_job(struct use_sheet *sheet, const struct job *job, int64_t now)
{
    static const struct job_spec nothing_asked;
    const struct use_query *query = sheet->query;
    const struct job_spec *spec = job->spec ? job->spec : &nothing_asked;
    size_t stretches = job_stretch_count(job);
    struct use_row keys = { .uid = job->uid,
                            .user = job->user,
                            .account = spec->account,
                            .wckey = spec->wckey,
                            .reservation_id = job->reservation_id,
                            .time = job->start_time };
    bool by_size = query->grouping == USE_GROUPING_SIZE;
    if ((job->origin == JOB_ORIGIN_ARCHIVED && !by_size) ||
        (query->grouping == USE_GROUPING_RESERVATION && !keys.reservation_id))
        return;
    if (stretches && query->tres_count) {
        struct tres first = job_stretch(job, 0, now).tres;
        keys.size = tres_named(&first, spec->licenses, query->tres[0]);
    }
    keys = keys_kept(query, keys);
    if (is_by_time(query))
        add_wait(sheet, keys, job, now);
    FREED uint64_t *rates = xcalloc(query->tres_count + 1, sizeof *rates);
    struct stretch stretch = { 0 };
    for (size_t i = 0; i < stretches; i++) {
        stretch = job_stretch(job, i, now);
        for (size_t tres = 0; tres < query->tres_count; tres++)
            rates[tres] = tres_named(&stretch.tres, spec->licenses, query->tres[tres]);
        spend(sheet, keys,
              &(struct spending){ stretch.start, stretch.end, (uint64_t)stretch.seconds,
                                  .rates = rates });
    }
    bool meets_window = job->start_time < query->until &&
                        (stretch.end > query->since || job->start_time >= query->since);
    if (by_size && stretches && meets_window) {
        size_t row = entry_for(sheet, &keys)->row;
        sheet->rows[row].jobs++;
    }
}

void use_sheet_add_period(struct use_sheet *sheet, const struct past_period *use)
{
    const struct use_query *query = sheet->query;
    if (query->grouping == USE_GROUPING_SIZE ||
        (query->grouping == USE_GROUPING_RESERVATION && !use->reservation_id))
        return;
    FREED uint64_t *totals = xcalloc(query->tres_count + 1, sizeof *totals);
    for (size_t i = 0; i < query->tres_count; i++)
        totals[i] = amount_listed(use->amounts, query->tres[i]);
    struct use_row keys = { .uid = use->uid,
                            .user = use->user,
                            .account = use->account,
                            .wckey = use->wckey,
                            .reservation_id = use->reservation_id,
                            .time = use->end - 1 };
    spend(sheet, keys_kept(query, keys),
          &(struct spending){ use->start, use->end, .totals = totals,
                              .waited = is_by_time(query) ? use->waited : 0 });
}

void amounts_list(const char *const *names, const uint64_t *amounts, size_t count,
                  struct buffer *out)
{
    const char *comma = "";
    for (size_t i = 0; i < count; i++) {
        if (amounts[i]) {
            buffer_printf(out, "%s%s=%" PRIu64, comma, names[i], amounts[i]);
            comma = ",";
        }
    }
}

struct past_period use_sheet_period(struct use_sheet *sheet, const struct use_row *row)
{
    SCOPED_BUFFER(amounts);
    amounts_list(sheet->query->tres, row->used, row->used_count, &amounts);
    return (struct past_period){ .kind = PERIOD_KIND_USE,
                                 .start = row->time,
                                 .end = local_midnight(row->time, 1),
                                 .amounts = arena_strdup(&sheet->arena, buffer_text(&amounts)),
                                 .user = row->user,
                                 .uid = row->uid,
                                 .account = row->account,
                                 .wckey = row->wckey,
                                 .waited = row->waited,
                                 .reservation_id = row->reservation_id };
}
