#!/usr/bin/env bash
# A PDF uploaded with curl, answered by a real model in Ollama. Arguments go to pytest.

# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

suite_install() {
  apt_install curl
  venv pytest
  install_ollama
}

suite_test() {
  run_pytest pytest e2e/ollama "$@"
}

suite_main "$@"
