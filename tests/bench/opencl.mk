# CLBlast's GEMM. This file is read after runtime/opencl/rules.mk.
CLBLAST_LIBS := $(if $(OPENCL_LIBS),$(call package,--libs clblast))
CLBLAST_GEMM := $(BUILD)/tests/clblast-gemm

$(BUILD)/obj/tests/bench/opencl_clblast.o: PART_CFLAGS = -fopenmp $(OPENCL_CFLAGS)
$(CLBLAST_GEMM): $(patsubst %.c,$(BUILD)/obj/%.o,tests/bench/opencl_clblast.c \
  $(OPENCL_DEVICE_SOURCES) runtime/common/error.c runtime/worker/protocol.c runtime/worker/values.c)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -fopenmp $^ $(CLBLAST_LIBS) $(OPENCL_LIBS) -ldl -lm -o $@

run-bench: $(if $(CLBLAST_LIBS),$(CLBLAST_GEMM))
