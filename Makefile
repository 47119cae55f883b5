# `make help` lists the targets and settings; docs/install.md explains them.
# This file builds segtune, libsegops and libsegtune. Each file in mk/ adds one job.

comma := ,
BUILD ?= build$(if $(SANITIZE),-$(subst $(comma),-,$(SANITIZE)))
VERSION := $(shell sed -n 's/^.define SEGOPS_VERSION "\(.*\)"/\1/p' runtime/segops.h)
# Programs written against any release keep working, so this number stays.
ABI := 0
SONAME := libsegops.so.$(ABI)

ifndef CUDA_HOME
CUDA_HOME := $(firstword $(CUDA_PATH) $(wildcard /usr/local/cuda /opt/cuda) \
	$(patsubst %/bin/nvcc,%,$(realpath $(shell command -v nvcc))))
endif
CUDA_INCLUDES := $(filter-out /usr/include,$(wildcard $(CUDA_HOME)/include \
	$(CUDA_HOME)/targets/*/include $(CUDA_HOME)/extras/CUPTI/include))

# A recipe prints one short line: $(call say,VERB). V=1 prints its commands instead, and -s nothing.
ifneq ($(V),1)
.SILENT:
ifeq ($(findstring s,$(firstword -$(MAKEFLAGS))),)
say = $(info $(1) $(or $(2),$@))
endif
endif

# Libraries that the system lacks are built here.
DEPS := $(BUILD)/$(if $(filter 1,$(STATIC_DEPS)),static-deps,deps)
OBJCOPY ?= objcopy
CFLAGS ?= -O2 -g
ifdef SANITIZE
override CFLAGS += -fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer
endif
SOURCE_FLAGS = -std=c11 -D_GNU_SOURCE -Wall -Wextra -pthread -I. -iquote runtime \
	$(addprefix -isystem ,$(DEPS)/include $(CUDA_INCLUDES)) $(CPPFLAGS)
ALL_CFLAGS = $(SOURCE_FLAGS) $(if $(filter 1,$(WERROR)),-Werror) -fPIC -fvisibility=hidden \
	-MMD -MP $(CFLAGS)
LIBRARIES := lmdb yaml jansson
SYSTEM_LIBS := -ldl -lm -pthread
LIBS = -L$(DEPS)/lib $(addprefix -l,$(LIBRARIES)) $(SYSTEM_LIBS)
COMMAND_LIBS = $(LIBS) -lz

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
LIBRARY_OBJECTS = $(call objects,$(wildcard base/*.c cache/*.c runtime/*/*.c)) \
	$(BUILD)/obj/shipped_files.o $(BUILD)/obj/call_files.o
TUNER_OBJECTS = $(call objects,$(filter-out tuner/cli/main.c,$(wildcard tuner/*/*.c))) \
	$(BUILD)/obj/tuner_files.o
# libsegtune has its own copy of the runtime, and none of the commands.
COMMAND_OBJECTS := cli/% capture/% inject/% header/% bake/% report/% init/% replay/% eval/table_replay.o
segops_objects = $(LIBRARY_OBJECTS)
segtune_objects = $(LIBRARY_OBJECTS) \
	$(filter-out $(addprefix $(BUILD)/obj/tuner/,$(COMMAND_OBJECTS)),$(TUNER_OBJECTS))
quoted = '$(subst ','\'',$(1))'
get_libraries = CC=$(call quoted,$(CC)) CPPFLAGS=$(call quoted,$(CPPFLAGS)) \
	LDFLAGS=$(call quoted,$(LDFLAGS)) STATIC_DEPS=$(STATIC_DEPS) \
	sh scripts/dependencies.sh $(DEPS) $(1) && touch $@

all: $(BUILD)/segtune $(BUILD)/libsegcapture.so \
	$(foreach name,segops segtune,$(addprefix $(BUILD)/lib$(name),.so .so.$(ABI) .a))

$(DEPS)/ready: scripts/dependencies.sh
	@test -n '$(wildcard $(addsuffix /cuda.h,$(CUDA_INCLUDES) /usr/include))' || \
		{ echo 'The CUDA Toolkit (12 or 13) was not found: set CUDA_HOME to its folder.' >&2; exit 1; }
	@$(call get_libraries,$(LIBRARIES) xxhash z)

# A file that changes only when its text does, so that what depends on a setting is made again.
remember = mkdir -p $(@D); echo $(call quoted,$(1)) | cmp -s - $@ || echo $(call quoted,$(1)) >$@
$(BUILD)/flags: FORCE
	@$(call remember,$(ALL_CFLAGS))

$(BUILD)/obj/%.o: %.c $(BUILD)/flags | $(DEPS)/ready
	@mkdir -p $(@D)
	$(call say,compile,$<)
	$(CC) $(ALL_CFLAGS) -c $< -o $@

# Files that the binaries carry inside them.
shipped_files := $(sort $(wildcard spaces/*.* kernels/*.* kernels/*/*.*))
call_files := runtime/compile/call_frame.h runtime/compile/call_support.cuh
tuner_files := $(sort $(wildcard $(addprefix tuner/*/*.,cu cuh css js)))
$(BUILD)/obj/shipped_files.o: $(shipped_files)
$(BUILD)/obj/call_files.o: $(call_files)
$(BUILD)/obj/tuner_files.o: $(tuner_files)
EMBEDDED := $(foreach name,shipped call tuner,$(BUILD)/obj/$(name)_files.o)
$(EMBEDDED:.o=.list): $(BUILD)/obj/%.list: FORCE
	@$(call remember,$($*))
$(EMBEDDED): $(BUILD)/obj/%.o: $(BUILD)/obj/%.list $(BUILD)/flags scripts/embed.sh
	$(call say,embed)
	sh scripts/embed.sh $* $($*) | $(CC) $(ALL_CFLAGS) -MF /dev/null -xc -c - -o $@

# Everything but main(), for segtune and for tests of internals.
$(BUILD)/internal.a: $(LIBRARY_OBJECTS) $(TUNER_OBJECTS)
	$(call say,archive)
	rm -f $@ && $(AR) rcsT $@ $^

$(BUILD)/segtune: $(BUILD)/obj/tuner/cli/main.o $(BUILD)/internal.a
	$(call say,link)
	$(CC) $(CFLAGS) $^ $(COMMAND_LIBS) $(LDFLAGS) -o $@

# What `segtune capture` has the driver load into a program.
$(BUILD)/libsegcapture.so: $(BUILD)/obj/tuner/inject/inject.o $(BUILD)/internal.a
	$(call say,link)
	$(CC) $(CFLAGS) -shared $^ -Wl,--as-needed,--version-script=tuner/inject/exports,-z,nodelete \
		$(LIBS) $(LDFLAGS) -o $@

$(BUILD)/libsegops.so $(BUILD)/libsegops.a: $(segops_objects)
$(BUILD)/libsegtune.so $(BUILD)/libsegtune.a: $(segtune_objects)

$(BUILD)/obj/%.map:
	@mkdir -p $(@D)
	echo '{ global: $*_*; local: *; };' >$@

# It is never unloaded, since it leaves handlers that run when a thread or the process ends.
$(BUILD)/lib%.so: $(BUILD)/obj/%.map
	$(call say,link)
	$(CC) $(CFLAGS) -shared -Wl,-soname,$(@F).$(ABI),--version-script=$< \
		-Wl,-z,nodelete$(if $(SANITIZE),,$(comma)-z$(comma)defs) $($*_objects) $(LIBS) $(LDFLAGS) -o $@

$(BUILD)/lib%.so.$(ABI): | $(BUILD)/lib%.so
	ln -sf lib$*.so $@

# One object, with the libraries that were built here, in which only the public calls are global.
$(BUILD)/lib%.a:
	$(call say,archive)
	$(CC) -r -nostdlib $($*_objects) $$(ls $(LIBRARIES:%=$(DEPS)/lib/lib%.a) 2>/dev/null) -o $(BUILD)/obj/$*.o
	$(OBJCOPY) --wildcard --keep-global-symbol='$*_*' $(BUILD)/obj/$*.o
	rm -f $@ && $(AR) rcs $@ $(BUILD)/obj/$*.o

clean:
	rm -rf $(BUILD)

help:
	@sed -n 's/^## //p' Makefile $(sort $(wildcard mk/*.mk))

## make [all]         segtune, libsegops and libsegtune, in BUILD (default: build)
##                    settings: CUDA_HOME CC CFLAGS WERROR=1 STATIC_DEPS=1 SANITIZE=address,undefined
##                    V=1 prints the commands in full
## make clean         removes BUILD

include $(sort $(wildcard mk/*.mk))
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
.PHONY: all clean help FORCE
.DELETE_ON_ERROR:
.SECONDARY:
.SUFFIXES:
