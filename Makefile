PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin

.PHONY: run install test test-quick lint format test-install offline-kit bench faults

# The demo keeps its data in the checkout, apart from any real installation.
run: install
	TRAITMARK_HOME="$${TRAITMARK_HOME:-.demo}" $(BIN)/traitmark up --demo --port $(PORT)

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 15) or sys.exit("Traitmark needs Python 3.15. Name it with PYTHON=python3.15.")'
	$(BIN)/python -c 'import sys; sys.exit(sys.version_info < (3, 15))' 2>/dev/null || $(PYTHON) -m venv --clear .venv
	$(if $(TORCH_CPU_INDEX),$(BIN)/pip install --no-deps -c constraints.txt -i $(TORCH_CPU_INDEX) torch)
	$(BIN)/pip install -c constraints.txt -e '.[dev]'
	touch $@

# Open edX's side of LTI, which the tests launch from.
.venv-edx/installed: tests/open_edx/requirements.txt
	test -x .venv-edx/bin/pip || $(PYTHON) -m venv .venv-edx
	.venv-edx/bin/pip install -r $<
	touch $@

# A file's tests stay on one worker, where they share its fixtures. The workers fill the cores, so
# each gets one thread for arithmetic. Cached bytecode saves a second in each process that tests start.
PYTEST := OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses=auto --maxprocesses=4 \
	--dist=loadgroup --no-loadscope-reorder

test: lint .venv-edx/installed
	$(PYTEST) --durations=25

test-quick: install
	$(PYTEST) -m "not slow"

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	TRAITMARK_TEST_EMBEDDED=1 $(BIN)/python manage.py makemigrations --check --dry-run --settings=tests.settings

format: install
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

test-install: install
	$(BIN)/pytest tests/packaging/check_*.py

# Every figure of docs/benchmarks.md. It needs TRAITMARK_DATA and a quiet machine. Each part runs
# even if an earlier one misses a goal.
BENCHMARKS := regression speed feedback_cost service "fitting speed" scaling pages
bench: install
	missed=0; for part in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$part || missed=1; done; \
	exit $$missed

faults: install
	@$(BIN)/python -m benchmarks.faults --rounds 2

# All that an install with no network needs, for this machine's Python version and processor.
offline-kit: install
	rm -rf build dist/offline
	$(BIN)/pip wheel -c constraints.txt --wheel-dir dist/offline/wheels .
	HF_HUB_CACHE=dist/offline/models $(BIN)/traitmark-scorer fetch $(FETCH_RECIPES)
	chmod -R a+rX dist/offline
