#!/usr/bin/env bash
# Office work with a scripted model: a real LibreOffice, and a real bubblewrap with the Python that
# `attachd setup sandbox` makes. Arguments go to pytest.

# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

export E2E_SANDBOX_WHEELS=$CACHE/sandbox-wheels
export E2E_OCR_WHEEL=$CACHE/models/rapidocr
pins=(.ci/requirements/{sandbox,formats}.txt)

download_wheels() {
  "$CACHE/venv/formats/bin/pip" download --quiet --only-binary=:all: --dest "$E2E_SANDBOX_WHEELS" \
    "${pins[@]/#/--constraint=}" pandas matplotlib openpyxl python-docx python-pptx
}

suite_install() {
  apt_install libreoffice-writer libreoffice-calc libreoffice-impress libreoffice-draw \
    fonts-dejavu-core poppler-utils bubblewrap python3-venv 7zip bzip2 xz-utils zstd
  venv formats pytest
  build_once "$E2E_SANDBOX_WHEELS" "$(python3 --version && cat "${pins[@]}")" download_wheels
  # For the OCR weights, and tesseract.
  bash .ci/suites/33-scans.sh --install
}

suite_test() {
  run_pytest formats e2e/office "$@"
}

suite_main "$@"
