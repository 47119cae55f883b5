## make binaries      compiles the shipped ops for common types, as install and the wheel do
##                    BINARIES=FILE lists other calls, and BINARIES=none leaves all out

BINARIES ?= packaging/binaries.txt
BINARY_STORE ?= $(BUILD)/binaries/store
# Not in $(BUILD)/pretuned, where tests would find it: the double cannot run these binaries.
ARCHIVE = $(BUILD)/binaries/binaries.bin
SHIPPED_ARCHIVE = $(if $(filter none,$(BINARIES)),,$(ARCHIVE))

.PHONY: binaries
binaries: $(SHIPPED_ARCHIVE)

$(ARCHIVE).inputs: FORCE
	@$(call remember,$(BINARIES) $(PRETUNED_TEXTS) $(CUDA_HOME) $(SEGOPS_NVRTC))

PRETUNED_TEXTS := $(wildcard cache/pretuned/*.jsonl)
$(ARCHIVE): $(BINARIES) $(ARCHIVE).inputs $(BUILD)/segtune $(PRETUNED_TEXTS) | pretuned
	$(call say,compile,the calls in $(BINARIES): this takes minutes$(comma) and BINARIES=none skips it)
	CUDA_HOME=$(call quoted,$(CUDA_HOME)) XDG_CACHE_HOME=$(call quoted,$(abspath $(BINARY_STORE))) \
		SEGOPS_SHIPPED=$(BUILD)/pretuned $(BUILD)/segtune archive $(BINARIES) -o $@
	@chmod 644 $@
