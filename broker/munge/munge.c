/* auth/munge: a command is who its munged says, which may be one that runs in its container. This
 * is a plugin like any other, so that nothing else loads libmunge. */
#include "schemas/public/plugin.h"

#include <munge.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PAYLOAD = 512, LIFE_SECONDS = 120 };

static munge_ctx_t context;
/* So that a credential which was made for another service, or cluster, is of no use here. */
static char payload[MAX_PAYLOAD];

static int explain(struct sluice_host *host, munge_err_t result)
{
    const char *detail = munge_ctx_strerror(context);
    return host->failure(host, "%s", detail ? detail : munge_strerror(result));
}

static int use_socket(struct sluice_host *host, const char *path)
{
    munge_err_t result = path ? munge_ctx_set(context, MUNGE_OPT_SOCKET, path) : EMUNGE_SUCCESS;
    return result == EMUNGE_SUCCESS ? 0 : explain(host, result);
}

static int start(struct sluice_host *host)
{
    snprintf(payload, sizeof payload, "sluice:%s", host->cluster);
    if (!context && !(context = munge_ctx_create()))
        return host->failure(host, "out of memory");
    munge_ctx_set(context, MUNGE_OPT_TTL, LIFE_SECONDS);
    return use_socket(host, host->parameter(host, "socket"));
}

static int prove(struct sluice_host *host, char *proof, size_t size)
{
    if (use_socket(host, getenv("SLUICE_MUNGE_SOCKET")) < 0)
        return -1;
    char *credential = NULL;
    munge_err_t result = munge_encode(&credential, context, payload, (int)strlen(payload));
    if (result != EMUNGE_SUCCESS)
        return explain(host, result);
    snprintf(proof, size, "%s", credential);
    free(credential);
    return 0;
}

static int verify(struct sluice_host *host, const char *proof, struct sluice_caller *caller)
{
    void *content = NULL;
    int size = 0;
    uid_t uid;
    gid_t gid;
    munge_err_t result = munge_decode(proof, context, &content, &size, &uid, &gid);
    bool is_ours = content && (size_t)size == strlen(payload) && !memcmp(content, payload, size);
    free(content);
    if (result != EMUNGE_SUCCESS)
        return explain(host, result);
    if (!is_ours)
        return host->failure(host, "the credential was not made for cluster %s", host->cluster);
    *caller = (struct sluice_caller){ uid, gid };
    return 0;
}

const struct sluice_auth_plugin sluice_auth_plugin = {
    .plugin = { SLUICE_AUTH_VERSION, start },
    .prove = prove,
    .verify = verify,
};
