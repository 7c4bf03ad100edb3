#include "cli/sim/swf.h"

#include "schemas/base/text.h"

#include <math.h>
#include <stdio.h>
#include <sys/param.h>

enum field {
    SUBMIT_TIME = 1,
    RUN_TIME = 3,
    GIVEN_CPUS = 4,
    ASKED_CPUS = 7,
    ASKED_TIME = 8,
    STATUS = 10,
    USER = 11,
    GROUP = 12,
    FIELD_COUNT = 18,
};

/* The statuses of lines that only detail the spells of a job, which has a line of its own too. */
enum { FIRST_PARTIAL = 2, LAST_PARTIAL = 4 };

/* The core takes a time of zero for none. This is a Monday, at midnight in UTC. */
enum { DEFAULT_START_TIME = 946857600 };

static const char blanks[] = " \t";

static int read_header(struct swf_reader *reader, const char *line, struct error *error)
{
    char key[16], value[32];
    if (sscanf(line, "; %15[A-Za-z] : %31s", key, value) != 2 || text_equal(value, "-1"))
        return 0;
    int result = 0;
    if (text_equal_nocase(key, "MaxProcs"))
        result = text_to_u32(value, 1, MAX_TASKS, &reader->processors, error);
    else if (text_equal_nocase(key, "MaxNodes"))
        result = text_to_u32(value, 1, MAX_TASKS, &reader->nodes, error);
    else if (text_equal_nocase(key, "UnixStartTime"))
        result = text_to_i64(value, 0, INT32_MAX, &reader->start_time, error);
    return result < 0 ? fail_within(error, "%s", key) : 0;
}

/* Some archives give times with a fraction. */
static int read_fields(const char *line, int64_t *fields, struct error *error)
{
    int count = 0;
    for (; *line && *line != ';'; count++, line += strspn(line, blanks)) {
        int length = (int)strcspn(line, " \t;");
        char *end;
        double value = strtod(line, &end);
        if (end != line + length || !(fabs(value) < 1e15))
            return fail(error, ERROR_CODE_INVALID, "field %d is \"%.*s\", which is not a number",
                        count + 1, MIN(length, 40), line);
        if (count < FIELD_COUNT)
            fields[count] = llround(value);
        line = end;
    }
    if (count != FIELD_COUNT)
        return fail(error, ERROR_CODE_INVALID,
                    "it has %d fields, and the Standard Workload Format has %d", count,
                    FIELD_COUNT);
    if (fields[SUBMIT_TIME] < 0 || fields[SUBMIT_TIME] > INT32_MAX)
        return fail(error, ERROR_CODE_INVALID, "field %d, the submit time, must be from 0 to %d",
                    SUBMIT_TIME + 1, INT32_MAX);
    return 0;
}

static enum omission omission_of(const struct workload *workload, const int64_t *fields,
                                 int64_t cpus)
{
    if (fields[RUN_TIME] <= 0)
        return OMITTED_NO_RUN;
    if (fields[ASKED_TIME] <= 0)
        return OMITTED_NO_LIMIT;
    if (cpus <= 0)
        return OMITTED_NO_CPUS;
    return cpus > (workload->cpus ? workload->cpus : MAX_TASKS) ? OMITTED_TOO_WIDE : OMISSION_COUNT;
}

int swf_read_line(struct swf_reader *reader, const char *line, struct error *error)
{
    struct workload *workload = reader->workload;
    line += strspn(line, blanks);
    if (*line == ';')
        return read_header(reader, line, error);
    if (!workload->cpus)
        workload->cpus = reader->processors ? reader->processors : reader->nodes;
    int64_t fields[FIELD_COUNT] = { 0 };
    if (read_fields(line, fields, error) < 0)
        return -1;
    if (fields[STATUS] >= FIRST_PARTIAL && fields[STATUS] <= LAST_PARTIAL)
        return 0;
    int64_t cpus = fields[ASKED_CPUS] > 0 ? fields[ASKED_CPUS] : fields[GIVEN_CPUS];
    enum omission omission = omission_of(workload, fields, cpus);
    if (omission != OMISSION_COUNT) {
        workload->omitted[omission]++;
        return 0;
    }
    char user[32], account[32];
    snprintf(user, sizeof user, "user%lld", (long long)MAX(fields[USER], 0));
    snprintf(account, sizeof account, "group%lld", (long long)MAX(fields[GROUP], 0));
    int64_t limit = MIN(fields[ASKED_TIME], INT32_MAX);
    int64_t start = reader->start_time ? reader->start_time : DEFAULT_START_TIME;
    const struct job_spec spec = { .tasks = (uint32_t)cpus, .account = account };
    return workload_add(workload,
                        (struct replay_job){ .arrival = start + fields[SUBMIT_TIME],
                                             .run_seconds = (uint32_t)MIN(fields[RUN_TIME], limit),
                                             .limit_seconds = (uint32_t)limit,
                                             .user = user,
                                             .spec = &spec },
                        (uint32_t)cpus, error);
}
