"""Each test gets the program under test, started on a fresh copy of a release's installation.

Sessions, uploads and some files expire within hours or days of being written. So before the start,
the copy's expiry times move forward by the archive's age (`archive.EXPIRING` lists them). All else
is as the release left it, the schema included.

The `moved` installation is the SQLite one, after `attachd copy` has put it on PostgreSQL and S3.
"""

import json
import shutil
from base64 import b64decode

import pytest

from harness import Attachd, ChatClient
from production.services import prefix_of, running_services
from released import archive

RELEASES = ["0.1.0", "format-2"]


@pytest.fixture(scope="session")
def services():
    with running_services() as running:
        yield running


@pytest.fixture(
    params=[
        "sqlite",
        pytest.param("postgres", marks=pytest.mark.postgres),
        pytest.param("moved", marks=pytest.mark.postgres),
    ]
)
def installation(request):
    return request.param


@pytest.fixture(params=RELEASES)
def old(request, installation, tmp_path):
    """The `expected.json` of an archive, which is now unpacked in `tmp_path`."""
    catalog = "postgres" if installation == "postgres" else "sqlite"
    return archive.unpack(archive.ARCHIVES / f"{request.param}-{catalog}.zip", tmp_path)


@pytest.fixture
def stopped(request, installation, old, model, tmp_path):
    """The program under test, before it has first served the installation."""
    postponement, database = archive.postponement(old["age"]), None
    if installation == "postgres":
        postgres = request.getfixturevalue("services").postgres
        database = postgres.new_database()
        postgres.restore(database, tmp_path / "catalog.sql")
        postgres.sql(database, postponement)
    else:
        archive.run_on_sqlite(tmp_path / "data", postponement)
    server = Attachd(tmp_path, archive.settings(model, database))
    if installation == "moved":
        services = request.getfixturevalue("services")
        storage = services.new_storage()
        server.env |= services.s3.variables
        server.configure(archive.settings(model, None) | {"storage": storage})
        server.cli("copy")
        shutil.rmtree(server.data_dir)
    return server


@pytest.fixture
def blobs_of(request, installation, server):
    """`blobs_of(did)` names the objects that a user has."""

    def names(did):
        if installation != "moved":
            return [path.name for path in server.data_dir.glob(f"blobs/{did}/*")]
        prefix = prefix_of(json.loads(server.config_path.read_text())["storage"])
        return request.getfixturevalue("services").s3.keys(f"{prefix}blobs/{did}/")

    return names


@pytest.fixture
def server(stopped):
    stopped.start()
    yield stopped
    stopped.stop()
    print(stopped.log())  # pytest shows it if the test failed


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
