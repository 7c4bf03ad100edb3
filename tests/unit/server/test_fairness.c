/* Turns and stored replies: what one user can do to the others. */
#include "controller/server/replies.h"
#include "controller/server/turns.h"
#include "tests/unit/schemas/fixtures/expect.h"

enum { FLOODER = 1, OTHER = 2, MEBIBYTE = 1 << 20 };

#define SCOPED_TURNS(name) OWNED(turns_destroy) struct turns *name = turns_new()

static void add(struct turns *turns, uint32_t uid, uint64_t id, int64_t give_up_us)
{
    struct error error;
    struct incoming request = { .sender.uid = uid, .message.envelope.id = id };
    assert_int_equal(turns_add(turns, &request, give_up_us, &error), 0);
}

/* Serves the next request in a new slice, and returns its id, or zero. */
static uint64_t serve(struct turns *turns, int64_t flooders_us, int64_t others_us)
{
    static unsigned iteration;
    turns_follow(turns, ++iteration, 0);
    FREED struct incoming *request = turns_take(turns, 0);
    if (!request)
        return 0;
    uint32_t uid = request->sender.uid;
    turns_charge(turns, uid, uid == FLOODER ? flooders_us : others_us, 0, 0);
    return request->message.envelope.id;
}

static void a_newcomer_goes_ahead_of_a_flood_which_keeps_its_order(void **state)
{
    SCOPED_TURNS(turns);
    for (uint64_t id = 1; id <= 1000; id++)
        add(turns, FLOODER, id, INT64_MAX);
    for (uint64_t id = 1; id <= 1000; id++) {
        assert_int_equal(serve(turns, 5000, 50), id);
        add(turns, OTHER, 9999, INT64_MAX);
        assert_int_equal(serve(turns, 5000, 50), 9999);
    }
    assert_false(turns_has_work(turns));
}

static void users_share_time_and_not_requests(void **state)
{
    SCOPED_TURNS(turns);
    for (int i = 0; i < 2000; i++) {
        add(turns, FLOODER, FLOODER, INT64_MAX);
        add(turns, OTHER, OTHER, INT64_MAX);
    }
    int costly = 0;
    for (int i = 0; i < 1010; i++)
        costly += serve(turns, 9999, 99) == FLOODER;
    assert_in_range(costly, 9, 11);
}

static void nobody_saves_up_time_by_staying_away(void **state)
{
    SCOPED_TURNS(turns);
    turns_charge(turns, FLOODER, 100, 0, 0);
    for (int i = 0; i < 1000; i++)
        turns_charge(turns, OTHER, 100, 0, 0);
    for (int i = 0; i < 100; i++)
        add(turns, FLOODER, FLOODER, INT64_MAX);
    add(turns, OTHER, OTHER, INT64_MAX);
    int ahead = 0;
    while (serve(turns, 100, 100) == FLOODER)
        ahead++;
    assert_in_range(ahead, 0, 2);
}

static void a_slice_ends_until_the_loop_has_turned(void **state)
{
    SCOPED_TURNS(turns);
    assert_true(turns_is_free_for(turns, OTHER));
    turns_charge(turns, FLOODER, SLICE_US, 0, 0);
    assert_false(turns_is_free_for(turns, OTHER));
    add(turns, OTHER, 7, INT64_MAX);
    assert_null(turns_take(turns, 0));
    assert_true(turns_has_work(turns));
    assert_int_equal(serve(turns, 0, 0), 7);
    assert_true(turns_is_free_for(turns, OTHER));
}

static void who_has_written_much_waits_for_the_disk_alone(void **state)
{
    SCOPED_TURNS(turns);
    turns_charge(turns, FLOODER, 1, 4 * (size_t)MEBIBYTE, 5);
    assert_false(turns_is_free_for(turns, FLOODER));
    add(turns, FLOODER, FLOODER, INT64_MAX);
    add(turns, OTHER, OTHER, INT64_MAX);
    assert_int_equal(serve(turns, 0, 0), OTHER);
    assert_false(turns_has_work(turns));
    turns_follow(turns, 0, 5);
    assert_true(turns_has_work(turns));
}

static void a_request_whose_asker_has_given_up_is_dropped(void **state)
{
    SCOPED_TURNS(turns);
    add(turns, OTHER, 1, 0);
    add(turns, OTHER, 2, 1);
    assert_int_equal(serve(turns, 0, 0), 2);
}

static void a_full_lane_refuses_only_its_own_user(void **state)
{
    SCOPED_TURNS(turns);
    struct error error;
    size_t taken = 0;
    while (turns_add(turns, &(struct incoming){ .sender.uid = FLOODER }, 1, &error) == 0)
        taken++;
    assert_int_equal(taken, 288 * 1024);
    assert_int_equal(error.code, ERROR_CODE_OVERLOADED);
    add(turns, OTHER, 1, 1);
}

static void one_user_cannot_fill_the_memory_for_replies(void **state)
{
    OWNED(replies_destroy) struct replies *replies = replies_new();
    FREED void *body = xcalloc(4, MEBIBYTE);
    struct kept_reply reply = { .message.body = bytes_of(body, 4 * (size_t)MEBIBYTE) };
    uint64_t token = 0;
    while (replies_have_room_for(replies, FLOODER)) {
        token++;
        replies_keep(replies, FLOODER, token, &reply, (int64_t)token * 30000000);
    }
    assert_int_equal(token, REPLY_MEMORY_BYTES / 4 * 3 / reply.message.body.size);
    assert_true(replies_have_room_for(replies, OTHER));
    replies_forget(replies, 90000000);
    assert_true(replies_have_room_for(replies, FLOODER));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_newcomer_goes_ahead_of_a_flood_which_keeps_its_order),
        cmocka_unit_test(users_share_time_and_not_requests),
        cmocka_unit_test(nobody_saves_up_time_by_staying_away),
        cmocka_unit_test(a_slice_ends_until_the_loop_has_turned),
        cmocka_unit_test(who_has_written_much_waits_for_the_disk_alone),
        cmocka_unit_test(a_request_whose_asker_has_given_up_is_dropped),
        cmocka_unit_test(a_full_lane_refuses_only_its_own_user),
        cmocka_unit_test(one_user_cannot_fill_the_memory_for_replies),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
