PYTHON ?= python3
# Neural Tangents needs an old JAX, which has builds for Python 3.10 to 3.12 only.
PEER_PYTHON ?= python3.12
BIN := .venv/bin
PYTEST := $(BIN)/pytest -n 2 --dist loadfile

.PHONY: run test test-fast lint site record bench

run: .venv/run-ready
	$(BIN)/nngp $(ARGS)

test: .venv/dev-ready
	$(PYTEST) $(ARGS)

test-fast: .venv/dev-ready
	$(PYTEST) -m "not slow" $(ARGS)

lint: .venv/dev-ready node_modules/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	npm run --silent lint

site: .venv/run-ready
	$(BIN)/nngp export site $(ARGS)

record: .venv/run-ready
	$(BIN)/python -m tools.record_jobs $(ARGS)

bench: .venv/dev-ready .venv-peer/ready
	$(BIN)/python -m benchmarks --peer .venv-peer/bin/python $(ARGS)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15) and "Python 3.15 or newer is needed: try make PYTHON=python3.15")'
	$(PYTHON) -m venv .venv

.venv/run-ready: requirements.txt pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/dev-ready: requirements.txt pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/run-ready

node_modules/ready: package-lock.json
	npm ci --silent
	touch $@

.venv-peer/ready:
	PYENV_VERSION=3.12 $(PEER_PYTHON) -m venv .venv-peer
	.venv-peer/bin/pip install --quiet jax==0.4.30 jaxlib==0.4.30 'numpy<2' 'scipy<1.14' frozendict absl-py
	.venv-peer/bin/pip install --quiet --no-deps neural-tangents==0.6.5
	touch $@
