/* Group commit, restarts, a full disk, and what is purged. */
#include "tests/unit/store/fixtures/bench.h"

#include "broker/runtime/clock.h"
#include "controller/store/contents.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

static void note_row(void *text, enum table table, uint64_t key, const void *record)
{
    buffer_printf(text, "%s %" PRIu64 ", ", table_types[table]->name, key);
    if (table == TABLE_COUNTERS)
        buffer_printf(text, "next %u, ", ((const struct counters *)record)->next_job_id);
}

static void note_reply(void *text, const struct stored_reply *reply)
{
    buffer_printf(text, "token %" PRIu64 ", ", reply->token);
}

static const char *restart(struct bench *bench, int64_t ended_since)
{
    SCOPED_BUFFER(text);
    struct error error;
    uint64_t newest;
    bench_reopen(bench);
    struct restorer restorer = { &text, note_row, .reply = note_reply, .ended_since = ended_since };
    assert_int_equal(restore(bench->reader, &restorer, &newest, &error), 0);
    return arena_printf(&bench->arena, "%sevent %" PRIu64, buffer_text(&text), newest);
}

static void put_step(struct bench *bench, uint64_t serial, enum job_state state)
{
    store_put(bench->store, TABLE_STEPS, serial,
              &(struct step){ .serial = serial, .job_serial = 1, .state = state });
}

static void a_restart_gets_what_is_live_in_order(void **state)
{
    struct bench *bench = *state;
    put_step(bench, 9, JOB_STATE_RUNNING);
    put_step(bench, 8, JOB_STATE_RUNNING);
    put_step(bench, 7, JOB_STATE_RUNNING);
    bench_put_job(bench, (struct job){ .serial = 1ULL << 40, .state = JOB_STATE_PENDING });
    bench_put_job(bench, (struct job){ .serial = 4096, .state = JOB_STATE_FAILED, .end_time = 50 });
    bench_put_job(bench, (struct job){ .serial = 4095, .state = JOB_STATE_RUNNING });
    bench_put_job(bench, (struct job){ .serial = 3, .state = JOB_STATE_TIMEOUT, .completing = 1 });
    bench_put_job(bench, (struct job){ .serial = 2, .state = JOB_STATE_RUNNING });
    store_put(bench->store, TABLE_NODES, UINT64_MAX, &(struct node_memory){ .name = "n1" });
    store_put(bench->store, TABLE_IDENTITIES, 0, &(struct identity){ 0 });
    store_put(bench->store, TABLE_STEP_PARTS, 5, &(struct step_part){ .node = "n1" });
    store_put_event(bench->store, &(struct event){ .sequence = 1 });
    bench_commit(bench);

    put_step(bench, 8, JOB_STATE_COMPLETED);
    bench_put_job(bench, (struct job){ .serial = 2, .state = JOB_STATE_FAILED, .end_time = 49 });
    store_erase(bench->store, TABLE_STEP_PARTS, 5);
    bench_commit(bench);
    bench_put_job(bench, (struct job){ .serial = 666 }); /* never committed */

    assert_string_equal(restart(bench, 50),
                        "identity 0, node_memory 18446744073709551615, job 3, job 4095, job 4096, "
                        "job 1099511627776, step 7, step 9, event 1");
}

static void the_last_write_to_a_key_is_the_only_one(void **state)
{
    struct bench *bench = *state;
    store_put(bench->store, TABLE_COUNTERS, 0, &(struct counters){ .next_job_id = 1 });
    size_t backlog = store_backlog(bench->store);
    store_erase(bench->store, TABLE_COUNTERS, 0);
    for (uint32_t id = 2; id <= 1000; id++)
        store_put(bench->store, TABLE_COUNTERS, 0, &(struct counters){ .next_job_id = id });
    assert_int_equal(store_backlog(bench->store), backlog);
    bench_commit(bench);
    assert_int_equal(store_backlog(bench->store), 0);
    assert_string_equal(restart(bench, 0), "counters 0, next 1000, event 0");
}

static void a_batch_gathers_while_the_one_before_commits(void **state)
{
    struct bench *bench = *state;
    for (uint32_t id = 1; id <= 500; id++) {
        bench_put_job(bench, (struct job){ .serial = id, .id = id });
        store_commit(bench->store);
    }
    assert_int_equal(store_durable(bench->store), 0);
    bench_commit(bench);
    assert_int_equal(bench->commits, 2);
    assert_int_equal(bench_count(bench, "SELECT count(*) FROM jobs"), 500);
}

static void limit_files_to(rlim_t size)
{
    struct rlimit limit;
    signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &limit), 0);
    limit.rlim_cur = size < limit.rlim_max ? size : limit.rlim_max;
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
}

static struct bytes put_content(struct bench *bench, struct bytes content)
{
    struct hash hash = hash_of(content);
    store_put_content(bench->store, hash_bytes(&hash), content);
    return arena_bytes(&bench->arena, hash_bytes(&hash));
}

static void a_failed_commit_is_kept_until_it_succeeds(void **state)
{
    struct bench *bench = *state;
    struct bytes script =
        put_content(bench, bytes_of(arena_alloc(&bench->arena, 1, 1 << 20), 1 << 20));
    bench_put_job(bench, (struct job){ .serial = 1, .script_hash = script });
    limit_files_to(1 << 18);
    bench_commit(bench);
    bench_put_job(bench, (struct job){ .serial = 2 });
    bench_commit(bench);
    limit_files_to(RLIM_INFINITY);

    assert_int_equal(store_durable(bench->store), 0);
    assert_int_equal(store_trouble(bench->store)->code, ERROR_CODE_STORE);
    assert_contains(store_trouble(bench->store)->message, bench->file);
    assert_int_equal(bench_count(bench, "SELECT count(*) FROM jobs"), 0);

    bench_commit(bench);
    assert_null(store_trouble(bench->store));
    assert_int_equal(bench_count(bench, "SELECT holders FROM contents"), 1);
    assert_string_equal(restart(bench, 0), "job 1, job 2, event 0");
}

static bool has_content(struct bench *bench, struct bytes hash)
{
    SCOPED_BUFFER(content);
    struct error error;
    return contents_read(bench->reader, hash, &content, &error) == 0;
}

static void contents_last_as_long_as_a_job_needs_them(void **state)
{
    struct bench *bench = *state;
    struct job job = { 0 };
    for (job.serial = 1; job.serial <= 2; job.serial++) {
        job.script_hash = put_content(bench, bytes_of_text("#!/bin/sh"));
        job.command_hash = put_content(bench, bytes_of_text("SECRET=1"));
        bench_put_job(bench, job);
        bench_commit(bench);
    }
    assert_int_equal(bench_count(bench, "SELECT count(*) FROM bodies"), 2);

    job.state = JOB_STATE_COMPLETED;
    job.serial = 1;
    for (int repeat = 0; repeat < 2; repeat++) {
        bench_put_job(bench, job);
        bench_commit(bench);
    }
    bench->options.retention.environment_seconds = -10;
    bench_purge(bench);
    assert_true(has_content(bench, job.command_hash));

    job.serial = 2;
    bench_put_job(bench, job);
    bench_commit(bench);
    bench->options.retention.environment_seconds = 3600;
    bench_purge(bench);
    assert_true(has_content(bench, job.command_hash));
    bench->options.retention.environment_seconds = -10;
    bench_purge(bench);
    assert_false(has_content(bench, job.command_hash));
    assert_true(has_content(bench, job.script_hash));

    store_erase(bench->store, TABLE_JOBS, 1);
    store_erase(bench->store, TABLE_JOBS, 2);
    bench_commit(bench);
    bench_purge(bench);
    assert_int_equal(bench_count(bench, "SELECT count(*) FROM bodies"), 0);
}

static void replies_last_until_they_expire(void **state)
{
    struct bench *bench = *state;
    int64_t later = clock_steady_us() + 3600LL * MICROSECONDS_PER_SECOND;
    bench_purge(bench);
    store_put_reply(bench->store, &(struct stored_reply){ .token = 1, .expires_us = 1 });
    store_put_reply(bench->store, &(struct stored_reply){ .token = 2, .expires_us = later });
    store_put_reply(bench->store, &(struct stored_reply){ .token = 3, .expires_us = later });
    bench_commit(bench);
    assert_string_equal(restart(bench, 0), "token 1, token 2, token 3, event 0");
    bench_purge(bench);
    assert_string_equal(restart(bench, 0), "token 2, token 3, event 0");
    assert_int_equal(bench_count(bench, "SELECT count(*) FROM replies"), 2);
}

static struct events replay(struct bench *bench, uint64_t after)
{
    struct events page;
    struct error error;
    assert_int_equal(history_events(bench->reader, &(struct event_replay){ .after = after },
                                    &bench->arena, &page, &error),
                     0);
    return page;
}

static void only_the_newest_events_are_kept(void **state)
{
    struct bench *bench = *state;
    bench->options.retention.events = 3000;
    bench_reopen(bench);
    for (uint64_t sequence = 1; sequence <= 10000; sequence++) {
        store_put_event(bench->store, &(struct event){ .sequence = sequence });
        if (sequence % 2500 == 0)
            bench_commit(bench);
    }
    struct events page = replay(bench, 7000);
    assert_false(page.purged);
    assert_int_equal(page.newest, 10000);
    assert_int_equal(page.events_count, MAX_PAGE);
    assert_int_equal(page.events[MAX_PAGE - 1].sequence, 7000 + MAX_PAGE);

    page = replay(bench, 6999);
    assert_true(page.purged);
    assert_int_equal(page.events[0].sequence, 7001);
    assert_true(replay(bench, 10001).purged);
    assert_false(replay(bench, 10000).purged || replay(bench, INFINITE64).purged);
    assert_int_equal(replay(bench, INFINITE64).events_count, 0);
    assert_string_equal(restart(bench, 0), "event 10000");
}

static void the_log_begins_again_under_steady_writing(void **state)
{
    enum { SIZE = 1 << 20, MOST = 400 };
    struct bench *bench = *state;
    FREED char *log = xasprintf("%s-wal", bench->file);
    uint32_t *content = arena_alloc(&bench->arena, 1, SIZE);
    struct stat status = { 0 };
    for (off_t before = -1; status.st_size > before; ++*content) {
        assert_true(*content < MOST);
        before = status.st_size;
        put_content(bench, bytes_of(content, SIZE));
        bench_commit(bench);
        assert_int_equal(stat(log, &status), 0);
    }
    assert_int_equal(bench_count(bench, "SELECT count(*) FROM bodies"), *content);
}

static void small_commits_keep_the_log_short(void **state)
{
    struct bench *bench = *state;
    FREED char *log = xasprintf("%s-wal", bench->file);
    struct stat status = { 0 };
    uint32_t id = 0;
    for (off_t before = -1; status.st_size > before;) {
        assert_true(++id < 1000); /* a quarter of the pages after which large commits would */
        before = status.st_size;
        store_put(bench->store, TABLE_COUNTERS, 0, &(struct counters){ .next_job_id = id });
        bench_commit(bench);
        assert_int_equal(stat(log, &status), 0);
    }
}

/* With a cache this small, SQLite writes pages to the log early, and reads and writes them again.
 */
static void a_transaction_that_spills_is_read_whole_or_not_at_all(void **state)
{
    struct bench *bench = *state;
    struct error error;
    bench_commit(bench);
    OWNED(database_close) struct database *writer = database_open(bench->file, true, &error);
    database_script(writer, "PRAGMA cache_size = 4; PRAGMA cache_spill = 4");
    for (int commits = 0; commits < 2; commits++) {
        database_begin(writer);
        for (int key = 0; key < 300; key++)
            CHANGE(writer, "INSERT INTO bodies VALUES (?, zeroblob(3000))", INTEGER(key * 7 % 300));
        database_script(writer, "UPDATE bodies SET bytes = zeroblob(2000 + key)");
        assert_int_equal(bench_count(bench, "SELECT count(*) FROM bodies"), 0);
        database_script(writer, commits ? "COMMIT" : "ROLLBACK");
        assert_int_equal(database_check(writer, &error), 0);
    }
    bench_reopen(bench);
    assert_int_equal(
        bench_count(bench, "SELECT count(*) FROM bodies WHERE length(bytes) = 2000 + key"), 300);
}

static void a_record_with_an_overlong_text_does_not_spoil_the_store(void **state)
{
    struct bench *bench = *state;
    const char *name = memset(arena_alloc(&bench->arena, MAX_NAME + 2, 1), 'x', MAX_NAME + 1);
    for (int round = 0; round < 2; round++) { /* the second reads the first, to replace it */
        bench_put_job(bench, (struct job){ .serial = 1, .id = 1, .user = name });
        bench_commit(bench);
        assert_null(store_trouble(bench->store));
    }
    assert_int_equal(bench_count(bench, "SELECT count(*) FROM jobs"), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BENCH_TEST(a_restart_gets_what_is_live_in_order),
        BENCH_TEST(the_last_write_to_a_key_is_the_only_one),
        BENCH_TEST(a_batch_gathers_while_the_one_before_commits),
        BENCH_TEST(a_failed_commit_is_kept_until_it_succeeds),
        BENCH_TEST(contents_last_as_long_as_a_job_needs_them),
        BENCH_TEST(a_record_with_an_overlong_text_does_not_spoil_the_store),
        BENCH_TEST(replies_last_until_they_expire),
        BENCH_TEST(only_the_newest_events_are_kept),
        BENCH_TEST(the_log_begins_again_under_steady_writing),
        BENCH_TEST(small_commits_keep_the_log_short),
        BENCH_TEST(a_transaction_that_spills_is_read_whole_or_not_at_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
