# Linters and formatters. Set-up puts those that Debian lacks into $(BUILD)/tools.

sources = $(sort $(shell find $(wildcard runtime search generator results support scripts tests) \
  -type f -name '$1'))
C_SOURCES := $(call sources,*.c)
C_FILES = $(C_SOURCES) $(call sources,*.h)
LUA_FILES = $(call sources,*.lua)
SHELL_FILES = .ci/run $(call sources,*.sh)

tool = $(firstword $(wildcard $(BUILD)/tools/bin/$1) $1)

# Open MPI and MPICH both answer -show. Their headers, like Lua's, are not ours to lint.
TIDY_CFLAGS = -std=c11 -Wall -Wextra -fopenmp -Iruntime -D_GNU_SOURCE $(CPPFLAGS) \
  $(patsubst -I%,-isystem %,$(filter -I%,$(HOST_CFLAGS) $(shell $(MPICC) -show)))
TIDY_CHECKS := $(addprefix tidy/,$(C_SOURCES))
STYLE_CHECKS := check-format check-lua check-types check-shell $(TIDY_CHECKS)

.PHONY: check-style apply-format $(STYLE_CHECKS)
check-style: $(STYLE_CHECKS)

check-format:
	@clang-format --dry-run --Werror $(C_FILES)
	@$(call tool,stylua) --check $(LUA_FILES)

check-lua:
	@luacheck --quiet $(LUA_FILES)

check-types:
	@$(call tool,lua-language-server) --check=. --checklevel=Warning \
	  --logpath=$(BUILD)/lint/log --metapath=$(BUILD)/lint/meta

check-shell:
	@shellcheck $(SHELL_FILES)

$(TIDY_CHECKS): tidy/%: $(EMBEDDED_LUA)
	@clang-tidy --quiet $* -- $(TIDY_CFLAGS) -fno-caret-diagnostics

apply-format:
	@clang-format -i $(C_FILES)
	@$(call tool,stylua) $(LUA_FILES)
