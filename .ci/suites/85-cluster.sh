#!/usr/bin/env bash
# Two nodes, crashes, outages and a full disk, on a real PostgreSQL and a real S3 (SeaweedFS).
# E2E_KILL_ROUNDS (default 20) and E2E_KILL_SEED (default 1) set the crashes. Arguments go to pytest.

# shellcheck source=.ci/services.sh
source "$(dirname "$0")/../services.sh"

suite_install() {
  install_services
  apt_install bubblewrap mount python3
  venv cluster pytest
}

suite_test() {
  run_pytest cluster e2e/production "$@"
}

suite_main "$@"
