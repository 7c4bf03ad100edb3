/* What a script is given. These may raise Lua's errors, which skip C's cleanups: so they hold
 * nothing that needs one while they call Lua. */
#pragma once

#include "controller/policy/policy.h"

#include <lauxlib.h>
#include <lua.h>

/* Slurm's words for no value, and for no limit. */
#define NO_VAL16 0xfffe
#define NO_VAL 0xfffffffe
#define NO_VAL64 0x1p64 /* as near as a Lua number comes, in Slurm too */
#define MEM_PER_CPU 0x1p63
#define SHARED_FORCE 0x8000
#define NICE_OFFSET 0x80000000

/* library.c: the global `slurm`. */
void library_open(lua_State *lua, struct sluice_host *host);
struct sluice_host *library_host(lua_State *lua);
/* For what a script returned. */
enum error_code library_error_code(lua_Integer returned);

/* jobs.c */
/* job_desc. Returns its link to the view, which must be set to NULL before that ends. */
struct view **push_description(lua_State *lua, struct view *view);
void push_job(lua_State *lua, const struct job *job);
void push_all_jobs(lua_State *lua);

/* records.c */
void push_partitions(lua_State *lua, const struct identity *user);
void push_reservations(lua_State *lua);

/* Memory that is released when the value that this pushes is collected. */
struct job_cursor *push_cursor(lua_State *lua);
