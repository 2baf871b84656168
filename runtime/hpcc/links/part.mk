links_c_EXTRA := runtime/hpcc/beff/payload.c
