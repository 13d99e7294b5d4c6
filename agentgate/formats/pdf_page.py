"""The lines of one PDF page as a reader sees them, with what was filled into its form.

pypdf extracts all text, visible or not. `_Drawing` follows the page's painting operators as pypdf runs them: it blanks
text that cannot be seen, and notes thin lines, which may strike text out. `PdfPage` groups what is left into lines.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from agentgate.formats.markdown import is_monospaced

_Matrix = Sequence[float]

_SHOWS = (b"Tj", b"TJ", b"'", b'"')
_FILLS = (b"f", b"F", b"f*", b"B", b"B*", b"b", b"b*")
_ENDS_PATH = (*_FILLS, b"S", b"s", b"n")
_WHITES = {b"g": [1], b"rg": [1, 1, 1], b"k": [0, 0, 0, 0], b"sc": [1, 1, 1], b"scn": [1, 1, 1]}
_INVISIBLE_MODES = (3, 7)
_SMALLEST_SIZE = 1  # in points, as is the next
_THICKEST_LINE = 2
_MOST_SHAPES = 2000

_STAMP_CHARS = 60  # a page number or a stamp on a scan
_HIDDEN_FLAGS = 0b100010
_PASSWORD_FLAG = 1 << 13
_MOST_PARENTS = 20
# In font sizes.
_LOWEST_STRIKE, _HIGHEST_STRIKE = 0.15, 0.55
_NARROW_LETTER = 0.35
_SLACK = 0.4


class _Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    @classmethod
    def around(cls, points: Sequence[tuple[float, float]]) -> "_Box":
        across, up = zip(*points, strict=True)
        return cls(min(across), min(up), max(across), max(up))

    @classmethod
    def of(cls, numbers: Sequence[Any]) -> "_Box":
        return cls.around([(float(x), float(y)) for x, y in zip(numbers[::2], numbers[1::2], strict=False)])

    @property
    def area(self) -> float:
        return (self.right - self.left) * (self.top - self.bottom)

    def holds(self, x: float, y: float, margin: float = 0) -> bool:
        return self.left - margin <= x <= self.right + margin and self.bottom - margin <= y <= self.top + margin


def _transform(x: float, y: float, matrix: _Matrix) -> tuple[float, float]:
    return x * matrix[0] + y * matrix[2] + matrix[4], x * matrix[1] + y * matrix[3] + matrix[5]


def _scale(outer: _Matrix, inner: _Matrix) -> float:
    return math.hypot(inner[2], inner[3]) * math.hypot(outer[2], outer[3])


@dataclass(frozen=True)
class _GraphicsState:
    is_white: bool = False
    is_clear: bool = False
    mode: int = 0
    size: float = 12
    rise: float = 0


class _Drawing:
    """`before` and `after` are pypdf's visitors. Text that cannot be seen is taken out before pypdf reads it."""

    def __init__(self, page: Any, *, is_scan: bool = False) -> None:
        """In a scan, the invisible text is what OCR made of the image."""
        self.page = _Box.of(page.cropbox)
        self.rules: list[_Box] = []
        """Thin horizontal lines."""
        self.has_picture = self.has_large_picture = False
        self.shown = self.invisible = 0
        self.rise = 0.0
        """Of the text that was shown last."""
        self.depth = 0
        """Inside a form, positions are not the page's."""
        self._is_scan = is_scan
        states = _entry(_entry(page, "/Resources", {}), "/ExtGState", {})
        self._opacities = {name: each.get_object().get("/ca") for name, each in states.items()}
        self._state, self._saved = _GraphicsState(), list[_GraphicsState]()
        self._path: list[tuple[float, float]] = []
        self._painted: list[_Box] = []

    def before(self, operator: bytes, operands: list[Any], outer: _Matrix, inner: _Matrix) -> None:
        try:
            if operator in _SHOWS:
                self._show(operator, operands, outer, inner)
            else:
                self._set(operator, operands)
                self._paint(operator, operands, outer)
        except (TypeError, ValueError, IndexError):  # a viewer, too, passes over a malformed operation
            return

    def after(self, operator: bytes, operands: list[Any], outer: _Matrix, inner: _Matrix) -> None:
        if operator == b"Do":
            self.depth -= 1
            self._set(b"Q", [])

    def _set(self, operator: bytes, operands: list[Any]) -> None:
        state = self._state
        if operator in (b"q", b"Do"):
            self._saved.append(state)
        elif operator == b"Q" and self._saved:
            self._state = self._saved.pop()
        elif operator in _WHITES or operator == b"cs":
            self._state = replace(state, is_white=operands == _WHITES.get(operator))
        elif operator == b"gs" and not self.depth and (opacity := self._opacities.get(operands[0])) is not None:
            self._state = replace(state, is_clear=opacity == 0)
        elif operator == b"Tr":
            self._state = replace(state, mode=int(operands[0]))
        elif operator == b"Tf":
            self._state = replace(state, size=abs(float(operands[1])))
        elif operator == b"Ts":
            self._state = replace(state, rise=float(operands[0]))

    def _paint(self, operator: bytes, operands: list[Any], outer: _Matrix) -> None:
        if operator in (b"m", b"l", b"c", b"v", b"y"):
            self._path.append(_transform(float(operands[-2]), float(operands[-1]), outer))
        elif operator == b"re":
            x, y, width, height = map(float, operands)
            self._path += [_transform(x, y, outer), _transform(x + width, y + height, outer)]
        elif operator in _ENDS_PATH and self._path:
            box, self._path = _Box.around(self._path), []
            if operator in _FILLS and not self._state.is_white:
                self._cover(box)
            if operator != b"n" and not self.depth and box.top - box.bottom <= _THICKEST_LINE < box.right - box.left:
                self.rules += [box] if len(self.rules) < _MOST_SHAPES else []
        elif operator in (b"Do", b"INLINE IMAGE", b"sh"):
            box = self.page if operator == b"sh" else _Box.around([_transform(0, 0, outer), _transform(1, 1, outer)])
            self._cover(box)
            self.has_picture = True
            self.has_large_picture |= operator != b"sh" and box.area > self.page.area / 2
            self.depth += operator == b"Do"

    def _cover(self, box: _Box) -> None:
        if self.depth or len(self._painted) > _MOST_SHAPES:
            self._painted = [self.page]
        else:
            self._painted.append(box)

    def _show(self, operator: bytes, operands: list[Any], outer: _Matrix, inner: _Matrix) -> None:
        strings = operands[-1] if operator == b"TJ" else operands[-1:]
        length = sum(len(each) for each in strings if isinstance(each, str | bytes))
        is_invisible = self._state.mode in _INVISIBLE_MODES or (self._state.is_clear and self._state.mode == 0)
        self.invisible += length * is_invisible
        if not self._is_scan if is_invisible else self._is_out_of_sight(length, outer, inner):
            operands[-1] = type(operands[-1])() if operator == b"TJ" else b""
        else:
            self.shown, self.rise = self.shown + length, self._state.rise

    def _is_out_of_sight(self, length: int, outer: _Matrix, inner: _Matrix) -> bool:
        if self.depth:
            return False
        x, y = _transform(inner[4], inner[5], outer)
        size = self._state.size * _scale(outer, inner)
        is_blank = self._state.is_white and self._state.mode == 0
        return (
            size < _SMALLEST_SIZE
            or not self.page.holds(x, y, margin=size * (length if x < self.page.left else 2))
            or (is_blank and not any(box.holds(x, y, margin=size) for box in self._painted))
        )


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
        self._read(page, _Drawing(page))
        if self._drawing.has_picture and self._drawing.invisible > self._drawing.shown:
            self._read(page, _Drawing(page, is_scan=True))
        drawing = self._drawing
        # pypdf does not look at a page with no resources, which can still draw an inline image.
        may_have_picture = drawing.has_picture or (not _entry(page, "/Resources") and "/Contents" in page)
        if (may_have_picture and not self.lines) or (drawing.has_large_picture and drawing.shown < _STAMP_CHARS):
            self.unread.append("is only an image")
        listed = _entry(page, "/Annots")
        annotations = [each.get_object() for each in listed] if isinstance(listed, list) else []
        shown = [each for each in annotations if isinstance(each, dict) and not _entry(each, "/F", 0) & _HIDDEN_FLAGS]
        for rule in (*drawing.rules, *(rule for each in shown for rule in _strike_outs(each))):
            for line in self.lines:
                self._strike(line, rule)
        for widget in (each for each in shown if each.get("/Subtype") == "/Widget"):
            self._fill_in(widget)

    def _read(self, page: Any, drawing: _Drawing) -> None:
        self.lines: list[Line] = []
        self._drawing, self._is_open, self._last_left = drawing, False, 0.0
        page.extract_text(
            visitor_text=self._visit, visitor_operand_before=drawing.before, visitor_operand_after=drawing.after
        )

    def _visit(self, text: str, outer: _Matrix, inner: _Matrix, font: Any, size: float) -> None:
        left, height = _transform(inner[4], inner[5], outer)
        size *= _scale(outer, inner)
        for index, part in enumerate(text.split("\n")):
            self._is_open &= index == 0
            is_first = bool(part.strip()) and not self._is_open
            if is_first:
                self.lines.append(Line(height, size))
                self._is_open = True
            if self._is_open and part:
                line, is_code = self.lines[-1], is_monospaced(font and str(font.get("/BaseFont")))
                is_placed = (is_first or left != self._last_left) and not self._drawing.depth
                baseline = height + self._drawing.rise
                is_raised = size < 0.95 * line.size and 0.15 < (baseline - line.height) / line.size < 0.7
                line.pieces.append(Piece(part, is_code, left if is_placed else None, baseline, size, is_raised))
                self._last_left = left

    def _strike(self, line: Line, rule: _Box) -> None:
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
        text, box = " ".join(", ".join(values).split()), _Box.of(_entry(widget, "/Rect", [0, 0]))
        beside = (line for line in self.lines if box.bottom - line.size / 2 <= line.height <= box.top - line.size / 3)
        for line in () if is_button else beside:
            if before := [at for at, piece in enumerate(line.pieces) if (piece.left or 0) < box.left]:
                line.pieces.insert(before[-1] + 1, Piece(f" {text} ", left=box.left))
                return
        label = _inherited(widget, "/TU") or _inherited(widget, "/T") or "Field"
        line = Line(-100.0 * (len(self.lines) + 1), 10, [Piece(f"{label}: {text.lstrip('/') if is_button else text}")])
        if all(each.pieces != line.pieces for each in self.lines):  # each button of a group has the group's value
            self.lines.append(line)


def _entry(dictionary: Any, key: str, default: Any = None) -> Any:
    return dictionary[key] if key in dictionary else default  # noqa: SIM401  (`get` leaves a reference unresolved)


def _inherited(widget: Any, key: str) -> Any:
    for _ in range(_MOST_PARENTS):
        if key in widget or "/Parent" not in widget:
            break
        widget = widget["/Parent"]
    return _entry(widget, key)


def _strike_outs(annotation: Any) -> Iterator[_Box]:
    corners = _entry(annotation, "/QuadPoints", ()) if annotation.get("/Subtype") == "/StrikeOut" else ()
    return (_Box.of(corners[at : at + 8]) for at in range(0, len(corners) - 7, 8))
