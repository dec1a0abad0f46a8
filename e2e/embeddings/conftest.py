import os
import threading

import pytest

from embeddings.services import Services


@pytest.fixture(scope="session")
def running():
    with Services(os.environ["E2E_EMBEDDINGS_HUB"]) as services:
        threading.Thread(target=services.serve_forever, daemon=True).start()
        yield services
        services.shutdown()


@pytest.fixture
def services(running):
    running.calls.clear()
    return running
