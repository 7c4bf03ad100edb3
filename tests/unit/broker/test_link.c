/* Links over real socket pairs. Their meeting with libzmq is in tests/e2e/test_door.py. */
#include "broker/local/link.h"
#include "tests/unit/schemas/fixtures/expect.h"

#include <sys/socket.h>
#include <unistd.h>

struct end {
    struct link *link;
    struct buffer heard; /* the scripts of all messages, run together */
    size_t messages;
    bool closed, pauses, leaves;
};

static void on_message(void *owner, const struct message *message)
{
    struct end *end = owner;
    struct job_script body;
    struct error error;
    assert_int_equal(wire_decode(&job_script_type, message->body, NULL, &body, &error), 0);
    buffer_add(&end->heard, body.script.data, body.script.size);
    end->messages++;
    link_pause(end->link, end->pauses);
    if (end->leaves)
        link_destroy(&end->link);
}

static void on_closed(void *owner, const struct error *error)
{
    struct end *end = owner;
    end->closed = true;
    link_destroy(&end->link);
}

static void end_release(struct end *end)
{
    link_destroy(&end->link);
    buffer_release(&end->heard);
}

/* Returns the socket's other side. */
static int open_end(struct end *end, enum link_end kind, int fd)
{
    static const struct link_handlers handlers = { .message = on_message, .closed = on_closed };
    int pair[2] = { fd, -1 };
    if (fd < 0)
        assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair), 0);
    end->link = link_new(EV_DEFAULT, pair[0], kind, &handlers, end);
    return pair[1];
}

static void say(struct end *end, struct bytes script)
{
    link_send(end->link, &job_script_type, &(struct job_script){ script });
}

static void messages_of_every_size_arrive_in_order(void **state)
{
    OWNED(end_release) struct end client = { 0 };
    OWNED(end_release) struct end server = { 0 };
    SCOPED_BUFFER(said);
    size_t count = 0;
    open_end(&client, LINK_DEALER, open_end(&server, LINK_SERVER, -1));
    for (size_t size = 1; size < MAX_SCRIPT; size += size / 2 + 1, count++) {
        buffer_add_repeated(&said, (char)count, size);
        say(&server, bytes_of(said.data + said.size - size, size)); /* before any handshake */
    }
    while (client.messages < count)
        ev_run(EV_DEFAULT, EVRUN_ONCE);
    assert_true(bytes_equal(buffer_bytes(&said), buffer_bytes(&client.heard)));
    assert_int_equal(link_backlog(server.link), 0);
}

static void bytes_may_come_one_at_a_time(void **state)
{
    OWNED(end_release) struct end client = { 0 };
    OWNED(end_release) struct end server = { 0 };
    OWNED(close_fd) int from_client = open_end(&client, LINK_DEALER, -1);
    OWNED(close_fd) int to_server = open_end(&server, LINK_SERVER, -1);
    say(&client, bytes_of_text("drip"));
    say(&client, bytes_of_text("drop"));
    link_flush(client.link);
    for (char byte; read(from_client, &byte, 1) == 1;) {
        assert_int_equal(write(to_server, &byte, 1), 1);
        ev_run(EV_DEFAULT, EVRUN_NOWAIT);
    }
    assert_string_equal(buffer_text(&server.heard), "dripdrop");
}

static void a_pause_holds_messages_and_the_close_behind_them(void **state)
{
    OWNED(end_release) struct end client = { 0 };
    OWNED(end_release) struct end server = { .pauses = true };
    open_end(&client, LINK_DEALER, open_end(&server, LINK_SERVER, -1));
    say(&client, bytes_of_text("a"));
    say(&client, bytes_of_text("b"));
    link_destroy(&client.link);
    ev_run(EV_DEFAULT, 0); /* until nothing is left to watch */
    assert_string_equal(buffer_text(&server.heard), "a");
    assert_false(server.closed);

    server.pauses = false;
    link_pause(server.link, false);
    ev_run(EV_DEFAULT, 0);
    assert_string_equal(buffer_text(&server.heard), "ab");
    assert_true(server.closed);
}

static void a_handler_may_destroy_its_link(void **state)
{
    OWNED(end_release) struct end client = { 0 };
    OWNED(end_release) struct end server = { .leaves = true };
    open_end(&client, LINK_DEALER, open_end(&server, LINK_SERVER, -1));
    say(&client, bytes_of_text("a"));
    say(&client, bytes_of_text("b"));
    ev_run(EV_DEFAULT, 0);
    assert_string_equal(buffer_text(&server.heard), "a");
    assert_true(client.closed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(messages_of_every_size_arrive_in_order),
        cmocka_unit_test(bytes_may_come_one_at_a_time),
        cmocka_unit_test(a_pause_holds_messages_and_the_close_behind_them),
        cmocka_unit_test(a_handler_may_destroy_its_link),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
