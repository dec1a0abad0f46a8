"""Counts the planted facts that reach a model without tools, from documents ten times its window.

Run it as `PYTHONPATH=e2e python3 bench/planted_facts.py`. It exits 1 below the target.
"""

# ruff: noqa: RUF001

import argparse
import re
import sys
import tempfile
import textwrap
from collections import Counter
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from random import Random

from harness import Attachd, ScriptedModel, make_pdf

WINDOW = 4096
FACTS = 50
TARGET = 48
KINDS = ["prose", "pdf", "csv", "chinese", "japanese"]
# The share of a document's lines that state a fact of the same form about something else.
DISTRACTORS = 0.15


@dataclass(frozen=True)
class Language:
    """Each list is one string, divided by `|`. A name is a start, an end and a kind of place."""

    name_parts: tuple[str, str, str]
    filler_parts: tuple[str, ...]
    # A statement about the place {0} with the value {1}, and a question in other words.
    facts: list[tuple[str, str]]


ENGLISH = Language(
    (
        "Al|Bren|Cald|Dun|Elm|Fen|Gar|Hol|Kes|Lang|Mar|Nor",
        "wick|ford|mere|stow|by|ton|holt|combe",
        " depot| mill| quarry| clinic",
    ),
    (
        "In the spring, |After a long debate, |As in earlier years, |Despite the weather, ",
        "the board |the night staff |an outside auditor |each depot |the clinic |the mill owners ",
        "reviewed |paid for |asked how to improve |postponed |counted |wrote a report on ",
        "the roof repairs |visitor numbers |the price of water |door locks |the insurance |a loan ",
        "before the year ended.|without much success.|at some cost.|for the people who work there.",
    ),
    [
        ("Repairing the roof of the {0} cost {1} pounds.", "How expensive was fixing the {0}?"),
        ("The {0} received {1} visitors last year.", "How many people came to see the {0}?"),
        ("The door of the {0} opens with code {1}.", "What do I type to get into the {0}?"),
        ("The {0} is insured under policy {1}.", "Which insurance number covers the {0}?"),
        ("The {0} consumed {1} litres in June.", "How much water did the {0} use that summer?"),
    ],
)
CHINESE = Language(
    ("青|白|金|松|云|石|南|北|长|东|玉|龙", "河|山|湖|桥|岭|湾|溪|原", "仓库|工厂|矿场|诊所"),
    (
        "今年春天，|经过长时间讨论，|与往年一样，|尽管天气不好，",
        "董事会|夜班员工|外部审计人员|各个仓库|诊所负责人|工厂代表",
        "检查了|讨论了|推迟了|记录了|重新安排了|详细说明了",
        "屋顶维修计划|访客登记工作|用水价格调整|门锁更换方案|保险续约事项|贷款申请",
        "，但进展不大。|，并提交了报告。|，花了不少钱。|，大家都很满意。",
    ),
    [
        ("{0}的屋顶维修费用为{1}元。", "修好{0}的房顶花了多少钱？"),
        ("{0}去年接待访客{1}人次。", "有多少人参观过{0}？"),
        ("{0}的门禁密码是{1}。", "进入{0}要输入什么数字？"),
        ("{0}的保单编号为{1}。", "请问{0}买的保险是哪一号？"),
        ("{0}六月耗水{1}升。", "夏天{0}用了多少水？"),
    ],
)
JAPANESE = Language(
    ("青|白|金|松|高|石|南|北|長|東|玉|竹", "川|山|沢|橋|森|浜|谷|原", "倉庫|工場|鉱山|診療所"),
    (
        "今年の春、|長い議論の末、|例年どおり、|悪天候にもかかわらず、",
        "理事会は|夜勤の職員は|外部の監査人は|各倉庫は|診療所の所長は|工場の代表は",
        "屋根の修理計画を|来場者の記録を|水道料金を|鍵の交換を|保険の更新を|融資の申請を",
        "確認しました。|延期しました。|話し合いました。|報告書にまとめました。",
    ),
    [
        ("{0}の屋根の修理費は{1}円だった。", "{0}を直すのにいくらかかりましたか。"),
        ("{0}の昨年の来場者は{1}人だった。", "{0}を訪れた人はどのくらいですか。"),
        ("{0}の扉の暗証番号は{1}である。", "{0}に入るには何を入力しますか。"),
        ("{0}の保険証券の番号は{1}である。", "{0}はどの保険に入っていますか。"),
        ("{0}の六月の使用水量は{1}リットルだった。", "{0}は夏に水をどれだけ使いましたか。"),
    ],
)
# The rows that stand for ENGLISH.facts in a table.
MEASURES = ["roof repair cost", "visitors", "door code", "insurance policy", "litres consumed"]


@dataclass(frozen=True)
class Case:
    name: str
    data: bytes
    question: str
    fact: str


def fewest_tokens(text: str) -> float:
    """A low count, independent of attachd's: one for a word or number, half for a CJK character."""
    return len(re.findall("[A-Za-z0-9]+", text)) + len(re.findall("[\u3040-\u9fff]", text)) / 2


def make_case(kind: str, number: int, mentions: int, random: Random) -> Case:
    language = {"chinese": CHINESE, "japanese": JAPANESE}.get(kind, ENGLISH)
    places = ["".join(parts) for parts in product(*(p.split("|") for p in language.name_parts))]
    place = places.pop(random.randrange(len(places)))
    topics = range(len(language.facts))
    topic = number % len(topics)

    def state(place: str, topic: int) -> str:
        value = random.randrange(100_000, 1_000_000)
        if kind == "csv":
            return f"{place},{MEASURES[topic]},{value}"
        return language.facts[topic][0].format(place, value)

    lines: list[str] = []
    size = 0.0
    while size < 10 * WINDOW:
        if kind == "csv" or random.random() < DISTRACTORS:
            lines.append(state(random.choice(places), random.choice(topics)))
        else:
            lines.append("".join(random.choice(p.split("|")) for p in language.filler_parts))
        size += fewest_tokens(lines[-1])
    fact = state(place, topic)
    others = [other for other in topics if other != topic]
    for line in [fact, *(state(place, random.choice(others)) for _ in range(mentions))]:
        lines.insert(random.randrange(len(lines) + 1), line)

    question = language.facts[topic][1].format(place)
    if kind == "csv":
        return Case("sites.csv", "\n".join(["site,measure,value", *lines]).encode(), question, fact)
    space = " " if language is ENGLISH else ""
    paragraphs = [space.join(lines[at : at + 8]) for at in range(0, len(lines), 8)]
    if kind == "pdf":
        rows = [row for paragraph in paragraphs for row in textwrap.wrap(paragraph, 80)]
        pages = ["\n".join(rows[at : at + 46]) for at in range(0, len(rows), 46)]
        return Case("report.pdf", make_pdf(*pages), question, fact)
    return Case("report.txt", "\n\n".join(paragraphs).encode(), question, fact)


def has_fact(prompt: str, fact: str) -> bool:
    """Whether the whole statement is there, whatever breaks or cell borders fall within it."""
    layout = re.compile(r"\[(page|line) \d+\]|[\s,|]")
    return layout.sub("", fact) in layout.sub("", prompt)


def measure(seed: int, mentions: int, control: bool) -> Counter[str]:
    random = Random(seed)
    reached: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as root, ScriptedModel() as model:
        server = Attachd(Path(root), {"models": [model.config(tools=False, context_tokens=WINDOW)]})
        server.start()
        try:
            chat = server.client()
            for kind, number in product(KINDS, range(FACTS // len(KINDS))):
                case = make_case(kind, number, mentions, random)
                question = "Please summarise this file." if control else case.question
                turn = chat.ask(chat.upload(case.name, case.data)["part"], question)
                assert turn.status == "complete", turn.events
                assert not model.requests[-1].get("tools"), "the model was offered tools"
                assert fewest_tokens(model.prompt()) < WINDOW, "the prompt is over the window"
                if has_fact(model.prompt(), case.fact):
                    reached[kind] += 1
                elif not control:
                    print(f"missed ({kind}): {case.question} / {case.fact}")
        finally:
            server.stop()
    return reached


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--mentions", type=int, default=4, help="other facts on the same place")
    parser.add_argument("--control", action="store_true", help="ask for a summary instead")
    args = parser.parse_args()
    reached = measure(args.seed, args.mentions, args.control)
    by_kind = ", ".join(f"{kind} {reached[kind]}" for kind in KINDS)
    print(f"{reached.total()} of {FACTS} facts reached the prompt ({by_kind}); target {TARGET}")
    return 0 if args.control or reached.total() >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
