/* update for nodes, reboot, cancel_reboot and shutdown. */
#include "cli/control/scontrol/record.h"
#include "cli/control/scontrol/scontrol.h"
#include "cli/status/node_pages.h"
#include "schemas/base/text.h"
#include "schemas/values/hostlist.h"

static const struct action {
    struct keyword keyword;
    enum node_action action; /* none if it is not there yet */
} actions[] = {
    { { "DOWN", 2 }, NODE_ACTION_DOWN },
    { { "DRAINED", 3 }, NODE_ACTION_DRAIN },
    { { "DRAINING", 6 }, NODE_ACTION_DRAIN },
    { { "FAILING", 3 }, NODE_ACTION_FAIL },
    { { "RESUME", 3 }, NODE_ACTION_RESUME },
    { { "UNDRAIN", 3 }, NODE_ACTION_UNDRAIN },
    { { "IDLE", 2 }, NODE_ACTION_IDLE },
    { { "CANCEL_REBOOT", 3 }, NODE_ACTION_CANCEL_REBOOT },
    { .keyword = { "FUTURE", 3 } },
    { .keyword = { "NoResp", 3 } },
    { .keyword = { "POWER_DOWN", 7 } },
    { .keyword = { "POWER_DOWN_ASAP", 12 } },
    { .keyword = { "POWER_DOWN_FORCE", 12 } },
    { .keyword = { "POWER_UP", 7 } },
};

enum use { NAMES, STATE, REASON, COMMENT, EXTRA, RESUME_AFTER, SETTING, ACTIVE_FEATURES, NOT_YET };

static const struct node_key {
    struct keyword keyword;
    enum use use;
    const char *setting; /* its key in slurm.conf */
} node_keys[] = {
    { { "NodeName", 3 }, .use = NAMES },
    { { "State", 1 }, .use = STATE },
    { { "Reason", 1 }, .use = REASON },
    { { "Comment", 2 }, .use = COMMENT },
    { { "Extra", 1 }, .use = EXTRA },
    { { "ResumeAfter", 3 }, .use = RESUME_AFTER },
    { { "ActiveFeatures", 3 }, .use = ACTIVE_FEATURES },
    { { "AvailableFeatures", 3 }, SETTING, "Features" },
    { { "Features", 1 }, SETTING, "Features" },
    { { "Gres", 1 }, SETTING, "Gres" },
    { { "Weight", 1 }, SETTING, "Weight" },
    { { "CpuBind", 3 }, SETTING, "CpuBind" },
    { { "NodeAddr", 5 }, .use = NOT_YET },
    { { "NodeHostname", 5 }, .use = NOT_YET },
};

struct node_change {
    struct node_update update;
    const char **pairs; /* for an amendment, whose first is yet to be filled in */
    size_t pair_count;
    const char *features, *active_features; /* if they were given */
};

/* Health checks pass a reason with its quotes still on. */
static const char *unquoted(const char *text, struct arena *arena)
{
    size_t length = strlen(text);
    bool is_quoted = length > 1 && text[0] == '"' && text[length - 1] == '"';
    return is_quoted ? arena_strndup(arena, text + 1, length - 2) : text;
}

static int read_action(const char *text, enum node_action *out, struct error *error)
{
    const struct action *found = KEYWORD_FIND(actions, text);
    if (!found)
        return fail(error, ERROR_CODE_NODE_STATE,
                    "\"%s\"; give DOWN, DRAIN, FAIL, RESUME, UNDRAIN, IDLE or CANCEL_REBOOT", text);
    *out = found->action;
    return found->action ? 0 : fail_not_yet(error, "state", found->keyword.name);
}

static int read_resume_after(const char *text, uint32_t *out, struct error *error)
{
    *out = INFINITE32;
    if (!text_equal(text, "-1") && text_to_u32(text, 1, INT32_MAX, out, error) < 0)
        return fail_within(error, "Invalid ResumeAfter value");
    return 0;
}

static int read_node_key(struct node_change *change, struct assignment given, struct arena *arena,
                         struct error *error)
{
    const struct node_key *key = KEYWORD_FIND(node_keys, given.key);
    struct node_update *update = &change->update;
    if (!key || given.sign)
        return fail(error, ERROR_CODE_INVALID,
                    "Update of this parameter is not supported: %s; a node has State, Reason, "
                    "ResumeAfter, Comment, Extra, Weight, Features, CpuBind and Gres, each with =",
                    given.key);
    if (!given.value)
        return fail_no_value(error, key->keyword.name);
    const char **texts[] = { [NAMES] = &update->nodes,
                             [REASON] = &update->reason,
                             [COMMENT] = &update->comment,
                             [EXTRA] = &update->extra,
                             [ACTIVE_FEATURES] = &change->active_features };
    switch (key->use) {
    case STATE:
        return read_action(given.value, &update->action, error);
    case RESUME_AFTER:
        return read_resume_after(given.value, &update->resume_after, error);
    case SETTING:
        change->pairs[change->pair_count++] =
            arena_printf(arena, "%s=%s", key->setting, given.value);
        if (text_equal(key->setting, "Features"))
            change->features = given.value;
        return 0;
    case NOT_YET:
        return fail_not_yet(error, "key", key->keyword.name);
    default:
        *texts[key->use] = unquoted(given.value, arena);
        return 0;
    }
}

static int send_update(const struct scontrol *self, struct node_update update, struct error *error)
{
    return client_call(self->client, &node_update_type, &update, self->arena, error) ? 0 : -1;
}

static int amend_nodes(const struct scontrol *self, struct node_change *change, struct error *error)
{
    SCOPED_BUFFER(first);
    buffer_add_text(&first, "NodeName=");
    if (text_equal_nocase(change->update.nodes, "ALL")) {
        const struct node_page *page = node_pages_fetch(
            self->client, (struct node_query){ .hidden = true }, self->arena, error);
        if (!page)
            return -1;
        const char **names = ARENA_NEW(self->arena, const char *, page->nodes_count);
        for (size_t i = 0; i < page->nodes_count; i++)
            names[i] = page->nodes[i].name;
        hostlist_fold(names, page->nodes_count, &first);
    } else {
        buffer_add_text(&first, change->update.nodes);
    }
    change->pairs[0] = buffer_text(&first);
    return amend_settings(self, AMENDMENT_KIND_UPDATE, change->pairs, change->pair_count, error);
}

static bool has_all(const char *list, const char *wanted, struct arena *arena)
{
    size_t count;
    const char **words = text_split(arena, wanted, ',', &count);
    while (count > 0 && text_list_has(list, words[count - 1]))
        count--;
    return count == 0;
}

/* Every feature of a node is active, so ActiveFeatures can only repeat them. */
static int check_active_features(const struct scontrol *self, const struct node_change *change,
                                 struct error *error)
{
    const char *named = change->update.nodes, *active = change->active_features;
    struct node_query query = { .nodes = text_equal_nocase(named, "ALL") ? NULL : named,
                                .hidden = true };
    const struct node_page *page = node_pages_fetch(self->client, query, self->arena, error);
    if (!page)
        return -1;
    if (!page->nodes_count)
        return fail(error, ERROR_CODE_NODE_NAME, "there is no node %s; sinfo -N lists them", named);
    for (const struct node *node = page->nodes; node < page->nodes + page->nodes_count; node++) {
        const char *available = change->features ? change->features : node->features;
        if (!has_all(available, active, self->arena))
            return fail(error, ERROR_CODE_INVALID,
                        "Active features not subset of available features: %s would have \"%s\"; "
                        "set AvailableFeatures",
                        node->name, text_or(available, ""));
        if (!has_all(active, available, self->arena))
            return fail(error, ERROR_CODE_UNSUPPORTED,
                        "Sluice does not have inactive features, and %s would have \"%s\"; set "
                        "AvailableFeatures to those that jobs may use",
                        node->name, available);
    }
    return 0;
}

int update_nodes(struct scontrol *self, struct words words, struct error *error)
{
    struct node_change change = { .pairs = ARENA_NEW(self->arena, const char *, words.count + 1),
                                  .pair_count = 1 };
    const struct node_update *update = &change.update;
    while (words.count > 0)
        if (read_node_key(&change, words_take_assignment(&words, self->arena), self->arena, error) <
            0)
            return -1;
    if (text_is_empty(update->nodes))
        return fail_no_value(error, "NodeName");
    bool changes_state = update->action || update->reason || update->comment || update->extra ||
                         update->resume_after;
    if (change.active_features && check_active_features(self, &change, error) < 0)
        return fail_within(error, "slurm_update error");
    if (!changes_state && change.pair_count == 1 && !change.active_features)
        return fail(error, ERROR_CODE_INVALID,
                    "No changes specified; add one such as State=RESUME");
    /* The settings come first, so that a node never resumes with its old ones. */
    if ((change.pair_count > 1 && amend_nodes(self, &change, error) < 0) ||
        (changes_state && send_update(self, *update, error) < 0))
        return fail_within(error, "slurm_update error");
    return 0;
}

static int read_next_state(const char *text, enum node_action *out, struct error *error)
{
    if (read_action(text, out, error) < 0 ||
        (*out != NODE_ACTION_DOWN && *out != NODE_ACTION_RESUME))
        return fail(error, ERROR_CODE_NODE_STATE, "nextstate is DOWN or RESUME, not \"%s\"", text);
    return 0;
}

int verb_reboot(struct scontrol *self, struct words words, struct error *error)
{
    struct reboot_order order = { 0 };
    struct node_update update = { .reboot = &order };
    for (const char *word; (word = words_take(&words));) {
        struct assignment given = assignment_of(word, self->arena);
        if (text_equal_nocase(word, "ASAP"))
            order.asap = true;
        else if (given.value && text_equal_nocase(given.key, "reason"))
            update.reason = unquoted(given.value, self->arena);
        else if (given.value && text_equal_nocase(given.key, "nextstate")) {
            if (read_next_state(given.value, &order.next_state, error) < 0)
                return -1;
        } else if (given.value || update.nodes)
            return fail(error, ERROR_CODE_INVALID,
                        "too many arguments for keyword:reboot; leave out \"%s\"", word);
        else
            update.nodes = word;
    }
    if (!update.nodes)
        return fail(error, ERROR_CODE_INVALID, "Missing node list; name the nodes, or give ALL");
    return send_update(self, update, error);
}

int verb_cancel_reboot(struct scontrol *self, struct words words, struct error *error)
{
    struct node_update update = { .nodes = words_take(&words),
                                  .action = NODE_ACTION_CANCEL_REBOOT };
    if (words_expect_end(&words, "cancel_reboot", error) < 0)
        return -1;
    return send_update(self, update, error);
}

int verb_shutdown(struct scontrol *self, struct words words, struct error *error)
{
    const char *which = words_take(&words);
    if (words_expect_end(&words, "shutdown", error) < 0)
        return -1;
    if (which && !text_equal_nocase(which, "slurmctld") && !text_equal_nocase(which, "controller"))
        return fail(error, ERROR_CODE_INVALID,
                    "invalid shutdown argument:%s; give controller, or nothing for all", which);
    struct cluster_shutdown request = { .controller_only = which != NULL };
    return client_call(self->client, &cluster_shutdown_type, &request, self->arena, error) ? 0 : -1;
}
