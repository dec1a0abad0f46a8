#!/usr/bin/env bash
# Generated photos, faxes, data files, archives and recordings, read by the program and a real
# libheif, tesseract and ffmpeg. Arguments go to pytest.

# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

suite_install() {
  apt_install ffmpeg libheif-examples tesseract-ocr tesseract-ocr-eng tesseract-ocr-osd zip
  venv kinds pytest
}

suite_test() {
  run_pytest kinds e2e/kinds "$@"
}

suite_main "$@"
