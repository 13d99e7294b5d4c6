import io

import pypdf
import pytest
from PIL import Image
from pypdf.annotations import Rectangle
from pypdf.generic import ArrayObject, DecodedStreamObject, DictionaryObject, NameObject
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


def box(canvas, left=45, width=60, grey=0, alpha=1):
    canvas.saveState()
    canvas.setFillGray(grey, alpha)
    canvas.rect(left, 595, width, 18, stroke=0, fill=1)
    canvas.restoreState()


def words(canvas, text="Words."):
    canvas.drawString(50, 600, text)


def in_a_form(draw):
    def placed(canvas):
        canvas.beginForm("form")
        canvas.translate(0, -100)
        draw(canvas)
        canvas.endForm()
        canvas.saveState()
        canvas.translate(0, 100)
        canvas.doForm("form")
        canvas.restoreState()

    return placed


def clip(canvas, *rectangle):
    path = canvas.beginPath()
    path.rect(*rectangle)
    canvas.clipPath(path, stroke=0)


def picture(canvas, width, height):
    canvas.drawImage(ImageReader(Image.new("L", (4, 4))), 45, 615 - height, width, height)


@pytest.mark.parametrize(
    "draw",
    [
        white,
        in_a_form(white),
        lambda canvas: (words(canvas), box(canvas)),
        lambda canvas: (words(canvas), box(canvas, grey=1)),
        lambda canvas: (box(canvas), words(canvas)),
        lambda canvas: (words(canvas), words(canvas), box(canvas)),
        lambda canvas: (words(canvas), picture(canvas, 60, 20)),
        lambda canvas: (in_a_form(words)(canvas), box(canvas)),
        lambda canvas: (words(canvas), in_a_form(box)(canvas)),
        lambda canvas: (clip(canvas, 0, 0, 9, 9), words(canvas)),
        lambda canvas: canvas.drawString(50, 600, "Gone.", mode=3),
        lambda canvas: canvas.drawString(50, -600, "Gone."),
        lambda canvas: (canvas.setFontSize(0.1), canvas.drawString(50, 600, "Gone.")),
        lambda canvas: (canvas.setFillAlpha(0), canvas.drawString(50, 600, "Gone.")),
        lambda canvas: canvas.textAnnotation("Gone.", Rect=(50, 600, 90, 620)),
    ],
)
def test_what_cannot_be_seen_is_left_out(draw):
    assert read(draw).text == "Kept.\n"


@pytest.mark.parametrize(
    "draw",
    [
        lambda canvas: (box(canvas, grey=0.8), words(canvas)),
        lambda canvas: (words(canvas), box(canvas, alpha=0.3)),
        lambda canvas: (words(canvas), box(canvas, left=90)),
        lambda canvas: (words(canvas), canvas.rect(40, 590, 200, 30)),
        lambda canvas: (words(canvas), clip(canvas, 0, 0, 9, 9), box(canvas)),
        lambda canvas: (box(canvas), box(canvas, grey=1), words(canvas)),
        lambda canvas: (picture(canvas, 400, 300), words(canvas)),
        in_a_form(words),
        lambda canvas: (words(canvas), canvas.drawString(50.3, 600, "Words.")),
        lambda canvas: (words(canvas), box(canvas, grey=1), words(canvas)),
    ],
)
def test_a_shape_that_hides_nothing_takes_nothing_away(draw):
    document = read(draw)
    assert (document.text.split(), document.unread) == (["Kept.", "Words."], ())


def test_a_line_that_is_partly_covered_is_left_out_and_named():
    document = read(lambda canvas: (words(canvas, "Refunds are accepted within 60 days."), box(canvas, 200, 20)))
    assert (document.text, document.unread) == (
        "Kept.\n",
        ("page 1 has a shape over part of a line, which was left out",),
    )


def edited(change):
    writer, data = pypdf.PdfWriter(clone_from=io.BytesIO(pdf(words))), io.BytesIO()
    change(writer, writer.pages[0])
    writer.write(data)
    return read_bytes(data.getvalue(), "a.pdf").text.split()


def named(**entries):
    return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})


def test_text_under_a_filled_annotation_is_left_out():
    cover = Rectangle((45, 595, 105, 613), interior_color="000000")
    assert edited(lambda writer, page: writer.add_annotation(0, cover)) == ["Kept."]


@pytest.mark.parametrize(("state", "expected"), [("ON", ["Layer.", "After."]), ("OFF", ["After."])])
def test_a_layer_is_read_only_if_it_is_on(state, expected):
    def change(writer, page):
        layer, content = writer._add_object(named(Type=NameObject("/OCG"))), DecodedStreamObject()
        writer.root_object.update(named(OCProperties=named(D=named(**{state: ArrayObject([layer])}))))
        page["/Resources"].update(named(Properties=named(L=layer)))
        content.set_data(b"BT /F1 9 Tf 50 600 Td /OC /L BDC /P BMC EMC (Layer.) Tj EMC 0 -50 Td (After.) Tj ET")
        page.replace_contents(content)

    assert edited(change) == expected


@pytest.mark.parametrize(("size", "unread"), [(300, ("page 1 holds a picture",)), (40, ())])
def test_a_picture_among_text_is_named_but_a_logo_is_no_gap(size, unread):
    document = read(lambda canvas: picture(canvas, size, size))
    assert document.unread == unread and "pictures are neither checked nor emitted" in document.notes[-1]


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
