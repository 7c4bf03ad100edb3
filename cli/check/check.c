/* sluice check: what a slurm.conf means to Sluice. It starts nothing, and asks no daemon. */
#include "broker/runtime/site_conf.h"
#include "cli/check/surroundings.h"
#include "cli/columns/cell.h"
#include "cli/command/commands.h"
#include "cli/command/report.h"
#include "cli/control/dialogue.h"
#include "schemas/base/text.h"

#include <stdio.h>
#include <sys/stat.h>

enum { LINE_WIDTH = 100, MOST_VALUE_SHOWN = 200 };

struct check {
    bool as_json, is_quiet, is_strict;
    const char *conf;
    struct settings *settings;
    struct findings findings;
};

#define INTO(reader, member) .read = (reader), .offset = offsetof(struct check, member)

// clang-format off
static const struct option_row rows[] = {
    { "json", INTO(read_flag, as_json), "print one object, for programs" },
    { "quiet", 'q', INTO(read_flag, is_quiet), "leave out what is honoured or not needed" },
    { "strict", INTO(read_flag, is_strict), "fail too if a setting is not supported" },
};
// clang-format on

static const struct option_table option_table = {
    .rows = rows,
    .count = COUNT_OF(rows),
    .usage =
        "[OPTION]... [FILE]\n"
        "Tell of each setting in a slurm.conf, and in the files beside it, whether it is "
        "honoured,\n"
        "not needed or not supported, and list the mistakes. Fails if the file cannot be run.\n"
        "Without FILE it takes $SLURM_CONF, or else this host's own.",
};

static const struct {
    const char *heading, *json;
} verdicts[VERDICT_COUNT] = {
    [VERDICT_ERROR] = { "Errors", "errors" },
    [VERDICT_UNSUPPORTED] = { "Not supported", "unsupported" },
    [VERDICT_WARNING] = { "Warnings", "warnings" },
    [VERDICT_NOT_NEEDED] = { "Not needed", "not_needed" },
    [VERDICT_HONOURED] = { "Honoured", "honoured" },
};

static void print_json(const struct check *self)
{
    json_t *report = json_pack("{so so sI sI}", "file", json_text(self->conf), "cluster",
                               json_text_or_null(self->settings->cluster_name), "nodes",
                               (json_int_t)self->settings->node_count, "partitions",
                               (json_int_t)self->settings->partition_count);
    for (size_t verdict = 0; verdict < VERDICT_COUNT; verdict++)
        json_object_set_new(report, verdicts[verdict].json, json_array());
    for (size_t i = 0; i < self->findings.count; i++) {
        const struct finding *finding = &self->findings.items[i];
        struct place place = finding->place;
        json_array_append_new(
            json_object_get(report, verdicts[finding->verdict].json),
            json_pack("{so so so so so}", "file", json_text(place.file ? place.file : self->conf),
                      "line", place.line ? json_integer(place.line) : json_null(), "key",
                      json_text_or_null(finding->key), "value", json_text_or_null(finding->value),
                      "message", json_text(finding->text)));
    }
    json_dumpf(report, stdout, JSON_INDENT(2));
    putchar('\n');
    json_decref(report);
}

/* Files in the folder of the one that is checked go by their names alone. */
static void add_place(const struct check *self, struct place place, struct buffer *out)
{
    size_t folder = (size_t)(basename(self->conf) - self->conf);
    const char *file = place.file ? place.file : self->conf;
    buffer_add_text(out, strncmp(file, self->conf, folder) == 0 ? file + folder : file);
    if (place.line)
        buffer_printf(out, ":%u", place.line);
}

static void add_setting(const struct finding *finding, struct buffer *out)
{
    buffer_add_text(out, finding->key);
    if (finding->value)
        buffer_printf(out, "=%.*s%s", MOST_VALUE_SHOWN, finding->value,
                      strlen(finding->value) > MOST_VALUE_SHOWN ? "..." : "");
}

static void print_wrapped(int indent, const char *text)
{
    size_t room = (size_t)(LINE_WIDTH - indent);
    while (*text) {
        const char *space = strlen(text) > room ? memrchr(text, ' ', room) : NULL;
        size_t length = space                 ? (size_t)(space - text)
                        : strlen(text) > room ? strcspn(text, " ")
                                              : strlen(text);
        say("%*s%.*s", indent, "", (int)length, text);
        text += length + strspn(text + length, " ");
    }
}

static bool fare_alike(const struct finding *a, const struct finding *b)
{
    return a->verdict == b->verdict && text_equal(a->text, b->text);
}

/* The settings of which the same is to be said, and then that. Honoured ones are only named. */
static void print_group(const struct check *self, size_t first, bool *is_printed)
{
    const struct finding *items = self->findings.items;
    SCOPED_BUFFER(line);
    for (size_t i = first; i < self->findings.count; i++) {
        if (!fare_alike(&items[first], &items[i]))
            continue;
        is_printed[i] = true;
        if (items[i].verdict == VERDICT_HONOURED) {
            buffer_add_text(&line, line.size ? " " : "");
            add_setting(&items[i], &line);
            continue;
        }
        SCOPED_BUFFER(row);
        add_place(self, items[i].place, &row);
        if (items[i].key) {
            buffer_add_text(&row, ": ");
            add_setting(&items[i], &row);
        }
        say("  %s", buffer_text(&row));
    }
    print_wrapped(2, buffer_text(&line));
    print_wrapped(6, items[first].text);
}

/* On one line each, as a compiler's are. */
static void print_mistake(const struct check *self, const struct finding *finding)
{
    SCOPED_BUFFER(line);
    add_place(self, finding->place, &line);
    if (finding->key) {
        buffer_add_text(&line, ": ");
        add_setting(finding, &line);
    }
    say("  %s: %s", buffer_text(&line), finding->text);
}

static void print_section(const struct check *self, enum verdict verdict)
{
    const struct findings *findings = &self->findings;
    if (!findings->totals[verdict] || (self->is_quiet && verdict > VERDICT_WARNING))
        return;
    FREED bool *is_printed = xcalloc(findings->count, sizeof *is_printed);
    say("%s", verdicts[verdict].heading);
    for (size_t i = 0; i < findings->count; i++) {
        if (findings->items[i].verdict != verdict || is_printed[i])
            continue;
        if (verdict == VERDICT_ERROR || verdict == VERDICT_WARNING)
            print_mistake(self, &findings->items[i]);
        else
            print_group(self, i, is_printed);
    }
    if (findings->totals[verdict] >= MAX_FINDINGS)
        say("  Only the first %d are listed.", MAX_FINDINGS);
    putchar('\n');
}

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

/* What matters most comes last, where it stays on the screen. */
static void print_text(const struct check *self)
{
    const size_t *totals = self->findings.totals;
    size_t nodes = self->settings->node_count, partitions = self->settings->partition_count;
    for (int verdict = VERDICT_COUNT; verdict-- > 0;)
        print_section(self, (enum verdict)verdict);
    if (totals[VERDICT_ERROR])
        say("%s cannot be run: %zu error%s.", self->conf, totals[VERDICT_ERROR],
            plural(totals[VERDICT_ERROR]));
    else
        say("%s can be run: %zu node%s and %zu partition%s.", self->conf, nodes, plural(nodes),
            partitions, plural(partitions));
    say("Settings: %zu honoured, %zu not needed, %zu not supported. %zu warning%s.",
        totals[VERDICT_HONOURED], totals[VERDICT_NOT_NEEDED], totals[VERDICT_UNSUPPORTED],
        totals[VERDICT_WARNING], plural(totals[VERDICT_WARNING]));
}

/* A folder stands for its slurm.conf, and so do the files that are read with that. */
static const char *conf_meant_by(const char *path, struct arena *arena)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return path;
    if (S_ISDIR(status.st_mode))
        return arena_printf(arena, "%s%sslurm.conf", path, *basename(path) ? "/" : "");
    if (text_list_has("gres.conf,cgroup.conf,topology.conf", basename(path)))
        return arena_printf(arena, "%.*sslurm.conf", (int)(basename(path) - path), path);
    return path;
}

int check_main(int argc, char **argv)
{
    SCOPED_ARENA(arena);
    struct check self = { 0 };
    struct error error;
    struct option_parser parser = { .table = &option_table, .target = &self, .arena = &arena };
    int first = options_read(&parser, argc, argv, &error);
    if (first < 0)
        return report_failure(&error);
    const char *path = first < argc ? argv[first] : site_conf_find();
    if (!path || first + 1 < argc) {
        report_error("name one slurm.conf; see sluice check --help");
        return 1;
    }
    self.conf = conf_meant_by(path, &arena);
    self.settings = settings_check(NULL, self.conf, &self.findings);
    check_surroundings(self.conf, self.settings, &self.findings);
    (self.as_json ? print_json : print_text)(&self);
    const size_t *totals = self.findings.totals;
    bool has_failed = totals[VERDICT_ERROR] || (self.is_strict && totals[VERDICT_UNSUPPORTED]);
    settings_destroy(&self.settings);
    findings_release(&self.findings);
    return has_failed;
}
