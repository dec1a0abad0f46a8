"""Writes a Word document with one of everything."""

import docx
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Inches

from .picture import picture

SHAPES = "http://schemas.microsoft.com/office/word/2010/wordprocessingShape"
NAMESPACES = (
    f'{nsdecls("w", "r", "wp", "a")} xmlns:wps="{SHAPES}" xmlns:v="urn:schemas-microsoft-com:vml" '
    'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
)
CLAUSES = 90
CHANGE = 'w:author="Marta Quill" w:date="2024-03-01T09:00:00Z"'


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(document, *runs):
    element = parse_xml(f"<w:p {NAMESPACES}>{''.join(runs)}</w:p>")
    document.add_paragraph()._p.extend(list(element))


def define_clauses(document):
    """One list for headings and clauses: 1, then 1.1, then (a)."""
    levels = [("decimal", "%1"), ("decimal", "%1.%2"), ("lowerLetter", "(%3)")]
    xml = "".join(
        f'<w:lvl w:ilvl="{level}"><w:start w:val="1"/><w:numFmt w:val="{form}"/>'
        + ('<w:pStyle w:val="Heading1"/>' if level == 0 else "")
        + f'<w:lvlText w:val="{text}"/><w:pPr><w:ind w:left="720" w:hanging="720"/></w:pPr></w:lvl>'
        for level, (form, text) in enumerate(levels)
    )
    numbering = document.part.numbering_part.element
    abstract = f'<w:abstractNum {NAMESPACES} w:abstractNumId="{CLAUSES}">{xml}</w:abstractNum>'
    numbering.insert(0, parse_xml(abstract))
    number = numbering.add_num(CLAUSES).numId
    join_list(document.styles["Heading 1"].element, number, 0)
    return number


def join_list(element, number, level):
    properties = element.get_or_add_pPr().get_or_add_numPr()
    properties.get_or_add_ilvl().val = level
    properties.get_or_add_numId().val = number


def add_clauses(document):
    number = define_clauses(document)
    document.add_heading("Scope", 1)
    join_list(document.add_paragraph("The carrier moves the goods.")._p, number, 1)
    document.add_heading("Payment", 1)
    for level, text in [
        (1, "Invoices fall due monthly."),
        (1, "Interest accrues daily."),
        (2, "on freight"),
        (2, "on storage"),
        (1, "Disputes pause nothing."),
    ]:
        join_list(document.add_paragraph(text)._p, number, level)
    for text in ["Bring rope", "Bring lanterns"]:
        document.add_paragraph(text, "List Bullet")


def add_characters(document):
    micro = '<w:r><w:sym w:font="Symbol" w:char="F06D"/></w:r>'
    paragraph(document, run("The dose is 50 "), micro, run("g at most."))
    paragraph(document, run("Quote form 47"), "<w:r><w:noBreakHyphen/></w:r>", run("83 always."))
    raised = run("6", '<w:vertAlign w:val="superscript"/>')
    paragraph(document, run("Count 10"), raised, run(" spores."))
    paragraph(document, run("Dock at "), run("Eastpier", "<w:strike/>"), run(" Westpier."))
    paragraph(document, run("The price "), run("secret margin ", "<w:vanish/>"), run("is firm."))


def add_review(document):
    old = f'<w:del w:id="91" {CHANGE}><w:r><w:delText>thirty</w:delText></w:r></w:del>'
    new = f'<w:ins w:id="92" {CHANGE}>{run("sixty")}</w:ins>'
    paragraph(document, run("Notice takes "), old, new, run(" days."))
    insured = document.add_paragraph("Cargo is insured.")
    document.add_comment(insured.runs, "Ask the broker first.", "Owen Reed", "OR")


def add_references(document):
    notes = (
        f"<w:footnotes {NAMESPACES}>"
        '<w:footnote w:type="separator" w:id="0"><w:p><w:r><w:separator/></w:r></w:p></w:footnote>'
        '<w:footnote w:type="continuationSeparator" w:id="1">'
        "<w:p><w:r><w:continuationSeparator/></w:r></w:p></w:footnote>"
        '<w:footnote w:id="2"><w:p><w:r><w:footnoteRef/></w:r>'
        f"{run('Measured at low tide.')}</w:p></w:footnote></w:footnotes>"
    )
    name, package = PackURI("/word/footnotes.xml"), document.part.package
    part = Part(name, CONTENT_TYPE.WML_FOOTNOTES, notes.encode(), package)
    document.part.relate_to(part, RELATIONSHIP_TYPE.FOOTNOTES)
    paragraph(document, run("The channel is deep."), '<w:r><w:footnoteReference w:id="2"/></w:r>')
    link = document.part.relate_to("https://example.com/tariff", RELATIONSHIP_TYPE.HYPERLINK, True)
    paragraph(
        document, run("See "), f'<w:hyperlink r:id="{link}">{run("the tariff")}</w:hyperlink>'
    )


def add_tables(document):
    rows = [
        ["Region", "Port", "Tonnes"],
        ["North", "Aberdeen", "310"],
        ["", "Lerwick", "275"],
        ["Both ports", "", "585"],
    ]
    table = document.add_table(4, 3, "Table Grid")
    table.cell(1, 0).merge(table.cell(2, 0))
    table.cell(3, 0).merge(table.cell(3, 1))
    for row, texts in enumerate(rows):
        for column, text in enumerate(texts):
            if text:
                table.cell(row, column).text = text
    document.add_paragraph("Packing follows.")
    outer = document.add_table(1, 2, "Table Grid")
    outer.cell(0, 0).text = "Crates"
    inner = outer.cell(0, 1).add_table(2, 2)
    for index, text in enumerate(["Oak", "14", "Pine", "29"]):
        inner.cell(*divmod(index, 2)).text = text


def text_box(text):
    """As Word writes one: a drawing, and the same again in VML for older readers."""
    content = f"<w:txbxContent><w:p>{run(text)}</w:p></w:txbxContent>"
    size = 'cx="2000000" cy="500000"'
    return f"""<w:r><mc:AlternateContent><mc:Choice Requires="wps"><w:drawing>
        <wp:anchor simplePos="0" relativeHeight="1" behindDoc="0" locked="0" layoutInCell="1"
            allowOverlap="1"><wp:simplePos x="0" y="0"/>
          <wp:positionH relativeFrom="column"><wp:posOffset>2800000</wp:posOffset></wp:positionH>
          <wp:positionV relativeFrom="paragraph"><wp:posOffset>0</wp:posOffset></wp:positionV>
          <wp:extent {size}/><wp:wrapNone/><wp:docPr id="50" name="Text Box 1"/>
          <a:graphic><a:graphicData uri="{SHAPES}"><wps:wsp><wps:cNvSpPr txBox="1"/>
            <wps:spPr><a:xfrm><a:off x="0" y="0"/><a:ext {size}/></a:xfrm>
              <a:prstGeom prst="rect"><a:avLst/></a:prstGeom></wps:spPr>
            <wps:txbx>{content}</wps:txbx><wps:bodyPr/>
          </wps:wsp></a:graphicData></a:graphic>
        </wp:anchor></w:drawing></mc:Choice>
        <mc:Fallback><w:pict><v:shape style="width:160pt;height:40pt">
          <v:textbox>{content}</v:textbox>
        </v:shape></w:pict></mc:Fallback></mc:AlternateContent></w:r>"""


def add_drawings(document):
    paragraph(document, run("Mind the box."), text_box("Fragile glassware"))
    document.add_picture(picture(), Inches(2.5))


def write_document(path):
    document = docx.Document()
    section = document.sections[0]
    section.header.paragraphs[0].text = "Harbour Freight Agreement"
    section.footer.paragraphs[0].text = "Confidential draft"
    add_clauses(document)
    add_characters(document)
    add_review(document)
    add_references(document)
    add_tables(document)
    add_drawings(document)
    document.save(path)
