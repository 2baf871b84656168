# Each folder here is a benchmark. Its cpu*.c become the program NAME-c. Where OpenCL is installed,
# its opencl*.c become NAME-opencl and its fpga*.c NAME-fpga. Its other files go into all three.
# NAME_c_EXTRA and the like, in the folder's own part.mk, name sources from elsewhere; ..._LIBS,
# libraries. The specs run sanitized copies, $(BUILD)/tests/NAME-c and so on.

OPENCL_LIBS := $(call package,--libs OpenCL)
OPENCL_CFLAGS := $(call package,--cflags OpenCL)
HPCC_COMMON := $(wildcard runtime/hpcc/*.c) runtime/common/error.c \
  runtime/worker/protocol.c runtime/worker/values.c

include $(wildcard runtime/hpcc/*/part.mk)

HPCC_OBJECTS := $(foreach kind,obj sanitized,$(BUILD)/$(kind)/runtime/hpcc/%.o \
  $(BUILD)/$(kind)/runtime/opencl/%.o $(BUILD)/$(kind)/runtime/fpga/%.o)
$(HPCC_OBJECTS): COMPILER = $(MPICC)
$(HPCC_OBJECTS): PART_CFLAGS = -fopenmp $(OPENCL_CFLAGS)

# The worker's sources are compiled again: OpenMP code links only with its own compiler's runtime,
# and MPICC may wrap another than CC.
hpcc_objects = $(patsubst %.c,$(BUILD)/$1/%.o,$(2:runtime/worker/%=mpi/runtime/worker/%))
HPCC_WORKER_CFLAGS = $(PROJECT_CFLAGS) -fopenmp -ffp-contract=off
$(BUILD)/obj/mpi/%.o: %.c $(BUILD)/settings
	@mkdir -p $(@D)
	$(MPICC) $(HPCC_WORKER_CFLAGS) -c $< -o $@
$(BUILD)/sanitized/mpi/%.o: %.c $(BUILD)/settings
	@mkdir -p $(@D)
	$(MPICC) $(HPCC_WORKER_CFLAGS) $(SANITIZE) -c $< -o $@

hpcc_names = $(sort $(notdir $(patsubst %/,%,$(dir $(wildcard runtime/hpcc/*/$1*.c)))))
# Name, back end, the prefix of its own files.
hpcc_sources = $(sort $(HPCC_COMMON) $($1_$2_EXTRA) $(wildcard runtime/hpcc/$1/$3*.c) $(filter-out \
  $(addprefix runtime/hpcc/$1/,cpu% opencl% fpga%),$(wildcard runtime/hpcc/$1/*.c)))

# Name, back end, sources, libraries.
define hpcc_program
PROGRAMS += $(BUILD)/lib/flopsmith/$1-$2
test-programs: $(BUILD)/tests/$1-$2
$(BUILD)/lib/flopsmith/$1-$2: $(call hpcc_objects,obj,$3)
	@mkdir -p $$(@D)
	$$(MPICC) $$(CFLAGS) $$(LDFLAGS) -fopenmp $$^ $4 $($1_$2_LIBS) -ldl -lm -o $$@
$(BUILD)/tests/$1-$2: $(call hpcc_objects,sanitized,$3)
	@mkdir -p $$(@D)
	$$(MPICC) $$(SANITIZE) $$(LDFLAGS) -fopenmp $$^ $4 $($1_$2_LIBS) -ldl -lm -o $$@
endef

$(foreach name,$(call hpcc_names,cpu),\
  $(eval $(call hpcc_program,$(name),c,$(call hpcc_sources,$(name),c,cpu))))

OPENCL_COMMON := $(filter-out %_main.c,$(wildcard runtime/opencl/*.c))
$(foreach name,$(if $(OPENCL_LIBS),$(call hpcc_names,opencl)),\
  $(eval $(call hpcc_program,$(name),opencl,\
    $(call hpcc_sources,$(name),opencl,opencl) $(OPENCL_COMMON),$(OPENCL_LIBS))))

FPGA_COMMON := $(OPENCL_COMMON) $(wildcard runtime/fpga/*.c)
$(foreach name,$(if $(OPENCL_LIBS),$(call hpcc_names,fpga)),\
  $(eval $(call hpcc_program,$(name),fpga,\
    $(call hpcc_sources,$(name),fpga,fpga) $(FPGA_COMMON),$(OPENCL_LIBS))))
