# Every target does its own set-up, and needs only Python 3.11 or later, Rust and make.

PYTHON ?= python3
VENV ?= .venv
VLLM_VENV ?= .venv-vllm
LOCAL_VENV ?= .venv-local
SGLANG_VENV ?= .venv-sglang
PORT ?= 8000
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet
RUST_SOURCES := Cargo.toml Cargo.lock $(shell find rust/core rust/bindings -name '*.rs' -o -name Cargo.toml)
PORTABLE := $(if $(filter Linux,$(shell uname)),--zig --compatibility manylinux2014)

export PYO3_PYTHON := $(abspath $(BIN))/python

.PHONY: demo serve test test-vllm test-sglang test-local lint docs bench bench-vllm wheel

demo: $(VENV)/.built
	$(BIN)/tokensieve generate --english --extra Max --require boat --require swim \
		--require brave --require-inflect --word-count 40-70 --sentence-words 18 --stats \
		"Write a short story in simple English about Max the dog. Use: boat, swim, brave."

test: $(VENV)/.built $(VENV)/.group-test
	cargo test --locked --package tokensieve-core
	$(BIN)/python -m pytest

# vLLM on the CPU, on this machine's loopback only, with all that tokensieve adds to it.
serve: $(VLLM_VENV)/.built
	TOKENSIEVE_VLLM_BACKEND=1 tests/vllm/serve_vllm.sh $(VLLM_VENV)/bin/python $(PORT) \
		--enable-auto-tool-choice --tool-call-parser hermes \
		--logits-processors tokensieve.vllm:LogitsProcessor

# Each file changes vLLM or torch for its whole process.
test-vllm: $(VLLM_VENV)/.built
	$(VLLM_VENV)/bin/python -m pytest tests/vllm/real_vllm.py
	$(VLLM_VENV)/bin/python -m pytest tests/vllm/real_manager.py
	$(VLLM_VENV)/bin/python -m pytest tests/vllm/real_server.py

bench-vllm: $(VLLM_VENV)/.built
	$(VLLM_VENV)/bin/python -m pip install --quiet --no-deps llama-models
	$(VLLM_VENV)/bin/python benches/vllm_batches.py

test-sglang: $(SGLANG_VENV)/.built
	$(SGLANG_VENV)/bin/python -m pytest tests/sglang/real_sglang.py tests/sglang/real_server.py

test-local: $(LOCAL_VENV)/.built $(LOCAL_VENV)/smollm2.gguf
	TOKENSIEVE_TEST_GGUF=$(LOCAL_VENV)/smollm2.gguf $(LOCAL_VENV)/bin/python -m pytest tests/local/real_*.py

lint: $(VENV)/.built $(VENV)/.group-test $(VENV)/.group-lint
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/lint-imports
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest tokensieve._core

docs: $(VENV)/.built $(VENV)/.group-docs
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build

bench: $(VENV)/.built $(VENV)/.group-bench $(VENV)/.peers
	$(BIN)/python -m pytest benches --benchmark-columns=mean,median,max,rounds \
		$(if $(MASKBENCH),--maskbench="$(MASKBENCH)") $(BENCH_OPTIONS)

# zig links against glibc 2.17, whatever this system has. maturin finds it through the PATH's Python.
wheel: $(VENV)/.group-wheel
	rm -f dist/tokensieve-* dist/tokensieve_slim-*
	$(BIN)/python scripts/collect_licences.py
	$(BIN)/maturin sdist --out dist
	PATH="$(abspath $(BIN)):$$PATH" maturin build --release --locked --out dist $(PORTABLE)
	$(BIN)/python scripts/slim_wheel.py
	$(BIN)/python scripts/check_dist.py

$(VENV)/.created:
	$(PYTHON) -m venv $(VENV)
	$(PIP) --upgrade 'pip>=25.1'
	touch $@

$(VENV)/.built: $(VENV)/.created pyproject.toml $(RUST_SOURCES)
	@echo "Installing torch and building the engine. The first time takes a few minutes."
	$(PIP) --editable .
	touch $@

$(VENV)/.group-%: $(VENV)/.created pyproject.toml
	$(PIP) --group $*
	touch $@

# Meta's package is wanted only for its tokenizer file. A peer that won't install is left out.
$(VENV)/.peers: $(VENV)/.built
	$(PIP) --no-deps llama-models
	-$(PIP) --group peers
	touch $@

# vLLM pins torch and transformers, so it gets an environment of its own.
$(VLLM_VENV)/.vllm: scripts/install_vllm.py
	$(PYTHON) -m venv $(VLLM_VENV)
	$(VLLM_VENV)/bin/python -m pip install --quiet --upgrade pip
	$(VLLM_VENV)/bin/python scripts/install_vllm.py
	touch $@

$(VLLM_VENV)/.built: $(VLLM_VENV)/.vllm pyproject.toml $(RUST_SOURCES)
	PYO3_PYTHON=$(abspath $(VLLM_VENV))/bin/python \
		$(VLLM_VENV)/bin/python -m pip install --quiet --no-warn-conflicts jsonschema pytest --editable .
	touch $@

$(SGLANG_VENV)/.sglang: scripts/install_sglang.py
	$(PYTHON) -m venv $(SGLANG_VENV)
	$(SGLANG_VENV)/bin/python -m pip install --quiet --upgrade pip
	$(SGLANG_VENV)/bin/python scripts/install_sglang.py
	touch $@

$(SGLANG_VENV)/.built: $(SGLANG_VENV)/.sglang pyproject.toml $(RUST_SOURCES)
	PYO3_PYTHON=$(abspath $(SGLANG_VENV))/bin/python \
		$(SGLANG_VENV)/bin/python -m pip install --quiet --no-warn-conflicts jsonschema pytest --editable .
	touch $@

# No torch here, which shows that llama.cpp and MLX need none. pip compiles llama.cpp.
$(LOCAL_VENV)/.engines: pyproject.toml
	$(PYTHON) -m venv $(LOCAL_VENV)
	$(LOCAL_VENV)/bin/python -m pip install --quiet --upgrade 'pip>=25.1'
	$(LOCAL_VENV)/bin/python -m pip install --quiet --group local
	touch $@

$(LOCAL_VENV)/.built: $(LOCAL_VENV)/.engines $(RUST_SOURCES)
	PYO3_PYTHON=$(abspath $(LOCAL_VENV))/bin/python \
		$(LOCAL_VENV)/bin/python -m pip install --quiet --no-deps --editable .
	touch $@

$(LOCAL_VENV)/smollm2.gguf: scripts/write_gguf.py | $(LOCAL_VENV)/.engines
	$(LOCAL_VENV)/bin/python scripts/write_gguf.py $@

# Needs `cargo install --locked cargo-fuzz` and a C++ compiler. New inputs go to the first folder.
FUZZ_SECONDS ?= 600
fuzz-%:
	mkdir -p fuzz/corpus/$*
	cargo fuzz run --sanitizer none $* fuzz/corpus/$* rust/core/tests/fuzzed/$* -- \
		-max_total_time=$(FUZZ_SECONDS) -max_len=600 -timeout=60 -rss_limit_mb=3000
