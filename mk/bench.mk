## make bench         races segops, PyTorch, CUB and the memory floor; writes BUILD/bench/race.{csv,md,svg}
##                    settings: RACE="--no-peers PATTERN..." SHIM=prebuilt.so BENCH_ARCH=sm_90

BENCH = $(BUILD)/bench
BENCH_ARCH ?= native
SHIM ?= $(BENCH)/shim.so
CUPTI_FOLDERS = $(wildcard $(CUDA_HOME)/lib64 $(CUDA_HOME)/extras/CUPTI/lib64)

$(BENCH)/shim.so: bench/shim.cu
	@mkdir -p $(@D)
	$(call say,compile,$<)
	$(if $(CUDA_HOME),$(CUDA_HOME)/bin/)nvcc -O3 -std=c++17 -arch=$(BENCH_ARCH) -shared -Xcompiler -fPIC \
		$(CUDA_INCLUDES:%=-I%) $< $(CUPTI_FOLDERS:%=-L%) $(CUPTI_FOLDERS:%=-Xlinker -rpath=%) -lcupti -o $@

# A wrong result fails the target, but only after the report has been written.
bench: python $(SHIM)
	@mkdir -p $(BENCH) && rm -f $(BENCH)/race.csv
	PYTHONPATH=$(BUILD)/python $(PYTHON) -m bench.race --shim $(SHIM) --csv $(BENCH)/race.csv $(RACE); \
		raced=$$?; test ! -e $(BENCH)/race.csv || $(PYTHON) -m bench.report $(BENCH)/race.csv && exit $$raced

.PHONY: bench
