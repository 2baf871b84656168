# The program that lists the devices. runtime/hpcc/rules.mk finds OpenCL, and links the rest of this
# folder into each benchmark; a program without MPI takes OPENCL_DEVICE_SOURCES.
OPENCL_DEVICE_SOURCES := $(filter-out %_main.c runtime/opencl/link%,$(wildcard runtime/opencl/*.c))
OPENCL_LIST := $(BUILD)/lib/flopsmith/opencl-devices
PROGRAMS += $(if $(OPENCL_LIBS),$(OPENCL_LIST))

$(OPENCL_LIST): $(addprefix $(BUILD)/obj/runtime/opencl/,list_main.o platforms.o driver_threads.o)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(OPENCL_LIBS) -o $@

$(BUILD)/tests/opencl_test $(BUILD)/sanitized/tests/c/opencl_test.o: private COMPILER = $(MPICC)
$(BUILD)/sanitized/tests/c/opencl_test.o: PART_CFLAGS = $(OPENCL_CFLAGS)
$(BUILD)/tests/opencl_test: TEST_LIBS = $(OPENCL_LIBS) -ldl
$(BUILD)/tests/opencl_test: $(patsubst %.c,$(BUILD)/sanitized/%.o,$(OPENCL_COMMON) \
  runtime/common/error.c runtime/worker/protocol.c)
