#include "cli/doctor/evidence.h"

#include "cli/doctor/knock.h"
#include "cli/status/node_pages.h"
#include "schemas/base/text.h"

#include <pwd.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>

enum {
    /* Each may go to the site's directory, so a large cluster compares fewer users. */
    LOOKUPS_IN_ALL = 80000,
    FEWEST_USERS = 8,
    /* The uids that useradd gives to people. */
    FIRST_PERSON = 1000,
    LAST_PERSON = 60000,
    REPLY_MARGIN_MS = 10000,
};

struct roll_call {
    struct arena *arena;
    const struct controller_status **status;
    struct error *error;
    bool is_over;
};

static void take_status(void *context, const void *reply, const struct error *error)
{
    struct roll_call *call = context;
    call->is_over = true;
    if (!reply) {
        *call->error = *error;
        return;
    }
    SCOPED_BUFFER(encoded);
    struct controller_status *copy = ARENA_NEW(call->arena, struct controller_status, 1);
    wire_encode(&controller_status_type, reply, &encoded);
    if (wire_decode_own(&controller_status_type, buffer_bytes(&encoded), call->arena, copy,
                        call->error) == 0)
        *call->status = copy;
}

/* Both at once, so that two that are down take no longer than one. */
static void ask_controllers(uint32_t patience_ms, struct arena *arena, struct evidence *out)
{
    struct ev_loop *loop = ev_loop_new(EVBACKEND_POLL | EVFLAG_NOENV);
    struct client *client = client_new(loop);
    struct roll_call calls[CONTROLLERS];
    client_set_ttl(client, patience_ms);
    for (uint32_t i = 0; i < CONTROLLERS; i++) {
        calls[i] = (struct roll_call){ .arena = arena,
                                       .status = &out->controllers[i].reply,
                                       .error = &out->controllers[i].error };
        client_set_controller(client, i + 1);
        client_ask(client, &controller_query_type, &(struct controller_query){ 0 }, take_status,
                   &calls[i]);
    }
    while (!calls[0].is_over || !calls[1].is_over)
        ev_run(loop, EVRUN_ONCE);
    out->has_door = client_has_found_door(client);
    client_destroy(&client);
    ev_loop_destroy(loop);
    for (size_t i = 0; i < CONTROLLERS; i++) {
        const struct controller_status *status = out->controllers[i].reply;
        if (status && status->in_control && (!out->leader || status->epoch > out->leader->epoch))
            out->leader = status;
    }
}

struct sample {
    struct expected_user users[MAX_COMPARED_USERS];
    size_t count, limit;
};

static void sample_add(struct sample *sample, struct expected_user user, struct arena *arena)
{
    for (size_t i = 0; i < sample->count; i++) {
        if (text_equal(sample->users[i].name, user.name)) {
            if (sample->users[i].gid == INFINITE32 && sample->users[i].uid == user.uid)
                sample->users[i].gid = user.gid;
            return;
        }
    }
    user.name = arena_strdup(arena, user.name);
    if (sample->count < sample->limit)
        sample->users[sample->count++] = user;
}

static int add_named(struct sample *sample, const struct word_list *names, struct arena *arena,
                     struct error *error)
{
    if (names->count > MAX_COMPARED_USERS)
        return fail(error, ERROR_CODE_INVALID, "--user takes at most %d users", MAX_COMPARED_USERS);
    for (size_t i = 0; i < names->count; i++) {
        const struct passwd *user = getpwnam(names->words[i]);
        if (!user)
            return fail(error, ERROR_CODE_INVALID, "this host knows no user %.200s",
                        names->words[i]);
        sample_add(sample,
                   (struct expected_user){ user->pw_name, user->pw_uid, user->pw_gid, true },
                   arena);
    }
    return 0;
}

/* A job's group need not be its owner's first. */
static void add_owners_of_jobs(struct sample *sample, struct client *client, struct arena *arena)
{
    struct error ignored;
    uint32_t fields[] = { WIRE_TAG(job, uid), WIRE_TAG(job, user) };
    struct job_query query = {
        .ended = true, .hidden = true, .fields = fields, .fields_count = COUNT_OF(fields)
    };
    const struct job_page *page = client_call(client, &job_query_type, &query, arena, &ignored);
    for (size_t i = 0; page && i < page->jobs_count; i++) {
        const struct job *job = &page->jobs[i];
        uint32_t number;
        if (job->uid && !text_is_empty(job->user) &&
            text_to_u32(job->user, 0, UINT32_MAX, &number, &ignored) < 0)
            sample_add(sample, (struct expected_user){ job->user, job->uid, INFINITE32, true },
                       arena);
    }
}

/* Files drift apart where a directory cannot. A host may well lack another's local accounts. */
static void add_local_people(struct sample *sample, struct arena *arena)
{
    FILE *file = fopen("/etc/passwd", "re");
    if (!file)
        return;
    for (const struct passwd *user; (user = fgetpwent(file));)
        if (user->pw_uid >= FIRST_PERSON && user->pw_uid <= LAST_PERSON && *user->pw_name)
            sample_add(sample,
                       (struct expected_user){ user->pw_name, user->pw_uid, user->pw_gid, false },
                       arena);
    fclose(file);
}

static bool is_remote(void)
{
    FREED char *door = client_door_path();
    struct stat status;
    return stat(door, &status) == 0 && S_ISREG(status.st_mode);
}

int evidence_gather(const struct word_list *users, uint32_t patience_ms, struct arena *arena,
                    struct evidence *out, struct error *error)
{
    struct sample *sample = ARENA_NEW(arena, struct sample, 1);
    sample->limit = MAX_COMPARED_USERS;
    if (add_named(sample, users, arena, error) < 0)
        return -1;
    *out = (struct evidence){ .is_remote = is_remote() };
    ask_controllers(patience_ms, arena, out);
    if (!out->leader)
        return 0;

    OWNED(client_destroy) struct client *client = client_new(NULL);
    client_set_ttl(client, patience_ms + REPLY_MARGIN_MS);
    out->metrics.reply = client_call(client, &metrics_query_type, &(struct metrics_query){ 0 },
                                     arena, &out->metrics.error);
    if (!out->metrics.reply && out->metrics.error.code == ERROR_CODE_UNREACHABLE) {
        out->nodes.error = out->links.error = out->checkup.error = out->metrics.error;
        return 0;
    }
    out->nodes.reply =
        node_pages_fetch(client, (struct node_query){ .hidden = true }, arena, &out->nodes.error);
    out->links.reply =
        client_call(client, &link_query_type, &(struct link_query){ 0 }, arena, &out->links.error);

    if (!users->count) {
        size_t nodes = out->nodes.reply ? out->nodes.reply->nodes_count : MAX_NODES;
        sample->limit = MIN(MAX(LOOKUPS_IN_ALL / MAX(nodes, 1), FEWEST_USERS), MAX_COMPARED_USERS);
        add_owners_of_jobs(sample, client, arena);
        if (!out->is_remote)
            add_local_people(sample, arena);
    }
    out->query = (struct checkup_query){ .users = sample->users,
                                         .users_count = sample->count,
                                         .patience_ms = patience_ms };
    out->checkup.reply =
        client_call(client, &checkup_query_type, &out->query, arena, &out->checkup.error);
    if (out->checkup.reply && !out->is_remote)
        out->knocks = knock_at_nodes(out->checkup.reply, patience_ms, arena);
    return 0;
}
