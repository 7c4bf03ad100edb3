/* sluice-lookup: asks NSS for sluice-quick, which cannot load its modules. getent would take a
 * name that is all digits for an id. */
#include "cli/quick/lookup/answer.h"
#include "schemas/base/memory.h"
#include "schemas/base/text.h"

#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>

static void print_text(const char *text)
{
    printf("%s%c", text ? text : "", '\0');
}

static void print_id(uint32_t id)
{
    printf("%u%c", id, '\0');
}

static void print_user(const struct passwd *user)
{
    if (!user)
        return;
    print_text(user->pw_name);
    print_id(user->pw_uid);
    print_id(user->pw_gid);
    print_text(user->pw_dir);
    print_text(user->pw_shell);
}

static void print_group(const struct group *group)
{
    if (!group)
        return;
    print_text(group->gr_name);
    print_id(group->gr_gid);
}

static void print_memberships(const char *user, gid_t gid)
{
    FREED gid_t *groups = NULL;
    int count = 0;
    while (getgrouplist(user, gid, groups, &count) < 0)
        groups = xreallocarray(groups, (size_t)count, sizeof *groups);
    for (int i = 0; groups && i < count; i++)
        print_id(groups[i]);
}

int main(int argc, char **argv)
{
    if (argc == 3 && text_equal(argv[1], "user")) {
        print_user(getpwnam(argv[2]));
    } else if (argc == 3 && text_equal(argv[1], "uid")) {
        print_user(getpwuid((uid_t)strtoul(argv[2], NULL, 10)));
    } else if (argc == 3 && text_equal(argv[1], "group")) {
        print_group(getgrnam(argv[2]));
    } else if (argc == 4 && text_equal(argv[1], "memberships")) {
        print_memberships(argv[2], (gid_t)strtoul(argv[3], NULL, 10));
    } else {
        fputs("sluice-lookup is for sluice-quick to run\n", stderr);
        return 2;
    }
    putchar(LOOKUP_END);
    return 0;
}
