/* The small parsers of schemas/values. Each gets every input, and reads again what it wrote. */
#include "schemas/values/binding.h"
#include "schemas/values/duration.h"
#include "schemas/values/file_pattern.h"
#include "schemas/values/gpu_bind.h"
#include "schemas/values/gres.h"
#include "schemas/values/job_name.h"
#include "schemas/values/licenses.h"
#include "schemas/values/mail_types.h"
#include "schemas/values/ranges.h"
#include "schemas/values/sampling.h"
#include "schemas/values/signals.h"
#include "schemas/values/size.h"
#include "schemas/values/timestamp.h"
#include "schemas/values/ulimits.h"
#include "tests/fuzz/fuzz.h"

enum { NOW = 1700000000, MOST_INDICES = 5000 };

static struct error error;

static void read_duration(const char *text)
{
    SCOPED_BUFFER(written);
    uint32_t seconds, again;
    accepted(duration_parse_minutes(text, &again, &error), &error);
    if (!accepted(duration_parse_seconds(text, &seconds, &error), &error) || seconds == INFINITE32)
        return;
    duration_format(seconds, DURATION_FULL, &written);
    assert(duration_parse_seconds(buffer_text(&written), &again, &error) == 0 && again == seconds);
}

static void read_size(const char *text)
{
    SCOPED_BUFFER(written);
    uint64_t mebibytes;
    if (accepted(size_parse(text, &mebibytes, &error), &error))
        size_format(mebibytes, &written);
}

static void read_timestamp(const char *text, enum timestamp_bias bias)
{
    SCOPED_BUFFER(written);
    int64_t time;
    if (accepted(timestamp_parse(text, NOW, bias, &time, &error), &error))
        timestamp_format_standard(time, &written);
}

static void read_ranges(const char *text)
{
    SCOPED_BUFFER(written);
    OWNED(ranges_release) struct ranges ranges = { 0 };
    OWNED(ranges_release) struct ranges again = { 0 };
    OWNED(ranges_release) struct ranges common = { 0 };
    if (!accepted(ranges_parse(text, MOST_INDICES, &ranges, &error), &error) || !ranges.count)
        return;
    ranges_format(&ranges, &written);
    assert(ranges_parse(buffer_text(&written), MOST_INDICES, &again, &error) == 0);
    ranges_extract(&again, &ranges, &common);
    assert(again.count == 0 && ranges_size(&common) == ranges_size(&ranges));
}

static void read_jobs(const char *text, struct arena *arena)
{
    SCOPED_BUFFER(written);
    struct job_ref *jobs;
    size_t count;
    if (accepted(job_refs_parse(text, arena, &jobs, &count, &error), &error))
        for (size_t i = 0; i < count; i++)
            job_ref_format(&jobs[i], &written);
}

static void read_bindings(const char *text, struct arena *arena)
{
    struct binding_value binding;
    struct gpu_bind gpus;
    for (enum binding_subject subject = BIND_CPUS; subject <= BIND_MEMORY; subject++)
        if (accepted(binding_parse(subject, text, arena, &binding, &error), &error) &&
            binding.item_count)
            assert(binding_item_of(&binding, UINT32_MAX));
    if (accepted(gpu_bind_parse(text, arena, &gpus, &error), &error) && gpus.choice_count)
        gpu_bind_choice(&gpus, UINT32_MAX);
}

static void expand_pattern(const char *text)
{
    SCOPED_BUFFER(name);
    struct job job = { .id = 7, .user = "ann", .spec = &(struct job_spec){ .name = text } };
    file_pattern_is_per_node(text);
    file_pattern_expand(text, &(struct pattern_values){ .job = &job, .node = "n1" }, &name);
}

void fuzz(struct bytes input, const char *text, struct arena *arena)
{
    read_duration(text);
    read_size(text);
    read_timestamp(text, TIMESTAMP_FUTURE);
    read_timestamp(text, TIMESTAMP_PAST);
    read_ranges(text);
    read_jobs(text, arena);
    read_bindings(text, arena);
    expand_pattern(text);

    uint32_t number = 0;
    size_t count;
    struct license *licenses;
    struct gres_wants wants;
    struct sampling sampling;
    accepted(gres_wants_of(&(struct gres_request){ .per_node = text }, arena, &wants, &error),
             &error);
    accepted(licenses_parse(text, arena, &licenses, &count, &error), &error);
    accepted(mail_types_parse(text, &number, &error), &error);
    accepted(sampling_parse(text, &sampling, &error), &error);
    accepted(signal_parse(text, &number, &error), &error);
    accepted(ulimits_parse(text, &number, &error), &error);
}
