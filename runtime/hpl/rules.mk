# The solver without its kernel. The tuner links xhpl from this and a generated update.o.

XHPL_SOURCES = $(wildcard runtime/hpl/*.c) runtime/host/nearest_memory.c runtime/energy/energy.c \
  runtime/common/free_memory.c $(HPL_DAT_SOURCES)
XHPL_LIBRARY := $(BUILD)/lib/flopsmith/libxhpl.a
XHPL_SANITIZED := $(BUILD)/tests/libxhpl.a

PROGRAMS += $(XHPL_LIBRARY)

$(BUILD)/obj/runtime/hpl/%.o $(BUILD)/sanitized/runtime/hpl/%.o: COMPILER = $(MPICC)
$(BUILD)/obj/runtime/hpl/%.o $(BUILD)/sanitized/runtime/hpl/%.o: PART_CFLAGS = \
  -fopenmp $(HWLOC_CFLAGS)

xhpl_objects = $(patsubst %.c,$(BUILD)/$1/%.o,$(XHPL_SOURCES))
$(XHPL_LIBRARY): $$(call xhpl_objects,obj)
$(XHPL_SANITIZED): $$(call xhpl_objects,sanitized)
$(XHPL_LIBRARY) $(XHPL_SANITIZED):
	@mkdir -p $(@D)
	@rm -f $@
	$(AR) rcs $@ $^

test-programs: $(XHPL_SANITIZED)

# What the tuner passes, one word a line, when it links the solver's archive into an xhpl.
PROGRAMS += $(BUILD)/lib/flopsmith/xhpl.flags
$(BUILD)/lib/flopsmith/xhpl.flags: $(BUILD)/settings
	@mkdir -p $(@D)
	@printf '%s\n' $(LDFLAGS) $(HWLOC_LIBS) >$@

$(BUILD)/tests/hpl_entries_test: $(BUILD)/sanitized/runtime/hpl/entries.o
$(BUILD)/tests/hpl_schedule_test: $(BUILD)/sanitized/runtime/hpl/schedule.o
