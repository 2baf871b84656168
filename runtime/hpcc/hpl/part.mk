# The built-in solver's parts that work on the host.
hpl_opencl_EXTRA := runtime/hpcc/gemm/opencl_product.c $(addprefix runtime/hpl/,arena.c entries.c \
  grid.c matrix.c panel.c pivot.c profile.c residual.c schedule.c solver.c substitute.c \
  swap_plan.c team.c)
hpl_opencl_LIBS := $(BLIS_LIBS)

hpl_fpga_EXTRA := runtime/hpl/grid.c
