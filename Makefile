PYTHON ?= python3
BIN := .venv/bin

# Or each process that the tests start would compile Loopbot again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test install sandbox

demo: install
	@$(BIN)/loopbot demo

test: install
	@sh scripts/need.sh node nodejs
	@sh scripts/need.sh npm npm
	@sh scripts/need.sh chromium chromium
	@sh scripts/need.sh systemd-analyze systemd
	@ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || sh scripts/need.sh initdb postgresql
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q -n 4 --dist worksteal

install: .venv/installed sandbox

# Without bubblewrap the demo still plays, and says what is missing.
sandbox:
	-@[ "$$(uname)" != Linux ] || sh scripts/need.sh bwrap bubblewrap

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Loopbot needs Python 3.11 or later: make PYTHON=python3.11")'
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || sh scripts/need.sh ensurepip python3-venv
	@echo "Installing Loopbot and its dependencies into .venv"
	@$(PYTHON) -m venv .venv
	@$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@
