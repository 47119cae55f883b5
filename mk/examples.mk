## make demo          tunes some histogram buckets and serves a winner; replays a log without a GPU
## make examples      the programs in examples/, in BUILD/examples

NVCC ?= $(firstword $(wildcard $(CUDA_HOME)/bin/nvcc) nvcc)
EXAMPLE_LIBS = -L$(BUILD) -lsegops -L$(CUDA_HOME)/lib64 -L$(CUDA_HOME)/lib
EXAMPLE_NEEDS := examples/example.h $(BUILD)/libsegops.so | $(BUILD)/$(SONAME)
C_EXAMPLES := $(addprefix $(BUILD)/examples/,demo matmul stencil)

$(C_EXAMPLES): $(BUILD)/examples/%: examples/%/main.c $(EXAMPLE_NEEDS)
	@mkdir -p $(@D)
	$(call say,compile,$<)
	$(CC) $(ALL_CFLAGS) -Iruntime $< $(EXAMPLE_LIBS) -lcudart_static $(SYSTEM_LIBS) -lrt \
		-Wl,-rpath,'$$ORIGIN/..' $(LDFLAGS) -o $@

$(BUILD)/examples/library: examples/library/library.cu $(EXAMPLE_NEEDS)
	@mkdir -p $(@D)
	$(call say,compile,$<)
	$(NVCC) -O2 -Iruntime $< $(EXAMPLE_LIBS) -Xlinker -rpath='$$ORIGIN/..' -o $@

$(BUILD)/examples/function: examples/function/row_sums.cu $(BUILD)/libsegtune.so $(EXAMPLE_NEEDS) \
	$(BUILD)/libsegtune.so.$(ABI)
	@mkdir -p $(@D)
	$(call say,compile,$<)
	$(NVCC) -O2 -Iruntime -Ituner $< -lsegtune $(EXAMPLE_LIBS) -Xlinker -rpath='$$ORIGIN/..' -o $@

$(BUILD)/bench/%: $(BUILD)/obj/bench/%.o $(BUILD)/internal.a
	@mkdir -p $(@D)
	$(call say,link)
	$(CC) $(CFLAGS) $^ $(COMMAND_LIBS) $(LDFLAGS) -o $@

examples: $(C_EXAMPLES) $(BUILD)/examples/library $(BUILD)/examples/function
TEST_TARGETS += $(BUILD)/bench/launch_cost $(BUILD)/bench/first_launch $(if $(SANITIZE),,examples)

demo: all $(BUILD)/examples/demo
	@sh examples/demo/run.sh $(BUILD)

.PHONY: demo examples
