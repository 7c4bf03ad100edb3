/* The requests of PMI-1 and PMI-2, a row for each. */
#include "nodes/step/mpi/mapping.h"
#include "nodes/step/mpi/pmi.h"
#include "schemas/base/text.h"

#include <stdio.h>

/* With its reply's other fields, it has to fit a client's line of 1024 bytes. */
enum { MAX_MAPPING = 960, MAX_EXIT_CODE = 255 };

enum outcome { ANSWERED, REFUSED, UNANSWERED };

struct call {
    struct pmi_client *client;
    struct pmi *pmi;
    const struct pmi_request *request;
    struct pmi_reply *reply; /* its command and return code are added afterwards */
    const char *refusal;     /* one word, since PMI-1 has no room for more */
};

struct pmi_command {
    enum pmi_version version;
    const char *name, *reply;
    enum outcome (*answer)(struct call *call);
    /* If it is set, the answer waits until all ranks have sent this, and what it put is known. */
    enum outcome (*before_barrier)(struct call *call);
};

static const char *field(const struct call *call, const char *name)
{
    return pmi_request_field(call->request, name);
}

static enum outcome refuse(struct call *call, const char *reason)
{
    call->refusal = reason;
    return REFUSED;
}

static enum rank_state *state_of(const struct pmi_client *client)
{
    return &client->pmi->mpi->states[client->task];
}

static uint32_t rank_of(const struct call *call)
{
    return mpi_rank_of(call->pmi->mpi, call->client->task);
}

static size_t world_size(const struct call *call)
{
    return call->pmi->mpi->world.task_nodes_count;
}

static enum outcome agree(struct call *call)
{
    return ANSWERED;
}

static enum outcome not_supported(struct call *call)
{
    return refuse(call, "not_supported_by_srun");
}

static enum outcome init(struct call *call)
{
    const char *asked = field(call, "pmi_version");
    enum pmi_version version = text_equal(asked, "1") ? PMI_1 : PMI_2;
    pmi_reply_add(call->reply, "pmi_version", "%d", version);
    pmi_reply_add(call->reply, "pmi_subversion", "%d", version == PMI_1);
    if (version == PMI_2 && !text_equal(asked, "2"))
        return refuse(call, "unknown_version");
    if (*state_of(call->client) == RANK_JOINED && !mpi_is_solitary(call->pmi->mpi))
        mpi_abort(call->pmi->mpi, 0,
                  "task %u started an MPI program when its last had not called MPI_Finalize",
                  rank_of(call));
    *state_of(call->client) = RANK_JOINED;
    call->client->version = version;
    return ANSWERED;
}

static enum outcome full_init(struct call *call)
{
    pmi_reply_add(call->reply, "pmi-version", "2");
    pmi_reply_add(call->reply, "pmi-subversion", "0");
    pmi_reply_add(call->reply, "rank", "%u", rank_of(call));
    pmi_reply_add(call->reply, "size", "%zu", world_size(call));
    pmi_reply_add(call->reply, "appnum", "0");
    pmi_reply_add(call->reply, "debugged", "FALSE");
    pmi_reply_add(call->reply, "pmiverbose", "FALSE");
    return ANSWERED;
}

static enum outcome finalize(struct call *call)
{
    *state_of(call->client) = RANK_LEFT;
    call->client->version = PMI_1; /* for the init of a script's next program */
    return ANSWERED;
}

static enum outcome abort_world(struct call *call)
{
    const char *code = field(call, "exitcode");
    uint32_t status = code ? (uint32_t)strtol(code, NULL, 10) & MAX_EXIT_CODE : EXIT_FAILURE;
    mpi_abort_for_rank(call->pmi->mpi, rank_of(call), status,
                       field(call, call->reply->version == PMI_1 ? "message" : "msg"));
    return UNANSWERED;
}

static enum outcome get_maxes(struct call *call)
{
    pmi_reply_add(call->reply, "kvsname_max", "%d", MAX_PMI_NAME);
    pmi_reply_add(call->reply, "keylen_max", "%d", MAX_PMI_KEY);
    pmi_reply_add(call->reply, "vallen_max", "%d", MAX_PMI_VALUE);
    return ANSWERED;
}

static enum outcome get_appnum(struct call *call)
{
    pmi_reply_add(call->reply, "appnum", "0");
    return ANSWERED;
}

static enum outcome get_universe_size(struct call *call)
{
    pmi_reply_add(call->reply, "size", "%zu", world_size(call));
    return ANSWERED;
}

static enum outcome get_job_name(struct call *call)
{
    pmi_reply_add(call->reply, call->reply->version == PMI_1 ? "kvsname" : "jobid", "%s",
                  call->pmi->job_name);
    return ANSWERED;
}

static enum outcome store(struct call *call, struct keys *keys, const char *key, const char *value)
{
    if (text_is_empty(key) || !value)
        return refuse(call, "key_or_value_missing");
    if (strlen(key) > MAX_PMI_KEY || strlen(value) > MAX_PMI_VALUE)
        return refuse(call, "key_or_value_too_long");
    return keys_put(keys, key, value) ? ANSWERED : refuse(call, "too_many_keys");
}

static enum outcome share(struct call *call, const char *key, const char *value)
{
    struct buffer *new_keys = &call->pmi->new_keys;
    if (new_keys->size > MAX_MPI_EXCHANGE)
        return refuse(call, "too_many_keys");
    if (store(call, &call->pmi->keys, key, value) == REFUSED)
        return REFUSED;
    buffer_printf(new_keys, "%s%c%s%c", key, '\0', value, '\0');
    return ANSWERED;
}

static enum outcome put(struct call *call)
{
    return share(call, field(call, "key"), field(call, "value"));
}

/* To PMI-2 a key that is not there is no failure. */
static enum outcome answer_with(struct call *call, const char *value)
{
    if (call->reply->version == PMI_2)
        pmi_reply_add(call->reply, "found", value ? "TRUE" : "FALSE");
    else if (!value)
        return refuse(call, "key_not_found");
    if (value)
        pmi_reply_add(call->reply, "value", "%s", value);
    return ANSWERED;
}

static const char *process_mapping(struct pmi *pmi)
{
    if (!pmi->mapping) {
        const struct mpi_world *world = &pmi->mpi->world;
        SCOPED_BUFFER(text);
        mapping_format(world->task_nodes, world->task_nodes_count, MAX_MAPPING, &text);
        pmi->mapping = buffer_take(&text);
    }
    return *pmi->mapping ? pmi->mapping : NULL;
}

static enum outcome get(struct call *call)
{
    const char *key = field(call, "key");
    if (text_equal(key, "PMI_process_mapping"))
        return answer_with(call, process_mapping(call->pmi));
    return answer_with(call, key ? keys_get(&call->pmi->keys, key) : NULL);
}

static enum outcome get_job_attribute(struct call *call)
{
    const char *key = field(call, "key");
    if (text_equal(key, "PMI_process_mapping"))
        return answer_with(call, process_mapping(call->pmi));
    FREED char *size = xasprintf("%zu", world_size(call));
    return answer_with(call, text_equal(key, "universeSize") ? size : NULL);
}

static enum outcome put_node_attribute(struct call *call)
{
    struct pmi *pmi = call->pmi;
    if (store(call, &pmi->node_attributes, field(call, "key"), field(call, "value")) == REFUSED)
        return REFUSED;
    for (uint32_t task = 0; task < pmi->mpi->supervisor->plan.task_count; task++)
        pmi_command_resume(&pmi->clients[task], &pmi->clients[task].for_attribute);
    return ANSWERED;
}

static enum outcome get_node_attribute(struct call *call)
{
    const char *key = field(call, "key");
    const char *value = key ? keys_get(&call->pmi->node_attributes, key) : NULL;
    if (key && !value && text_equal_nocase(field(call, "wait"), "true"))
        return UNANSWERED;
    return answer_with(call, value);
}

/* PMIX_Ring, an extension that MVAPICH uses: each rank learns what its two neighbours offer. */
struct ring_key {
    char text[MAX_PMI_KEY];
};

static struct ring_key ring_key(const char *side, size_t rank)
{
    struct ring_key key;
    snprintf(key.text, sizeof key.text, "sluice %s %zu", side, rank);
    return key;
}

static enum outcome offer_to_ring(struct call *call)
{
    if (share(call, ring_key("left", rank_of(call)).text, field(call, "ring-left")) == REFUSED)
        return REFUSED;
    return share(call, ring_key("right", rank_of(call)).text, field(call, "ring-right"));
}

static enum outcome close_ring(struct call *call)
{
    size_t rank = rank_of(call), size = world_size(call);
    const struct keys *keys = &call->pmi->keys;
    const char *left = keys_get(keys, ring_key("right", (rank + size - 1) % size).text);
    const char *right = keys_get(keys, ring_key("left", (rank + 1) % size).text);
    if (!left || !right)
        return refuse(call, "neighbour_not_in_ring");
    pmi_reply_add(call->reply, "ring-count", "%zu", rank);
    pmi_reply_add(call->reply, "ring-left", "%s", left);
    pmi_reply_add(call->reply, "ring-right", "%s", right);
    return ANSWERED;
}

/* A spawn of several programs is a request for each, with one answer after the last. */
static enum outcome spawn(struct call *call)
{
    bool is_last = text_equal(field(call, "spawnssofar"), field(call, "totspawns"));
    return is_last ? not_supported(call) : UNANSWERED;
}

static const struct pmi_command commands[] = {
    { PMI_1, "init", "response_to_init", .answer = init },
    { PMI_1, "finalize", "finalize_ack", .answer = finalize },
    { PMI_1, "abort", .answer = abort_world },
    { PMI_1, "get_maxes", "maxes", .answer = get_maxes },
    { PMI_1, "get_appnum", "appnum", .answer = get_appnum },
    { PMI_1, "get_universe_size", "universe_size", .answer = get_universe_size },
    { PMI_1, "get_my_kvsname", "my_kvsname", .answer = get_job_name },
    { PMI_1, "put", "put_result", .answer = put },
    { PMI_1, "get", "get_result", .answer = get },
    { PMI_1, "barrier_in", "barrier_out", .before_barrier = agree, .answer = agree },
    { PMI_1, "publish_name", "publish_result", .answer = not_supported },
    { PMI_1, "unpublish_name", "unpublish_result", .answer = not_supported },
    { PMI_1, "lookup_name", "lookup_result", .answer = not_supported },
    { PMI_1, "spawn", "spawn_result", .answer = spawn },

    /* The reply to each of these is NAME-response. */
    { PMI_2, "fullinit", .answer = full_init },
    { PMI_2, "finalize", .answer = finalize },
    { PMI_2, "abort", .answer = abort_world },
    { PMI_2, "job-getid", .answer = get_job_name },
    { PMI_2, "kvs-put", .answer = put },
    { PMI_2, "kvs-get", .answer = get },
    { PMI_2, "kvs-fence", .before_barrier = agree, .answer = agree },
    { PMI_2, "ring", .before_barrier = offer_to_ring, .answer = close_ring },
    { PMI_2, "info-getjobattr", .answer = get_job_attribute },
    { PMI_2, "info-putnodeattr", .answer = put_node_attribute },
    { PMI_2, "info-getnodeattr", .answer = get_node_attribute },
};

static const struct pmi_command *find_command(enum pmi_version version, const char *name)
{
    static const struct pmi_command other_of_pmi2 = { PMI_2, .answer = not_supported };
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (commands[i].version == version && text_equal(commands[i].name, name))
            return &commands[i];
    return version == PMI_2 ? &other_of_pmi2 : NULL;
}

static void send_reply(const struct call *call, const struct pmi_command *command)
{
    struct pmi_reply reply = { .version = command->version };
    const char *thread = field(call, "thrid");
    if (command->version == PMI_1)
        pmi_reply_add(&reply, "cmd", "%s", command->reply);
    else
        pmi_reply_add(&reply, "cmd", "%.*s-response", MAX_PMI_KEY,
                      pmi_request_command(call->request));
    if (thread)
        pmi_reply_add(&reply, "thrid", "%.*s", MAX_PMI_KEY, thread);
    pmi_reply_add(&reply, "rc", "%d", call->refusal ? -1 : 0);
    if (call->refusal)
        pmi_reply_add(&reply, command->version == PMI_1 ? "msg" : "errmsg", "%s", call->refusal);
    pmi_reply_append(&reply, call->reply);
    pmi_reply_finish(&reply, &call->client->out);
}

/* Runs one of the command's two parts. A refusal is always sent, and the answer of the second. */
static enum outcome run(struct pmi_client *client, const struct pmi_command *command,
                        const struct pmi_request *request, bool before_barrier)
{
    struct pmi_reply fields = { .version = command->version };
    struct call call = { client, client->pmi, request, &fields, NULL };
    enum outcome outcome = (before_barrier ? command->before_barrier : command->answer)(&call);
    if (outcome == REFUSED || (outcome == ANSWERED && !before_barrier))
        send_reply(&call, command);
    buffer_release(&fields.text);
    return outcome;
}

static int park(struct pmi_parked *place, const struct pmi_command *command,
                struct pmi_request *request, struct error *error)
{
    if (place->command)
        return fail(error, ERROR_CODE_INVALID, "%s came while its %s was waiting", command->name,
                    place->command->name);
    *place = (struct pmi_parked){ command, *request };
    *request = (struct pmi_request){ 0 };
    return 0;
}

int pmi_command_run(struct pmi_client *client, struct pmi_request *request, struct error *error)
{
    const char *name = pmi_request_command(request);
    const struct pmi_command *command = find_command(client->version, name);
    if (!command)
        return fail(error, ERROR_CODE_INVALID, "there is no command \"%.40s\"", name);
    if (*state_of(client) != RANK_JOINED && command->answer != init &&
        command->answer != abort_world)
        return fail(error, ERROR_CODE_INVALID, "%.40s came before init", name);

    enum outcome outcome = run(client, command, request, command->before_barrier != NULL);
    if (outcome == UNANSWERED && command->answer == get_node_attribute)
        return park(&client->for_attribute, command, request, error);
    if (outcome != ANSWERED || !command->before_barrier)
        return 0;
    if (park(&client->at_barrier, command, request, error) < 0)
        return -1;
    pmi_enter_barrier(client);
    return 0;
}

void pmi_command_resume(struct pmi_client *client, struct pmi_parked *parked)
{
    if (!parked->command || run(client, parked->command, &parked->request, false) == UNANSWERED)
        return;
    parked->command = NULL;
    pmi_request_release(&parked->request);
    pmi_flush(client);
}
