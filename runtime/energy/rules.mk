# The meter is linked into the worker and the solver.
$(BUILD)/tests/energy_test: $(BUILD)/sanitized/runtime/energy/energy.o
