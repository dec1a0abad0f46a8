"""The Word document says the same in each of its formats."""

import pytest

from rendered.tests.facts import check, in_order, row, under

FACTS = {
    "heading numbers": in_order(r"^# 1\.? Scope", r"^# 2\.? Payment"),
    "clause numbers": in_order(r"^ *1\.1 The carrier", r"^ *2\.2 Interest", r"^ *2\.3 Disputes"),
    "clause letters": in_order(r"^ *\(a\) on freight", r"^ *\(b\) on storage"),
    "bullets": r"^ *[-*] Bring rope\s+[-*] Bring lanterns",
    "symbol font": "50 [\u00b5\u03bc]g at most",
    "non-breaking hyphen": "form 47[-\u2010\u2011]83",
    "superscript": r"10\^6 spores",
    "struck text": r"Dock at ~~Eastpier~~ Westpier",
    "hidden text": r"The price is firm\. *\[Hidden: secret margin ?\]",
    "changes accepted": r"Notice takes sixty days",
    "deletion": under("## Tracked changes", "Marta Quill", "thirty"),
    "insertion": under("## Tracked changes", "Marta Quill", "sixty"),
    "comment": under("## Comments", "Owen Reed", "Ask the broker first"),
    "header": r"^Header: .*Harbour Freight Agreement",
    "footer": r"^Footer: .*Confidential draft",
    "footnote": in_order(r"is deep\.\[\^1\]", r"^\[\^1\]: Measured at low tide"),
    "link": r"\[the tariff\]\(https://example\.com/tariff\)",
    "table": in_order(row("Region", "Port", "Tonnes"), row("North", "Aberdeen", "310")),
    "cell merged down": row("North", "Lerwick", "275"),
    "cell merged across": row("Both ports", "(?:Both ports)?", "585"),
    "nested table": in_order("Crates", r"Oak\b.*\b14\b", r"Pine\b.*\b29\b"),
    "text box": r"Fragile glassware",
    "picture": r"\[Picture 1\b",
}
# LibreOffice's EPUB has no headings, lists, changes, comments, header, footer or text box, and
# marks struck, hidden and raised text only in its style sheet.
EPUB = {
    "chapters": in_order("Scope", "The carrier moves", "Payment", "Interest accrues"),
    "footnote": in_order(r"is deep\.", "Measured at low tide"),
    **{
        fact: FACTS[fact]
        for fact in [
            "non-breaking hyphen",
            "link",
            "table",
            "cell merged down",
            "cell merged across",
            "nested table",
            "picture",
        ]
    },
}


@pytest.mark.parametrize("fact", FACTS)
@pytest.mark.parametrize("extension", ["docx", "doc", "odt", "rtf"])
def test_document(read, extension, fact):
    check(FACTS[fact], read(extension))


@pytest.mark.parametrize("fact", EPUB)
def test_epub(read, fact):
    check(EPUB[fact], read("epub"))


@pytest.mark.parametrize("extension", ["docx", "doc", "odt", "rtf"])
def test_nothing_is_read_twice(read, extension):
    for words in ["Fragile glassware", "secret margin", "Measured at low tide", "Ask the broker"]:
        assert read(extension).count(words) == 1, words
