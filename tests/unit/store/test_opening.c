/* What the store accepts as its folder and file, and what it refuses. */
#include "tests/unit/store/fixtures/bench.h"

#include "controller/store/snapshot.h"
#include "schemas/base/file.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static void fill_and_close(struct bench *bench)
{
    for (uint32_t id = 1; id <= 2000; id++)
        bench_put_job(bench, (struct job){ .serial = id, .id = id, .user = "somebody" });
    bench_commit(bench);
    bench_close(bench);
}

static void change_file(struct bench *bench, const char *statements)
{
    sqlite3 *handle;
    assert_int_equal(sqlite3_open(bench->file, &handle), SQLITE_OK);
    assert_int_equal(sqlite3_exec(handle, statements, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(handle);
}

static void ignore_row(void *context, enum table table, uint64_t key, const void *record)
{
}

static int start(struct bench *bench, struct error *error)
{
    uint64_t newest;
    bench->store = store_open(bench->loop, &bench->options, error);
    bench->reader = bench->store ? store_open_reader(bench->store, error) : NULL;
    return bench->reader
               ? restore(bench->reader, &(struct restorer){ .row = ignore_row }, &newest, error)
               : -1;
}

static void assert_refused_and_untouched(struct bench *bench, const char *cause, const char *cure)
{
    SCOPED_BUFFER(before);
    SCOPED_BUFFER(after);
    struct error error;
    assert_int_equal(file_read(bench->file, 1 << 24, &before, &error), 0);
    assert_int_equal(start(bench, &error), -1);
    assert_contains(error.message, cause);
    assert_contains(error.message, cure);
    bench_close(bench);
    assert_int_equal(file_read(bench->file, 1 << 24, &after, &error), 0);
    assert_true(bytes_equal(buffer_bytes(&before), buffer_bytes(&after)));
}

static void only_the_owner_can_read_it(void **state)
{
    struct bench *bench = *state;
    struct stat status;
    assert_int_equal(chmod(bench->folder, 0755), 0);
    bench_reopen(bench);
    assert_int_equal(stat(bench->folder, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0700);
    assert_int_equal(stat(bench->file, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
}

static void it_logs_ahead_and_syncs_each_commit(void **state)
{
    struct bench *bench = *state;
    struct error error;
    bench_close(bench);
    OWNED(database_close) struct database *writer = layout_open(bench->folder, "test", &error);
    assert_int_equal(database_integer(writer, "PRAGMA synchronous"), 2);
    OWNED(query_end) struct query mode = query_begin(writer, "PRAGMA journal_mode", NULL, 0);
    assert_true(query_next(&mode) && bytes_equal(query_bytes(&mode, 0), bytes_of_text("wal")));
}

static void a_second_controller_is_refused(void **state)
{
    struct bench *bench = *state;
    struct error error;
    assert_null(store_open(bench->loop, &bench->options, &error));
    assert_contains(error.message, "another controller uses");
}

static void another_cluster_is_refused(void **state)
{
    struct bench *bench = *state;
    fill_and_close(bench);
    bench->options.cluster = "other";
    assert_refused_and_untouched(bench, "cluster \"test\", not to \"other\"", "ClusterName");
}

static void a_newer_format_is_refused(void **state)
{
    fill_and_close(*state);
    change_file(*state, "PRAGMA user_version = 99");
    assert_refused_and_untouched(*state, "has format 99", "newer release");
}

static void name_job(void *names, enum table table, uint64_t key, const void *record)
{
    if (table == TABLE_JOBS)
        buffer_printf(names, "%s ", ((const struct job *)record)->spec->name);
}

static void describe_tables(struct database *database, struct buffer *out)
{
    static const char sql[] =
        "SELECT name || coalesce((SELECT group_concat(name, ' ')"
        " FROM pragma_table_info(s.name)), '') FROM sqlite_schema s ORDER BY 1";
    OWNED(query_end) struct query row = query_begin(database, sql, NULL, 0);
    while (query_next(&row))
        buffer_printf(out, "%.*s\n", (int)query_bytes(&row, 0).size, query_bytes(&row, 0).data);
}

static void a_sample_of_each_format_opens_whole(void **state)
{
    struct bench *bench = *state;
    SCOPED_BUFFER(new_tables);
    describe_tables(bench->reader, &new_tables);
    assert_contains(buffer_text(&new_tables), "lineage");
    for (int format = 1; format <= STORE_FORMAT; format++) {
        SCOPED_BUFFER(sample);
        SCOPED_BUFFER(tables);
        SCOPED_BUFFER(names);
        struct error error;
        FREED char *path = xasprintf("%.*ssamples/format-%d.sql",
                                     (int)(basename(__FILE__) - __FILE__), __FILE__, format);
        assert_int_equal(file_read(path, 1 << 24, &sample, &error), 0);
        bench_close(bench);
        snapshot_remove(bench->file);
        change_file(bench, buffer_text(&sample));

        bench_reopen(bench);
        assert_int_equal(bench_count(bench, "PRAGMA user_version"), STORE_FORMAT);
        describe_tables(bench->reader, &tables);
        assert_string_equal(buffer_text(&tables), buffer_text(&new_tables));
        struct restorer restorer = { .context = &names, .row = name_job, .rows_only = true };
        assert_int_equal(restore(bench->reader, &restorer, &(uint64_t){ 0 }, &error), 0);
        assert_string_equal(buffer_text(&names), "ended waiting ");
    }
}

static void another_program_s_file_is_refused(void **state)
{
    fill_and_close(*state);
    change_file(*state, "PRAGMA application_id = 7");
    assert_refused_and_untouched(*state, "not marked as a store", "backup");
}

static void a_missing_table_or_a_bad_record_is_refused(void **state)
{
    fill_and_close(*state);
    change_file(*state, "DROP TABLE replies");
    assert_refused_and_untouched(*state, "damaged (no such table", "backup");
    change_file(*state, "UPDATE jobs SET record = x'c1' WHERE id = 1500");
    assert_refused_and_untouched(*state, "damaged (Malformed", "backup");
}

static void a_file_that_was_cut_is_refused(void **state)
{
    struct bench *bench = *state;
    const off_t sizes[] = { 100000, 4096, 50, 1, 0 };
    fill_and_close(bench);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        assert_int_equal(truncate(bench->file, sizes[i]), 0);
        assert_refused_and_untouched(bench, "is damaged", "backup");
    }
}

static void a_log_without_its_file_is_refused(void **state)
{
    struct bench *bench = *state;
    struct error error;
    fill_and_close(bench);
    FREED char *log = xasprintf("%s-wal", bench->file);
    assert_int_equal(rename(bench->file, log), 0);
    assert_int_equal(start(bench, &error), -1);
    assert_contains(error.message, "is missing, but its log is there");
}

static void a_creation_that_was_cut_short_is_done_again(void **state)
{
    struct bench *bench = *state;
    fill_and_close(bench);
    FREED char *draft = xasprintf("%s.new", bench->file);
    assert_int_equal(truncate(bench->file, 5000), 0);
    assert_int_equal(rename(bench->file, draft), 0);
    bench_reopen(bench);
    assert_int_equal(bench_count(bench, "SELECT count(*) FROM jobs"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BENCH_TEST(only_the_owner_can_read_it),
        BENCH_TEST(it_logs_ahead_and_syncs_each_commit),
        BENCH_TEST(a_second_controller_is_refused),
        BENCH_TEST(another_cluster_is_refused),
        BENCH_TEST(a_newer_format_is_refused),
        BENCH_TEST(a_sample_of_each_format_opens_whole),
        BENCH_TEST(another_program_s_file_is_refused),
        BENCH_TEST(a_missing_table_or_a_bad_record_is_refused),
        BENCH_TEST(a_file_that_was_cut_is_refused),
        BENCH_TEST(a_log_without_its_file_is_refused),
        BENCH_TEST(a_creation_that_was_cut_short_is_done_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
