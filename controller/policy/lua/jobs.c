/* job_desc, job_rec and slurm.jobs. */
#include "controller/policy/lua/library.h"
#include "schemas/base/text.h"
#include "schemas/wire/wire.h"

#include <math.h>

#define DESCRIPTION "job_desc"
#define ENVIRONMENT "job_desc.environment"
#define RECORD "job_rec"
#define CURSOR "cursor"

static bool is_offset(const struct job_field *field)
{
    return text_equal(field->name, "nice") || text_equal(field->name, "site_factor");
}

/* Slurm wrote gres:gpu:2 until 23.02, and gres/gpu:2 since. */
static void push_text(lua_State *lua, const char *text)
{
    struct sluice_host *host = library_host(lua);
    if (text && text_after(text, "gres:") && text_equal(host->parameter(host, "gres"), "slash"))
        luaL_gsub(lua, text, "gres:", "gres/");
    else
        lua_pushstring(lua, text);
}

static void push_field(lua_State *lua, struct view *view, const struct job_field *field)
{
    struct field_value value = field->get(view, field);
    enum absence absence = field->absence;
    if (value.number == SLUICE_UNSET && view->kind == VIEW_QUEUED &&
        (is_offset(field) || text_equal(field->name, "time_min")))
        value.number = 0;
    if (absence == IS_TEXT)
        push_text(lua, value.text);
    else if (absence == AS_NO_VAL64 && view->spec.memory_per_cpu)
        lua_pushnumber(lua, MEM_PER_CPU + (lua_Number)view->spec.memory_per_cpu);
    else if (value.number == SLUICE_UNLIMITED)
        lua_pushinteger(lua, absence == AS_NO_VAL16 ? NO_VAL16 + 1 : INFINITE32);
    else if (value.number != SLUICE_UNSET)
        lua_pushinteger(lua, value.number + (is_offset(field) ? NICE_OFFSET : 0));
    else if (absence == AS_NIL)
        lua_pushnil(lua);
    else if (absence == AS_NO_VAL64)
        lua_pushnumber(lua, NO_VAL64);
    else
        lua_pushinteger(lua, absence == AS_ZERO ? 0 : absence == AS_NO_VAL ? NO_VAL : NO_VAL16);
}

static int64_t to_number(lua_State *lua, const struct job_field *field)
{
    lua_Number number = floor(luaL_checknumber(lua, 3));
    lua_Number none = field->absence == AS_NO_VAL16 ? NO_VAL16 : NO_VAL;
    if (number == none || number == NO_VAL || number >= NO_VAL64)
        return SLUICE_UNSET;
    if (number == none + 1 || number == INFINITE32)
        return SLUICE_UNLIMITED;
    luaL_argcheck(lua, fabs(number) < MEM_PER_CPU / 2, 3, "out of range");
    /* Near zero it cannot have the offset, and is what the script's author meant. */
    return (int64_t)number - (is_offset(field) && number > NICE_OFFSET >> 1 ? NICE_OFFSET : 0);
}

static struct view *view_in(lua_State *lua, int index)
{
    struct view *view = *(struct view **)luaL_checkudata(lua, index, DESCRIPTION);
    if (!view)
        luaL_error(lua, "this job_desc is of an earlier call");
    return view;
}

static void warn_of_no_effect(lua_State *lua, const char *record)
{
    struct sluice_host *host = library_host(lua);
    const char *name = luaL_tolstring(lua, 2, NULL);
    luaL_where(lua, 1);
    host->log(host, SLUICE_LOG_WARNING, "%s setting %s.%s has no effect", lua_tostring(lua, -1),
              record, name);
}

static void add_metatable(lua_State *lua, const char *name, const luaL_Reg *functions)
{
    if (luaL_newmetatable(lua, name))
        luaL_setfuncs(lua, functions, 0);
    lua_setmetatable(lua, -2);
}

static struct view *view_of_environment(lua_State *lua)
{
    luaL_checkudata(lua, 1, ENVIRONMENT);
    lua_getuservalue(lua, 1);
    return view_in(lua, -1);
}

static int read_variable(lua_State *lua)
{
    const char *name = luaL_checkstring(lua, 2);
    const struct environment *environment = view_environment(view_of_environment(lua));
    lua_pushstring(lua, environment ? environment_get(environment, name) : NULL);
    return 1;
}

static int write_variable(lua_State *lua)
{
    const char *name = luaL_checkstring(lua, 2), *value = luaL_optstring(lua, 3, NULL);
    struct view *view = view_of_environment(lua);
    struct error error;
    if (!view_environment(view))
        warn_of_no_effect(lua, "an allocation's environment");
    else if (view_set_variable(view, name, value, &error) < 0)
        luaL_error(lua, "%s", error.message);
    return 0;
}

/* For __pairs, with the table to go through on the stack. */
static int pairs_of_top(lua_State *lua)
{
    lua_getglobal(lua, "next");
    lua_insert(lua, -2);
    return 2;
}

static int list_variables(lua_State *lua)
{
    const struct environment *environment = view_environment(view_of_environment(lua));
    lua_newtable(lua);
    for (size_t i = 0; environment && i < environment->count; i++) {
        const char *entry = environment->entries[i], *equals = strchrnul(entry, '=');
        lua_pushlstring(lua, entry, (size_t)(equals - entry));
        lua_pushstring(lua, equals + (*equals != '\0'));
        lua_rawset(lua, -3);
    }
    return pairs_of_top(lua);
}

/* A script's path and arguments, or the name of srun's program. They count from 0. */
static lua_Integer push_arguments(lua_State *lua, struct view *view)
{
    const char *shown = view->submission ? view->spec.command : NULL;
    const struct step_command *command = view_environment(view) ? view->submission->command : NULL;
    lua_newtable(lua);
    if (!shown || (!command && !view->submission->message->step))
        return 0;
    size_t count = command ? command->argv_count : 0, tail = 0, length = strlen(shown);
    for (size_t i = 0; i < count; i++) {
        tail += 1 + strlen(command->argv[i]);
        lua_pushstring(lua, command->argv[i]);
        lua_rawseti(lua, -2, (lua_Integer)i + 1);
    }
    /* What is shown is cut short if the arguments are very long. */
    lua_pushlstring(lua, shown, tail < length ? length - tail : strcspn(shown, " "));
    lua_rawseti(lua, -2, 0);
    return (lua_Integer)count + 1;
}

static int read_description(lua_State *lua)
{
    static const luaL_Reg of_environment[] = { { "__index", read_variable },
                                               { "__newindex", write_variable },
                                               { "__pairs", list_variables },
                                               { 0 } };
    struct view *view = view_in(lua, 1);
    const char *name = luaL_checkstring(lua, 2);
    const struct job_field *field = field_find(view, name);
    if (field) {
        push_field(lua, view, field);
        return 1;
    }
    if (text_equal(name, "argc") || text_equal(name, "argv")) {
        lua_Integer count = push_arguments(lua, view);
        if (text_equal(name, "argc"))
            lua_pushinteger(lua, count);
        return count || text_equal(name, "argc");
    }
    if (!text_equal(name, "environment"))
        return 0;
    lua_newuserdata(lua, 0);
    lua_pushvalue(lua, 1);
    lua_setuservalue(lua, -2);
    add_metatable(lua, ENVIRONMENT, of_environment);
    return 1;
}

static int write_description(lua_State *lua)
{
    struct view *view = view_in(lua, 1);
    const struct job_field *field = field_find(view, luaL_checkstring(lua, 2));
    if (!field) {
        warn_of_no_effect(lua, DESCRIPTION);
        return 0;
    }
    lua_Number large = field->absence == AS_NO_VAL64 ? lua_tonumber(lua, 3) : 0;
    struct field_value value = { NULL, SLUICE_UNSET };
    struct error error;
    if (large >= MEM_PER_CPU && large < NO_VAL64) {
        /* The flag has cost the number its last 11 bits. If it is the one that was read, keep it.
         */
        if (large == MEM_PER_CPU + (lua_Number)view->spec.memory_per_cpu)
            return 0;
        field = field_find(view, "min_mem_per_cpu");
        value.number = (int64_t)(large - MEM_PER_CPU);
    } else if (field->absence == IS_TEXT) {
        value.text = luaL_optstring(lua, 3, NULL);
    } else if (!lua_isnil(lua, 3)) {
        value.number = to_number(lua, field);
    }
    if (field_set(view, field, value, &error) == 0)
        return 0;
    if (error.code != ERROR_CODE_UNSUPPORTED)
        return luaL_error(lua, "%s", error.message);
    warn_of_no_effect(lua, DESCRIPTION);
    return 0;
}

static void push_fields(lua_State *lua, struct view *view)
{
    lua_createtable(lua, 0, (int)job_field_count);
    for (const struct job_field *field = job_fields; field < job_fields + job_field_count;
         field++) {
        if (field->views && !(field->views & view->kind))
            continue;
        push_field(lua, view, field);
        lua_setfield(lua, -2, field->name);
    }
}

static int list_description(lua_State *lua)
{
    push_fields(lua, view_in(lua, 1));
    return pairs_of_top(lua);
}

struct view **push_description(lua_State *lua, struct view *view)
{
    static const luaL_Reg functions[] = { { "__index", read_description },
                                          { "__newindex", write_description },
                                          { "__pairs", list_description },
                                          { 0 } };
    struct view **link = (struct view **)lua_newuserdata(lua, sizeof(struct view *));
    *link = view;
    add_metatable(lua, DESCRIPTION, functions);
    return link;
}

static int write_job(lua_State *lua)
{
    warn_of_no_effect(lua, RECORD);
    return 0;
}

/* A job_rec is the encoded job, so that a script may keep it and Lua counts its memory. */
struct kept_job {
    uint64_t number;
    size_t size;
    uint8_t encoded[];
};

static struct {
    uint64_t made, decoded; /* the numbers of the newest, and of the one in the view */
    struct buffer encoding;
    struct arena arena;
    struct view view;
} kept_jobs;

static struct view *view_of_kept(lua_State *lua)
{
    const struct kept_job *kept = luaL_checkudata(lua, 1, RECORD);
    if (kept->number == kept_jobs.decoded)
        return &kept_jobs.view;
    struct job job;
    struct error error;
    kept_jobs.decoded = 0;
    arena_release(&kept_jobs.arena);
    if (wire_decode_own(&job_type, bytes_of(kept->encoded, kept->size), &kept_jobs.arena, &job,
                        &error) < 0)
        luaL_error(lua, "%s", error.message);
    view_of_job(&kept_jobs.view, &job, &kept_jobs.arena);
    kept_jobs.decoded = kept->number;
    return &kept_jobs.view;
}

static int read_job(lua_State *lua)
{
    const char *name = luaL_checkstring(lua, 2);
    struct view *view = view_of_kept(lua);
    const struct job_field *field = field_find(view, name);
    if (field)
        push_field(lua, view, field);
    return field != NULL;
}

static int list_job(lua_State *lua)
{
    push_fields(lua, view_of_kept(lua));
    return pairs_of_top(lua);
}

void push_job(lua_State *lua, const struct job *job)
{
    static const luaL_Reg functions[] = {
        { "__index", read_job }, { "__newindex", write_job }, { "__pairs", list_job }, { 0 }
    };
    struct buffer *encoding = &kept_jobs.encoding;
    encoding->size = 0;
    wire_encode(&job_type, job, encoding);
    struct kept_job *kept = lua_newuserdata(lua, sizeof *kept + encoding->size);
    *kept = (struct kept_job){ ++kept_jobs.made, encoding->size };
    memcpy(kept->encoded, encoding->data, encoding->size);
    add_metatable(lua, RECORD, functions);
}

static int collect_cursor(lua_State *lua)
{
    cursor_release(luaL_checkudata(lua, 1, CURSOR));
    return 0;
}

struct job_cursor *push_cursor(lua_State *lua)
{
    struct job_cursor *cursor = lua_newuserdata(lua, sizeof *cursor);
    *cursor = (struct job_cursor){ .query = { .hidden = true, .ended = true } };
    add_metatable(lua, CURSOR, (const luaL_Reg[]){ { "__gc", collect_cursor }, { 0 } });
    return cursor;
}

/* Pushes the next job's id and record, or nothing. */
static int push_next(lua_State *lua, struct job_cursor *cursor, uint32_t only_id)
{
    const struct job *job;
    do
        job = cursor_next(cursor);
    while (job && only_id && job->id != only_id);
    if (!job) {
        cursor_release(cursor);
        if (cursor->error.code && cursor->error.code != ERROR_CODE_JOB_ID)
            luaL_error(lua, "slurm.jobs: %s", cursor->error.message);
        return 0;
    }
    lua_pushfstring(lua, "%I", (lua_Integer)job->id);
    push_job(lua, job);
    return 2;
}

static int find_job(lua_State *lua)
{
    lua_Integer id = lua_tointeger(lua, 2);
    if (id <= 0 || id > UINT32_MAX)
        return 0;
    struct job_cursor *cursor = push_cursor(lua);
    struct job_filter filter = { .jobs = &(struct job_ref){ .id = (uint32_t)id }, .jobs_count = 1 };
    cursor->query.filter = &filter;
    int found = push_next(lua, cursor, (uint32_t)id);
    cursor_release(cursor);
    return found != 0;
}

static int next_job(lua_State *lua)
{
    return push_next(lua, luaL_checkudata(lua, 1, CURSOR), 0);
}

static int list_jobs(lua_State *lua)
{
    lua_pushcfunction(lua, next_job);
    push_cursor(lua);
    return 2;
}

/* The queue stays with the controller, and is fetched as far as the script goes through it. */
void push_all_jobs(lua_State *lua)
{
    lua_newuserdata(lua, 0);
    add_metatable(lua, "slurm.jobs",
                  (const luaL_Reg[]){ { "__index", find_job }, { "__pairs", list_jobs }, { 0 } });
}
