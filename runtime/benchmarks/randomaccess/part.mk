$(BUILD)/tests/randomaccess_sequence_test: $(BUILD)/sanitized/runtime/benchmarks/randomaccess/sequence.o
