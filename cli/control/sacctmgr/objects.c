#include "cli/control/sacctmgr/objects.h"

#include "cli/columns/column.h"
#include "cli/status/json.h"
#include "schemas/base/text.h"
#include "schemas/wire/wire.h"

enum shape { TEXT, NUMBER, REAL, LIST, AMOUNTS };

struct member {
    const char *attribute, *key;
    enum shape shape;
};

#define MEMBERS(...) ((const struct member[]){ __VA_ARGS__, { 0 } })

// clang-format off
#define OF_ASSOCIATIONS \
    { "Shares", "shares_raw", NUMBER }, { "QOSLevel", "qos", LIST }, { "DefaultQOS", "default.qos", TEXT }

static const struct outline {
    enum entity entity;
    const char *key;
    const struct member *members;
    bool has_limits;
} outlines[] = {
    { ENTITY_ACCOUNT, "accounts", .members = MEMBERS({ "Names", "name", TEXT },
      { "Descriptions", "description", TEXT }, { "Organizations", "organization", TEXT },
      { "Coordinators", "coordinators", LIST }) },
    { ENTITY_USER, "users", .members = MEMBERS({ "Names", "name", TEXT },
      { "AdminLevel", "administrator_level", LIST }, { "DefaultAccount", "default.account", TEXT },
      { "DefaultWCKey", "default.wckey", TEXT }, { "Coordinators", "coordinators", LIST },
      { "WCKeys", "wckeys", LIST }) },
    { ENTITY_ASSOCIATION, "associations", MEMBERS({ "IDs", "id", NUMBER },
      { "Clusters", "cluster", TEXT }, { "Accounts", "account", TEXT }, { "Users", "user", TEXT },
      { "Partitions", "partition", TEXT }, { "ParentName", "parent_account", TEXT },
      { "ParentID", "parent_id", NUMBER }, { "Comment", "comment", TEXT }, OF_ASSOCIATIONS), true },
    { ENTITY_CLUSTER, "clusters", MEMBERS({ "Names", "name", TEXT },
      { "ControlHost", "controller.host", TEXT }, { "ControlPort", "controller.port", NUMBER },
      { "Classification", "classification", TEXT }, { "TRES", "tres", AMOUNTS },
      { "Federation", "federation.name", TEXT }, { "IDs", "federation.id", NUMBER },
      { "FedState", "federation.state", TEXT }, { "Features", "federation.features", LIST },
      OF_ASSOCIATIONS), true },
    { ENTITY_QOS, "qos", MEMBERS({ "Names", "name", TEXT }, { "IDs", "id", NUMBER },
      { "Descriptions", "description", TEXT }, { "Flags", "flags", LIST },
      { "GraceTime", "preempt.grace_time", NUMBER }, { "Preempt", "preempt.list", LIST },
      { "PreemptMode", "preempt.mode", LIST }, { "PreemptExemptTime", "preempt.exempt_time", NUMBER },
      { "UsageFactor", "usage_factor", REAL }, { "UsageThreshold", "usage_threshold", REAL },
      { "LimitFactor", "limit_factor", REAL }), true },
    { ENTITY_WCKEY, "wckeys", .members = MEMBERS({ "Names", "name", TEXT }, { "IDs", "id", NUMBER },
      { "Clusters", "cluster", TEXT }, { "Users", "user", TEXT }) },
    { ENTITY_TRES, "TRES", .members = MEMBERS({ "Type", "type", TEXT }, { "Names", "name", TEXT },
      { "IDs", "id", NUMBER }) },
    { ENTITY_TRANSACTION, "transactions", .members = MEMBERS({ "TimeStamp", "time", NUMBER },
      { "Actions", "action", TEXT }, { "Actors", "actor", TEXT }, { "Where", "where", TEXT },
      { "Info", "info", TEXT }) },
    { ENTITY_PROBLEM, "problems", .members = MEMBERS({ "Clusters", "cluster", TEXT },
      { "Accounts", "account", TEXT }, { "Users", "user", TEXT }, { "Problem", "problem", TEXT }) },
    /* Of one member. */
    { ENTITY_FEDERATION, "federations", .members = MEMBERS({ "Clusters", "name", TEXT },
      { "IDs", "id", NUMBER }, { "FedState", "state", TEXT }, { "Features", "features", LIST }) },
};
// clang-format on

static const struct outline *outline_of(enum entity entity)
{
    const struct outline *outline = outlines;
    while (outline->entity != entity)
        outline++;
    return outline;
}

const char *entity_json_key(enum entity entity)
{
    return outline_of(entity)->key;
}

/* Times and lengths of time are in seconds. Fairshare=parent is no number. */
static json_t *number_json(const struct subject *subject, const struct attribute *attribute,
                           const char *text)
{
    uint64_t number;
    if (attribute->get == get_transaction_time)
        return json_integer(subject->transaction->time);
    if (attribute->get == get_grace_time)
        return json_integer(subject->of[SHELF_QOS]->qos->grace_time);
    if (attribute->get == get_exempt_time)
        return json_integer(subject->of[SHELF_QOS]->qos->exempt_time);
    return text_scan_u64(&text, &number) ? json_integer((json_int_t)number) : json_null();
}

static json_t *member_json(const struct subject *subject, const struct attribute *attribute,
                           enum shape shape)
{
    SCOPED_BUFFER(scratch);
    const char *text = attribute_text(subject, attribute, &scratch);
    if (shape == LIST)
        return json_words(text);
    if (shape == AMOUNTS)
        return amounts_json(text);
    if (!*text)
        return json_null();
    return shape == TEXT   ? json_text(text)
           : shape == REAL ? json_real(strtod(text, NULL))
                           : number_json(subject, attribute, text);
}

static json_t *limit_json(struct limit_list limits, enum limit_kind kind)
{
    if (!limit_is_on_tres(kind)) {
        const struct limit *limit = limit_find(limits, kind, NULL);
        return limit ? json_count(limit->value) : json_null();
    }
    json_t *list = json_array();
    for (size_t i = 0; i < limits.count; i++)
        if (limits.items[i].kind == kind)
            json_array_append_new(list, amount_json(limits.items[i].tres, limits.items[i].value));
    return list;
}

/* Every one that the entity can have, by its name in the protocol. */
static json_t *limits_json(enum entity entity, const struct subject *subject)
{
    json_t *object = json_object();
    const struct attribute *attribute;
    for (size_t i = 0; (attribute = attribute_at(i)); i++)
        if ((attribute->entities & entity) && attribute->get == get_limit &&
            subject->of[attribute->shelf])
            json_object_set_new(object, wire_enum_value(&limit_kind_enum, attribute->limit)->name,
                                limit_json(limits_shown(subject, attribute), attribute->limit));
    return object;
}

json_t *subject_json(enum entity entity, const struct subject *given)
{
    const struct outline *outline = outline_of(entity);
    struct subject subject = *given;
    subject.options &= ~(unsigned)AS_TREE;
    json_t *object = json_object();
    for (const struct member *member = outline->members; member->key; member++)
        json_set_at_path(
            object, member->key,
            member_json(&subject, attribute_find(entity, member->attribute), member->shape));
    if (outline->has_limits)
        json_object_set_new(object, "limits", limits_json(entity, &subject));
    if (entity == ENTITY_CLUSTER && !subject.member->federation)
        json_object_set_new(object, "federation", json_null());
    return object;
}

static json_t *federations_json(struct subjects lines)
{
    json_t *list = json_array(), *members = NULL;
    for (size_t i = 0; i < lines.count; i++) {
        const struct subject *line = &lines.items[i];
        if (i == 0 || line->federation != line[-1].federation)
            json_array_append_new(list,
                                  json_pack("{so so}", "name", json_text(line->federation->name),
                                            "clusters", members = json_array()));
        if (line->member)
            json_array_append_new(members, subject_json(ENTITY_FEDERATION, line));
    }
    return list;
}

static json_t *owners_json(enum entity entity, struct subjects lines)
{
    enum shelf owner = entity == ENTITY_USER ? SHELF_USERS : SHELF_ACCOUNTS;
    json_t *list = json_array(), *associations = NULL;
    for (size_t i = 0; i < lines.count; i++) {
        const struct subject *line = &lines.items[i];
        if (i == 0 || line->of[owner] != line[-1].of[owner]) {
            json_t *object = subject_json(entity, line);
            json_object_set_new(object, "associations", associations = json_array());
            json_array_append_new(list, object);
        }
        if (line->of[SHELF_ASSOCIATIONS])
            json_array_append_new(associations, subject_json(ENTITY_ASSOCIATION, line));
    }
    return list;
}

json_t *subjects_json(const struct specification *given, struct subjects subjects)
{
    if (given->entity == ENTITY_FEDERATION)
        return federations_json(subjects);
    if (given->entity == ENTITY_ACCOUNT || given->entity == ENTITY_USER)
        return owners_json(given->entity, subjects);
    json_t *list = json_array();
    for (size_t i = 0; i < subjects.count; i++)
        json_array_append_new(list, subject_json(given->entity, &subjects.items[i]));
    return list;
}
