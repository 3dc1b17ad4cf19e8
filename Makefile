PYTHON ?= python3
BIN := .venv/bin
BENCH_BIN := .venv-bench/bin
PACKAGES := analysis cli client daemon drivers models

.PHONY: demo test check bench constraints clean

demo: .venv/installed
	@$(BIN)/gazed demo $(ARGS)

# Most tests wait on a real daemon, so three fit on two cores.
test: .venv/installed-dev
	$(BIN)/pytest --numprocesses 3 --dist worksteal $(ARGS)

# The folders import each other relatively, so mypy has to see them inside a folder named gazed.
check: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p .venv/typecheck/gazed
	for package in $(PACKAGES); do ln -sfn "$(CURDIR)/$$package" .venv/typecheck/gazed/$$package; done
	cd .venv/typecheck && ../bin/mypy --config-file ../../pyproject.toml $(PACKAGES:%=-p gazed.%)

bench: .venv-bench/installed
	$(BENCH_BIN)/python -m benchmarks $(ARGS)

constraints: .venv/installed-dev
	$(BIN)/pip freeze --all --exclude-editable --exclude pip > constraints.txt

clean:
	rm -rf .venv .venv-bench build dist *.egg-info

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet -c constraints.txt -e ".[deep,dev]"
	touch $@

# Every OpenCV wheel owns `cv2`, so the peers that need contrib get an environment of their own.
.venv-bench/installed: pyproject.toml constraints.txt benchmarks/requirements.txt
	$(PYTHON) -m venv .venv-bench
	$(BENCH_BIN)/pip install --quiet -c constraints.txt -e ".[deep]" -r benchmarks/requirements.txt
	$(BENCH_BIN)/pip uninstall --quiet --yes opencv-python-headless
	$(BENCH_BIN)/pip install --quiet --force-reinstall --no-deps opencv-contrib-python-headless
	touch $@
