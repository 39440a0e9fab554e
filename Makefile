PYTHON ?= python3
BIN := .venv/bin
GENERATOR := .venv/generator
PROTOC := PATH="$(CURDIR)/$(GENERATOR)/bin:$$PATH" python -m grpc_tools.protoc -Iproto
PIP := -m pip install --quiet --disable-pip-version-check
# The tests start hundreds of processes, and each would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo play test test-slow lint docs proto blocking settings pins bench soak

demo: .venv/with-web ## Watch bots play a game on a real server
	$(BIN)/kosyak demo

play: .venv/with-web ## Open the table in a browser
	$(BIN)/kosyak serve --http 127.0.0.1:8080 --open

# Three workers keep two cores busy, since many tests wait for a server's timeouts.
test: .venv/with-test
	$(BIN)/pytest -n 3 --dist worksteal -m 'not slow'

test-slow: .venv/with-test
	$(BIN)/pytest -n 2 --dist worksteal -m slow

lint: .venv/with-test .venv/with-docs .venv/with-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/with-docs ## Build the manual and the Python reference in site/
	$(BIN)/mkdocs build --strict

bench: .venv/with-bench ## Measure the server and the bots
	$(BIN)/python -m benchmarks $(ARGS)

soak: .venv/with-test ## Play on two replicas through faults, and check the store
	$(BIN)/python -m tests.soak $(ARGS)

proto: $(GENERATOR)/ready ## Regenerate the committed code
	$(PROTOC) \
		--python_out=. --mypy_out=quiet:. --grpc_python_out=. --mypy_grpc_out=quiet:. \
		proto/kosyak/v1/kosyak.proto
	$(PROTOC) -I. \
		--python_out=. --mypy_out=quiet:. kosyak_service/_table/encoding/stored.proto

blocking: .venv/with-lint ## Rewrite the blocking client after a change to the asyncio one
	$(BIN)/python scripts/write_blocking_client.py >.venv/blocking.py
	$(BIN)/ruff check --quiet --config pyproject.toml --select F401,F811,I --fix .venv/blocking.py
	$(BIN)/ruff format --quiet --config pyproject.toml .venv/blocking.py
	mv .venv/blocking.py kosyak_client/_blocking.py

settings: .venv/with-web ## Rewrite docs/settings.md after a change to the server's flags
	$(BIN)/python scripts/write_settings_page.py >docs/settings.md

pins: ## Pin what the image installs; ARGS=--upgrade takes the latest releases
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate $(ARGS) \
		--extra postgres --extra web --extra otel pyproject.toml -o deploy/constraints.txt

# Not bin/python, which a venv that failed halfway has too.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Kosyak needs Python 3.11 or later: try make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/with-web: pyproject.toml | $(BIN)/pip
	$(BIN)/python $(PIP) --editable '.[web]'
	@touch $@

# One of pyproject.toml's dependency groups, which the pip that comes with Python may not know.
.venv/with-%: pyproject.toml | $(BIN)/pip
	$(BIN)/python $(PIP) 'pip>=25.1'
	$(BIN)/python $(PIP) --editable '.[postgres,web,otel]' --group $*
	@touch $@

.PRECIOUS: .venv/with-%

$(GENERATOR)/ready: proto/requirements.txt | $(BIN)/pip
	$(PYTHON) -m venv $(GENERATOR)
	$(GENERATOR)/bin/python $(PIP) -r $<
	@touch $@
