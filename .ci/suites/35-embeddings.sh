#!/usr/bin/env bash
# Search by meaning, with the real all-MiniLM-L6-v2 as the embedding service. Arguments go to pytest.

# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

export E2E_EMBEDDINGS_HUB=$CACHE/models/embeddings-hub
export HF_HUB_DISABLE_TELEMETRY=1

download_model() {
  PYTHONPATH=e2e "$CACHE/venv/embeddings/bin/python" -c \
    'import sys; from embeddings.minilm import Embedder; Embedder(sys.argv[1])' "$E2E_EMBEDDINGS_HUB"
}

suite_install() {
  venv embeddings pytest
  build_once "$E2E_EMBEDDINGS_HUB" Xenova/all-MiniLM-L6-v2 download_model
}

suite_test() {
  HF_HUB_OFFLINE=1 run_pytest embeddings e2e/embeddings "$@"
}

suite_main "$@"
