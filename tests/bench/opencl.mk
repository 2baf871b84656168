# CLBlast's GEMM.
CLBLAST_LIBS := $(if $(OPENCL_LIBS),$(call package,--libs clblast))
CLBLAST_GEMM := $(BUILD)/tests/clblast-gemm

$(BUILD)/obj/tests/bench/opencl_clblast.o: PART_CFLAGS = -fopenmp $(OPENCL_CFLAGS)
$(CLBLAST_GEMM): $(patsubst %.c,$(BUILD)/obj/%.o,tests/bench/opencl_clblast.c \
  $(DEVICE_SOURCES) $(PROTOCOL_SOURCES))
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -fopenmp $^ $(CLBLAST_LIBS) $(OPENCL_LIBS) -ldl -lm -o $@

run-bench: $(if $(CLBLAST_LIBS),$(CLBLAST_GEMM))
