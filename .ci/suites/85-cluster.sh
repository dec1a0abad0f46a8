#!/usr/bin/env bash
# Two nodes, PgBouncer, backups, crashes and outages, on a real PostgreSQL and a real S3 (SeaweedFS).
# E2E_KILL_ROUNDS (default 20) and E2E_KILL_SEED (default 1) set the crashes. Arguments go to pytest.

# shellcheck source=.ci/services.sh
source "$(dirname "$0")/../services.sh"

suite_install() {
  install_services
  apt_install bubblewrap mount pgbouncer python3 rclone sqlite3
  venv cluster pytest
}

suite_test() {
  run_pytest cluster e2e/production "$@"
}

suite_main "$@"
