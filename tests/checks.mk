# Tests, lint, sanitizers, fuzzing and benchmarks. The Makefile includes this.
.PHONY: test run-tests soak sbc sanitize fuzz run-fuzzers bench lint format reformat
.PHONY: sanitize-address sanitize-thread

LIBRARIES := $(BUILD)/libserver.a $(BUILD)/libengine.a

# Tests. ONLY picks them by the start of their path: make test ONLY='engine/lang e2e'.
TESTS := $(patsubst %.c,$(BUILD)/%,$(filter %_test.c,$(call sources,tests)))
CHOSEN_TESTS = $(if $(ONLY),$(filter $(foreach p,$(ONLY),$(BUILD)/tests/$(p)%),$(TESTS)),$(TESTS))

$(BUILD)/tests/engine/%_test: $(BUILD)/tests/engine/%_test.o $(BUILD)/libsupport.a $(BUILD)/libengine.a
	$(call say,link) $(LINK) -lcmocka $(ENGINE_LIBS)

$(BUILD)/tests/%_test: $(BUILD)/tests/%_test.o $(BUILD)/libsupport.a $(LIBRARIES)
	$(call say,link) $(LINK) -lcmocka $(LIBS)

$(BUILD)/tests/e2e/access_test: LIBS += $(shell pkg-config --libs gnutls)

test:
	@$(INSTALL_PACKAGES) build run test
	@$(MAKE) $(PARALLEL) run-tests

run-tests: $(BUILD)/mcmcd $(CHOSEN_TESTS)
	@MCMCD_BINARY=$(BUILD)/mcmcd tests/run $(JOBS) $(CHOSEN_TESTS)

soak:
	@MCMCD_SOAK_KILLS=200 TEST_TIMEOUT=7200 $(MAKE) test ONLY=e2e/kill

# The dashboard: its format, lint and types, then tests in Chromium. Only this goal needs Node.
NPM = npm --prefix tests/browser --no-audit --no-fund --silent

tests/browser/node_modules/.package-lock.json: tests/browser/package-lock.json
	$(NPM) ci --ignore-scripts

.PHONY: browser
browser:
	@$(INSTALL_PACKAGES) build run web $(if $(shell command -v npm),,node)
	@$(MAKE) $(PARALLEL) $(SILENT) $(BUILD)/mcmcd tests/browser/node_modules/.package-lock.json
	@$(NPM) run lint
	@MCMCD_BINARY=$(abspath $(BUILD))/mcmcd $(NPM) test

# Simulation-based calibration of the default sampler.
SBC_DATASETS ?= 2000

$(BUILD)/tests/sbc/sbc: $(BUILD)/tests/sbc/sbc.o $(BUILD)/libengine.a
	$(call say,link) $(LINK) $(ENGINE_LIBS)

sbc:
	@$(INSTALL_PACKAGES) build
	@$(MAKE) $(PARALLEL) $(BUILD)/tests/sbc/sbc
	@$(BUILD)/tests/sbc/sbc $(SBC_DATASETS) tests/sbc/*.stan

# Sanitizers. Each has a build folder of its own. Their instrumentation sets off false warnings.
ADDRESS_FLAGS := -O1 -g1 -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all

sanitize:
	@$(MAKE) sanitize-address; status=$$?; $(MAKE) sanitize-thread && exit $$status

sanitize-address:
	@$(MAKE) test WERROR= BUILD=$(BUILD)/address CFLAGS='$(ADDRESS_FLAGS)'

sanitize-thread:
	@$(MAKE) test WERROR= BUILD=$(BUILD)/thread CFLAGS='-O1 -g1 -fsanitize=thread' ONLY='server e2e'

# Fuzzing. NAME_fuzz.c starts from the files in NAME_seeds/ and the words in NAME.dict, where those
# exist. What it learns stays in the build folder, and so does any input that fails.
FUZZ_SECONDS ?= 600
FUZZERS ?= $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c))

fuzz:
	@$(INSTALL_PACKAGES) build test fuzz
	@$(MAKE) $(PARALLEL) run-fuzzers BUILD=$(BUILD)/fuzz CC=clang \
	    CFLAGS='$(ADDRESS_FLAGS) -fsanitize=fuzzer-no-link -Wno-pass-failed'

run-fuzzers: $(FUZZERS:%=fuzz-%)

fuzz-%: $(BUILD)/tests/fuzz/%_fuzz
	@mkdir -p $<.corpus && echo 'Fuzzing $* for $(FUZZ_SECONDS) s; the log is $<.log'
	@$< -max_total_time=$(FUZZ_SECONDS) -timeout=30 -artifact_prefix=$<- \
	    $(addprefix -dict=,$(wildcard tests/fuzz/$*.dict)) $<.corpus $(wildcard tests/fuzz/$*_seeds) \
	    > $<.log 2>&1 || { tail -n 60 $<.log; exit 1; }
	@echo "$*: no finding. $$(tail -n 1 $<.log)"

$(BUILD)/tests/fuzz/%_fuzz: $(BUILD)/tests/fuzz/%_fuzz.o $(BUILD)/libsupport.a $(LIBRARIES)
	$(call say,link) $(LINK) -fsanitize=fuzzer -lcmocka $(LIBS)

# Benchmarks: make bench BENCH='gradient --budget 60'. docs/benchmarks.md has the rest.
PYTHON ?= /usr/bin/python3
DRIVERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/bench/*.c))

$(DRIVERS): %: %.o $(LIBRARIES)
	$(call say,link) $(LINK) $(LIBS)

bench:
	@$(INSTALL_PACKAGES) build bench
	@$(MAKE) $(PARALLEL) $(SILENT) $(BUILD)/mcmcd $(DRIVERS)
	@$(PYTHON) tests/bench/bench.py --build $(BUILD) $(BENCH)

# Lint. A file is given to clang-tidy again only when it, or something it includes, has changed.
FORMATTED = $(shell find engine server tests -name '*.[ch]' -o -name '*.cpp')
SCRIPTS := .ci/run docker/debian/postinst docker/debian/prerm docker/entrypoint docker/install-packages docs/examples/demo.sh tests/run
TIDIED := $(patsubst %.c,$(BUILD)/tidy/%.ok,$(call sources,engine server tests))

# Debian 12 has no ruff. Releases of clang-format disagree, so one is named, which Debian 13 lacks.
# Either comes from conda-forge if it is not on the PATH.
tool = $(or $(shell command -v $(1)),$(BUILD)/tools/$(1))
RUFF := $(call tool,ruff)
CLANG_FORMAT := $(call tool,clang-format-14)

$(BUILD)/tools/%:
	@command -v micromamba > /dev/null || { echo 'Install $*, or micromamba to fetch it.'; exit 1; }
	micromamba create --quiet --yes --prefix $(abspath $@).env --channel conda-forge $*
	@ln -sf $*.env/bin/$* $@

LINTERS := lint-format lint-includes lint-ruff lint-mypy lint-shell tidy
.PHONY: $(LINTERS)

lint:
	@$(INSTALL_PACKAGES) build test lint
	@$(MAKE) $(PARALLEL) --keep-going --output-sync $(LINTERS) WERROR=

lint-format: $(CLANG_FORMAT)
	$(call say,check,the format) $(CLANG_FORMAT) --dry-run --Werror $(FORMATTED)

lint-includes:
	$(PYTHON) tests/check_includes.py

lint-ruff: $(RUFF)
	$(RUFF) format --check --quiet tests
	$(RUFF) check --quiet tests

lint-mypy:
	$(PYTHON) -m mypy tests

lint-shell:
	shellcheck $(SCRIPTS)

tidy: $(TIDIED)

$(BUILD)/tidy/%.ok: %.c .clang-tidy
	@mkdir -p $(@D) && $(CC) $(LANGUAGE) -MM -MP -MT $@ -MF $(@:.ok=.d) $<
	$(call say,tidy,$<) clang-tidy --quiet $< -- $(LANGUAGE) -DSIMD_VARIANT=baseline > $(@:.ok=.log) 2>&1 \
	    || { grep -F 'error:' $(@:.ok=.log); echo 'See $(@:.ok=.log)'; exit 1; }
	@touch $@

format:
	@$(INSTALL_PACKAGES) lint
	@$(MAKE) reformat

reformat: $(CLANG_FORMAT) $(RUFF)
	@$(CLANG_FORMAT) -i $(FORMATTED)
	@$(RUFF) format --quiet tests

-include $(wildcard $(TIDIED:.ok=.d))
