BUILD ?= build
CFLAGS ?= -O2 -g
PACKAGES := libmicrohttpd libcjson sqlite3 openblas

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wvla
INCLUDES = -D_GNU_SOURCE -Iengine -Iserver -Itests \
           $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES)))
COMPILE = $(CC) -std=c11 -pthread -fno-math-errno -fopenmp-simd $(WARNINGS) $(INCLUDES) $(CFLAGS) -MMD -MP
ENGINE_LIBS = $(shell pkg-config --libs openblas) -llapacke -llbfgs -lm
LIBS = $(shell pkg-config --libs $(PACKAGES)) $(ENGINE_LIBS)

# A .simd.c file is compiled once for each instruction set; base/cpu.h picks one at run time.
SIMD_VARIANTS := baseline $(if $(filter x86_64%,$(shell $(CC) -dumpmachine)),avx2 avx512)
SIMD_FLAGS_avx2 := -mavx2 -mfma
SIMD_FLAGS_avx512 := -mavx512f -mavx512dq -mavx512vl -mfma

sources = $(sort $(shell find $(1) -name '*.c' 2>/dev/null))
objects = $(patsubst %.c,$(BUILD)/%.o,$(filter-out %.simd.c,$(1))) \
          $(foreach v,$(SIMD_VARIANTS),$(patsubst %.simd.c,$(BUILD)/%.$(v).o,$(filter %.simd.c,$(1))))

ENGINE := $(call objects,$(call sources,engine))
SERVER := $(call objects,$(filter-out server/main.c,$(call sources,server)))
SUPPORT := $(call objects,$(call sources,tests/support))
TESTS := $(patsubst %.c,$(BUILD)/%,$(filter %_test.c,$(call sources,tests)))
ASSETS := $(shell find schema engine server -type f ! -name '*.[ch]' 2>/dev/null)

.PHONY: all test clean
.SECONDARY:
all: $(BUILD)/mcmcd

$(BUILD)/mcmcd: $(BUILD)/server/main.o $(BUILD)/libserver.a $(BUILD)/libengine.a
	$(CC) -pthread $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/libengine.a: $(ENGINE)
$(BUILD)/libserver.a: $(SERVER)
$(BUILD)/libsupport.a: $(SUPPORT)
$(BUILD)/%.a:
	@mkdir -p $(@D) && rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

define simd_rule
$$(BUILD)/%.$(1).o: %.simd.c
	@mkdir -p $$(@D)
	$$(COMPILE) -ffp-contract=fast $$(SIMD_FLAGS_$(1)) -DSIMD_VARIANT=$(1) -c -o $$@ $$<
endef
$(foreach v,$(SIMD_VARIANTS),$(eval $(call simd_rule,$(v))))

$(filter %embedded.o,$(ENGINE) $(SERVER)): $(ASSETS)

$(BUILD)/tests/engine/%_test: $(BUILD)/tests/engine/%_test.o $(BUILD)/libsupport.a $(BUILD)/libengine.a
	$(CC) -pthread $(CFLAGS) $(LDFLAGS) -o $@ $^ -lcmocka $(ENGINE_LIBS)

$(BUILD)/tests/%_test: $(BUILD)/tests/%_test.o $(BUILD)/libsupport.a $(BUILD)/libserver.a $(BUILD)/libengine.a
	$(CC) -pthread $(CFLAGS) $(LDFLAGS) -o $@ $^ -lcmocka $(LIBS)

test: $(BUILD)/mcmcd $(TESTS)
	@status=0; for t in $(TESTS); do MCMCD_BINARY=$(BUILD)/mcmcd $$t || status=1; done; exit $$status

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
