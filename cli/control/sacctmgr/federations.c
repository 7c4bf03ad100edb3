/* sacctmgr for federations, and for what the chart of federations holds of each cluster. */
#include "cli/control/dialogue.h"
#include "cli/control/roll.h"
#include "cli/control/sacctmgr/list.h"
#include "schemas/base/text.h"
#include "schemas/wire/wire.h"

#include <stdio.h>
#include <sys/param.h>

int fetch_clusters(const struct sacctmgr *self, struct edit *edit, struct error *error)
{
    edit->clusters = roll_fetch(self->client, &edit->book.arena, error);
    return edit->clusters ? 0 : -1;
}

#define FOR_EACH_MEMBER(member, edit)                                                          \
    for (const struct member_info *member = (edit)->clusters->chart->clusters;                 \
         member < (edit)->clusters->chart->clusters + (edit)->clusters->chart->clusters_count; \
         member++)

static struct subjects room_for_lines(struct edit *edit)
{
    const struct federation_list *chart = edit->clusters->chart;
    return (struct subjects){ ARENA_NEW(&edit->book.arena, struct subject,
                                        chart->clusters_count + chart->federations_count),
                              0 };
}

struct subjects choose_clusters(struct edit *edit, const struct specification *given)
{
    struct subjects chosen = room_for_lines(edit);
    struct entry *root = book_association(&edit->book, root_account, NULL, NULL);
    FOR_EACH_MEMBER (member, edit) {
        struct subject subject = root && text_equal(member->name, edit->state->cluster)
                                     ? subject_of(edit, root)
                                     : (struct subject){ .edit = edit };
        subject.options = given->options;
        subject.member = member;
        subject.address = roll_address(edit->clusters, member->name);
        if ((member->linked || member->federation || (given->options & WITH_DELETED)) &&
            specification_accepts(given, &subject))
            chosen.items[chosen.count++] = subject;
    }
    return chosen;
}

static bool is_in(const struct member_info *member, const struct federation_info *federation)
{
    return !federation->deleted && text_equal(member->federation, federation->name);
}

/* Those that fit by themselves or by a member, with a line for each member. A federation has one of
 * its own above those if `has_heads`, and else only if it is empty. */
static struct subjects choose_federations(struct edit *edit, const struct specification *given,
                                          bool has_heads)
{
    const struct federation_list *chart = edit->clusters->chart;
    struct subjects chosen = room_for_lines(edit);
    for (size_t i = 0; i < chart->federations_count; i++) {
        const struct subject head = { edit, given->options, .federation = &chart->federations[i] };
        size_t first = chosen.count;
        bool fits = specification_accepts(given, &head);
        if (has_heads)
            chosen.items[chosen.count++] = head;
        FOR_EACH_MEMBER (member, edit)
            if (is_in(member, head.federation)) {
                struct subject *line = &chosen.items[chosen.count++];
                *line = head;
                line->member = member;
                fits |= specification_accepts(given, line);
            }
        if (chosen.count == first)
            chosen.items[chosen.count++] = head;
        if (!fits || (head.federation->deleted && !(given->options & WITH_DELETED)))
            chosen.count = first;
    }
    return chosen;
}

int list_federations(struct sacctmgr *self, enum entity entity, struct words words,
                     struct error *error)
{
    SCOPED_EDIT(edit);
    struct specification given;
    if (specification_read(&edit, ENTITY_FEDERATION, TO_CHOOSE, words, &given, error) < 0 ||
        fetch_clusters(self, &edit, error) < 0)
        return -1;
    return print_subjects(self, &given, "Federation,Cluster,ID,Features,FedState",
                          choose_federations(&edit, &given, given.options & AS_TREE), error);
}

/* A change on its way to the controller. */
struct plan {
    struct edit edit;
    struct specification given;
    struct federation_edit *steps;
    size_t count;
};

static void plan_release(struct plan *plan)
{
    edit_release(&plan->edit);
    free(plan->steps);
}

#define SCOPED_PLAN(name) OWNED(plan_release) struct plan name = { 0 }

static void plan_step(struct plan *plan, struct federation_edit step)
{
    APPEND(plan->steps, plan->count, step);
}

static int plan_commit(const struct sacctmgr *self, struct plan *plan, const char *nothing,
                       struct error *error)
{
    if (!plan->count) {
        say("%s", nothing);
        return 1;
    }
    struct federation_change change = { .edits = plan->steps,
                                        .edits_count = plan->count,
                                        .dry_run = !self->immediate,
                                        .command = self->command };
    if (!client_call(self->client, &federation_change_type, &change, self->arena, error))
        return -1;
    if (!self->quiet || !self->immediate)
        fputs(buffer_text(&plan->edit.report), stdout);
    if (self->immediate || !user_commits(self))
        return 0;
    change.dry_run = false;
    return client_call(self->client, &federation_change_type, &change, self->arena, error) ? 0 : -1;
}

static void plan_seat(struct plan *plan, const char *cluster, const char *federation)
{
    const struct member_info *member = roll_member(plan->edit.clusters->chart, cluster);
    if (federation && member && member->federation && !text_equal(member->federation, federation))
        edit_say(&plan->edit, " The cluster %s leaves the federation %s", cluster,
                 member->federation);
    plan_step(plan, (struct federation_edit){ .verb = FEDERATION_VERB_SEAT,
                                              .federation = federation,
                                              .cluster = cluster });
}

static const char *operator_of(const struct clause *clause)
{
    return clause->sign > 0 ? "+=" : clause->sign < 0 ? "-=" : " =";
}

static void say_settings(struct plan *plan, const char *title)
{
    const struct clauses *set = &plan->given.set;
    if (set->count)
        edit_say(&plan->edit, " %s", title);
    for (const struct clause *clause = set->items; clause < set->items + set->count; clause++) {
        bool is_feature = clause->attribute->verb == FEDERATION_VERB_SET_FEATURES;
        size_t count;
        const char **values = text_split(&plan->edit.book.arena, clause->value, ',', &count);
        for (size_t i = 0; i < MAX(count, 1); i++)
            edit_say(&plan->edit, "  %-12s %s %s",
                     is_feature ? "Feature" : clause->attribute->heading, operator_of(clause),
                     count ? values[i] : "");
    }
}

/* Those that leave go first, and make room. */
static int plan_clusters(struct plan *plan, const char *federation, const struct clause *clause,
                         struct error *error)
{
    if (clause->attribute->verb != FEDERATION_VERB_SEAT)
        return fail(error, ERROR_CODE_INVALID,
                    "Unknown option: %s cannot be set for a federation; set clusters=NAMES, or use "
                    "sacctmgr modify cluster",
                    clause->attribute->heading);
    struct name_list named = names_in(&plan->edit, clause->value);
    for (size_t i = 0; i < named.count && clause->sign < 0; i++) {
        const struct member_info *member = roll_member(plan->edit.clusters->chart, named.items[i]);
        if (!member || !text_equal(member->federation, federation))
            return fail(error, ERROR_CODE_INVALID,
                        "The cluster %s isn't assigned to federation %s; see sacctmgr show "
                        "federation",
                        named.items[i], federation);
        plan_seat(plan, member->name, NULL);
    }
    FOR_EACH_MEMBER (member, &plan->edit)
        if (!clause->sign && text_equal(member->federation, federation) &&
            !names_have(named, member->name))
            plan_seat(plan, member->name, NULL);
    for (size_t i = 0; i < named.count && clause->sign >= 0; i++)
        plan_seat(plan, named.items[i], federation);
    return 0;
}

static int plan_members(struct plan *plan, struct name_list federations, struct error *error)
{
    const struct clauses *set = &plan->given.set;
    for (size_t i = 0; i < federations.count; i++) {
        edit_say(&plan->edit, "  %s", federations.items[i]);
        for (const struct clause *clause = set->items; clause < set->items + set->count; clause++) {
            if (federations.count > 1 && clause->sign >= 0 && *clause->value)
                return fail(error, ERROR_CODE_INVALID,
                            "Can't assign clusters to multiple federations; name one");
            if (plan_clusters(plan, federations.items[i], clause, error) < 0)
                return -1;
        }
    }
    return 0;
}

static int plan_begin(const struct sacctmgr *self, struct plan *plan, enum purpose_of_words purpose,
                      struct words words, struct error *error)
{
    if (specification_read(&plan->edit, ENTITY_FEDERATION, purpose, words, &plan->given, error) < 0)
        return -1;
    plan->given.options = 0;
    if (!plan->given.where.count)
        return fail(error, ERROR_CODE_INVALID, "No conditions given; name the federation");
    return fetch_clusters(self, &plan->edit, error);
}

static struct name_list chosen_federations(struct plan *plan)
{
    struct subjects lines = choose_federations(&plan->edit, &plan->given, true);
    struct name_list names = { 0 };
    for (size_t i = 0; i < lines.count; i++)
        if (!lines.items[i].member)
            names = names_with(names, lines.items[i].federation->name, &plan->edit.book.arena);
    return names;
}

int add_federations(struct sacctmgr *self, enum entity entity, struct words words,
                    struct error *error)
{
    SCOPED_PLAN(plan);
    if (plan_begin(self, &plan, TO_ADD, words, error) < 0)
        return -1;
    struct name_list names = specification_names(&plan.edit, &plan.given, NAMES_FEDERATION);
    for (size_t i = 0; i < names.count; i++)
        plan_step(&plan, (struct federation_edit){ .verb = FEDERATION_VERB_FOUND,
                                                   .federation = names.items[i] });
    edit_say(&plan.edit, " Adding Federation(s)");
    if (plan_members(&plan, names, error) < 0)
        return -1;
    say_settings(&plan, "Settings");
    return plan_commit(self, &plan, " Nothing new added.", error);
}

int modify_federations(struct sacctmgr *self, enum entity entity, struct words words,
                       struct error *error)
{
    SCOPED_PLAN(plan);
    if (plan_begin(self, &plan, TO_MODIFY, words, error) < 0)
        return -1;
    if (!plan.given.set.count)
        return fail(error, ERROR_CODE_INVALID,
                    "You didn't give me anything to set; add set clusters=NAMES");
    struct name_list named = specification_names(&plan.edit, &plan.given, NAMES_FEDERATION);
    struct name_list chosen = chosen_federations(&plan);
    if (named.count && !chosen.count)
        return fail(error, ERROR_CODE_INVALID,
                    "The federation %s doesn't exist; create it with sacctmgr add federation",
                    named.items[0]);
    say_settings(&plan, "Setting");
    edit_say(&plan.edit, " Modified federation...");
    if (plan_members(&plan, chosen, error) < 0)
        return -1;
    return plan_commit(self, &plan, " Nothing modified", error);
}

int delete_federations(struct sacctmgr *self, enum entity entity, struct words words,
                       struct error *error)
{
    SCOPED_PLAN(plan);
    if (plan_begin(self, &plan, TO_CHOOSE, words, error) < 0)
        return -1;
    struct name_list names = chosen_federations(&plan);
    edit_say(&plan.edit, " Deleting federations...");
    for (size_t i = 0; i < names.count; i++) {
        edit_say(&plan.edit, "  %s", names.items[i]);
        plan_step(&plan, (struct federation_edit){ .verb = FEDERATION_VERB_DISSOLVE,
                                                   .federation = names.items[i] });
    }
    return plan_commit(self, &plan, " Nothing deleted", error);
}

static int plan_for_cluster(struct plan *plan, const char *cluster, const struct clause *clause,
                            struct error *error)
{
    struct arena *arena = &plan->edit.book.arena;
    struct federation_edit step = { .verb = clause->attribute->verb, .cluster = cluster };
    if (step.verb == FEDERATION_VERB_SET_FEATURES) {
        step.verb = clause->sign > 0   ? FEDERATION_VERB_ADD_FEATURES
                    : clause->sign < 0 ? FEDERATION_VERB_DROP_FEATURES
                                       : step.verb;
        step.features = lower_case_copy(arena, clause->value);
    } else if (clause->sign) {
        return fail(error, ERROR_CODE_INVALID,
                    "%s is no list, so it takes neither += nor -=", clause->attribute->heading);
    } else if (step.verb == FEDERATION_VERB_SEAT) {
        plan_seat(plan, cluster, *clause->value ? lower_case_copy(arena, clause->value) : NULL);
        return 0;
    } else {
        const struct wire_value *state = wire_enum_parse(&fed_state_enum, clause->value);
        if (!state)
            return fail(error, ERROR_CODE_INVALID,
                        "Invalid FedState %s; the states are ACTIVE, INACTIVE, DRAIN and "
                        "DRAIN+REMOVE",
                        clause->value);
        step.state = state->number;
    }
    plan_step(plan, step);
    return 0;
}

static int change_clusters(struct sacctmgr *self, struct plan *plan, struct error *error)
{
    const struct clauses *set = &plan->given.set;
    if (fetch_accounts(self, (struct accounts_query){ 0 }, &plan->edit, error) < 0 ||
        fetch_clusters(self, &plan->edit, error) < 0)
        return -1;
    struct name_list named = specification_names(&plan->edit, &plan->given, NAMES_CLUSTER);
    for (size_t i = 0; i < named.count; i++)
        if (!roll_member(plan->edit.clusters->chart, named.items[i]))
            return fail(error, ERROR_CODE_CLUSTER,
                        "This cluster %s doesn't exist, or is not linked with %s; see sluice link "
                        "--help",
                        named.items[i], plan->edit.state->cluster);
    struct subjects chosen = choose_clusters(&plan->edit, &plan->given);
    say_settings(plan, "Setting");
    edit_say(&plan->edit, " Modified cluster...");
    for (size_t i = 0; i < chosen.count; i++) {
        const char *cluster = chosen.items[i].member->name;
        edit_say(&plan->edit, "  %s", cluster);
        /* A cluster has a state only once it has a federation. */
        for (enum federation_verb verb = FEDERATION_VERB_SEAT; verb <= FEDERATION_VERB_SET_FEATURES;
             verb++)
            for (const struct clause *at = set->items; at < set->items + set->count; at++)
                if (at->attribute->verb == verb && plan_for_cluster(plan, cluster, at, error) < 0)
                    return -1;
    }
    return plan_commit(self, plan, " Nothing modified", error);
}

/* The chart and the accounts are changed apart, so one command cannot have keys of both. */
static int change_chart_or_accounts(struct sacctmgr *self, enum purpose_of_words purpose,
                                    entity_action *change_accounts, struct words words,
                                    struct error *error)
{
    SCOPED_PLAN(plan);
    if (specification_read(&plan.edit, ENTITY_CLUSTER, purpose, words, &plan.given, error) < 0)
        return -1;
    size_t charted = 0;
    for (size_t i = 0; i < plan.given.set.count; i++)
        charted += plan.given.set.items[i].attribute->verb != 0;
    if (!charted || self->rehearsal)
        return change_accounts(self, ENTITY_CLUSTER, words, error);
    if (charted < plan.given.set.count)
        return fail(
            error, ERROR_CODE_INVALID,
            "set Federation, Features and FedState in one command, and the rest in another");
    return change_clusters(self, &plan, error);
}

int add_clusters(struct sacctmgr *self, enum entity entity, struct words words, struct error *error)
{
    return change_chart_or_accounts(self, TO_ADD, add_rows, words, error);
}

int modify_clusters(struct sacctmgr *self, enum entity entity, struct words words,
                    struct error *error)
{
    return change_chart_or_accounts(self, TO_MODIFY, modify_rows, words, error);
}
