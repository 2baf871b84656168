run-bench: $(BUILD)/tests/turns.so
$(BUILD)/tests/turns.so: $(BUILD)/obj/tests/bench/turns.o
	@mkdir -p $(@D)
	$(CC) -shared $(CFLAGS) $(LDFLAGS) $^ -o $@
