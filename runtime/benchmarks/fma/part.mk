# The replay must round exactly where it says.
$(call all_objects,runtime/benchmarks/fma/device.c): FILE_CFLAGS = -ffp-contract=off
