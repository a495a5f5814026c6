PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint requirements.txt

.PHONY: race test lint

# Options go in ARGS: make race ARGS="--policy hjb --sim localhost"
race: $(VENV)/.racing
	@$(BIN)/hjb-racer race $(ARGS)

test: $(VENV)/.developing
	$(BIN)/pytest $(ARGS)

lint: $(VENV)/.developing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(VENV)/.racing: pyproject.toml requirements.txt
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.developing: $(VENV)/.racing
	$(INSTALL) --editable ".[train,optimum,dev]"
	@touch $@
