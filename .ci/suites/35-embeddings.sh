#!/usr/bin/env bash
# Search by meaning and reranking, with real MiniLM models as the services. Arguments go to pytest.
# With --serve PORT, only serves the models on loopback: see e2e/embeddings/services.py.

# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

export E2E_EMBEDDINGS_HUB=$CACHE/models/embeddings-hub
# Several threads wait for each other in a spin loop, and crawl when the cores are shared.
export OPENBLAS_NUM_THREADS=1

download_models() {
  PYTHONPATH=e2e "$CACHE/venv/embeddings/bin/python" -c \
    'import sys; from embeddings.services import Services; Services(sys.argv[1])' "$E2E_EMBEDDINGS_HUB"
}

suite_install() {
  venv embeddings pytest
  build_once "$E2E_EMBEDDINGS_HUB" "$(grep '^[A-Z]* = "' e2e/embeddings/minilm.py)" download_models
}

suite_test() {
  HF_HUB_OFFLINE=1 run_pytest embeddings e2e/embeddings "$@"
}

if [[ ${1:-} == --serve ]]; then
  suite_install
  HF_HUB_OFFLINE=1 PYTHONPATH=e2e \
    exec "$CACHE/venv/embeddings/bin/python" -m embeddings.services "$2" "$E2E_EMBEDDINGS_HUB"
fi
suite_main "$@"
