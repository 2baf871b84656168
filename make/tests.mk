# Each tests/c/NAME_test.c is a program. A part's rules.mk adds the sanitized objects that it needs
# as prerequisites, and may set TEST_LIBS for it.

LUA ?= lua5.4
BUSTED = FLOPSMITH_BUILD=$(BUILD) $(LUA) "$$(command -v busted)"

c_tests = $(patsubst tests/c/%.c,$(BUILD)/tests/%,$1)
C_TESTS := $(call c_tests,$(wildcard tests/c/*_test.c))
CHOSEN_C_TESTS := $(if $(SPEC),$(call c_tests,$(SPEC)),$(C_TESTS))

$(C_TESTS): $(BUILD)/tests/%: $(BUILD)/sanitized/tests/c/%.o
	@mkdir -p $(@D)
	$(COMPILER) $(SANITIZE) $(LDFLAGS) $^ $(TEST_LIBS) -lcmocka -lm -o $@

.PHONY: test-programs check-c check-unit check-e2e
test-programs: $(C_TESTS) $(BUILD)/tests/host.so

check-c: $(CHOSEN_C_TESTS)
	@status=0; for program in $^; do $$program || status=1; done; exit $$status

check-unit: $(BUILD)/tests/host.so share
	$(BUSTED) $(or $(SPEC),tests/unit)

# Most specs wait for a tune's budget or keep one core busy, so several files run at a time. Those
# tagged #alone have a deadline that a crowded machine would miss, and run afterwards. Any trial may
# meet such a deadline, so a file that fails in the crowd is judged by a second run, alone.
SPEC_JOBS ?= 3
LONG_SPECS := $(patsubst %,tests/e2e/%_spec.lua,external_hpl solver tune_faults tune screen)
E2E_SPECS := $(or $(SPEC),$(LONG_SPECS) $(filter-out $(LONG_SPECS),$(wildcard tests/e2e/*_spec.lua)))
ALONE_TAG := \#alone
ALONE_SPECS = $(shell grep -l '$(ALONE_TAG)' $(E2E_SPECS))
SECOND_RUNS := $(BUILD)/tests/second-runs.txt

check-e2e: $(BUILD)/tests/host.so all
	@rm -f $(SECOND_RUNS)
	@$(MAKE) -j$(SPEC_JOBS) --output-sync $(addprefix spec/,$(E2E_SPECS) $(MORE_SPECS))
	$(if $(ALONE_SPECS),$(BUSTED) --tags=alone $(ALONE_SPECS))
	@[ ! -f $(SECOND_RUNS) ] || { echo "Again, alone:" $$(cat $(SECOND_RUNS)); \
	  $(BUSTED) --exclude-tags=alone $$(cat $(SECOND_RUNS)); }

spec/%: FORCE
	@echo $*
	@OMPI_MCA_mpi_yield_when_idle=1 $(BUSTED) --exclude-tags=alone $* || echo $* >>$(SECOND_RUNS)
