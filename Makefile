# The goals that people type install missing Debian packages first, then work in parallel.
# Naming a file instead, as in `make build/mcmcd`, installs nothing.
BUILD ?= build
CFLAGS ?= -O2 -g
JOBS ?= $(shell nproc)
PACKAGES := libmicrohttpd libcjson sqlite3 libpq openblas nettle libutf8proc

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wvla $(WERROR)
INCLUDES = -D_GNU_SOURCE -Iengine -Iserver -Itests \
           $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES)))
LANGUAGE = -std=c11 -pthread -fno-math-errno -fopenmp-simd $(WARNINGS) $(INCLUDES)
COMPILE = $(CC) $(LANGUAGE) $(CFLAGS) -MMD -MP
LINK = $(CC) -pthread $(CFLAGS) $(LDFLAGS) -o $@ $^
ENGINE_LIBS = $(shell pkg-config --libs openblas) -llapacke -llbfgs -lm
LIBS = $(shell pkg-config --libs $(PACKAGES)) -lcsv $(ENGINE_LIBS)

# A .simd.c file is compiled once for each instruction set; base/cpu.h picks one at run time.
SIMD_VARIANTS := baseline $(if $(filter x86_64%,$(shell $(CC) -dumpmachine 2>/dev/null)),avx2 avx512)
SIMD_FLAGS_avx2 := -mavx2 -mfma
SIMD_FLAGS_avx512 := -mavx512f -mavx512dq -mavx512vl -mfma

sources = $(sort $(shell find $(1) -name '*.c' 2>/dev/null))
objects = $(patsubst %.c,$(BUILD)/%.o,$(filter-out %.simd.c,$(1))) \
          $(foreach v,$(SIMD_VARIANTS),$(patsubst %.simd.c,$(BUILD)/%.$(v).o,$(filter %.simd.c,$(1))))

ENGINE := $(call objects,$(call sources,engine))
SERVER := $(call objects,$(filter-out server/main.c,$(call sources,server)))
SUPPORT := $(call objects,$(call sources,tests/support))
ASSETS := $(shell find schema engine server docs/examples -type f ! -name '*.[ch]' 2>/dev/null)

# V=1 shows whole commands.
say = $(if $(V),,@echo '  $(1) $(or $(2),$(patsubst $(BUILD)/%,%,$@))';)
SILENT = $(if $(V),,--silent)
INSTALL_PACKAGES := docker/install-packages
MAKEFLAGS += --no-print-directory
PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))

.PHONY: all run clean
.SECONDARY:
.DELETE_ON_ERROR:

all:
	@$(INSTALL_PACKAGES) build
	@$(MAKE) $(PARALLEL) $(SILENT) $(BUILD)/mcmcd

run:
	@$(INSTALL_PACKAGES) build run
	@$(MAKE) $(PARALLEL) $(SILENT) $(BUILD)/mcmcd
	@docs/examples/demo.sh $(BUILD)/mcmcd docs/examples/eight_schools.json

clean:
	rm -rf $(BUILD)

$(BUILD)/mcmcd: $(BUILD)/server/main.o $(BUILD)/libserver.a $(BUILD)/libengine.a
	$(call say,link) $(LINK) $(LIBS)

$(BUILD)/libengine.a: $(ENGINE)
$(BUILD)/libserver.a: $(SERVER)
$(BUILD)/libsupport.a: $(SUPPORT)
$(BUILD)/%.a:
	@mkdir -p $(@D) && rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(call say,compile) $(COMPILE) -c -o $@ $<

define simd_rule
$$(BUILD)/%.$(1).o: %.simd.c
	@mkdir -p $$(@D)
	$$(call say,compile) $$(COMPILE) -ffp-contract=fast $$(SIMD_FLAGS_$(1)) -DSIMD_VARIANT=$(1) -c -o $$@ $$<
endef
$(foreach v,$(SIMD_VARIANTS),$(eval $(call simd_rule,$(v))))

$(filter %embedded.o,$(ENGINE) $(SERVER)): $(ASSETS)

include tests/checks.mk docker/install.mk

-include $(wildcard $(patsubst %.o,%.d,$(call objects,$(call sources,engine server tests))))
