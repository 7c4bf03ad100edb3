#include "controller/policy/lua/library.h"

#include "broker/plugins/service.h"
#include "schemas/values/duration.h"

#include <lualib.h>
#include <math.h>

/* Scripts return some of these as bare numbers, so they are Slurm's. */
static const struct {
    const char *name;
    lua_Integer number;
    enum error_code code;
} refusals[] = {
    { "ERROR", -1, ERROR_CODE_SITE_POLICY },
    { "FAILURE", -1, ERROR_CODE_SITE_POLICY },
    { "ESLURM_INVALID_PARTITION_NAME", 2000, ERROR_CODE_PARTITION },
    { "ESLURM_DEFAULT_PARTITION_NOT_SET", 2001, ERROR_CODE_PARTITION },
    { "ESLURM_ACCESS_DENIED", 2002, ERROR_CODE_DENIED },
    { "ESLURM_JOB_MISSING_REQUIRED_PARTITION_GROUP", 2003, ERROR_CODE_GROUP },
    { "ESLURM_TOO_MANY_REQUESTED_CPUS", 2005, ERROR_CODE_CPU_COUNT },
    { "ESLURM_INVALID_NODE_COUNT", 2006, ERROR_CODE_NODE_COUNT },
    { "ESLURM_JOB_MISSING_SIZE_SPECIFICATION", 2008, ERROR_CODE_NO_SIZE },
    { "ESLURM_USER_ID_MISSING", 2010, ERROR_CODE_USER },
    { "ESLURM_PATHNAME_TOO_LONG", 2012, ERROR_CODE_SITE_POLICY },
    { "ESLURM_REQUESTED_NODE_CONFIG_UNAVAILABLE", 2014, ERROR_CODE_NODE_CONFIG },
    { "ESLURM_REQUESTED_PART_CONFIG_UNAVAILABLE", 2015, ERROR_CODE_PARTITION_STATE },
    { "ESLURM_NODES_BUSY", 2016, ERROR_CODE_BUSY },
    { "ESLURM_INVALID_NODE_NAME", 2018, ERROR_CODE_NODE_NAME },
    { "ESLURM_BAD_TASK_COUNT", 2025, ERROR_CODE_TASK_COUNT },
    { "ESLURM_INVALID_FEATURE", 2029, ERROR_CODE_FEATURE },
    { "ESLURM_DISABLED", 2037, ERROR_CODE_REQUEUE_DISABLED },
    { "ESLURM_DEPENDENCY", 2038, ERROR_CODE_DEPENDENCY },
    { "ESLURM_INVALID_TASK_MEMORY", 2044, ERROR_CODE_MEMORY },
    { "ESLURM_INVALID_ACCOUNT", 2045, ERROR_CODE_ACCOUNT },
    { "ESLURM_INVALID_LICENSES", 2048, ERROR_CODE_LICENSES },
    { "ESLURM_ACCOUNTING_POLICY", 2050, ERROR_CODE_POLICY },
    { "ESLURM_INVALID_TIME_LIMIT", 2051, ERROR_CODE_TIME_LIMIT },
    { "ESLURM_RESERVATION_ACCESS", 2052, ERROR_CODE_RESERVATION_DENIED },
    { "ESLURM_RESERVATION_INVALID", 2053, ERROR_CODE_RESERVATION },
    { "ESLURM_INVALID_WCKEY", 2057, ERROR_CODE_WCKEY },
    { "ESLURM_INVALID_QOS", 2066, ERROR_CODE_QOS },
    { "ESLURM_PARTITION_NOT_AVAIL", 2070, ERROR_CODE_PARTITION_STATE },
    { "ESLURM_INVALID_GRES", 2072, ERROR_CODE_GRES },
    { "ESLURM_MISSING_TIME_LIMIT", 8000, ERROR_CODE_NO_TIME_LIMIT },
};

static const struct {
    const char *name;
    lua_Integer number;
} constants[] = {
    { "SUCCESS", 0 },
    { "NO_VAL8", 0xfe },
    { "NO_VAL16", NO_VAL16 },
    { "NO_VAL", NO_VAL },
    { "INFINITE8", 0xff },
    { "INFINITE16", 0xffff },
    { "INFINITE", INFINITE32 },
    { "NICE_OFFSET", NICE_OFFSET },
    { "KILL_INV_DEP", KILL_INV_DEP },
    { "NO_KILL_INV_DEP", NO_KILL_INV_DEP },
    { "GRES_ENFORCE_BIND", GRES_ENFORCE_BIND },
    { "GRES_DISABLE_BIND", GRES_DISABLE_BIND },
    { "SPREAD_JOB", SPREAD_JOB },
    { "USE_MIN_NODES", USE_MIN_NODES },
    { "SHARED_FORCE", SHARED_FORCE },
    { "JOB_SHARED_NONE", 0 },
    { "JOB_SHARED_OK", 1 },
    { "JOB_SHARED_USER", 2 },
    { "JOB_SHARED_MCS", 3 },
    { "MAIL_JOB_BEGIN", 1 << 0 },
    { "MAIL_JOB_END", 1 << 1 },
    { "MAIL_JOB_FAIL", 1 << 2 },
    { "MAIL_JOB_REQUEUE", 1 << 3 },
    { "MAIL_JOB_TIME100", 1 << 4 },
    { "MAIL_JOB_TIME90", 1 << 5 },
    { "MAIL_JOB_TIME890", 1 << 5 }, /* as Slurm 22.05 spells it */
    { "MAIL_JOB_TIME80", 1 << 6 },
    { "MAIL_JOB_TIME50", 1 << 7 },
    { "MAIL_JOB_STAGE_OUT", 1 << 8 },
    { "MAIL_ARRAY_TASKS", 1 << 9 },
    { "MAIL_INVALID_DEPEND", 1 << 10 },
};

enum { TO_USER = -1 };

static const struct {
    const char *name;
    int level;
} logs[] = {
    { "log_user", TO_USER },
    { "user_msg", TO_USER },
    { "log_error", SLUICE_LOG_ERROR },
    { "error", SLUICE_LOG_ERROR },
    { "log_info", SLUICE_LOG_INFO },
    { "log_verbose", SLUICE_LOG_DEBUG },
    { "log_debug", SLUICE_LOG_DEBUG },
    { "log_debug2", SLUICE_LOG_DEBUG },
    { "log_debug3", SLUICE_LOG_DEBUG },
    { "log_debug4", SLUICE_LOG_DEBUG },
};

enum error_code library_error_code(lua_Integer returned)
{
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
        if (refusals[i].number == returned)
            return refusals[i].code;
    return ERROR_CODE_SITE_POLICY;
}

struct sluice_host *library_host(lua_State *lua)
{
    return *(struct sluice_host **)lua_getextraspace(lua);
}

/* A single argument is no format, so that a user's % in it does no harm. */
static int write_line(lua_State *lua)
{
    int level = (int)lua_tointeger(lua, lua_upvalueindex(1));
    if (lua_gettop(lua) > 1) {
        lua_pushvalue(lua, lua_upvalueindex(2));
        lua_insert(lua, 1);
        lua_call(lua, lua_gettop(lua) - 1, 1);
    } else {
        luaL_gsub(lua, luaL_checkstring(lua, 1), "%%", "%");
    }
    const char *line = lua_tostring(lua, -1);
    if (level == TO_USER)
        service_tell(line);
    else
        library_host(lua)->log(library_host(lua), (enum sluice_log_level)level, "%s", line);
    return 0;
}

/* In Lua 5.1, %d cuts a fraction off. In 5.4 it raises an error, which would refuse the job. */
static int format_leniently(lua_State *lua)
{
    int argument = 1;
    for (const char *at = luaL_checkstring(lua, 1); (at = strchr(at, '%')) && *++at; at++) {
        at += strspn(at, "-+ #0123456789.");
        if (!*at)
            break;
        argument += *at != '%';
        if (argument > lua_gettop(lua) || !strchr("cdiouxX", *at) ||
            lua_type(lua, argument) != LUA_TNUMBER || lua_isinteger(lua, argument))
            continue;
        lua_Integer whole = -1; /* as NO_VAL64 was, in 64 bits */
        lua_Number number = trunc(lua_tonumber(lua, argument));
        if (fabs(number) < MEM_PER_CPU)
            whole = (lua_Integer)number;
        lua_pushinteger(lua, whole);
        lua_replace(lua, argument);
    }
    return lua_tocfunction(lua, lua_upvalueindex(1))(lua);
}

static int write_at_level(lua_State *lua)
{
    struct sluice_host *host = library_host(lua);
    host->log(host, luaL_checknumber(lua, 1) > 0 ? SLUICE_LOG_DEBUG : SLUICE_LOG_INFO, "%s",
              luaL_checkstring(lua, 2));
    return 0;
}

static int time_to_minutes(lua_State *lua)
{
    uint32_t minutes;
    struct error ignored;
    bool is_time = duration_parse_minutes(luaL_checkstring(lua, 1), &minutes, &ignored) == 0;
    lua_pushinteger(lua, is_time ? minutes : NO_VAL);
    return 1;
}

static int look_up(lua_State *lua)
{
    if (strcmp(luaL_checkstring(lua, 2), "reservations") != 0)
        return 0;
    push_reservations(lua);
    return 1;
}

static void add_logs(lua_State *lua)
{
    for (size_t i = 0; i < COUNT_OF(logs); i++) {
        lua_pushinteger(lua, logs[i].level);
        lua_getglobal(lua, "string");
        lua_getfield(lua, -1, "format");
        lua_remove(lua, -2);
        lua_pushcclosure(lua, write_line, 2);
        lua_setfield(lua, -2, logs[i].name);
    }
}

static void add_constants(lua_State *lua)
{
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        lua_pushinteger(lua, refusals[i].number);
        lua_setfield(lua, -2, refusals[i].name);
    }
    for (size_t i = 0; i < COUNT_OF(constants); i++) {
        lua_pushinteger(lua, constants[i].number);
        lua_setfield(lua, -2, constants[i].name);
    }
    const struct {
        const char *name;
        lua_Number number;
    } large[] = { { "NO_VAL64", NO_VAL64 },
                  { "INFINITE64", NO_VAL64 },
                  { "MEM_PER_CPU", MEM_PER_CPU } };
    for (size_t i = 0; i < COUNT_OF(large); i++) {
        lua_pushnumber(lua, large[i].number);
        lua_setfield(lua, -2, large[i].name);
    }
    lua_pushstring(lua, library_host(lua)->cluster);
    lua_setfield(lua, -2, "CLUSTER_NAME");
}

void library_open(lua_State *lua, struct sluice_host *host)
{
    /* Many sites' scripts were written for Lua 5.1. */
    static const char older_names[] = "unpack, loadstring = table.unpack, load\n"
                                      "string.gfind, math.mod = string.gmatch, math.fmod\n"
                                      "function table.getn(list) return #list end\n"
                                      "function math.pow(base, power) return base ^ power end\n";
    static const luaL_Reg functions[] = { { "log", write_at_level },
                                          { "time_str2mins", time_to_minutes },
                                          { 0 } };
    *(struct sluice_host **)lua_getextraspace(lua) = host;
    luaL_openlibs(lua);
    if (luaL_dostring(lua, older_names))
        lua_error(lua);
    lua_getglobal(lua, "string");
    lua_getfield(lua, -1, "format");
    lua_pushcclosure(lua, format_leniently, 1);
    lua_setfield(lua, -2, "format");
    luaL_newlib(lua, functions);
    add_logs(lua);
    add_constants(lua);
    push_all_jobs(lua);
    lua_setfield(lua, -2, "jobs");
    lua_newtable(lua);
    lua_pushcfunction(lua, look_up);
    lua_setfield(lua, -2, "__index");
    lua_setmetatable(lua, -2);
    lua_setglobal(lua, "slurm");
}
