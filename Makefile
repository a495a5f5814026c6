PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint requirements.txt

# The official clients stop at Python 3.11. Without one, their tests are skipped.
OFFICIAL := .venv-official
OFFICIAL_PYTHON ?= $(firstword $(foreach python,$(PYTHON) python3.11,$(shell \
	$(python) -c "import sys; sys.version_info < (3, 12) and print('$(python)')" 2>/dev/null)))
OFFICIAL_INSTALL := $(OFFICIAL)/bin/python -m pip install --quiet -c tests/official/requirements.txt

PEERS := .venv-peers

.PHONY: race test lint bench

# Options go in ARGS: make race ARGS="--policy hjb --sim localhost"
race: $(VENV)/.racing
	@$(BIN)/hjb-racer race $(ARGS)

test: $(VENV)/.developing $(if $(OFFICIAL_PYTHON),$(OFFICIAL)/.ready)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal $(ARGS)

lint: $(VENV)/.developing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Sections go in ARGS: make bench ARGS="physics hjb"
bench: $(VENV)/.developing $(PEERS)/.ready
	$(BIN)/python -m benchmarks $(ARGS)

$(VENV)/.racing: pyproject.toml requirements.txt
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.developing: $(VENV)/.racing
	$(INSTALL) --editable ".[train,adapt,export,gym,optimum,pictures,search,dev]"
	@touch $@

# airsim's setup.py imports the package, so its needs must be there first.
$(OFFICIAL)/.ready: tests/official/requirements.txt
	$(OFFICIAL_PYTHON) -m venv $(OFFICIAL)
	$(OFFICIAL_INSTALL) numpy wheel msgpack-rpc-python
	$(OFFICIAL_INSTALL) --no-build-isolation --no-deps airsim airsimdroneracinglab
	@touch $@

$(PEERS)/.ready: benchmarks/peers.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/python -m pip install --quiet --requirement $< --editable ".[gym]"
	@touch $@
