#!/usr/bin/env bash
# Unmodified clients against Responses, Anthropic's API and MCP, with a scripted model and a real
# sandbox. Arguments go to pytest.

# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

node=nodejs=22.22.3
scripts=e2e/clients/node
packages=$CACHE/clients
export E2E_CLIENTS_NODE=$CACHE/conda/node/bin/node E2E_CLIENTS_MODULES=$packages/node_modules

install_packages() {
  local -x PATH=$CACHE/conda/node/bin:$PATH
  mkdir "$packages"
  cp "$scripts"/package*.json "$packages"
  npm ci --prefix "$packages" --loglevel error --ignore-scripts --no-audit --no-fund
}

# The web UI's linters, on a copy that can see both their packages and the clients.
lint_scripts() (
  PATH=$CACHE/web-lint/node_modules/.bin:$PATH
  prettier --config .ci/web/package.json --log-level warn --check "$scripts"/*.js
  copy=$(mktemp -d -p "$CACHE/web-lint")
  trap 'rm -rf "$copy"' EXIT
  cp "$scripts"/{*.js,package.json,tsconfig.json} "$copy"
  cp .ci/web/eslint.config.js "$copy/eslint.config.mjs"
  ln -s "$E2E_CLIENTS_MODULES" "$copy"
  cd "$copy"
  eslint --max-warnings 0 ./*.js
  tsc
)

suite_install() {
  apt_install bubblewrap python3
  conda_env node "$node"
  build_once "$packages" "$node $(sha256sum "$scripts"/package*.json)" install_packages
  bash .ci/web/lint.sh --install
  venv clients pytest
}

suite_test() {
  lint_scripts
  run_pytest clients e2e/clients "$@"
}

suite_main "$@"
