import io

import pytest
from PIL import Image
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Paragraph

from agentgate import Folder
from agentgate.formats import read_bytes
from agentgate.sources.file_tools import grep
from agentgate.sources.library import Library


def pdf(draw):
    data = io.BytesIO()
    canvas = Canvas(data)
    canvas.drawString(50, 700, "Kept.")
    draw(canvas)
    canvas.showPage()
    canvas.save()
    return data.getvalue()


def read(draw):
    return read_bytes(pdf(draw), "a.pdf")


def scan(canvas):
    canvas.showPage()
    canvas.drawImage(ImageReader(Image.new("L", (4, 4))), 0, 0, 595, 842)


def white(canvas):
    canvas.setFillColorRGB(1, 1, 1)
    canvas.drawString(50, 600, "White.")


def paragraph(markup):
    def draw(canvas):
        flowing = Paragraph(markup, getSampleStyleSheet()["BodyText"])
        flowing.wrapOn(canvas, 400, 100)
        flowing.drawOn(canvas, 50, 600)

    return draw


@pytest.mark.parametrize(
    "draw",
    [
        white,
        lambda canvas: canvas.drawString(50, 600, "Gone.", mode=3),
        lambda canvas: canvas.drawString(50, -600, "Gone."),
        lambda canvas: (canvas.setFontSize(0.1), canvas.drawString(50, 600, "Gone.")),
        lambda canvas: (canvas.setFillAlpha(0), canvas.drawString(50, 600, "Gone.")),
        lambda canvas: canvas.textAnnotation("Gone.", Rect=(50, 600, 90, 620)),
    ],
)
def test_what_cannot_be_seen_is_left_out(draw):
    assert read(draw).text == "Kept.\n"


def test_white_text_on_a_dark_ground_and_the_text_of_a_scan_are_kept():
    assert "White." in read(lambda canvas: (canvas.rect(40, 590, 200, 30, fill=1), white(canvas))).text
    recognised = read(lambda canvas: (scan(canvas), canvas.drawString(50, 600, "From OCR. " * 8, mode=3)))
    assert "From OCR." in recognised.text and not recognised.unread


def test_a_page_that_is_only_an_image_is_named_and_proves_no_absence(tmp_path):
    assert "page 2 is only an image" in read(scan).notes[0]
    (tmp_path / "a.pdf").write_bytes(pdf(scan))
    library = Library([Folder(tmp_path)])
    assert grep(library, "Kept").passages
    assert "proves no absence" in grep(library, "needle").text
    assert library.notes() == ["Not searched: part of a.pdf (page 2 is only an image)."]


def test_struck_text_is_marked_or_named():
    def draw(canvas):
        for left, text in ((50, "Within"), (90, "60"), (110, "30 days.")):
            canvas.drawString(left, 600, text)
        canvas.line(90, 604, 103, 604)
        canvas.line(110, 598, 150, 598)  # an underline

    assert read(draw).text.endswith("Within ~~60~~ 30 days.\n")
    assert "a line through" in read(paragraph("Within <strike>60</strike> 30 days.")).notes[0]


def test_superscripts_and_signs_keep_their_meaning():
    assert read(paragraph("$49<super>1</super> for &lt;b&gt;.")).text.endswith("$49¹ for &lt;b&gt;.\n")


def test_form_values_stand_beside_their_labels():
    def draw(canvas):
        canvas.drawString(50, 600, "Notice period:")
        canvas.drawString(200, 600, "days")
        canvas.acroForm.textfield(name="notice", value="30", x=140, y=595, width=50, height=18)
        canvas.acroForm.textfield(name="city", tooltip="City", value="Leeds", x=140, y=400)
        canvas.acroForm.textfield(name="secret", value="Gone", x=140, y=300, annotationFlags="hidden")
        canvas.acroForm.checkbox(name="Signed", checked=True, x=140, y=200)

    assert " ".join(read(draw).text.split()) == "Kept. Notice period: 30 days City: Leeds Signed: Yes"
