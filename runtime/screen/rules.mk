# For `screen`. Linked ahead of the solver's archive, this has each node solve a problem of its own.

NODE_SOLVER := $(BUILD)/lib/flopsmith/libxhpl-node.a
PROGRAMS += $(NODE_SOLVER)

$(BUILD)/obj/runtime/screen/%.o: COMPILER = $(MPICC)

$(BUILD)/obj/node/%.o: %.c $(BUILD)/settings
	@mkdir -p $(@D)
	$(MPICC) $(PROJECT_CFLAGS) -fopenmp $(HWLOC_CFLAGS) -DWORLD_IS_NODE \
	  -include runtime/screen/node_world.h -c $< -o $@

# Only the sources that name the world differ.
NODE_SOLVER_SOURCES := $(shell grep -l MPI_COMM_WORLD $(SOLVER_SOURCES))
$(NODE_SOLVER): $(BUILD)/obj/runtime/screen/node_world.o \
  $(NODE_SOLVER_SOURCES:%.c=$(BUILD)/obj/node/%.o)
	@mkdir -p $(@D)
	@rm -f $@
	$(AR) rcs $@ $^

# Ping-pong between pairs of nodes.
LINKS := $(BUILD)/lib/flopsmith/links-c
PROGRAMS += $(LINKS)
$(LINKS): $(addprefix $(BUILD)/obj/runtime/,screen/links.o benchmarks/beff/payload.o \
  worker/protocol.o common/error.o)
	@mkdir -p $(@D)
	$(MPICC) $(CFLAGS) $(LDFLAGS) $^ -ldl -o $@
