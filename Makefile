PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint deep

demo: .venv/installed
	$(BIN)/station demo

test: .venv/installed
	$(BIN)/python -m station.cli.precompile  # or two workers would each compile
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -m clockless -n 2 --dist loadfile
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -m 'not clockless'

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# PyTorch is several gigabytes, so the networks' tests skip until it is asked for.
deep: .venv/installed
	$(BIN)/pip install --quiet --editable '.[deep]'

.venv/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit("station needs Python 3.11 or later: try make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
