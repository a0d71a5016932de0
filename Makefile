PYTHON ?= python3
VENV := $(CURDIR)/.venv
READY := .venv/.installed
export PATH := $(VENV)/bin:$(PATH)

# A preset runs in a folder of its own, so mirrors named from here need their full paths.
space := $(subst ,, )
ifeq ($(findstring $(space),$(SYNMT_MIRROR)),)
override export SYNMT_MIRROR := $(subst $(space),:,$(abspath $(subst :, ,$(SYNMT_MIRROR))))
endif

.PHONY: run test bench docs lint install test-gpu test-slurm test-install

run: $(READY)
ifdef PRESET
	test -e "runs/$(PRESET)/params.yaml" || synmt init "runs/$(PRESET)" --preset "$(PRESET)"
	cd "runs/$(PRESET)" && snakemake --cores all
else
	snakemake --cores all
endif

test: lint
	pytest --numprocesses 2 --dist loadgroup

bench: $(READY)
	python -m benchmarks.speed $(ONLY)

docs: $(READY)
	python scripts/reference.py > docs/reference.md
	snakemake --forceall --rulegraph | tred | dot -Tsvg -Gsize=9,12 > docs/rules.svg

test-gpu: $(READY)
	scripts/test-gpu.sh $(DEVICE)

test-slurm: $(READY)
	scripts/test-slurm.sh

test-install:
	PYTHON="$(PYTHON)" scripts/test-install.sh

lint: $(READY)
	ruff check .
	ruff format --check .
	mypy
	lint-imports

install: $(READY)

# requirements.txt is complete, and --no-deps lets its torch be newer than OpenNMT-py's pin.
# pip would compile on one core. Like pip, we pass over the few files that are meant for another version of Python.
$(READY): requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --no-compile "$$(grep '^torch==' requirements.txt)"
	.venv/bin/python -m pip install --quiet --no-compile --no-deps --requirement requirements.txt
	.venv/bin/python -m pip install --quiet --no-deps --editable .
	.venv/bin/python -W ignore -m compileall -qq -j 0 -x '/site-packages/.*/tests/' .venv/lib src plugins || true
	touch $@
