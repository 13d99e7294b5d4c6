PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
EXTRAS := anthropic,openai,cost,docx,pdf,postgres,tables,schema,langgraph,mcp,openai-agents,otel,pydantic-ai,temporal

.PHONY: demo test test-lowest lint docs mutate benchmark test-local test-live

demo: $(VENV)/.core
	@PATH="$(abspath $(BIN)):$$PATH" sh examples/demo/demo.sh

test: $(VENV)/.dev
	$(BIN)/python -m pytest -q -n auto

# The same tests at the lowest versions that pyproject.toml allows.
test-lowest: $(VENV)/.core
	$(BIN)/python -m pip install -q uv
	$(BIN)/uv venv -q --clear --seed --python $(BIN)/python .venv-lowest
	$(BIN)/uv pip install -q --compile-bytecode --python .venv-lowest --resolution lowest-direct -e ".[$(EXTRAS)]" --group dev
	.venv-lowest/bin/python -m pytest -q -n auto

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.dev
	$(BIN)/python -m scripts.generate_docs
	$(BIN)/python tests/checks/test_report_schema.py

mutate: $(VENV)/.dev
	$(BIN)/python scripts/mutate.py

benchmark: $(VENV)/.core
	$(BIN)/python -m benchmarks

# Every adapter against llama.cpp on loopback. Needs micromamba, and downloads about 2 GB once.
test-local: $(VENV)/.dev
	PYTHON=$(BIN)/python tests/live/local.sh

# The same tests against the hosted APIs. Needs ANTHROPIC_API_KEY or OPENAI_API_KEY, and spends money.
test-live: $(VENV)/.dev
	AGENTGATE_LIVE=1 $(BIN)/python -m pytest tests/live

$(VENV)/.core: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q -e .
	$(BIN)/python -m compileall -q agentgate
	touch $@

$(VENV)/.dev: $(VENV)/.core
	$(BIN)/python -m pip install -q "pip>=25.1"
	$(BIN)/python -m pip install -q -e ".[$(EXTRAS)]" --group dev
	touch $@
