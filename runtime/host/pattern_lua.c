#include "host/bindings.h"
#include "host/pattern.h"

#include <lauxlib.h>
#include <lua.h>

/* As string.sub takes them. */
static void append_span(lua_State *L, struct pattern_span span) {
  lua_pushinteger(L, (lua_Integer)span.start + 1);
  lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
  lua_pushinteger(L, (lua_Integer)span.end);
  lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
}

int pattern_lua_find(lua_State *L) {
  enum { TEXT = 1, ITEMS, IS_ANCHORED, START };
  size_t size, bytes;
  const char *text = luaL_checklstring(L, TEXT, &size);
  const struct pattern_item *items = (const void *)luaL_checklstring(L, ITEMS, &bytes);
  const struct pattern pattern = {items, bytes / sizeof *items, lua_toboolean(L, IS_ANCHORED)};
  const struct pattern_span where = {(size_t)luaL_checkinteger(L, START) - 1, size};
  struct pattern_match match = {0};
  if (where.start > size || !pattern_find(pattern, text, where, &match))
    return 0;
  lua_newtable(L);
  append_span(L, match.whole);
  for (size_t i = 0; i < pattern.count; i++)
    if (items[i].kind == '(')
      append_span(L, match.captures[items[i].first]);
  return 1;
}
