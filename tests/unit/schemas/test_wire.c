/* The codec, over every message that the schemas declare. */
#include "schemas/wire/layout.h"
#include "schemas/wire/wire.h"
#include "tests/unit/schemas/fixtures/expect.h"

static uint32_t below(size_t limit)
{
    static uint64_t seed = 1;
    return random_below(&seed, (uint32_t)limit);
}

static void invent(const struct wire_type *type, char *value, struct arena *arena);

static void invent_item(const struct wire_field *field, void *item, struct arena *arena)
{
    uint64_t number = (field->max >> below(64)) | 1;
    if (number > field->max)
        number = field->max;
    bool negative = (field->kind == WIRE_I32 || field->kind == WIRE_I64) && below(2);
    if (field->kind == WIRE_RECORD)
        invent(field->record, item, arena);
    else if (field->kind == WIRE_ENUM)
        *(uint32_t *)item = field->values->values[below(field->values->value_count)].number;
    else if (field->kind == WIRE_STRING)
        wire_set_pointer(item, &"some text, of thirty-two bytes.."[below(33)]);
    else if (field->kind == WIRE_BYTES)
        *(struct bytes *)item = bytes_of("\0\1\2\xff", 1 + below(4));
    else if (field->kind == WIRE_BOOL)
        *(bool *)item = true;
    else if (wire_item_size(field) == sizeof(uint32_t))
        *(uint32_t *)item = (uint32_t)(negative ? ~number : number);
    else
        *(uint64_t *)item = negative ? ~number : number;
}

static void invent(const struct wire_type *type, char *value, struct arena *arena)
{
    for (const struct wire_field *field = type->fields;
         field && field < type->fields + type->field_count; field++) {
        char *slot = value + field->offset;
        if (!field->required && below(3) == 0)
            continue;
        if (!field->max_count && field->kind != WIRE_RECORD) {
            invent_item(field, slot, arena);
            continue;
        }
        size_t count =
            field->max_count ? 1 + below(field->max_count < 3 ? field->max_count : 3) : 1;
        size_t size = wire_item_size(field);
        char *items = arena_alloc(arena, count, size);
        for (size_t i = 0; i < count; i++)
            invent_item(field, items + i * size, arena);
        memcpy(slot, &(struct wire_list){ items, count },
               field->max_count ? sizeof(struct wire_list) : sizeof items);
    }
}

static void encode_invented(const struct wire_type *type, struct buffer *out)
{
    SCOPED_ARENA(arena);
    void *value = arena_alloc(&arena, 1, type->size);
    invent(type, value, &arena);
    wire_encode(type, value, out);
}

/* The clone outlives both the arena and the input that the decoded value pointed into. */
static void *clone_of_decoded(const struct wire_type *type, struct bytes input, struct error *error)
{
    SCOPED_ARENA(arena);
    FREED void *exact = memcpy(xmalloc(input.size), input.data, input.size);
    void *value = arena_alloc(&arena, 1, type->size);
    if (wire_decode(type, bytes_of(exact, input.size), &arena, value, error) < 0)
        return NULL;
    return wire_clone(type, value);
}

static void every_message_survives_decoding_and_cloning(void **state)
{
    for (uint32_t round = 0; round < 20 * wire_messages_count; round++) {
        const struct wire_type *type = wire_message_by_tag(round % wire_messages_count);
        if (!type)
            continue;
        SCOPED_BUFFER(first);
        SCOPED_BUFFER(second);
        struct error error = { 0 };
        encode_invented(type, &first);
        FREED void *clone = clone_of_decoded(type, buffer_bytes(&first), &error);
        assert_string_equal(error.message, "");
        wire_encode(type, clone, &second);
        assert_true(bytes_equal(buffer_bytes(&first), buffer_bytes(&second)));
    }
}

static void damaged_messages_are_refused_or_read_whole(void **state)
{
    size_t refused = 0;
    for (uint32_t round = 0; round < 200 * wire_messages_count; round++) {
        const struct wire_type *type = wire_message_by_tag(round % wire_messages_count);
        if (!type)
            continue;
        SCOPED_BUFFER(encoded);
        struct error error;
        encode_invented(type, &encoded);
        if (encoded.size > 1)
            assert_null(clone_of_decoded(type, bytes_of(encoded.data, 1 + below(encoded.size - 1)),
                                         &error));
        encoded.data[below(encoded.size)] = (char)below(256);
        FREED void *clone = clone_of_decoded(type, buffer_bytes(&encoded), &error);
        if (!clone)
            assert_int_equal(error.code, ERROR_CODE_MALFORMED);
        refused += !clone;
    }
    assert_true(refused > 1000);
}

static void the_encoding_is_plain_msgpack(void **state)
{
    SCOPED_BUFFER(out);
    struct job_ref ref = { .id = 300, .tasks = "1-3", .has_step = true };
    wire_encode(&job_ref_type, &ref, &out);
    static const char expected[] = "\x83\x01\xcd\x01\x2c\x02\xa3"
                                   "1-3"
                                   "\x03\xc3";
    assert_int_equal(out.size, sizeof expected - 1);
    assert_memory_equal(out.data, expected, out.size);
}

static void narrowed_items_join_their_message(void **state)
{
    SCOPED_ARENA(arena);
    SCOPED_BUFFER(out);
    const uint32_t of_spec[] = { WIRE_TAG(job_spec, name) };
    const uint32_t of_job[] = { WIRE_TAG(job, spec), WIRE_TAG(job, id), WIRE_TAG(job, id), 99999 };
    const struct wire_type *spec = wire_narrow(&job_spec_type, of_spec, 1, NULL, &arena);
    const struct wire_type *shown = wire_narrow(&job_type, of_job, COUNT_OF(of_job), spec, &arena);
    struct wire_items items = { .tag = WIRE_TAG(job_page, jobs) };
    while (items.count < 20)
        wire_encode(shown,
                    &(struct job){ .id = (uint32_t)++items.count,
                                   .uid = 7,
                                   .spec = &(struct job_spec){ .name = "a", .comment = "b" } },
                    &items.encodings);
    wire_encode_with(&job_page_type, &(struct job_page){ .next = 5 }, &items, &out);
    buffer_release(&items.encodings);

    struct job_page page;
    struct error error;
    assert_int_equal(wire_decode(&job_page_type, buffer_bytes(&out), &arena, &page, &error), 0);
    assert_int_equal(page.next, 5);
    assert_int_equal(page.jobs_count, 20);
    assert_int_equal(page.jobs[19].id, 20);
    assert_int_equal(page.jobs[19].uid, 0);
    assert_string_equal(page.jobs[19].spec->name, "a");
    assert_null(page.jobs[19].spec->comment);
}

static void numbers_take_their_shortest_form(void **state)
{
    static const struct {
        int64_t number;
        const char *hex;
    } cases[] = {
        { 127, "7f" },
        { 128, "cc80" },
        { 255, "ccff" },
        { 256, "cd0100" },
        { 65536, "ce00010000" },
        { 1LL << 32, "cf0000000100000000" },
        { -1, "ff" },
        { -32, "e0" },
        { -33, "d0df" },
        { -128, "d080" },
        { -129, "d1ff7f" },
        { -32769, "d2ffff7fff" },
        { INT32_MIN, "d280000000" },
        { INT64_MIN, "d38000000000000000" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED_BUFFER(out);
        SCOPED_BUFFER(hex);
        wire_encode(&welcome_type, &(struct welcome){ .now_us = cases[i].number }, &out);
        for (size_t at = 2; at < out.size; at++) /* after the map's head and the tag */
            buffer_printf(&hex, "%02x", (uint8_t)out.data[at]);
        assert_string_equal(buffer_text(&hex), cases[i].hex);
    }
}

static void small_items_cannot_claim_much_memory(void **state)
{
    SCOPED_BUFFER(input);
    struct error error;
    enum { STEPS = 1 << 20 };
    buffer_add(&input, "\x81\x02\xdd\x00\x10\x00\x00", 7);
    buffer_add_repeated(&input, (char)0x80, STEPS); /* a byte each, and far more as structs */
    assert_null(clone_of_decoded(&job_page_type, buffer_bytes(&input), &error));
    assert_non_null(strstr(error.message, "too much memory"));
}

static void deep_nesting_in_an_unknown_field_needs_no_stack(void **state)
{
    SCOPED_BUFFER(input);
    struct error error;
    buffer_add(&input, "\x81\x7f", 2);
    buffer_add_repeated(&input, (char)0x91, 1 << 20);
    buffer_add_char(&input, 0);
    FREED void *ping = clone_of_decoded(&ping_type, buffer_bytes(&input), &error);
    assert_non_null(ping);
}

static void only_open_enums_take_unknown_values(void **state)
{
    struct error error;
    FREED struct job *job = clone_of_decoded(&job_type, bytes_of("\x81\x0b\x7f", 3), &error);
    assert_string_equal(job ? wire_enum_label(&job_reason_enum, job->reason) : "", "UNKNOWN");
    assert_null(clone_of_decoded(&job_type, bytes_of("\x81\x09\x7f", 3), &error));
    assert_string_equal(error.message, "Malformed message: job: state: 127 is no job_state");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_message_survives_decoding_and_cloning),
        cmocka_unit_test(damaged_messages_are_refused_or_read_whole),
        cmocka_unit_test(the_encoding_is_plain_msgpack),
        cmocka_unit_test(narrowed_items_join_their_message),
        cmocka_unit_test(numbers_take_their_shortest_form),
        cmocka_unit_test(small_items_cannot_claim_much_memory),
        cmocka_unit_test(deep_nesting_in_an_unknown_field_needs_no_stack),
        cmocka_unit_test(only_open_enums_take_unknown_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
