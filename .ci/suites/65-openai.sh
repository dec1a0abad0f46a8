#!/usr/bin/env bash
# The official openai SDK against /v1, with a scripted model, a real sandbox and a real Ollama.
# Arguments go to pytest.

# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

suite_install() {
  apt_install bubblewrap python3
  venv openai pytest
  install_ollama
}

suite_test() {
  run_pytest openai e2e/test_openai.py e2e/test_openai_files.py "$@"
}

suite_main "$@"
