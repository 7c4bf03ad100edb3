#include "cli/submit/request.h"

#include "cli/command/report.h"
#include "cli/submit/paths.h"
#include "cli/submit/shape.h"
#include "schemas/base/text.h"

#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <unistd.h>

enum { MAX_DISPLAY = 16384, MAX_EXIT_STATUS = 255 };

const char *words_for_display(const char *const *words, size_t count, struct arena *arena)
{
    SCOPED_BUFFER(line);
    for (size_t i = 0; i < count && line.size <= MAX_DISPLAY; i++)
        buffer_printf(&line, "%s%s", i ? " " : "", words[i]);
    if (line.size > MAX_DISPLAY) {
        line.size = MAX_DISPLAY;
        while (line.size > 0 && (line.data[line.size] & 0xc0) == 0x80)
            line.size--; /* not in the middle of a UTF-8 character */
        buffer_add_text(&line, "...");
    }
    return arena_strdup(arena, buffer_text(&line));
}

int request_settle(struct submit_request *request, int argc, char **argv, struct arena *arena,
                   struct error *error)
{
    struct job_spec *spec = &request->spec;
    FREED char *here = getcwd(NULL, 0);
    if (!here)
        return fail_errno(error, "cannot tell the current folder");
    spec->submit_dir = arena_strdup(arena, here);
    spec->work_dir = spec->work_dir ? path_from(here, spec->work_dir, arena) : spec->submit_dir;

    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    spec->submit_host = arena_strdup(arena, host);
    spec->submit_line = words_for_display((const char *const *)argv, (size_t)argc, arena);
    return shape_settle(request, arena, error);
}

static int find_user(const char *name, struct run_as *out, struct error *error)
{
    const struct passwd *user = getpwnam(name);
    if (!user && text_to_u32(name, 0, UINT32_MAX - 1, &out->uid, error) == 0)
        user = getpwuid(out->uid);
    if (!user)
        return fail(error, ERROR_CODE_USER, "--uid names \"%s\", whom this host does not know",
                    name);
    *out = (struct run_as){ .uid = user->pw_uid, .gid = user->pw_gid };
    return 0;
}

static int find_group(const char *name, uint32_t *gid, struct error *error)
{
    const struct group *group = getgrnam(name);
    if (group)
        *gid = group->gr_gid;
    else if (text_to_u32(name, 0, UINT32_MAX - 1, gid, error) < 0)
        return fail(error, ERROR_CODE_INVALID, "--gid names \"%s\", which is no group here", name);
    return 0;
}

int request_run_as(const struct submit_request *request, struct arena *arena, struct run_as **out,
                   struct error *error)
{
    *out = NULL;
    if (!request->user && !request->group)
        return 0;
    *out = ARENA_NEW(arena, struct run_as, 1);
    **out = (struct run_as){ .uid = geteuid(), .gid = getegid() };
    if (request->user && find_user(request->user, *out, error) < 0)
        return -1;
    return request->group ? find_group(request->group, &(*out)->gid, error) : 0;
}

static int status_from(const char *variable, int otherwise)
{
    const char *text = getenv(variable);
    struct error ignored;
    uint32_t status;
    return text && text_to_u32(text, 1, MAX_EXIT_STATUS, &status, &ignored) == 0 ? (int)status
                                                                                 : otherwise;
}

int failure_status(void)
{
    return status_from("SLURM_EXIT_ERROR", 1);
}

int submit_failure(const struct error *error)
{
    report_failure(error);
    return error->code == ERROR_CODE_BUSY ? status_from("SLURM_EXIT_IMMEDIATE", failure_status())
                                          : failure_status();
}
