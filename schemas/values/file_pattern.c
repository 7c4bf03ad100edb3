#include "schemas/values/file_pattern.h"

#include "schemas/base/text.h"

enum { MAX_PADDING = 10 };

/* What Slurm writes for %a outside an array. */
#define NO_ARRAY_INDEX 4294967294U

/* A % with its optional width and its letter. */
struct field {
    int width;
    char letter; /* NUL if the pattern ends first */
    size_t length;
};

static struct field scan_field(const char *percent)
{
    struct field field = { .length = 1 };
    for (; percent[field.length] >= '0' && percent[field.length] <= '9'; field.length++) {
        field.width = field.width * 10 + (percent[field.length] - '0');
        field.width = field.width > MAX_PADDING ? MAX_PADDING : field.width;
    }
    field.letter = percent[field.length];
    field.length += field.letter != '\0';
    return field;
}

static bool number_for(char letter, const struct pattern_values *values, uint32_t *number)
{
    const struct job *job = values->job;
    bool is_task = job->array_job_id && text_is_empty(job->array_pending);
    uint32_t index = is_task ? job->array_task_id : NO_ARRAY_INDEX;
    const struct {
        char letter;
        uint32_t number;
    } numbers[] = {
        { 'A', job->array_job_id ? job->array_job_id : job->id },
        { 'a', index },
        { 'b', index % 10 },
        { 'J', job->id },
        { 'j', job->id },
        { 'n', values->node_index },
        { 'r', job->restarts },
        { 's', values->step_id },
        { 't', values->task },
    };
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (numbers[i].letter == letter) {
            *number = numbers[i].number;
            return true;
        }
    return false;
}

static const char *text_for(char letter, const struct pattern_values *values)
{
    switch (letter) {
    case '%':
        return "%";
    case 'N':
        return values->node;
    case 's':
        return values->step_id == STEP_BATCH ? "batch" : NULL;
    case 'u':
        return values->job->user;
    case 'x':
        return values->job->spec ? values->job->spec->name : NULL;
    default:
        return NULL;
    }
}

/* False if the letter stands for nothing. */
static bool expand_field(struct field field, const struct pattern_values *values,
                         struct buffer *out)
{
    const char *text = text_for(field.letter, values);
    uint32_t number;
    if (text)
        buffer_add_text(out, text);
    else if (number_for(field.letter, values, &number))
        buffer_printf(out, "%0*u", field.width, number);
    else
        return false;
    if (field.letter == 'J' && values->step_id != STEP_BATCH)
        buffer_printf(out, ".%u", values->step_id);
    return true;
}

/* A backslash anywhere turns off every %. */
static bool is_literal(const char *pattern)
{
    return strchr(pattern, '\\');
}

void file_pattern_expand(const char *pattern, const struct pattern_values *values,
                         struct buffer *out)
{
    bool literal = is_literal(pattern);
    for (const char *at = pattern; *at;) {
        if (*at == '%' && !literal) {
            struct field field = scan_field(at);
            if (!expand_field(field, values, out))
                buffer_add(out, at, field.length);
            at += field.length;
            continue;
        }
        at += *at == '\\';
        if (*at)
            buffer_add_char(out, *at++);
    }
}

bool file_pattern_is_per_node(const char *pattern)
{
    if (is_literal(pattern))
        return false;
    for (const char *at = strchr(pattern, '%'); at;) {
        struct field field = scan_field(at);
        if (field.letter && strchr("tnN", field.letter))
            return true;
        at = strchr(at + field.length, '%');
    }
    return false;
}

const char *job_file_pattern(const struct job *job, int fd)
{
    const struct job_spec *spec = job->spec ? job->spec : &(const struct job_spec){ 0 };
    const char *pattern = fd == 0 ? spec->input : spec->output;
    if (fd == 2 && !text_is_empty(spec->error))
        pattern = spec->error;
    if (!text_is_empty(pattern))
        return text_equal_nocase(pattern, "none") ? "/dev/null" : pattern;
    if (fd == 0)
        return "/dev/null";
    return job->array_job_id ? "slurm-%A_%a.out" : "slurm-%j.out";
}
