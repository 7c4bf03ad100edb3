/* reconfigure, create, delete, and update for partitions. The controller reads the keys, as it
 * would on a line of slurm.conf. */
#include "cli/command/report.h"
#include "cli/control/scontrol/scontrol.h"
#include "schemas/base/text.h"
#include "schemas/settings/amendments.h"
#include "schemas/values/hostlist.h"

#include <inttypes.h>
#include <unistd.h>

static int ask(const struct scontrol *self, const struct wire_type *type, const void *request,
               struct error *error)
{
    const struct settings_adopted *reply =
        client_call(self->client, type, request, self->arena, error);
    if (!reply)
        return -1;
    /* Scripts expect silence, and the controller logs the warnings too. */
    bool warns = !self->quiet && (self->verbosity || isatty(STDERR_FILENO));
    for (size_t i = 0; warns && i < reply->warnings_count; i++)
        report_warning("%s", reply->warnings[i]);
    if (self->verbosity)
        report_note("version %" PRIu64 " of the settings is in force", reply->number);
    return 0;
}

int verb_reconfigure(struct scontrol *self, struct words words, struct error *error)
{
    if (words_expect_end(&words, "reconfigure", error) < 0)
        return -1;
    if (ask(self, &settings_reload_type, &(struct settings_reload){ 0 }, error) < 0)
        return fail_within(error, "slurm_reconfigure error");
    return 0;
}

int amend_settings(const struct scontrol *self, enum amendment_kind kind, const char **pairs,
                   size_t count, struct error *error)
{
    struct amendment amendment = { .kind = kind, .pairs = pairs, .pairs_count = count };
    return ask(self, &settings_amend_type, &(struct settings_amend){ .amendment = &amendment },
               error);
}

static const struct {
    const char *key;
    size_t offset;
} lists[] = {
    { "Nodes", offsetof(struct partition, nodes) },
    { "AllocNodes", offsetof(struct partition, alloc_nodes) },
    { "AllowGroups", offsetof(struct partition, allow_groups) },
    { "AllowAccounts", offsetof(struct partition, allow_accounts) },
    { "AllowQos", offsetof(struct partition, allow_qos) },
    { "AllowReserve", offsetof(struct partition, allow_reserve) },
    { "DenyAccounts", offsetof(struct partition, deny_accounts) },
    { "DenyQos", offsetof(struct partition, deny_qos) },
};

static int find_list(const struct scontrol *self, const char *partition, const char *key,
                     const char **out, struct error *error)
{
    size_t row = 0;
    while (!text_equal(lists[row].key, key))
        if (++row == COUNT_OF(lists))
            return fail(error, ERROR_CODE_INVALID, "%s takes =, not += or -=", key);
    struct node_query query = { .partitions_only = true, .hidden = true };
    const struct node_page *page =
        client_call(self->client, &node_query_type, &query, self->arena, error);
    for (size_t i = 0; page && i < page->partitions_count; i++)
        if (text_equal(page->partitions[i].name, partition))
            memcpy((void *)out, (const char *)&page->partitions[i] + lists[row].offset,
                   sizeof *out);
    return page ? 0 : -1;
}

/* Turns KEY+=items and KEY-=items into the whole list. */
static int settle_sign(const struct scontrol *self, const char *partition, struct assignment *given,
                       struct error *error)
{
    const char *present = NULL;
    if (find_list(self, partition, given->key, &present, error) < 0)
        return -1;
    struct hostlist all, named;
    const char *both = arena_printf(self->arena, "%s,%s", present ? present : "", given->value);
    if (hostlist_expand(both, self->arena, &all, error) < 0 ||
        hostlist_expand(given->value, self->arena, &named, error) < 0)
        return -1;
    hostlist_sort_unique(&all);
    hostlist_sort(&named);
    size_t kept = 0;
    for (size_t i = 0; i < all.count; i++)
        if (given->sign > 0 || !hostlist_sorted_has(&named, all.names[i]))
            all.names[kept++] = all.names[i];
    bool is_of_hosts = text_equal(given->key, "AllocNodes");
    if (!kept && (is_of_hosts || text_after(given->key, "Allow")) &&
        !text_equal(given->key, "AllowReserve"))
        return fail(error, ERROR_CODE_INVALID,
                    "an empty %s would allow all; give the whole list, or State=INACTIVE",
                    given->key);
    SCOPED_BUFFER(text);
    if (is_of_hosts || text_equal(given->key, "Nodes"))
        hostlist_fold(all.names, kept, &text);
    else
        for (size_t i = 0; i < kept; i++)
            buffer_printf(&text, "%s%s", i ? "," : "", all.names[i]);
    given->value = arena_strdup(self->arena, buffer_text(&text));
    return 0;
}

static const char *find_subject(const struct scontrol *self, const char *entity, struct words words)
{
    while (words.count > 0) {
        struct assignment given = words_take_assignment(&words, self->arena);
        if (given.value && text_equal(amendment_key(entity, given.key), entity))
            return given.value;
    }
    return NULL;
}

static const char *const job_default_keys[] = { "DefCpuPerGPU", "DefMemPerGPU" };

/* JobDefaults=KEY=VALUE,... gives a pair for each of those keys, and clears any that it omits. */
static int spell_job_defaults(const struct scontrol *self, const char *list, const char **pairs,
                              struct error *error)
{
    for (size_t key = 0; key < COUNT_OF(job_default_keys); key++)
        pairs[key] = arena_printf(self->arena, "%s=0", job_default_keys[key]);
    size_t count;
    const char **items = text_split(self->arena, list, ',', &count);
    for (size_t i = 0; i < count; i++) {
        struct assignment item = assignment_of(items[i], self->arena);
        size_t key = 0;
        while (!item.value || item.sign || !text_equal_nocase(item.key, job_default_keys[key]))
            if (++key == COUNT_OF(job_default_keys))
                return fail(error, ERROR_CODE_INVALID,
                            "JobDefaults takes DefCpuPerGPU=COUNT and DefMemPerGPU=SIZE, not %s",
                            items[i]);
        pairs[key] = items[i];
    }
    return 0;
}

static int amend(const struct scontrol *self, enum amendment_kind kind, const char *entity,
                 struct words words, struct error *error)
{
    const char *name = find_subject(self, entity, words);
    if (text_is_empty(name))
        return fail_no_value(error, entity);
    const char **pairs =
        ARENA_NEW(self->arena, const char *, words.count *COUNT_OF(job_default_keys) + 1);
    size_t count = 0;
    pairs[count++] = arena_printf(self->arena, "%s=%s", entity, name);
    while (words.count > 0) {
        struct assignment given = words_take_assignment(&words, self->arena);
        given.key = amendment_key(entity, given.key);
        if (text_equal(given.key, entity) && (!given.value || text_equal(given.value, name)))
            continue;
        if (!given.value)
            return fail_no_value(error, given.key);
        if (given.sign && settle_sign(self, name, &given, error) < 0)
            return -1;
        if (!text_equal_nocase(given.key, "JobDefaults"))
            pairs[count++] = arena_printf(self->arena, "%s=%s", given.key, given.value);
        else if (spell_job_defaults(self, given.value, &pairs[count], error) < 0)
            return -1;
        else
            count += COUNT_OF(job_default_keys);
    }
    if (kind == AMENDMENT_KIND_UPDATE && count == 1)
        return fail(error, ERROR_CODE_INVALID, "No changes specified; add one such as State=UP");
    return amend_settings(self, kind, pairs, count, error);
}

int update_partition(struct scontrol *self, struct words words, struct error *error)
{
    return amend(self, AMENDMENT_KIND_UPDATE, "PartitionName", words, error);
}

static int amend_entity(const struct scontrol *self, enum amendment_kind kind, struct words words,
                        struct error *error)
{
    const char *verb = wire_enum_label(&amendment_kind_enum, kind);
    if (names_reservation(self, words))
        return change_reservation(self, kind, words, error);
    if (find_subject(self, "PartitionName", words))
        return amend(self, kind, "PartitionName", words, error);
    if (find_subject(self, "NodeName", words))
        return amend(self, kind, "NodeName", words, error);
    return fail(error, ERROR_CODE_INVALID,
                "Invalid entity for %s: %s; give PartitionName=NAME, NodeName=NAMES or "
                "ReservationName=NAME",
                verb, words.items[0]);
}

int verb_create(struct scontrol *self, struct words words, struct error *error)
{
    return amend_entity(self, AMENDMENT_KIND_CREATE, words, error);
}

int verb_delete(struct scontrol *self, struct words words, struct error *error)
{
    return amend_entity(self, AMENDMENT_KIND_DELETE, words, error);
}
