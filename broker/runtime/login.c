#include "broker/runtime/login.h"

#include "broker/runtime/capture.h"
#include "schemas/base/text.h"

enum { DEFAULT_SECONDS = 8 };

/* Start-up files may print anything, so the first NUL marks where the list begins. */
#define LISTING "/usr/bin/printf '\\0'; exec /usr/bin/env -0"

void login_add_defaults(struct environment *environment, const struct identity *user)
{
    environment_set_default(environment, "HOME", user->home);
    environment_set_default(environment, "USER", user->name);
    environment_set_default(environment, "LOGNAME", user->name);
    environment_set_default(environment, "SHELL", user->shell);
    environment_set_default(environment, "PATH", "/usr/local/bin:/usr/bin:/bin");
}

static int add_listed(struct environment *environment, struct buffer *output, struct error *error)
{
    const char *at = buffer_text(output), *end = at + output->size;
    if (strlen(at) + 1 >= output->size)
        return fail(error, ERROR_CODE_SYSTEM,
                    "the start-up files of the shell did not let it list its variables");
    for (at += strlen(at) + 1; at < end; at += strlen(at) + 1) {
        FREED char *name = xstrndup(at, strcspn(at, "="));
        if (!environment_get(environment, name))
            environment_import(environment, &at, 1);
    }
    return 0;
}

int login_add_variables(struct environment *environment, const struct identity *user,
                        unsigned seconds, struct error *error)
{
    const char *shell = text_is_empty(user->shell) ? "/bin/sh" : user->shell;
    if (text_list_has("nologin,false", basename(shell)))
        return 0; /* an account that cannot log in has no such variables */
    SCOPED_ENVIRONMENT(bare);
    SCOPED_BUFFER(output);
    login_add_defaults(&bare, user);
    FREED char *login_name = xasprintf("-%s", basename(shell));
    struct capture login = { .program = shell,
                             .argv = (const char *[]){ login_name, "-c", LISTING, NULL },
                             .environment = bare.entries,
                             .folder = user->home,
                             .seconds = seconds ? seconds : DEFAULT_SECONDS,
                             .quiet = true };
    if (capture_run(&login, &output, error) < 0)
        return -1;
    return add_listed(environment, &output, error);
}
