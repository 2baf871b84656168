# What differs in a build for a site. This comes after the rules of the parts that it changes.

ifeq ($(SITE_STAGE),loaded)
PLAIN_TARGETS := $(HOST_MAIN) $(HOST_OBJECTS) $(BUILD)/bin/flopsmith
$(PLAIN_TARGETS): private override CC = $(PLAIN_CC)
$(PLAIN_TARGETS): private override LDFLAGS = $(PLAIN_LDFLAGS)
endif

ifdef BLAS_FOR_BLIS
$(BUILD)/obj/runtime/probes/blis_info.o: runtime/site/info.c $(BUILD)/settings
	@mkdir -p $(@D)
	$(CC) $(filter-out -MMD -MP,$(PROJECT_CFLAGS)) -c $< -o $@
endif
