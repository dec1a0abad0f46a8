"""Budgets, idempotency keys and tokens, which hold over all nodes."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import ChatClient, request, wait_until
from production import clients, holdings, manual

PRICE = {"input": 2, "cached_input": 1, "output": 10}


@pytest.mark.parametrize(
    "budget",
    [{"daily_tokens": 5}, {"monthly_tokens": 5}, {"daily_cost": 1e-6}, {"monthly_cost": 1e-6}],
    ids=lambda budget: next(iter(budget)),
)
def test_budget_that_is_spent_on_one_node_holds_on_the_other(start_node, model, budget):
    budgets = {"each_user": budget, "users": {"bob": {"daily_tokens": 1_000_000}}}
    nodes = [start_node(budgets=budgets, models=[model.config(price=PRICE)]) for _ in range(2)]
    alice, bob = nodes[0].client("alice"), nodes[0].client("bob")
    assert alice.ask("Hello.").status == bob.ask("Hello.").status == "complete"

    there = ChatClient(nodes[1].url, alice.token)
    refusal = clients.send_once(there, there.new_conversation(), "key")
    (standing,) = there.call("GET", "/api/usage")["budgets"]
    assert refusal.status == 429 and int(refusal.headers["Retry-After"]) > 0
    assert standing["resetsAt"] in refusal.json()["message"]
    question = {"model": "scripted", "messages": [{"role": "user", "content": "Hello."}]}
    refusal = there.request("POST", "/v1/chat/completions", question)
    assert (refusal.status, refusal.json()["error"]["code"]) == (429, "budget_exceeded")
    assert len(model.requests) == 2
    assert ChatClient(nodes[1].url, bob.token).ask("Again.").status == "complete"


def test_usage_sums_the_nodes_and_metrics_do_not(start_node, model):
    config = {"models": [model.config(price=PRICE)], "metrics": {"public": True}}
    nodes = [start_node(**config) for _ in range(2)]
    token = nodes[0].add_user("alice")
    for node in nodes:
        ChatClient(node.url, token).ask("Hello.")
    wait_until(lambda: holdings.calls(nodes[0]) == 2, "both calls")

    (line,) = holdings.usage(nodes[1])
    assert (line["user"], line["model"], line["output_tokens"]) == ("alice", "scripted", 4)
    assert line["cost"] == pytest.approx((line["input_tokens"] * 2 + 4 * 10) / 1e6)
    assert "alice" in nodes[0].cli("usage", "--since", "1h")
    metrics = request("GET", f"{nodes[0].url}/metrics").body.decode()
    assert 'attachd_tokens_total{model="scripted",door="chat",kind="output"} 2\n' in metrics
    assert 'attachd_cost_total{model="scripted",door="chat"}' in metrics


def test_one_key_sent_to_both_nodes_at_once_makes_one_turn(nodes, user, model):
    skey = user.new_conversation()

    def send(index):
        return clients.send_once(ChatClient(nodes[index % 2].url, user.token), skey, "key")

    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(send, range(8)))
    assert [answer.status for answer in answers] == [201] * 8
    assert len({answer.body for answer in answers}) == 1
    assert list(user.stream(skey, answers[0].json()["replyRkey"]))[-1]["status"] == "complete"
    assert (len(user.messages(skey)), len(model.requests)) == (2, 1)
    assert [clients.send_once(user, skey, "key", "Other.").status for _ in nodes] == [409, 409]


def test_revoked_token_ends_on_both_nodes_and_the_others_stay(nodes, user):
    def statuses(token):
        return [ChatClient(node.url, token).request("GET", "/api/me").status for node in nodes]

    def add(name):
        return nodes[0].cli("user", "token", "alice", "--name", name, "--expires", "90d").strip()

    laptop, job = add("laptop"), add("job")
    assert statuses(laptop) == statuses(job) == [200, 200]
    rows = [line.split("\t") for line in nodes[1].cli("user", "tokens", "alice").splitlines()]
    job_id, _, *times = next(row for row in rows if row[1] == "job")
    assert "-" not in times

    nodes[1].cli("user", "revoke", "alice", "laptop")
    assert (statuses(laptop), statuses(job)) == ([401, 401], [200, 200])
    nodes[1].cli("user", "revoke", "alice", job_id)
    assert (statuses(job), statuses(user.token)) == ([401, 401], [200, 200])


def test_manuals_commands_for_tokens(server):
    server.add_user("ada")
    assert "\treports\t" in manual.follow("Manage tokens", server, {})
    assert "reports" not in server.cli("user", "tokens", "ada")
