"""The server behind deploy/nginx.conf."""

import json
import os
import subprocess
from contextlib import closing

import pytest
from websockets.sync.client import connect

from deploy.nginx import Nginx, Proxied
from harness import Text, clean_env, free_port, wait_until
from production import clients
from released.doors import Socket


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def server(start_attachd, model, port):
    return start_attachd({"models": [model.config()], "public_url": f"https://127.0.0.1:{port}"})


@pytest.fixture
def nginx(server, port, tmp_path):
    proxy = Nginx(tmp_path, port, server.port)
    proxy.start()
    yield proxy
    proxy.kill()


@pytest.fixture
def user(nginx, server):
    return Proxied(nginx, server.add_user("alice"))


@pytest.mark.parametrize("version", ["1.1", "2"])
def test_reply_arrives_piece_by_piece(nginx, user, model, version):
    # All of it would fit in one of nginx's buffers.
    model.script(Text("one two three", delay=30))
    skey = user.new_conversation()
    rkey = user.send(skey, ["Count."], {})["replyRkey"]
    argv = ["curl", "-siN", f"--http{version}", "--max-time", "20", "--cacert", nginx.certificate]
    argv += ["-H", f"Authorization: Bearer {user.token}"]
    argv += [f"{nginx.url}/api/conversations/{skey}/messages/{rkey}/stream"]
    with subprocess.Popen(argv, env=clean_env(nginx.root), stdout=subprocess.PIPE) as curl:
        assert curl.stdout.readline().startswith(f"HTTP/{version} 200".encode())
        events = (json.loads(line[5:]) for line in curl.stdout if line.startswith(b"data:"))
        assert next(event["text"] for event in events if event["type"] == "delta") == "one"
        assert user.cancel(skey, rkey)
        assert list(events)[-1]["status"] == "cancelled"


def test_gateway_socket_runs_a_turn_and_its_token_is_not_logged(nginx, user):
    url = f"wss://127.0.0.1:{nginx.port}/ws?token={user.token}"
    with connect(url, ssl=nginx.tls) as connection:
        socket = Socket(connection)
        socket.call("hello")
        assert socket.turn(content="Hello.")[-1]["content"] == "Scripted reply."
    wait_until(lambda: "GET /ws 101" in (nginx.root / "attachd.log").read_text(), "the log")
    assert not [log for log in nginx.root.glob("*.log") if user.token in log.read_text()]


def test_upload_of_100_mb_reaches_the_server_while_it_is_sent(nginx, server, user):
    def received():
        return sum(path.stat().st_size for path in server.data_dir.glob("tmp/**/*"))

    data = b"\0" + os.urandom(100_000_000 - 1)
    body, headers = clients.form("file", data, purpose="user_data")
    headers |= {"Authorization": f"Bearer {user.token}", "Content-Length": str(len(body))}
    with closing(nginx.connect()) as upload:
        upload.request("POST", "/v1/files", body[:30_000_000], headers)
        wait_until(lambda: received() > 20_000_000, "the first bytes", timeout=20)
        upload.send(body[30_000_000:])
        file = json.load(upload.getresponse())
    is_same = clients.content(user, file["id"]) == data
    assert is_same


def test_cookie_signs_in_from_the_public_origin_only(nginx, user):
    own = {"Origin": nginx.url}
    signed_in = nginx.request("POST", "/api/session", {"token": user.token}, own)
    cookie, *attributes = signed_in.headers["Set-Cookie"].split("; ")
    assert {"Secure", "HttpOnly"} <= set(attributes)

    def create(origin):
        return nginx.request("POST", "/api/conversations", {}, {"Cookie": cookie, "Origin": origin})

    assert (create(nginx.url).status, create("https://other.example").status) == (201, 403)


def test_both_logs_have_a_requests_id(nginx, server, user):
    request_id = user.request("GET", "/api/me").headers["X-Request-Id"]
    wait_until(lambda: request_id in (nginx.root / "attachd.log").read_text(), "nginx's line")
    wait_until(lambda: request_id in server.log(), "attachd's line")
