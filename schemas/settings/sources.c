#include "schemas/settings/sources.h"

#include "schemas/base/file.h"
#include "schemas/base/text.h"

#include <errno.h>
#include <unistd.h>

static const struct settings_file *find_stored(const struct sources *sources, const char *path)
{
    for (size_t i = 0; i < sources->stored->files_count; i++)
        if (text_equal(sources->stored->files[i].path, path))
            return &sources->stored->files[i];
    return NULL;
}

bool sources_have(const struct sources *sources, const char *path)
{
    if (sources->stored)
        return find_stored(sources, path);
    return access(path, F_OK) == 0 || errno != ENOENT;
}

void sources_note(struct sources *sources, const char *path, struct bytes text)
{
    APPEND(sources->files, sources->count,
           (struct settings_file){ .path = arena_strdup(sources->arena, path),
                                   .text = arena_bytes(sources->arena, text) });
}

int sources_read(struct sources *sources, const char *path, size_t limit, struct buffer *out,
                 struct error *error)
{
    if (sources->stored) {
        const struct settings_file *file = find_stored(sources, path);
        if (!file)
            return fail(error, ERROR_CODE_INVALID, "the stored settings have no file %s", path);
        buffer_add(out, file->text.data, file->text.size);
    } else if (file_read(path, limit, out, error) < 0) {
        return -1;
    }
    sources_note(sources, path, buffer_bytes(out));
    return 0;
}

/* Their folder may have been moved. */
bool versions_have_same_files(const struct settings_version *a, const struct settings_version *b)
{
    bool same = a->files_count == b->files_count;
    for (size_t i = 0; same && i < a->files_count; i++)
        same = bytes_equal(a->files[i].text, b->files[i].text);
    return same;
}
