/* part_list and slurm.reservations. */
#include "broker/plugins/service.h"
#include "controller/policy/lua/library.h"

struct column {
    const char *name;
    size_t at;
    enum { AS_IS, ZERO_IS_NIL, ZERO_IS_NO_VAL, ZERO_IS_INFINITE } zero;
};

#define PARTITION(name, field, ...)                                \
    {                                                              \
        name, .at = offsetof(struct partition, field), __VA_ARGS__ \
    }
#define RESERVATION(name, field)                        \
    {                                                   \
        name, .at = offsetof(struct reservation, field) \
    }

static const struct column partition_columns[] = {
    PARTITION("allow_accounts", allow_accounts),
    PARTITION("allow_alloc_nodes", alloc_nodes),
    PARTITION("allow_groups", allow_groups),
    PARTITION("allow_qos", allow_qos),
    PARTITION("alternate", alternate),
    PARTITION("billing_weights_str", billing_text),
    PARTITION("def_mem_per_cpu", default_memory_per_cpu, ZERO_IS_NIL),
    PARTITION("def_mem_per_node", default_memory_per_node),
    PARTITION("default_time", default_time, ZERO_IS_NO_VAL),
    PARTITION("deny_accounts", deny_accounts),
    PARTITION("deny_qos", deny_qos),
    PARTITION("flag_default", is_default),
    PARTITION("flags", is_default),
    PARTITION("max_cpus_per_node", max_cpus_per_node, ZERO_IS_INFINITE),
    PARTITION("max_mem_per_cpu", max_memory_per_cpu, ZERO_IS_NIL),
    PARTITION("max_mem_per_node", max_memory_per_node),
    PARTITION("max_nodes", max_nodes),
    PARTITION("max_nodes_orig", max_nodes),
    PARTITION("max_time", max_time),
    PARTITION("min_nodes", min_nodes),
    PARTITION("min_nodes_orig", min_nodes),
    PARTITION("name", name),
    PARTITION("nodes", nodes),
    PARTITION("priority", priority_tier),
    PARTITION("priority_job_factor", priority_factor),
    PARTITION("priority_tier", priority_tier),
    PARTITION("qos", qos),
    PARTITION("total_cpus", total_cpus),
    PARTITION("total_nodes", total_nodes),
};

static const struct column reservation_columns[] = {
    RESERVATION("accounts", accounts),   RESERVATION("core_cnt", core_count),
    RESERVATION("cpu_cnt", cpu_count),   RESERVATION("end_time", end),
    RESERVATION("features", features),   RESERVATION("groups", groups),
    RESERVATION("licenses", licenses),   RESERVATION("name", name),
    RESERVATION("node_cnt", node_count), RESERVATION("node_list", nodes),
    RESERVATION("partition", partition), RESERVATION("start_time", start),
    RESERVATION("users", users),
};

static void push_column(lua_State *lua, const struct wire_type *type, const void *record,
                        const struct column *column)
{
    const void *place = (const char *)record + column->at;
    enum wire_kind kind = wire_field_at(type, column->at)->kind;
    if (kind == WIRE_STRING) {
        lua_pushstring(lua, *(const char *const *)place);
        return;
    }
    lua_Integer number = kind == WIRE_BOOL  ? *(const bool *)place
                         : kind == WIRE_U32 ? *(const uint32_t *)place
                                            : *(const int64_t *)place;
    if (number || column->zero == AS_IS)
        lua_pushinteger(lua, number);
    else if (column->zero == ZERO_IS_NIL)
        lua_pushnil(lua);
    else
        lua_pushinteger(lua, column->zero == ZERO_IS_NO_VAL ? NO_VAL : INFINITE32);
}

static void push_record(lua_State *lua, const struct wire_type *type, const void *record,
                        const struct column *columns, size_t count)
{
    lua_createtable(lua, 0, (int)count);
    for (size_t i = 0; i < count; i++) {
        push_column(lua, type, record, &columns[i]);
        lua_setfield(lua, -2, columns[i].name);
    }
}

static lua_Integer jobs_on_a_core(const struct partition *partition)
{
    switch (partition->oversubscribe) {
    case OVERSUBSCRIBE_NO:
        return 1;
    case OVERSUBSCRIBE_EXCLUSIVE:
        return 0;
    default:
        return partition->jobs_per_core |
               (partition->oversubscribe == OVERSUBSCRIBE_FORCE ? SHARED_FORCE : 0);
    }
}

void push_partitions(lua_State *lua, const struct identity *user)
{
    enum { TAKES_JOBS = 1, STARTS_JOBS = 2 };
    static const lua_Integer states[] = { [PARTITION_STATE_UP] = TAKES_JOBS | STARTS_JOBS,
                                          [PARTITION_STATE_DOWN] = TAKES_JOBS,
                                          [PARTITION_STATE_DRAIN] = STARTS_JOBS,
                                          [PARTITION_STATE_INACTIVE] = 0 };
    const struct plugins_start *start = site_policy.start;
    lua_newtable(lua);
    for (const struct partition *partition = start->partitions;
         partition < start->partitions + start->partitions_count; partition++) {
        if (!partition_admits_user(partition, user))
            continue;
        push_record(lua, &partition_type, partition, partition_columns,
                    COUNT_OF(partition_columns));
        lua_pushinteger(lua, states[partition->state]);
        lua_setfield(lua, -2, "state_up");
        lua_pushinteger(lua, jobs_on_a_core(partition));
        lua_setfield(lua, -2, "max_share");
        lua_pushinteger(lua, jobs_on_a_core(partition));
        lua_setfield(lua, -2, "max_oversubscribe");
        lua_setfield(lua, -2, partition->name);
    }
}

void push_reservations(lua_State *lua)
{
    struct job_cursor *memory = push_cursor(lua);
    struct reservation_query query = { 0 };
    lua_newtable(lua);
    do {
        const struct reservation_page *page =
            service_ask(&reservation_query_type, &query, false, &memory->arena, &memory->error);
        if (!page) {
            luaL_error(lua, "slurm.reservations: %s", memory->error.message);
            return;
        }
        for (const struct reservation *reservation = page->reservations;
             reservation < page->reservations + page->reservations_count; reservation++) {
            push_record(lua, &reservation_type, reservation, reservation_columns,
                        COUNT_OF(reservation_columns));
            lua_pushinteger(lua, (reservation->end - reservation->start) / 60);
            lua_setfield(lua, -2, "duration");
            lua_setfield(lua, -2, reservation->name);
        }
        query.after = page->next;
    } while (query.after);
    cursor_release(memory);
}
