# The program that lists the devices. runtime/hpcc/rules.mk finds OpenCL, and links the rest of this
# folder into each benchmark; a program without MPI takes OPENCL_DEVICE_SOURCES.
OPENCL_DEVICE_SOURCES := $(filter-out %_main.c runtime/opencl/link%,$(wildcard runtime/opencl/*.c))
OPENCL_LIST := $(BUILD)/lib/flopsmith/opencl-devices
PROGRAMS += $(if $(OPENCL_LIBS),$(OPENCL_LIST))

$(OPENCL_LIST): $(BUILD)/obj/runtime/opencl/list_main.o $(BUILD)/obj/runtime/opencl/platforms.o
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(OPENCL_LIBS) -o $@
