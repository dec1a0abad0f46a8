#!/usr/bin/env bash
# Measures how well attachd reads public data sets. See --help, and docs/measures.md.

given=${ATTACHD_BIN:+$(realpath -m "$ATTACHD_BIN")}
caller=$PWD
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../../.ci/lib.sh"

venv quality >&2
if [[ -z $given && $# -gt 0 && " $* " != *" --help "* ]]; then
  cargo build --release --locked --package attachd >&2
fi
ATTACHD_BIN=${given:-$(realpath -m "${CARGO_TARGET_DIR:-target}/release/attachd")}

cd "$caller"
PYTHONPATH=$ROOT/bench:$ROOT/e2e exec "$CACHE/venv/quality/bin/python" -P -m quality "$@"
