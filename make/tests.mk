# Builds and runs the tests. Each tests/c/NAME_test.c is a program. A part's rules.mk adds the
# sanitized objects that it needs as prerequisites, and may set TEST_LIBS for it.

LUA ?= lua5.4

C_TEST_SOURCES := $(wildcard tests/c/*_test.c)
C_TESTS := $(patsubst tests/c/%.c,$(BUILD)/tests/%,$(C_TEST_SOURCES))

$(C_TESTS): $(BUILD)/tests/%: $(BUILD)/sanitized/tests/c/%.o
	@mkdir -p $(@D)
	$(COMPILER) $(SANITIZE) $(LDFLAGS) $^ $(TEST_LIBS) -lcmocka -lm -o $@

.PHONY: test-programs check check-c check-unit check-e2e
test-programs: $(C_TESTS) $(BUILD)/tests/host.so

# Lua unloads this as it exits, while the watchdog's timer may still call into it.
$(BUILD)/tests/host.so: private override LDFLAGS += -Wl,-z,nodelete

# Several files run at a time, so the long ones start first.
SPEC_JOBS ?= 3
LONG_SPECS := $(wildcard $(patsubst %,tests/e2e/%_spec.lua,\
  screen docs external_hpl install fpga_links opencl_kernels cluster tune_faults kernels solver))
SPECS := $(LONG_SPECS) \
  $(filter-out $(LONG_SPECS),$(sort $(shell find tests -name '*_spec.lua')))

# A spec is heavy if its name, or that of a block around it, has the tag #heavy. All others, and the
# C tests, are for every day.
tests_all := $(SPECS) $(C_TEST_SOURCES)
tests_everyday := $(tests_all)
tests_heavy := $(SPECS)
tags_everyday := --exclude-tags=heavy
tags_heavy := --tags=heavy
SUITE ?= all

# Each file leaves a log in the Test Anything Protocol, which ends with its exit status.
LOGS := $(BUILD)/tests/logs
TALLY = $(LUA) tests/support/tally.lua $(if $(STRICT),--strict)
run_tests = rm -rf $(LOGS) && mkdir $(LOGS) && \
  $(MAKE) -j$(SPEC_JOBS) --output-sync $(addprefix run/,$(or $(SPEC),$1)) && \
  $(TALLY) total $(LOGS)/*
logged = log=$(LOGS)/$(subst /,-,$(@:run/%=%)).tap; start=$$(date +%s); $1 >$$log 2>&1; \
  printf '\nexit %d after %d s\n' $$? $$(($$(date +%s) - start)) >>$$log; \
  $(TALLY) $(@:run/%=%) $$log

check: all test-programs
	@+$(call run_tests,$(tests_$(SUITE)))

check-c: $(C_TESTS)
	@+$(call run_tests,$(C_TEST_SOURCES))

check-unit: $(BUILD)/tests/host.so share
	@+$(call run_tests,$(filter tests/unit/%,$(SPECS)))

check-e2e: all test-programs
	@+$(call run_tests,$(filter tests/e2e/%,$(SPECS)))

run/tests/c/%.c: FORCE
	@$(call logged,CMOCKA_MESSAGE_OUTPUT=TAP $(BUILD)/tests/$*)

# Ranks that wait must leave the cores to the other files.
run/%.lua: FORCE
	@$(call logged,FLOPSMITH_BUILD=$(BUILD) OMPI_MCA_mpi_yield_when_idle=1 \
	  $(LUA) "$$(command -v busted)" --output=tests/support/tap.lua $(tags_$(SUITE)) $*.lua)
