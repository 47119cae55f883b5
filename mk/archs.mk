## make check-archs   the C sources against CUDA 12's and 13.5's headers, and each shipped default for each GPU
## make check-aarch64 cross-builds the product and the C tests, with aarch64-linux-gnu-gcc

CUDA12 ?= $(BUILD)/cuda12
CUDA13 ?= $(BUILD)/cuda13
ARCH_GPUS ?= v100 t4 a100 l4 h100 b200 rtx5090
arch_goals := $(foreach gpu,$(ARCH_GPUS),$(patsubst spaces/%.yaml,check-arch/$(gpu)/%, \
	$(wildcard spaces/*.yaml)))

$(CUDA12)/ready: scripts/cuda12-requirements.txt
$(CUDA13)/ready: scripts/cuda13-requirements.txt
$(CUDA12)/ready $(CUDA13)/ready:
	$(call say,install,$(@D))
	python3 -m pip install --quiet --disable-pip-version-check --no-deps --upgrade \
		--target $(@D) -r $^
	@touch $@

check-archs: check-cuda12-headers check-cuda13-headers $(arch_goals)

check-cuda12-headers: CUDA_INCLUDES = $(addprefix $(CUDA12)/nvidia/,cuda_runtime/include \
	cuda_nvcc/include cuda_nvrtc/include cuda_cupti/include nvml_dev/include)
check-cuda13-headers: CUDA_INCLUDES = $(CUDA13)/nvidia/cu13/include
check-cuda12-headers: $(CUDA12)/ready
check-cuda13-headers: $(CUDA13)/ready
check-cuda12-headers check-cuda13-headers: check-cuda%-headers: | $(DEPS)/ready
	@$(CC) $(SOURCE_FLAGS) -Werror -fsyntax-only \
		$(wildcard base/*.c cache/*.c runtime/*/*.c tuner/*/*.c)
	@echo 'ok      the C sources compile against CUDA $*'

AARCH64 = $(BUILD)/aarch64
check-aarch64:
	@$(MAKE) --no-print-directory BUILD=$(AARCH64) CC=aarch64-linux-gnu-gcc AR=aarch64-linux-gnu-ar \
		CFLAGS=-O1 STATIC_DEPS=1 WERROR=1 $(AARCH64)/segtune $(AARCH64)/libsegops.so \
		$(AARCH64)/libsegtune.so $(patsubst %.c,$(AARCH64)/%,$(wildcard tests/*/test_*.c))
	@echo 'ok      the product and its tests build for aarch64'

# Only CUDA 12 still compiles for a V100.
$(filter check-arch/v100/%,$(arch_goals)): $(CUDA12)/ready
check-arch/v100/%: export SEGOPS_NVRTC = $(abspath $(CUDA12))/nvidia/cuda_nvrtc/lib/libnvrtc.so.12

$(arch_goals): check-arch/%: $(BUILD)/segtune
	@XDG_CACHE_HOME=$(abspath $(BUILD))/arch-cache sh scripts/check-defaults.sh $< $(*F) $(*D)

.PHONY: check-archs check-aarch64 check-cuda12-headers check-cuda13-headers $(arch_goals)
