#include "nodes/step/user/hooks.h"

#include "broker/runtime/capture.h"
#include "nodes/step/user_process.h"
#include "schemas/base/text.h"

#include <stdio.h>
#include <unistd.h>

static const char *after_word(const char *line, const char *word)
{
    const char *rest = text_after(line + strspn(line, " \t"), word);
    return rest && (*rest == ' ' || *rest == '\t') ? rest + strspn(rest, " \t") : NULL;
}

static void obey(const char *line, struct environment *environment)
{
    const char *text = after_word(line, "print");
    const char *assignment = after_word(line, "export"), *unwanted = after_word(line, "unset");
    if (text) {
        dprintf(STDOUT_FILENO, "%s\n", text);
    } else if (assignment && *assignment != '=' && strchr(assignment, '=')) {
        FREED char *name = xstrndup(assignment, strcspn(assignment, "= \t"));
        environment_set(environment, name, "%s", strchr(assignment, '=') + 1);
    } else if (unwanted) {
        FREED char *name = xstrndup(unwanted, strcspn(unwanted, " \t"));
        environment_unset(environment, name);
    }
}

bool hooks_run_prolog(const char *name, const char *program, struct environment *environment)
{
    SCOPED_BUFFER(output);
    SCOPED_ARENA(arena);
    struct error error;
    struct capture prolog = { .program = program, .environment = environment->entries };
    int code = capture_run(&prolog, &output, &error);
    if (code < 0)
        user_process_complain("%s failed: %s", name, error.message);
    if (code > 0)
        user_process_complain("%s failed status=%d from %s", name, code, program);
    if (code != 0)
        return false;
    size_t count;
    const char **lines = text_split(&arena, buffer_text(&output), '\n', &count);
    for (size_t i = 0; i < count; i++)
        obey(lines[i], environment);
    return true;
}

void hooks_run_epilog(const char *program, const struct environment *environment, unsigned seconds)
{
    struct error ignored;
    struct capture epilog = { .program = program,
                              .environment = environment->entries,
                              .seconds = seconds };
    capture_run(&epilog, NULL, &ignored);
}
