"""The mcp package against `attachd mcp` and /mcp."""

import base64
import os
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from harness import ChatClient, clean_env, make_pdf

from .errand import FACT, PDF

pytestmark = pytest.mark.anyio

TOOLS = {"list_files", "read_file", "search_files", "view_page", "compare_files"}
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
    command, env = os.environ["ATTACHD_BIN"], clean_env(folder.parent)
    parameters = StdioServerParameters(command=command, args=["mcp", str(folder)], env=env)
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


async def check_each_tool(client):
    assert {tool.name for tool in (await client.list_tools()).tools} == TOOLS
    assert f"report.pdf ({len(PDF)} bytes)" in await text_of(client, "list_files")
    assert FACT in await text_of(client, "read_file", name="report.pdf", page=2)
    assert FACT in await text_of(client, "search_files", query="January")
    assert "March" in await text_of(client, "compare_files", old="report.pdf", new="later.pdf")
    viewed = await client.call_tool("view_page", {"name": "report.pdf", "page": 2})
    (image,) = [block for block in viewed.content if block.type == "image"]
    start = {"image/png": b"\x89PNG", "image/jpeg": b"\xff\xd8"}[image.mime_type]
    assert base64.b64decode(image.data).startswith(start)


# Older clients begin with a handshake.
each_mode = pytest.mark.parametrize("settings", [{}, {"mode": "legacy"}], ids=["default", "legacy"])


@each_mode
async def test_each_tool_works_on_a_folder(folder, settings):
    async with by_stdio(folder, **settings) as client:
        await check_each_tool(client)


@each_mode
async def test_each_tool_works_on_stored_files(server, token, settings):
    for name, data in FILES.items():
        ChatClient(server.url, token).upload(name, data)

    async with by_http(server, token, **settings) as client:
        await check_each_tool(client)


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
