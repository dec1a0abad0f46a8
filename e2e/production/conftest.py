"""PostgreSQL and S3 run for the whole suite. Each test has a database and a prefix of its own."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from production.clients import Balanced
from production.services import running_services


@pytest.fixture(scope="session")
def services():
    with running_services() as running:
        yield running


@pytest.fixture
def storage(services):
    return services.new_storage()


@pytest.fixture
def start_node(start_attachd, services, storage, model):
    """`start_node(**config)` starts one more node, with a data directory of its own."""

    def start(quota_bytes=None, env=None, **config):
        shared = {"storage": {**storage, "quota_bytes": quota_bytes}, "models": [model.config()]}
        return start_attachd(shared | config, services.s3.variables | (env or {}))

    return start


@pytest.fixture
def nodes(start_node, tmp_path_factory):
    """Two nodes, which start at the same time on an empty database."""
    tmp_path_factory.getbasetemp()  # made on first use, which two threads must not race to
    with ThreadPoolExecutor() as pool:
        starting = [pool.submit(start_node, public_url="https://chat.example") for _ in range(2)]
    return [node.result() for node in starting]


@pytest.fixture
def user(nodes):
    """A client whose requests go to the two nodes in turn."""
    return Balanced(nodes, nodes[0].add_user("alice"))
