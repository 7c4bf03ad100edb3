/* An NSS module that stands for LDAP. It serves /run/directory/passwd and group, is unavailable
 * while those are missing, and hangs while another process has the folder locked. */
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <nss.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

NSS_DECLARE_MODULE_FUNCTIONS(directory)

static FILE *open_table(const char *path)
{
    int folder = open("/run/directory", O_RDONLY | O_CLOEXEC);
    flock(folder, LOCK_SH);
    close(folder);
    return fopen(path, "re");
}

static enum nss_status conclude(FILE *table, int result, int *error)
{
    *error = table ? result : ENOENT;
    if (!table)
        return NSS_STATUS_UNAVAIL;
    fclose(table);
    if (result == ERANGE)
        return NSS_STATUS_TRYAGAIN;
    return result ? NSS_STATUS_NOTFOUND : NSS_STATUS_SUCCESS;
}

/* A directory's entries may have colons. The tables spell those as semicolons. */
static char *with_colons(char *text)
{
    for (char *at = text; (at = strchr(at, ';'));)
        *at = ':';
    return text;
}

static enum nss_status find_user(const char *name, uid_t uid, struct passwd *out, char *room,
                                 size_t size, int *error)
{
    FILE *table = open_table("/run/directory/passwd");
    int result = 0;
    while (table && !(result = fgetpwent_r(table, out, room, size, &(struct passwd *){ 0 })))
        if (name ? strcmp(with_colons(out->pw_name), name) == 0 : out->pw_uid == uid)
            break;
    return conclude(table, result, error);
}

static enum nss_status find_group(const char *name, gid_t gid, struct group *out, char *room,
                                  size_t size, int *error)
{
    FILE *table = open_table("/run/directory/group");
    int result = 0;
    while (table && !(result = fgetgrent_r(table, out, room, size, &(struct group *){ 0 })))
        if (name ? strcmp(with_colons(out->gr_name), name) == 0 : out->gr_gid == gid)
            break;
    return conclude(table, result, error);
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): glibc chooses the names.
enum nss_status _nss_directory_getpwnam_r(const char *name, struct passwd *out, char *room,
                                          size_t size, int *error)
{
    return find_user(name, 0, out, room, size, error);
}

enum nss_status _nss_directory_getpwuid_r(uid_t uid, struct passwd *out, char *room, size_t size,
                                          int *error)
{
    return find_user(NULL, uid, out, room, size, error);
}

enum nss_status _nss_directory_getgrnam_r(const char *name, struct group *out, char *room,
                                          size_t size, int *error)
{
    return find_group(name, 0, out, room, size, error);
}

enum nss_status _nss_directory_getgrgid_r(gid_t gid, struct group *out, char *room, size_t size,
                                          int *error)
{
    return find_group(NULL, gid, out, room, size, error);
}

enum nss_status _nss_directory_initgroups_dyn(const char *user, gid_t primary, long *count,
                                              long *capacity, gid_t **groups, long limit,
                                              int *error)
{
    FILE *table = open_table("/run/directory/group");
    struct group entry;
    char room[4096];
    while (table && !fgetgrent_r(table, &entry, room, sizeof room, &(struct group *){ 0 })) {
        for (char **member = entry.gr_mem; *member; member++) {
            if (strcmp(*member, user) != 0)
                continue;
            if (*count == *capacity)
                *groups = reallocarray(*groups, (size_t)(*capacity *= 2), sizeof **groups);
            (*groups)[(*count)++] = entry.gr_gid;
        }
    }
    return conclude(table, 0, error);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
