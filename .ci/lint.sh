#!/usr/bin/env bash
# Lints the shell scripts, the Python and the JavaScript, and checks two rules of the Rust.
# With --install, only installs the linters.

# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/lib.sh"

apt_install shellcheck
venv lint
venv providers pytest
if [[ ${1:-} == --install ]]; then
  exec bash .ci/web/lint.sh --install
fi
bin=$CACHE/venv/lint/bin

# sources TEST...: prints the checkout's own files that pass these `find` tests.
sources() {
  find . \( -name .git -o -name .venv -o -name node_modules -o -name target -o -path ./fuzz/seeds \) -prune \
    -o -type f "$@" -print
}

# A door reaches data only through the services. It may name the store's plain values, such as a file's id.
if grep -rnE 'attachd_store.*\b(Store|Owned|Blobs|catalog)\b|attachd_worker::.*Workers|\.(store\b[^(]|owned\(\))' \
  crates/attachd/src/api; then
  die "a door reaches the store or the workers"
fi
# rustfmt leaves alone any statement that it cannot fit.
if LC_ALL=C.UTF-8 grep -rnE --include='*.rs' '^.{121}' crates examples; then
  die "lines of Rust are over 120 columns"
fi

mapfile -t scripts < <(sources -name '*.sh')
shellcheck --external-sources .ci/run "${scripts[@]}"

"$bin/ruff" check --no-cache .
"$bin/ruff" format --no-cache --check .

mapfile -t modules < <(sources -name '*.py' ! -name 'test_*' ! -name conftest.py ! -path '*/tests/*')
# e2e/providers imports the makers' SDKs, so mypy reads their types from that suite's environment.
"$bin/mypy" --strict --cache-dir "$CACHE/mypy" \
  --python-executable "$CACHE/venv/providers/bin/python" "${modules[@]}"

bash .ci/web/lint.sh
bash bench/run.sh --lint
