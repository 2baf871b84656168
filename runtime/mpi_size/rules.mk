# The program with which the tuner tries a launcher.

PROGRAMS += $(BUILD)/lib/flopsmith/mpi_size

$(BUILD)/obj/runtime/mpi_size/%.o: COMPILER = $(MPICC)

$(BUILD)/lib/flopsmith/mpi_size: $(BUILD)/obj/runtime/mpi_size/main.o
	@mkdir -p $(@D)
	$(MPICC) $(CFLAGS) $(LDFLAGS) $^ -o $@
