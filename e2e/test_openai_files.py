"""The official openai SDK against /v1/files and /v1/uploads."""

import hashlib
import time

import openai
import pytest

from harness import ChatClient, make_pdf

REPORT = make_pdf("The harbour froze in January.")


@pytest.fixture
def client(connect_openai, server):
    return connect_openai(server)


def create(client, name="notes.txt", data=b"Some notes.", purpose="user_data", **options):
    return client.files.create(file=(name, data), purpose=purpose, **options)


def begin(client, size):
    return client.uploads.create(
        bytes=size, filename="notes.txt", mime_type="text/plain", purpose="user_data"
    )


def test_a_file_is_created_read_back_and_deleted(client):
    before = int(time.time())
    created = create(client, "Bericht März 港.pdf", REPORT, "assistants")
    file = client.files.wait_for_processing(created.id, poll_interval=0.05, max_wait_seconds=60)

    assert file.model_dump(exclude={"id", "created_at"}, exclude_none=True) == {
        "object": "file",
        "bytes": len(REPORT),
        "filename": "Bericht März 港.pdf",
        "purpose": "assistants",
        "status": "processed",
    }
    assert before <= file.created_at <= time.time()
    assert client.files.list().data == [file] == [client.files.retrieve(file.id)]
    assert client.files.content(file.id).content == REPORT

    deleted = client.files.delete(file.id)

    assert (deleted.id, deleted.deleted) == (file.id, True)
    assert client.files.list().data == []
    for call in (client.files.retrieve, client.files.content, client.files.delete):
        with pytest.raises(openai.NotFoundError, match="No such file"):
            call(file.id)


@pytest.mark.parametrize(
    ("name", "data", "reason"),
    [
        ("module.wasm", b"\0asm\x01\0\0\0", "application/wasm"),
        ("logs.7z", b"7z\xbc\xaf\x27\x1c\0\0\0\x03", "damaged"),
        ("blank.pdf", make_pdf(""), "no text"),
    ],
    ids=["unsupported", "damaged", "no text"],
)
def test_a_file_that_cannot_be_read_is_stored_and_says_why(client, name, data, reason):
    file = client.files.wait_for_processing(
        create(client, name, data).id, poll_interval=0.05, max_wait_seconds=60
    )

    assert file.status == "error"
    assert reason in file.status_details
    assert client.files.content(file.id).content == data


def test_expires_after_sets_the_expiry(client):
    file = create(client, expires_after={"anchor": "created_at", "seconds": 3600})

    assert file.expires_at == file.created_at + 3600
    with pytest.raises(openai.BadRequestError) as refusal:
        create(client, expires_after={"anchor": "created_at", "seconds": 3599})
    assert refusal.value.param == "expires_after"


def test_a_list_is_paged_filtered_and_emptied_while_it_is_read(client):
    purposes = ["user_data", "assistants"] * 3 + ["user_data"]
    ids = [create(client, data=b"%d" % n, purpose=each).id for n, each in enumerate(purposes)]

    def listed(**query):
        return [file.id for file in client.files.list(limit=2, **query)]

    assert [len(page.data) for page in client.files.list(limit=3).iter_pages()] == [3, 3, 1]
    assert listed() == ids[::-1]
    assert listed(order="asc") == ids
    assert listed(order="asc", purpose="assistants") == ids[1::2]
    assert [client.files.delete(file.id).id for file in client.files.list(limit=2)] == ids[::-1]
    assert listed() == []


def test_another_users_files_and_uploads_are_not_found(client, connect_openai, server):
    file, upload, bob = create(client), begin(client, 1), connect_openai(server, "bob")

    assert bob.files.list().data == []
    for call in (bob.files.retrieve, bob.files.content, bob.files.delete):
        with pytest.raises(openai.NotFoundError, match="No such file"):
            call(file.id)
    with pytest.raises(openai.NotFoundError, match="No such upload"):
        bob.uploads.parts.create(upload.id, data=b"x")
    with pytest.raises(openai.NotFoundError, match="No such upload"):
        bob.uploads.cancel(upload.id)
    assert client.files.content(file.id).content == b"Some notes."


def test_a_full_quota_is_413(start_attachd, connect_openai):
    client = connect_openai(start_attachd({"storage": {"quota_bytes": 1000}}))

    with pytest.raises(openai.APIStatusError) as refusal:
        create(client, data=b"x" * 1001)

    assert (refusal.value.status_code, refusal.value.code) == (413, "storage_quota_exceeded")


def test_upload_file_chunked_sends_a_file_in_parts(client, tmp_path):
    data = b"".join(b"line %06d\n" % number for number in range(250_000))
    path = tmp_path / "log.txt"
    path.write_bytes(data)

    upload = client.uploads.upload_file_chunked(
        file=path,
        mime_type="text/plain",
        purpose="user_data",
        part_size=1 << 20,
        md5=hashlib.md5(data).hexdigest(),
    )

    assert upload.status == "completed"
    assert (upload.file.filename, upload.file.bytes) == ("log.txt", len(data))
    assert [file.id for file in client.files.list()] == [upload.file.id]
    assert client.files.content(upload.file.id).content == data


def test_parts_outlast_a_restart_and_are_joined_in_the_order_given(client, server):
    upload = begin(client, 11)
    second = client.uploads.parts.create(upload.id, data=b"world")
    server.restart()
    first = client.uploads.parts.create(upload.id, data=b"hello ")
    parts = [first.id, second.id]

    assert (upload.status, upload.file, first.upload_id) == ("pending", None, upload.id)
    with pytest.raises(openai.BadRequestError, match="add up to 6 bytes, not the 11"):
        client.uploads.complete(upload.id, part_ids=parts[:1])
    with pytest.raises(openai.BadRequestError, match="MD5"):
        client.uploads.complete(upload.id, part_ids=parts, md5=hashlib.md5(b"other").hexdigest())
    file = client.uploads.complete(upload.id, part_ids=parts).file
    assert client.files.content(file.id).text == "hello world"
    assert client.uploads.complete(upload.id, part_ids=parts).file.id == file.id


def test_a_part_that_is_sent_twice_does_not_spoil_the_upload(client):
    """The SDK sends a part again when its answer is lost."""
    upload = begin(client, 5)
    client.uploads.parts.create(upload.id, data=b"hello")
    again = client.uploads.parts.create(upload.id, data=b"hello")

    file = client.uploads.complete(upload.id, part_ids=[again.id]).file

    assert client.files.content(file.id).text == "hello"


def test_a_cancelled_upload_takes_no_more(client):
    upload = begin(client, 2)
    part = client.uploads.parts.create(upload.id, data=b"ab")

    assert client.uploads.cancel(upload.id).status == "cancelled"
    with pytest.raises(openai.BadRequestError, match="was cancelled"):
        client.uploads.parts.create(upload.id, data=b"c")
    with pytest.raises(openai.BadRequestError, match="was cancelled"):
        client.uploads.complete(upload.id, part_ids=[part.id])
    assert client.files.list().data == []


def test_an_upload_may_have_512_mib_and_no_more(client):
    assert begin(client, 512 << 20).bytes == 512 << 20
    with pytest.raises(openai.APIStatusError, match="the limit is 536870912 bytes") as refusal:
        begin(client, (512 << 20) + 1)
    assert refusal.value.status_code == 413


def test_files_pass_between_this_api_and_the_chat_api(client, server, model):
    chat = ChatClient(server.url, client.api_key)
    ours = create(client, "report.pdf", REPORT).id
    theirs = chat.upload("tides.txt", b"High water is at noon.")["fileId"]

    chat.ask(chat.call("GET", f"/api/attachments/{ours}")["part"], "When?")
    message = {"role": "user", "content": [{"type": "file", "file": {"file_id": theirs}}]}
    client.chat.completions.create(model="scripted", messages=[message])

    assert "The harbour froze in January." in model.prompt(0)
    assert "High water is at noon." in model.prompt(1)


def test_stagings_downloads_and_refusals_are_audited(server, client, connect_openai):
    file = create(client)
    content = [{"type": "file", "file": {"file_id": file.id}}]
    client.chat.completions.create(
        model="scripted", messages=[{"role": "user", "content": content}]
    )
    client.files.content(file.id)
    with pytest.raises(openai.APIStatusError, match=r"413 .*The file is too large"):
        begin(client, 1 << 30)
    with pytest.raises(openai.NotFoundError, match="No such file"):
        connect_openai(server, "bob").files.content(file.id)

    audit = server.audit("alice") + server.audit("bob")

    assert [(each["door"], each["action"], each["outcome"]) for each in audit] == [
        ("openai", "stage", "ok"),
        ("openai", "download", "ok"),
        ("openai", "upload", "PayloadTooLarge"),
        ("openai", "download", "NotFound"),
    ]
    assert file.filename not in str(audit)
