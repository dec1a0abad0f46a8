#!/usr/bin/env bash
# The built program as a process, against a scripted model. Arguments go to pytest.

# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

suite_install() {
  apt_install curl jq
  venv pytest
}

suite_test() {
  run_pytest pytest e2e/scripted "$@"
}

suite_main "$@"
