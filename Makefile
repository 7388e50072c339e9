PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint bench coverage pictures r-answers

demo: $(VENV)/.package
	$(BIN)/varshare explain examples/penguins.csv -y body_mass_g -x flipper_length_mm -x species

test: $(VENV)/.test
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile

lint: $(VENV)/.test $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.grid
	$(BIN)/python -m benchmarks.compiling

coverage: $(VENV)/.bench
	$(BIN)/python -m benchmarks.coverage

pictures: $(VENV)/.test
	$(BIN)/python docs/pictures/draw.py

r-answers:
	for name in groups anova linear within formulas mixed mixed_effects mixed_coefficients survey twins kin plan; do Rscript tests/r/$$name.R || exit 1; done

# pip learnt to install dependency groups in 25.1.
$(VENV)/.package: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q "pip>=25.1"
	$(BIN)/python -m pip install -q -e .
	touch $@

$(VENV)/.test $(VENV)/.lint $(VENV)/.bench: $(VENV)/.%: $(VENV)/.package
	$(BIN)/python -m pip install -q -e ".[stats,dask]" --group $*
	touch $@
