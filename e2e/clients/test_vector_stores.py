"""The openai package against /v1/vector_stores. An answer that does not fit its types raises."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import openai
import pytest

from harness import ChatClient, make_pdf, wait_until

from .errand import FACT, PDF

DAY = 86_400
PORTS = {
    "oban.txt": {"coast": "west", "berths": 12, "open": True},
    "leith.txt": {"coast": "east", "berths": 40, "open": True},
    "wick.txt": {"coast": "north", "berths": 7.5, "open": False},
    "bare.txt": {},
}


@pytest.fixture
def client(connect_openai, server):
    return connect_openai(server)


@pytest.fixture
def stores(client):
    return client.vector_stores


@pytest.fixture
def store(stores):
    """The id of an empty one."""
    return stores.create(name="Harbours").id


@pytest.fixture
def report(stores, store):
    """The id of a file of `store`."""
    return stores.files.upload_and_poll(vector_store_id=store, file=("report.pdf", PDF)).id


def upload(client, name, data=None):
    data = data or f"The harbour of {name} has a crane.".encode()
    return client.files.create(file=(name, data), purpose="assistants").id


def ids(objects):
    return [each.id for each in objects]


def names(results):
    return [result.filename for result in results]


def test_a_store_is_made_changed_and_deleted(stores):
    made = stores.create(name="Harbours", description="Reports", metadata={"team": "pilots"})
    assert (made.name, made.metadata, made.status) == ("Harbours", {"team": "pilots"}, "completed")
    assert (made.file_counts.total, made.usage_bytes, made.expires_at) == (0, 0, None)
    assert stores.retrieve(made.id) == made

    renamed = stores.update(made.id, name="Ports")
    assert (renamed.name, renamed.metadata) == ("Ports", made.metadata)
    assert stores.update(made.id, metadata={"year": "2024"}).metadata == {"year": "2024"}
    assert not stores.update(made.id, metadata=None).metadata

    assert stores.delete(made.id).deleted
    assert not stores.list().data
    with pytest.raises(openai.NotFoundError):
        stores.retrieve(made.id)


def test_a_store_is_made_with_its_files(client, stores):
    file = upload(client, "report.pdf", PDF)

    made = stores.create(file_ids=[file], chunking_strategy={"type": "auto"})

    wait_until(lambda: stores.retrieve(made.id).status == "completed", "the store")
    filled = stores.retrieve(made.id)
    assert (filled.file_counts.completed, filled.usage_bytes) == (1, len(PDF))
    assert ids(stores.files.list(made.id)) == [file]


def test_expiry_is_set_changed_and_cleared(stores):
    made = stores.create(expires_after={"anchor": "last_active_at", "days": 7})
    assert (made.expires_after.days, made.expires_at) == (7, made.last_active_at + 7 * DAY)
    assert stores.update(made.id, name="Kept").expires_after.days == 7

    sooner = stores.update(made.id, expires_after={"anchor": "last_active_at", "days": 1})
    assert sooner.expires_at == sooner.last_active_at + DAY
    cleared = stores.update(made.id, expires_after=None)
    assert (cleared.expires_after, cleared.expires_at) == (None, None)


def test_an_expired_store_is_shown_and_not_searched(server, stores, store, report):
    stores.update(store, expires_after={"anchor": "last_active_at", "days": 1})
    with closing(sqlite3.connect(server.data_dir / "catalog.db")) as catalog, catalog:
        catalog.execute("UPDATE collections SET active_at = 1, expires_at = 2")

    assert stores.retrieve(store).status == "expired"
    with pytest.raises(openai.APIStatusError, match="expired"):
        stores.search(store, query="harbour")
    assert stores.delete(store).deleted


def test_a_file_is_polled_until_it_is_read_and_gives_its_pages(stores, store):
    file = stores.files.upload_and_poll(
        vector_store_id=store, file=("report.pdf", PDF), attributes={"year": 2024}
    )

    assert (file.status, file.last_error, file.attributes) == ("completed", None, {"year": 2024})
    assert (file.vector_store_id, file.usage_bytes) == (store, len(PDF))
    assert stores.files.retrieve(file.id, vector_store_id=store) == file
    first, second = stores.files.content(file.id, vector_store_id=store)
    assert "Harbour report" in first.text and FACT in second.text


@pytest.mark.parametrize(
    ("name", "data", "code"),
    [
        ("cut.pdf", b"%PDF-1.4\nnothing follows", "invalid_file"),
        ("noise.bin", bytes(range(256)) * 8, "unsupported_file"),
    ],
    ids=["damaged", "unknown"],
)
def test_a_file_that_cannot_be_read_says_why(stores, store, report, name, data, code):
    file = stores.files.upload_and_poll(vector_store_id=store, file=(name, data))

    assert (file.status, file.last_error.code) == ("failed", code)
    assert ids(stores.files.list(store, filter="failed")) == [file.id]
    assert ids(stores.files.list(store, filter="completed")) == [report]
    with pytest.raises(openai.BadRequestError, match="not been read"):
        stores.files.content(file.id, vector_store_id=store)
    (notice,) = stores.search(store, query="harbour").attachd["notices"]
    assert "1 of the 2 files" in notice["message"]


def test_new_attributes_replace_the_old_and_are_searched_at_once(stores, store, report):
    stores.files.update(report, vector_store_id=store, attributes={"draft": True, "year": 2023})
    recent = {"type": "eq", "key": "year", "value": 2024}
    assert not stores.search(store, query="harbour", filters=recent).data

    file = stores.files.update(report, vector_store_id=store, attributes={"year": 2024})

    assert file.attributes == {"year": 2024}
    found = stores.search(store, query="harbour", filters=recent)
    assert found.data[0].attributes == {"year": 2024}


def test_a_file_outlasts_its_place_in_a_store_and_the_store(client, stores, store, report):
    assert stores.files.delete(report, vector_store_id=store).deleted
    assert not stores.search(store, query="harbour").data
    with pytest.raises(openai.NotFoundError):
        stores.files.retrieve(report, vector_store_id=store)

    assert stores.files.create_and_poll(report, vector_store_id=store).status == "completed"
    stores.delete(store)
    assert client.files.content(report).read() == PDF


def test_a_deleted_file_leaves_every_store(client, stores, store, report):
    other = stores.create().id
    stores.files.create_and_poll(report, vector_store_id=other)

    client.files.delete(report)

    for each in (store, other):
        assert stores.retrieve(each).file_counts.total == 0
        assert not stores.search(each, query="harbour").data


def test_a_batch_is_uploaded_and_polled(stores, store, report):
    files = [(f"{port}.txt", f"{port} has a crane.".encode()) for port in ("Oban", "Wick")]

    batch = stores.file_batches.upload_and_poll(store, files=[*files, ("cut.pdf", b"%PDF-1.4\n")])

    counts = batch.file_counts
    assert (batch.status, counts.completed, counts.failed, counts.total) == ("completed", 2, 1, 3)
    assert stores.file_batches.retrieve(batch.id, vector_store_id=store) == batch
    own = stores.file_batches.list_files(batch.id, vector_store_id=store, filter="completed")
    assert len(ids(own)) == 2 and report not in ids(own)


def test_a_batch_gives_all_its_files_the_same_attributes(client, stores, store):
    files = [upload(client, name) for name in PORTS]

    stores.file_batches.create_and_poll(store, file_ids=files, attributes={"year": 2024})

    assert [file.attributes for file in stores.files.list(store)] == [{"year": 2024}] * len(files)


def test_a_batch_with_an_unknown_file_adds_none(client, stores, store):
    kept, deleted = upload(client, "oban.txt"), upload(client, "wick.txt")
    client.files.delete(deleted)

    with pytest.raises(openai.NotFoundError):
        stores.file_batches.create(store, file_ids=[kept, deleted])

    assert not stores.files.list(store).data


def test_a_cancelled_batch_is_read_no_further(client, stores, store):
    files = [upload(client, f"{n}.pdf", make_pdf(*[f"Log {n}"] * 20)) for n in range(60)]
    batch = stores.file_batches.create(store, file_ids=files)
    assert batch.status == "in_progress"

    cancelled = stores.file_batches.cancel(batch.id, vector_store_id=store)

    counts = cancelled.file_counts
    assert (cancelled.status, counts.in_progress, counts.total) == ("cancelled", 0, len(files))
    left = ids(stores.files.list(store, filter="cancelled"))
    assert len(left) == counts.cancelled > 0
    assert stores.files.create_and_poll(left[0], vector_store_id=store).status == "completed"
    assert stores.retrieve(store).file_counts.cancelled == counts.cancelled - 1


@pytest.mark.parametrize("kind", ["stores", "files", "batch"])
def test_lists_are_paged_both_ways(client, stores, kind):
    if kind == "stores":
        made, listing = [stores.create().id for _ in range(7)], stores.list
    else:
        store, made = stores.create().id, [upload(client, f"{n}.txt") for n in range(7)]
        batch = stores.file_batches.create_and_poll(store, file_ids=made).id

        def listing(**paging):
            if kind == "files":
                return stores.files.list(store, **paging)
            return stores.file_batches.list_files(batch, vector_store_id=store, **paging)

    for order, expected in [("asc", made), ("desc", made[::-1])]:
        assert ids(listing(limit=2, order=order)) == expected
        after = listing(limit=2, order=order, after=expected[1])
        assert (ids(after.data), after.has_more) == (expected[2:4], True)
        assert ids(listing(limit=2, order=order, before=expected[5]).data) == expected[3:5]
        first = listing(limit=2, order=order, before=expected[2])
        assert (ids(first.data), first.has_more) == (expected[:2], False)
    assert ids(listing()) == made[::-1]


def test_files_and_stores_can_be_deleted_while_they_are_listed(client, stores, store):
    files = [upload(client, f"{n}.txt") for n in range(5)]
    stores.file_batches.create_and_poll(store, file_ids=files)
    for file in stores.files.list(store, limit=2):
        stores.files.delete(file.id, vector_store_id=store)
    assert not stores.files.list(store).data

    for _ in range(4):
        stores.create()
    for each in stores.list(limit=2):
        stores.delete(each.id)
    assert not stores.list().data


def test_search_gives_passages_with_falling_scores(client, stores, store, report):
    others = [upload(client, name) for name in PORTS]
    stores.file_batches.create_and_poll(store, file_ids=others)
    question = "In which month was it that the harbour froze?"

    found = stores.search(store, query=question).data

    best, scores = found[0], [result.score for result in found]
    assert (best.file_id, best.filename, best.attachd["page"]) == (report, "report.pdf", 2)
    assert FACT in best.content[0].text
    assert scores == sorted(scores, reverse=True) and scores[0] == 1 and 0 < scores[-1] < 1
    assert stores.search(store, query=question, max_num_results=2).data == found[:2]
    strict = {"ranker": "auto", "score_threshold": 0.99}
    assert stores.search(store, query=question, ranking_options=strict).data == [best]
    assert {"report.pdf", "wick.txt"} <= set(names(stores.search(store, query=["froze", "wick"])))
    assert not stores.search(store, query="zeppelin").data


def compare(kind, key, value):
    return {"type": kind, "key": key, "value": value}


@pytest.mark.parametrize("fillers", [0, 40], ids=["few", "many"])
def test_every_filter_chooses_its_files(client, stores, store, fillers):
    files = [{"file_id": upload(client, name), "attributes": own} for name, own in PORTS.items()]
    files += [{"file_id": upload(client, f"{n}.txt", b"Fog %d." % n)} for n in range(fillers)]
    stores.file_batches.create_and_poll(store, files=files)
    is_open, is_small = compare("eq", "open", True), compare("lt", "berths", 20)
    both = {"type": "and", "filters": [is_open, is_small]}
    cases = [
        (compare("eq", "coast", "west"), "oban"),
        (compare("eq", "open", False), "wick"),
        (compare("eq", "berths", "12"), ""),
        (compare("ne", "coast", "west"), "bare leith wick"),
        (compare("gt", "berths", 12), "leith"),
        (compare("gte", "berths", 12), "leith oban"),
        (compare("lt", "berths", 12), "wick"),
        (compare("lte", "berths", 12), "oban wick"),
        (compare("gt", "coast", "north"), "oban"),
        (compare("in", "coast", ["east", "north"]), "leith wick"),
        (compare("nin", "berths", [12, 7.5]), "bare leith"),
        (both, "oban"),
        ({"type": "or", "filters": [both, compare("eq", "coast", "east")]}, "leith oban"),
    ]

    for filters, expected in cases:
        found = names(stores.search(store, query="crane", filters=filters))
        assert sorted(found) == [f"{port}.txt" for port in expected.split()], filters


def test_what_cannot_be_honoured_is_refused_by_name(stores, store, report):
    static = {"type": "static", "static": {"max_chunk_size_tokens": 800, "chunk_overlap_tokens": 0}}
    make, add = stores.create, lambda **it: stores.files.create(store, file_id=report, **it)

    def batch(**settings):
        return stores.file_batches.create(store, **{"file_ids": [report], **settings})

    def search(**settings):
        return stores.search(store, **{"query": "harbour", **settings})

    cases = [
        *(
            (call, {"chunking_strategy": static}, "chunking_strategy")
            for call in (make, add, batch)
        ),
        *((call, {"extra_body": {"colour": 1}}, "colour") for call in (make, add, batch, search)),
        (make, {"expires_after": {"anchor": "created_at", "days": 1}}, "expires_after.anchor"),
        (make, {"expires_after": {"anchor": "last_active_at", "days": 0}}, "expires_after"),
        (make, {"metadata": {str(n): "" for n in range(17)}}, "metadata"),
        (add, {"attributes": {"ports": ["Oban"]}}, "attributes"),
        (batch, {"file_ids": []}, "file_ids"),
        (search, {"rewrite_query": True}, "rewrite_query"),
        (search, {"query": []}, "query"),
        (search, {"max_num_results": 51}, "max_num_results"),
        (search, {"filters": compare("like", "coast", "w")}, "filters"),
        (search, {"ranking_options": {"score_threshold": 2}}, "ranking_options.score_threshold"),
    ]

    for call, settings, field in cases:
        with pytest.raises(openai.BadRequestError) as refusal:
            call(**settings)
        assert refusal.value.param == field, settings
    assert ids(stores.list()) == [store]


def routes(client, store, file, batch):
    """A call of each route that names a store: those that read, and those that write."""
    stores, within = client.vector_stores, {"vector_store_id": store}
    files, batches, own = stores.files, stores.file_batches, upload(client, "own.txt")
    tool = {"type": "file_search", "vector_store_ids": [store]}
    reads = [
        lambda: stores.retrieve(store),
        lambda: stores.search(store, query="harbour"),
        lambda: files.list(store),
        lambda: files.retrieve(file, **within),
        lambda: files.content(file, **within),
        lambda: batches.retrieve(batch, **within),
        lambda: batches.list_files(batch, **within),
        lambda: client.responses.create(model="scripted", input="When?", tools=[tool]),
    ]
    writes = [
        lambda: stores.update(store, name="Mine"),
        lambda: files.create(store, file_id=own),
        lambda: files.update(file, attributes={"mine": True}, **within),
        lambda: batches.create(store, file_ids=[own]),
        lambda: batches.cancel(batch, **within),
        lambda: files.delete(file, **within),
        lambda: stores.delete(store),
    ]
    return reads, writes


def assert_refused(calls, error):
    for call in calls:
        with pytest.raises(error):
            call()


def test_another_users_store_is_refused_at_each_route(connect_openai, server, client, store, model):
    file, stores = upload(client, "report.pdf", PDF), client.vector_stores
    batch = stores.file_batches.create_and_poll(store, file_ids=[file]).id
    before, bob = stores.files.list(store).data, connect_openai(server, "bob")
    reads, writes = routes(bob, store, file, batch)

    assert_refused(reads + writes, openai.NotFoundError)

    assert not bob.vector_stores.list().data and not model.requests
    own = bob.vector_stores.create().id
    by_own_store = [
        lambda: bob.vector_stores.create(file_ids=[file]),
        lambda: bob.vector_stores.files.create(own, file_id=file),
        lambda: bob.vector_stores.files.content(file, vector_store_id=own),
        lambda: bob.vector_stores.file_batches.create(own, file_ids=[file]),
        lambda: bob.vector_stores.file_batches.cancel(batch, vector_store_id=own),
    ]
    assert_refused(by_own_store, openai.NotFoundError)
    assert (stores.retrieve(store).name, stores.files.list(store).data) == ("Harbours", before)


def test_a_shared_store_is_only_read_and_only_while_shared(connect_openai, server, client, store):
    file = upload(client, "report.pdf", PDF)
    batch = client.vector_stores.file_batches.create_and_poll(store, file_ids=[file]).id
    alice, bob = ChatClient(server.url, client.api_key), connect_openai(server, "bob")
    reads, writes = routes(bob, store, file, batch)

    alice.call("PUT", f"/api/collections/{store}/sharing", {"members": ["bob"]})
    assert all(read() for read in reads)
    assert ids(bob.vector_stores.list()) == [store]
    assert_refused(writes, openai.PermissionDeniedError)

    alice.call("PUT", f"/api/collections/{store}/sharing", {"members": []})
    assert_refused(reads + writes, openai.NotFoundError)


def test_openai_for_node_fills_searches_and_deletes_a_store(run_node, model):
    model.script("In January [report.pdf, p. 2].")

    printed = json.loads(run_node((Path(__file__).parent / "node/vector-stores.js").read_text()))

    assert printed == {"cited": ["report.pdf"]}
    assert FACT in model.prompt()
