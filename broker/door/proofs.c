#include "broker/door/proofs.h"

#include "broker/plugins/helper.h"
#include "broker/plugins/poster.h"
#include "broker/runtime/install.h"
#include "broker/runtime/log.h"
#include "schemas/base/text.h"

struct proof_under_check {
    struct helper_call call;
    struct visitor *visitor;
};

static void adopt(struct door *door, const struct plugin_settings *settings)
{
    door->checks_proofs = settings && settings->auth;
    if (door->checks_proofs && !door->auth)
        door->auth = helper_new(door->loop, (struct helper_options){ .program = PATH_PLUGIN_HELPER,
                                                                     .title = "the auth plugin" });
    if (door->checks_proofs)
        helper_configure(door->auth, &(struct plugins_start){ .settings = settings });
}

void proofs_start(struct door *door)
{
    SCOPED_ARENA(arena);
    adopt(door, poster_read(door->path, &arena));
}

void door_set_plugins(struct door *door, const struct plugin_settings *settings)
{
    struct error error;
    adopt(door, settings);
    if (poster_put_up(door->path, settings, &error) < 0)
        log_error("commands here will not know of the cluster's plugins: %s", error.message);
    if (settings && text_equal(settings->auth, "none"))
        log_warning("auth/none lets anybody on this host act as any user, root too");
}

void proofs_release(struct door *door)
{
    helper_destroy(&door->auth);
}

static void refuse_from_now_on(struct visitor *visitor, const char *why)
{
    visitor->refusal = xmalloc(sizeof *visitor->refusal);
    error_set(visitor->refusal, ERROR_CODE_DENIED,
              "%s; with SLUICE_AUTH=kernel you are who this host's kernel says", why);
}

static void on_checked(struct helper_call *call, const struct message *reply)
{
    struct visitor *visitor = CONTAINER_OF(call, struct proof_under_check, call)->visitor;
    SCOPED_ARENA(arena);
    struct error error;
    const struct proof_checked *checked =
        message_decode_reply(reply, &proof_checked_type, &arena, &error);
    if (!checked) {
        refuse_from_now_on(visitor, error.message);
    } else if (checked->caller->uid == UID_NOBODY || checked->caller->gid == UID_NOBODY) {
        refuse_from_now_on(visitor, "the proof names an id that no process can have");
    } else {
        visitor->sender.uid = checked->caller->uid;
        visitor->sender.gid = checked->caller->gid;
    }
    free(visitor->check);
    visitor->check = NULL;
    visitor_take_turn(&visitor->place);
}

int proofs_check(struct visitor *visitor, const struct message *message, struct error *error)
{
    SCOPED_ARENA(arena);
    if (visitor->has_spoken)
        return fail(error, ERROR_CODE_INVALID, "identify must be a connection's first message");
    if (!visitor->door->checks_proofs)
        return 0; /* the settings have changed since the command looked */
    const struct identify *identify = message_decode(message, &arena, error);
    if (!identify) {
        refuse_from_now_on(visitor, error->message);
        return 0;
    }
    visitor->check = xmalloc(sizeof *visitor->check);
    *visitor->check = (struct proof_under_check){
        .call = { .done = on_checked, .owner = visitor->sender.uid },
        .visitor = visitor,
    };
    struct run_as peer = { visitor->sender.uid, visitor->sender.gid };
    helper_ask(visitor->door->auth, &visitor->check->call, &proof_check_type,
               &(struct proof_check){ .proof = identify->proof, .peer = &peer });
    visitor_take_turn(&visitor->place);
    return 0;
}

void proofs_forget(struct visitor *visitor)
{
    if (visitor->check)
        helper_cancel(visitor->door->auth, &visitor->check->call);
    free(visitor->check);
    free(visitor->refusal);
    visitor->check = NULL;
    visitor->refusal = NULL;
}
