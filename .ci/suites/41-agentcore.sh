#!/usr/bin/env bash
# A scripted model's code in a stand-in for Bedrock AgentCore's code interpreter, and the real boto3
# against that stand-in. Arguments go to pytest.

# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

suite_install() {
  apt_install bubblewrap
  venv agentcore sandbox pytest
}

suite_test() {
  run_pytest agentcore e2e/agentcore e2e/test_sandbox.py -m 'not bubblewrap' "$@"
}

suite_main "$@"
