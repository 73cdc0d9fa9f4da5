.DEFAULT_GOAL := help
PYTHON ?= python3
BIN := .venv/bin
# Public data for `make eval` and `make bench`; docs/reference/accuracy.md says what it holds.
DATA ?= ../shared/data
WORDNETS ?= ../shared/wordnets

.PHONY: help demo up test test-slow test-servers test-docs test-platforms test-trainers test-deploy test-operations test-vision test-browser test-console chaos soak protos lint format eval bench ontology languages pins clean

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

.venv/installed: pyproject.toml requirements/dev.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --requirement requirements/dev.txt --editable .
	touch $@

.venv/baseline: .venv/installed requirements/baseline.txt
	$(BIN)/python -m pip install --quiet --requirement requirements/baseline.txt
	scripts/install_spacy_model.sh $(BIN)/python
	touch $@

demo: .venv/installed ## Turn the small example into a class list and a training set, in out/
	$(BIN)/natvocab classes examples/clicks.csv --size 20 --out out/draft/classes.csv
	$(BIN)/natvocab build examples/clicks.csv --classes out/draft/classes.csv --out out --size 20
	$(BIN)/natvocab convert out --to yolo
	@$(BIN)/python examples/tricky_names.py

up: .venv/installed ## Run the services on this machine, installing Redis if need be; ARGS="--port 8000"
	scripts/with_programs.sh redis-server -- $(BIN)/natvocab up --data natvocab-data $(ARGS)

# The cores are taken by processes, so threads on such small tables would only get in each other's way.
# Without bytecode, each process would compile the code and rewrite the tests' assertions again.
test: .venv/installed ## Run the quick tests that need no server; ARGS="-k mouse" picks some
	PYTHONDONTWRITEBYTECODE= OMP_NUM_THREADS=1 POLARS_MAX_THREADS=1 $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

test-slow: .venv/installed ## Run the tests that take a second or more: real processes, large inputs, fuzzing
	.ci/slow --numprocesses auto --maxprocesses 4 $(ARGS)

test-servers: .venv/installed ## Run the checks that need Redis, PostgreSQL and grpcurl
	.ci/servers

test-docs: .venv/installed ## Run the commands and examples in README.md and docs/
	.ci/docs

test-browser: .venv/installed ## Open the report in Chromium and try it
	.ci/browser

test-console: .venv/installed ## Use the console in Chromium and Firefox, against a real suite
	.ci/console

test-platforms: .venv/installed ## Follow a real Label Studio, which this installs
	.ci/platforms

test-trainers: .venv/installed ## Check training sets and readers against supervision and globox, which this installs
	.ci/trainers

test-deploy: .venv/installed ## Install the chart on a real API server, and run the images' steps and the pods' commands
	.ci/deploy

test-operations: .venv/installed ## Disturb two replicas of everything, watched by Prometheus
	.ci/operations

test-vision: .venv/installed ## Run the embedder on real weights, installing the vision extra
	.ci/vision

chaos: .venv/installed ## Kill the services 50 times during a stream, and compare with a build
	scripts/with_programs.sh redis-server initdb -- $(BIN)/python -m benchmarks.endurance.chaos $(ARGS)

soak: .venv/installed ## Edit, delete and read for 30 minutes, and check that nothing grows
	scripts/with_programs.sh redis-server initdb -- $(BIN)/python -m benchmarks.endurance.soak $(ARGS)

protos: .venv/installed ## Generate the stubs again from protos/
	PATH="$(CURDIR)/$(BIN):$$PATH" scripts/generate_stubs.sh src

lint: .venv/installed ## Check style, types and the direction of imports
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/installed ## Format the code
	$(BIN)/ruff format
	$(BIN)/ruff check --fix

eval: .venv/baseline ## Measure accuracy beside the baselines, with an ablation
	$(BIN)/python -m benchmarks.accuracy $(DATA)
	$(BIN)/python -m benchmarks.casting $(DATA)
	$(BIN)/python -m benchmarks.languages $(DATA)

bench: .venv/baseline ## Time the build against the baseline script, then every feature through every interface
	$(BIN)/python -m benchmarks.batch $(DATA)
	scripts/with_programs.sh redis-server -- $(BIN)/python -m benchmarks.interfaces $(DATA) $(ARGS)

ontology: .venv/baseline ## Pack WordNet and curation/ into the package
	$(BIN)/python -m scripts.pack_ontology
	$(BIN)/python -m scripts.pack_plain_wordnet

languages: .venv/installed ## Pack the other languages' lexicons from the open wordnets in WORDNETS
	$(BIN)/python -m pip install --quiet --group languages
	$(BIN)/python -m scripts.pack_languages $(WORDNETS)

pins: ## Pin the requirements again from pyproject.toml
	$(BIN)/uv pip compile --quiet --no-header --no-annotate --universal --python-version 3.11 pyproject.toml --group dev -o requirements/dev.txt
	$(BIN)/uv pip compile --quiet --no-header --no-annotate --universal --python-version 3.11 --group baseline -c requirements/dev.txt -o requirements/baseline.txt
	$(BIN)/uv pip compile --quiet --no-header --no-annotate --universal --python-version 3.11 pyproject.toml --extra vision -c requirements/dev.txt -o deploy/cuda-requirements.txt

clean: ## Remove compiled kernels and the demo's output
	find src services -name '*.nb[ic]' -delete
	rm -rf out
