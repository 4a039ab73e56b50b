PYTHON ?= python3
export OPENBLAS_NUM_THREADS ?= 1
# Or each of the tests' many processes would compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --no-compile --constraint requirements.lock --editable
# One worker more than a small machine has cores, since many tests wait. Files keep their order, or those with one long
# test would come last and leave the other workers idle.
PYTEST := $(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

.PHONY: demo install test test-all lint docs bench lock

demo: .venv/installed
	$(BIN)/inline demo $(ARGS)

install: .venv/installed

test: LEFT_OUT := --ignore tests/system --ignore tests/accuracy

test-all: node_modules/installed

test test-all: .venv/installed-dev
	$(PYTEST) $(LEFT_OUT) $(ARGS)

lint: .venv/installed-dev node_modules/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npx biome ci --error-on-warnings

docs: .venv/installed
	$(BIN)/python -m inline.config.reference > docs/operate/station-toml.md

BENCHMARKS ?= speed latency sand_speed service scaling meat_accuracy detection sand sieve carcass movement quality drift endurance readers soak dashboard

bench: .venv/installed-dev
	$(INSTALL) '.[bench]'
	rm -rf benchmarks/.station
	for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name || exit; done

# Needs uv, which resolves for every platform and Python version at once.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		pyproject.toml --output-file requirements.lock

$(BIN)/pip:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11, 1) and "inline needs Python 3.11.1 or later")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml requirements.lock | $(BIN)/pip
	$(INSTALL) .
	touch $@

.venv/installed-dev: pyproject.toml requirements.lock | $(BIN)/pip
	$(INSTALL) '.[basler,genicam,cluster,ct,opcua,mqtt,dev]'
	touch $@ .venv/installed

node_modules/installed: package.json package-lock.json
	npm ci --no-audit --no-fund
	touch $@
