#!/usr/bin/env bash
# atproto sign-in and uploads against the reference PDS. Arguments go to pytest.

# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

node=nodejs=22.22.3
packages=$CACHE/pds
export E2E_PDS_NODE=$CACHE/conda/node/bin/node E2E_PDS_MODULES=$packages/node_modules

# SQLite's binding is the one package that needs its install script. It is built from source against
# the local headers, so that nothing more is downloaded, and unoptimised, which is much quicker.
install_packages() {
  local -x PATH=$CACHE/conda/node/bin:$PATH CFLAGS=-O0 CXXFLAGS=-O0
  local -x npm_config_nodedir=$CACHE/conda/node npm_config_build_from_source=true
  mkdir "$packages"
  cp .ci/pds/package*.json "$packages"
  nice npm ci --prefix "$packages" --loglevel error --ignore-scripts --no-audit --no-fund
  nice npm rebuild --prefix "$packages" --loglevel error better-sqlite3
}

# The web UI's linters, on a copy that can see both their packages and the PDS's.
lint_launcher() (
  PATH=$CACHE/web-lint/node_modules/.bin:$PATH
  prettier --config .ci/web/package.json --log-level warn --check .ci/pds/launch.js
  copy=$(mktemp -d -p "$CACHE/web-lint")
  trap 'rm -rf "$copy"' EXIT
  cp .ci/pds/{launch.js,package.json,tsconfig.json} .ci/web/eslint.config.js "$copy"
  ln -s "$E2E_PDS_MODULES" "$copy"
  cd "$copy"
  eslint --max-warnings 0 launch.js
  tsc
)

suite_install() {
  apt_install g++ make python3
  conda_env node "$node"
  build_once "$packages" "$node $(sha256sum .ci/pds/package*.json)" install_packages
  bash .ci/web/lint.sh --install
  venv pytest
}

suite_test() {
  lint_launcher
  run_pytest pytest e2e/atproto "$@"
}

suite_main "$@"
