/* Offers watchdog.h to Lua as host.watched_call. */
#include "host/bindings.h"
#include "host/watchdog.h"

#include <lauxlib.h>
#include <lua.h>
#include <stdio.h>

enum { STEPS_BETWEEN_HOOKS = 100 };

static lua_State *volatile watched;
static lua_Integer steps_left;
static char place[LUA_IDSIZE + 16]; /* where it was first stopped */

/* Coroutines inherit the hook. Once it has raised, it raises at every step, so pcall cannot escape
   it. */
static void hook(lua_State *L, lua_Debug *frame) {
  steps_left -= STEPS_BETWEEN_HOOKS;
  if (watched && (steps_left < 0 || watchdog_has_stopped())) {
    lua_sethook(L, hook, LUA_MASKCOUNT, 1);
    if (!place[0] && lua_getinfo(L, "Sl", frame))
      snprintf(place, sizeof place, "%s:%d", frame->short_src, frame->currentline);
    lua_pushfstring(L, "%s: stopped", place);
    lua_error(L);
  }
}

/* Lua allows this one function in a signal handler. */
static void stop(void) {
  lua_sethook(watched, hook, LUA_MASKCOUNT, 1);
}

int watchdog_lua_call(lua_State *L) {
  enum { DEADLINE = 1, INTERRUPTIBLE, STEPS, HANDLER, ACTION };
  const struct watch watch = {luaL_checknumber(L, DEADLINE), luaL_checknumber(L, INTERRUPTIBLE),
                              stop};
  luaL_checkany(L, ACTION);
  if (watched)
    return luaL_error(L, "host.watched_call: calls do not nest");
  steps_left = luaL_checkinteger(L, STEPS);
  place[0] = '\0';
  watched = L;
  lua_sethook(L, hook, LUA_MASKCOUNT, STEPS_BETWEEN_HOOKS);
  watchdog_begin(watch);
  const int status = lua_pcall(L, lua_gettop(L) - ACTION, 2, HANDLER);
  const char *ending = watchdog_has_stopped() ? "stopped"
                       : steps_left < 0       ? "endless"
                       : status == LUA_OK     ? "returned"
                                              : "raised";
  watchdog_end();
  lua_sethook(L, NULL, 0, 0);
  watched = NULL;
  lua_pushstring(L, ending);
  lua_replace(L, HANDLER);
  return lua_gettop(L) - HANDLER + 1;
}
