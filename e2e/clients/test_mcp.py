"""The mcp package against `attachd mcp` and /mcp."""

import base64
import os
import signal
from contextlib import asynccontextmanager

import anyio
import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from harness import ChatClient, clean_env, make_pdf

from .errand import FACT, PDF

pytestmark = pytest.mark.anyio

TOOLS = {
    "compare_files",
    "find_text",
    "list_files",
    "outline_file",
    "read_file",
    "search_files",
    "view_page",
}
FILES = {"report.pdf": PDF, "later.pdf": make_pdf("Harbour report", "The harbour froze in March.")}


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "documents"
    folder.mkdir()
    for name, data in FILES.items():
        (folder / name).write_bytes(data)
    return folder


def by_stdio(folder, **settings):
    """The server's process id goes to the file `pid`, beside the folder."""
    home = folder.parent
    env = clean_env(home, {"XDG_CACHE_HOME": str(home / "cache"), "TMPDIR": str(home)})
    args = ["-c", 'echo $$ >pid; exec "$0" mcp "$1"', os.environ["ATTACHD_BIN"], str(folder)]
    parameters = StdioServerParameters(command="sh", args=args, env=env, cwd=home)
    return Client(parameters, **settings)


@asynccontextmanager
async def by_http(server, token, **settings):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=120) as http,
        Client(streamable_http_client(f"{server.url}/mcp", http_client=http), **settings) as client,
    ):
        yield client


async def text_of(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result
    return "\n".join(block.text for block in result.content)


async def tools_of(client):
    return {tool.name for tool in (await client.list_tools()).tools}


async def check_each_tool(client, **where):
    async def text(tool, **arguments):
        return await text_of(client, tool, **arguments, **where)

    assert f"report.pdf ({len(PDF)} bytes" in await text("list_files")
    assert "later.pdf" not in await text("list_files", within="report")
    assert FACT in await text("read_file", name="report.pdf", page=2)
    assert "2 pages" in await text("outline_file", name="report.pdf")
    assert FACT in await text("search_files", query="January")
    assert FACT not in await text("search_files", query="froze", within="later")
    assert "later.pdf" in await text("find_text", text="froze in March")
    assert "March" in await text("compare_files", old="report.pdf", new="later.pdf")
    viewed = await client.call_tool("view_page", {"name": "report.pdf", "page": 2, **where})
    (image,) = [block for block in viewed.content if block.type == "image"]
    start = {"image/png": b"\x89PNG", "image/jpeg": b"\xff\xd8"}[image.mime_type]
    assert base64.b64decode(image.data).startswith(start)


# Older clients begin with a handshake.
each_mode = pytest.mark.parametrize("settings", [{}, {"mode": "legacy"}], ids=["default", "legacy"])


@each_mode
async def test_each_tool_works_on_a_folder(folder, settings):
    async with by_stdio(folder, **settings) as client:
        assert await tools_of(client) == TOOLS
        await check_each_tool(client)


@each_mode
async def test_each_tool_works_on_stored_files(server, token, settings):
    for name, data in FILES.items():
        ChatClient(server.url, token).upload(name, data)

    async with by_http(server, token, **settings) as client:
        assert await tools_of(client) == TOOLS | {"list_collections"}
        await check_each_tool(client)


def fill_collection(server, folder):
    return server.cli("collection", "add", "Harbours", folder, "--user", "alice").strip()


@pytest.mark.parametrize("by", ["id", "name"])
async def test_each_tool_works_on_a_collection(server, chat, folder, by):
    made = fill_collection(server, folder)
    chat.upload("loose.txt", b"It froze in April.")

    async with by_http(server, chat.token) as client:
        assert f"Harbours ({made}, 2 of 2 files read)" in await text_of(client, "list_collections")
        collection = made if by == "id" else "Harbours"
        await check_each_tool(client, collection=collection)
        assert "April" not in await text_of(
            client, "search_files", query="froze", collection=collection
        )


async def test_another_users_collection_is_there_only_while_it_is_shared(server, chat, folder):
    made = fill_collection(server, folder)
    search = {"query": "January", "collection": made}

    async with by_http(server, server.add_user("bob")) as bob:
        for members in ([], ["bob"], []):
            chat.call("PUT", f"/api/collections/{made}/sharing", {"members": members})
            assert (made in await text_of(bob, "list_collections")) == bool(members)
            assert (await bob.call_tool("search_files", search)).is_error != bool(members)


async def search_when_read(client, query):
    with anyio.fail_after(180):
        while "Still reading" in (found := await text_of(client, "search_files", query=query)):
            await anyio.sleep(0.5)
    return found


async def test_a_folder_of_over_200_files_is_searched_whole(folder):
    for number in range(250):
        (folder / f"log{number}.txt").write_text(f"Berth{number} is dredged.")

    async with by_stdio(folder) as client:
        found = await search_when_read(client, "Berth249")
        assert "Berth249 is dredged" in found
        assert "from 201" in await text_of(client, "list_files")
        assert "report.pdf" in await text_of(client, "list_files", **{"from": 201})

    async with by_stdio(folder) as client:
        found = await text_of(client, "search_files", query="Berth17")
        assert "Berth17 is dredged" in found and "Still reading" not in found


async def test_a_killed_run_leaves_no_copy_and_the_next_goes_on(folder):
    for number in range(100):
        pages = [f"Berth{number} is dredged.", *["The tide came in."] * 19]
        (folder / f"log{number}.pdf").write_bytes(make_pdf(*pages))

    async with by_stdio(folder) as client:
        assert FACT in await text_of(client, "read_file", name="report.pdf")
        assert "of 102 files are done" in await text_of(client, "search_files", query="tide")
        os.kill(int((folder.parent / "pid").read_text()), signal.SIGKILL)

    left = [path for path in folder.parent.rglob("*") if path.is_file() and not path.is_symlink()]
    assert {path.parent for path in left if b"%PDF-" in path.read_bytes()} == {folder}
    async with by_stdio(folder) as client:
        assert "Berth99 is dredged" in await search_when_read(client, "Berth99")
        assert (await text_of(client, "list_files")).count("20 pages") == 100


async def test_an_answer_about_a_long_file_fits_an_agent(folder):
    (folder / "long.txt").write_text(
        "".join(f"Ship {n} left the harbour.\n" for n in range(30_000))
    )
    calls = {"read_file": {"name": "long.txt"}, "find_text": {"text": "harbour"}}

    async with by_stdio(folder) as client:
        answers = [await search_when_read(client, "ship")]
        answers += [await text_of(client, tool, **arguments) for tool, arguments in calls.items()]

    # Claude Code refuses an answer of over 25,000 tokens.
    assert all("Ship " in answer and len(answer) < 75_000 for answer in answers)


def cached(folder):
    """The bytes of each blob in the cache."""
    paths = folder.parent.glob("cache/attachd/folders/*/blobs/**/*")
    return [path.read_bytes() for path in paths if path.is_file() and not path.is_symlink()]


async def test_the_cache_is_private_has_no_copies_and_drops_what_has_left(folder):
    async with by_stdio(folder) as client:
        assert FACT in await text_of(client, "search_files", query="January")
    (cache,) = folder.parent.glob("cache/attachd/folders/*")
    assert cache.stat().st_mode & 0o777 == 0o700
    assert PDF not in cached(folder) and any(FACT.encode() in it for it in cached(folder))

    (folder / "report.pdf").unlink()
    async with by_stdio(folder) as client:
        assert f"{len(FILES['later.pdf'])} bytes, 2 pages" in await text_of(client, "list_files")
        assert FACT not in await text_of(client, "search_files", query="froze")
    assert not any(FACT.encode() in it for it in cached(folder))


async def test_a_changed_file_is_read_again(folder):
    async with by_stdio(folder) as client:
        assert FACT in await text_of(client, "read_file", name="report.pdf")
        (folder / "report.pdf").write_bytes(make_pdf("It thawed."))
        assert "It thawed." in await text_of(client, "read_file", name="report.pdf")


async def test_nothing_outside_the_folder_is_read(folder):
    outside = folder.parent / "private.txt"
    outside.write_text("The code is 4711.")
    (folder / "link.txt").symlink_to(outside)

    async with by_stdio(folder) as client:
        for name in ["../private.txt", str(outside), "link.txt"]:
            assert (await client.call_tool("read_file", {"name": name})).is_error
        assert "4711" not in await text_of(client, "search_files", query="code")


async def test_another_users_file_is_not_there(server, chat):
    file_id = chat.upload("report.pdf", PDF)["fileId"]

    async with by_http(server, chat.token) as owner:
        assert FACT in await text_of(owner, "read_file", name=file_id)
    async with by_http(server, server.add_user("bob")) as other:
        assert "report.pdf" not in await text_of(other, "list_files")
        for name in ["report.pdf", file_id]:
            assert (await other.call_tool("read_file", {"name": name})).is_error
