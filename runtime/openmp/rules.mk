# What keeps GNU's OpenMP runtime out of a process that has LLVM's; see generator/openmp.lua.
GOMP_VERSIONS := $(BUILD)/lib/flopsmith/gomp.map
GOMP_STAND_IN := $(BUILD)/lib/flopsmith/libgomp-stand-in.so
PROGRAMS += $(GOMP_VERSIONS) $(GOMP_STAND_IN)

$(GOMP_VERSIONS): runtime/openmp/gomp.map
	@mkdir -p $(@D)
	cp $< $@

$(GOMP_STAND_IN): $(GOMP_VERSIONS) $(BUILD)/settings
	$(CC) -shared -nostdlib -Wl,-soname,libgomp.so.1,--version-script=$< -x c /dev/null -o $@
