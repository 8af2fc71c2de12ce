# `make demo` and `make test` install all that they need under .env/ and build under build/.

SHELL := /bin/bash
.SHELLFLAGS := -euo pipefail -c
# Each step uses every core by itself.
.NOTPARALLEL:
MAKEFLAGS += --no-print-directory
.DEFAULT_GOAL := help

export PATH := $(CURDIR)/.env/bin:$(PATH)
export CMAKE_PREFIX_PATH := $(CURDIR)/.env
export CMAKE_GENERATOR := Ninja
export CC := $(CURDIR)/.env/bin/gcc
export CXX := $(CURDIR)/.env/bin/g++
export CUDACXX := $(CURDIR)/.env/bin/nvcc
export CUDAHOSTCXX := $(CXX)
# conda-forge's libraries need the libstdc++ in .env/lib, which is newer than the one GCC links with.
export LDFLAGS := -Wl,--allow-shlib-undefined
export PYTHONNOUSERSITE := 1
export JULIA := $(CURDIR)/.env/julia/bin/julia
# Without cached bytecode, each of the tests' many interpreters compiles the package again.
unexport PYTHONDONTWRITEBYTECODE PYTHONHOME PYTHONPATH
# It would replace the architectures of `make dist`.
unexport CUDAARCHS

# The CUDA version of the GPU's driver; empty without a GPU.
CUDA_MAJOR := $(shell scripts/cuda-major.sh)
CUDA_ARCHITECTURES := $(if $(CUDA_MAJOR),native,90)
JOBS := $(shell nproc)
export CMAKE_BUILD_PARALLEL_LEVEL := $(JOBS)

READY := .env/.ready$(CUDA_MAJOR)
TESTS_READY := .env/.tests-ready$(CUDA_MAJOR)
CXX_SOURCES = $(shell find examples include python/src src tests -type f \
	-regextype posix-extended -regex '.*\.(c|h|cpp|hpp|cu|cuh)')

# Idle threads of OpenBLAS spin in every interpreter that imports NumPy.
PYTEST := OPENBLAS_NUM_THREADS=1 python -m pytest --numprocesses=auto --maxprocesses=4
# These spend their time in other packages, and reach no C++ that the other tests do not.
ADAPTER_TESTS := adapters bench project cli/test_cli.py cli/test_copy.py \
	cli/test_copy_function.py cli/test_verify.py remote/test_remote_servers.py \
	remote/test_store_suite.py stores/test_fsspec_urls.py stores/test_store_libraries.py
# These measure time and memory at large sizes, both of which sanitizers distort.
GROWTH_TESTS := read/test_growth.py read/test_resources.py stores/test_large_groups.py
# Something of every topic. It leaves out real servers, other languages and long runs.
QUICK_TESTS := \
	read/test_{bad_input,caches,context,conversions,frameworks,indexing,partial_reads}.py \
	read/test_{pickling,prefetch,views}.py write/test_{creating,write_values,writing}.py \
	codecs/test_{codecs,encoders,gpu_codecs,kvikio}.py stores/test_{formats,nodes,python_stores}.py \
	remote/test_remote_faults.py adapters/test_{torch_dataset,xarray_views,zarr_pipeline}.py \
	cufile/test_cufile.py cli/test_{cli,copy_files}.py project/test_{imports,interface,layers}.py

.PHONY: help demo check test setup setup-tests install build build-for-tests build-sanitize \
	build-threads dist test-release test-packages test-dist test-sanitize test-threads fuzz lint docs \
	tidy format record-abi record-python clean

help: ## List the targets
	@sed -En 's/^([a-z-]+):.*## (.*)/\1 \2/p' Makefile | while read -r name text; do \
		printf '  make %-14s %s\n' "$$name" "$$text"; done

demo: install ## Install the package, then make a store, read it and check it
	zarrjet demo
	@echo; echo "The command is .env/bin/zarrjet, and .env/bin/python imports the package."

check: build-for-tests lint ## Run the quick linters, the C++ tests and a selection of the Python tests
	ctest --preset release --parallel $(JOBS)
	PYTHONPATH="$(CURDIR)/build/release/python" $(PYTEST) -m "not gpu" \
		-k "not emulated or test_gpu_codecs or test_indexing or test_writing" \
		$(QUICK_TESTS:%=tests/python/%)

# Makes the goals $(1). At the lowest priority, the goals $(2) get the cores that those leave idle.
beside = set -m; log=build/$(firstword $(2)).log; nice -n 19 $(MAKE) $(2) >$$log 2>&1 & job=$$!; \
	set +m; trap 'kill -- -$$job 2>/dev/null || true' EXIT; \
	$(MAKE) --assume-old=build-for-tests $(1); \
	echo "Waiting for $(2)"; wait $$job || { cat $$log; exit 1; }

test: build-for-tests ## Run every test and every linter
	$(call beside,test-release test-packages,build-sanitize build-threads)
	$(call beside,test-sanitize test-threads fuzz,tidy)

setup: $(READY) ## Install the toolchain and the dependencies under .env/

$(READY): environment.yml requirements-build.txt scripts/setup.sh
	scripts/setup.sh $(CUDA_MAJOR)
	touch $@

setup-tests: $(TESTS_READY) ## Add what only the tests need: linters, peers, Julia and servers

$(TESTS_READY): $(READY) requirements-dev.txt $(wildcard scripts/setup-*.sh)
	scripts/setup-tests.sh $(CUDA_MAJOR)
	touch $@

install: setup ## Install the package and its command into .env/
	python -m pip install --root-user-action=ignore --no-build-isolation --no-deps . \
		-Cbuild-dir=build/wheel -Ccmake.define.CMAKE_CUDA_ARCHITECTURES="$(CUDA_ARCHITECTURES)"

build: setup ## Build the library, the extension and the C++ tests in build/release
	cmake --preset release -DCMAKE_CUDA_ARCHITECTURES="$(CUDA_ARCHITECTURES)"
	cmake --build build/release

build-sanitize: setup
	cmake --preset sanitize -DZARRJET_PYTHON=ON
	cmake --build build/sanitize

build-threads: setup
	cmake --preset threads
	cmake --build build/threads --target zarrjet_tests

dist: setup .env/python311/bin/python ## Build the wheel, the sdist and the tarball in dist/
	cmake --preset dist
	cmake --build build/dist
	python packaging/pack.py build/dist dist

.env/python311/bin/python:
	source scripts/conda.sh; conda_install .env/python311 python=3.11

# The downloads, and the linters and manual of `make test`, use one core and run beside the compiler.
# The goals decide, since an earlier one than `test` may be the first to need this target.
MEANWHILE := $(if $(filter test,$(MAKECMDGOALS)),lint docs)
build-for-tests: setup
	trap wait EXIT; $(MAKE) setup-tests $(MEANWHILE) & $(MAKE) build; wait $$!

test-release: build-for-tests ## Run the C++, Python and Julia tests, on the GPU too if there is one
	ctest --preset release --parallel $(JOBS)
	PYTHONPATH="$(CURDIR)/build/release/python" $(PYTEST) $(if $(CUDA_MAJOR),--require-gpu)

test-packages: build-for-tests ## Pack build/release as `make dist` would, try that, and check the C ABI
	python packaging/pack.py build/release build/packages
	ZARRJET_DIST=build/packages $(PYTEST) tests/packaging

test-dist: dist setup-tests ## Try the files in dist/; not part of `make test`
	$(PYTEST) tests/packaging/release_only.py tests/packaging/test_*.py

# ASan must be loaded first, and libstdc++ with it so that it can intercept exceptions. Python
# itself leaks. Capturing at the level of descriptors would swallow a sanitizer's report. The
# emulated GPU is slow here, so it gets only its codecs' tests and those in C++. A child that is
# forked while a thread holds one of ASan's own locks hangs, so the tests of forks are left out.
test-sanitize: setup-tests build-sanitize ## Run them again without CUDA, under ASan and UBSan
	ASAN_OPTIONS=handle_sigill=1 ctest --preset sanitize --parallel $(JOBS)
	ASAN_OPTIONS=handle_sigill=1:detect_leaks=0:allocator_may_return_null=1 \
	LD_PRELOAD="$(CURDIR)/.env/lib/libasan.so:$(CURDIR)/.env/lib/libstdc++.so.6" \
	PYTHONPATH="$(CURDIR)/build/sanitize/python" $(PYTEST) --capture=sys -m "not gpu" \
		-k "(not emulated or test_gpu_codecs) and not fork and not a_child_inherits" \
		$(addprefix --ignore=tests/python/,$(ADAPTER_TESTS) $(GROWTH_TESTS))

fuzz: setup-tests ## Fuzz the GPU's decoders and encoders and the parsers, briefly and with a fixed seed
	scripts/fuzz.sh

# GCC 13's runtime needs less randomness in addresses than newer kernels have. A container may not
# allow turning that off.
test-threads: build-threads ## Run the C++ tests under ThreadSanitizer
	$$(setarch -R true 2>/dev/null && echo setarch -R) ctest --preset threads --parallel $(JOBS)

lint: setup-tests ## Check the formatting, and run ruff and mypy
	@echo "clang-format --dry-run --Werror"; clang-format --dry-run --Werror $(CXX_SOURCES)
	ruff format --check
	ruff check
	mypy

docs: setup-tests ## Build the manual as a site in build/site, and fail on a broken link
	python scripts/site_pages.py
	zensical build --clean --strict

tidy: setup-tests ## Run clang-tidy
	cmake --preset tidy --log-level=WARNING
	scripts/tidy.sh

format: setup-tests ## Format all code
	@clang-format -i $(CXX_SOURCES)
	ruff check --select I --fix
	ruff format

record-abi: setup-tests ## Add what is new in the C interface to its record
	python scripts/abi.py --renew

record-python: build-for-tests ## Renew the record of Python's signatures, and the Python reference
	PYTHONPATH="$(CURDIR)/build/release/python:$(CURDIR)/tests/python/support" \
		python tests/python/project/renew.py

clean: ## Remove what was built, and keep .env/
	rm -rf build dist
