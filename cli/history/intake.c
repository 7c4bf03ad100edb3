#include "cli/history/intake.h"

#include "cli/command/report.h"
#include "schemas/base/text.h"
#include "schemas/values/job_name.h"
#include "schemas/values/past_checks.h"
#include "schemas/values/timestamp.h"
#include "schemas/wire/wire.h"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sys/param.h>
#include <unistd.h>
#include <uthash.h>

/* A request is one commit, and holds up the controller's others for that long. */
enum { REQUEST_ROWS = 500, REQUEST_BYTES = 512 << 10 };
enum { CLOCK_SLACK = 24 * 3600 /* for a wrong time zone */, MOST_TASKS_WITH_ONE_ID = 1000 };

struct local_name {
    uint32_t id;
    UT_hash_handle hh;
};

static uint32_t uid_named(const char *name)
{
    const struct passwd *user = getpwnam(name);
    return user ? user->pw_uid : INFINITE32;
}

static uint32_t gid_named(const char *name)
{
    const struct group *group = getgrnam(name);
    return group ? group->gr_gid : INFINITE32;
}

static uint32_t local_id(struct intake *intake, struct local_name **known, const char *name,
                         uint32_t (*look_up)(const char *))
{
    struct local_name *entry;
    HASH_FIND_STR(*known, name, entry);
    if (!entry) {
        const char *key = arena_strdup(&intake->names, name);
        entry = ARENA_NEW(&intake->names, struct local_name, 1);
        entry->id = look_up(name);
        HASH_ADD_KEYPTR(hh, *known, key, strlen(key), entry);
    }
    return entry->id;
}

/* Names decide, since the other site's numbers may be other people's here. */
static void settle_owner(struct intake *intake, struct job *job)
{
    const struct passwd *user = job->user || job->uid == INFINITE32 ? NULL : getpwuid(job->uid);
    if (user)
        job->user = arena_strdup(&intake->arena, user->pw_name);
    else if (job->user)
        job->uid = local_id(intake, &intake->users, job->user, uid_named);
    if (job->group)
        job->gid = local_id(intake, &intake->groups, job->group, gid_named);
}

static int spool_failure(struct error *error)
{
    return fail_errno(error, "cannot use a temporary file; set TMPDIR to a folder with room");
}

static int write_request(struct intake *intake, struct error *error)
{
    struct buffer *encoded = &intake->encoded;
    encoded->size = 0;
    wire_encode(&history_import_type,
                &(struct history_import){ .jobs = intake->runs, .jobs_count = intake->run_count },
                encoded);
    if (intake->run_count && (fwrite(&encoded->size, sizeof encoded->size, 1, intake->spool) != 1 ||
                              fwrite(encoded->data, encoded->size, 1, intake->spool) != 1))
        return spool_failure(error);
    intake->run_count = intake->step_count = intake->bytes = 0;
    arena_release(&intake->arena);
    return 0;
}

static void add_run(struct intake *intake, const struct job *job)
{
    intake->runs[intake->run_count++] =
        (struct past_run){ .job = job, .steps = &intake->steps[intake->step_count] };
}

/* If the next line is one more step of the last run, the next request names that run again. */
static int make_room(struct intake *intake, struct error *error)
{
    if (intake->run_count + intake->step_count < REQUEST_ROWS && intake->bytes < REQUEST_BYTES)
        return 0;
    FREED struct job *last =
        intake->next_steps == FOR_LAST_RUN ? wire_clone(&job_type, intake->last_job) : NULL;
    if (write_request(intake, error) < 0)
        return -1;
    free(intake->carried);
    intake->last_job = intake->carried = last;
    last = NULL;
    return 0;
}

static bool is_step_of(const struct job *ids, const struct job *job)
{
    return ids->id == job->id && ids->array_task_id == job->array_task_id;
}

static void take_step(struct intake *intake, const struct sacct_line *line)
{
    if (intake->next_steps == FOR_UNFINISHED)
        return;
    if (intake->next_steps == FOR_NO_JOB || !is_step_of(&line->job, intake->last_job)) {
        intake->orphans++;
        return;
    }
    if (!intake->run_count)
        add_run(intake, intake->last_job);
    struct step *step = &intake->steps[intake->step_count++];
    *step = line->step;
    if (!job_state_has_ended(step->state)) { /* Slurm lost track of it */
        step->state = JOB_STATE_CANCELLED;
        step->end_time = MAX(intake->last_job->end_time, step->start_time);
    }
    intake->runs[intake->run_count - 1].steps_count++;
}

/* The controller refuses a whole request for one text that is too long, and knows no lines. */
static int check_limits(struct intake *intake, const struct wire_type *type, const void *record,
                        struct error *error)
{
    SCOPED_ARENA(arena);
    intake->encoded.size = 0;
    wire_encode(type, record, &intake->encoded);
    intake->bytes += intake->encoded.size;
    return wire_decode(type, buffer_bytes(&intake->encoded), &arena,
                       arena_alloc(&arena, 1, type->size), error);
}

static int take_job(struct intake *intake, struct job *job, struct error *error)
{
    intake->highest_id = MAX(intake->highest_id, job->id);
    if (!job_state_has_ended(job->state)) {
        intake->next_steps = FOR_UNFINISHED;
        intake->unfinished++;
        return 0;
    }
    intake->next_steps = FOR_NO_JOB;
    if (job->end_time > timestamp_now() + CLOCK_SLACK)
        return fail(error, ERROR_CODE_INVALID, "its End is in the future");
    if (job->array_task_id > MOST_TASKS_WITH_ONE_ID &&
        !sacct_header_has(&intake->header, "JobIDRaw"))
        return fail(error, ERROR_CODE_INVALID,
                    "for arrays with indices above %d, add JobIDRaw to sacct's -o",
                    MOST_TASKS_WITH_ONE_ID);
    settle_owner(intake, job);
    if (past_run_check(&(struct past_run){ .job = job }, error) < 0 ||
        check_limits(intake, &job_type, job, error) < 0)
        return -1;
    add_run(intake, job);
    intake->last_job = job;
    intake->next_steps = FOR_LAST_RUN;
    intake->jobs++;
    return 0;
}

static int take_headings(struct intake *intake, const char *text, struct error *error)
{
    const struct sacct_header *header = &intake->header;
    intake->lines.has_begun = false;
    if (sacct_header_parse(text, &intake->header, error) < 0)
        return -1;
    if (!sacct_header_has(header, "User") && !sacct_header_has(header, "UID"))
        return fail(
            error, ERROR_CODE_INVALID,
            "the fields do not tell whose jobs these are; add User and Account to sacct's -o");
    if (!sacct_header_has(header, "AllocTRES") && !sacct_header_has(header, "AllocCPUS") &&
        !sacct_header_has(header, "NCPUS") && !sacct_header_has(header, "ReqCPUS") &&
        !sacct_header_has(header, "ReqTRES"))
        report_warning(
            "without the field AllocTRES, each job counts as one CPU on each of its nodes");
    intake->lines.has_begun = true;
    return 0;
}

static int take_line(struct line_reader *lines, const char *text, struct error *error)
{
    struct intake *intake = CONTAINER_OF(lines, struct intake, lines);
    if (!lines->has_begun || sacct_line_is_header(text))
        return take_headings(intake, text, error);
    if (make_room(intake, error) < 0)
        return -1;
    struct sacct_line *line = ARENA_NEW(&intake->arena, struct sacct_line, 1);
    intake->bytes += strlen(text); /* so that lines which add nothing free their memory too */
    if (sacct_line_parse(&intake->header, text, &intake->arena, line, error) < 0)
        return -1;
    if (!line->is_step)
        return take_job(intake, &line->job, error);
    if (check_limits(intake, &step_type, &line->step, error) < 0)
        return -1;
    take_step(intake, line);
    return 0;
}

int intake_open(struct intake *intake, bool skips_damage, struct error *error)
{
    const char *folder = getenv("TMPDIR");
    FREED char *path =
        xasprintf("%s/sluice-import.XXXXXX", text_is_empty(folder) ? "/tmp" : folder);
    *intake = (struct intake){ .lines = { .take = take_line, .skips_damage = skips_damage },
                               .runs = xcalloc(REQUEST_ROWS + 1, sizeof *intake->runs),
                               .steps = xcalloc(REQUEST_ROWS + 1, sizeof *intake->steps) };
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0 || unlink(path) < 0 || !(intake->spool = fdopen(fd, "w+")))
        return spool_failure(error);
    return 0;
}

void intake_release(struct intake *intake)
{
    if (intake->spool)
        fclose(intake->spool);
    HASH_CLEAR(hh, intake->users);
    HASH_CLEAR(hh, intake->groups);
    arena_release(&intake->names);
    arena_release(&intake->arena);
    buffer_release(&intake->encoded);
    free(intake->carried);
    free(intake->runs);
    free(intake->steps);
}

int intake_read(struct intake *intake, const char *path, struct error *error)
{
    intake->lines.has_begun = false;
    intake->next_steps = FOR_NO_JOB;
    if (lines_read(&intake->lines, path, error) < 0)
        return -1;
    if (!intake->lines.has_begun)
        return fail(error, ERROR_CODE_INVALID, "%s is empty", lines_source_name(path));
    return 0;
}

int intake_rewind(struct intake *intake, struct error *error)
{
    if (write_request(intake, error) < 0)
        return -1;
    return fseek(intake->spool, 0, SEEK_SET) < 0 ? spool_failure(error) : 0;
}

int intake_next(struct intake *intake, struct arena *arena, struct history_import *out,
                struct error *error)
{
    size_t size;
    if (fread(&size, sizeof size, 1, intake->spool) != 1)
        return ferror(intake->spool) ? spool_failure(error) : 0;
    void *encoded = arena_alloc(arena, 1, size);
    if (fread(encoded, size, 1, intake->spool) != 1)
        return spool_failure(error);
    return wire_decode(&history_import_type, bytes_of(encoded, size), arena, out, error) < 0 ? -1
                                                                                             : 1;
}
