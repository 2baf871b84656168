# The process that verifies and times a kernel, and the one that says which BLIS it uses.
WORKER := $(BUILD)/lib/flopsmith/worker
BLIS_INFO := $(BUILD)/lib/flopsmith/blis-info
WORKER_SOURCES := $(filter-out %/blis_info.c,$(wildcard runtime/worker/*.c)) \
  runtime/common/error.c runtime/energy/energy.c
PROGRAMS += $(WORKER) $(BLIS_INFO)

# The FMA reference must round exactly where it says.
$(BUILD)/obj/runtime/worker/%.o $(BUILD)/sanitized/runtime/worker/%.o: \
  PART_CFLAGS = -fopenmp -ffp-contract=off
$(BUILD)/obj/runtime/worker/blis_info.o: PART_CFLAGS = \
  $(BLIS_CFLAGS) -Wno-unused-function -Wno-unused-parameter

$(WORKER): $(WORKER_SOURCES:%.c=$(BUILD)/obj/%.o)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -fopenmp $^ -ldl -lm -o $@

$(BLIS_INFO): $(BUILD)/obj/runtime/worker/blis_info.o
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(BLIS_LIBS) -ldl -lm -o $@

test-programs: $(BUILD)/tests/worker
$(BUILD)/tests/worker: $(WORKER_SOURCES:%.c=$(BUILD)/sanitized/%.o)
	@mkdir -p $(@D)
	$(CC) $(SANITIZE) $(LDFLAGS) -fopenmp $^ -ldl -lm -o $@
