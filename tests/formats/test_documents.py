import io
import sys
import zipfile

import docx
import pypdf
import pytest
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import PageBreak, Paragraph, SimpleDocTemplate

from agentgate import InputError
from agentgate.formats import pdf, read_bytes


def place(document, piece):
    return document.place_at(document.text.index(piece))


def saved(save):
    buffer = io.BytesIO()
    save(buffer)
    return buffer.getvalue()


PAGE = b"""<!DOCTYPE html><title>Tab</title><style>p {}</style><script>hidden()</script>
<h1>Plan</h1><p>First.<p>Call <code>get_user</code> with max_age
  &lt; 5 &amp; see <a href="https://example.org/a">this</a>.
<ul><li>one<li>two</ul>
<table><tr><td>Package<td>Version<tr><td>httpx<td>0.28.1</table>
<pre><code class="language-python">run(a=1)
</code></pre>"""


@pytest.mark.parametrize("name", ["plan.HTML", "standard input"])
def test_html_becomes_markdown_with_places(name):
    document = read_bytes(PAGE, name)
    assert document.text == (
        "# Plan\n\nFirst.\n\nCall `get_user` with max_age < 5 & see [this](https://example.org/a).\n\n- one\n- two\n\n"
        "| Package | Version |\n| --- | --- |\n| httpx | 0.28.1 |\n\n```python\nrun(a=1)\n```\n"
    )
    assert [place(document, piece) for piece in ("Plan", "get_user", "two", "0.28.1", "run(")] == [
        'heading "Plan"',
        *(f'{each} under "Plan"' for each in ("paragraph 2", "list item 2", "table 1, row 2", "code block 1")),
    ]


def test_html_nesting_is_limited_but_omitted_end_tags_are_not_nesting():
    assert read_bytes(b"<div>" * 200 + b"deep", "a.html").text == "deep\n"
    assert read_bytes(b"<ul>" + b"<li>a" * 300, "a.html").text == "- a\n" * 300
    with pytest.raises(InputError, match="nest more than 200"):
        read_bytes(b"<div>" * 201, "a.html")


@pytest.mark.parametrize("opening", [b"<a ", b"<!--"])
def test_html_that_never_closes_a_tag_is_refused(opening):
    with pytest.raises(InputError, match="never closed"):
        read_bytes(opening * 1000, "a.html")


def word_file():
    word = docx.Document()
    word.add_heading("Plan", 1)
    paragraph = word.add_paragraph("Call ")
    for piece in ("get_", "user"):
        paragraph.add_run(piece).font.name = "Consolas"
    paragraph.add_run(" once.")
    word.add_paragraph("one", style="List Bullet")
    for cell, text in zip(word.add_table(2, 2)._cells, ("Package", "Version", "httpx", "0.28.1"), strict=True):
        cell.text = text
    word.sections[0].footer.paragraphs[0].text = "Questions: help@example.org"
    return saved(word.save)


def test_docx_keeps_code_structure_and_footers():
    document = read_bytes(word_file(), "plan.docx")
    assert document.text == (
        "# Plan\n\nCall `get_user` once.\n\n- one\n\n| Package | Version |\n| --- | --- |\n| httpx | 0.28.1 |\n\n"
        "# Page headers and footers\n\nQuestions: help@example.org\n"
    )
    assert place(document, "get_user") == 'paragraph 1 under "Plan"'


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b" " * 20_000_001, "expands to more than"),
        (b'<!DOCTYPE a [<!ENTITY b "c">]><a/>', "entities"),
        (b"<a", "damaged"),
    ],
    ids=["expansion", "entities", "damage"],
)
def test_a_bad_docx_is_refused(content, message):
    def save(buffer):
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("word/document.xml", content)

    with pytest.raises(InputError, match=message):
        read_bytes(saved(save), "plan.docx")


def pdf_file():
    style = getSampleStyleSheet()
    story = [
        Paragraph("Plan", style["Heading1"]),
        Paragraph("Call <font name='Courier'>get_user</font> once. " + "More words. " * 12, style["BodyText"]),
        Paragraph("Second paragraph.", style["BodyText"]),
        PageBreak(),
        Paragraph("We pin httpx 0.28.1.", style["BodyText"]),
    ]
    return saved(lambda buffer: SimpleDocTemplate(buffer).build(story))


def test_pdf_keeps_code_paragraphs_and_pages():
    document = read_bytes(pdf_file(), "standard input")
    assert [" ".join(each.split()) for each in document.text.split("\n\n")] == [
        "Plan",
        "Call `get_user` once." + " More words." * 12,
        "Second paragraph.",
        "We pin httpx 0.28.1.",
    ]
    assert (place(document, "get_user"), place(document, "httpx")) == ("page 1", "page 2")


def test_a_pdf_with_no_text_is_refused():
    def save(buffer):
        canvas = Canvas(buffer)
        canvas.rect(10, 10, 100, 100)
        canvas.save()

    with pytest.raises(InputError, match="OCR"):
        read_bytes(saved(save), "scan.pdf")


def test_an_encrypted_pdf_is_refused():
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(pdf_file()))
    writer.encrypt("password")
    with pytest.raises(InputError, match="encrypted"):
        read_bytes(saved(writer.write), "plan.pdf")


@pytest.mark.parametrize("limit", ["MAX_PAGES", "MAX_CONTENT_BYTES"])
def test_pdf_limits(limit, monkeypatch):
    monkeypatch.setattr(pdf, limit, 1)
    with pytest.raises(InputError, match="more than 1 "):
        read_bytes(pdf_file(), "plan.pdf")


@pytest.mark.parametrize(("module", "extra"), [("mammoth", "docx"), ("pypdf", "pdf")])
def test_a_missing_extra_is_named(module, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf"agentgate-verify\[{extra}\]"):
        read_bytes(b"", f"plan.{extra}")
