/* JSON text to Lua values. YAJL reports each token, so no tree is built in between. */
#include "host/bindings.h"

#include <lauxlib.h>
#include <lua.h>
#include <stdbool.h>
#include <string.h>
#include <yajl/yajl_parse.h>

enum { MAX_DEPTH = 200, MAX_NUMBER_BYTES = 400 };

/* Where `parse` has its arguments. */
enum { TEXT = 1, NULL_VALUE, OBJECT_METATABLE, DECODER };

/* An open array is a table on the stack. An open object is its keys and values, above `base`, so
 * that its table is made once, at the right size. */
struct container {
  bool is_array;
  int base;
  lua_Integer length;
};

struct decoder {
  lua_State *L;
  yajl_handle parser;
  int depth;
  struct container open[MAX_DEPTH];
};

/* Each callback returns whether parsing may go on. */
static int place_value(struct decoder *decoder) {
  if (decoder->depth > 0 && decoder->open[decoder->depth - 1].is_array)
    lua_rawseti(decoder->L, -2, ++decoder->open[decoder->depth - 1].length);
  return 1;
}

static int on_null(void *context) {
  struct decoder *decoder = context;
  lua_pushvalue(decoder->L, NULL_VALUE);
  return place_value(decoder);
}

static int on_boolean(void *context, int value) {
  struct decoder *decoder = context;
  lua_pushboolean(decoder->L, value);
  return place_value(decoder);
}

/* Lua's own conversion keeps integers integers, and doubles exact. */
static int on_number(void *context, const char *digits, size_t size) {
  struct decoder *decoder = context;
  char number[MAX_NUMBER_BYTES];
  if (size >= sizeof number)
    return 0;
  memcpy(number, digits, size);
  number[size] = '\0';
  return lua_stringtonumber(decoder->L, number) && place_value(decoder);
}

static int on_string(void *context, const unsigned char *text, size_t size) {
  struct decoder *decoder = context;
  lua_pushlstring(decoder->L, (const char *)text, size);
  return place_value(decoder);
}

static int on_key(void *context, const unsigned char *text, size_t size) {
  struct decoder *decoder = context;
  return lua_checkstack(decoder->L, LUA_MINSTACK) && on_string(context, text, size);
}

static int open_container(struct decoder *decoder, bool is_array) {
  if (decoder->depth == MAX_DEPTH || !lua_checkstack(decoder->L, LUA_MINSTACK))
    return 0;
  decoder->open[decoder->depth++] =
      (struct container){.is_array = is_array, .base = lua_gettop(decoder->L)};
  if (is_array)
    lua_newtable(decoder->L);
  return 1;
}

static int on_object(void *context) {
  return open_container(context, false);
}

static int on_array(void *context) {
  return open_container(context, true);
}

static int on_object_end(void *context) {
  struct decoder *decoder = context;
  lua_State *L = decoder->L;
  int base = decoder->open[--decoder->depth].base;
  int top = lua_gettop(L);
  lua_createtable(L, 0, (top - base) / 2);
  for (int key = base + 1; key < top; key += 2) {
    lua_pushvalue(L, key);
    lua_pushvalue(L, key + 1);
    lua_rawset(L, -3);
  }
  lua_pushvalue(L, OBJECT_METATABLE);
  lua_setmetatable(L, -2);
  lua_copy(L, -1, base + 1);
  lua_settop(L, base + 1);
  return place_value(decoder);
}

static int on_array_end(void *context) {
  struct decoder *decoder = context;
  decoder->depth--;
  return place_value(decoder);
}

static int parse(lua_State *L) {
  struct decoder *decoder = lua_touserdata(L, DECODER);
  size_t size;
  const unsigned char *text = (const unsigned char *)lua_tolstring(L, TEXT, &size);
  yajl_status status = yajl_parse(decoder->parser, text, size);
  size_t position = yajl_get_bytes_consumed(decoder->parser);
  if (status == yajl_status_ok && yajl_complete_parse(decoder->parser) == yajl_status_ok)
    return 1;
  lua_settop(L, 0);
  lua_pushnil(L);
  if (status == yajl_status_ok)
    lua_pushliteral(L, "the JSON ends too early");
  else if (status == yajl_status_client_canceled)
    lua_pushliteral(L, "the JSON is too deeply nested, or a part of it too long");
  else
    lua_pushfstring(L, "malformed JSON near byte %I", (lua_Integer)position);
  return 2;
}

/* The work is done in a protected call, so that the parser is freed if Lua runs out of memory. */
static int decode(lua_State *L) {
  static const yajl_callbacks callbacks = {
      .yajl_null = on_null,
      .yajl_boolean = on_boolean,
      .yajl_number = on_number,
      .yajl_string = on_string,
      .yajl_start_map = on_object,
      .yajl_map_key = on_key,
      .yajl_end_map = on_object_end,
      .yajl_start_array = on_array,
      .yajl_end_array = on_array_end,
  };
  luaL_checkstring(L, TEXT);
  luaL_checktype(L, OBJECT_METATABLE, LUA_TTABLE);
  lua_settop(L, OBJECT_METATABLE);
  struct decoder decoder = {.L = L};
  decoder.parser = yajl_alloc(&callbacks, NULL, &decoder);
  yajl_config(decoder.parser, yajl_dont_validate_strings, 1);
  lua_pushlightuserdata(L, &decoder);
  lua_pushcfunction(L, parse);
  lua_insert(L, 1);
  int status = lua_pcall(L, DECODER, LUA_MULTRET, 0);
  yajl_free(decoder.parser);
  return status == LUA_OK ? lua_gettop(L) : lua_error(L);
}

int luaopen_host_json(lua_State *L) {
  static const luaL_Reg functions[] = {{"decode", decode}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
