/* auth/token: a command with SLUICE_TOKEN acts as the user whom that token names. It is for CI
 * runners and containers, whose own uids mean nothing to the cluster.
 *
 *     AuthPlugin=auth/token
 *     PluginParameters=token.file=/etc/sluice/tokens
 *
 * Only the daemons may read the file. Each line is a token and a user's name. */
#include <errno.h>
#include <pwd.h>
#include <sluice/plugin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LINE = 512, SHORTEST_TOKEN = 16 };

static int start(struct sluice_host *host)
{
    return host->parameter(host, "file") ? 0 : host->failure(host, "set token.file");
}

static int prove(struct sluice_host *host, char *proof, size_t size)
{
    const char *token = getenv("SLUICE_TOKEN");
    snprintf(proof, size, "%s", token ? token : "");
    return 0;
}

/* It takes as long wherever they differ. */
static bool is_same(const char *token, const char *proof)
{
    size_t length = strlen(token);
    if (length < SHORTEST_TOKEN || length != strlen(proof))
        return false;
    unsigned difference = 0;
    for (size_t i = 0; i < length; i++)
        difference |= (unsigned char)(token[i] ^ proof[i]);
    return difference == 0;
}

static int verify(struct sluice_host *host, const char *proof, struct sluice_caller *caller)
{
    const char *path = host->parameter(host, "file");
    FILE *file = fopen(path, "re");
    if (!file)
        return host->failure(host, "cannot open %s: %s", path, strerror(errno));
    const struct passwd *user = NULL;
    for (char line[MAX_LINE]; !user && fgets(line, sizeof line, file);) {
        const char *token = strtok(line, " \t\n"), *name = strtok(NULL, " \t\n");
        if (token && name && is_same(token, proof))
            user = getpwnam(name);
    }
    fclose(file);
    if (!user)
        return host->failure(host, "SLUICE_TOKEN names no user");
    *caller = (struct sluice_caller){ user->pw_uid, user->pw_gid };
    return 0;
}

const struct sluice_auth_plugin sluice_auth_plugin = {
    .plugin = { SLUICE_AUTH_VERSION, start },
    .prove = prove,
    .verify = verify,
};
