#!/usr/bin/env bash
# Asks a real model 20 plain questions, with and without attachd. See --help, and docs/performance.md.

given=${ATTACHD_BIN:+$(realpath -m "$ATTACHD_BIN")}
caller=$PWD
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../../.ci/lib.sh"

model=HuggingFaceTB/SmolLM2-1.7B-Instruct
install_ollama >&2
export E2E_OLLAMA_WEIGHTS=$CACHE/models/$model
venv embeddings pytest >&2 # for its tokenizers
if [[ $# -gt 0 && " $* " != *" --help "* ]]; then
  build_once "$E2E_OLLAMA_WEIGHTS" "$model" _download_model "$model" "$E2E_OLLAMA_WEIGHTS" >&2
  [[ -n $given ]] || cargo build --release --locked --package attachd >&2
fi
ATTACHD_BIN=${given:-$(realpath -m "${CARGO_TARGET_DIR:-target}/release/attachd")}

cd "$caller"
PYTHONPATH=$ROOT/bench:$ROOT/e2e exec "$CACHE/venv/embeddings/bin/python" -P -m answers "$@"
