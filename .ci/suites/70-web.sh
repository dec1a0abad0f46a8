#!/usr/bin/env bash
# The web UI in a real Chromium and Firefox, with a scripted model, a real sandbox and a real
# OpenID Connect provider. Arguments go to pytest.

# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

node=nodejs=22.22.3
provider=$CACHE/oidc
export E2E_OIDC_NODE=$CACHE/conda/node/bin/node E2E_OIDC_PROVIDER=$provider/provider.js
export E2E_FIREFOX=$CACHE/conda/firefox/bin/FirefoxApp/firefox E2E_GECKODRIVER=$CACHE/conda/firefox/bin/geckodriver

install_provider() {
  local -x PATH=$CACHE/conda/node/bin:$PATH
  mkdir "$provider"
  cp .ci/web/oidc/*.{js,json} "$provider"
  npm ci --prefix "$provider" --loglevel error --ignore-scripts --no-audit --no-fund
}

suite_install() {
  apt_install chromium fonts-inter bubblewrap python3 tesseract-ocr tesseract-ocr-{eng,osd}
  venv web pytest sandbox
  conda_env node "$node"
  conda_env firefox firefox=157.0 geckodriver=0.37.1
  build_once "$provider" "$node $(sha256sum .ci/web/oidc/*.{js,json})" install_provider
  bash .ci/web/lint.sh --install
}

suite_test() {
  export E2E_AXE=$CACHE/web-lint/node_modules/axe-core/axe.min.js
  # It shares two cores with other suites, and a starved browser can miss a timeout. So what fails
  # runs once more. Both runs are printed: a test that often needs the second has a race to mend.
  local remember=(-o "addopts=-ra --import-mode=importlib" -o "cache_dir=$CACHE/web-failures")
  run_pytest web e2e/web "${remember[@]}" --cache-clear "$@" ||
    run_pytest web e2e/web "${remember[@]}" --last-failed "$@"
}

suite_main "$@"
