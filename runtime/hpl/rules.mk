# The solver without its kernel. The tuner links xhpl from this and a generated update.o.

SOLVER_SOURCES := $(filter-out %_lua.c,$(wildcard runtime/hpl/*.c runtime/lu/*.c))
XHPL_SOURCES = $(SOLVER_SOURCES) runtime/host/nearest_memory.c runtime/common/energy.c \
  runtime/common/free_memory.c $(HPL_DAT_SOURCES)
XHPL_LIBRARY := $(BUILD)/lib/flopsmith/libxhpl.a
XHPL_SANITIZED := $(BUILD)/tests/libxhpl.a

PROGRAMS += $(XHPL_LIBRARY)

# The executable links workspace.c too, and must not depend on MPI.
SOLVER_OBJECTS := $(call all_objects,$(filter-out %/workspace.c,$(SOLVER_SOURCES)))
$(SOLVER_OBJECTS): COMPILER = $(MPICC)
$(SOLVER_OBJECTS): PART_CFLAGS = -fopenmp $(HWLOC_CFLAGS)

$(XHPL_LIBRARY): $$(call objects,obj,$$(XHPL_SOURCES))
$(XHPL_SANITIZED): $$(call objects,sanitized,$$(XHPL_SOURCES))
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

$(BUILD)/tests/hpl_entries_test: $(BUILD)/sanitized/runtime/lu/entries.o
$(BUILD)/tests/hpl_schedule_test: $(BUILD)/sanitized/runtime/lu/schedule.o
