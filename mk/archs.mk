## make check-archs   the C sources against CUDA 12's headers, and every shipped default for each GPU

CUDA12 ?= $(BUILD)/cuda12
ARCH_GPUS ?= v100 t4 a100 l4 h100 b200 rtx5090
arch_goals := $(foreach gpu,$(ARCH_GPUS),$(patsubst spaces/%.yaml,check-arch/$(gpu)/%, \
	$(wildcard spaces/*.yaml)))

$(CUDA12)/ready: scripts/cuda12-requirements.txt
	$(call say,install,$(@D))
	python3 -m pip install --quiet --disable-pip-version-check --no-deps --upgrade \
		--target $(CUDA12) -r $<
	@touch $@

check-archs: check-cuda12-headers $(arch_goals)

check-cuda12-headers: CUDA_INCLUDES = $(addprefix $(CUDA12)/nvidia/,cuda_runtime/include \
	cuda_nvcc/include cuda_nvrtc/include cuda_cupti/include nvml_dev/include)
check-cuda12-headers: $(CUDA12)/ready | $(DEPS)/ready
	@$(CC) $(SOURCE_FLAGS) -Werror -fsyntax-only \
		$(wildcard base/*.c cache/*.c runtime/*/*.c tuner/*/*.c)
	@echo 'ok      the C sources compile against CUDA 12'

# Only CUDA 12 still compiles for a V100.
$(filter check-arch/v100/%,$(arch_goals)): $(CUDA12)/ready
check-arch/v100/%: export SEGOPS_NVRTC = $(abspath $(CUDA12))/nvidia/cuda_nvrtc/lib/libnvrtc.so.12

$(arch_goals): check-arch/%: $(BUILD)/segtune
	@XDG_CACHE_HOME=$(abspath $(BUILD))/arch-cache sh scripts/check-defaults.sh $< $(*F) $(*D)

.PHONY: check-archs check-cuda12-headers $(arch_goals)
