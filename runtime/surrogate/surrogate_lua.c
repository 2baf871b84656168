/* host.surrogate: the Gaussian process of gp.h. A point is a string with one byte a column. */
#include "host/bindings.h"
#include "surrogate/gp.h"

#include <lauxlib.h>
#include <lua.h>

static const char TYPE[] = "host.surrogate";

static float pop_number(lua_State *L) {
  float number = (float)luaL_checknumber(L, -1);
  lua_pop(L, 1);
  return number;
}

static float number_field(lua_State *L, const char *key) {
  lua_getfield(L, -1, key);
  return pop_number(L);
}

static void pop_levels(lua_State *L, struct gp_column *column) {
  lua_Integer count = luaL_len(L, -1);
  luaL_argcheck(L, count >= 1 && count <= GP_MAX_LEVELS, 1, "too few or too many levels");
  column->level_count = (int)count;
  for (int i = 0; i < count; i++) {
    lua_geti(L, -1, i + 1);
    column->levels[i].position = number_field(L, "position");
    column->levels[i].prior = number_field(L, "prior");
    column->levels[i].kind = (int)number_field(L, "kind");
    lua_pop(L, 1);
  }
  lua_pop(L, 1);
}

static int create(lua_State *L) {
  lua_Integer width = luaL_len(L, 1);
  luaL_argcheck(L, width >= 1 && width <= GP_MAX_COLUMNS, 1, "too few or too many columns");
  struct gp *gp = lua_newuserdatauv(L, gp_size((int)width), 0);
  gp_start(gp, (int)width);
  for (int c = 0; c < width; c++) {
    lua_geti(L, 1, c + 1);
    pop_levels(L, &gp->columns[c]);
  }
  luaL_setmetatable(L, TYPE);
  return 1;
}

/* Takes a point from the list that is the second argument, which keeps the string alive. */
static const uint8_t *point_from_list(lua_State *L, const struct gp *gp, lua_Integer index) {
  size_t size = 0;
  luaL_argcheck(L, lua_rawgeti(L, 2, index) == LUA_TSTRING, 2, "a point is not a string");
  const uint8_t *point = (const uint8_t *)lua_tolstring(L, -1, &size);
  lua_pop(L, 1);
  luaL_argcheck(L, size == (size_t)gp->width, 2, "a point has the wrong length");
  for (int c = 0; c < gp->width; c++)
    luaL_argcheck(L, point[c] < gp->columns[c].level_count, 2, "a point has an unknown level");
  return point;
}

static int fit(lua_State *L) {
  struct gp *gp = luaL_checkudata(L, 1, TYPE);
  luaL_checktype(L, 2, LUA_TTABLE);
  lua_Integer count = luaL_len(L, 2), known = luaL_len(L, 3), steps = luaL_checkinteger(L, 4);
  luaL_argcheck(L, count <= GP_MAX_POINTS, 2, "too many points");
  luaL_argcheck(L, known >= 1 && known <= count, 3, "too few or too many targets");
  gp_clear(gp);
  for (lua_Integer i = 1; i <= count; i++) {
    float target = 0;
    if (i <= known) {
      lua_geti(L, 3, i);
      target = pop_number(L);
    }
    gp_add(gp, point_from_list(L, gp, i), i <= known ? &target : NULL);
  }
  gp_fit(gp);
  for (; steps > 0; steps--)
    gp_learn(gp);
  return 0;
}

static int best(lua_State *L) {
  const struct gp *gp = luaL_checkudata(L, 1, TYPE);
  luaL_checktype(L, 2, LUA_TTABLE);
  luaL_argcheck(L, gp->known > 0, 1, "not fitted");
  float bar = (float)luaL_checknumber(L, 3);
  lua_Integer count = luaL_len(L, 2), winner = 0;
  for (lua_Integer i = 1; i <= count; i++) {
    float gain = gp_gain(gp, point_from_list(L, gp, i), bar);
    if (gain > bar) {
      bar = gain;
      winner = i;
    }
  }
  if (!winner)
    return 0;
  lua_pushinteger(L, winner);
  lua_pushnumber(L, bar);
  return 2;
}

int luaopen_host_surrogate(lua_State *L) {
  static const luaL_Reg methods[] = {{"best", best}, {"fit", fit}, {NULL, NULL}};
  static const luaL_Reg functions[] = {{"new", create}, {NULL, NULL}};
  luaL_newmetatable(L, TYPE);
  luaL_newlib(L, methods);
  lua_setfield(L, -2, "__index");
  luaL_newlib(L, functions);
  lua_pushinteger(L, GP_MAX_COLUMNS);
  lua_setfield(L, -2, "MAX_COLUMNS");
  return 1;
}
