gemm_c_EXTRA := $(addprefix runtime/worker/,gemm.c gemm_call.c gemm_reference.c gemm_verify.c \
  job.c timing.c) runtime/energy/energy.c
