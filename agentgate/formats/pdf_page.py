"""The lines of one PDF page as a reader sees them, with what was filled into its form."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from agentgate.formats.markdown import is_monospaced
from agentgate.formats.pdf_drawing import Box, Drawing, Matrix, entry, product

_LARGEST_LOGO = 1 / 25  # of the page
_STAMP_CHARS = 60  # a page number or a stamp on a scan
_HIDDEN_FLAGS = 0b100010
_PASSWORD_FLAG = 1 << 13
_MOST_PARENTS = 20
# In font sizes.
_LOWEST_STRIKE, _HIGHEST_STRIKE = 0.15, 0.55
_NARROW_LETTER = 0.35
_SLACK = 0.4


@dataclass
class Piece:
    text: str
    is_code: bool = False
    left: float | None = None
    """None where the file does not say: it goes on from the piece before."""
    baseline: float = 0
    size: float = 0
    is_raised: bool = False
    is_struck: bool = False


@dataclass
class Line:
    height: float
    size: float
    pieces: list[Piece] = field(default_factory=list)

    @property
    def is_code(self) -> bool:
        return all(piece.is_code for piece in self.pieces if piece.text.strip())


class PdfPage:
    def __init__(self, page: Any) -> None:
        self.unread: list[str] = []
        """Each says what this page is or has."""
        listed = entry(page, "/Annots")
        annotations = [each.get_object() for each in listed] if isinstance(listed, list) else []
        shown = [each for each in annotations if isinstance(each, dict)]
        shown = [each for each in shown if not entry(each, "/F", default=0) & _HIDDEN_FLAGS]
        drawing = self._read(page, Drawing(page))
        for annotation in filter(_is_a_cover, shown):
            drawing.cover(Box.of(entry(annotation, "/Rect", default=[0, 0])))
        if drawing.is_partly_covered:
            self.unread.append("has a shape over part of a line, which was left out")
        is_scan = bool(drawing.pictures) and drawing.invisible > drawing.shown
        if is_scan or drawing.covered:
            drawing = self._read(page, Drawing(page, drawing.covered, is_scan=is_scan))
        self.has_picture = bool(drawing.pictures) and not is_scan
        self._name_pictures(page, drawing)
        for rule in (*drawing.rules, *(rule for each in shown for rule in _strike_outs(each))):
            for line in self.lines:
                self._strike(line, rule)
        for widget in (each for each in shown if each.get("/Subtype") == "/Widget"):
            self._fill_in(widget)

    def _name_pictures(self, page: Any, drawing: Drawing) -> None:
        large = [box for box in drawing.pictures if box.area > drawing.page.area * _LARGEST_LOGO]
        is_stamped = drawing.shown < _STAMP_CHARS and any(box.area > drawing.page.area / 2 for box in large)
        # pypdf does not look at a page with no resources, which can still draw an inline image.
        is_drawn = drawing.pictures or drawing.has_figures or (not entry(page, "/Resources") and "/Contents" in page)
        if is_stamped or (is_drawn and not self.lines):
            self.unread.append("is only an image")
        elif any(not any(box.meets(run.box) for run in drawing.runs.values()) for box in large):  # or it is a ground
            self.unread.append("holds a picture")

    def _read(self, page: Any, drawing: Drawing) -> Drawing:
        self.lines: list[Line] = []
        self._drawing, self._is_open, self._last_left = drawing, False, 0.0
        page.extract_text(
            visitor_text=self._visit, visitor_operand_before=drawing.before, visitor_operand_after=drawing.after
        )
        return drawing

    def _visit(self, text: str, outer: Matrix, inner: Matrix, font: Any, size: float) -> None:
        matrix = product(product(inner, outer), self._drawing.state.form)
        (left, height), size = matrix[4:], size * math.hypot(*matrix[2:4])
        is_beside = bool(self.lines) and self.lines[-1].height == height and left > self._last_left
        if is_beside and not self._is_open and text.strip():  # pypdf 7.0 ends a line at each T*, wherever text goes on
            text, self._is_open = f" {text.lstrip()}", True
        for index, part in enumerate(text.split("\n")):
            self._is_open &= index == 0
            is_first = bool(part.strip()) and not self._is_open
            if is_first:
                self.lines.append(Line(height, size))
                self._is_open = True
            if self._is_open and part:
                line, is_code = self.lines[-1], is_monospaced(font and str(font.get("/BaseFont")))
                is_placed = is_first or left != self._last_left
                baseline = height + self._drawing.rise
                is_raised = size < 0.95 * line.size and 0.15 < (baseline - line.height) / line.size < 0.7
                line.pieces.append(Piece(part, is_code, left if is_placed else None, baseline, size, is_raised))
                self._last_left = left

    def _strike(self, line: Line, rule: Box) -> None:
        middle = (rule.bottom + rule.top) / 2
        if abs(middle - line.height) > 2 * line.size:
            return
        slack, reach = _SLACK * line.size, 0.0
        # A line that starts where no piece does is a part of a drawing, or strikes a part of a piece.
        starts_with_text = any(each.left is not None and abs(each.left - rule.left) <= slack for each in line.pieces)
        for piece in line.pieces:
            left = reach if piece.left is None else piece.left
            reach = left + len(piece.text.strip()) * _NARROW_LETTER * piece.size
            is_crossed = _LOWEST_STRIKE * piece.size < middle - piece.baseline < _HIGHEST_STRIKE * piece.size
            if not (is_crossed and piece.text.strip()) or left >= rule.right - slack / 2 or reach <= rule.left:
                continue
            if starts_with_text and piece.left is not None and rule.left - slack <= left < reach <= rule.right + slack:
                piece.is_struck = True
            else:
                self.unread.append("has a line through words that were read as if they stood")

    def _fill_in(self, widget: Any) -> None:
        value, is_button = _inherited(widget, "/V"), _inherited(widget, "/FT") == "/Btn"
        values = [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str) and each]
        if not values or (_inherited(widget, "/Ff") or 0) & _PASSWORD_FLAG:
            return
        text, box = " ".join(", ".join(values).split()), Box.of(entry(widget, "/Rect", default=[0, 0]))
        beside = (line for line in self.lines if box.bottom - line.size / 2 <= line.height <= box.top - line.size / 3)
        for line in () if is_button else beside:
            if before := [at for at, piece in enumerate(line.pieces) if (piece.left or 0) < box.left]:
                line.pieces.insert(before[-1] + 1, Piece(f" {text} ", left=box.left))
                return
        label = _inherited(widget, "/TU") or _inherited(widget, "/T") or "Field"
        line = Line(-100.0 * (len(self.lines) + 1), 10, [Piece(f"{label}: {text.lstrip('/') if is_button else text}")])
        if all(each.pieces != line.pieces for each in self.lines):  # each button of a group has the group's value
            self.lines.append(line)


def _is_a_cover(annotation: Any) -> bool:
    """A filled rectangle, or a redaction that was marked and never applied."""
    is_filled = entry(annotation, "/IC") and entry(annotation, "/CA", default=1) == 1
    return bool(annotation.get("/Subtype") == "/Redact" or (annotation.get("/Subtype") == "/Square" and is_filled))


def _inherited(widget: Any, key: str) -> Any:
    for _ in range(_MOST_PARENTS):
        if key in widget or "/Parent" not in widget:
            break
        widget = widget["/Parent"]
    return entry(widget, key)


def _strike_outs(annotation: Any) -> Iterator[Box]:
    corners = entry(annotation, "/QuadPoints", default=()) if annotation.get("/Subtype") == "/StrikeOut" else ()
    return (Box.of(corners[at : at + 8]) for at in range(0, len(corners) - 7, 8))
