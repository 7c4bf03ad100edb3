#include "schemas/accounts/advice.h"

#include "schemas/base/memory.h"
#include "schemas/base/text.h"

struct adviser {
    const struct book *book;
    const struct policy_in_force *enforcement;
    entry_test *wanted;
    struct arena *arena;
    struct advice_list list;
};

#define advise(self, minor, ...)                   \
    APPEND((self)->list.items, (self)->list.count, \
           (struct advice){ arena_printf((self)->arena, __VA_ARGS__), minor })

static bool is_wanted(const struct adviser *self, const struct entry *entry)
{
    return !self->wanted || self->wanted(entry, NULL);
}

static bool has_limit(struct limit_list limits)
{
    for (size_t i = 0; i < limits.count; i++)
        if (limits.items[i].kind != LIMIT_KIND_PRIORITY)
            return true;
    return false;
}

static const char *owner_of(const struct adviser *self, const struct entry *entry)
{
    if (entry->shelf == SHELF_QOS)
        return arena_printf(self->arena, "QOS %s", entry->qos->name);
    const struct association *own = entry->association;
    return arena_printf(self->arena, "%s %s", own->user ? "user" : "account",
                        own->user ? own->user : own->account);
}

static void advise_on_limits(struct adviser *self)
{
    const struct entry *first = NULL;
    size_t count = 0;
    FOR_EACH_ENTRY (entry, self->book, SHELF_QOS)
        if (is_wanted(self, entry) && has_limit(LIMITS_OF(entry->qos)) && !count++)
            first = entry;
    FOR_EACH_ENTRY (entry, self->book, SHELF_ASSOCIATIONS)
        if (is_wanted(self, entry) && has_limit(LIMITS_OF(entry->association)) && !count++)
            first = entry;
    if (first)
        advise(self, false,
               "nothing enforces the limits of %s%s; set AccountingStorageEnforce=limits in "
               "slurm.conf",
               owner_of(self, first),
               count > 1 ? arena_printf(self->arena, " and %zu more", count - 1) : "");
}

static bool is_prey(const struct adviser *self, const struct qos *qos)
{
    FOR_EACH_ENTRY (entry, self->book, SHELF_QOS)
        if (names_have(NAMES_OF(entry->qos, preempt), qos->name))
            return true;
    return qos->preempt_within || self->enforcement->preempts_within;
}

static void advise_on_preemption(struct adviser *self, const struct qos *qos)
{
    const struct policy_in_force *enforcement = self->enforcement;
    if (!enforcement->preempts_by_qos) {
        if (qos->preempt_mode || qos->preempt_count)
            advise(
                self, enforcement->preempts_by_partition,
                "nothing can trigger the %s of QOS %s; set PreemptType=preempt/qos in slurm.conf",
                qos->preempt_mode ? "PreemptMode" : "Preempt list", qos->name);
        return;
    }
    if (qos->preempt_mode && !is_prey(self, qos))
        advise(self, true,
               "nothing can trigger the PreemptMode of QOS %s until another has Preempt=%s",
               qos->name, qos->name);
    for (size_t i = 0; i < qos->preempt_count && !enforcement->has_preempt_mode; i++) {
        const struct entry *victim = book_qos(self->book, qos->preempt[i]);
        if (victim && !victim->qos->preempt_mode)
            advise(self, true,
                   "QOS %s cannot preempt %s until that or the cluster has a PreemptMode",
                   qos->name, victim->qos->name);
    }
}

struct advice_list book_advice(const struct book *book, const struct policy_in_force *enforcement,
                               entry_test *wanted, struct arena *arena)
{
    struct adviser self = { book, enforcement, wanted, .arena = arena };
    if (!enforcement->limits)
        advise_on_limits(&self);
    FOR_EACH_ENTRY (entry, book, SHELF_QOS)
        if (is_wanted(&self, entry))
            advise_on_preemption(&self, entry->qos);
    return self.list;
}
