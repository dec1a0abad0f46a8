#!/usr/bin/env bash
# Speech from espeak-ng, heard by a real whisper in `transformers serve`. It takes PyTorch and the
# model's weights, so CI leaves it out. Arguments go to pytest.

# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../../.ci/lib.sh"

# As in .ci/vision.sh, so that the two share one PyTorch.
torch=(python=3.11 pytorch-cpu=2.13.0 'torchvision=0.28.0=cpu*')
lists=(.ci/requirements/{vision,pytest}.txt e2e/speech/requirements.txt)
packages=$CACHE/venv/speech
export E2E_SPEECH_MODEL=openai/whisper-tiny
export E2E_SPEECH_HUB=$CACHE/models/speech-hub

install_packages() {
  "$CACHE/conda/torch/bin/python" -m venv --system-site-packages "$packages"
  "$packages/bin/pip" install --quiet "${lists[@]/#/--requirement=}"
}

download_model() {
  "$packages/bin/python" - <<'PYTHON'
import os
from huggingface_hub import snapshot_download

model, hub = os.environ["E2E_SPEECH_MODEL"], os.environ["E2E_SPEECH_HUB"]
files = ["*.json", "*.txt", "*.safetensors"]
snapshot_download(model, cache_dir=hub, allow_patterns=files, token=False)
PYTHON
}

suite_install() {
  apt_install espeak-ng ffmpeg
  conda_env torch "${torch[@]}"
  build_once "$packages" "${torch[*]} $(cat "${lists[@]}")" install_packages
  build_once "$E2E_SPEECH_HUB" "$E2E_SPEECH_MODEL" download_model
}

suite_test() {
  run_pytest speech e2e/speech "$@"
}

suite_main "$@"
