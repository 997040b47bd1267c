PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
# A file's tests share their maps and servers, so they stay in one process. ARGS=-n0 runs all in one.
# The processes fill the cores, so BLAS threads would only wait for each other.
PYTEST := OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses logical --maxprocesses 4 --dist loadfile

.PHONY: install run test test-slow lint client constraints

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

run: install
	$(BIN)/betimes serve --demo $(ARGS)

test: install
	$(PYTEST) -m 'not slow' $(ARGS)

# These drive a browser, kill processes, start clusters and databases, build a wheel, try the limits,
# generate clients and requests, or run long experiments.
test-slow: install
	$(PYTEST) -m slow $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo --no-cache

# Writes the Python client to dist/betimes-client, with no server running.
CLIENT ?= dist/betimes-client
client: install
	mkdir -p $(CLIENT)
	$(BIN)/python -c 'import json, app.main; print(json.dumps(app.main.create_app().openapi()))' > $(CLIENT).json
	PATH="$(CURDIR)/$(BIN):$$PATH" openapi-python-client generate --path $(CLIENT).json \
		--output-path $(CLIENT) --meta setup --overwrite --fail-on-warning

# Pins what is installed now. Upgrade a package in .venv, test, and then run this.
constraints:
	$(BIN)/pip freeze --exclude-editable > constraints.txt
