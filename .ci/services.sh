# shellcheck shell=bash
# Sourced, in place of lib.sh, by the suites that need PostgreSQL and S3.

# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

export E2E_WEED_BIN=$CACHE/conda/seaweedfs/bin/weed

install_services() {
  apt_install postgresql util-linux
  conda_env seaweedfs seaweedfs=4.18
}
