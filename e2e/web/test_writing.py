"""A reply reaches the screen as the model wrote it."""

import random
import re

from playwright.sync_api import expect

from harness.sandbox import python_call

AS_TYPED = [
    "[^1]: Unaudited",
    "[1]: https://example.com/source",
    "Revenue ($M) grew, as did EPS ($).",
    "Rated $$ or $$$",
    "*.csv and *.txt; SELECT COUNT(*), SUM(*)",
    r"C:\Users\_temp\*.csv",
    r"Match \d+\.\d+ in __init__, with a[i](x)",
    "> 5% of R&D &notes;",
]
FORMULAS = {
    r"\[ \text{Discount} = 20% \times 500 = 100 \]": "Discount=20%\u00d7500=100",
    "$2x + 3$": "2x+3",
    "$0 < p < 1$": "0<p<1",
    "$-b$": "\u2212b",
    r"$\$5 \times 3 = \$15$": "$5\u00d73=$15",
}
INLINE = [
    "{w} {n}",
    "**{w}** *{n}*",
    "${n} or ${n}",
    "${n}-${n}",
    "$x^{{{n}}} + {n}%$",
    "\\({n}% \\times {n}\\)",
    "`{w}`",
    "[{w}](https://example.com)",
    "[{w}]({w})",
    "![{w}]({w}.png)",
    "*.{w} *.{w}",
    "{n}*{n}*{n}",
    "~{n}~{n}",
    "<{w}>",
    "<{w} {w}={n}>",
    "&{w};",
    "C:\\{w}\\_{w}",
    "[^{n}]",
    "~~{w}~~",
    "_{w}_{w}",
    "({w} $) {n}",
    "$P({n}|{n})$",
]
BLOCKS = [
    "{i} {i}",
    "## {i}",
    "- {i}\n- {i}\n  - {i}",
    "{n}. {i}\n{n}. {i}",
    "> {i}\n> {i}",
    "| {i} | {i} |\n|---|---|\n| {i} | {i} |\n| {i} | {i} | {i} |",
    "```{w} {w}\n{i}\n```",
    "[{w}]: {w}",
    "[{w}]: https://example.com/{w} '{w}'",
    "$$\n{n}% + {n}\n$$",
    "<!-- {i} -->",
]
# A list's numbers are in its style, and not in its text.
ON_SCREEN = """reply => [reply.textContent,
    ...[...reply.querySelectorAll("li")].map(item => item.style.listStyleType)].join(" ")"""


def test_signs_that_are_content_stay(ui, model):
    table = "| Term | Value |\n|---|---|\n| $P(A|B)$ | 0.3 |\n| a | b | c |"
    lists = "4. Fees\n9. Liability\n17. Termination\n\nThen\n\n2019. One\n2021. Two"
    arabic = "PDF هذا ملف مهم جدا"
    leftward = [arabic, f"- {arabic}", f"| {arabic} |\n|---|"]
    model.script("\n\n".join([*AS_TYPED, *FORMULAS, table, lists, *leftward]))
    ui.ask("Go.")

    assert ui.reply.locator("p").all_text_contents()[: len(AS_TYPED)] == AS_TYPED
    expect(ui.reply.locator("math")).to_have_text([*FORMULAS.values(), "P(A|B)"])
    expect(ui.reply.locator("td")).to_have_text(["P(A|B)", "0.3", "a", "b", "c"])
    signs = ui.reply.locator("ol li").evaluate_all("all => all.map(it => it.style.listStyleType)")
    assert signs == [f'"{number}. "' for number in (4, 9, 17, 2019, 2021)]
    for tag in ("p", "li", "th"):
        expect(ui.reply.locator(tag).last).to_have_css("direction", "rtl")


def test_code_is_coloured_and_what_it_printed_keeps_its_columns(ui, model):
    code = "for n in [1, 2]:  # both\n    print('cell ' * 80)"
    model.script(python_call(code), "Done.")
    ui.ask("Print it.")
    ui.reply.get_by_text("Ran Python").click()
    assert ui.reply.locator("pre").first.text_content() == code
    expect(ui.reply.locator("pre .keyword")).to_have_text(["for", "in"])
    expect(ui.reply.locator("pre .comment")).to_have_text("# both")
    expect(ui.reply.locator("pre").last).to_have_css("white-space", "pre")


def test_every_figure_and_word_of_a_reply_is_on_the_screen(ui, model):
    chance = random.Random(1)
    numbers = iter(chance.sample(range(100_000, 1_000_000), 20_000))
    written = []

    def fill(match):
        if match[1] == "i":
            return expand(chance.choice(INLINE))
        number = str(next(numbers))
        letters = "".join(chr(ord("a") + int(digit)) for digit in number)
        written.append(number if match[1] == "n" else letters)
        return written[-1]

    def expand(form):
        return re.sub(r"\{([iwn])\}", fill, form)

    text = "\n\n".join(expand(chance.choice(BLOCKS)) for _ in range(400))
    # With a file, its figures are also checked and marked.
    ui.attach("a.txt", " ".join(written[::2]).encode())
    model.script(text)
    ui.ask("Go.")
    expect(ui.reply.locator("math").first).to_be_attached()
    shown = ui.reply.locator(".markdown").evaluate(ON_SCREEN)
    assert [word for word in written if word not in shown] == []
    marks = ui.reply.locator(".markdown .claim.found").all_text_contents()
    assert marks and all(re.search(r"\d{6}", mark) for mark in marks)
