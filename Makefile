PYTHON ?= python3
VENV ?= .venv
PYTEST = $(VENV)/bin/python -m pytest -q -n auto --dist worksteal
# One worker more than there are cores, since many of these tests wait.
BUSY_PYTEST = $(PYTEST) -n $$(($$(nproc) + 1))
# The tests start thousands of interpreters.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-as-user test-heavy test-all test-install lint docs components pins benchmarks

demo: $(VENV)/.installed
	$(VENV)/bin/agentcompat demo

test: $(VENV)/.installed
	$(BUSY_PYTEST) -m 'not heavy and not slow' $(OPTIONS)

test-slow: $(VENV)/.installed
	$(BUSY_PYTEST) -m 'not heavy and slow' $(OPTIONS)

test-as-user:
	sh scripts/test-as-ordinary-user.sh $(PYTHON) --cov --cov-append

test-heavy: components
	scripts/loopback-only $(PYTEST) -m 'heavy and not downloads' --durations 15
	$(PYTEST) -m downloads

test-all: test test-slow test-heavy

test-install: $(VENV)/.installed
	sh scripts/install-as-a-stranger.sh

lint: $(VENV)/.installed
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

docs: $(VENV)/.installed
	$(VENV)/bin/python scripts/generate_docs.py

components: $(VENV)/.installed
	set -e; for script in scripts/components/*.sh; do echo "$$script"; sh "$$script"; done

benchmarks: components
	benchmarks/install-peers.sh
	$(VENV)/bin/python -m benchmarks

pins: $(VENV)/.installed
	$(VENV)/bin/uv pip compile -q pyproject.toml --all-extras --group dev --universal --python-version 3.11 \
		--no-header --no-annotate -o requirements-dev.txt

$(VENV)/.installed: pyproject.toml requirements-dev.txt
	sh scripts/install.sh $(PYTHON) $(VENV)
	touch $@
