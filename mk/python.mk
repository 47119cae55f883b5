## make python        the segops package in BUILD/python, for PYTHONPATH; PYTHON chooses the interpreter
## make wheel         an sdist and a manylinux_2_28 wheel in BUILD/dist; needs micromamba, mamba or conda
## make check-wheel   also installs that wheel and tries it

PYTHON ?= python3
PACKAGE = $(BUILD)/python/segops
PYTHON_INCLUDE = $(shell $(PYTHON) -c 'import sysconfig; print(sysconfig.get_path("include"))' 2>/dev/null)
EXTENSION_OBJECTS := $(call objects,$(wildcard python/extension/*.c))
PACKAGE_FILES := $(patsubst python/segops/%,$(PACKAGE)/%, \
	$(wildcard $(addprefix python/segops/,*.py */*.py *.pyi py.typed)))

$(EXTENSION_OBJECTS) lint-tidy/python/%: private override CPPFLAGS += -isystem $(PYTHON_INCLUDE)

$(PACKAGE)/_native.abi3.so: $(EXTENSION_OBJECTS) | $(PACKAGE)/$(SONAME)
	$(call say,link)
	$(CC) $(CFLAGS) -shared $^ $(PACKAGE)/$(SONAME) -Wl,-rpath,'$$ORIGIN',--disable-new-dtags \
		-ldl -lm $(LDFLAGS) -o $@

copy_file = @mkdir -p $(@D) && rm -f $@ && cp $< $@
$(PACKAGE_FILES): $(PACKAGE)/%: python/segops/%
	$(copy_file)
$(PACKAGE)/$(SONAME): $(BUILD)/libsegops.so
	$(copy_file)
$(PACKAGE)/libsegtune.so.$(ABI): $(BUILD)/libsegtune.so
	$(copy_file)
$(PACKAGE)/segtune $(PACKAGE)/libsegcapture.so: $(PACKAGE)/%: $(BUILD)/%
	$(copy_file)

python: $(PACKAGE_FILES) $(addprefix $(PACKAGE)/,_native.abi3.so $(SONAME) libsegtune.so.$(ABI) segtune \
	libsegcapture.so) pretuned
	@rm -rf $(PACKAGE)/pretuned && mkdir $(PACKAGE)/pretuned
	@$(if $(PRETUNED_CACHES),cp $(PRETUNED_CACHES) $(PACKAGE)/pretuned)

WHEEL_TOOLS ?= $(BUILD)/wheel-tools
wheel:
	BINARIES=$(if $(SHIPPED_ARCHIVE),$(call quoted,$(abspath $(BINARIES))),none) \
		BINARY_STORE=$(call quoted,$(abspath $(BINARY_STORE))) sh scripts/build-wheel.sh $(BUILD)/dist $(WHEEL_TOOLS)

check-wheel: wheel
	sh tests/python/check_wheel.sh $(BUILD)/dist $(PYTHON)

.PHONY: python wheel check-wheel

HAS_PYTHON = $(shell $(PYTHON) -c 'import sys; print(sys.version_info >= (3, 10) or "")' 2>/dev/null)
PYTEST_TARGETS = $(if $(and $(HAS_PYTHON),$(wildcard $(PYTHON_INCLUDE)/Python.h)),python)
PYTEST_COMMAND = sh tests/python/run.sh $(BUILD) $(PYTHON) -q
