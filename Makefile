# The entry points. Everything is installed into .env/ and built into build/.

PREFIX ?= /usr/local
FUZZ_SECONDS ?= 600

# Only to install or to package, a fresh clone gets a lean environment: no servers, clients or linters.
ifeq ($(wildcard .env)$(filter-out install uninstall package clean,$(or $(MAKECMDGOALS),all)),)
ENV := $(CURDIR)/build/lean/env
BUILD := build/lean/objects
else
ENV := $(CURDIR)/.env
BUILD := build
endif
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))) $(MAMBA_EXE) $(CONDA_EXE))
JOBS ?= $(shell nproc)
export PATH := $(ENV)/bin:$(ENV)/sbin:$(PATH)
# Flags meant for another toolchain, or from an active environment, must not reach this one.
unexport CFLAGS CXXFLAGS CPPFLAGS LDFLAGS LIBRARY_PATH CPATH LD_LIBRARY_PATH PYTHONPATH PYTHONHOME

INSTALLED := .env/.installed
LEAN := build/lean/env/.installed
APART := .env/apart/.installed
CLIENTS := tests/clients/node_modules/.installed
CONFIGURE := PKG_CONFIG_LIBDIR="$(ENV)/lib/pkgconfig" cmake -G Ninja --log-level=WARNING -S . \
	-DCMAKE_C_COMPILER="$(ENV)/bin/x86_64-conda-linux-gnu-gcc" \
	-DCMAKE_CXX_COMPILER="$(ENV)/bin/x86_64-conda-linux-gnu-g++" \
	-DCMAKE_PREFIX_PATH="$(ENV)" -DCMAKE_BUILD_RPATH="$(ENV)/lib"
CREATE := CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true CONDA_DEFAULT_CHANNELS=conda-forge "$(CONDA)" env create
REQUIRE_CONDA := test -n "$(CONDA)" || { echo "Install micromamba, mamba or conda first." >&2; exit 1; }
STAGE := build/stage
# Not every shell expands the ~ in PREFIX=~/.local.
TARGET = $(DESTDIR)$(if $(filter ~ ~/%,$(firstword $(PREFIX))),$(HOME)$(PREFIX:~%=%),$(PREFIX))
CXX_FILES = $(shell find src tests/unit tests/fuzz -name '*.cpp' -o -name '*.h')

.PHONY: all demo stage install uninstall package test test-install sanitize threads fuzz lint format docs bench clean

all: $(BUILD)/build.ninja
	cmake --build $(BUILD) -j $(JOBS) --target tablehaul

demo: all
	examples/demo.sh build/tablehaul build/demo

stage: all
	python packaging/stage.py $(BUILD) $(STAGE)

install: stage
	packaging/install.sh "$(TARGET)" $(STAGE)

uninstall:
	packaging/install.sh "$(TARGET)"

package: stage
	rm -rf build/archives dist
	for kind in TGZ DEB; do \
	  KIND=$$kind STAGE="$(CURDIR)/$(STAGE)" cpack --config packaging/archives.cmake -B "$(CURDIR)/build/archives" || exit; \
	done
	mkdir dist
	mv build/archives/tablehaul*.* dist/

test: package $(APART) $(CLIENTS)
	cmake --build build -j $(JOBS) --target unit_tests
	python -m tests.support.with_servers build/unit_tests --gtest_brief=1
	python -m pytest -q -n 3
	python -m pytest -q tests/package

test-install: $(APART) $(CLIENTS)
	tests/package/from_clone.sh

sanitize: build/sanitize/build.ninja
	cmake --build build/sanitize -j $(JOBS) --target unit_tests
	python -m tests.support.with_servers build/sanitize/unit_tests --gtest_brief=1

threads: build/threads/build.ninja $(APART) $(CLIENTS)
	cmake --build build/threads -j $(JOBS) --target tablehaul
	TABLEHAUL_PROGRAM="$(CURDIR)/build/threads/tablehaul" python -m pytest -q -n $(JOBS) tests/cli/test_pipeline.py

fuzz: build/fuzz/build.ninja
	cmake --build build/fuzz -j $(JOBS) --target fuzzer
	cd build/fuzz && $(if $(FUZZ),printf '%s\n' $(FUZZ),tests/fuzz/fuzzer) | xargs -P $(JOBS) -I {} \
	  tests/fuzz/fuzzer corpus/{} -max_total_time=$(FUZZ_SECONDS) -max_len=4096 -timeout=40 -verbosity=0 -artifact_prefix=corpus/{}/

lint: build/build.ninja $(CLIENTS)
	clang-format --dry-run --Werror $(CXX_FILES)
	ruff format --check
	ruff check
	mypy
	mypy packaging
	actionlint
	shellcheck .ci/run examples/*.sh packaging/*.sh tests/package/*.sh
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
	rm -rf build dist

$(INSTALLED): environment.yml
	@$(REQUIRE_CONDA)
	rm -rf .env build
	$(CREATE) --prefix "$(ENV)" --file $<
	touch $@

$(LEAN): environment.yml
	@$(REQUIRE_CONDA)
	rm -rf build/lean
	mkdir -p build/lean
	sed -n '1,/# Tests/p; /- python=/p' $< > build/lean/environment.yml
	$(CREATE) --prefix "$(ENV)" --file build/lean/environment.yml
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

build/lean/objects/build.ninja: $(LEAN)
	$(CONFIGURE) -B build/lean/objects -DTABLEHAUL_TESTS=OFF

build/sanitize/build.ninja: $(INSTALLED)
	$(CONFIGURE) -B build/sanitize -DTABLEHAUL_SANITIZE=address,undefined

build/threads/build.ninja: $(INSTALLED)
	$(CONFIGURE) -B build/threads -DTABLEHAUL_SANITIZE=thread

# Only Clang has libFuzzer. Its warnings differ from those of GCC, which is the compiler that must pass.
build/fuzz/build.ninja: $(INSTALLED)
	$(CONFIGURE) -B build/fuzz -DTABLEHAUL_SANITIZE=address,undefined,fuzzer-no-link -DCMAKE_CXX_FLAGS="-O1 -w" \
	  -DCMAKE_CXX_COMPILER="$(ENV)/bin/clang++-22" -DCMAKE_CXX_COMPILER_TARGET=x86_64-conda-linux-gnu
