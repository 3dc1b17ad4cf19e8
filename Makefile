# ONNX Runtime and lz4 have no build for a newer one yet.
PYTHON ?= $(or $(shell command -v python$(file <.python-version)),python3)
BIN := .venv/bin
BENCH_BIN := .venv-bench/bin
NODE_BIN := node_modules/.bin
BUNDLE := $(NODE_BIN)/esbuild client/js/index.ts --bundle --format=esm --target=es2024 --minify-whitespace --line-limit=400 \
	--log-level=warning --banner:js="// gazed in a web page. Built by make js from client/js/; docs/browser.md is the manual."
PACKAGES := analysis cli client daemon drivers models

.PHONY: demo test test-client test-service psychopy check check-js js bench constraints clean

demo: .venv/installed
	@$(BIN)/gazed demo $(ARGS)

# Most tests wait on a real daemon, so four fit on two cores.
test: .venv/installed-dev
	tests/isolated.sh $(BIN)/pytest --numprocesses 4 --dist worksteal $(ARGS)

test-client: .venv-client/installed
	PATH="$(CURDIR)/$(BIN):$$PATH" .venv-client/bin/pytest --noconftest tests/service/client_alone.py

psychopy: .venv-psychopy/installed

test-service: .venv/installed-dev
	$(BIN)/pytest --exitfirst --verbose --capture=no tests/service/booted/follow_the_page.py $(ARGS)

# The folders import each other relatively, so mypy has to see them inside a folder named gazed.
check: .venv/installed-dev check-js
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	mkdir -p .venv/typecheck/gazed
	for package in $(PACKAGES); do ln -sfn "$(CURDIR)/$$package" .venv/typecheck/gazed/$$package; done
	cd .venv/typecheck && ../bin/mypy --config-file ../../pyproject.toml $(PACKAGES:%=-p gazed.%)

check-js: node_modules/installed
	$(NODE_BIN)/biome ci --error-on-warnings
	$(NODE_BIN)/tsc
	$(BUNDLE) | cmp -s - client/gazed.js || { echo "client/gazed.js is out of date: run make js"; exit 1; }

# The module is committed, so that installing gazed needs no Node.js.
js: node_modules/installed
	$(BUNDLE) --outfile=client/gazed.js

bench: .venv-bench/installed
	tests/isolated.sh $(BENCH_BIN)/python -m benchmarks $(ARGS)

constraints: .venv/installed-dev
	$(BIN)/pip freeze --all --exclude-editable --exclude pip > constraints.txt

clean:
	rm -rf .venv .venv-* node_modules build dist *.egg-info

node_modules/installed: package.json
	npm install --silent --no-package-lock --no-audit --no-fund
	touch $@

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet -c constraints.txt -e ".[deep,dev,lsl,neon]"
	touch $@

# Every OpenCV wheel owns `cv2`, so the peers that need contrib get an environment of their own.
.venv-bench/installed: pyproject.toml constraints.txt benchmarks/requirements.txt
	$(PYTHON) -m venv .venv-bench
	$(BENCH_BIN)/pip install --quiet -c constraints.txt -e ".[deep,lsl,neon]" -r benchmarks/requirements.txt
	$(BENCH_BIN)/pip uninstall --quiet --yes opencv-python-headless
	$(BENCH_BIN)/pip install --quiet --force-reinstall --no-deps opencv-contrib-python-headless
	touch $@

# gazed-client alone, on the oldest Python and the oldest version of each dependency that it declares.
.venv-client/installed: .venv/installed-dev $(wildcard client/*.* client/protocol/*.py)
	$(BIN)/uv venv --quiet --clear --python 3.11 $(@D)
	$(BIN)/uv pip install --quiet --python $(@D) --resolution lowest-direct --reinstall ./client
	$(BIN)/uv pip install --quiet --python $(@D) -c constraints.txt pytest pytest-timeout
	touch $@

# For the example's test. PsychoPy needs an older Python, and only a few of its dependencies to show pictures.
.venv-psychopy/installed: .venv/installed-dev tests/client/psychopy.txt $(wildcard client/*.* client/protocol/*.py)
	$(BIN)/uv venv --quiet --clear --python 3.11 $(@D)
	$(BIN)/uv pip install --quiet --python $(@D) --no-deps psychopy==2026.2.5
	$(BIN)/uv pip install --quiet --python $(@D) --reinstall-package gazed-client -r tests/client/psychopy.txt ./client
	touch $@
