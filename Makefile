PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-real lint benchmark

# Shows a real program's tree, and diagnoses a broken example.
demo: .venv/has-symsim
	@SYMSIM=$(abspath $(BIN)/symsim) sh examples/demo.sh

test: .venv/has-test
	@sh tests/install-packages
	@$(BIN)/python -m compileall -q symsim  # hundreds of tests start it anew
	$(BIN)/pytest -q -n auto

# Downloads several gigabytes of real packages, once, into ~/.cache/symsim-real.
test-real: .venv/has-test .venv/has-real
	@sh tests/install-packages
	$(BIN)/pytest -q -n auto --real tests/real

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/has-test
	$(BIN)/python -m benchmarks.run

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-symsim: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	@touch $@

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e '.[graph,$*]'
	@touch $@
