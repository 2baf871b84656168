# The Lua modules and templates that the executable reads, copied to where it looks for them.

SHARE := $(BUILD)/share/flopsmith
SHARE_SOURCES := $(shell find $(wildcard search generator results support templates) \
  -type f ! -name '.*' ! -name '*~' ! -name '*[ \#]*')
STALE_SHARE_FILES := $(filter-out $(addprefix $(SHARE)/,$(SHARE_SOURCES)),\
  $(shell find $(SHARE) -type f 2>/dev/null))

.PHONY: share
share:
	@mkdir -p $(SHARE)
	@cp --update --parents -t $(SHARE) $(SHARE_SOURCES)
	$(if $(STALE_SHARE_FILES),rm -f $(STALE_SHARE_FILES))
