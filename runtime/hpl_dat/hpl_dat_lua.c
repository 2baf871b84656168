/* host.hpl_dat: parse(text) and read(path) return a table, or nil and a message. */
#include "hpl_dat/hpl_dat.h"

#include <lauxlib.h>
#include <lua.h>

int luaopen_hpl_dat(lua_State *lua);

static void set_integer(lua_State *lua, const char *key, int64_t value) {
  lua_pushinteger(lua, value);
  lua_setfield(lua, -2, key);
}

static void set_string(lua_State *lua, const char *key, const char *value) {
  lua_pushstring(lua, value);
  lua_setfield(lua, -2, key);
}

static void set_list(lua_State *lua, const char *key, const struct hpl_list *list) {
  lua_createtable(lua, list->count, 0);
  for (int i = 0; i < list->count; i++) {
    lua_pushinteger(lua, list->values[i]);
    lua_rawseti(lua, -2, i + 1);
  }
  lua_setfield(lua, -2, key);
}

static void set_grids(lua_State *lua, const struct hpl_dat *dat) {
  lua_createtable(lua, dat->p.count, 0);
  for (int i = 0; i < dat->p.count; i++) {
    lua_createtable(lua, 2, 0);
    lua_pushinteger(lua, dat->p.values[i]);
    lua_rawseti(lua, -2, 1);
    lua_pushinteger(lua, dat->q.values[i]);
    lua_rawseti(lua, -2, 2);
    lua_rawseti(lua, -2, i + 1);
  }
  lua_setfield(lua, -2, "grids");
}

static void set_warnings(lua_State *lua, const struct hpl_dat *dat) {
  lua_createtable(lua, dat->warning_count, 0);
  for (int i = 0; i < dat->warning_count; i++) {
    lua_pushstring(lua, dat->warnings[i]);
    lua_rawseti(lua, -2, i + 1);
  }
  lua_setfield(lua, -2, "warnings");
}

static int push_dat(lua_State *lua, const struct hpl_dat *dat) {
  lua_newtable(lua);
  set_string(lua, "title", dat->title);
  set_string(lua, "output_file", dat->output_file);
  set_integer(lua, "device", dat->device);
  set_list(lua, "n", &dat->n);
  set_list(lua, "nb", &dat->nb);
  set_integer(lua, "pmap", dat->pmap);
  set_grids(lua, dat);
  lua_pushnumber(lua, dat->threshold);
  lua_setfield(lua, -2, "threshold");
  set_list(lua, "pfact", &dat->pfact);
  set_list(lua, "nbmin", &dat->nbmin);
  set_list(lua, "ndiv", &dat->ndiv);
  set_list(lua, "rfact", &dat->rfact);
  set_list(lua, "bcast", &dat->bcast);
  set_list(lua, "bcast_written", &dat->bcast_written);
  set_list(lua, "depth", &dat->depth);
  set_integer(lua, "swap", dat->swap);
  set_integer(lua, "swap_threshold", dat->swap_threshold);
  set_integer(lua, "l1", dat->l1);
  set_integer(lua, "u", dat->u);
  set_integer(lua, "equil", dat->equil);
  set_integer(lua, "align", dat->align);
  set_warnings(lua, dat);
  return 1;
}

static int push_error(lua_State *lua, const struct error *error) {
  lua_pushnil(lua);
  lua_pushstring(lua, error->message);
  return 2;
}

static int parse_text(lua_State *lua) {
  size_t size;
  const char *text = luaL_checklstring(lua, 1, &size);
  struct hpl_dat dat;
  struct error error;
  return hpl_dat_parse(text, size, &dat, &error) ? push_error(lua, &error) : push_dat(lua, &dat);
}

static int read_file(lua_State *lua) {
  const char *path = luaL_checkstring(lua, 1);
  struct hpl_dat dat;
  struct error error;
  return hpl_dat_read(path, &dat, &error) ? push_error(lua, &error) : push_dat(lua, &dat);
}

int luaopen_hpl_dat(lua_State *lua) {
  static const luaL_Reg functions[] = {{"parse", parse_text}, {"read", read_file}, {NULL, NULL}};
  luaL_newlib(lua, functions);
  return 1;
}
