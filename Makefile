PYTHON ?= python$(shell cat .python-version)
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
	@command -v $(PYTHON) >/dev/null || { echo "station needs $(PYTHON). Install it, or give its path: make PYTHON=..." >&2; exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
