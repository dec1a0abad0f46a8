#!/usr/bin/env bash
# Generated Office files and scans, read by the program and a real tesseract. Arguments go to pytest.
# ATTACHD_PYTHON_DIR names a directory that holds the Python package, in place of python/.

# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

suite_install() {
  apt_install tesseract-ocr tesseract-ocr-eng tesseract-ocr-osd
  venv formats pytest
}

suite_test() {
  PYTHONPATH=${ATTACHD_PYTHON_DIR:-$ROOT/python} \
    run_pytest formats e2e/test_formats.py e2e/test_pictures.py e2e/test_python_read.py "$@"
}

suite_main "$@"
