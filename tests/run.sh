#!/usr/bin/env bash
# Set up an environment and run the tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
bash .ci/install test
# One thread for each worker: they already fill the cores. A file stays with one, to share its fits.
OMP_NUM_THREADS=1 "${VENV:-.venv}/bin/python" -m pytest --quiet --numprocesses auto --dist loadfile "$@"
