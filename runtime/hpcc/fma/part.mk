# The replay must round exactly where it says.
$(BUILD)/obj/runtime/hpcc/fma/replay.o $(BUILD)/sanitized/runtime/hpcc/fma/replay.o: \
  PART_CFLAGS = -ffp-contract=off
