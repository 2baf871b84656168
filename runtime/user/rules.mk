# The programs that verify and time users' own kernels: user-c, and user-opencl where OpenCL is
# installed. The specs also run a sanitized user-c.
USER_SOURCES := $(filter-out runtime/user/runner_%,$(wildcard runtime/user/*.c)) \
  $(addprefix runtime/,common/error.c common/clock.c worker/protocol.c)
# Compiled anew without OpenMP: a kernel must find no runtime there before its own compiler's.
USER_VALUES := runtime/worker/values.c
USER_FLAGS = -Iruntime -D_GNU_SOURCE -pthread $(CPPFLAGS) $(LDFLAGS)
USER_C := $(BUILD)/lib/flopsmith/user-c
USER_OPENCL := $(BUILD)/lib/flopsmith/user-opencl
PROGRAMS += $(USER_C) $(if $(OPENCL_LIBS),$(USER_OPENCL))

$(BUILD)/obj/runtime/user/runner_opencl.o: PART_CFLAGS = $(OPENCL_CFLAGS)
$(USER_OPENCL): USER_LIBS = $(OPENCL_LIBS)

$(USER_C): $(BUILD)/obj/runtime/user/runner_c.o
$(USER_OPENCL): \
  $(patsubst %.c,$(BUILD)/obj/%.o,runtime/user/runner_opencl.c $(OPENCL_DEVICE_SOURCES))
$(USER_C) $(USER_OPENCL): $(USER_SOURCES:%.c=$(BUILD)/obj/%.o) $(USER_VALUES)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(USER_FLAGS) $^ $(USER_LIBS) -ldl -lm -o $@

test-programs: $(BUILD)/tests/user-c
$(BUILD)/tests/user-c: \
  $(patsubst %.c,$(BUILD)/sanitized/%.o,runtime/user/runner_c.c $(USER_SOURCES))
	@mkdir -p $(@D)
	$(CC) $(SANITIZE) $(USER_FLAGS) $^ $(USER_VALUES) -ldl -lm -o $@
