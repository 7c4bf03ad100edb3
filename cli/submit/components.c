#include "cli/submit/components.h"

#include "schemas/base/text.h"

/* What a component takes over from the earlier ones, unless it says otherwise. */
#define INHERITED                                                                                \
    "account,acctg-freq,begin,cddir,chdir,comment,deadline,dependency,distribution,error,"       \
    "exclude,export,hold,input,job-name,mcs-label,mem,nice,no-kill,no-requeue,open-mode,output," \
    "priority,"                                                                                  \
    "propagate,pty,qos,requeue,reservation,signal,slurmd-debug,task-epilog,task-prolog,time,"    \
    "time-min,unbuffered,wait-all-nodes,wckey,"

/* What holds for all components, wherever it is said. */
#define SHARED "cluster,clusters,gid,immediate,quiet,test-only,uid,verbose,wait,"
#define SHARED_BY_JOB                                                                       \
    SHARED "bell,export,export-file,get-user-env,ignore-pbs,kill-command,no-bell,no-shell," \
           "parsable,propagate,wrap"
#define SHARED_BY_STEP                                                                  \
    SHARED "disable-status,epilog,jobid,kill-on-bad-exit,label,mpi,msg-timeout,prolog," \
           "quit-on-interrupt"

static bool has_colon(struct part whole)
{
    for (int i = 1; i < whole.argc; i++)
        if (text_equal(whole.argv[i], ":"))
            return true;
    return false;
}

/* Only srun has a command in each component, so elsewhere a later colon is the command's. */
static int find_end(enum submit_command command, struct part rest, struct arena *arena,
                    struct error *error)
{
    struct submit_request scratch = { .source = SOURCE_COMMAND_LINE };
    struct option_parser parser = request_parser(command, &scratch, arena);
    int first = options_parse(&parser, rest.argc, rest.argv, error);
    if (first < 0)
        return scratch.mode.command ? rest.argc : -1;
    for (int i = first; i < rest.argc && (i == first || (command == SRUN && i < rest.argc - 1));
         i++)
        if (text_equal(rest.argv[i], ":"))
            return i;
    return rest.argc;
}

int command_line_split(enum submit_command command, struct part whole, struct arena *arena,
                       struct command_line *out, struct error *error)
{
    bool may_split = has_colon(whole);
    *out = (struct command_line){ .parts = ARENA_NEW(arena, struct part,
                                                     may_split ? MAX_COMPONENTS : 1) };
    for (struct part rest = whole;;) {
        int end = may_split ? find_end(command, rest, arena, error) : rest.argc;
        if (end < 0)
            return -1;
        if (out->count == MAX_COMPONENTS)
            return fail(error, ERROR_CODE_INVALID, "a job may have %d components, and no more",
                        MAX_COMPONENTS);
        char **argv = ARENA_NEW(arena, char *, (size_t)end + 1);
        for (int i = 0; i < end; i++)
            argv[i] = rest.argv[i];
        out->parts[out->count++] = (struct part){ end, argv };
        if (end == rest.argc)
            return 0;
        rest = (struct part){ rest.argc - end, rest.argv + end };
    }
}

/* Makes the parser take only what one component gets from another. */
static struct option_parser parser_between(const struct option_parser *parser, size_t giver,
                                           size_t taker)
{
    struct option_parser narrowed = *parser;
    if (giver < taker)
        narrowed.only =
            parser->command == SRUN ? INHERITED SHARED_BY_STEP : INHERITED SHARED_BY_JOB;
    else if (giver > taker)
        narrowed.only = parser->command == SRUN ? SHARED_BY_STEP : SHARED_BY_JOB;
    /* An inherited --mem is no contradiction of a component's own --mem-per-cpu. */
    struct submit_request *request = parser->target;
    if (giver <= taker && request->memory.source == request->source)
        request->memory.source = SOURCE_NONE;
    return narrowed;
}

int component_read(const struct option_parser *parser, const struct command_line *line,
                   const struct directives *directives, size_t index, struct word_list *operands,
                   struct error *error)
{
    struct submit_request *request = parser->target;
    request->source = SOURCE_DIRECTIVE;
    for (size_t i = 0; directives && i < directives->component_count; i++) {
        struct option_parser narrowed = parser_between(parser, i, index);
        if (directives_apply(directives, i, &narrowed, error) < 0)
            return -1;
    }
    request->source = SOURCE_VARIABLE;
    if (options_parse_variables(parser, error) < 0)
        return -1;
    request->source = SOURCE_COMMAND_LINE;
    struct word_list found = { 0 };
    for (size_t i = 0; i < line->count; i++) {
        struct option_parser narrowed = parser_between(parser, i, index);
        const struct part *part = &line->parts[i];
        int first = options_parse(&narrowed, part->argc, part->argv, error);
        if (first < 0)
            return -1;
        /* A component without a command runs the next that is given. */
        if (i >= index && !found.count)
            found = (struct word_list){ (const char **)part->argv + first,
                                        (size_t)(part->argc - first) };
    }
    if (operands)
        *operands = found;
    return 0;
}

struct submit_request *components_read(enum submit_command command, struct part whole,
                                       const struct command_line *line,
                                       const struct directives *directives, struct arena *arena,
                                       struct error *error)
{
    size_t count = directives && directives->component_count > line->count
                       ? directives->component_count
                       : line->count;
    struct submit_request *requests = ARENA_NEW(arena, struct submit_request, count);
    for (size_t i = 0; i < count; i++) {
        struct option_parser parser = request_parser(command, &requests[i], arena);
        requests[i].next = i + 1 < count ? &requests[i + 1] : NULL;
        if (component_read(&parser, line, directives, i, &requests[i].operands, error) < 0 ||
            request_settle(&requests[i], whole.argc, whole.argv, arena, error) < 0)
            return NULL;
    }
    return requests;
}
