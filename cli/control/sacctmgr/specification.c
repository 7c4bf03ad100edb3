/* The keys that may follow an entity, and where each applies. */
#include "cli/control/lookup.h"
#include "cli/control/sacctmgr/sacctmgr.h"
#include "schemas/base/text.h"

enum key_kind {
    KEY_FILLER,      /* a word that only makes the command read well */
    KEY_FLAG,        /* bool */
    KEY_NAMES,       /* struct word_list, parted by commas */
    KEY_LOWER_NAMES, /* likewise, in lower case */
    KEY_LOWER_TEXT,  /* struct word_list of one text, in lower case */
};

enum {
    ACCOUNTS = ADD_ACCOUNT | LIST_ACCOUNTS,
    USERS = ADD_USER | LIST_USERS,
    LISTS = LIST_ACCOUNTS | LIST_USERS | LIST_ASSOCIATIONS,
    ANYWHERE = ACCOUNTS | USERS | LISTS,
};

#define INTO(field) offsetof(struct specification, field)

static const struct key {
    struct keyword keyword;
    unsigned scopes;
    enum key_kind kind;
    size_t offset;
} keys[] = {
    { { "Names", 1 }, ACCOUNTS, KEY_LOWER_NAMES, INTO(accounts) },
    { { "Names", 1 }, USERS, KEY_NAMES, INTO(users) },
    { { "Accounts", 1 }, ANYWHERE, KEY_LOWER_NAMES, INTO(accounts) },
    { { "Acct", 4 }, ANYWHERE, KEY_LOWER_NAMES, INTO(accounts) },
    { { "Users", 1 }, USERS | LISTS, KEY_NAMES, INTO(users) },
    { { "Clusters", 1 }, ANYWHERE, KEY_LOWER_NAMES, INTO(clusters) },
    { { "DefaultAccount", 8 }, USERS, KEY_LOWER_NAMES, INTO(default_accounts) },
    { { "Descriptions", 1 }, ACCOUNTS, KEY_LOWER_TEXT, INTO(descriptions) },
    { { "Organizations", 1 }, ACCOUNTS, KEY_LOWER_TEXT, INTO(organizations) },
    { { "Parents", 1 }, ACCOUNTS | LIST_ASSOCIATIONS, KEY_LOWER_NAMES, INTO(parents) },
    { { "Partitions", 3 }, LISTS, KEY_NAMES, INTO(partitions) },
    { { "Format", 2 }, LISTS, KEY_NAMES, INTO(format) },
    { { "Where", 5 }, ANYWHERE, KEY_FILLER, 0 },
    { { "Set", 3 }, ADD_ACCOUNT | ADD_USER, KEY_FILLER, 0 },
    { { "WithAssociations", 5 }, LISTS, KEY_FLAG, INTO(with_associations) },
    { { "WithSubAccounts", 5 }, LISTS, KEY_FLAG, INTO(with_sub_accounts) },
    { { "OnlyDefaults", 2 }, LISTS, KEY_FLAG, INTO(only_defaults) },
    { { "WOLimits", 3 }, LISTS, KEY_FLAG, INTO(without_limits) },
    { { "Tree", 4 }, LIST_ASSOCIATIONS, KEY_FLAG, INTO(tree) },
};

static const struct keyword keys_not_yet[] = {
    { "AdminLevel", 2 },       { "DefaultQOS", 8 },
    { "DefaultWCKey", 8 },     { "FairShare", 1 },
    { "Shares", 2 },           { "GrpCPUMins", 7 },
    { "GrpCPURunMins", 7 },    { "GrpCPUs", 6 },
    { "GrpJobs", 4 },          { "GrpJobsAccrue", 8 },
    { "GrpMemory", 4 },        { "GrpNodes", 4 },
    { "GrpSubmitJobs", 4 },    { "GrpTRES", 7 },
    { "GrpTRESMins", 8 },      { "GrpTRESRunMins", 8 },
    { "GrpWall", 4 },          { "ID", 2 },
    { "MaxCPUMinsPerJob", 7 }, { "MaxCPUsPerJob", 6 },
    { "MaxJobs", 4 },          { "MaxJobsAccrue", 8 },
    { "MaxNodesPerJob", 4 },   { "MaxSubmitJobs", 4 },
    { "MaxTRESPerJob", 7 },    { "MaxTRESMinsPerJob", 8 },
    { "MaxTRESPerNode", 11 },  { "MaxWallDurationPerJob", 4 },
    { "MinPrioThreshold", 4 }, { "Partitions", 3 },
    { "Priority", 3 },         { "QosLevel", 1 },
    { "RawUsage", 4 },         { "WCKeys", 2 },
};

static const struct keyword flags_not_yet[] = {
    { "WithCoordinators", 5 }, { "WithDeleted", 5 }, { "WithRawQOS", 5 },
    { "WOPInfo", 4 },          { "WOPLimits", 4 },
};

static bool takes_value(const struct key *key)
{
    return key->kind != KEY_FLAG && key->kind != KEY_FILLER;
}

static const struct key *key_for(const struct assignment *assignment, enum key_scope scope)
{
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if ((keys[i].scopes & scope) && takes_value(&keys[i]) == (assignment->value != NULL) &&
            keyword_matches(&keys[i].keyword, assignment->key))
            return &keys[i];
    return NULL;
}

/* Scripts often quote a value twice, once for the shell and once for sacctmgr. */
static const char *unquoted(const char *text, struct arena *arena)
{
    size_t length = strlen(text);
    if (length >= 2 && (text[0] == '"' || text[0] == '\'') && text[length - 1] == text[0])
        return arena_strndup(arena, text + 1, length - 2);
    return text;
}

static int store(const struct key *key, const char *value, struct arena *arena,
                 struct specification *out, struct error *error)
{
    void *field = (char *)out + key->offset;
    if (key->kind == KEY_FLAG)
        *(bool *)field = true;
    if (!takes_value(key))
        return 0;
    value = unquoted(value, arena);
    if (key->kind != KEY_NAMES)
        value = lower_case(value, arena);
    struct word_list *list = field;
    if (key->kind != KEY_LOWER_TEXT && value[strspn(value, ",")])
        return read_more_words(value, list, &(struct option_parser){ .arena = arena }, error);
    /* An empty name is kept, so that user= chooses the associations that have no user. */
    *list = (struct word_list){ ARENA_NEW(arena, const char *, 1), 1 };
    list->words[0] = value;
    return 0;
}

static int read_word(const char *word, enum key_scope scope, struct arena *arena,
                     struct specification *out, struct error *error)
{
    struct assignment assignment = assignment_of(word, arena);
    const struct key *key = key_for(&assignment, scope);
    const struct keyword *lacking = assignment.value ? KEYWORD_FIND(keys_not_yet, assignment.key)
                                                     : KEYWORD_FIND(flags_not_yet, word);
    if (!key && !lacking && !assignment.value) {
        assignment = (struct assignment){ .key = "Names", .value = word };
        key = key_for(&assignment, scope);
    }
    if (!key && lacking)
        return fail_not_yet(error, "key", lacking->name);
    if (!key || assignment.sign)
        return fail(error, ERROR_CODE_INVALID, "Unknown option: %s; see sacctmgr --help", word);
    return store(key, assignment.value, arena, out, error);
}

int specification_read(struct words words, enum key_scope scope, struct arena *arena,
                       struct specification *out, struct error *error)
{
    *out = (struct specification){ 0 };
    for (const char *word; (word = words_take(&words));)
        if (read_word(word, scope, arena, out, error) < 0)
            return -1;
    return 0;
}
