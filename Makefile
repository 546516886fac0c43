PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
NEWEST_PYTHON ?= python3.13
LABELLING_TOOLS := $(VENV)/labelling-tools
NEWEST := $(CURDIR)/.venv-newest
# Tests start hundreds of processes, each of which would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-newest lint labelling-tools

demo: $(VENV)/.base
	$(BIN)/robustsurg-segment --demo -o demo.mp4 --overwrite

test: $(VENV)/.dev labelling-tools
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

# The base install as a new user gets it: a wheel, the newest Python, the newest dependencies.
test-newest:
	$(NEWEST_PYTHON) -m venv $(NEWEST)
	$(NEWEST)/bin/python -m pip install --quiet --upgrade --upgrade-strategy eager ".[test]"
	cd $(NEWEST) && bin/robustsurg-segment --demo --end 1 -o demo.mp4 --report demo --overwrite
	$(NEWEST)/bin/pytest --numprocesses 2 --dist loadfile tests/video tests/runtime

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

labelling-tools: $(LABELLING_TOOLS)/.installed

# Their bounds clash with ours and with each other's, so only the round trips have them in reach.
$(LABELLING_TOOLS)/.installed: tests/labelling/tools.txt | $(BIN)/python
	rm -rf $(LABELLING_TOOLS)
	$(BIN)/python -m pip install --quiet --no-deps --no-compile --target $(LABELLING_TOOLS) -r $<
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e ".[train,app,cluster,ort,rtx,dev]"
	touch $@
