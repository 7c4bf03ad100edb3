#include "cli/launch/libraries.h"

#include "broker/runtime/capture.h"
#include "schemas/base/text.h"

enum { LDD_SECONDS = 60, CANNOT_RUN = 126 };

static bool is_within_any(const char *path, const char *const *folders, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *rest = text_after(path, folders[i]);
        if (rest && (rest[0] == '/' || rest[-1] == '/'))
            return true;
    }
    return false;
}

int libraries_find(const char *program, const char *excluded, struct arena *arena,
                   struct word_list *out, struct error *error)
{
    size_t folder_count = 0, line_count;
    const char **folders = text_equal_nocase(excluded, "none")
                               ? NULL
                               : text_split(arena, excluded, ',', &folder_count);
    for (size_t i = 0; i < folder_count; i++)
        if (*folders[i] != '/')
            return fail(error, ERROR_CODE_INVALID,
                        "libraries are excluded by absolute folders, or NONE; not \"%s\"",
                        folders[i]);
    SCOPED_BUFFER(listing);
    struct capture ldd = { .program = "/usr/bin/env",
                           .argv = (const char *[]){ "env", "ldd", "--", program, NULL },
                           .seconds = LDD_SECONDS,
                           .quiet = true };
    int code = capture_run(&ldd, &listing, error); /* it is 1 for a script or a static program */
    if (code >= CANNOT_RUN)
        code = fail(error, ERROR_CODE_SYSTEM,
                    "cannot run ldd (status %d); is it on PATH, and does it work?", code);
    if (code < 0)
        return fail_within(error, "cannot list the libraries of %s", program);
    const char **lines = text_split(arena, buffer_text(&listing), '\n', &line_count);
    *out = (struct word_list){ .words = ARENA_NEW(arena, const char *, line_count) };
    for (size_t i = 0; i < line_count; i++) {
        /* As in: libm.so.6 => /lib/libm.so.6 (0x7f00) */
        const char *start = strstr(lines[i], " => /"), *end = strrchr(lines[i], '(');
        if (!start || !end || end < start)
            continue;
        start += strlen(" => ");
        const char *path = arena_strndup(arena, start, (size_t)(end - 1 - start));
        if (!is_within_any(path, folders, folder_count))
            out->words[out->count++] = path;
    }
    return 0;
}

const char *libraries_folder(const char *destination, struct arena *arena)
{
    return arena_printf(arena, "%s_libs", destination);
}
