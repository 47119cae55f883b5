## make lint          clang-format, clang-tidy, shellcheck, ruff, mypy and the order of layers;
##                    FILES=... chooses files
## make format        rewrites the same files as the formatters want them

FILES ?= $(wildcard $(shell git ls-files --cached --others --exclude-standard 2>/dev/null))
CLANG_FORMAT ?= clang-format
CLANG_TIDY ?= clang-tidy
LINT_ENV ?= $(BUILD)/lint-env

# Fixtures stay as they are: some are wrong on purpose.
linted := $(if $(filter lint% format,$(MAKECMDGOALS)),$(foreach file,$(FILES), \
	$(if $(findstring /data/,$(file))$(findstring /corpus/,$(file)),,$(file))))
c_family := $(filter %.c %.h %.cu %.cuh %.cc %.cpp %.hpp,$(linted))
shell_files := $(filter %.sh %.sbatch .ci/run,$(linted))
python_files := $(filter %.py %.pyi,$(linted))
typed_files := $(filter-out tests/%,$(python_files))
tidy_goals := $(addprefix lint-tidy/,$(filter %.c,$(linted)))

$(LINT_ENV)/ready: scripts/lint-requirements.txt
	$(call say,install,$(@D))
	python3 -m venv $(LINT_ENV)
	$(LINT_ENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	@touch $@

lint: lint-layers lint-layout lint-shell lint-python $(tidy_goals)

lint-layers:
	@sh scripts/check-layers.sh

lint-layout:
	@$(if $(c_family),$(CLANG_FORMAT) --dry-run --Werror $(c_family),:)

lint-shell:
	@$(if $(shell_files),shellcheck $(shell_files),:)

lint-python: $(if $(python_files),$(LINT_ENV)/ready)
	@$(if $(python_files),$(LINT_ENV)/bin/ruff format --quiet --diff $(python_files),:)
	@$(if $(python_files),$(LINT_ENV)/bin/ruff check --quiet $(python_files),:)
	@$(if $(typed_files),$(LINT_ENV)/bin/mypy $(typed_files),:)

# Examples include <segops.h> as an installed program does.
$(tidy_goals): lint-tidy/%: | $(DEPS)/cmocka-ready
	@$(CLANG_TIDY) --quiet $* -- $(SOURCE_FLAGS) -Iruntime -fno-caret-diagnostics

format: $(if $(python_files),$(LINT_ENV)/ready)
	@$(if $(c_family),$(CLANG_FORMAT) -i $(c_family),:)
	@$(if $(python_files),$(LINT_ENV)/bin/ruff format --quiet $(python_files),:)

.PHONY: lint lint-layers lint-layout lint-shell lint-python format $(tidy_goals)
