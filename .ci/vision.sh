#!/usr/bin/env bash
# A picture of a number, read by a real vision model in `transformers serve`. It takes PyTorch and
# the model's weights, so CI leaves it out. Arguments go to pytest.

# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/lib.sh"

torch=(python=3.11 pytorch-cpu=2.13.0 'torchvision=0.28.0=cpu*')
lists=(.ci/requirements/{vision,pytest}.txt)
packages=$CACHE/venv/vision
export E2E_VISION_MODEL=HuggingFaceTB/SmolVLM-256M-Instruct
export E2E_VISION_HUB=$CACHE/models/vision-hub

# PyPI's PyTorch brings gigabytes of CUDA, so this environment sees conda-forge's instead.
install_packages() {
  "$CACHE/conda/torch/bin/python" -m venv --system-site-packages "$packages"
  "$packages/bin/pip" install --quiet "${lists[@]/#/--requirement=}"
}

download_model() {
  "$packages/bin/python" - <<'PYTHON'
import os
from huggingface_hub import snapshot_download

model, hub = os.environ["E2E_VISION_MODEL"], os.environ["E2E_VISION_HUB"]
snapshot_download(model, cache_dir=hub, allow_patterns=["*.json", "*.safetensors"], token=False)
PYTHON
}

suite_install() {
  conda_env torch "${torch[@]}"
  build_once "$packages" "${torch[*]} $(cat "${lists[@]}")" install_packages
  build_once "$E2E_VISION_HUB" "$E2E_VISION_MODEL" download_model
}

suite_test() {
  run_pytest vision e2e/vision "$@"
}

suite_main "$@"
