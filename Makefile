# The export extra's libraries have no build for a later Python yet.
PYTHON ?= $(or $(shell command -v python$(shell cat .python-version)),python3)
VENV := .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
# The release that the figures in docs/ were measured with.
TORCH := torch==2.16.0
# The Donkey Car's library needs its own Python.
DONKEY_PYTHON ?= python3.11
DONKEY := .venv-donkey

.PHONY: run test test-donkey lint

run: $(VENV)/.run
	$(BIN)/python -m runtime --plugin sac --reward distance $(ARGS)

# The tests start hundreds of processes, which may not be allowed to cache bytecode themselves.
test: $(VENV)/.dev
	$(BIN)/python -m compileall -q runtime plugins hardware harness
	$(BIN)/python -m pytest -n 3 --dist loadfile $(ARGS)

test-donkey: $(VENV)/.dev $(DONKEY)/.ready
	DONKEY_PYTHON=$(DONKEY)/bin/python $(BIN)/python -m pytest tests/donkey $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(VENV)/.run: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet $(TORCH) --editable .
	touch $@

# Box2D has no build for this Python, so it is compiled, with the swig that is installed first.
$(VENV)/.dev: $(VENV)/.run
	$(BIN)/python -m pip install --quiet $(TORCH) --editable ".[dev]"
	PATH="$$PWD/$(BIN):$$PATH" $(BIN)/python -m pip install --quiet --no-build-isolation box2d-py
	touch $@

$(DONKEY)/.ready:
	$(DONKEY_PYTHON) -m venv $(DONKEY)
	$(DONKEY)/bin/python -m pip install --quiet donkeycar==5.3.0 onnxruntime
	touch $@
