# The entry points. Everything is installed into .env/ and built into build/.

ENV := $(CURDIR)/.env
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))) $(MAMBA_EXE) $(CONDA_EXE))
JOBS ?= $(shell nproc)
export PATH := $(ENV)/bin:$(ENV)/sbin:$(PATH)
# Flags meant for another toolchain, or from an active environment, must not reach this one.
unexport CFLAGS CXXFLAGS CPPFLAGS LDFLAGS LIBRARY_PATH CPATH LD_LIBRARY_PATH PYTHONPATH PYTHONHOME

INSTALLED := .env/.installed
APART := .env/apart/.installed
CLIENTS := tests/clients/node_modules/.installed
CONFIGURE := PKG_CONFIG_LIBDIR="$(ENV)/lib/pkgconfig" cmake -G Ninja --log-level=WARNING -S . \
	-DCMAKE_C_COMPILER="$(ENV)/bin/x86_64-conda-linux-gnu-gcc" \
	-DCMAKE_CXX_COMPILER="$(ENV)/bin/x86_64-conda-linux-gnu-g++" \
	-DCMAKE_PREFIX_PATH="$(ENV)" -DCMAKE_BUILD_RPATH="$(ENV)/lib"
CREATE := CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true CONDA_DEFAULT_CHANNELS=conda-forge "$(CONDA)" env create
CXX_FILES = $(shell find src tests/unit -name '*.cpp' -o -name '*.h')

.PHONY: all demo test sanitize threads lint format docs bench clean

all: build/build.ninja
	cmake --build build -j $(JOBS) --target tablehaul

demo: all
	examples/demo.sh build/tablehaul build/demo

test: all $(APART) $(CLIENTS)
	cmake --build build -j $(JOBS) --target unit_tests
	python -m tests.support.with_servers build/unit_tests --gtest_brief=1
	python -m pytest -q -n 3

sanitize: build/sanitize/build.ninja
	cmake --build build/sanitize -j $(JOBS) --target unit_tests
	python -m tests.support.with_servers build/sanitize/unit_tests --gtest_brief=1

threads: build/threads/build.ninja
	cmake --build build/threads -j $(JOBS) --target tablehaul unit_tests

lint: build/build.ninja $(CLIENTS)
	clang-format --dry-run --Werror $(CXX_FILES)
	ruff format --check
	ruff check
	mypy
	actionlint
	shellcheck .ci/run examples/*.sh
	cd tests/clients && npx eslint --max-warnings 0 .
	run-clang-tidy -quiet -j $(JOBS) -p build

format: $(INSTALLED)
	clang-format -i $(CXX_FILES)
	ruff format

docs: all
	build/tablehaul reference > docs/options.md

bench: all $(APART)
	python -m bench $(BENCH)

clean:
	rm -rf build

$(INSTALLED): environment.yml
	@test -n "$(CONDA)" || { echo "Install micromamba, mamba or conda first." >&2; exit 1; }
	rm -rf .env build
	$(CREATE) --prefix "$(ENV)" --file $<
	touch $@

$(APART): tests/environment.yml $(INSTALLED)
	rm -rf .env/apart
	$(CREATE) --prefix "$(ENV)/apart" --file $<
	touch $@

$(CLIENTS): tests/clients/package.json $(INSTALLED)
	cd tests/clients && npm install --no-package-lock --no-audit --no-fund --ignore-scripts --loglevel=error
	touch $@

build/build.ninja: $(INSTALLED)
	$(CONFIGURE) -B build

build/sanitize/build.ninja: $(INSTALLED)
	$(CONFIGURE) -B build/sanitize -DTABLEHAUL_SANITIZE=address,undefined

build/threads/build.ninja: $(INSTALLED)
	$(CONFIGURE) -B build/threads -DTABLEHAUL_SANITIZE=thread
