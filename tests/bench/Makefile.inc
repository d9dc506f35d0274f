## SPDX-License-Identifier: Apache-2.0
##
## make bench [PYTHON=...] [MODELS=FOLDER] [ROWS=REGEX] [BENCH_FLAGS='--batch 8 --threads 1']
##
## Unless it is given a Python, it installs the peers in an environment of its own.

bench_venv = tests/bench/venv
bench_needs_venv = $(filter file,$(origin PYTHON))
bench_python = $(if $(bench_needs_venv),$(bench_venv)/bin/python,$(PYTHON))

$(bench_venv)/ready: $(srcdir)/tests/models/requirements.txt
	$(PYTHON) -m venv $(bench_venv)
	$(bench_venv)/bin/pip install -r $<
	touch $@

.PHONY: bench
bench: all $(bench_needs_venv:file=$(bench_venv)/ready)
	@$(bench_python) $(srcdir)/tests/models/fetch.py $(MODELS)
	@PYTHONPATH=$(srcdir)/tests/models ./with-vitro \
		$(bench_python) $(srcdir)/tests/bench/bench.py $(MODELS) '$(ROWS)' $(BENCH_FLAGS)

EXTRA_DIST += tests/bench/bench.py tests/bench/peer.py
