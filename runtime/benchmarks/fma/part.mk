# The replay must round exactly where it says.
$(call all_objects,runtime/benchmarks/fma/replay.c): FILE_CFLAGS = -ffp-contract=off
