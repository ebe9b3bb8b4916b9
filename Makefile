PYTHON ?= python3
STUDY ?= study
CONFIG ?= whfcn
DEMO ?= demo
# Recipes read paths from the environment, so that spaces and quotes in them stay text.
export DATA STUDY DEMO

BIN := .venv/bin
INSTALLED := .venv/installed
SOURCES := conf lightning_modules models pipeline transforms

.PHONY: help install demo preprocess train ui test lint docs bench

help:
	@echo "make demo                      simulate a cohort, preprocess it and train on it"
	@echo "make preprocess DATA=DOWNLOAD  also STUDY=study ARGS='--jobs 4'"
	@echo "make train                     also STUDY=study CONFIG='whfcn cpu' ARGS='--folds 5'"
	@echo "make ui                        MLflow for STUDY, on 127.0.0.1"
	@echo "make install, test, lint, docs, bench"

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@

# So few people give four steps an epoch, so the demo spends its time on more epochs over fewer landmarks.
demo: $(INSTALLED)
	@$(BIN)/hfcn simulate "$$DEMO/heads" --subjects 24 --voxel_mm 2
	@$(MAKE) --no-print-directory preprocess DATA="$$DEMO/heads" STUDY="$$DEMO/study" ARGS='--registration.spacing_mm 4'
	@$(MAKE) --no-print-directory train STUDY="$$DEMO/study" CONFIG='whfcn cpu' \
		ARGS='--model.patches 12 --model.pruning.patches 6 --trainer.max_epochs 30'
	@echo "Alignments: $$DEMO/study/qc.html"
	@echo "Curves in MLflow: make ui STUDY=$$DEMO/study"

preprocess: $(INSTALLED)
	@test -n "$$DATA" || { echo "error: name a download or a cohort table: make preprocess DATA=/data/ADNI" >&2; exit 2; }
	@$(BIN)/hfcn preprocess "$$DATA" --study "$$STUDY" $(ARGS); status=$$?; \
	test $$status -eq 3 || exit $$status; \
	echo "Some scans failed and will be left out. The reasons are in $$STUDY/excluded.tsv."

train: $(INSTALLED)
	@$(BIN)/hfcn train --study "$$STUDY" $(addprefix --config ,$(CONFIG)) $(ARGS)

ui: $(INSTALLED)
	@$(BIN)/hfcn ui --study "$$STUDY" $(ARGS)

test: $(INSTALLED)
	$(BIN)/python -m pytest --numprocesses 2 --dist loadgroup $(ARGS)

# mypy and import-linter cannot follow an editable install, so they get the package as a folder of links.
lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@mkdir -p build/lint/hfcn && for folder in $(SOURCES); do ln -sfn ../../../$$folder build/lint/hfcn/$$folder; done
	MYPYPATH=build/lint $(BIN)/mypy -p hfcn
	PYTHONPATH=build/lint $(BIN)/lint-imports --no-cache

docs: $(INSTALLED)
	$(BIN)/mkdocs build

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks $(ARGS)
