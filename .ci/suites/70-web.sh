#!/usr/bin/env bash
# The web UI in a real Chromium, with a scripted model and a real sandbox. Arguments go to pytest.

# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

suite_install() {
  apt_install chromium fonts-inter bubblewrap python3 tesseract-ocr tesseract-ocr-eng tesseract-ocr-osd
  venv web pytest sandbox
  bash .ci/web/lint.sh --install
}

suite_test() {
  E2E_AXE=$CACHE/web-lint/node_modules/axe-core/axe.min.js run_pytest web e2e/web "$@"
}

suite_main "$@"
