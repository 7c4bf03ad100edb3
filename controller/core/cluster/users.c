#include "controller/core/cluster/users.h"

#include "controller/core/accounts/accounts.h"
#include "controller/core/burdens.h"
#include "controller/core/output.h"
#include "schemas/base/text.h"
#include "schemas/wire/wire.h"

struct known_user {
    uint32_t uid;
    struct identity *identity;
    UT_hash_handle hh;
};

static struct known_user *find(struct core *core, uint32_t uid)
{
    struct known_user *user;
    HASH_FIND(hh, core->users, &uid, sizeof uid, user);
    return user;
}

const struct identity *user_find(struct core *core, uint32_t uid)
{
    const struct known_user *user = find(core, uid);
    return user ? user->identity : NULL;
}

const char *user_name_of(struct core *core, uint32_t uid)
{
    const struct identity *identity = user_find(core, uid);
    if (identity && identity->name)
        return identity->name;
    const struct account_user *user = account_user_of(core, uid);
    return user ? user->name : uid ? NULL : "root";
}

void user_restore(struct core *core, const struct identity *identity)
{
    struct known_user *user = find(core, identity->uid);
    if (!user) {
        user = xcalloc(1, sizeof *user);
        user->uid = identity->uid;
        HASH_ADD(hh, core->users, uid, sizeof user->uid, user);
    }
    free(user->identity);
    user->identity = wire_clone(&identity_type, identity);
}

static bool is_same(const struct identity *a, const struct identity *b)
{
    SCOPED_BUFFER(first);
    SCOPED_BUFFER(second);
    wire_encode(&identity_type, a, &first);
    wire_encode(&identity_type, b, &second);
    return bytes_equal(buffer_bytes(&first), buffer_bytes(&second));
}

void user_learn(struct core *core, const struct identity *identity)
{
    const struct identity *known = user_find(core, identity->uid);
    if (known && is_same(known, identity))
        return;
    user_restore(core, identity);
    store(core, TABLE_IDENTITIES, identity->uid, identity);
}

void core_learn_user(struct core *core, const struct identity *identity)
{
    user_learn(core, identity);
}

struct run_as *core_job_owners(const struct core *core, size_t *count)
{
    struct run_as *owners = xcalloc(HASH_COUNT(core->users) + 1, sizeof *owners);
    *count = 0;
    for (const struct known_user *user = core->users; user; user = user->hh.next)
        if (burden_is_borne(core, user->uid, BURDEN_JOBS))
            owners[(*count)++] = (struct run_as){ user->uid, user->identity->gid };
    return owners;
}

static void user_destroy(struct known_user *user)
{
    free(user->identity);
    free(user);
}

void users_release(struct core *core)
{
    HASH_DESTROY(core->users, user_destroy);
}

bool user_is_in_any(const struct identity *identity, const char *group, const char *list_of_groups)
{
    if (group && text_list_has(list_of_groups, group))
        return true;
    for (size_t i = 0; identity && i < identity->group_names_count; i++)
        if (text_list_has(list_of_groups, identity->group_names[i]))
            return true;
    return false;
}
