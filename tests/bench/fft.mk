FFT_PEER := $(BUILD)/tests/fft_fftw

$(BUILD)/obj/tests/bench/fft_fftw.o: COMPILER = $(MPICC)
$(FFT_PEER): $(call hpcc_objects,obj,tests/bench/fft_fftw.c $(HPCC_COMMON) \
  runtime/hpcc/fft/signal.c runtime/hpcc/fft/inverse.c)
	@mkdir -p $(@D)
	$(MPICC) $(CFLAGS) $(LDFLAGS) -fopenmp $^ -lfftw3_mpi -lfftw3_omp -lfftw3 -ldl -lm -o $@

run-bench: $(FFT_PEER)
