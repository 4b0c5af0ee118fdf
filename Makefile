PYTHON ?= python3
PUBLISHED ?= download
# With the environment first on PATH, a target runs as it would once the environment is activated.
export PATH := $(CURDIR)/.venv/bin:$(PATH)
CONFIGS = examples/questions
QUESTIONS = $(basename $(notdir $(wildcard $(CONFIGS)/*.yaml)))
BOUNDS_TESTS = tests/test_commands.py tests/workflow/test_any_snakemake.py $(addprefix tests/user_series/test_,reading.py time.py files.py future.py)

.PHONY: figures reference test test-slurm test-bounds test-gpu lint benchmark benchmark-gpu lock

figures: .venv
	.venv/bin/snakemake figures $(ARGS)

reference: $(QUESTIONS:%=reference-%)
	.venv/bin/snakemake figures $(ARGS) --config preset=reference "published=$(PUBLISHED)"
	.venv/bin/python docs/excerpt.py results/reference-run results/reference
	.venv/bin/python docs/tables.py

# One question alone, as in make reference-circle.
reference-floor reference-models: WITH = --config "published=$(PUBLISHED)"
# make reference leaves this one out, since it needs a GPU.
reference-paper_size: CONFIGS = examples
reference-%: .venv
	.venv/bin/snakemake figures $(ARGS) --configfile $(CONFIGS)/$*.yaml $(WITH)
	.venv/bin/python docs/excerpt.py results/$* results/reference/$*
	.venv/bin/python docs/tables.py

test: .venv
	OMP_NUM_THREADS=1 OMP_WAIT_POLICY=PASSIVE .venv/bin/pytest --ignore tests/cluster --numprocesses 2 --dist loadgroup $(ARGS)

test-slurm: .venv
	.venv/bin/pytest tests/cluster $(ARGS)

# The lowest versions that pyproject.toml allows, and then the newest pandas and Snakemake.
test-bounds: export OMP_NUM_THREADS = 1
test-bounds: export PYTEST_DISABLE_PLUGIN_AUTOLOAD = 1
test-bounds: .venv
	.venv/bin/python envs/overlay.py .venv/lowest
	.venv/lowest/bin/python -m pytest $(BOUNDS_TESTS) $(ARGS)
	.venv/bin/python envs/overlay.py .venv/newest --upgrade 'pandas>=3' 'snakemake<10'
	.venv/newest/bin/python -m pytest $(BOUNDS_TESTS) $(ARGS)

# These two use the Python at hand, which needs only the science's packages and pytest: no Snakemake, pydantic or network.
test-gpu:
	$(PYTHON) -c "import sys, torch; sys.exit(None if torch.cuda.is_available() else 'no CUDA device')"
	PYTHONPATH=src:$$PYTHONPATH $(PYTHON) -m pytest -m cuda tests/llm tests/ode tests/test_check.py $(ARGS)

benchmark-gpu:
	PYTHONPATH=src:$$PYTHONPATH $(PYTHON) benchmarks/gpu.py $(ARGS)

lint: .venv
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports --no-cache
	.venv/bin/snakefmt --check Snakefile rules
	.venv/bin/snakemake --lint

benchmark: .venv
	for name in extraction families sampling neural_ar1 ode estimates; do .venv/bin/python benchmarks/$$name.py || exit; done

# The stamp is written last, so an interrupted installation is finished next time.
.venv: .venv/installed
.venv/installed: envs/requirements.lock pyproject.toml
	@$(PYTHON) -c "import sys; sys.exit(None if sys.version_info >= (3, 11) else 'icldyn needs Python 3.11 or newer; try make PYTHON=python3.11')"
	test -x .venv/bin/pip || $(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --requirement envs/requirements.lock
	.venv/bin/pip install --quiet --no-deps --editable .
	touch $@

# After changing pyproject.toml's dependencies and installing them. What torch's CUDA build pulls in is left to torch.
lock:
	(echo "# Made by make lock."; .venv/bin/pip freeze --exclude-editable \
	  | sed -E 's/\+[a-z0-9.]+$$//' | grep -Eiv '^(nvidia-|cuda-|triton)') > envs/requirements.lock
	(sed '/^  - pip:/q' envs/icldyn.yaml; sed -n 's/^[^#]/      - &/p' envs/requirements.lock) > envs/icldyn.yaml.new
	mv envs/icldyn.yaml.new envs/icldyn.yaml
