# The small programs with which the tuner tries a launcher, and asks which BLIS it was built with.
MPI_SIZE := $(BUILD)/lib/flopsmith/mpi_size
BLIS_INFO := $(BUILD)/lib/flopsmith/blis-info
PROGRAMS += $(MPI_SIZE) $(BLIS_INFO)

$(BUILD)/obj/runtime/probes/mpi_size.o: COMPILER = $(MPICC)
$(MPI_SIZE): $(BUILD)/obj/runtime/probes/mpi_size.o
	@mkdir -p $(@D)
	$(MPICC) $(CFLAGS) $(LDFLAGS) $^ -o $@

$(BUILD)/obj/runtime/probes/blis_info.o: PART_CFLAGS = \
  $(BLIS_CFLAGS) -Wno-unused-function -Wno-unused-parameter
$(BLIS_INFO): $(BUILD)/obj/runtime/probes/blis_info.o
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(BLIS_LIBS) -ldl -lm -o $@
