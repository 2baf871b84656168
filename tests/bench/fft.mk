FFT_PEER := $(BUILD)/tests/fft_fftw

$(BUILD)/obj/tests/bench/fft_fftw.o: COMPILER = $(MPICC)
$(FFT_PEER): $(call mpi_objects,obj,tests/bench/fft_fftw.c $(WORLD_SOURCES) \
  runtime/benchmarks/fft/signal.c)
	@mkdir -p $(@D)
	$(MPICC) $(CFLAGS) $(LDFLAGS) -fopenmp $^ -lfftw3_mpi -lfftw3_omp -lfftw3 -ldl -lm -o $@

run-bench: $(FFT_PEER)
