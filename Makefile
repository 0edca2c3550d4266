# Each target sets up .venv by itself. It needs only Python 3.11 or newer, and make.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
ARGS ?=

.PHONY: run test test-slow test-live check format docs site bench simulate clean

run: $(VENV)/.base
	@$(BIN)/arena run $(ARGS)

PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

test: $(VENV)/.test
	$(PYTEST) -m 'not live and not slow' $(ARGS)

# The tests that start processes, install packages or simulate. tests/conftest.py lists them.
test-slow: $(VENV)/.test
	$(PYTEST) -m 'not live and slow' $(ARGS)

# It also needs browsers, their drivers and micromamba on the PATH, and downloads small models.
test-live: $(VENV)/.live
	$(BIN)/python tests/live/models/prepare.py
	$(BIN)/python tests/live/packages.py
	$(BIN)/pytest -m live tests/live $(ARGS)

check: $(VENV)/.check
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.check
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

# The reference pages, from the code.
docs: $(VENV)/.base
	$(BIN)/python docs/reference.py

# The manual as a site in build/site, with navigation and search. A broken link fails it.
site: $(VENV)/.site
	rm -rf build/site
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env --conf-dir docs --doctree-dir build/doctrees . build/site
	cp build/site/README.html build/site/index.html
	@echo "Open build/site/index.html"

# In a venv of its own, installed as a user would have it.
bench:
	test -e .cache/bench/bin/python || $(PYTHON) -m venv .cache/bench
	rm -rf build
	.cache/bench/bin/python -m pip install --quiet --disable-pip-version-check '.[dashboard,dask]'
	.cache/bench/bin/python tests/benchmarks/bench.py $(ARGS)

# The docs' figures from many simulated runs. The last needs XSTest's replies in ARENA_TEST_DATA.
simulate: $(VENV)/.test
	for name in run tune gate ledger planted check label; do $(BIN)/python tests/simulations/$$name.py || exit; done
	$(BIN)/python tests/simulations/review.py "$$ARENA_TEST_DATA"

clean:
	rm -rf $(VENV) .cache build dist *.egg-info

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.test: EXTRAS = [test]
$(VENV)/.check: EXTRAS = [lint]
$(VENV)/.site: EXTRAS = [docs]
$(VENV)/.live: EXTRAS = [test,live,hf]
$(VENV)/.base $(VENV)/.test $(VENV)/.check $(VENV)/.site $(VENV)/.live: setup.cfg | $(BIN)/python
	@echo "Installing into $(VENV) ..."
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.$(EXTRAS)'
	@touch $@
