#!/bin/sh
# Usage: ./rebuild [CC=...] [MPICC=...] [SITE=...]
# Builds this bundle of Flopsmith again, in place, with the compiler and MPI that are loaded.
set -eu
cd "$(dirname "$0")/source"

libraries=../lib/flopsmith-bundled
linking() { find "$libraries" -name "lib$1*.so" -printf '-l:%f '; }

# Each $ must get through make and then a shell.
origin="\\\$\$ORIGIN"
make -j"$(nproc)" install PREFIX=.. PKG_CONFIG=true LUA_MODULE_DIRS=bundled \
  CPPFLAGS="-isystem bundled" LUA_LIBS="$(linking lua)" HWLOC_LIBS=-lhwloc NETTLE_LIBS=-lnettle \
  YAJL_LIBS=-lyajl OPENCL_LIBS="$(linking OpenCL)" \
  LDFLAGS="-L$libraries -Wl,-rpath,$origin/$libraries:$origin/../flopsmith-bundled" "$@"
rm -rf build
