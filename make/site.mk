# make SITE=NAME, or SITE=path of a profile. Only the executable can read a profile, so one is built
# first, which needs no MPI or BLAS (SITE_READER names one that exists). It writes the commands that
# load the site's modules, and after those the same goals are made again.

# On a Cray, cc links MPI and compiles for the compute nodes. The executable must do neither.
export PLAIN_CC ?= $(if $(shell command -v gcc),gcc,cc)
READER := $(BUILD)/site/bin/flopsmith
SITE_READER ?= $(READER)

.PHONY: all $(MAKECMDGOALS) at-site $(READER)
$(sort all $(MAKECMDGOALS)): at-site
	@:

at-site: $(SITE_READER)
	+@commands=$$($(SITE_READER) plan --site "$$SITE" --environment) && eval "$$commands" && \
	  $(MAKE) SITE_STAGE=loaded $(MAKECMDGOALS)

$(READER):
	@$(MAKE) SITE_STAGE=reader BUILD=$(BUILD)/site CC="$$PLAIN_CC" $@ share
