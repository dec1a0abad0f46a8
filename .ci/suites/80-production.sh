#!/usr/bin/env bash
# The Rust conformance and door tests again, on a real PostgreSQL and a real S3 (SeaweedFS).
# ATTACHD_IT_COMMAND replaces the command that runs them. Arguments go to the test program.
# Without any, a release's data is opened too: on PostgreSQL, and moved there from SQLite.

# shellcheck source=.ci/services.sh
source "$(dirname "$0")/../services.sh"

suite_install() {
  install_services
  venv cluster pytest
}

suite_test() {
  local command
  read -ra command <<<"${ATTACHD_IT_COMMAND:-cargo test --locked --test it --}"
  PYTHONPATH=$ROOT/e2e python3 -m production.with_services "${command[@]}" "$@"
  if (($# == 0)); then
    run_pytest cluster e2e/released -m postgres
  fi
}

suite_main "$@"
