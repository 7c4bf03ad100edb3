/* Well-formed requests with any content, from users and root, to a core with fake nodes. Between
 * them time passes, nodes reboot, and the controller restarts from what it stored. */
#include "schemas/wire/layout.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/core/fixtures/sim.h"

enum { MOST_DEPTH = 4, MOST_FIELDS = 12, MOST_ITEMS = 4, MOST_TEXT = 24 };

static const char conf[] = "SelectTypeParameters=CR_Core_Memory\n"
                           "GresTypes=gpu\n"
                           "Licenses=l:2\n"
                           "MaxArraySize=50\n"
                           "NodeName=n[1-2] CPUs=4 RealMemory=100 Features=a\n"
                           "NodeName=n3 Sockets=2 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=200 "
                           "Gres=gpu:2\n"
                           "PartitionName=p Nodes=ALL Default=YES MaxTime=10 DefMemPerCPU=10\n"
                           "PartitionName=q Nodes=n[2-3] OverSubscribe=FORCE:2 PriorityTier=2\n";

/* Chance alone would seldom name anything that exists, or reach a limit. */
static const char *const words[] = { "",        "p",         "q",     "p,q",   "n1",
                                     "n[1-3]",  "n3,n1",     "a",     "a|b",   "[a*1&a]",
                                     "gpu:1",   "l:1",       "0-3",   "1-9%2", "afterok:1",
                                     "after:2", "singleton", "alice", "bob",   "root",
                                     "normal",  "/",         "5",     "cpu=2" };
static const uint64_t large_numbers[] = { 60,         1000,           65536,      SIM_EPOCH + 100,
                                          INT32_MAX,  UINT32_MAX - 1, UINT32_MAX, 1ULL << 32,
                                          1ULL << 62, INT64_MAX,      1ULL << 63, UINT64_MAX - 1,
                                          UINT64_MAX, ALICE,          BOB,        100 };

struct dice {
    struct bytes left;
    struct arena *arena;
};

static size_t roll(struct dice *dice, size_t sides)
{
    if (!dice->left.size)
        return 0;
    dice->left.size--;
    return *dice->left.data++ % sides;
}

#define PICK(dice, table) (table)[roll(dice, COUNT_OF(table))]

static uint64_t any_number(struct dice *dice)
{
    return roll(dice, 4) ? roll(dice, 9) : PICK(dice, large_numbers);
}

static const char *any_text(struct dice *dice)
{
    if (roll(dice, 4))
        return PICK(dice, words);
    char *text = arena_alloc(dice->arena, MOST_TEXT + 1, 1);
    for (size_t i = 0; i < MOST_TEXT && (text[i] = (char)roll(dice, 128)); i++)
        continue;
    return text;
}

static void fill_record(struct dice *dice, const struct wire_type *type, void *record, int depth);

static void fill_value(struct dice *dice, const struct wire_field *field, void *value, int depth)
{
    switch ((enum wire_kind)field->kind) {
    case WIRE_BOOL:
        *(bool *)value = true;
        break;
    case WIRE_ENUM:
        *(uint32_t *)value = field->values->values[roll(dice, field->values->value_count)].number;
        break;
    case WIRE_U32:
    case WIRE_I32:
        *(uint32_t *)value = (uint32_t)any_number(dice);
        break;
    case WIRE_U64:
    case WIRE_I64:
        *(uint64_t *)value = any_number(dice);
        break;
    case WIRE_F64:
        *(double *)value = (double)(int64_t)any_number(dice) / 2;
        break;
    case WIRE_STRING:
        *(const char **)value = any_text(dice);
        break;
    case WIRE_BYTES:
        *(struct bytes *)value = bytes_of_text(any_text(dice));
        break;
    case WIRE_RECORD:
        fill_record(dice, field->record, value, depth + 1);
        break;
    }
}

static void fill_field(struct dice *dice, const struct wire_field *field, void *record, int depth)
{
    void *place = (char *)record + field->offset;
    if (!field->max_count && field->kind != WIRE_RECORD) {
        fill_value(dice, field, place, depth);
        return;
    }
    size_t count = field->max_count ? roll(dice, MOST_ITEMS) + 1 : 1, size = wire_item_size(field);
    char *items = arena_alloc(dice->arena, count, size);
    for (size_t i = 0; i < count; i++)
        fill_value(dice, field, items + i * size, depth);
    if (field->max_count)
        *(struct wire_list *)place = (struct wire_list){ items, count };
    else
        *(void **)place = items;
}

static void fill_record(struct dice *dice, const struct wire_type *type, void *record, int depth)
{
    if (depth > MOST_DEPTH || !type->field_count)
        return;
    for (size_t i = 0; i < type->field_count; i++)
        if (type->fields[i].required)
            fill_field(dice, &type->fields[i], record, depth);
    for (size_t more = roll(dice, MOST_FIELDS); more > 0; more--)
        fill_field(dice, &type->fields[roll(dice, type->field_count)], record, depth);
}

/* Through the codec, as the daemon would get it. */
static void send_if_well_formed(struct sim *sim, uint32_t uid, const struct wire_type *type,
                                void *body, struct arena *arena)
{
    SCOPED_BUFFER(encoded);
    struct error error;
    if (type == &job_submit_type) /* the fake nodes are sent no command to check */
        ((struct job_submit *)body)->command = (struct bytes){ 0 };
    wire_encode(type, body, &encoded);
    if (wire_decode(type, buffer_bytes(&encoded), arena, body, &error) == 0)
        sim_send(sim, uid, type, body, 0);
}

static void send_any_request(struct sim *sim, uint32_t uid, struct dice *dice)
{
    const struct wire_type **types = ARENA_NEW(dice->arena, const struct wire_type *, UINT8_MAX);
    size_t count = 0;
    unsigned roles = uid == ROOT ? ROLE_USER | ROLE_OPERATOR : ROLE_USER;
    for (size_t tag = 0; tag < wire_messages_count && count < UINT8_MAX; tag++) {
        const struct wire_type *type = wire_messages[tag];
        if (type && type->senders & roles && core_handles(type))
            types[count++] = type;
    }
    assert(count > 0);
    const struct wire_type *type = types[roll(dice, count)];
    void *body = arena_alloc(dice->arena, 1, type->size);
    fill_record(dice, type, body, 0);
    send_if_well_formed(sim, uid, type, body, dice->arena);
}

static void submit_any_job(struct sim *sim, uint32_t uid, struct dice *dice)
{
    struct job_spec spec = { 0 };
    fill_record(dice, &job_spec_type, &spec, 0);
    spec.command = roll(dice, 2) ? "5" : NULL; /* the fake nodes read these two */
    spec.wckey = roll(dice, 2) ? "1" : NULL;
    struct job_submit message = submission(&spec);
    send_if_well_formed(sim, uid, &job_submit_type, &message, dice->arena);
}

void fuzz(struct bytes input, const char *text, struct arena *arena)
{
    static const uint32_t users[] = { ALICE, ROOT, BOB };
    SCOPED_SIM(sim, conf);
    struct dice dice = { input, arena };
    while (dice.left.size) {
        size_t action = roll(&dice, 16);
        if (action < 8)
            send_any_request(sim, PICK(&dice, users), &dice);
        else if (action < 13)
            submit_any_job(sim, PICK(&dice, users), &dice);
        else if (action == 13)
            sim_run_until(sim, sim->time + (int64_t)roll(&dice, 100));
        else if (action == 14)
            fake_node_reboot(&sim->nodes[roll(&dice, sim->node_count)]);
        else
            sim_restart_controller(sim);
    }
    sim_restart_controller(sim);
}
