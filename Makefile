PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo install test lint constraints

demo: .venv/installed
	$(BIN)/reclens demo $(ARGS)

install: .venv/installed

# The tests start hundreds of processes. Each would compile our code where Python may not cache it.
test: .venv/installed-dev
	$(BIN)/python -m compileall -q recsys_core app
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Pins the newest versions that fit pyproject.toml, for every platform. TensorFlow holds h5py
# to a narrow range that differs between its wheels, so no one pin would fit every Python.
constraints: $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-emit-package h5py --no-header --no-annotate --quiet \
		--output-file constraints.txt $(ARGS)

$(BIN)/uv:
	$(PYTHON) -c "import sys; (3, 11) <= sys.version_info < (3, 15) or sys.exit('The pins are for Python 3.11 to 3.14: make PYTHON=python3.12')"
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --python $(BIN)/python --compile-bytecode -c constraints.txt -e .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --python $(BIN)/python --compile-bytecode -c constraints.txt -e '.[dev]'
	touch $@
