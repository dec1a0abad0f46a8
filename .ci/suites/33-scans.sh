#!/usr/bin/env bash
# Generated scans and photos, read by the program with the real PP-OCR weights, and with a real
# tesseract alone. Arguments go to pytest.

# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

# The wheel has the same weights as the model hub. The tests install them in a cache of their own.
wheel=rapidocr==3.10.0
export E2E_OCR_WHEEL=$CACHE/models/rapidocr
export E2E_CHINESE_FONT=$CACHE/fonts/usr/share/fonts/truetype/wqy/wqy-microhei.ttc

# It is unpacked and not installed, since the program draws pages with the system's fonts.
unpack_font() (
  mkdir "$CACHE/fonts"
  cd "$CACHE/fonts"
  ((EUID != 0)) || locked apt apt-get -qq update
  apt-get -qq -o APT::Sandbox::User="$(id -un)" download fonts-wqy-microhei
  dpkg-deb --extract ./*.deb .
)

suite_install() {
  apt_install fonts-dejavu-core tesseract-ocr tesseract-ocr-eng tesseract-ocr-osd
  venv scans pytest
  build_once "$E2E_OCR_WHEEL" "$wheel" \
    "$CACHE/venv/scans/bin/pip" install --quiet --no-deps --no-compile --target "$E2E_OCR_WHEEL" "$wheel"
  build_once "$CACHE/fonts" fonts-wqy-microhei unpack_font
}

suite_test() {
  run_pytest scans e2e/scans "$@"
}

suite_main "$@"
