#!/usr/bin/env bash
# A scripted model's code in a real bubblewrap. Arguments go to pytest.

# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

suite_install() {
  # The system's Python is for the server that is not root, which may not be able to read the cache.
  apt_install bubblewrap python3 util-linux
  venv sandbox pytest
}

suite_test() {
  run_pytest sandbox e2e/test_sandbox.py e2e/test_sandbox_confinement.py -m 'not agentcore' "$@"
}

suite_main "$@"
