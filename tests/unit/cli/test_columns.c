/* The column machinery, on a small table of its own. */
#include "cli/columns/layout.h"
#include "cli/columns/sort.h"
#include "schemas/wire/wire.h"

#include <setjmp.h>

#include <cmocka.h>

struct row {
    const struct node *node;
    const struct hardware *hardware;
};

#define NODE(member) FIELD_OF(row, node, node, member)
#define HARDWARE(member) FIELD_OF(row, hardware, hardware, member)

DEFINE_FORMULA(label, struct row, NEEDS(NODE(name), NODE(weight)))
{
    buffer_printf(scratch, "%s/%u", row->node->name, row->node->weight);
    return text_cell(buffer_text(scratch));
}

// clang-format off
static const struct column columns[] = {
    { 'n', "Name", "NAME", &cell_hosts, FROM(NODE(name)), NULL, "name", "help", -6 },
    { 'r', "Reason", "REASON", &cell_text, FROM(NODE(reason)), NIL, "reason.text", "help", 8 },
    { 't', "ReasonTime", NULL, &cell_time, FROM(NODE(reason_time)), "N/A", "reason.time", "help", 10 },
    { 'w', "Weight", "WEIGHT", &cell_optional, FROM(NODE(weight)), NULL, "weight", "help", 3 },
    { 'l', "Label", "LABEL", &cell_text, BY(label), NULL, NULL, NULL, 5 },
    { 'c', "CPUs", "CPUS", &cell_number, FROM(HARDWARE(cpus)), NULL, "cpus", "help", 4, ONLY_WITH(row, hardware) },
};
// clang-format on
static const struct column_table table = { columns, COUNT_OF(columns), "node" };

static const struct node sample = { .name = "n12", .reason = "bad fan belt", .weight = 12345 };

static void check_lines(layout_parser *parse, const char *format, const struct node *node,
                        const char *expected)
{
    SCOPED_ARENA(arena);
    SCOPED_LAYOUT(layout);
    SCOPED_BUFFER(out);
    struct error error;
    assert_int_equal(parse(&layout, &table, format, &arena, &error), 0);
    layout_add_headings(&layout, &out);
    layout_add_row(&layout, &(struct row){ node, node->hardware }, &out);
    assert_string_equal(buffer_text(&out), expected);
}

static void check_refused(layout_parser *parse, const char *format, const char *words)
{
    SCOPED_ARENA(arena);
    SCOPED_LAYOUT(layout);
    struct error error;
    assert_int_equal(parse(&layout, &table, format, &arena, &error), -1);
    assert_non_null(strstr(error.message, words));
}

static void letters_take_widths_and_literal_text(void **state)
{
    layout_parser *parse = layout_parse_letters;
    check_lines(parse, "[%5n|%.5n|%3r]", &sample, "[NAME | NAME|REA]\n[n12  |  n12|bad]\n");
    check_lines(parse, "\x1e%n\x1f{\"%l\"}", &sample,
                "\x1eNAME\x1f{\"LABEL\"}\n\x1en12\x1f{\"n12/12345\"}\n");
    check_lines(parse, "100%% %n %", &sample, "100% NAME %\n100% n12 %\n");
    check_lines(parse, "text", &sample, "text\ntext\n");
    check_lines(parse, "%all", &(struct node){ .name = "a" },
                "CPUS|LABEL|NAME|REASON|ReasonTime|WEIGHT\n|a/0|a|(null)|N/A|0\n");
}

static void names_are_twenty_wide_unless_a_colon_follows(void **state)
{
    layout_parser *parse = layout_parse_names;
    check_lines(parse, "name", &sample, "NAME                \nn12                 \n");
    check_lines(parse, "Name:|,Reason: ,Label:,", &sample,
                "NAME|REASON LABEL\nn12|bad fan belt n12/12345\n");
    check_lines(parse, "Name:.5;,Reason:3", &sample, " NAME;REA\n  n12;bad\n");
}

static void reports_mark_cut_text_but_not_times(void **state)
{
    layout_parser *parse = layout_parse_report;
    struct node node = sample;
    node.reason_time = 2119755967;
    check_lines(parse, "name,reason,reasont", &node,
                "NAME     REASON ReasonTime \nn12    bad fan+ 2037-03-04 \n");
    check_lines(parse, "Name%5, Reason%-13", &node, " NAME REASON        \n  n12 bad fan belt  \n");
    check_lines(parse, "all%1", &node, "N R R W C \n+ + 2 12345   \n");
}

static void a_number_is_never_cut(void **state)
{
    check_lines(layout_parse_letters, "%.2w", &sample, "WE\n12345\n");
    check_lines(layout_parse_letters, "%w", &(struct node){ .weight = INFINITE32 },
                "WEIGHT\nUNLIMITED\n");
}

static void widths_count_characters_and_never_split_one(void **state)
{
    struct node node = { .reason = "żółć" };
    check_lines(layout_parse_letters, "%6r|%3r|", &node, "REASON|REA|\nżółć  |żół|\n");
    check_lines(layout_parse_report, "reason%3", &node, "REA \nżó+ \n");
}

static void control_characters_in_values_are_escaped(void **state)
{
    check_lines(layout_parse_letters, "%r\t", &(struct node){ .reason = "a\n\x1b[2J" },
                "REASON\t\na\\n\\x1b[2J\t\n");
}

static void delimiters_replace_padding(void **state)
{
    SCOPED_ARENA(arena);
    SCOPED_LAYOUT(layout);
    SCOPED_BUFFER(out);
    struct error error;
    assert_int_equal(layout_parse_report(&layout, &table, "name,reason%2", &arena, &error), 0);
    layout_add_rule(&layout, &out);
    layout_delimit(&layout, "^|^", false);
    layout_add_row(&layout, &(struct row){ .node = &sample }, &out);
    layout_delimit(&layout, "|", true);
    layout_add_row(&layout, &(struct row){ .node = &sample }, &out);
    assert_string_equal(buffer_text(&out), "------ -- \nn12^|^bad fan belt\nn12|bad fan belt|\n");
}

static void bad_formats_are_refused_by_cause(void **state)
{
    check_refused(layout_parse_letters, "%n %.5?", "Invalid node format specification: %.5?");
    check_refused(layout_parse_letters, "%12", "Invalid node format specification: %12");
    check_refused(layout_parse_letters, "%10001n", "at most 10000 characters");
    check_refused(layout_parse_names, "Name:99999999999999999999999", "at most 10000 characters");
    check_refused(layout_parse_names, "Name,Colour:5", "specification: Colour");
    check_refused(layout_parse_names, ":5", "Invalid node format");
    check_refused(layout_parse_report, "Colour", "Invalid field requested: \"Colour\"");
    check_refused(layout_parse_report, "Name%wide", "write a width as Name%20");
    check_refused(layout_parse_report, "%5", "Invalid field requested");
    SCOPED_BUFFER(many);
    for (int i = 0; i <= MAX_LAYOUT_COLUMNS; i++)
        buffer_add_text(&many, "%n");
    check_refused(layout_parse_letters, buffer_text(&many), "at most 1024 fields");
}

static void check_order(const char *keys, const char *expected)
{
    static const struct node nodes[] = {
        { .name = "n10", .weight = 2, .reason_time = 5 },
        { .name = "n[2-30]", .weight = 10 },
        { .name = "g1", .weight = 2, .reason_time = 9 },
        { .name = "n3", .weight = 10, .reason_time = 1 },
    };
    struct row rows[COUNT_OF(nodes)];
    for (size_t i = 0; i < COUNT_OF(nodes); i++)
        rows[i] = (struct row){ .node = &nodes[i] };
    SCOPED_ARENA(arena);
    struct sort_order order;
    struct error error;
    assert_int_equal(sort_order_parse(&table, keys, &order, &error), 0);
    const size_t *positions = sort_rows(&order, rows, COUNT_OF(rows), sizeof *rows, &arena);
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_int_equal(positions[i], expected[i] - '0');
}

static void rows_sort_by_the_type_of_each_key(void **state)
{
    check_order("", "0123");
    check_order("n", "2130");
    check_order("w", "0213");
    check_order("-w", "1302");
    check_order("+weight,-Name", "0231");
    check_order("t", "3021");
    check_order("l", "2031");
    struct sort_order order;
    struct error error;
    assert_int_equal(sort_order_parse(&table, "n,-?", &order, &error), -1);
    assert_int_equal(sort_order_parse(&table, "n,n,n,n,n,n,n,n,n,n,n,n,n,n,n,n,n", &order, &error),
                     -1);
}

static void only_the_fields_of_the_columns_are_wanted(void **state)
{
    struct wanted_fields wanted = { .type = &node_type };
    for (const char *letter = "nlcn"; *letter; letter++)
        wanted_add_column(&wanted, column_by_letter(&table, *letter));
    assert_int_equal(wanted.count, 2);
    assert_int_equal(wanted.tags[0], WIRE_TAG(node, name));
    assert_int_equal(wanted.tags[1], WIRE_TAG(node, weight));
}

static void check_json(json_t *value, const char *expected)
{
    FREED char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    json_decref(value);
    assert_string_equal(text, expected);
}

static void json_nests_keys_and_tells_unset_from_infinite(void **state)
{
    struct node node = { .name = "a", .weight = INFINITE32 };
    check_json(columns_json(&table, &(struct row){ .node = &node }),
               "{\"name\":\"a\",\"reason\":{\"text\":\"\","
               "\"time\":{\"set\":false,\"infinite\":false,\"number\":0}},"
               "\"weight\":{\"set\":false,\"infinite\":true,\"number\":0}}");
}

static void json_mends_text_that_is_not_utf8(void **state)
{
    check_json(json_text("é\xff"), "\"\\u00E9\\uFFFD\"");
    check_json(json_text("\xe2\x82"), "\"\\uFFFD\\uFFFD\"");
    check_json(json_text("\xc0\x80"), "\"\\uFFFD\\uFFFD\"");
    check_json(json_text("\xed\xa0\x80"), "\"\\uFFFD\\uFFFD\\uFFFD\"");
    unsigned seed = 7;
    for (int round = 0; round < 20000; round++) {
        char bytes[6] = { 0 };
        for (size_t i = 0; i + 1 < sizeof bytes; i++)
            bytes[i] = (char)(0x70 + rand_r(&seed) % 0x90);
        json_t *text = json_text(bytes);
        assert_non_null(text);
        json_decref(text);
    }
}

static void amounts_take_the_unit_that_was_asked_for(void **state)
{
    static const struct {
        uint64_t amount;
        char unit;
        struct units units;
        const char *expected;
    } cases[] = {
        { 0, 'M', { 'G', false }, "0" },
        { 1200, 'M', { 0 }, "1200M" },
        { 2048, 'M', { 0 }, "2G" },
        { 1536, 'M', { 0 }, "1.50G" },
        { 2048, 'M', { 0, true }, "2048M" },
        { 1200, 'M', { 'G', true }, "1.17G" },
        { 4096, 'M', { 'K', false }, "4194304K" },
        { 3227648, 0, { 0 }, "3152K" },
        { 3227648, 0, { 0, true }, "3227648" },
        { 1ULL << 42, 'M', { 0 }, "4096P" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED_BUFFER(out);
        amount_format(cases[i].amount, cases[i].unit, cases[i].units, &out);
        assert_string_equal(buffer_text(&out), cases[i].expected);
    }
}

static void the_first_host_needs_no_unfolding(void **state)
{
    static const char *const cases[][2] = {
        { "n1,n2", "n1" },
        { "n[08-12,20]", "n08" },
        { "r[1-2]n[3,5]x,a", "r1n3x" },
        { "n[", "n" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED_BUFFER(out);
        hosts_add_first(cases[i][0], &out);
        assert_string_equal(buffer_text(&out), cases[i][1]);
    }
}

int main(void)
{
    setenv("TZ", "UTC", 1);
    unsetenv("SLURM_TIME_FORMAT");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(letters_take_widths_and_literal_text),
        cmocka_unit_test(names_are_twenty_wide_unless_a_colon_follows),
        cmocka_unit_test(reports_mark_cut_text_but_not_times),
        cmocka_unit_test(a_number_is_never_cut),
        cmocka_unit_test(widths_count_characters_and_never_split_one),
        cmocka_unit_test(control_characters_in_values_are_escaped),
        cmocka_unit_test(delimiters_replace_padding),
        cmocka_unit_test(bad_formats_are_refused_by_cause),
        cmocka_unit_test(rows_sort_by_the_type_of_each_key),
        cmocka_unit_test(only_the_fields_of_the_columns_are_wanted),
        cmocka_unit_test(json_nests_keys_and_tells_unset_from_infinite),
        cmocka_unit_test(json_mends_text_that_is_not_utf8),
        cmocka_unit_test(amounts_take_the_unit_that_was_asked_for),
        cmocka_unit_test(the_first_host_needs_no_unfolding),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
