BUILD ?= build
CUDA_HOME ?= /usr/local/cuda
CFLAGS ?= -O2 -g
ALL_CFLAGS = -std=c11 -D_GNU_SOURCE -Wall -Wextra -fPIC -fvisibility=hidden -pthread -MMD -MP \
	-I. -isystem $(CUDA_HOME)/include $(CFLAGS)
LIBS = -llmdb -lyaml -ljansson -ldl -lm -pthread

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
LIBRARY_OBJECTS = $(call objects,$(wildcard base/*.c cache/*.c runtime/*/*.c)) $(BUILD)/obj/shipped_files.o
TUNER_OBJECTS = $(call objects,$(wildcard tuner/*/*.c)) $(BUILD)/obj/tuner_files.o

all: $(BUILD)/segtune $(BUILD)/libsegops.so

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -c $< -o $@

$(BUILD)/obj/shipped_files.o: $(wildcard spaces/* kernels/*.* kernels/*/*)
$(BUILD)/obj/tuner_files.o: $(wildcard tuner/*/*.cu tuner/*/*.cuh tuner/*/*.css tuner/*/*.js)
$(BUILD)/obj/%_files.o: scripts/embed.sh
	@mkdir -p $(@D)
	sh scripts/embed.sh $*_files $(sort $(filter-out scripts/%,$^)) | $(CC) $(ALL_CFLAGS) -MF /dev/null -xc -c - -o $@

# Everything but main(), for segtune and for tests of internals.
$(BUILD)/internal.a: $(LIBRARY_OBJECTS) $(TUNER_OBJECTS)
	rm -f $@ && $(AR) rcsT $@ $^

$(BUILD)/segtune: $(BUILD)/obj/tuner/main.o $(BUILD)/internal.a
	$(CC) $(CFLAGS) $^ $(LIBS) $(LDFLAGS) -o $@

$(BUILD)/libsegops.so: $(LIBRARY_OBJECTS)
	$(CC) $(CFLAGS) -shared $^ $(LIBS) $(LDFLAGS) -o $@

$(BUILD)/tests/%: $(BUILD)/obj/tests/%.o $(call objects,$(wildcard tests/support/*.c)) $(BUILD)/internal.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $^ $(LIBS) -lcmocka $(LDFLAGS) -o $@

-include $(wildcard mk/*.mk)
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
.SECONDARY:
