run-bench: $(BUILD)/tests/hpcc_skip.so
$(BUILD)/tests/hpcc_skip.so: $(BUILD)/obj/tests/bench/hpcc_skip.o
	@mkdir -p $(@D)
	$(CC) -shared $(CFLAGS) $(LDFLAGS) $^ -o $@
