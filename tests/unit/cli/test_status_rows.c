/* The tables of squeue, sinfo and sacct, and how their rows are made. */
#include "cli/columns/layout.h"
#include "cli/status/history.h"
#include "cli/status/node_groups.h"
#include "cli/status/node_state.h"
#include "cli/status/queue_rows.h"
#include "schemas/wire/wire.h"

#include <setjmp.h>

#include <cmocka.h>

static const struct job_view view = { .cluster = "test", .now = 5000, .index_limit = 16 };

static void each_letter_and_name_means_one_column(void **state)
{
    const struct column_table *tables[] = { &queue_columns, &step_columns, &sinfo_columns,
                                            &history_columns };
    for (size_t t = 0; t < COUNT_OF(tables); t++)
        for (size_t i = 0; i < tables[t]->count; i++) {
            const struct column *column = &tables[t]->columns[i];
            assert_true(column->name || column->json);
            assert_true(column->name || !(column->letter || column->help));
            assert_int_not_equal(column->field.kind, WIRE_RECORD);
            if (column->letter)
                assert_ptr_equal(column_by_letter(tables[t], column->letter), column);
            if (column->name)
                assert_ptr_equal(column_by_name(tables[t], column->name), column);
            if (column->name && tables[t] == &history_columns)
                assert_int_not_equal(column->width, 0);
        }
}

/* Sets about two in three of the record's plain fields. */
static void fill(const struct wire_type *type, void *record, unsigned *seed)
{
    for (const struct wire_field *field = type->fields; field < type->fields + type->field_count;
         field++) {
        void *value = (char *)record + field->offset;
        uint32_t number = (uint32_t)rand_r(seed) % 4000 + 1;
        if (field->max_count || rand_r(seed) % 3 == 0)
            continue;
        if (field->kind == WIRE_BOOL)
            *(bool *)value = true;
        else if (field->kind == WIRE_ENUM)
            *(uint32_t *)value =
                field->values->values[number % field->values->value_count / 2].number;
        else if (field->kind == WIRE_U32 || field->kind == WIRE_I32)
            *(uint32_t *)value = number;
        else if (field->kind == WIRE_U64 || field->kind == WIRE_I64)
            *(uint64_t *)value = number;
        else if (field->kind == WIRE_STRING)
            *(const char **)value = number % 2 ? "7" : "%j-%A-%a-%x-%u-%N-%r";
    }
}

static void keep_wanted(const struct wire_type *type, const struct column *column, void *to,
                        const void *from)
{
    struct wanted_fields wanted = { .type = type };
    wanted_add_column(&wanted, column);
    for (size_t i = 0; i < wanted.count; i++)
        wire_copy_field(wire_field_by_tag(type, wanted.tags[i]), to, from);
}

static void a_column_declares_every_field_that_it_reads(void **state)
{
    static const uint32_t cpus[] = { 2, 2 };
    static const struct placement placement = { .nodes = "n[1-2]", .cpus = cpus, .cpus_count = 2 };
    struct job_view expanding = view;
    expanding.expand_patterns = true;
    SCOPED_BUFFER(first);
    SCOPED_BUFFER(second);
    unsigned seed = 1;
    for (int round = 0; round < 300; round++) {
        struct job_spec spec = { 0 };
        struct job job = { .spec = &spec, .placement = round % 3 ? &placement : NULL };
        fill(&job_type, &job, &seed);
        fill(&job_spec_type, &spec, &seed);
        for (size_t i = 0; i < queue_columns.count; i++) {
            const struct column *column = &queue_columns.columns[i];
            struct job_spec part_of_spec = { 0 };
            struct job part = { .spec = &part_of_spec };
            keep_wanted(&job_type, column, &part, &job);
            keep_wanted(&job_spec_type, column, &part_of_spec, &spec);
            struct job_row whole_row = job_row_of(&expanding, &job);
            struct job_row part_row = job_row_of(&expanding, &part);
            enum overflow overflow;
            const char *expected = column_text(column, &whole_row, &first, &overflow);
            if (strcmp(column_text(column, &part_row, &second, &overflow), expected) != 0)
                fail_msg("%s reads a field that it does not ask for",
                         column->name ? column->name : column->json);
        }
    }
}

static void an_empty_record_fits_every_column(void **state)
{
    struct job job = { 0 };
    struct step step = { 0 };
    struct job_row rows[] = { job_row_of(&view, &job), step_row_of(&view, &job, &step) };
    struct node_group no_nodes = { .partition = &(struct partition){ .name = "p" } };
    json_t *objects[] = { queue_row_json(&rows[0]), step_row_json(&rows[1]),
                          history_job_json(&rows[0]), history_step_json(&rows[1]),
                          node_group_json(&no_nodes) };
    for (size_t i = 0; i < COUNT_OF(objects); i++) {
        assert_true(json_object_size(objects[i]) > 5);
        json_decref(objects[i]);
    }
    SCOPED_BUFFER(scratch);
    enum overflow overflow;
    for (size_t i = 0; i < history_columns.count * COUNT_OF(rows); i++)
        assert_non_null(
            column_text(&history_columns.columns[i / 2], &rows[i % 2], &scratch, &overflow));
    for (size_t i = 0; i < sinfo_columns.count; i++)
        assert_non_null(column_text(&sinfo_columns.columns[i], &no_nodes, &scratch, &overflow));
}

static void check_rows(const struct column_table *table, const char *format, const void *rows,
                       size_t count, size_t size, const char *expected)
{
    SCOPED_ARENA(arena);
    SCOPED_LAYOUT(layout);
    SCOPED_BUFFER(out);
    struct error error;
    assert_int_equal(layout_parse_letters(&layout, table, format, &arena, &error), 0);
    for (size_t i = 0; i < count; i++)
        layout_add_row(&layout, (const char *)rows + i * size, &out);
    assert_string_equal(buffer_text(&out), expected);
}

static void check_queue(struct queue_rules rules, bool fold, const char *expected)
{
    static const struct job jobs[] = {
        { .id = 7, .array_job_id = 7, .array_pending = "3-5", .partition = "a,b" },
        { .id = 8, .array_job_id = 7, .array_task_id = 2, .partition = "a,b" },
        { .id = 9,
          .array_job_id = 7,
          .array_task_id = 1,
          .partition = "a",
          .state = JOB_STATE_RUNNING,
          .start_time = 4900 },
        { .id = 10,
          .array_job_id = 7,
          .array_task_id = 6,
          .partition = "a,b",
          .reason = JOB_REASON_HELD_USER },
    };
    SCOPED_ARENA(arena);
    OWNED(queue_rows_release) struct queue_rows found = { 0 };
    struct job_page page = { .jobs = jobs, .jobs_count = COUNT_OF(jobs) };
    struct job_filter all = { 0 };
    struct error error;
    rules.filter = rules.filter ? rules.filter : &all;
    assert_int_equal(queue_rows_add_jobs(&found, &page, &rules, &view, &arena, &error), 0);
    if (fold)
        queue_rows_fold(&found, &arena);
    check_rows(&queue_columns, "%i %P", found.rows, found.count, sizeof *found.rows, expected);
}

static void waiting_tasks_fold_and_unfold(void **state)
{
    check_queue((struct queue_rules){ 0 }, false, "7_[3-5] a,b\n7_2 a,b\n7_1 a\n7_6 a,b\n");
    check_queue((struct queue_rules){ 0 }, true, "7_[2-5] a,b\n7_1 a\n7_6 a,b\n");
    check_queue((struct queue_rules){ .each_task = true }, false,
                "7_3 a,b\n7_4 a,b\n7_5 a,b\n7_2 a,b\n7_1 a\n7_6 a,b\n");
    check_queue(
        (struct queue_rules){ .each_partition = true, .partitions = &(struct node_page){ 0 } },
        true, "7_[2-5] a\n7_[2-5] b\n7_1 a\n7_6 a\n7_6 b\n");
    check_queue((struct queue_rules){ .over_seconds = 99 }, true, "7_1 a\n");
    check_queue((struct queue_rules){ .under_seconds = 100 }, true, "");
}

static void long_lists_of_indices_end_in_dots(void **state)
{
    struct job job = { .array_job_id = 7,
                       .array_pending = "1,3,8,20,50,70,90",
                       .array_throttle = 2 };
    struct job_row row = job_row_of(&view, &job);
    check_rows(&queue_columns, "%i %K", &row, 1, sizeof row,
               "7_[1,3,8,20,50,...%2] 1,3,8,20,50,...%2\n");
}

static const struct hardware small = { .cpus = 4 }, large = { .cpus = 8 };
#define UP .hardware = &small, .registered = true, .responding = true

static void node_states_have_their_suffixes(void **state)
{
    static const struct {
        struct node node;
        const char *spellings, *in, *not_in;
    } cases[] = {
        { { UP }, "idle idle IDLE ", "IDLE", "alloc" },
        { { UP, .used_cpus = 1 }, "mix mixed MIXED ", "alloc&mixed", "idle" },
        { { UP, .used_cpus = 4, .completing = true },
          "alloc+ allocated+ ALLOCATED+COMPLETING ",
          "comp",
          "mix" },
        { { UP, .completing = true }, "comp completing IDLE+COMPLETING ", "completing", "drain" },
        { { UP, .used_cpus = 1, .drain = true },
          "drng draining MIXED+DRAIN ",
          "drain&draining",
          "drained" },
        { { UP, .drain = true }, "drain drained IDLE+DRAIN ", "drained", "drain&down" },
        { { .registered = true, .down = true },
          "down* down* DOWN+NOT_RESPONDING ",
          "no_respond",
          "maint" },
        { { .drain = true, .down = true },
          "drain* drained* DOWN+DRAIN+NOT_RESPONDING ",
          "down",
          "idle" },
        { { 0 }, "unk* unknown* UNKNOWN+NOT_RESPONDING ", "unk", "idle" },
    };
    struct error error;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED_BUFFER(out);
        for (enum node_spelling how = NODE_STATE_SHORT; how <= NODE_STATE_COMPLETE; how++) {
            node_state_format(&cases[i].node, how, &out);
            buffer_add_char(&out, ' ');
        }
        assert_string_equal(buffer_text(&out), cases[i].spellings);
        assert_int_equal(node_is_in_state(&cases[i].node, cases[i].in, &error), 1);
        assert_int_equal(node_is_in_state(&cases[i].node, cases[i].not_in, &error), 0);
        assert_int_equal(node_is_in_state(&cases[i].node, "maint&sleepy", &error), -1);
    }
}

static void check_groups(const char *format, struct grouping grouping, const char *expected)
{
    static const char *const both[] = { "a", "b" };
    static const struct node nodes[] = {
        { UP, .name = "n10", .partitions = both, .partitions_count = 2, .used_cpus = 1 },
        { UP, .name = "n9", .partitions = both, .partitions_count = 1, .drain = true },
        { .name = "g1",
          .hardware = &large,
          .registered = true,
          .responding = true,
          .partitions = both + 1,
          .partitions_count = 1 },
        { UP, .name = "outside" },
    };
    static const struct partition partitions[] = { { .name = "a" },
                                                   { .name = "b" },
                                                   { .name = "c" } };
    const struct column *shown[8];
    grouping.columns = shown;
    for (const char *at = format; (at = strchr(at, '%'));)
        shown[grouping.column_count++] = column_by_letter(&sinfo_columns, *++at);
    struct node_page page = { nodes, COUNT_OF(nodes), partitions,
                              .partitions_count = COUNT_OF(partitions) };
    OWNED(node_groups_release) struct node_groups found = node_groups_make(&page, &grouping);
    check_rows(&sinfo_columns, format, found.groups, found.count, sizeof *found.groups, expected);
}

static void nodes_share_a_row_when_they_look_the_same(void **state)
{
    check_groups("%N %c %F %C", (struct grouping){ 0 }, "g1,n[9-10] 4+ 1/1/1/3 1/11/4/16\n");
    check_groups("%N %c", (struct grouping){ .exact = true }, "n[9-10] 4\ng1 8\n");
    check_groups("%R %D", (struct grouping){ 0 }, "a 2\nb 2\nc 0\n");
    check_groups("%t %D", (struct grouping){ 0 }, "mix 1\ndrain 1\nidle 1\n");
    check_groups("%N", (struct grouping){ .each_node = true }, "n10\nn10\nn9\ng1\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_letter_and_name_means_one_column),
        cmocka_unit_test(a_column_declares_every_field_that_it_reads),
        cmocka_unit_test(an_empty_record_fits_every_column),
        cmocka_unit_test(waiting_tasks_fold_and_unfold),
        cmocka_unit_test(long_lists_of_indices_end_in_dots),
        cmocka_unit_test(node_states_have_their_suffixes),
        cmocka_unit_test(nodes_share_a_row_when_they_look_the_same),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
