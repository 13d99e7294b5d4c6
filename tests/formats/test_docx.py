import io
import zipfile

import pytest
from docx import Document
from docx.shared import Inches
from PIL import Image

from agentgate.formats import read_bytes

SCHEMAS = "http://schemas.openxmlformats.org"
NAMESPACES = (
    f'xmlns:w="{SCHEMAS}/wordprocessingml/2006/main" xmlns:m="{SCHEMAS}/officeDocument/2006/math" '
    f'xmlns:r="{SCHEMAS}/officeDocument/2006/relationships"'
)
STYLES = f"""<w:styles {NAMESPACES}>
<w:style w:type="character" w:styleId="Base"><w:name w:val="Base"/><w:rPr><w:vanish/></w:rPr></w:style>
<w:style w:type="character" w:styleId="Note"><w:name w:val="Note"/><w:basedOn w:val="Base"/></w:style>
<w:style w:type="paragraph" w:styleId="Old"><w:name w:val="Old"/><w:rPr><w:strike/></w:rPr></w:style></w:styles>"""


def docx(body, parts=()):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("word/document.xml", f"<w:document {NAMESPACES}><w:body>{body}</w:body></w:document>")
        for name, content in {"styles.xml": STYLES, **dict(parts)}.items():
            archive.writestr(f"word/{name}", content)
    return data.getvalue()


def read(body, parts=()):
    return read_bytes(docx(body, parts), "a.docx")


def run(text, style=""):
    return f'<w:r><w:rPr>{style}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def math(name, **parts):
    inside = "".join(f"<m:{part}><m:r><m:t>{text}</m:t></m:r></m:{part}>" for part, text in parts.items())
    return f"<m:oMath><m:{name}>{inside}</m:{name}></m:oMath>"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (run("a") + run("b", "<w:vanish/>") + run("c", '<w:vanish w:val="0"/>'), "ac"),
        (run("a") + run("b", '<w:rStyle w:val="Note"/>'), "a"),
        (run("a") + run("b", '<w:color w:val="FFFFFF"/>'), "a"),
        ('<w:pPr><w:shd w:fill="000080"/></w:pPr>' + run("a", '<w:color w:val="FFFFFF"/>'), "a"),
        (run("a") + run("b", '<w:color w:val="FFFFFF"/><w:shd w:val="clear" w:fill="auto"/>'), "a"),
        (run("a") + run("b", '<w:color w:val="000080"/><w:shd w:fill="000080"/>'), "a"),
        (run("a", '<w:highlight w:val="yellow"/>') + run("b", '<w:highlight w:val="black"/>'), "a"),
        (run("a") + run("b", '<w:sz w:val="2"/>'), "a"),
        (run("5 ") + run("m \uf0b3", '<w:rFonts w:ascii="Symbol"/>') + run("g"), "5 μ ≥g"),
        (run("$49") + run("1", '<w:position w:val="8"/>'), "$49¹"),
        (run("6", "<w:strike/>") + run("0", "<w:dstrike/>") + run("30"), "~~60~~30"),
        ('<w:pPr><w:pStyle w:val="Old"/></w:pPr>' + run("a") + run("b", '<w:strike w:val="false"/>'), "~~a~~b"),
        (f"<w:del>{run('60')}</w:del><w:ins>{run('30')}</w:ins>", "30"),
        (run("$49") + run("1", '<w:vertAlign w:val="superscript"/>'), "$49¹"),
        (f'<w:fldSimple w:instr="DOCPROPERTY V">{run("0.27.0")}</w:fldSimple>', "0.27.0"),
        (f"<w:fldSimple w:instr='HYPERLINK \"https://a.example\"'>{run('a')}</w:fldSimple>", "[a](https://a.example)"),
        (run("3") + '<w:r><w:br w:type="page"/></w:r>' + run("5"), "3  \n5"),
        (math("f", num="a+1", den="2"), "(a+1)/2"),
        (math("sSup", e="10", sup="6"), "10⁶"),
        (math("rad", deg="", e="2"), "√2"),
        (run("# 1 *a* &lt;b&gt;"), r"\# 1 \*a\* &lt;b&gt;"),
    ],
)
def test_a_paragraph_reads_as_word_shows_it(content, expected):
    document = read(f"<w:p>{content}</w:p>")
    assert (document.text, document.unread) == (f"{expected}\n", ())


def test_merged_cells():
    def cell(text, merge=""):
        return f"<w:tc><w:tcPr>{merge}</w:tcPr><w:p>{run(text)}</w:p></w:tc>"

    rows = [
        cell("Region") + cell("Setup") + cell("Monthly"),
        cell("North", '<w:vMerge w:val="restart"/>') + cell("$10", '<w:gridSpan w:val="2"/>'),
        '<w:bookmarkStart w:name="a"/>' + cell("", "<w:vMerge/>") + cell("$30") + cell("$40"),
        '<w:trPr><w:gridBefore w:val="2"/></w:trPr>' + cell("$50"),
    ]
    text = read("<w:tbl>" + "".join(f"<w:tr>{row}</w:tr>" for row in rows) + "</w:tbl>").text
    assert text.splitlines()[2:] == ["| North | $10 | $10 |", "| North | $30 | $40 |", "|  |  | $50 |"]


def test_a_footer_keeps_its_tabs_and_hides_what_is_hidden():
    line = run("v1.2") + "<w:r><w:tab/></w:r>" + run("3 May") + "<w:r><w:ptab/></w:r>" + run("4")
    footer = f"<w:ftr {NAMESPACES}><w:p>{line}{run('draft', '<w:vanish/>')}</w:p></w:ftr>"
    assert read("", {"footer1.xml": footer}).text == "# Page headers and footers\n\nv1.2 3 May 4\n"


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("c.html", "<p>In <b>30</b> days<span hidden>!</span>", "In **30** days\n\n"),
        ("c.txt", "In *30* days", "In \\*30\\* days\n\n"),
        ("c.mht", "Content-Type: text/html\nContent-Transfer-Encoding: quoted-printable\n\n<p>a=3Db", "a=b\n\n"),
        ("c.docx", docx(f"<w:p>{run('Inner')}</w:p>"), "Inner\n\n"),
        ("c.rtf", r"{\rtf1 a}", ""),
    ],
    ids=["html", "txt", "mht", "docx", "rtf"],
)
def test_an_embedded_file_is_read_in_its_place_or_named(name, content, expected):
    links = (
        f'<Relationships xmlns="{SCHEMAS}/package/2006/relationships"><Relationship Id="c" Type="t" Target="{name}"/>'
    )
    body = f'<w:p>{run("Before")}</w:p><w:altChunk r:id="c"/><w:p>{run("After")}</w:p>'
    document = read(body, {name: content, "_rels/document.xml.rels": f"{links}</Relationships>"})
    assert document.text == f"Before\n\n{expected}After\n"
    assert (name in str(document.notes)) == (not expected)


def test_what_mammoth_passes_over_is_named_but_not_an_unknown_style():
    document = read(f'<w:p><w:pPr><w:pStyle w:val="Fancy"/></w:pPr>{run("a")}<w:subDoc/></w:p>')
    assert document.notes == ("Part of the draft was not read: it holds an unknown element, w:subDoc.",)


@pytest.mark.parametrize(("shading", "expected"), [("", "| a |"), ('<w:shd w:fill="000080"/>', "| ab |")])
def test_white_text_in_a_cell_is_seen_only_on_shading(shading, expected):
    content = run("a") + run("b", '<w:color w:val="FFFFFF"/>')
    text = read(f"<w:tbl><w:tr><w:tc><w:tcPr>{shading}</w:tcPr><w:p>{content}</w:p></w:tc></w:tr></w:tbl>").text
    assert text.splitlines()[0] == expected


@pytest.mark.parametrize(("inches", "unread"), [(4, ("it holds a picture",)), (1, ())])
def test_a_picture_among_text_is_named_but_a_logo_is_no_gap(inches, unread):
    word, image, data = Document(), io.BytesIO(), io.BytesIO()
    Image.new("L", (4, 4)).save(image, "PNG")
    word.add_paragraph("See:").add_run().add_picture(image, width=Inches(inches))
    word.save(data)
    document = read_bytes(data.getvalue(), "a.docx")
    assert (document.text.strip(), document.unread, document.has_pictures) == ("See:", unread, True)


def level(depth, kind, text):
    return f'<w:lvl w:ilvl="{depth}"><w:start w:val="1"/><w:numFmt w:val="{kind}"/><w:lvlText w:val="{text}"/></w:lvl>'


def item(text, depth=0, name=1, more=""):
    numbers = f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="{name}"/></w:numPr>'
    return f"<w:p><w:pPr>{numbers}{more}</w:pPr>{run(text)}</w:p>"


NUMBERING = f"""<w:numbering {NAMESPACES}><w:abstractNum w:abstractNumId="0">
{level(0, "decimal", "%1.")}{level(1, "decimal", "%1.%2")}{level(2, "lowerRoman", "(%3)")}{level(3, "bullet", "o")}
</w:abstractNum><w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num><w:num w:numId="2"><w:abstractNumId w:val="0"/>
<w:lvlOverride w:ilvl="0"><w:startOverride w:val="7"/></w:lvlOverride></w:num></w:numbering>"""


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (item("a") + item("b") + f"<w:p>{run('Note.')}</w:p>" + item("c"), "1. a 2. b Note. 3. c"),
        (item("a") + item("b", 1) + item("c") + item("d", 1) + item("e", 2), "1. a - 1.1 b 2. c - 2.1 d - (i) e"),
        (item("a") + item("b", name=2) + item("c", name=2), "1. a 7. b 8. c"),
        (item("Fees", more='<w:pStyle w:val="Heading1"/>'), "# 1. Fees"),
        (item("a") + item("", more="<w:rPr><w:del/></w:rPr>") + item("b"), "1. a 2. b"),
        (item("a", name=0), "a"),
    ],
)
def test_items_and_headings_keep_the_numbers_that_word_shows(body, expected):
    document = read(body, {"numbering.xml": NUMBERING})
    assert (" ".join(document.text.split()), document.unread) == (expected, ())
