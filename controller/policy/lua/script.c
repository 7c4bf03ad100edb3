#include "controller/policy/lua/script.h"

#include "broker/runtime/clock.h"
#include "controller/policy/lua/library.h"
#include "schemas/base/file.h"
#include "schemas/base/text.h"

#include <sys/stat.h>

enum { DEFAULT_MEBIBYTES = 256, MAX_MEBIBYTES = 1 << 20, STEPS_BETWEEN_LOOKS = 10000 };

static struct {
    lua_State *lua; /* of the last version that worked */
    const char *path;
    struct stat tried; /* the file, when it was last read */
    size_t bytes, max_bytes;
    int64_t deadline_us;
    bool accepts_on_error;
} script;

static void *allocate(void *context, void *block, size_t old_size, size_t size)
{
    size_t others = script.bytes - (block ? old_size : 0);
    if (size == 0) {
        free(block);
        script.bytes = others;
        return NULL;
    }
    bool grows = !block || size > old_size;
    block = grows && others + size > script.max_bytes ? NULL : realloc(block, size);
    if (block)
        script.bytes = others + size;
    return block;
}

/* Once time is up every step fails, so that no pcall can go on. */
static void look_at_clock(lua_State *lua, lua_Debug *where)
{
    if (clock_monotonic_us() < script.deadline_us)
        return;
    lua_sethook(lua, look_at_clock, LUA_MASKCOUNT, 1);
    luaL_where(lua, 0);
    lua_pushfstring(lua, "%sit took longer than PluginTimeout, %d seconds", lua_tostring(lua, -1),
                    (int)site_policy.start->settings->seconds);
    lua_error(lua);
}

/* The function gets `context` as its one argument. */
static int protect(lua_State *lua, lua_CFunction function, void *context, struct error *error)
{
    script.deadline_us = clock_monotonic_us() +
                         (int64_t)site_policy.start->settings->seconds * MICROSECONDS_PER_SECOND;
    lua_sethook(lua, look_at_clock, LUA_MASKCOUNT, STEPS_BETWEEN_LOOKS);
    lua_pushcfunction(lua, function);
    lua_pushlightuserdata(lua, context);
    int status = lua_pcall(lua, 1, 0, 0);
    if (status == LUA_ERRMEM)
        error_set(error, ERROR_CODE_PLUGIN, "%s needs more than lua.memory, %zu MiB",
                  basename(script.path), script.max_bytes >> 20);
    else if (status != LUA_OK)
        error_set(error, ERROR_CODE_PLUGIN, "%s",
                  lua_type(lua, -1) == LUA_TSTRING ? lua_tostring(lua, -1) : "it raised an error");
    lua_settop(lua, 0);
    return status == LUA_OK ? 0 : -1;
}

struct source {
    struct sluice_host *host;
    struct bytes text;
};

static int run_source(lua_State *lua)
{
    const struct source *source = lua_touserdata(lua, 1);
    const char *text = source->text.size ? (const char *)source->text.data : "";
    size_t skipped = *text == '#' ? strcspn(text, "\n") : 0;
    library_open(lua, source->host);
    if (luaL_loadbufferx(lua, text + skipped, source->text.size - skipped,
                         lua_pushfstring(lua, "@%s", basename(script.path)), "t") != LUA_OK)
        lua_error(lua);
    lua_call(lua, 0, 1);
    if (lua_tointeger(lua, -1))
        luaL_error(lua, "%s returned %I as it was loaded", script.path, lua_tointeger(lua, -1));
    if (lua_getglobal(lua, "slurm_job_submit") != LUA_TFUNCTION)
        luaL_error(lua, "%s has no function slurm_job_submit", script.path);
    return 0;
}

/* The text has a NUL after it. */
static int adopt(struct sluice_host *host, struct bytes text, struct error *error)
{
    lua_State *lua = lua_newstate(allocate, NULL);
    if (!lua)
        return fail(error, ERROR_CODE_PLUGIN, "lua.memory has no room for another version");
    if (protect(lua, run_source, &(struct source){ host, text }, error) < 0) {
        lua_close(lua);
        return -1;
    }
    if (script.lua)
        lua_close(script.lua);
    script.lua = lua;
    return 0;
}

static int load(struct sluice_host *host, const char *path, struct error *error)
{
    SCOPED_BUFFER(text);
    if (path == script.path && (script.tried.st_mode & S_IWOTH))
        return fail(error, ERROR_CODE_PLUGIN, "anybody can write to %s; run chmod o-w on it", path);
    if (file_read(path, MAX_SCRIPT, &text, error) < 0)
        return -1;
    buffer_text(&text);
    if (adopt(host, buffer_bytes(&text), error) < 0)
        return -1;
    const char *kept = site_policy.start->kept_script;
    struct error trouble;
    if (kept && path != kept && file_replace(kept, buffer_bytes(&text), 0600, &trouble) < 0)
        host->log(host, SLUICE_LOG_WARNING, "%s", trouble.message);
    return 0;
}

static bool is_same_time(struct timespec a, struct timespec b)
{
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

static bool has_changed(void)
{
    struct stat now = { 0 }, before = script.tried;
    stat(script.path, &now);
    script.tried = now;
    return now.st_ino != before.st_ino || now.st_size != before.st_size ||
           !is_same_time(now.st_ctim, before.st_ctim);
}

static void keep_old_version(struct sluice_host *host, const struct error *error)
{
    host->log(host, SLUICE_LOG_ERROR, "%s; the last version that worked stays in force",
              error->message);
}

static int read_parameters(struct sluice_host *host, struct error *error)
{
    const char *memory = host->parameter(host, "memory"), *path = host->parameter(host, "script");
    const char *on_error = host->parameter(host, "on_error"), *gres = host->parameter(host, "gres");
    uint32_t mebibytes = DEFAULT_MEBIBYTES;
    if (memory && text_to_u32(memory, 1, MAX_MEBIBYTES, &mebibytes, error) < 0)
        return fail_within(error, "lua.memory");
    if (on_error && !text_list_has("refuse,accept", on_error))
        return fail(error, ERROR_CODE_PLUGIN, "lua.on_error is refuse or accept");
    if (gres && !text_list_has("colon,slash", gres))
        return fail(error, ERROR_CODE_PLUGIN, "lua.gres is colon or slash");
    script.max_bytes = (size_t)mebibytes << 20;
    script.accepts_on_error = text_equal(on_error, "accept");
    script.path = path ? path : site_policy.start->script;
    return 0;
}

static int start(struct sluice_host *host)
{
    const char *kept = site_policy.start->kept_script;
    struct error error, ignored;
    if (read_parameters(host, &error) < 0)
        return host->failure(host, "%s", error.message);
    has_changed();
    if (load(host, script.path, &error) == 0)
        return 0;
    const char *stored = site_policy.start->stored_script;
    if (stored && !script.tried.st_ino && script.path == site_policy.start->script &&
        adopt(host, bytes_of_text(stored), &ignored) == 0) {
        host->log(host, SLUICE_LOG_INFO, "there is no %s here, so the stored one runs",
                  script.path);
        return 0;
    }
    if (!kept || load(host, kept, &ignored) < 0)
        return host->failure(host, "%s", error.message);
    keep_old_version(host, &error);
    return 0;
}

struct call {
    struct view *view, *queued; /* the second only for a change */
    uint32_t uid;
    struct view **link;
    lua_Integer returned;
};

static int run_call(lua_State *lua)
{
    struct call *call = lua_touserdata(lua, 1);
    if (lua_getglobal(lua, call->queued ? "slurm_job_modify" : "slurm_job_submit") == LUA_TNIL &&
        call->queued)
        return 0;
    /* The registry keeps it alive until its link has been cut. */
    struct view **link = push_description(lua, call->view);
    lua_pushvalue(lua, -1);
    lua_rawsetp(lua, LUA_REGISTRYINDEX, &script);
    call->link = link;
    if (call->queued)
        push_job(lua, &call->queued->job);
    push_partitions(lua, call->view->owner);
    lua_pushinteger(lua, call->uid);
    lua_call(lua, call->queued ? 4 : 3, 1);
    lua_Number returned = lua_tonumber(lua, -1);
    if (!lua_numbertointeger(returned, &call->returned))
        call->returned = -1;
    return 0;
}

static int call_script(struct sluice_host *host, struct call call)
{
    struct error error;
    if (has_changed()) {
        if (load(host, script.path, &error) < 0)
            keep_old_version(host, &error);
        else
            host->log(host, SLUICE_LOG_INFO, "%s has changed, and is in force", script.path);
    }
    int result = protect(script.lua, run_call, &call, &error);
    if (call.link)
        *call.link = NULL;
    if (result < 0) {
        lua_gc(script.lua, LUA_GCCOLLECT);
        host->log(host, SLUICE_LOG_ERROR, "for uid %u: %s", call.uid, error.message);
        return script.accepts_on_error ? 0 : host->failure(host, "%s", error.message);
    }
    if (call.returned == 0)
        return 0;
    return fail(&plugin_of(host)->failure, library_error_code(call.returned),
                "the site's %s refused it", basename(script.path));
}

static int submit(struct sluice_host *host, struct sluice_job *request, uint32_t uid)
{
    return call_script(host, (struct call){ .view = view_behind(request), .uid = uid });
}

static int modify(struct sluice_host *host, struct sluice_job *change, struct sluice_job *job,
                  uint32_t uid)
{
    return call_script(host, (struct call){ view_behind(change), view_behind(job), .uid = uid });
}

const struct sluice_job_submit_plugin script_plugin = {
    .plugin.start = start,
    .submit = submit,
    .modify = modify,
};
