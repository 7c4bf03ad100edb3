/* The queue of mail, in front of a real store. */
#include "controller/server/mailer.h"
#include "tests/unit/store/fixtures/bench.h"

enum { FLOODER = 1, OTHER = 2, THIRD = 3, MAILS_IN_A_MEBIBYTE = 2, VARIABLES = 16 };

/* Returns how many were taken. Each counts as a little under half a MiB. */
static unsigned fill(struct mailer *mailer, uint32_t uid)
{
    static char text[(1 << 20) / MAILS_IN_A_MEBIBYTE / VARIABLES - 128];
    const char *variables[VARIABLES];
    memset(text, 'x', sizeof text - 1);
    for (size_t i = 0; i < VARIABLES; i++)
        variables[i] = text;
    struct mail mail = {
        .address = "ann", .subject = "Ended", .variables = variables, .variables_count = VARIABLES
    };
    unsigned count = 0;
    while (count < 1000 && mailer_add(mailer, "/nonexistent/mail", uid, &mail))
        count++;
    return count;
}

static void one_users_mail_leaves_room_for_anothers(void **state)
{
    struct bench *bench = *state;
    OWNED(mailer_destroy) struct mailer *mailer = mailer_new(bench->loop, bench->store);
    assert_int_equal(fill(mailer, FLOODER), 48 * MAILS_IN_A_MEBIBYTE);
    assert_int_equal(fill(mailer, OTHER), 16 * MAILS_IN_A_MEBIBYTE);
    assert_int_equal(fill(mailer, THIRD), 0);
    bench_commit(bench);
    mailer_flush(mailer);
    assert_int_equal(fill(mailer, FLOODER), 48 * MAILS_IN_A_MEBIBYTE);
}

int main(void)
{
    const struct CMUnitTest tests[] = { BENCH_TEST(one_users_mail_leaves_room_for_anothers) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
