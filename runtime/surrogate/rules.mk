SURROGATE_SOURCES := $(filter-out %_lua.c,$(wildcard runtime/surrogate/*.c))

# The pragmas only allow vector instructions; no OpenMP library is linked.
$(BUILD)/obj/runtime/surrogate/%.o $(BUILD)/sanitized/runtime/surrogate/%.o \
  $(BUILD)/sanitized/tests/c/surrogate_test.o: PART_CFLAGS = -fopenmp-simd $(LUA_CFLAGS)

$(BUILD)/tests/surrogate_test: $(SURROGATE_SOURCES:%.c=$(BUILD)/sanitized/%.o)
