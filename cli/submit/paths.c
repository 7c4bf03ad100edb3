#include "cli/submit/paths.h"

#include "schemas/base/text.h"

#include <sys/stat.h>
#include <unistd.h>

const char *path_from(const char *folder, const char *path, struct arena *arena)
{
    if (*path == '/')
        return path;
    if (text_is_empty(path) || text_equal(path, "."))
        return arena_strdup(arena, folder);
    return arena_printf(arena, "%s/%s", text_equal(folder, "/") ? "" : folder,
                        text_after(path, "./") ? path + 2 : path);
}

const char *path_search(const char *name, int mode, struct arena *arena)
{
    const char *list = getenv("PATH");
    if (!list || strchr(name, '/'))
        return NULL;
    size_t count;
    const char **folders = text_split(arena, list, ':', &count);
    for (size_t i = 0; i < count; i++) {
        const char *path = path_from(folders[i], name, arena);
        struct stat file;
        if (stat(path, &file) == 0 && S_ISREG(file.st_mode) && access(path, mode) == 0)
            return path;
    }
    return NULL;
}
