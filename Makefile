PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test quick lint docs benchmark constraints

demo: $(INSTALLED)
	test -f demo/mspp.yaml || $(BIN)/mspp demo demo --no-serve
	$(BIN)/mspp -C demo serve

test: $(INSTALLED)
	$(BIN)/pytest -n 2 --dist worksteal

# The tests that need no server, browser, Dagster or Spark, and are not marked slow.
quick: $(INSTALLED)
	MSPP_QUICK=1 $(BIN)/pytest -n 2 --dist worksteal -m "not slow" \
		--ignore tests/console --ignore tests/hosting --ignore tests/assets --ignore tests/sensors

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Writes the pages that are generated from the code.
docs: $(INSTALLED)
	$(BIN)/python -m docs.generators

benchmark: $(INSTALLED)
	$(BIN)/python -m benchmarks

# Pins what is installed now.
constraints:
	$(BIN)/pip freeze --exclude-editable > constraints.txt

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is needed.")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
