PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: demo test timed clockless lint deep

demo: .venv/installed
	$(BIN)/station demo

test: .venv/installed
	$(BIN)/python -m station.cli.precompile  # or each worker would compile
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(MAKE) --jobs 2 --keep-going --output-sync timed clockless

# These drive lines in real time, and so mostly wait. The rest take only the time that they leave.
timed: .venv/installed
	$(BIN)/pytest -m 'not clockless'

clockless: .venv/installed
	chrt --idle 0 $(BIN)/pytest -m clockless -n 2 --dist loadfile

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
