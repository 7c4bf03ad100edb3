#include "controller/core/membership/chart.h"

#include "schemas/base/text.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

/* A cluster that is away while more than these are deleted brings the oldest back. */
enum { DISSOLVED_KEPT = MAX_CHARTED / 2 };

/* The kind is cluster or federation. Only a draft's rows may be written. */
#define ROWS(chart, kind) ((struct charted_##kind *)(chart)->kind##s)
#define FOR_EACH_ROW(row, chart, kind)                   \
    for (struct charted_##kind *row = ROWS(chart, kind); \
         row && row < (chart)->kind##s + (chart)->kind##s_count; row++)

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static void *copy_with_room(const void *rows, size_t count, size_t size, struct arena *arena)
{
    void *copy = arena_alloc(arena, MAX(count + 1, MAX_CHARTED), size);
    return count ? memcpy(copy, rows, count * size) : copy;
}

struct chart chart_draft(const struct chart *chart, struct arena *arena)
{
    struct chart draft = *chart;
    draft.federations = copy_with_room(chart->federations, chart->federations_count,
                                       sizeof *chart->federations, arena);
    draft.clusters =
        copy_with_room(chart->clusters, chart->clusters_count, sizeof *chart->clusters, arena);
    return draft;
}

static int compare_clusters(const void *first, const void *second)
{
    const struct charted_cluster *a = first, *b = second;
    return strcmp(a->name, b->name);
}

static int compare_federations(const void *first, const void *second)
{
    const struct charted_federation *a = first, *b = second;
    return ORDER(a->founded, b->founded);
}

struct charted_cluster *chart_cluster(const struct chart *chart, const char *name)
{
    const struct charted_cluster key = { .name = name };
    return chart->clusters_count
               ? bsearch(&key, chart->clusters, chart->clusters_count, sizeof key, compare_clusters)
               : NULL;
}

static struct charted_federation *federation_founded(const struct chart *chart, uint64_t founded)
{
    const struct charted_federation key = { .founded = founded };
    return chart->federations_count ? bsearch(&key, chart->federations, chart->federations_count,
                                              sizeof key, compare_federations)
                                    : NULL;
}

struct charted_federation *chart_federation_of(const struct chart *chart,
                                               const struct charted_cluster *cluster)
{
    struct charted_federation *found =
        cluster ? federation_founded(chart, cluster->federation) : NULL;
    return found && !found->dissolved ? found : NULL;
}

const char *chart_federation_name(const struct chart *chart,
                                  const struct charted_federation *federation, struct arena *arena)
{
    for (const struct charted_federation *older = chart->federations; older < federation; older++)
        if (!older->dissolved && !federation->dissolved &&
            text_equal(older->name, federation->name))
            return arena_printf(arena, "%s@%s", federation->name, federation->founder);
    return federation->name;
}

static struct charted_federation *chart_federation_named(const struct chart *chart,
                                                         const char *name, struct arena *arena)
{
    FOR_EACH_ROW (row, chart, federation)
        if (!row->dissolved && name && text_after(name, row->name) &&
            text_equal(name, chart_federation_name(chart, row, arena)))
            return row;
    return NULL;
}

/* Of two with one id, the confirmed one keeps it, and else the one that has had it longer. */
static bool outranks(const struct charted_cluster *a, const struct charted_cluster *b)
{
    if (a->confirmed != b->confirmed)
        return a->confirmed;
    return a->seat_stamp != b->seat_stamp ? a->seat_stamp < b->seat_stamp : a < b;
}

static bool are_rivals(const struct charted_cluster *a, const struct charted_cluster *b)
{
    return a != b && a->federation == b->federation && a->id == b->id;
}

bool chart_is_member(const struct chart *chart, const struct charted_cluster *cluster)
{
    if (!chart_federation_of(chart, cluster) || !cluster->confirmed)
        return false;
    FOR_EACH_ROW (other, chart, cluster)
        if (are_rivals(other, cluster) && outranks(other, cluster))
            return false;
    return true;
}

/* Equal stamps are told apart by the values, so that every cluster chooses alike. */
static int compare_seats(const struct charted_cluster *a, const struct charted_cluster *b)
{
    const int orders[] = { ORDER(a->seat_stamp, b->seat_stamp),
                           ORDER(a->seat_revision, b->seat_revision),
                           ORDER(a->federation, b->federation), ORDER(a->id, b->id),
                           ORDER(a->confirmed, b->confirmed) };
    for (size_t i = 0; i < COUNT_OF(orders); i++)
        if (orders[i])
            return orders[i];
    return 0;
}

bool chart_seats_match(const struct charted_cluster *a, const struct charted_cluster *b)
{
    return a && b && compare_seats(a, b) == 0;
}

bool chart_keeps_federation(const struct chart *chart, const struct chart *later,
                            const struct charted_federation *federation)
{
    const struct charted_federation *then = federation_founded(later, federation->founded);
    FOR_EACH_ROW (row, later, cluster) {
        const struct charted_cluster *was = chart_cluster(chart, row->name);
        if ((row->federation == federation->founded ||
             chart_federation_of(chart, was) == federation) &&
            !(chart_seats_match(was, row) && was->state == row->state &&
              was->state_stamp == row->state_stamp && was->features_stamp == row->features_stamp &&
              text_equal(was->features, row->features)))
            return false;
    }
    return then && !then->dissolved && text_equal(then->name, federation->name);
}

static void merge_cluster(struct charted_cluster *into, const struct charted_cluster *other)
{
    if (compare_seats(other, into) > 0) {
        into->seat_stamp = other->seat_stamp;
        into->seat_revision = other->seat_revision;
        into->federation = other->federation;
        into->id = other->id;
        into->confirmed = other->confirmed;
    }
    if (other->state_stamp == into->state_stamp ? other->state > into->state
                                                : other->state_stamp > into->state_stamp) {
        into->state_stamp = other->state_stamp;
        into->state = other->state;
    }
    if (other->features_stamp == into->features_stamp
            ? other->features && (!into->features || strcmp(other->features, into->features) > 0)
            : other->features_stamp > into->features_stamp) {
        into->features_stamp = other->features_stamp;
        into->features = other->features;
    }
}

static void merge_federation(struct charted_federation *into,
                             const struct charted_federation *other)
{
    if (strcmp(other->name, into->name) > 0)
        into->name = other->name;
    if (strcmp(other->founder, into->founder) > 0)
        into->founder = other->founder;
    into->dissolved = MAX(into->dissolved, other->dissolved);
}

/* Returns the row, which is blank but for its name if it is new. */
static struct charted_cluster *ensure_cluster(struct chart *draft, const char *name,
                                              struct error *error)
{
    struct charted_cluster *row = chart_cluster(draft, name);
    if (row)
        return row;
    if (draft->clusters_count == MAX_CHARTED) {
        error_set(error, ERROR_CODE_INVALID, "at most %u clusters can ever be in federations",
                  (unsigned)MAX_CHARTED);
        return NULL;
    }
    for (row = ROWS(draft, cluster) + draft->clusters_count++;
         row > draft->clusters && strcmp(row[-1].name, name) > 0; row--)
        *row = row[-1];
    *row = (struct charted_cluster){ .name = name };
    return row;
}

static void forget_long_dissolved(struct chart *draft)
{
    size_t dissolved = 0, kept = 0;
    FOR_EACH_ROW (row, draft, federation)
        dissolved += row->dissolved != 0;
    FOR_EACH_ROW (row, draft, federation)
        if (!row->dissolved || dissolved-- <= DISSOLVED_KEPT)
            ROWS(draft, federation)[kept++] = *row;
    draft->federations_count = kept;
}

static int add_federation(struct chart *draft, struct charted_federation federation,
                          struct error *error)
{
    if (draft->federations_count == MAX_CHARTED)
        return fail(error, ERROR_CODE_INVALID, "there are too many federations; delete some");
    struct charted_federation *row = ROWS(draft, federation) + draft->federations_count++;
    for (; row > draft->federations && row[-1].founded > federation.founded; row--)
        *row = row[-1];
    *row = federation;
    return 0;
}

static bool is_made_of(const char *text, const char *marks)
{
    for (; text && *text; text++)
        if (!isalnum((unsigned char)*text) && !strchr(marks, *text))
            return false;
    return true;
}

#define NAME_MARKS "_-."
#define FEATURE_MARKS NAME_MARKS ":+/,"

static bool is_printable(const char *text)
{
    for (; *text; text++)
        if (iscntrl((unsigned char)*text))
            return false;
    return true;
}

int chart_merge(const struct chart *own, const struct chart *other, struct arena *arena,
                struct chart *out, struct error *error)
{
    struct chart draft = chart_draft(own, arena);
    FOR_EACH_ROW (row, other, federation) {
        if (!row->founded || !is_made_of(row->name, NAME_MARKS) || !is_printable(row->founder))
            return fail(error, ERROR_CODE_MALFORMED, "a federation has a bad name or no stamp");
        struct charted_federation *known = federation_founded(&draft, row->founded);
        if (known)
            merge_federation(known, row);
        else if (add_federation(&draft, *row, error) < 0)
            return -1;
    }
    FOR_EACH_ROW (row, other, cluster) {
        if (!is_printable(row->name) || !is_made_of(row->features, FEATURE_MARKS) ||
            (row->federation && !row->id))
            return fail(error, ERROR_CODE_MALFORMED, "a cluster has a bad name, feature or id");
        struct charted_cluster *known = ensure_cluster(&draft, row->name, error);
        if (!known)
            return -1;
        merge_cluster(known, row);
    }
    forget_long_dissolved(&draft);
    *out = draft;
    return 0;
}

/* Jobs outlive their origin's seat. So a cluster gets its former id if it can, and else one that no
 * other has had. Rivals pass over different numbers of ids. Zero if the federation is full. */
static uint32_t choose_id(const struct chart *chart, const struct charted_cluster *cluster,
                          uint64_t federation, size_t passed_over)
{
    uint64_t taken = 1, known = 1;
    FOR_EACH_ROW (other, chart, cluster) {
        taken |= (uint64_t)(other != cluster && other->federation == federation) << other->id;
        known |= (uint64_t)!chart_federation_of(chart, other) << other->id;
    }
    if (!(taken >> cluster->id & 1))
        return cluster->id;
    uint64_t choices = ~(taken | known) ? ~(taken | known) : ~taken;
    for (; passed_over && (choices & (choices - 1)); passed_over--)
        choices &= choices - 1;
    return choices ? (uint32_t)__builtin_ctzll(choices) : 0;
}

static uint64_t stamp_after(uint64_t earlier, const struct chart_author *author)
{
    return MAX(earlier + 1, author->now_us);
}

static int found(struct chart *draft, const char *name, struct chart_author *author,
                 struct arena *arena, struct error *error)
{
    if (text_is_empty(name) || strlen(name) > MAX_FEDERATION_NAME || !is_made_of(name, NAME_MARKS))
        return fail(error, ERROR_CODE_INVALID,
                    "the name of a federation has 1 to %u letters, digits or marks of " NAME_MARKS,
                    (unsigned)MAX_FEDERATION_NAME);
    if (chart_federation_named(draft, name, arena))
        return fail(error, ERROR_CODE_INVALID,
                    "This federation %s already exists; choose another name, or modify that one",
                    name);
    size_t count = draft->federations_count;
    uint64_t stamp = stamp_after(count ? draft->federations[count - 1].founded : 0, author);
    if (!author->first_stamp)
        author->first_stamp = stamp;
    return add_federation(
        draft,
        (struct charted_federation){ .founded = stamp, .name = name, .founder = author->cluster },
        error);
}

static void set_state(struct charted_cluster *cluster, enum fed_state state,
                      const struct chart_author *author)
{
    cluster->state_stamp = stamp_after(cluster->state_stamp, author);
    cluster->state = state;
}

static int seat(struct chart *draft, struct charted_cluster *cluster,
                const struct charted_federation *federation, const struct chart_author *author,
                struct error *error)
{
    if (federation == chart_federation_of(draft, cluster))
        return 0;
    uint32_t id = federation ? choose_id(draft, cluster, federation->founded, 0) : cluster->id;
    if (federation && !id)
        return fail(error, ERROR_CODE_INVALID,
                    "Too many clusters in federation: %s has %u, which is all that a job id can "
                    "tell apart; remove one before you add %s",
                    federation->name, (unsigned)MAX_MEMBERS, cluster->name);
    cluster->seat_stamp = stamp_after(cluster->seat_stamp, author);
    cluster->seat_revision = 0;
    cluster->federation = federation ? federation->founded : 0;
    cluster->id = id;
    /* Nobody can hear of a new federation without hearing of its first members. */
    cluster->confirmed =
        federation && author->first_stamp && federation->founded >= author->first_stamp;
    set_state(cluster, FED_STATE_ACTIVE, author);
    return 0;
}

static int compare_words(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static int change_features(struct charted_cluster *cluster, const struct federation_edit *edit,
                           const struct chart_author *author, struct arena *arena,
                           struct error *error)
{
    if (!is_made_of(edit->features, FEATURE_MARKS))
        return fail(error, ERROR_CODE_INVALID,
                    "a cluster's features have only letters, digits and marks of " FEATURE_MARKS);
    bool drops = edit->verb == FEDERATION_VERB_DROP_FEATURES;
    const char *kept = edit->verb == FEDERATION_VERB_SET_FEATURES ? NULL : cluster->features;
    const char *all =
        arena_printf(arena, "%s,%s", kept ? kept : "", edit->features ? edit->features : "");
    size_t count;
    const char **words = text_split(arena, all, ',', &count);
    qsort((void *)words, count, sizeof *words, compare_words);
    SCOPED_BUFFER(list);
    for (size_t i = 0; i < count; i++)
        if (!text_equal(words[i], words[i + 1]) &&
            !(drops && text_list_has(edit->features, words[i])))
            buffer_printf(&list, "%s%s", list.size ? "," : "", words[i]);
    if (list.size > MAX_NAME)
        return fail(error, ERROR_CODE_INVALID, "the features of %s may have %u bytes together",
                    cluster->name, (unsigned)MAX_NAME);
    cluster->features_stamp = stamp_after(cluster->features_stamp, author);
    cluster->features = list.size ? arena_strdup(arena, buffer_text(&list)) : NULL;
    return 0;
}

int chart_edit(struct chart *draft, const struct federation_edit *edit, struct chart_author *author,
               struct arena *arena, struct error *error)
{
    if (edit->verb == FEDERATION_VERB_FOUND)
        return found(draft, edit->federation, author, arena, error);
    struct charted_federation *federation = chart_federation_named(draft, edit->federation, arena);
    if (!federation && (!text_is_empty(edit->federation) || edit->verb == FEDERATION_VERB_DISSOLVE))
        return fail(error, ERROR_CODE_INVALID,
                    "The federation %s doesn't exist; create it with sacctmgr add federation",
                    edit->federation ? edit->federation : "");
    if (edit->verb == FEDERATION_VERB_DISSOLVE) {
        federation->dissolved = stamp_after(federation->founded, author);
        forget_long_dissolved(draft);
        return 0;
    }
    if (text_is_empty(edit->cluster))
        return fail(error, ERROR_CODE_INVALID, "name a cluster");
    struct charted_cluster *cluster = ensure_cluster(draft, edit->cluster, error);
    if (!cluster)
        return -1;
    if (edit->verb == FEDERATION_VERB_SEAT)
        return seat(draft, cluster, federation, author, error);
    if (edit->verb != FEDERATION_VERB_SET_STATE)
        return change_features(cluster, edit, author, arena, error);
    if (!chart_federation_of(draft, cluster))
        return fail(error, ERROR_CODE_INVALID,
                    "%s is in no federation, so it has no FedState; add it to one first",
                    cluster->name);
    set_state(cluster, edit->state, author);
    return 0;
}

void chart_leave(struct charted_cluster *cluster)
{
    cluster->seat_revision++;
    cluster->federation = 0;
    cluster->confirmed = false;
}

/* The first members vote, since all agree on who those are; once they have left, the others do,
 * and without members the founder. Half will do if the voter with the lowest id is among them. */
static bool has_majority(const struct chart *chart, const struct charted_cluster *own,
                         claim_witness *knows_of_claim, const void *context)
{
    uint64_t members = 0, first_members = 0, witnesses = 0;
    FOR_EACH_ROW (other, chart, cluster)
        if (other->federation == own->federation && chart_is_member(chart, other)) {
            members |= 1ULL << other->id;
            first_members |= (uint64_t)!other->seat_revision << other->id;
            witnesses |= (uint64_t)knows_of_claim(context, other->name, own) << other->id;
        }
    if (!members) {
        const char *founder = chart_federation_of(chart, own)->founder;
        return text_equal(founder, own->name) || knows_of_claim(context, founder, own);
    }
    uint64_t voters = first_members ? first_members : members;
    int lead = 2 * __builtin_popcountll(witnesses & voters) - __builtin_popcountll(voters);
    return lead > 0 || (lead == 0 && (witnesses & voters & -voters));
}

void chart_settle(struct chart *draft, const char *cluster, claim_witness *knows_of_claim,
                  const void *context)
{
    struct charted_cluster *own = chart_cluster(draft, cluster);
    if (!chart_federation_of(draft, own) || chart_is_member(draft, own))
        return;
    /* A rival that seems unconfirmed may have confirmed since, so even the elder gives way. */
    size_t rivals = 0, elders = 0;
    FOR_EACH_ROW (other, draft, cluster)
        if (are_rivals(other, own)) {
            rivals++;
            elders += !other->confirmed && outranks(other, own);
        }
    if (rivals) {
        uint32_t id = choose_id(draft, own, own->federation, elders);
        if (!id) {
            chart_leave(own);
            return;
        }
        own->seat_revision++;
        own->id = id;
        own->confirmed = false;
    }
    if (has_majority(draft, own, knows_of_claim, context)) {
        own->seat_revision++;
        own->confirmed = true;
    }
}
