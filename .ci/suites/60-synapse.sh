#!/usr/bin/env bash
# The unmodified synapseclient against /repo/v1 and /file/v1, with a real sandbox.
# Arguments go to pytest.

# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

suite_install() {
  apt_install bubblewrap python3
  venv synapse pytest
}

suite_test() {
  OTEL_SDK_DISABLED=true run_pytest synapse e2e/test_synapse.py "$@"
}

suite_main "$@"
