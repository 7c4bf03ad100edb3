/* The accounts as the text of sacctmgr dump. */
#include "cli/control/sacctmgr/attributes.h"
#include "schemas/base/text.h"
#include "schemas/wire/wire.h"

static void add_quoted(const char *text, struct buffer *out)
{
    buffer_add_char(out, '\'');
    for (; *text; text++)
        buffer_add_repeated(out, *text, *text == '\'' ? 2 : 1);
    buffer_add_char(out, '\'');
}

static void begin_line(const char *kind, const char *name, struct buffer *out)
{
    buffer_printf(out, "%s - ", kind);
    add_quoted(name, out);
}

/* Those of the keys that are set. */
static void add_keys(struct subject subject, enum entity entity, const char *keys,
                     struct buffer *out)
{
    SCOPED_BUFFER(scratch);
    SCOPED_ARENA(arena);
    subject.options = WITHOUT_PARENT_LIMITS;
    for (const char **key = text_split(&arena, keys, ',', &(size_t){ 0 }); *key; key++) {
        const struct attribute *attribute = attribute_find(entity, *key);
        const char *text = attribute_text(&subject, attribute, &scratch);
        /* Unless it is told, load gives a user their first account as the default. */
        bool is_unset = text_equal(text, attribute->get == get_admin_level ? "None" : "");
        if (is_unset && attribute->naming != NAMES_DEFAULT_ACCOUNT)
            continue;
        buffer_printf(out, ":%s=", *key);
        if (attribute->get == get_shares || attribute->get == get_factor)
            buffer_add_text(out, text);
        else
            add_quoted(text, out);
    }
}

static void add_limits(struct limit_list limits, struct buffer *out)
{
    for (size_t i = 0; i < limit_kind_enum.value_count; i++) {
        const struct wire_value *kind = &limit_kind_enum.values[i];
        bool is_first = true;
        for (const struct limit *limit = limits.items; limit != limits.items + limits.count;
             limit++) {
            if (limit->kind != kind->number)
                continue;
            if (is_first)
                buffer_printf(out, ":%s=", kind->label);
            if (limit->tres)
                buffer_printf(out, "%s%s=", is_first ? "" : ",", limit->tres);
            buffer_add_number(out, limit->value);
            is_first = false;
        }
    }
}

static void add_association(struct edit *edit, struct entry *entry, struct buffer *out)
{
    const struct association *own = entry->association;
    struct subject subject = subject_of(edit, entry);
    if (own->user) {
        begin_line("User", own->user, out);
        add_keys(subject, ENTITY_USER,
                 "Partition,DefaultAccount,DefaultWCKey,AdminLevel,Coordinator,WCKeys", out);
    } else if (entry->parent) {
        begin_line("Account", own->account, out);
        add_keys(subject, ENTITY_ACCOUNT, "Description,Organization", out);
    } else {
        begin_line("Cluster", edit->state->cluster, out);
        add_keys(subject, ENTITY_CLUSTER, "Classification", out);
    }
    add_keys(subject, ENTITY_ASSOCIATION, "Comment,DefaultQOS,Fairshare", out);
    add_limits(LIMITS_OF(own), out);
    add_keys(subject, ENTITY_ASSOCIATION, "QOS", out);
    buffer_add_char(out, '\n');
}

void edit_dump(struct edit *edit, struct buffer *out)
{
    buffer_add_text(out,
                    "# For sacctmgr load. Each Account and User belongs to the Parent above it.\n");
    FOR_EACH_ENTRY (entry, &edit->book, SHELF_QOS) {
        begin_line("QOS", entry->qos->name, out);
        add_keys(subject_of(edit, entry), ENTITY_QOS,
                 "Description,Flags,GraceTime,LimitFactor,Preempt,PreemptMode,PreemptExemptTime,"
                 "UsageFactor,UsageThreshold",
                 out);
        add_limits(LIMITS_OF(entry->qos), out);
        buffer_add_char(out, '\n');
    }
    struct entry *root = book_association(&edit->book, root_account, NULL, NULL);
    if (root)
        add_association(edit, root, out);
    for (const struct entry *parent = root; parent; parent = entry_next(parent, root)) {
        if (!parent->children)
            continue;
        begin_line("Parent", parent->association->account, out);
        buffer_add_char(out, '\n');
        for (struct entry *child = parent->children; child; child = child->next)
            add_association(edit, child, out);
    }
}
