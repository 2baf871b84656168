# The Lua modules and templates that the executable reads, copied to where it looks for them.

SHARE := $(BUILD)/share/flopsmith
SHARE_SOURCES := $(shell find $(wildcard search generator results support templates) \
  -type f ! -name '.*' ! -name '*~' ! -name '*[ \#]*')
SHARE_FILES := $(addprefix $(SHARE)/,$(SHARE_SOURCES))
STALE_SHARE_FILES := $(filter-out $(SHARE_FILES),$(shell find $(SHARE) -type f 2>/dev/null))

.PHONY: share
share: $(SHARE_FILES)
	$(if $(STALE_SHARE_FILES),rm -f $(STALE_SHARE_FILES))

$(SHARE_FILES): $(SHARE)/%: %
	@mkdir -p $(@D)
	@cp $< $@

# What the tuner passes, one word a line, when it links the solver's archive into an xhpl.
PROGRAMS += $(BUILD)/lib/flopsmith/xhpl.flags
$(BUILD)/lib/flopsmith/xhpl.flags: $(BUILD)/settings
	@mkdir -p $(@D)
	@printf '%s\n' $(LDFLAGS) $(HWLOC_LIBS) >$@
