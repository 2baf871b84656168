# Compilers, libraries and the two ways to compile a C file. A part's rules.mk may set COMPILER and
# PART_CFLAGS for its own objects.

CFLAGS ?= -O2 -g
MPICC ?= mpicc
PKG_CONFIG ?= pkg-config
COMPILER = $(CC)

# A make started by another uses every CPU, unless the user chose a number.
JOBS = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

package = $(shell $(PKG_CONFIG) $1 2>/dev/null)
quote = '$(subst ','\'',$1)'

LUA_PACKAGE := $(firstword $(foreach name,lua5.4 lua-5.4 lua54 lua,\
  $(if $(filter 5.4%,$(call package,--modversion $(name))),$(name))))
LUA_CFLAGS := $(call package,--cflags $(LUA_PACKAGE))
LUA_LIBS := $(call package,--libs $(LUA_PACKAGE))
HWLOC_CFLAGS := $(call package,--cflags hwloc)
HWLOC_LIBS := $(call package,--libs 'hwloc >= 2.1')
NETTLE_CFLAGS := $(call package,--cflags nettle)
NETTLE_LIBS := $(call package,--libs nettle)
# Its own flags name the folder yajl, whose headers need the one above.
YAJL_CFLAGS := $(addsuffix /..,$(call package,--cflags-only-I yajl))
YAJL_LIBS := $(call package,--libs yajl)

unless_command = $(if $(shell command -v $(firstword $1)),,$2)
# A compiler that is absent is named already.
unless_openmp = $(if $(call unless_command,$1,absent),,$(shell \
  $1 $(CPPFLAGS) $(CFLAGS) -fopenmp -E -include omp.h -x c /dev/null >/dev/null 2>&1 || \
  echo $(call quote,OpenMP for $1 (omp.h; for clang: libomp-dev))))
blis = $(shell $(foreach name,CC CPPFLAGS CFLAGS LDFLAGS PKG_CONFIG,\
  $(name)=$(call quote,$($(name)))) scripts/blis.sh $1)
HAS_BLIS = $(call blis,header && echo yes)

# make/site.mk sets these stages. Where a site has no BLIS, its own BLAS takes that place.
ifeq ($(SITE_STAGE),loaded)
PLAIN_LDFLAGS := $(filter-out $(SITE_LINK),$(LDFLAGS))
override LDFLAGS := $(PLAIN_LDFLAGS) $(SITE_LINK)
BLAS_FOR_BLIS := $(if $(HAS_BLIS),,$(SITE_BLAS))
endif
ifdef BLAS_FOR_BLIS
BLIS_LIBS ?= $(BLAS_FOR_BLIS) -Wl,-rpath,$(dir $(BLAS_FOR_BLIS))
MISSING_BLAS = $(if $(wildcard $(BLAS_FOR_BLIS)),,BLIS or $(BLAS_FOR_BLIS))
else
BLIS_CFLAGS ?= $(call blis,cflags)
BLIS_LIBS := $(or $(BLIS_LIBS),$(call blis,libs))
MISSING_BLAS = $(if $(HAS_BLIS)$(call unless_command,$(CC),absent),,BLIS (libblis-openmp-dev))
endif

# Modules written in Lua that are built into the executable. conda-forge has no package of argparse,
# but its LuaRocks holds a copy.
LUA_MODULE_DIRS ?= $(call package,--variable=INSTALL_LMOD $(LUA_PACKAGE)) \
  $(addsuffix /share/lua/5.4,$(CONDA_PREFIX) $(HOME)/.luarocks /usr/local /usr) \
  $(addsuffix /share/lua/*/luarocks/vendor,$(CONDA_PREFIX))
lua_module = $(firstword $(wildcard $(addsuffix /$1.lua,$(LUA_MODULE_DIRS))))

PROJECT_CFLAGS = -std=c11 -Wall -Wextra -fPIC -Iruntime -D_GNU_SOURCE -MMD -MP $(CPPFLAGS) $(CFLAGS)
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

MISSING = $(strip \
  $(call unless_command,$(CC),$(CC)) \
  $(if $(filter reader,$(SITE_STAGE)),,\
    $(call unless_command,$(MPICC),$(MPICC) (libopenmpi-dev)) $(MISSING_BLAS) \
    $(call unless_openmp,$(CC)) $(call unless_openmp,$(MPICC))) \
  $(call unless_command,$(PKG_CONFIG),pkg-config) \
  $(if $(LUA_LIBS),,Lua 5.4 (liblua5.4-dev)) \
  $(if $(HWLOC_LIBS),,hwloc 2.1 or later (libhwloc-dev)) \
  $(if $(NETTLE_LIBS),,nettle (nettle-dev)) \
  $(if $(YAJL_LIBS),,YAJL (libyajl-dev)) \
  $(if $(call lua_module,argparse),,argparse.lua (lua-argparse)))

.PHONY: dependencies
dependencies:
	@missing=$(call quote,$(MISSING)); [ -z "$$missing" ] || { \
	  echo "Cannot build without: $$missing"; \
	  echo "scripts/setup.sh build installs them, as does make tune."; exit 1; } >&2

# Rewritten only when the settings change, which then rebuilds every object.
COMPILERS := $(strip $(CC) $(MPICC) $(OMPI_CC) $(MPICH_CC) $(I_MPI_CC))
SETTINGS := $(call quote,$(COMPILERS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) $(BLIS_LIBS))
$(BUILD)/settings: FORCE | dependencies
	@mkdir -p $(@D)
	@[ "$$(cat $@ 2>/dev/null)" = $(SETTINGS) ] || printf '%s\n' $(SETTINGS) >$@

# The objects of some sources: those of one kind, obj or sanitized, and those of both.
objects = $(patsubst %.c,$(BUILD)/$1/%.o,$2)
all_objects = $(call objects,obj,$1) $(call objects,sanitized,$1)

$(BUILD)/obj/%.o: %.c $(BUILD)/settings
	@mkdir -p $(@D)
	$(COMPILER) $(PROJECT_CFLAGS) $(PART_CFLAGS) -c $< -o $@

$(BUILD)/sanitized/%.o: %.c $(BUILD)/settings
	@mkdir -p $(@D)
	$(COMPILER) $(PROJECT_CFLAGS) $(PART_CFLAGS) $(SANITIZE) -c $< -o $@

-include $(shell find $(BUILD)/obj $(BUILD)/sanitized -name '*.d' 2>/dev/null)
