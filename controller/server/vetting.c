#include "controller/server/vetting.h"

#include "broker/plugins/helper.h"
#include "broker/runtime/clock.h"
#include "broker/runtime/install.h"
#include "broker/runtime/log.h"
#include "controller/server/parts.h"

#include <assert.h>
#include <sys/param.h>
#include <uthash.h>
#include <utlist.h>

enum {
    WAITING_BYTES = 256 << 20,
    WAITING_BYTES_PER_USER = 64 << 20,
    /* A plugin that crashes or hangs before each pass would otherwise take all the helper's time.
     */
    REST_SECONDS = 60,
    KEPT_COPY_SECONDS = 60,
};

/* A request that is with the plugins. */
struct vetted_request {
    struct helper_call call;
    struct server *server;
    struct incoming request; /* without its body */
    struct charge charge;
    int64_t give_up_us;
    struct vetted_request *prev, *next;
};

/* A copy of a federated job that is with the plugins, or has been. Its origin offers it again. */
struct vetted_copy {
    struct vetted_request vetted;
    struct hash key;    /* of the request, so the tasks of an array share one */
    int64_t expires_us; /* zero until the plugins have answered */
    struct job_submit *passed;
    struct error refusal;
    UT_hash_handle hh;
};

struct vetter {
    struct server *server;
    struct plugin_helper *helper;
    struct quota quota;
    struct vetted_request *requests;
    struct vetted_copy *copies;
    int64_t copies_swept_us;
    struct helper_call before_pass;
    enum { PASS_UNASKED, PASS_ASKED, PASS_ALLOWED } pass;
    int64_t rests_until_us;
};

static const struct helper_options policy_helper = { .program = PATH_POLICY_HELPER,
                                                     .title = "the site's plugins" };

static struct plugins_start start_for(const struct settings *settings, const char *conf,
                                      struct arena *arena)
{
    return (struct plugins_start){
        .settings = &settings->plugins,
        .script = arena_printf(arena, "%.*s" JOB_SUBMIT_SCRIPT, (int)(basename(conf) - conf), conf),
        .partitions = settings->partitions,
        .partitions_count = settings->partition_count,
    };
}

int vetting_try(const struct settings *settings, const char *conf, struct error *error)
{
    const struct plugin_settings *plugins = &settings->plugins;
    if (!plugins->job_submit && !plugins->auth && !plugins->folders)
        return 0;
    SCOPED_ARENA(arena);
    struct plugins_start start = start_for(settings, conf, &arena);
    return helper_try(policy_helper, &start, error);
}

void vetting_answer_helper(struct server *server, const struct message *reply)
{
    if (server->vetter)
        helper_answer(server->vetter->helper, reply);
}

static int serve_helper(struct vetter *vetter, const struct message *message, struct error *error)
{
    struct server *server = vetter->server;
    const struct wire_type *type = message->type;
    const struct helper_call *call = helper_current(vetter->helper);
    bool changes = type == &job_update_type || type == &job_hold_type;
    if (!call || (!changes && type != &job_query_type && type != &reservation_query_type))
        return fail(error, ERROR_CODE_DENIED, "plugins may not send %s", type->name);
    if (changes && (server->finishing || server->settling || store_trouble(server->store)))
        return fail(error, ERROR_CODE_OVERLOADED, "the controller takes no changes just now");
    struct sender sender = { .roles = ROLE_USER | ROLE_OPERATOR | ROLE_ADMIN,
                             .uid = server->configuration.operator_uid };
    if (message->envelope.vouched && call != &vetter->before_pass)
        sender = CONTAINER_OF(call, struct vetted_request, call)->request.sender;
    SCOPED_ARENA(arena);
    struct request request = {
        .type = type,
        .body = message_decode(message, &arena, error),
        .sender = sender,
        .asker = { .host = POLICY_HOST, .uid = sender.uid, .id = message->envelope.id },
    };
    if (!request.body)
        return -1;
    core_handle(server->core, instant_now(), &request);
    server_stir(server);
    return 0;
}

static void on_asked(void *context, const struct message *message)
{
    struct vetter *vetter = context;
    SCOPED_BUFFER(storage);
    struct error error;
    if (serve_helper(vetter, message, &error) == 0)
        return;
    struct message failure = message_failure(message->envelope.id, &error, &storage);
    helper_answer(vetter->helper, &failure);
}

static void on_pass_begun(struct helper_call *call, const struct message *reply)
{
    struct vetter *vetter = CONTAINER_OF(call, struct vetter, before_pass);
    SCOPED_ARENA(arena);
    struct error error;
    if (!message_decode_reply(reply, &ack_type, &arena, &error)) {
        bool rests = !helper_is_running(vetter->helper);
        log_error("%s; the scheduler goes on without it%s", error.message,
                  rests ? " for a minute" : "");
        if (rests)
            vetter->rests_until_us =
                clock_monotonic_us() + (int64_t)REST_SECONDS * MICROSECONDS_PER_SECOND;
    }
    vetter->pass = PASS_ALLOWED;
    server_stir(vetter->server);
}

bool vetting_may_pass(void *context, bool is_due)
{
    struct vetter *vetter = ((struct server *)context)->vetter;
    if (!vetter || vetter->pass == PASS_ASKED)
        return !vetter || !is_due;
    if (!is_due || vetter->pass == PASS_ALLOWED || clock_monotonic_us() < vetter->rests_until_us) {
        vetter->pass = PASS_UNASKED;
        return true;
    }
    vetter->pass = PASS_ASKED;
    helper_ask(vetter->helper, &vetter->before_pass, &pass_begin_type, &(struct pass_begin){ 0 });
    return false;
}

void vetting_follow_settings(struct server *server)
{
    const struct settings *settings = server->configuration.settings;
    struct vetter *vetter = server->vetter;
    if (!vetter && !settings->plugins.job_submit && !settings->plugins.sched)
        return;
    if (!vetter) {
        struct helper_options options = policy_helper;
        options.asked = on_asked;
        options.context = server->vetter = vetter = xmalloc(sizeof *vetter);
        *vetter = (struct vetter){
            .server = server,
            .helper = helper_new(server->loop, options),
            .quota = { "requests waiting for the site's plugins", WAITING_BYTES,
                       WAITING_BYTES_PER_USER },
            .before_pass = { .done = on_pass_begun, .is_urgent = true },
        };
    }
    SCOPED_ARENA(arena);
    struct plugins_start start = start_for(settings, server->options.paths.conf, &arena);
    start.kept_script =
        arena_printf(&arena, "%s/" JOB_SUBMIT_SCRIPT ".last", server->options.state_folder);
    start.stored_script = settings->job_submit_text;
    helper_configure(vetter->helper, &start);
    vetter->rests_until_us = 0;
}

bool vetting_is_due(const struct server *server, const struct incoming *request)
{
    const struct plugin_settings *plugins = &server->configuration.settings->plugins;
    const struct wire_type *type = request->message.type;
    if (request->is_vetted)
        return false;
    if (type == &job_submit_type)
        return plugins->job_submit || plugins->sched;
    return plugins->job_submit && (type == &job_update_type || type == &job_hold_type);
}

static void forget(struct vetter *vetter, struct vetted_request *vetted)
{
    DL_DELETE(vetter->requests, vetted);
    quota_return(&vetted->charge);
    free(vetted);
}

static void on_vetted(struct helper_call *call, const struct message *reply)
{
    struct vetted_request *vetted = CONTAINER_OF(call, struct vetted_request, call);
    struct server *server = vetted->server;
    struct incoming *request = &vetted->request;
    SCOPED_ARENA(arena);
    struct error error;
    const struct request_vetted *passed =
        message_decode_reply(reply, &request_vetted_type, &arena, &error);
    if (!passed) {
        struct message refusal = *reply;
        refusal.envelope.id = request->message.envelope.id;
        hub_send(server->hub, request->host, &refusal);
    } else if (!server->finishing && clock_monotonic_us() < vetted->give_up_us) {
        request->message.body = passed->body;
        request->is_vetted = true;
        if (server->vetter->pass == PASS_ALLOWED) /* the plugin has not seen this one */
            server->vetter->pass = PASS_UNASKED;
        requests_resume(server, request);
    }
    forget(server->vetter, vetted);
}

static void find_defaults(struct server *server, const struct job_submit *submit,
                          struct request_vet *vet, struct arena *arena)
{
    vet->defaults_count = submit->components_count + 1;
    struct job_defaults *defaults = ARENA_NEW(arena, struct job_defaults, vet->defaults_count);
    for (size_t i = 0; i < vet->defaults_count; i++)
        defaults[i] = core_job_defaults(server->core, vet->owner->name,
                                        i ? &submit->components[i - 1] : submit->spec, arena);
    vet->defaults = defaults;
}

/* The door repeats a request that takes long. */
static bool is_under_way(struct vetter *vetter, const struct incoming *request)
{
    const struct envelope *envelope = &request->message.envelope;
    struct vetted_request *other;
    DL_FOREACH (vetter->requests, other) {
        if (!envelope->token || other->request.message.envelope.token != envelope->token ||
            other->request.sender.uid != request->sender.uid ||
            other->request.message.type != request->message.type)
            continue;
        other->request.host = request->host;
        other->request.message.envelope = *envelope;
        return true;
    }
    return false;
}

int vetting_ask(struct server *server, const struct incoming *request, const void *body,
                const struct user *user, struct error *error)
{
    struct vetter *vetter = server->vetter;
    const struct sender *sender = &request->sender;
    struct charge charge;
    if (is_under_way(vetter, request))
        return 0;
    if (quota_take(&vetter->quota, sender->uid, request->message.body.size, &charge, error) < 0)
        return -1;
    struct vetted_request *vetted = xmalloc(sizeof *vetted);
    *vetted = (struct vetted_request){
        .call = { .done = on_vetted, .owner = sender->uid },
        .server = server,
        .request = *request,
        .charge = charge,
        .give_up_us = clock_monotonic_us() + incoming_life_us(request),
    };
    vetted->request.message.body = bytes_of(NULL, 0);
    DL_APPEND(vetter->requests, vetted);

    SCOPED_ARENA(arena);
    struct request_vet vet = { .type = request->message.type->tag,
                               .body = request->message.body,
                               .caller = &(struct run_as){ sender->uid, sender->gid },
                               .owner = user->identity };
    if (request->message.type == &job_submit_type)
        find_defaults(server, body, &vet, &arena);
    helper_ask(vetter->helper, &vetted->call, &request_vet_type, &vet);
    return 0;
}

static void on_copy_vetted(struct helper_call *call, const struct message *reply)
{
    struct vetted_copy *copy = CONTAINER_OF(call, struct vetted_copy, vetted.call);
    SCOPED_ARENA(arena);
    struct job_submit submit;
    const struct request_vetted *passed =
        message_decode_reply(reply, &request_vetted_type, &arena, &copy->refusal);
    if (passed && wire_decode(&job_submit_type, passed->body, &arena, &submit, &copy->refusal) == 0)
        copy->passed = wire_clone(&job_submit_type, &submit);
    struct notice_in_reply said;
    if (!passed &&
        wire_decode(&notice_in_reply_type, reply->body, &arena, &said, &(struct error){ 0 }) == 0 &&
        said.notice)
        error_set(&copy->refusal, ERROR_CODE_DENIED, "%s", said.notice);
    copy->expires_us = clock_monotonic_us() + (int64_t)KEPT_COPY_SECONDS * MICROSECONDS_PER_SECOND;
}

static void drop_copies(struct vetter *vetter, bool drops_all)
{
    struct vetted_copy *copy, *next;
    int64_t now_us = vetter->copies_swept_us = clock_monotonic_us();
    HASH_ITER (hh, vetter->copies, copy, next) {
        if (!drops_all && (!copy->expires_us || copy->expires_us > now_us))
            continue;
        if (!copy->expires_us)
            helper_cancel(vetter->helper, &copy->vetted.call);
        assert(vetter->copies);
        HASH_DELETE(hh, vetter->copies, copy);
        quota_return(&copy->vetted.charge);
        free(copy->passed);
        free(copy);
    }
}

static void vet_copy(struct server *server, struct hash key, struct bytes body,
                     const struct job_submit *submit, const struct identity *owner)
{
    struct vetter *vetter = server->vetter;
    struct charge charge;
    if (quota_take(&vetter->quota, owner->uid, body.size, &charge, &(struct error){ 0 }) < 0)
        return;
    struct vetted_copy *copy = xmalloc(sizeof *copy);
    *copy = (struct vetted_copy){
        .vetted = { .call = { .done = on_copy_vetted, .owner = owner->uid },
                    .server = server,
                    .request.sender = { ROLE_USER, owner->uid, submit->run_as->gid },
                    .charge = charge },
        .key = key,
    };
    HASH_ADD(hh, vetter->copies, key, sizeof key, copy);
    SCOPED_ARENA(arena);
    struct request_vet vet = {
        .type = job_submit_type.tag, .body = body, .caller = submit->run_as, .owner = owner
    };
    find_defaults(server, submit, &vet, &arena);
    helper_ask(vetter->helper, &copy->vetted.call, &request_vet_type, &vet);
}

bool vetting_find_copy(void *context, const struct job_submit *submit, const struct identity *owner,
                       const struct job_submit **out, struct error *refusal)
{
    struct server *server = context;
    struct vetter *vetter = server->vetter;
    if (!vetter)
        return false;
    int64_t now_us = clock_monotonic_us();
    if (now_us - vetter->copies_swept_us > MICROSECONDS_PER_SECOND)
        drop_copies(vetter, false);
    SCOPED_BUFFER(body);
    wire_encode(&job_submit_type, submit, &body);
    const struct hash key = hash_of(buffer_bytes(&body));
    struct vetted_copy *copy;
    HASH_FIND(hh, vetter->copies, &key, sizeof key, copy);
    if (!copy)
        vet_copy(server, key, buffer_bytes(&body), submit, owner);
    if (!copy || !copy->expires_us)
        return false;
    copy->expires_us = MIN(copy->expires_us, now_us + MICROSECONDS_PER_SECOND);
    *out = copy->passed;
    *refusal = copy->refusal;
    return true;
}

const void *vetting_add_notice(const struct reply *reply, const char *notice, struct arena *arena)
{
    const struct wire_field *field = wire_field_by_tag(reply->type, PLUGINS_TAG);
    if (!field || !notice)
        return reply->body;
    char *body = memcpy(arena_alloc(arena, 1, reply->type->size), reply->body, reply->type->size);
    *(const char **)(body + field->offset) = notice;
    return body;
}

void vetting_release(struct server *server)
{
    struct vetter *vetter = server->vetter;
    if (!vetter)
        return;
    while (vetter->requests) {
        helper_cancel(vetter->helper, &vetter->requests->call);
        forget(vetter, vetter->requests);
    }
    drop_copies(vetter, true);
    if (vetter->pass == PASS_ASKED)
        helper_cancel(vetter->helper, &vetter->before_pass);
    helper_destroy(&vetter->helper);
    free(vetter);
    server->vetter = NULL;
}
