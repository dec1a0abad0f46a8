#!/usr/bin/env bash
# Generated Office files, converted and rendered by LibreOffice, against what the program reads in
# them. Arguments go to pytest.

# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

suite_install() {
  apt_install libreoffice-writer libreoffice-calc libreoffice-impress libreoffice-math \
    fonts-dejavu-core fonts-opensymbol poppler-utils
  venv formats pytest
}

suite_test() {
  run_pytest formats e2e/rendered "$@"
}

suite_main "$@"
