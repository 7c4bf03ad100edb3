#include "cli/launch/programs.h"

#include "cli/submit/words.h"
#include "schemas/base/text.h"
#include "schemas/values/ranges.h"

static int parse_line(const char *line, struct word_list extra, struct arena *arena,
                      struct program *program, struct error *error)
{
    SCOPED_RANGES(ranks);
    struct word_list list;
    if (words_split(line, &(struct word_rules){ 0 }, arena, &list, error) < 0)
        return -1;
    if (list.count < 2)
        return fail(error, ERROR_CODE_INVALID, "write the ranks and then a program: 0-3 ./worker");
    program->ranks = text_equal(list.words[0], "*") ? NULL : list.words[0];
    if (ranges_parse(program->ranks, MAX_TASKS - 1, &ranks, error) < 0)
        return fail_within(error, "invalid task ranks");
    program->argv_count = list.count - 1 + extra.count;
    const char **argv = ARENA_NEW(arena, const char *, program->argv_count);
    for (size_t i = 0; i < program->argv_count; i++)
        argv[i] = i + 1 < list.count ? list.words[i + 1] : extra.words[i + 1 - list.count];
    program->argv = argv;
    return 0;
}

int programs_parse(const char *text, struct word_list extra, struct arena *arena,
                   struct step_command *command, struct error *error)
{
    FREED struct program *programs = NULL;
    size_t count = 0, word_count = 0;
    for (size_t number = 1; *text; number++) {
        const char *end = strchrnul(text, '\n'), *start = text + strspn(text, " \t\r");
        text = *end ? end + 1 : end;
        if (start == end || *start == '#')
            continue;
        if (count > 0 && !programs[count - 1].ranks)
            return fail(error, ERROR_CODE_INVALID, "line %zu: the line with * must be the last",
                        number);
        struct program program = { 0 };
        if (parse_line(arena_strndup(arena, start, (size_t)(end - start)), extra, arena, &program,
                       error) < 0)
            return fail_within(error, "line %zu", number);
        word_count += program.argv_count;
        if (word_count > MAX_WORDS)
            return fail(error, ERROR_CODE_INVALID, "its programs have more than %d words",
                        (int)MAX_WORDS);
        APPEND(programs, count, program);
    }
    if (count == 0)
        return fail(error, ERROR_CODE_INVALID, "it names no program");
    command->programs =
        memcpy(ARENA_NEW(arena, struct program, count), programs, count * sizeof *programs);
    command->programs_count = count;
    return 0;
}

static bool has_default(const struct step_command *command)
{
    return !command->programs[command->programs_count - 1].ranks;
}

uint32_t programs_task_count(const struct step_command *command)
{
    uint32_t count = 0;
    for (size_t i = 0; i < command->programs_count && !has_default(command); i++) {
        SCOPED_RANGES(ranks);
        struct error ignored;
        if (ranges_parse(command->programs[i].ranks, MAX_TASKS - 1, &ranks, &ignored) == 0 &&
            ranks.count > 0 && ranks.items[ranks.count - 1].last >= count)
            count = ranks.items[ranks.count - 1].last + 1;
    }
    return count;
}

static int claim(const char *text, bool *claimed, uint32_t task_count, struct error *error)
{
    SCOPED_RANGES(ranks);
    if (ranges_parse(text, MAX_TASKS - 1, &ranks, error) < 0)
        return -1;
    for (size_t i = 0; i < ranks.count; i++) {
        const struct range *range = &ranks.items[i];
        for (uint32_t rank = range->first; rank <= range->last; rank += range->step) {
            if (rank >= task_count)
                return fail(error, ERROR_CODE_INVALID,
                            "Invalid task id %u: there are only %u tasks; raise --ntasks", rank,
                            task_count);
            if (claimed[rank])
                return fail(error, ERROR_CODE_INVALID, "task %u is given two programs", rank);
            claimed[rank] = true;
        }
    }
    return 0;
}

int programs_check(const struct step_command *command, uint32_t task_count, struct error *error)
{
    if (command->programs_count == 0)
        return 0;
    FREED bool *claimed = xcalloc(task_count, sizeof *claimed);
    for (size_t i = 0; i < command->programs_count; i++)
        if (claim(command->programs[i].ranks, claimed, task_count, error) < 0)
            return -1;
    for (uint32_t rank = 0; rank < task_count && !has_default(command); rank++)
        if (!claimed[rank])
            return fail(error, ERROR_CODE_INVALID,
                        "No executable program specified for this task: rank %u; add a line for "
                        "it, or a last one for *",
                        rank);
    return 0;
}
