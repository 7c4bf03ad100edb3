#include "nodes/pmix/folder.h"

#include "schemas/base/buffer.h"

#include <ftw.h>
#include <stdio.h>

enum { OPEN_FOLDERS = 16 };

static char *make_in(const char *parent, const char *node_name)
{
    SCOPED_BUFFER(path);
    for (const char *at = parent; *at; at++) {
        if (at[0] == '%' && at[1] == 'n') {
            buffer_add_text(&path, node_name);
            at++;
        } else {
            buffer_add_char(&path, *at);
        }
    }
    buffer_add_text(&path, "/sluice-pmix.XXXXXX");
    FREED char *name = buffer_take(&path);
    return xstrdup(mkdtemp(name));
}

char *folder_make(const char *tmp_fs, const char *node_name, struct error *error)
{
    char *path = tmp_fs ? make_in(tmp_fs, node_name) : NULL;
    if (!path)
        path = make_in("/tmp", node_name);
    if (!path)
        error_set_errno(error, "cannot make a folder in TmpFS or in /tmp");
    return path;
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    remove(path);
    return 0;
}

void folder_remove(const char *path)
{
    nftw(path, remove_one, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}
