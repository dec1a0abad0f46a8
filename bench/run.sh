#!/usr/bin/env bash
# Runs attachd beside its peers, and prints a Markdown table. See --help, and docs/performance.md.
# With --load first, runs the load benchmark instead. With --lint, only checks the peers' JavaScript.

given=${ATTACHD_BIN:+$(realpath -m "$ATTACHD_BIN")}
caller=$PWD
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../.ci/lib.sh"

packages=$CACHE/bench-peers
PATH=$CACHE/conda/node/bin:$PATH:/usr/sbin

install_packages() {
  mkdir "$packages"
  cp bench/peers/*.{js,json} "$packages"
  npm ci --prefix "$packages" --loglevel error --ignore-scripts --no-audit --no-fund
}

# The web UI's linters, on a copy that can see both their packages and the peers'.
lint() (
  bash .ci/web/lint.sh --install
  PATH=$CACHE/web-lint/node_modules/.bin:$PATH
  prettier --config .ci/web/package.json --log-level warn --check bench/peers/*.js
  copy=$(mktemp -d -p "$CACHE/web-lint")
  trap 'rm -rf "$copy"' EXIT
  cp bench/peers/*.{js,json} .ci/web/eslint.config.js "$copy"
  ln -s "$packages/node_modules" "$copy"
  cd "$copy"
  eslint --max-warnings 0 --ignore-pattern eslint.config.js .
  rm eslint.config.js
  tsc
)

if [[ ${1:-} == --load ]]; then
  shift
  module=speed.load
  apt_install bubblewrap tesseract-ocr >&2
else
  module=speed
  conda_env node nodejs=22.22.3 >&2
  build_once "$packages" "$(sha256sum bench/peers/*.{js,json})" install_packages >&2
  if [[ ${1:-} == --lint ]]; then
    lint
    exit
  fi
  apt_install nginx-light >&2
fi
venv bench >&2

if [[ -z $given && ${1:-} != --help ]]; then
  cargo build --release --locked --package attachd >&2
fi
ATTACHD_BIN=${given:-$(realpath -m "${CARGO_TARGET_DIR:-target}/release/attachd")}

ulimit -n "$(ulimit -Hn)"
cd "$caller"
PYTHONPATH=$ROOT/bench:$ROOT/e2e exec "$CACHE/venv/bench/bin/python" -P -m "$module" "$@"
