/* pam_sluice: admits to a node only those who have a job there, and makes their sessions part of
 * it. It runs inside sshd, so it links nothing of Sluice's and leaves the talking to
 * sluice-session. */
#include "broker/runtime/install.h"
#include "nodes/pam/answer.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <security/pam_ext.h>
#include <security/pam_modules.h>
#include <security/pam_modutil.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <syslog.h>
#include <unistd.h>

enum { NUMBER_SIZE = 16, GROUP_SIZE = 256 };

struct login {
    pam_handle_t *pam;
    const char *user, *origin, *door;
    char uid[NUMBER_SIZE];
    char program[PATH_MAX + sizeof PATH_SESSION_KEEPER + sizeof "/../../"];
};

static const char *value_of(const char *argument, const char *name)
{
    return strncmp(argument, name, strlen(name)) == 0 ? argument + strlen(name) : NULL;
}

static bool is_in_any(const struct login *login, const char *groups)
{
    for (; *groups; groups += strcspn(groups, ","), groups += strspn(groups, ",")) {
        char group[GROUP_SIZE];
        snprintf(group, sizeof group, "%.*s", (int)strcspn(groups, ","), groups);
        if (pam_modutil_user_in_group_nam_nam(login->pam, login->user, group))
            return true;
    }
    return false;
}

/* The module is in lib/security of its install, or is a link to that. */
static bool find_program(struct login *login)
{
    static const char marker;
    char module[PATH_MAX];
    Dl_info loaded;
    if (!dladdr(&marker, &loaded) || !realpath(loaded.dli_fname, module))
        return false;
    snprintf(login->program, sizeof login->program, "%s/../../" PATH_SESSION_KEEPER,
             dirname(module));
    return access(login->program, X_OK) == 0;
}

/* Returns PAM_INCOMPLETE if the user needs a job. A fault here never locks out those who do not. */
static int prepare(struct login *login, int count, const char **arguments)
{
    const void *origin = NULL;
    const struct passwd *entry = pam_get_user(login->pam, &login->user, NULL) == PAM_SUCCESS
                                     ? pam_modutil_getpwnam(login->pam, login->user)
                                     : NULL;
    if (!entry)
        return PAM_USER_UNKNOWN;
    if (entry->pw_uid == 0)
        return PAM_SUCCESS;
    snprintf(login->uid, sizeof login->uid, "%u", entry->pw_uid);
    pam_get_item(login->pam, PAM_RHOST, &origin);
    login->origin = origin ? origin : "";
    login->door = "";
    for (int i = 0; i < count; i++) {
        const char *groups = value_of(arguments[i], "allow_groups=");
        const char *door = value_of(arguments[i], "door=");
        if (groups && is_in_any(login, groups))
            return PAM_SUCCESS;
        if (door)
            login->door = door;
        else if (!groups)
            pam_syslog(login->pam, LOG_ERR, "%s is neither allow_groups= nor door=", arguments[i]);
    }
    if (find_program(login))
        return PAM_INCOMPLETE;
    pam_syslog(login->pam, LOG_ERR, "cannot find %s in the module's install", PATH_SESSION_KEEPER);
    return PAM_SYSTEM_ERR;
}

/* With none of the service's files, and none of its variables. */
static _Noreturn void become_program(const struct login *login, int answers, const char *session)
{
    if (dup2(answers, STDOUT_FILENO) >= 0 && fcntl(STDOUT_FILENO, F_SETFD, 0) == 0) {
        int nothing = open("/dev/null", O_RDWR);
        dup2(nothing, STDIN_FILENO);
        dup2(nothing, STDERR_FILENO);
        closefrom(STDERR_FILENO + 1);
        execve(login->program,
               (char *const *)(const char *[]){ "sluice-session", login->uid, login->origin,
                                                login->door, session, NULL },
               (char *[]){ NULL });
    }
    _exit(EXIT_FAILURE);
}

/* Closes the pipe. Returns the job's id, or tells why there is none and returns zero. */
static uint32_t take_answer(const struct login *login, const int ends[2], int flags)
{
    struct session_answer answer;
    close(ends[1]);
    if (pam_modutil_read(ends[0], (char *)&answer, sizeof answer) != sizeof answer)
        answer = (struct session_answer){ .reason = "sluice-session has failed" };
    close(ends[0]);
    if (answer.job_id)
        return answer.job_id;
    pam_syslog(login->pam, LOG_NOTICE, "refused %s: %s", login->user, answer.reason);
    if (!((unsigned)flags & PAM_SILENT))
        pam_error(login->pam, "pam_sluice: %s", answer.reason);
    return 0;
}

int pam_sm_acct_mgmt(pam_handle_t *pamh, int flags, int argc, const char **argv)
{
    struct login login = { .pam = pamh };
    int ends[2], result = prepare(&login, argc, argv);
    if (result != PAM_INCOMPLETE)
        return result;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return PAM_SYSTEM_ERR;
    pid_t child = fork();
    if (child == 0)
        become_program(&login, ends[1], NULL);
    uint32_t job_id = take_answer(&login, ends, flags);
    while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
    return job_id ? PAM_SUCCESS : PAM_PERM_DENIED;
}

/* The service goes on in the child. Its old self becomes the keeper, above all that it will start.
 */
int pam_sm_open_session(pam_handle_t *pamh, int flags, int argc, const char **argv)
{
    struct login login = { .pam = pamh };
    int ends[2], result = prepare(&login, argc, argv);
    if (result != PAM_INCOMPLETE)
        return result;
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 || pipe2(ends, O_CLOEXEC) < 0)
        return PAM_SESSION_ERR;
    char text[sizeof "SLURM_JOB_ID=" + NUMBER_SIZE];
    pid_t session = fork();
    if (session > 0) {
        snprintf(text, sizeof text, "%d", session);
        become_program(&login, ends[1], text);
    }
    uint32_t job_id = take_answer(&login, ends, flags);
    if (!job_id)
        return PAM_SESSION_ERR;
    pam_syslog(pamh, LOG_INFO, "the session of %s is part of job %u", login.user, job_id);
    snprintf(text, sizeof text, "SLURM_JOB_ID=%u", job_id);
    return pam_putenv(pamh, text);
}

int pam_sm_close_session(pam_handle_t *pamh, int flags, int argc, const char **argv)
{
    return PAM_SUCCESS;
}
