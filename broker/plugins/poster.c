#include "broker/plugins/poster.h"

#include "broker/plugins/plugin.h"
#include "schemas/base/file.h"
#include "schemas/wire/wire.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define POSTER_PATH "%s.plugins"

int poster_put_up(const char *door, const struct plugin_settings *settings, struct error *error)
{
    FREED char *path = xasprintf(POSTER_PATH, door);
    if (!settings)
        return unlink(path) < 0 && errno != ENOENT ? fail_errno(error, "cannot remove %s", path)
                                                   : 0;
    SCOPED_BUFFER(encoded);
    wire_encode(&plugin_settings_type, settings, &encoded);
    return file_replace(path, buffer_bytes(&encoded), 0644, error);
}

const struct plugin_settings *poster_read(const char *door, struct arena *arena)
{
    FREED char *path = xasprintf(POSTER_PATH, door);
    OWNED(close_fd) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat poster, socket;
    /* In a folder that others can write to, anybody could have put one up. */
    if (fd < 0 || fstat(fd, &poster) < 0 || stat(door, &socket) < 0 ||
        poster.st_uid != socket.st_uid)
        return NULL;
    SCOPED_BUFFER(content);
    struct error ignored;
    struct plugin_settings *settings = ARENA_NEW(arena, struct plugin_settings, 1);
    if (file_read_fd(fd, path, MAX_TEXT, &content, &ignored) < 0 ||
        wire_decode(&plugin_settings_type, buffer_bytes(&content), arena, settings, &ignored) < 0)
        return NULL;
    plugin_trust_owner(poster.st_uid);
    return settings;
}
