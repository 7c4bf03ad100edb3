#include "broker/local/access.h"

struct sender sender_behind(const struct host *host, const struct envelope *envelope,
                            uint32_t operator_uid)
{
    struct sender sender = { .host = host };
    if (host->peer) { /* it vouches only by name, in a link_request */
        sender.roles = ROLE_PEER;
        return sender;
    }
    if (!envelope->vouched) {
        sender.roles = ROLE_DAEMON | (host->node ? ROLE_NODE : 0);
        sender.roles |= host->controller ? ROLE_CONTROLLER : 0;
        return sender;
    }
    sender.roles = ROLE_USER;
    sender.uid = envelope->uid;
    sender.gid = envelope->gid;
    if ((host->login || host->controller) && (sender.uid == 0 || sender.uid == operator_uid))
        sender.roles |= ROLE_OPERATOR | ROLE_ADMIN;
    return sender;
}

int access_check(const struct wire_type *type, unsigned sender_roles, unsigned receiver_roles,
                 struct error *error)
{
    if (!(type->receivers & receiver_roles))
        return fail(error, ERROR_CODE_DENIED, "%s is not taken here", type->name);
    if (type->senders & sender_roles)
        return 0;
    if (type->senders & (ROLE_OPERATOR | ROLE_ADMIN))
        return fail(
            error, ERROR_CODE_DENIED,
            "only root, SlurmUser or a user with AdminLevel=%s, on a login host, may send %s",
            type->senders & ROLE_OPERATOR ? "Operator" : "Admin", type->name);
    return fail(error, ERROR_CODE_DENIED, "the caller's role may not send %s", type->name);
}
