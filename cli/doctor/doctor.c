/* sluice doctor: examines a running cluster, and says how to mend what it finds. */
#include "cli/columns/cell.h"
#include "cli/columns/document.h"
#include "cli/command/commands.h"
#include "cli/command/operands.h"
#include "cli/command/report.h"
#include "cli/control/dialogue.h"
#include "cli/doctor/diagnosis.h"
#include "schemas/base/quote.h"
#include "schemas/base/text.h"

#include <sys/param.h>

/* As monitoring programs expect of a check. */
enum { EXIT_HEALTHY, EXIT_WARNING, EXIT_FAULT, EXIT_UNKNOWN };
enum { DEFAULT_SECONDS = 5, MOST_HOST_BYTES = 120 };

struct doctor {
    enum notation notation;
    bool is_quiet;
    uint32_t seconds;
    struct word_list users;
};

static int read_timeout(const char *text, void *field, const struct option_parser *parser,
                        struct error *error)
{
    return text_to_u32(text, 1, MAX_CHECKUP_MS / 1000, field, error);
}

#define INTO(reader, member) .read = (reader), .offset = offsetof(struct doctor, member)

// clang-format off
static const struct option_row rows[] = {
    { "user", 'u', .argument = "USERS", INTO(read_more_words, users),
      "compare these between the hosts, in place of jobs' owners and those of /etc/passwd" },
    { "timeout", 't', .argument = "SECONDS", INTO(read_timeout, seconds),
      "how long to wait for a host; 5 by default, and at most 60" },
    { "quiet", 'q', INTO(read_flag, is_quiet), "print only warnings and faults" },
    NOTATION_OPTIONS(offsetof(struct doctor, notation)),
};
// clang-format on

static const struct option_table table = {
    .rows = rows,
    .count = COUNT_OF(rows),
    .usage = "[OPTION]...\n"
             "Examines the running cluster, and says how to mend what it finds.\n"
             "Exits with 0 if all is well, 1 for warnings, 2 for faults, and 3 if it is misused.",
};

static const struct check {
    const char *name;
    check_function *run;
} checks[] = {
    { "controller", check_controllers },
    { "standby", check_standby },
    { "store", check_store },
    { "settings", check_settings },
    { "links", check_links },
    { "nodes", check_nodes },
    { "ports", check_ports },
    { "clocks", check_clocks },
    { "users", check_users },
    { "cgroups", check_cgroups },
    { "spools", check_spools },
    { "versions", check_versions },
};

static const struct {
    const char *word, *json;
    int status;
} gravities[] = {
    [GRAVITY_OK] = { "ok", "ok", EXIT_HEALTHY },
    [GRAVITY_SKIPPED] = { "skipped", "skipped", EXIT_HEALTHY },
    [GRAVITY_WARNING] = { "WARNING", "warning", EXIT_WARNING },
    [GRAVITY_FAULT] = { "FAULT", "fault", EXIT_FAULT },
};

/* Without a controller in control, that is all that can be told. */
static void diagnose(struct diagnosis *diagnosis, const struct evidence *evidence)
{
    for (size_t i = 0; i < (evidence->leader ? COUNT_OF(checks) : 1); i++) {
        diagnosis->check = checks[i].name;
        diagnosis->first = diagnosis->count;
        const char *if_well = checks[i].run(diagnosis, evidence);
        if (if_well && diagnosis->count == diagnosis->first)
            CONCLUDE(diagnosis, NULL, OK, if_well);
    }
}

static const char *fold_hosts(struct conclusion *conclusion, struct arena *arena)
{
    SCOPED_BUFFER(folded);
    struct hostlist hosts = { conclusion->hosts, conclusion->host_count };
    if (!hosts.count)
        return NULL;
    hostlist_sort_unique(&hosts);
    conclusion->host_count = hosts.count;
    hostlist_fold(hosts.names, hosts.count, &folded);
    return arena_strdup(arena, buffer_text(&folded));
}

static const char *command_for(const char *pattern, const char *hosts, struct arena *arena)
{
    static const char mark[] = "HOSTS";
    const char *at = pattern && hosts ? strstr(pattern, mark) : NULL;
    if (!at)
        return pattern;
    return arena_printf(arena, "%.*s%s%s", (int)(at - pattern), pattern, shell_quote(arena, hosts),
                        at + strlen(mark));
}

static void print_lines(const struct conclusion *conclusion, const char *hosts, struct arena *arena)
{
    bool is_long = hosts && strlen(hosts) > MOST_HOST_BYTES;
    const char *command = command_for(conclusion->command, is_long ? NULL : hosts, arena);
    if (is_long)
        hosts = arena_printf(arena, "%.*s... (%zu hosts; --json has all)", MOST_HOST_BYTES, hosts,
                             conclusion->host_count);
    say("%-8s %-11s %s%s%s", gravities[conclusion->gravity].word, conclusion->check,
        hosts ? hosts : "", hosts ? ": " : "", conclusion->text);
    if (conclusion->advice)
        say("%20s -> %s%s%s", "", conclusion->advice, command ? ": " : "", command ? command : "");
}

static json_t *conclusion_json(const struct conclusion *conclusion, const char *hosts,
                               struct arena *arena)
{
    return json_pack("{ss ss so so so so}", "check", conclusion->check, "status",
                     gravities[conclusion->gravity].json, "hosts",
                     json_texts(conclusion->hosts, conclusion->host_count), "message",
                     json_text(conclusion->text), "advice", json_text_or_null(conclusion->advice),
                     "command", json_text_or_null(command_for(conclusion->command, hosts, arena)));
}

int doctor_main(int argc, char **argv)
{
    SCOPED_ARENA(arena);
    struct error error;
    struct doctor self = { .seconds = DEFAULT_SECONDS };
    struct option_parser parser = { .table = &table, .target = &self, .arena = &arena };
    struct evidence evidence;
    if (read_options_alone(&parser, argc, argv, NULL, &error) < 0 ||
        evidence_gather(&self.users, self.seconds * 1000, &arena, &evidence, &error) < 0) {
        report_failure(&error);
        return EXIT_UNKNOWN;
    }

    OWNED(diagnosis_release) struct diagnosis diagnosis = { .arena = &arena };
    diagnose(&diagnosis, &evidence);
    struct document document = { .notation = self.notation, .key = "checks" };
    int status = EXIT_HEALTHY;
    for (size_t i = 0; i < diagnosis.count; i++) {
        struct conclusion *conclusion = &diagnosis.conclusions[i];
        status = MAX(status, gravities[conclusion->gravity].status);
        if (self.is_quiet && conclusion->gravity < GRAVITY_WARNING)
            continue;
        const char *hosts = fold_hosts(conclusion, &arena);
        if (self.notation)
            document_add(&document, conclusion_json(conclusion, hosts, &arena));
        else
            print_lines(conclusion, hosts, &arena);
    }
    if (self.notation)
        document_end(&document, evidence.metrics.reply ? evidence.metrics.reply->cluster : NULL);
    return status;
}
