#include "controller/core/cluster/features.h"

#include "schemas/base/text.h"

enum { MAX_DEPTH = 16, MAX_TERMS = 256 };

struct feature {
    hwloc_bitmap_t nodes;
    UT_hash_handle hh;
    char name[];
};

void features_add_node(struct core *core, const struct live_node *node)
{
    if (!node->declared->features)
        return;
    SCOPED_ARENA(arena);
    size_t count;
    const char **names = text_split(&arena, node->declared->features, ',', &count);
    for (size_t i = 0; i < count; i++) {
        struct feature *feature;
        HASH_FIND_STR(core->features, names[i], feature);
        if (!feature) {
            size_t size = strlen(names[i]) + 1;
            feature = xcalloc(1, sizeof *feature + size);
            memcpy(feature->name, names[i], size);
            feature->nodes = bitmap_new();
            HASH_ADD_STR(core->features, name, feature);
        }
        hwloc_bitmap_set(feature->nodes, node->rank);
    }
}

static void feature_destroy(struct feature *feature)
{
    bitmap_destroy(&feature->nodes);
    free(feature);
}

void features_release(struct core *core)
{
    HASH_DESTROY(core->features, feature_destroy);
}

struct parser {
    struct core *core;
    const char *text, *at;
    unsigned terms;
    struct constraint *out;
    struct error *error;
};

static int wrong(struct parser *parser, const char *what)
{
    return fail(parser->error, ERROR_CODE_FEATURE, "%s at character %td of '%s'", what,
                parser->at - parser->text + 1, parser->text);
}

static bool accept_char(struct parser *parser, char character)
{
    if (*parser->at != character)
        return false;
    parser->at++;
    return true;
}

static bool accept_and(struct parser *parser)
{
    return accept_char(parser, '&') || accept_char(parser, ',');
}

static int parse_name(struct parser *parser, hwloc_bitmap_t nodes)
{
    size_t length = strcspn(parser->at, "&,|()[]*");
    if (length == 0)
        return wrong(parser, "a feature is missing");
    if (++parser->terms > MAX_TERMS)
        return fail(parser->error, ERROR_CODE_FEATURE, "a constraint may name %d features at most",
                    MAX_TERMS);
    struct feature *feature;
    HASH_FIND(hh, parser->core->features, parser->at, length, feature);
    if (!feature)
        return fail(parser->error, ERROR_CODE_FEATURE,
                    "no node has the feature '%.*s'; sinfo -o %%f lists them", (int)length,
                    parser->at);
    hwloc_bitmap_copy(nodes, feature->nodes);
    parser->at += length;
    return 0;
}

/* A name, or names in parentheses. As in Slurm, & and | bind alike, from left to right. */
static int parse_group(struct parser *parser, unsigned depth, hwloc_bitmap_t nodes)
{
    if (!accept_char(parser, '('))
        return parse_name(parser, nodes);
    if (depth == MAX_DEPTH)
        return wrong(parser, "parentheses are nested too deeply");
    if (parse_group(parser, depth + 1, nodes) < 0)
        return -1;
    SCOPED_BITMAP(operand);
    while (!accept_char(parser, ')')) {
        bool both = accept_and(parser);
        if (!both && !accept_char(parser, '|'))
            return wrong(parser, "&, | or ) is missing");
        if (parse_group(parser, depth + 1, operand) < 0)
            return -1;
        (both ? hwloc_bitmap_and : hwloc_bitmap_or)(nodes, nodes, operand);
    }
    return 0;
}

static hwloc_bitmap_t copy_of(hwloc_const_bitmap_t nodes)
{
    hwloc_bitmap_t copy = bitmap_new();
    hwloc_bitmap_copy(copy, nodes);
    return copy;
}

/* What follows a star. */
static int parse_quota(struct parser *parser, hwloc_const_bitmap_t nodes)
{
    uint64_t count;
    if (!text_scan_u64(&parser->at, &count) || count == 0 || count > MAX_NODES)
        return wrong(parser, "a count of nodes is missing or out of range");
    APPEND(parser->out->quotas, parser->out->quota_count,
           (struct quota){ copy_of(nodes), (uint32_t)count });
    return 0;
}

/* [a|b] or [a*2&b*1], after the opening bracket. */
static int parse_brackets(struct parser *parser, hwloc_bitmap_t nodes)
{
    struct constraint *out = parser->out;
    if (out->alternative_count)
        return wrong(parser, "there may be only one pair of brackets");
    hwloc_bitmap_zero(nodes);
    SCOPED_BITMAP(operand);
    bool counted;
    do {
        if (parse_group(parser, 0, operand) < 0)
            return -1;
        hwloc_bitmap_or(nodes, nodes, operand);
        counted = accept_char(parser, '*');
        if (counted && parse_quota(parser, operand) < 0)
            return -1;
        if (!counted)
            APPEND(out->alternatives, out->alternative_count, copy_of(operand));
    } while (counted ? accept_and(parser) : accept_char(parser, '|'));
    if (!accept_char(parser, ']') || (counted && out->alternative_count))
        return wrong(parser, "brackets hold either [a|b] or [a*2&b*1], not what is");
    return 0;
}

static int parse_term(struct parser *parser, hwloc_bitmap_t nodes)
{
    if (accept_char(parser, '['))
        return parse_brackets(parser, nodes);
    if (parse_group(parser, 0, nodes) < 0)
        return -1;
    if (!accept_char(parser, '*'))
        return 0;
    int result = parse_quota(parser, nodes);
    hwloc_bitmap_fill(nodes); /* the job's other nodes may be any */
    return result;
}

int constraint_parse(struct core *core, const char *text, struct constraint *out,
                     struct error *error)
{
    *out = (struct constraint){ .nodes = bitmap_new() };
    hwloc_bitmap_fill(out->nodes);
    if (text_is_empty(text))
        return 0;
    struct parser parser = { .core = core, .text = text, .at = text, .out = out, .error = error };
    if (parse_term(&parser, out->nodes) < 0)
        return -1;
    SCOPED_BITMAP(operand);
    bool has_or = false;
    while (*parser.at) {
        bool both = accept_and(&parser);
        if (!both && !accept_char(&parser, '|'))
            return wrong(&parser, "& or | is missing");
        if (parse_term(&parser, operand) < 0)
            return -1;
        (both ? hwloc_bitmap_and : hwloc_bitmap_or)(out->nodes, out->nodes, operand);
        has_or |= !both;
    }
    if (has_or && (out->quota_count || out->alternative_count))
        return fail(error, ERROR_CODE_FEATURE,
                    "in '%s', join counts and brackets with &, and put each | in parentheses",
                    text);
    return 0;
}

void constraint_release(struct constraint *constraint)
{
    bitmap_destroy(&constraint->nodes);
    for (size_t i = 0; i < constraint->alternative_count; i++)
        bitmap_destroy(&constraint->alternatives[i]);
    for (size_t i = 0; i < constraint->quota_count; i++)
        bitmap_destroy(&constraint->quotas[i].nodes);
    free((void *)constraint->alternatives);
    free(constraint->quotas);
    *constraint = (struct constraint){ 0 };
}
