#!/usr/bin/env bash
# The files in deploy/, as far as they can be checked without a container engine or a running
# systemd, and a real nginx before the server. Arguments go to pytest.

# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

export E2E_COMPOSE_BIN=$CACHE/conda/compose/bin/docker-compose

suite_install() {
  apt_install bubblewrap curl libseccomp2 nginx openssl python3 systemd util-linux
  conda_env compose docker-compose=5.5.1
  venv cluster pytest
}

suite_test() {
  run_pytest cluster e2e/deploy "$@"
}

suite_main "$@"
