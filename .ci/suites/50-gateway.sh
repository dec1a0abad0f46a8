#!/usr/bin/env bash
# PraisonAI's own GatewayClient and the wheel's Python store against /ws, with a real sandbox; and a
# release's data on SQLite, which takes a WebSocket client too. Arguments go to pytest.
# ATTACHD_PYTHON_DIR names a directory that holds the package, in place of python/.

# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

suite_install() {
  apt_install bubblewrap python3
  PIP_NO_DEPS=1 venv gateway pytest
}

suite_test() {
  PYTHONPATH=${ATTACHD_PYTHON_DIR:-$ROOT/python} PRAISONAI_TELEMETRY_DISABLED=true \
    run_pytest gateway e2e/test_gateway.py e2e/test_python_store.py e2e/released \
    -m 'not postgres' "$@"
}

suite_main "$@"
