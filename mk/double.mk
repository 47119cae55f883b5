# The test double of the driver, NVRTC, CUPTI and NVML: tests/double/README.md.

DOUBLE = $(BUILD)/double
DOUBLE_DEVICE_FILES := $(wildcard tests/double/device/*)
DOUBLE_SOURCES := $(wildcard tests/double/state.c tests/double/*/*.c) \
	$(addprefix base/,arena.c buffer.c error.c file.c hash.c) runtime/compile/cubin.c
DOUBLE_OBJECTS = $(patsubst %.c,$(DOUBLE)/obj/%.o,$(DOUBLE_SOURCES))
DOUBLE_LINKS = $(addprefix $(DOUBLE)/,libnvrtc.so libcupti.so libnvidia-ml.so.1)
# Its emulator runs on x86-64 only. Elsewhere, the tests that need it are skipped.
ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine)),)
DOUBLE_TARGETS = $(DOUBLE_LINKS) $(patsubst tests/double/%,$(DOUBLE)/%,$(DOUBLE_DEVICE_FILES))
DOUBLE_ENV = BUILD=$(abspath $(BUILD)) tests/double/with
endif

.PHONY: double
double: $(DOUBLE_TARGETS)

# Never under a sanitizer: its fibers switch stacks, and its lock is hidden from ThreadSanitizer.
DOUBLE_CFLAGS = $(filter-out -fsanitize% -fno-sanitize% --coverage,$(ALL_CFLAGS)) -O2 \
	-fcf-protection=none

$(DOUBLE)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(call say,compile,$< for the double)
	$(CC) $(DOUBLE_CFLAGS) $(DOUBLE_DEFINES) -c $< -o $@

# A kept host library is used only with the headers and the rewriting that it was built by.
DOUBLE_BUILDER = $(DOUBLE_DEVICE_FILES) $(addprefix tests/double/compiler/,rewrite.c host_library.c)
$(DOUBLE)/obj/tests/double/compiler/host_library.o: $(DOUBLE_BUILDER)
$(DOUBLE)/obj/tests/double/compiler/host_library.o: DOUBLE_DEFINES = \
	-DEMULATOR_CHECKSUM=$(firstword $(shell cat $(DOUBLE_BUILDER) | cksum))
$(DOUBLE)/obj/tests/double/compiler/nvrtc.o: DOUBLE_DEFINES = -DTOOLKIT='"$(CUDA_HOME)"'

$(DOUBLE)/libcuda.so.1: $(DOUBLE_OBJECTS)
	$(call say,link)
	$(CC) -shared $^ -Wl,-Bsymbolic,-z,defs,-z,nodelete -l:libstdc++.so.6 -ldl -pthread -o $@

$(DOUBLE_LINKS): $(DOUBLE)/libcuda.so.1
	ln -sf libcuda.so.1 $@

$(DOUBLE)/device/%: tests/double/device/%
	@mkdir -p $(@D)
	cp $< $@

-include $(wildcard $(DOUBLE_OBJECTS:.o=.d))

$(BUILD)/tests/runtime/test_memory: private override LDFLAGS += \
	-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=pthread_mutex_lock
$(BUILD)/tests/tuner/test_library: private override LDFLAGS += \
	-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc
