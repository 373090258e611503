PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable

.PHONY: install demo test test-engines lint bench dist constraints

install: .venv/installed

demo: .venv/installed
	@$(BIN)/pilot demo $(ARGS)

test: .venv/installed-dev
	$(BIN)/pytest $(ARGS)

# Installs and starts the real engines, one at a time. ENGINES=dagster chooses some.
ENGINES ?= $(basename $(notdir $(wildcard tests/engines/cases/[a-z]*.py)))
test-engines: .venv/installed-dev
	PILOT_TEST_ENGINES="$(ENGINES)" $(BIN)/pytest tests/engines -m real $(ARGS)

# mypy's Django plugin loads the settings, which would otherwise create the real home.
lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PILOT_HOME=.venv/lint-home $(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

bench: .venv/installed-temporal
	$(BIN)/python -m benchmarks $(ARGS)

# Both wheels: the server's, and pilot-client.
dist: | $(BIN)/pip
	rm -f dist/pilot*.whl
	$(BIN)/pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir dist . ./pilot/client

# Pins the newest versions that pyproject.toml allows.
constraints:
	$(PYTHON) -m venv --clear .venv/pinning
	.venv/pinning/bin/pip install --quiet '.[dev]'
	.venv/pinning/bin/pip freeze --exclude pilot > constraints.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "pilot needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	@touch $@

.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[$*]'
	@touch $@ .venv/installed
