/* The flopsmith executable: a Lua state with the host module, which runs search/commands/main.lua.
 */
#include "host/bindings.h"

#include <errno.h>
#include <fcntl.h>
#include <lauxlib.h>
#include <limits.h>
#include <lua.h>
#include <lualib.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const unsigned char argparse_source[] = {
#include "argparse.inc"
};

static void preload(lua_State *L, const char *name, const unsigned char *source, size_t size) {
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
  if (luaL_loadbufferx(L, (const char *)source, size, name, "t") != LUA_OK)
    lua_error(L);
  lua_setfield(L, -2, name);
  lua_pop(L, 1);
}

/* Pushes the folder above the one that holds this executable. */
static const char *push_prefix(lua_State *L) {
  char path[PATH_MAX];
  if (!realpath("/proc/self/exe", path))
    luaL_error(L, "cannot find this executable through /proc/self/exe: %s", strerror(errno));
  for (int level = 0; level < 2; level++) {
    char *slash = strrchr(path, '/');
    if (slash)
      *slash = '\0';
  }
  return lua_pushstring(L, path);
}

/* Stands in for package.path, which cannot name a folder with ';' or '?' in it. */
static int search_share(lua_State *L) {
  const char *share = lua_tostring(L, lua_upvalueindex(1));
  const char *path =
      lua_pushfstring(L, "%s/%s.lua", share, luaL_gsub(L, luaL_checkstring(L, 1), ".", "/"));
  int loaded = luaL_loadfilex(L, path, "t");
  return loaded == LUA_OK || loaded == LUA_ERRFILE ? 1 : lua_error(L);
}

/* Modules come from the executable and its share folder, never from LUA_PATH or the user's. */
static void confine_require(lua_State *L, const char *share) {
  lua_getglobal(L, "package");
  lua_getfield(L, -1, "searchers");
  lua_newtable(L);
  lua_rawgeti(L, -2, 1);
  lua_rawseti(L, -2, 1);
  lua_pushstring(L, share);
  lua_pushcclosure(L, search_share, 1);
  lua_rawseti(L, -2, 2);
  lua_setfield(L, -3, "searchers");
  lua_pop(L, 2);
}

static void open_modules(lua_State *L) {
  luaL_openlibs(L);
  preload(L, "argparse", argparse_source, sizeof argparse_source);

  const char *prefix = push_prefix(L);
  luaL_requiref(L, "host", luaopen_host, 0);
  lua_pushfstring(L, "%s/lib/flopsmith", prefix);
  lua_setfield(L, -2, "lib_dir");
  const char *share = lua_pushfstring(L, "%s/share/flopsmith", prefix);
  if (access(share, X_OK) != 0)
    luaL_error(L, "cannot read %s: %s; keep bin, lib and share together", share, strerror(errno));
  confine_require(L, share);
  lua_setfield(L, -2, "share_dir");
}

/* Takes argv and returns the exit status. */
static int run(lua_State *L) {
  char **argv = lua_touserdata(L, 1);
  open_modules(L);
  lua_getglobal(L, "require");
  lua_pushstring(L, "search.commands.main");
  lua_call(L, 1, 1);
  lua_newtable(L);
  for (int i = 1; argv[0] && argv[i]; i++) {
    lua_pushstring(L, argv[i]);
    lua_rawseti(L, -2, i);
  }
  lua_call(L, 1, 1);
  return 1;
}

/* Were a standard stream closed, the next file opened would get its number and its output. */
static void occupy_standard_streams(void) {
  int fd;
  while ((fd = open("/dev/null", O_RDONLY)) >= 0 && fd <= STDERR_FILENO)
    ;
  close(fd);
}

int main(int argc, char **argv) {
  (void)argc;
  occupy_standard_streams();
  /* A closed pipe or a file size limit is a failed write, which can be handled. */
  signal(SIGPIPE, SIG_IGN);
  signal(SIGXFSZ, SIG_IGN);

  lua_State *L = luaL_newstate();
  if (!L) {
    fputs("flopsmith: out of memory\n", stderr);
    return 1;
  }
  lua_pushcfunction(L, run);
  lua_pushlightuserdata(L, argv);
  int status = 1;
  if (lua_pcall(L, 1, 1, 0) == LUA_OK)
    status = (int)lua_tointeger(L, -1);
  else
    fprintf(stderr, "flopsmith: %s\n", luaL_tolstring(L, -1, NULL));
  lua_close(L);

  if (fflush(stdout) != 0 || ferror(stdout)) {
    fputs("flopsmith: cannot write to standard output\n", stderr);
    return status ? status : 1;
  }
  return status;
}
