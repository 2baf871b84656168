HPL_DAT_SOURCES := $(filter-out %_lua.c,$(wildcard runtime/hpl_dat/*.c)) runtime/common/error.c

$(BUILD)/tests/hpl_dat_test: $(HPL_DAT_SOURCES:%.c=$(BUILD)/sanitized/%.o)
