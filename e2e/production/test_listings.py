"""Listing and searching a user's files and conversations, whose SQL must suit PostgreSQL too."""

from urllib.parse import urlencode

from production import clients
from production.clients import text_file
from production.services import prefix_of


def listed(user, **query):
    page = user.call("GET", f"/api/conversations?{urlencode(query)}")
    return [conversation["skey"] for conversation in page["conversations"]], page.get("cursor")


def test_conversations_are_ordered_by_use_and_searched(nodes, user):
    first, second, third = (user.new_conversation() for _ in range(3))
    user.send(second, [user.upload("Tides.txt", b"noon")["part"], "Harbour plans"])
    user.send(third, ["Fares are up 5%"])
    user.send(first, ["The harbour is closed"])

    assert listed(user)[0] == [third, second, first]
    page, cursor = listed(user, order="used", limit=2)
    assert page == [first, third]
    assert listed(user, order="used", cursor=cursor) == ([second], None)
    found = {"HARBOUR": [first, second], "harbour tides": [second], "5%": [third], "h_rbour": []}
    assert {words: listed(user, order="used", q=words)[0] for words in found} == found
    assert listed(nodes[0].client("bob"), q="harbour")[0] == []
    assert user.request("GET", "/api/conversations?q=%00").status in (200, 400)


def test_file_is_listed_and_deleted_everywhere(nodes, user, model, services, storage):
    data = text_file(3000)
    part = user.upload("large.txt", data)["part"]
    cid, skey = part["file"]["ref"]["$link"], user.ask(part, "Read this.").skey
    file = clients.create_file(user, data)
    clients.create_file(user, text_file(100))

    before = user.call("GET", "/api/files")
    large, small = before["files"]
    assert (large["cid"], large["size"], small["size"]) == (cid, 3000, 100)
    assert [chat["skey"] for chat in large["chats"]] == [skey] and large["isUsedElsewhere"]
    assert nodes[0].client("bob").request("DELETE", f"/api/files/{cid}").status == 404

    user.call("DELETE", f"/api/files/{cid}")
    after = user.call("GET", "/api/files")
    assert after["files"] == [small] and after["usedBytes"] < before["usedBytes"] - 2000
    assert user.request("GET", f"/v1/files/{file}").status == 404
    assert not [key for key in services.s3.keys(prefix_of(storage)) if cid in key]
    assert user.ask("And now?", skey=skey).status == "complete"
    assert data[:64].decode() not in model.prompt()
    assert "all sound" in nodes[1].cli("verify")
