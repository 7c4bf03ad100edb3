#include "broker/runtime/disk_room.h"

#include <sys/statvfs.h>
#include <unistd.h>

bool disk_room_of(const char *path, struct disk_room *out)
{
    struct statvfs disk;
    if (statvfs(path, &disk) < 0)
        return false;
    *out = (struct disk_room){
        .path = path,
        .size = (uint64_t)disk.f_blocks * disk.f_frsize,
        .free = (uint64_t)(geteuid() == 0 ? disk.f_bfree : disk.f_bavail) * disk.f_frsize,
        .files = disk.f_files,
        .free_files = disk.f_favail,
        .read_only = disk.f_flag & ST_RDONLY,
    };
    return true;
}
