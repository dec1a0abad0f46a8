"""Edits LibreOffice's flat XML so that the PDF shows only what the file itself says.

Text that the layout makes up is never drawn, so it needs no excusing afterwards: a page number
cannot hide the loss of the same number from a table.
"""

import re


def without_layout_text(xml: str) -> str:
    # Fields that are filled in when printing. In a sheet, they are the default header and footer.
    xml = re.sub(r"(?:Page )?" + _element("text:page-number"), "", xml)
    for field in ["page-count", "sheet-name", "file-name"]:
        xml = re.sub(_element(f"text:{field}"), "", xml)
    xml = re.sub(_element("text:(?:date|time)"), _if_fixed, xml)
    xml = _accept_changes(xml)
    # Endnotes are marked i, ii, iii by default, which would run into the word before.
    xml = re.sub(r'(<text:notes-configuration [^>]*style:num-format=")[^"]*', r"\g<1>1", xml)
    xml = xml.replace('fo:hyphenate="true"', 'fo:hyphenate="false"')
    xml = re.sub(_element("office:chart"), _without_ticks, xml)
    if "<office:spreadsheet" in xml:
        xml = _shrink_to_fit(xml)
    return xml


def _element(name: str) -> str:
    """A pattern for a whole element, of a kind that does not nest."""
    return rf"<{name}(?: [^>]*?)?(?:/>|(?<!/)>[\s\S]*?</{name}>)"


def _if_fixed(field: re.Match[str]) -> str:
    return field[0] if 'text:fixed="true"' in field[0] else ""


def _accept_changes(xml: str) -> str:
    """Drops deleted words, which would run into the words that replace them."""
    for name in re.findall(r'text:id="(\w+)">\s*<text:deletion>', xml):
        start, end = (f'<text:change-{side} text:change-id="{name}"/>' for side in ["start", "end"])
        xml = re.sub(rf"{start}[\s\S]*?{end}", _without_words, xml)
    return re.sub(_element("text:tracked-changes"), "", xml)


def _without_words(span: re.Match[str]) -> str:
    return re.sub(r">[^<]+<", "><", span[0])


def _without_ticks(chart: re.Match[str]) -> str:
    """Gives each axis of numbers or dates no style, and so no labels. Categories keep theirs."""
    scatter = re.search(r'<chart:chart [^>]*chart:class="chart:(?:scatter|bubble)"', chart[0])

    def edit(axis: re.Match[str]) -> str:
        if "<chart:categories" in axis[0] and 'axis-type="date"' not in axis[0] and not scatter:
            return axis[0]
        return re.sub(r'^(<[^>]*) chart:style-name="[^"]*"', r"\1", axis[0])

    return re.sub(_element("chart:axis"), edit, chart[0])


def _shrink_to_fit(xml: str) -> str:
    """Has every cell shrink its text, rather than clip it, spill it or show ###."""
    xml = re.sub(r' style:shrink-to-fit="\w+"', "", xml)
    properties = "<style:table-cell-properties"
    xml = re.sub(
        r'(<style:style style:name="Default" style:family="table-cell")/>',
        rf"\1>{properties}/></style:style>",
        xml,
    )
    xml = re.sub(
        rf'(<style:style style:name="Default" style:family="table-cell">)(?!\s*{properties})',
        rf"\1{properties}/>",
        xml,
    )
    return xml.replace(properties, f'{properties} style:shrink-to-fit="true"')
