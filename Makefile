# Every target sets up what it needs, given Python 3.11+, Rust 1.89+ and make.
PYTHON ?= python3
BIN := .venv/bin
BENCH := target/bench-venv
LOWEST := target/lowest-venv
SOURCES := Cargo.toml Cargo.lock .cargo/config.toml $(shell find rust -name '*.rs' -o -name Cargo.toml)
NATIVE := python/facecore/_native.abi3.so
# CompreFace's client pins a library from before urllib3 2, so it comes without its dependencies.
SDK := compreface-sdk==0.6.0

.PHONY: demo test lint docs lowest arm package bench results constants clean

demo: $(NATIVE)
	$(BIN)/facecore demo

test: lint docs
	cargo test --locked
	$(BIN)/pytest --numprocesses logical --maxprocesses 4

lint: $(NATIVE) .venv/tools
	cargo fmt --all --check
	PYO3_PYTHON=$(abspath $(BIN)/python) cargo clippy --locked --workspace --all-targets -- -D warnings
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest --mypy-config-file pyproject.toml facecore._native

docs: .venv/tools
	$(BIN)/mkdocs build --quiet

# The tests, at the lowest version of each dependency that we declare.
lowest: $(NATIVE) .venv/tools
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip compile --quiet --python $(LOWEST) --resolution lowest-direct --all-extras \
		pyproject.toml --output-file $(LOWEST)/pins.txt
	$(BIN)/uv pip install --quiet --python $(LOWEST) --requirement $(LOWEST)/pins.txt \
		--group test --editable .
	$(BIN)/uv pip install --quiet --python $(LOWEST) --no-deps $(SDK)
	$(LOWEST)/bin/pytest --numprocesses logical --maxprocesses 4 $(ARGS)

# The kernels' tests for 64-bit ARM, emulated. It needs Rust's standard library for that target,
# and Debian's qemu-user, gcc-aarch64-linux-gnu and libc6-dev-arm64-cross.
arm: export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER = aarch64-linux-gnu-gcc
arm: export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER = qemu-aarch64 -L /usr/aarch64-linux-gnu
arm:
	cargo test --locked --release --tests --target aarch64-unknown-linux-gnu --target-dir target/arm

# Builds the source distribution, and installs and runs it away from the checkout with no extras.
package: .venv/tools
	rm -rf dist && $(BIN)/maturin sdist --out dist
	set -e; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; cd "$$scratch"; \
	$(abspath $(BIN)/python) -m venv env; env/bin/pip install --quiet $(CURDIR)/dist/*.tar.gz; \
	env/bin/facecore demo; env/bin/python $(CURDIR)/tests/smoke.py

bench: $(NATIVE) $(BENCH)/peers
	cargo bench --locked
	$(BENCH)/bin/pytest benches -q $(ARGS)

# Rewrites the generated tables of docs/; needs the data sets under FACECORE_DATA.
results: $(NATIVE) $(BENCH)/peers
	$(BENCH)/bin/python benches/results.py $(ARGS)

constants: $(NATIVE) .venv/tools
	PYTHONPATH=tests $(BIN)/python tools/fit_elastic.py
	PYTHONPATH=tests $(BIN)/python tools/fit_centres.py
	PYTHONPATH=tests $(BIN)/python tools/fit_sface.py

clean:
	rm -rf .venv target dist $(NATIVE)

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet 'pip>=25.1'

$(NATIVE): pyproject.toml $(SOURCES) .venv/pyvenv.cfg
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/tools: pyproject.toml | $(NATIVE)
	$(BIN)/pip install --quiet --group test --editable '.[plot,server,dask]'
	$(BIN)/pip install --quiet --no-deps $(SDK)
	touch $@

# The peers live apart, because OpenCV's contrib build clashes with the one in the tests.
$(BENCH)/peers: pyproject.toml
	$(PYTHON) -m venv $(BENCH)
	$(BENCH)/bin/pip install --quiet 'pip>=25.1'
	$(BENCH)/bin/pip install --quiet --group bench --editable .
	touch $@
