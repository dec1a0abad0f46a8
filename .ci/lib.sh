# shellcheck shell=bash
# Shared by .ci/run and the suites. Sourcing it turns on strict mode and moves to the checkout.
#
# A suite is a file .ci/suites/NN-name.sh that sources this one, defines `suite_install` and
# `suite_test`, and ends with `suite_main "$@"`. Installers are idempotent, may run at the same
# time, and write nothing in the checkout.

set -euo pipefail
shopt -s inherit_errexit

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
CACHE=$(realpath -m "${ATTACHD_CI_CACHE:-$HOME/.cache/attachd-ci}")
ATTACHD_BIN=$(realpath -m "${ATTACHD_BIN:-${CARGO_TARGET_DIR:-$ROOT/target}/debug/attachd}")
export ATTACHD_BIN ATTACHD_CI_CACHE=$CACHE
export DO_NOT_TRACK=1 HF_HUB_DISABLE_TELEMETRY=1 PIP_DISABLE_PIP_VERSION_CHECK=1
export PYTHONDONTWRITEBYTECODE=1
mkdir -p "$CACHE"/{conda,locks,stamps,venv}
cd "$ROOT"

step() {
  printf '\n==> [%dm%02ds] %s\n' $((SECONDS / 60)) $((SECONDS % 60)) "$*"
}

die() {
  echo "error: $*" >&2
  exit 1
}

# locked NAME COMMAND...: runs COMMAND while holding the lock NAME.
locked() (
  exec 9>"$CACHE/locks/$1"
  flock 9
  "${@:2}"
)

# build_once DIR KEY COMMAND...: empties DIR and runs COMMAND to fill it, unless that has already
# succeeded with the same KEY.
build_once() {
  local id
  id=$(sha256sum <<<"$1" | cut -c1-16)
  locked "$id" _build_once "$CACHE/stamps/$id" "$@"
}

_build_once() {
  local stamp=$1 dir=$2 key=$3
  [[ $dir == "$CACHE"/?* ]] || die "$dir is outside $CACHE"
  if [[ -d $dir && -f $stamp && $(<"$stamp") == "$key" ]]; then
    return
  fi
  echo "installing $dir"
  rm -rf "$stamp" "$dir"
  "${@:4}"
  printf '%s\n' "$key" >"$stamp"
}

# apt_install PACKAGE...: installs those of the Debian packages that are missing.
apt_install() {
  locked apt _apt_install "$@"
}

_apt_install() {
  local package missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  for package; do
    if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed ]]; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || die "install these first: sudo apt-get install ${missing[*]}"
  "${apt[@]}" update
  "${apt[@]}" -o DPkg::Lock::Timeout=300 install -y --no-install-recommends "${missing[@]}"
}

# venv NAME [LIST...]: makes $CACHE/venv/NAME from the pins in .ci/requirements/NAME.txt and in
# each further .ci/requirements/LIST.txt.
venv() {
  local dir=$CACHE/venv/$1 list files=() key
  for list; do
    files+=("$ROOT/.ci/requirements/$list.txt")
  done
  key=$(python3 --version && cat "${files[@]}")
  build_once "$dir" "$key" _venv "$dir" "${files[@]}"
}

_venv() {
  local dir=$1
  shift
  python3 -c 'import ensurepip' 2>/dev/null || apt_install python3-venv
  python3 -m venv "$dir"
  "$dir/bin/pip" install --quiet "${@/#/--requirement=}"
}

# conda_env NAME SPEC...: makes $CACHE/conda/NAME from conda-forge.
conda_env() {
  local dir=$CACHE/conda/$1
  shift
  build_once "$dir" "$*" locked micromamba \
    micromamba create --quiet --yes --root-prefix "$CACHE/mamba" --prefix "$dir" \
    --override-channels --channel conda-forge "$@"
}

# run_pytest VENV ARG...: runs the venv's pytest with the settings in e2e/pytest.ini.
run_pytest() {
  "$CACHE/venv/$1/bin/python" -m pytest -c e2e/pytest.ini "${@:2}"
}

# install_ollama: installs Ollama and a small model's weights, for the `ollama` fixture.
install_ollama() {
  local model=HuggingFaceTB/SmolLM2-135M-Instruct
  export E2E_OLLAMA_BIN=$CACHE/conda/ollama/bin/ollama E2E_OLLAMA_WEIGHTS=$CACHE/models/$model
  conda_env ollama 'ollama=0.24.0=cpu*'
  build_once "$E2E_OLLAMA_WEIGHTS" "$model" _download_model "$model" "$E2E_OLLAMA_WEIGHTS"
}

_download_model() {
  venv huggingface
  "$CACHE/venv/huggingface/bin/python" - "$@" <<'PYTHON'
import sys
from huggingface_hub import snapshot_download

files = ["*config.json", "model.safetensors", "special_tokens_map.json", "tokenizer.json"]
snapshot_download(
    sys.argv[1], local_dir=sys.argv[2], allow_patterns=files, ignore_patterns="*/*", token=False
)
PYTHON
}

# suite_main [--install | ARG...]: installs, then tests. Each ARG goes to `suite_test`.
suite_main() {
  suite_install
  if [[ ${1:-} == --install ]]; then
    return
  fi
  [[ -x $ATTACHD_BIN ]] || die "no program at $ATTACHD_BIN: run 'cargo build', or set ATTACHD_BIN"
  suite_test "$@"
}
