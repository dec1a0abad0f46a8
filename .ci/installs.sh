#!/usr/bin/env bash
# Installs the last commit by `cargo install --git` and as a wheel, deletes the sources, and runs a
# turn and the web UI on each. It takes a release build, so it is run before a release and not by CI.

# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/lib.sh"

export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$ROOT/target}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
git clone --quiet "$ROOT" "$work/source"

step "cargo install"
# Dependencies may be reused, but cargo would take an earlier build of this checkout for the clone's.
cargo clean --quiet --release --workspace
cargo install --locked --git "file://$work/source" --root "$work/cargo" attachd

step "the wheel"
venv wheel
(cd "$work/source" && "$CACHE/venv/wheel/bin/maturin" build --release --out "$work/dist")
python3 -m venv "$work/pip"
"$work/pip/bin/pip" install --quiet --no-index "$work"/dist/attachd-*.whl

rm -rf "$work/source"
for ATTACHD_BIN in "$work"/{cargo,pip}/bin/attachd; do
  step "$ATTACHD_BIN"
  bash .ci/suites/10-scripted.sh
  bash .ci/suites/70-web.sh -k test_files
done

step "the wheel's Python package"
packages=$("$work/pip/bin/python" -c 'import sysconfig; print(sysconfig.get_path("platlib"))')
[[ -f $packages/attachd/py.typed ]] || die "the wheel has no typed package"
ATTACHD_BIN=$work/pip/bin/attachd ATTACHD_PYTHON_DIR=$packages \
  bash .ci/suites/50-gateway.sh -k test_python_store
ATTACHD_BIN=$work/pip/bin/attachd ATTACHD_PYTHON_DIR=$packages \
  bash .ci/suites/30-formats.sh -k test_python_read
