$(BUILD)/tests/randomaccess_sequence_test: $(BUILD)/sanitized/runtime/hpcc/randomaccess/sequence.o
