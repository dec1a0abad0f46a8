"""Each test gets the program under test, started on a fresh copy of a release's installation.

Sessions, uploads and some files expire within hours or days of being written. So before the start,
the copy's expiry times move forward by the archive's age (`archive.EXPIRING` lists them). All else
is as the release left it, the schema included.
"""

from base64 import b64decode

import pytest

from harness import Attachd, ChatClient
from production.services import running_postgres
from released import archive

RELEASES = ["0.1.0"]


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as running:
        yield running


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def catalog(request):
    return request.param


@pytest.fixture(params=RELEASES)
def old(request, catalog, tmp_path):
    """The `expected.json` of an archive, which is now unpacked in `tmp_path`."""
    return archive.unpack(archive.ARCHIVES / f"{request.param}-{catalog}.zip", tmp_path)


@pytest.fixture
def server(request, catalog, old, model, tmp_path):
    postponement, database = archive.postponement(old["age"]), None
    if catalog == "postgres":
        postgres = request.getfixturevalue("postgres")
        database = postgres.new_database()
        postgres.restore(database, tmp_path / "catalog.sql")
        postgres.sql(database, postponement)
    else:
        archive.run_on_sqlite(tmp_path / "data", postponement)
    server = Attachd(tmp_path, archive.settings(model, database))
    server.start()
    yield server
    server.stop()
    print(server.log())  # pytest shows it if the test failed


@pytest.fixture
def alice(server, old):
    return ChatClient(server.url, old["tokens"]["alice"])


@pytest.fixture
def bob(server, old):
    return ChatClient(server.url, old["tokens"]["bob"])


@pytest.fixture
def files(old):
    """The bytes that were sent to the release, by the file's name."""
    return {name: b64decode(data) for name, data in old["files"].items()}
