#!/usr/bin/env bash
# Generated Office files and scans, read by the program and a real tesseract. Arguments go to pytest.

# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

suite_install() {
  apt_install tesseract-ocr tesseract-ocr-eng tesseract-ocr-osd
  venv formats pytest
}

suite_test() {
  run_pytest formats e2e/test_formats.py e2e/test_pictures.py "$@"
}

suite_main "$@"
