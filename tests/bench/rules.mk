# make bench BENCH="gemm hpl" runs only those parts; each run keeps its tunes in BENCH_OUT.
DUEL := $(BUILD)/tests/duel
BENCH_OUT ?= $(BUILD)/bench

$(BUILD)/obj/tests/bench/duel.o: PART_CFLAGS = -fopenmp
$(DUEL): $(addprefix $(BUILD)/obj/,tests/bench/duel.o runtime/common/error.o \
  runtime/benchmarks/gemm/worker_call.o runtime/worker/values.o)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -fopenmp $^ -ldl -lm -o $@

include $(filter-out %/rules.mk,$(wildcard tests/bench/*.mk))

.PHONY: run-bench
run-bench: all $(DUEL) $(BUILD)/tests/host.so
	FLOPSMITH_BUILD=$(BUILD) $(LUA) tests/bench/main.lua $(BENCH_OUT) $(BENCH)
