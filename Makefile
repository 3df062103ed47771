# Each target installs what it needs, on Debian or Ubuntu.
VENV := .venv
BIN := $(VENV)/bin
CALLERS_PATH := $(PATH)
export PATH := $(abspath $(BIN)):$(PATH)
# So that two checkouts share what ccache holds.
export CCACHE_BASEDIR := $(CURDIR)
# Without this, ccache keeps nothing that uses a precompiled header.
export CCACHE_SLOPPINESS := pch_defines,time_macros

.PHONY: build demo test test-unit test-e2e test-packages test-cluster test-inspect test-faults test-sanitize test-windows \
  test-trainers fuzz bench bench-inspect bench-merge windows package-linux package-arm package-macos package-windows test-arm lab lab-frameworks lab-profile lab-tune pairs fit gpu-check \
  portable stand-ins docs lint format system configure

build: configure
	cmake --build build --target trainpace

demo: build $(VENV)/.training
	cd lab/scripts && ../../build/trainpace run -- python slow_loader.py

test: test-unit test-e2e

test-unit: configure
	cmake --build build --target unit_tests
	build/tests/unit_tests --gtest_brief=1

test-e2e: build stand-ins $(VENV)/.checks $(VENV)/.models build/timm/.installed
	tools/install-system-packages e2e
	python tools/install_pythons.py
	pytest tests/e2e

windows: build/windows/build.ninja
	cmake --build build/windows --target trainpace

package-windows: windows $(VENV)/.checks
	python tools/package_windows.py

test-windows: build package-windows build/nvml-header/.installed
	cmake --build build/windows --target unit_tests stand_ins
	python tools/install_pythons.py windows
	pytest tests/windows
	python tools/run_tidy.py build/windows

# MinGW's false warnings come and go with inlining, so here only clang-tidy's are errors.
build/windows/build.ninja: | $(VENV)/.build build/static-sources/sources.cmake
	tools/install-system-packages windows
	cmake -S . -B build/windows -G Ninja --toolchain cmake/mingw.cmake -C build/static-sources/sources.cmake \
	  -DTRAINPACE_TESTS=ON

package-linux: build/static-sources/sources.cmake $(VENV)/.build $(VENV)/.checks
	python tools/package_linux.py x86_64

package-arm: build/static-sources/sources.cmake $(VENV)/.build $(VENV)/.checks
	python tools/package_linux.py aarch64

test-arm: package-arm
	tools/install-system-packages arm
	pytest tests/arm

package-macos: build/static-sources/sources.cmake $(VENV)/.build $(VENV)/.checks $(VENV)/.macos
	python tools/package_macos.py

test-packages: package-linux $(VENV)/.packages
	pytest tests/packages

build/static-sources/sources.cmake:
	tools/install-system-packages static
	tools/fetch-debian-sources $(@D) all

test-cluster: build $(VENV)/.checks $(VENV)/.training
	tools/install-system-packages cluster
	pytest tests/cluster

test-inspect: build stand-ins $(VENV)/.checks $(VENV)/.models
	python tools/install_old_torch.py
	pytest tests/inspect

test-trainers: $(VENV)/.checks $(VENV)/.training
	python tools/install_trainers.py
	pytest tests/trainers

test-faults: build $(VENV)/.checks
	tools/install-system-packages faults
	pytest tests/faults

test-sanitize: build/sanitize/build.ninja
	cmake --build build/sanitize --target unit_tests
	build/sanitize/tests/unit_tests --gtest_brief=1

fuzz: build/sanitize/build.ninja
	cmake --build build/sanitize --target fuzzer
	python tools/fuzz.py $(FUZZ_FLAGS)

build/sanitize/build.ninja: | $(VENV)/.build
	tools/install-system-packages sanitize
	CC=clang-19 CXX=clang++-19 cmake -S . -B build/sanitize -G Ninja -DTRAINPACE_TESTS=ON -DTRAINPACE_SANITIZE=ON

# These measure the wheel's program, which is what users install.
bench bench-merge: export MEASURED_PROGRAM ?= build/manylinux/trainpace
bench: build package-linux $(VENV)/.training $(VENV)/.bench build/hta/.installed
	cmake --build build --target sample_stacks write_month
	python lab/bench_cost.py; missed=$$?; python lab/bench_reading.py && exit $$missed

bench-inspect: build $(VENV)/.training
	python lab/inspect_overhead.py

bench-merge: build package-linux
	cmake --build build --target write_nodes
	python lab/bench_merge.py

lab: build stand-ins $(VENV)/.training $(VENV)/.lab
	python lab/run_lab.py $(CASES)

lab-frameworks: build stand-ins $(VENV)/.training $(VENV)/.lab build/frameworks/.installed
	python lab/run_lab.py --frameworks $(CASES)

# Apart from the venv, because transformers behaves otherwise once TensorFlow is installed.
build/frameworks/.installed: requirements/torch.txt requirements/frameworks.txt | $(BIN)/python
	tools/install-system-packages frameworks
	$(BIN)/python -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet -r requirements/torch.txt
	$(@D)/bin/python -m pip install --quiet -r requirements/frameworks.txt
	touch $@

lab-profile: build $(VENV)/.training $(VENV)/.lab
	python lab/run_profiles.py $(CASES)

lab-tune: build $(VENV)/.training $(VENV)/.lab build/ultralytics/.installed build/frameworks/.installed \
  build/train-doctor/.installed
	python lab/run_tunes.py $(TUNE_FLAGS) $(CASES)

build/ultralytics/.installed build/hta/.installed: build/%/.installed: requirements/%.txt | $(BIN)/python
	$(BIN)/python -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet -r $<
	touch $@

build/train-doctor/.installed: requirements/train-doctor.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --upgrade --no-deps --target $(@D) -r $<
	touch $@

pairs: build $(VENV)/.training
	python lab/run_pairs.py

fit: configure $(VENV)/.models
	cmake --build build --target cost_probe
	python lab/fit_costs.py $(MEASUREMENTS) $(FIT_FLAGS)

# Builds and installs nothing, so that it runs on any machine with a GPU and PyTorch.
PYTHON := python3
gpu-check: PATH := $(CALLERS_PATH)
gpu-check:
	$(PYTHON) lab/gpu_check.py $(CHECK_FLAGS)

# The program with its libraries beside it, to take to such a machine.
portable: build
	rm -rf build/portable && mkdir -p build/portable/lib
	cp build/trainpace build/portable/
	cp $$(ldd build/trainpace | awk '/=> \// && !/lib(c|m|stdc\+\+|gcc_s)\.so/ {print $$3}') build/portable/lib/

stand-ins: configure build/nvml-header/.installed
	cmake --build build --target stand_ins

build/nvml-header/.installed: requirements/nvml.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --upgrade --no-deps --target build/nvml-header -r $<
	touch $@

# Apart from the venv, because it lacks torchvision, and transformers would try to use it.
build/timm/.installed: requirements/timm.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --upgrade --no-deps --target build/timm -r $<
	touch $@

$(VENV)/.models $(VENV)/.lab: $(VENV)/.training

lint: configure build/nvml-header/.installed $(VENV)/.checks $(VENV)/.models
	python tools/check_layers.py
	git ls-files --cached --others --exclude-standard '*.cpp' '*.hpp' | xargs clang-format --dry-run --Werror
	ruff format --check
	ruff check
	mypy
	python tools/run_tidy.py build

docs: build
	python tools/write_rules_page.py

format: $(VENV)/.checks
	git ls-files --cached --others --exclude-standard '*.cpp' '*.hpp' | xargs clang-format -i
	ruff check --fix-only
	ruff format

configure: build/build.ninja

# Without Debian's source of the HTTP library, CMake takes the system's build of it, or fetches it.
build/build.ninja: | $(VENV)/.build
	-tools/fetch-debian-sources build/sources
	cmake -S . -B build -G Ninja -DTRAINPACE_TESTS=ON -DTRAINPACE_WERROR=$(if $(CI),ON,OFF) \
	  $$(test -e build/sources/sources.cmake && echo -C build/sources/sources.cmake) \
	  $$(command -v ccache >/dev/null && echo -DCMAKE_CXX_COMPILER_LAUNCHER=ccache)

system:
	@tools/install-system-packages

$(BIN)/python: | system
	python3 -m venv $(VENV)

$(VENV)/.training: requirements/torch.txt requirements/training.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -r requirements/torch.txt
	$(BIN)/python -m pip install --quiet -r requirements/training.txt
	touch $@

$(VENV)/.%: requirements/%.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -r $<
	touch $@
