## make test          all tests; ONLY=text and EXCEPT=text choose by name, JOBS=n sets how many at once
##                    STRICT=1 fails on a skip that is not for want of a GPU
## make stress        the long tests
## make fuzz          each fuzz target for FUZZ_SECONDS (default 600); needs clang
#
# Other files add to TEST_TARGETS what the tests need built.

programs = $(patsubst %.c,$(BUILD)/%,$(wildcard $(1)))
containing = $(foreach name,$(2),$(if $(findstring $(1),$(name)),$(name)))
kept = $(if $(ONLY),$(foreach text,$(ONLY),$(call containing,$(text),$(1))),$(1))
chosen = $(filter-out $(foreach text,$(EXCEPT),$(call containing,$(text),$(1))),$(sort $(kept)))

# A name is a program, "emulated:" and a program, or "pytest". A sanitized library cannot be
# loaded by Python or linked by the tests of an installation.
TESTS := $(call programs,tests/*/test_*.c) $(if $(PYTEST_COMMAND),pytest)
TESTS += $(if $(DOUBLE_ENV),$(addprefix emulated:,$(call programs,tests/gpu/test_*.c)))
TESTS := $(call chosen,$(filter-out $(if $(SANITIZE),pytest %/test_install %/test_tutorial),$(TESTS)))
# The longest tests start first, so that no core waits for them at the end.
TESTS := $(filter pytest,$(TESTS)) $(filter emulated:%,$(TESTS)) $(filter-out pytest emulated:%,$(TESTS))
NEED_DOUBLE := $(if $(DOUBLE_ENV),,$(patsubst %.c,$(BUILD)/%, \
	$(shell grep -l 'use_double\|double/with\|tuner/tuning.h' tests/*/test_*.c tests/*/stress_*.c)))
runnable = $(foreach test,$(1),$(if $(filter $(test),$(NEED_DOUBLE)),no-double:)$(test))
STRESS_TESTS := $(call chosen,$(call programs,tests/stress/stress_*.c))
FUZZERS := $(call chosen,$(call programs,tests/fuzz/fuzz_*.c))
SUPPORT_OBJECTS := $(call objects,$(wildcard tests/support/*.c))
FUZZ_SECONDS ?= 600
FUZZ_CC ?= clang

$(DEPS)/cmocka-ready: $(DEPS)/ready
	@$(call get_libraries,cmocka)

$(call objects,$(wildcard tests/*/*.c)): | $(DEPS)/cmocka-ready
$(DOUBLE_OBJECTS): | $(DEPS)/ready

$(BUILD)/tests/%: $(BUILD)/obj/tests/%.o $(SUPPORT_OBJECTS) $(BUILD)/internal.a
	@mkdir -p $(@D)
	$(call say,link)
	$(CC) $(CFLAGS) $(if $(filter $@,$(FUZZERS)),-fsanitize=fuzzer) $(filter %.o,$^) \
		$(filter %.a,$^) $(COMMAND_LIBS) -lcmocka $(LDFLAGS) -o $@

run_tests = DOUBLE_ENV=$(call quoted,$(DOUBLE_ENV)) PYTEST_COMMAND=$(call quoted,$(PYTEST_COMMAND)) \
	sh scripts/run-tests.sh $(BUILD)/$@-logs $(1)

TEST_TARGETS += all $(DOUBLE_TARGETS) $(BUILD)/tests/capture/program
test: $(TEST_TARGETS) $(filter-out pytest,$(TESTS:emulated:%=%)) \
	$(if $(filter pytest,$(TESTS)),$(PYTEST_TARGETS))
	@$(call run_tests,$(or $(TEST_SECONDS),900) $(call runnable,$(TESTS)))

stress: $(TEST_TARGETS) $(STRESS_TESTS)
	@$(call run_tests,$(or $(TEST_SECONDS),3600) $(call runnable,$(STRESS_TESTS)))

fuzz:
	@$(MAKE) --no-print-directory run-fuzzers BUILD=$(BUILD)/fuzz CC='$(FUZZ_CC)' \
		SANITIZE=address,undefined,fuzzer-no-link CFLAGS='-O1 -g'

# New inputs and finds stay beside the program, so the seeds in the checkout do not change.
run-fuzzers: $(FUZZERS:=.run)
$(BUILD)/tests/fuzz/fuzz_%.run: $(BUILD)/tests/fuzz/fuzz_% FORCE
	@mkdir -p $<.corpus
	$< -max_total_time=$(FUZZ_SECONDS) -timeout=10 -verbosity=0 -print_final_stats=1 \
		-artifact_prefix=$<- $(addprefix -dict=,$(wildcard tests/fuzz/$*.dict)) \
		$<.corpus $(wildcard tests/fuzz/corpus/$* tests/fuzz/corpus/fuzz_$*)

.PHONY: test stress fuzz run-fuzzers
