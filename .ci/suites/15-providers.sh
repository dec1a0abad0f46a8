#!/usr/bin/env bash
# The Rust provider tests again, recording each exchange with a stand-in. Then each maker's own SDK
# judges the requests, and the stand-ins' answers. Arguments go to pytest.

# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

suite_install() {
  venv providers pytest
}

suite_test() {
  ATTACHD_TEST_RECORDINGS=$(mktemp -d)
  export ATTACHD_TEST_RECORDINGS
  trap 'rm -rf "$ATTACHD_TEST_RECORDINGS"' EXIT
  cargo test --locked -p attachd --test it providers::
  run_pytest providers e2e/providers "$@"
}

suite_main "$@"
