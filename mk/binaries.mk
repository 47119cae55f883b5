## make binaries      compiles the shipped ops for common types, as install and the wheel do
##                    BINARIES=FILE lists other calls, and BINARIES=none leaves all out

BINARIES ?= packaging/binaries.txt
BINARY_STORE ?= $(BUILD)/binaries/store
PRETUNED_TEXTS := $(wildcard cache/pretuned/*.jsonl)
# Not in $(BUILD)/pretuned, where tests would find it: the double cannot run these binaries.
ARCHIVE = $(BUILD)/binaries/binaries.bin
SHIPPED_ARCHIVE = $(if $(filter none,$(BINARIES)),,$(ARCHIVE))

# Between releases, only this tells of a change in what the compiler is given.
recipe_checksum = $(firstword $(shell cat $(sort $(wildcard runtime/compile/*)) runtime/plan/unit.c | cksum))

.PHONY: binaries
binaries: $(SHIPPED_ARCHIVE)

$(ARCHIVE).inputs: FORCE
	@$(call remember,$(BINARIES) $(PRETUNED_TEXTS) $(CUDA_HOME) $(SEGOPS_NVRTC))

$(ARCHIVE): $(BINARIES) $(ARCHIVE).inputs $(BUILD)/segtune $(PRETUNED_TEXTS) | pretuned
	$(call say,compile,the calls in $(BINARIES): this takes minutes$(comma) and BINARIES=none skips it)
	CUDA_HOME=$(call quoted,$(CUDA_HOME)) SEGOPS_SHIPPED=$(BUILD)/pretuned \
		XDG_CACHE_HOME=$(call quoted,$(abspath $(BINARY_STORE))/$(recipe_checksum)) \
		$(BUILD)/segtune archive $(BINARIES) -o $@
	@chmod 644 $@
