import pytest

from agentcore import AgentCore


@pytest.fixture
def service():
    with AgentCore() as service:
        yield service
