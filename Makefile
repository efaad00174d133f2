PYTHON ?= python3
CORES ?= all
DATA ?= data
DEVICE ?= cpu
PEER ?= .venv-peer/bin/python
FAST := tests/engine/test_game.py tests/methods tests/metrics tests/models/test_models.py tests/backends \
	tests/api/test_explain.py tests/api/test_storage.py tests/analysis/test_ranks.py tests/documents/test_words.py
BIN := .venv/bin
PIP := -m pip install --quiet --disable-pip-version-check

.PHONY: setup quick reference test test-fast lint docs test-wheel test-slurm bench bench-gpu check-gpu

setup: .venv/installed

.venv/installed: envs/requirements.txt envs/development.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python $(PIP) -r envs/requirements.txt -r envs/development.txt
	$(BIN)/python $(PIP) --no-deps --no-build-isolation --editable .
	touch $@

.venv-peer/installed: envs/peer.txt
	$(PYTHON) -m venv .venv-peer
	.venv-peer/bin/python $(PIP) -r envs/peer.txt
	touch $@

quick: setup
	$(BIN)/snakemake --cores $(CORES) --config preset=quick

reference: setup
	$(BIN)/docxeval report results/reference --out results/reference/report --no-downloads
	$(BIN)/docxeval report results/reference --out results/reference-with-downloads

test: setup
	$(BIN)/pytest $(TESTS)

test-fast: setup
	$(BIN)/pytest -q $(FAST)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: setup
	$(BIN)/mkdocs build

test-wheel: setup
	tests/wheel/run

test-slurm: setup
	tests/slurm/run

bench: setup .venv-peer/installed
	$(BIN)/python -m benchmarks.peer --peer-python $(PEER) --data $(DATA) --device $(DEVICE) $(OPTIONS)
	$(BIN)/python -m benchmarks.vision_language --data $(DATA) --device $(DEVICE)

bench-gpu: setup
	$(BIN)/python -m benchmarks.gpu

# It installs nothing, so it takes the torch that is there: that of .venv, or else that of PYTHON.
check-gpu:
	PYTHONPATH="$(CURDIR)/src$${PYTHONPATH:+:$$PYTHONPATH}" $(or $(wildcard $(BIN)/python),$(PYTHON)) -m benchmarks.check_gpu --peer-python $(PEER)
