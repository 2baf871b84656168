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

# Most specs wait for a tune's budget or keep one core busy, so several files run at a time, the
# long ones first. Those tagged #alone have a deadline that a crowd would miss, and come later.
SPEC_JOBS ?= 3
LONG_SPECS := $(patsubst %,tests/e2e/%_spec.lua,\
  external_hpl solver tune_faults tune screen docs install)
OTHER_SPECS := $(filter-out $(LONG_SPECS),$(wildcard tests/e2e/*_spec.lua))
E2E_SPECS := $(or $(SPEC),$(LONG_SPECS) $(OTHER_SPECS))
ALONE_TAG := \#alone
ALONE_SPECS = $(shell grep -l '$(ALONE_TAG)' $(E2E_SPECS))

# Any trial may miss its deadline in a crowd, so an end-to-end file that fails in one is judged by a
# second run, alone. That could hide a rare fault, so the output ends with the first failure.
CROWDED_SPECS := $(if $(and $(filter-out 1,$(SPEC_JOBS)),$(word 2,$(E2E_SPECS))),$(E2E_SPECS))
FIRST_FAILURES := $(BUILD)/tests/first-failures
logs_of = $(addprefix $(FIRST_FAILURES)/,$(subst /,-,$(1:.lua=.log)))
FAILED_SPECS = $(strip $(foreach spec,$(CROWDED_SPECS),\
  $(if $(wildcard $(call logs_of,$(spec))),$(spec))))

check-e2e: all test-programs
	@rm -rf $(FIRST_FAILURES) && mkdir $(FIRST_FAILURES)
	@$(MAKE) -j$(SPEC_JOBS) -k --output-sync $(addprefix spec/,$(E2E_SPECS) $(MORE_SPECS))
	$(if $(ALONE_SPECS),$(BUSTED) --tags=alone $(ALONE_SPECS))
	@$(MAKE) second-runs

spec/%: FORCE
	@echo $*; log=$(call logs_of,$*); \
	  if OMPI_MCA_mpi_yield_when_idle=1 $(BUSTED) --exclude-tags=alone $* >$$log 2>&1; \
	  then cat $$log && rm $$log; else cat $$log && [ -n "$(filter $*,$(CROWDED_SPECS))" ]; fi

second-runs: FORCE
	@[ -z "$(FAILED_SPECS)" ] || { echo "Again, alone: $(FAILED_SPECS)" && \
	  $(BUSTED) --exclude-tags=alone $(FAILED_SPECS) && \
	  echo "The first runs gave:" && cat $(call logs_of,$(FAILED_SPECS)) && \
	  echo "*** WARNING: passed only in a second run, and may have a rare fault: $(FAILED_SPECS)"; }
