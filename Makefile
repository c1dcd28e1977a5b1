# Each target builds the virtual environment it needs. To choose the interpreter:
#     make test PYTHON=python3.12
PYTHON ?= python3
CORE := .venv-demo
DEV := .venv
OLDEST := .venv-oldest
PARALLEL := -n auto --maxprocesses 4 --dist worksteal
BENCHMARKS := fits interfaces reuse responses scan selection outcomes mixed groups scale features

.PHONY: demo test test-oldest validate lint docs bench check-install clean

demo: $(CORE)/installed
	@$(CORE)/bin/conjreg demo

test: $(DEV)/installed
	OPENBLAS_NUM_THREADS=1 $(DEV)/bin/pytest $(PARALLEL)

# With every dependency at its lower bound. TESTS may name some files. Old libraries use what
# their own dependencies have since deprecated, so only `make test` treats that as an error.
test-oldest: $(OLDEST)/installed
	OPENBLAS_NUM_THREADS=1 $(OLDEST)/bin/pytest $(PARALLEL) -W ignore::DeprecationWarning $(TESTS)

validate: $(DEV)/installed
	@$(DEV)/bin/python -c 'import conjreg.models'
	$(DEV)/bin/pytest validation -m '' -q -s
	$(DEV)/bin/pytest tests -m full -q
	$(DEV)/bin/python -m benchmarks.predictions
	$(DEV)/bin/python -m benchmarks.sampling
	$(DEV)/bin/python -m benchmarks.nonconjugate

lint: $(DEV)/installed
	$(DEV)/bin/ruff check .
	$(DEV)/bin/ruff format --check .
	$(DEV)/bin/mypy --strict src models
	$(DEV)/bin/lint-imports --no-cache

# Any warning, such as a broken link, is an error. The reference imports the PyMC models.
docs: $(DEV)/installed
	@$(DEV)/bin/python -c 'import conjreg.models'
	rm -rf build/site docs/generated
	$(DEV)/bin/sphinx-build --quiet --fail-on-warning --conf-dir docs . build/site
	@echo "Open build/site/index.html"

# SHAPES="300x5000 ..." times those shapes only. `python -m benchmarks.refresh` updates the manual.
bench: $(DEV)/installed
ifdef SHAPES
	$(DEV)/bin/python -m benchmarks.fits --shapes $(SHAPES)
	$(DEV)/bin/python -m benchmarks.interfaces --shapes $(SHAPES)
	$(DEV)/bin/python -m benchmarks.features --shapes $(SHAPES)
else
	for name in $(BENCHMARKS); do $(DEV)/bin/python -m benchmarks.$$name || exit; done
endif

check-install: $(DEV)/installed
	.ci/check-install $(DEV)/bin/python $(PYTHON)

clean:
	rm -rf $(CORE) $(DEV) .venv-oldest* build dist docs/generated src/*.egg-info *.egg-info

$(DEV)/installed: EXTRAS := [dev]
$(OLDEST)/installed: EXTRAS := [test]
$(OLDEST)/installed: PINS := $(OLDEST)/lower-bounds.txt
$(CORE)/installed $(DEV)/installed $(OLDEST)/installed: pyproject.toml
	@command -v $(PYTHON) > /dev/null || { \
		echo "conjreg needs Python 3.11 or later, but '$(PYTHON)' was not found." >&2; exit 1; }
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit( \
		"conjreg needs Python 3.11 or later, but this is Python %d.%d. " % sys.version_info[:2] + \
		"Choose a newer one, as in: make demo PYTHON=python3.12")'
	@echo "Installing conjreg into $(@D) ..." >&2
	@$(PYTHON) -m venv --clear $(@D)
	@$(if $(PINS),$(PYTHON) .ci/lower_bounds.py > $(PINS))
	@$(@D)/bin/python -m pip install --quiet --disable-pip-version-check \
		$(if $(PINS),--constraint $(PINS)) --editable '.$(EXTRAS)'
	@touch $@
