"""Follows what a PDF page paints, to tell which of its text can be seen and where a line runs through it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

Matrix = Sequence[float]

_SHOWS = (b"Tj", b"TJ", b"'", b'"')
_FILLS = (b"f", b"F", b"f*", b"B", b"B*", b"b", b"b*")
_ENDS_PATH = (*_FILLS, b"S", b"s", b"n")
_WHITES = {b"g": [1], b"rg": [1, 1, 1], b"k": [0, 0, 0, 0], b"sc": [1, 1, 1], b"scn": [1, 1, 1]}
_INVISIBLE_MODES = (3, 7)
_SMALLEST_SIZE = 1  # in points, as is the next
_THICKEST_LINE = 2
_MOST_SHAPES = 2000


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    @classmethod
    def around(cls, points: Sequence[tuple[float, float]]) -> "Box":
        across, up = zip(*points, strict=True)
        return cls(min(across), min(up), max(across), max(up))

    @classmethod
    def of(cls, numbers: Sequence[Any]) -> "Box":
        return cls.around([(float(x), float(y)) for x, y in zip(numbers[::2], numbers[1::2], strict=False)])

    @property
    def area(self) -> float:
        return (self.right - self.left) * (self.top - self.bottom)

    def holds(self, x: float, y: float, margin: float = 0) -> bool:
        return self.left - margin <= x <= self.right + margin and self.bottom - margin <= y <= self.top + margin


def placed(x: float, y: float, matrix: Matrix) -> tuple[float, float]:
    return x * matrix[0] + y * matrix[2] + matrix[4], x * matrix[1] + y * matrix[3] + matrix[5]


def scale(outer: Matrix, inner: Matrix) -> float:
    return math.hypot(inner[2], inner[3]) * math.hypot(outer[2], outer[3])


@dataclass(frozen=True)
class _GraphicsState:
    is_white: bool = False
    is_clear: bool = False
    mode: int = 0
    size: float = 12
    rise: float = 0


class Drawing:
    """`before` and `after` are pypdf's visitors. Text that cannot be seen is taken out before pypdf reads it."""

    def __init__(self, page: Any, *, is_scan: bool = False) -> None:
        """In a scan, the invisible text is what OCR made of the image."""
        self.page = Box.of(page.cropbox)
        self.rules: list[Box] = []
        """Thin level lines."""
        self.has_picture = self.has_large_picture = False
        self.shown = self.invisible = 0
        self.rise = 0.0
        """Of the text that was shown last."""
        self.depth = 0
        """Inside a form, positions are not the page's."""
        self._is_scan = is_scan
        states = _resolved(page.get("/Resources")).get("/ExtGState")
        self._opacities = {name: each.get_object().get("/ca") for name, each in _resolved(states).items()}
        self._state, self._saved = _GraphicsState(), list[_GraphicsState]()
        self._path: list[tuple[float, float]] = []
        self._painted: list[Box] = []

    def before(self, operator: bytes, operands: list[Any], outer: Matrix, inner: Matrix) -> None:
        try:
            if operator in _SHOWS:
                self._show(operator, operands, outer, inner)
            else:
                self._set(operator, operands)
                self._paint(operator, operands, outer)
        except (TypeError, ValueError, IndexError):  # a viewer, too, passes over a malformed operation
            return

    def after(self, operator: bytes, operands: list[Any], outer: Matrix, inner: Matrix) -> None:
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

    def _paint(self, operator: bytes, operands: list[Any], outer: Matrix) -> None:
        if operator in (b"m", b"l", b"c", b"v", b"y"):
            self._path.append(placed(float(operands[-2]), float(operands[-1]), outer))
        elif operator == b"re":
            x, y, width, height = map(float, operands)
            self._path += [placed(x, y, outer), placed(x + width, y + height, outer)]
        elif operator in _ENDS_PATH and self._path:
            box, self._path = Box.around(self._path), []
            if operator in _FILLS and not self._state.is_white:
                self._cover(box)
            if operator != b"n" and not self.depth and box.top - box.bottom <= _THICKEST_LINE < box.right - box.left:
                self.rules += [box] if len(self.rules) < _MOST_SHAPES else []
        elif operator in (b"Do", b"INLINE IMAGE", b"sh"):
            box = self.page if operator == b"sh" else Box.around([placed(0, 0, outer), placed(1, 1, outer)])
            self._cover(box)
            self.has_picture = True
            self.has_large_picture |= operator != b"sh" and box.area > self.page.area / 2
            self.depth += operator == b"Do"

    def _cover(self, box: Box) -> None:
        if self.depth or len(self._painted) > _MOST_SHAPES:
            self._painted = [self.page]
        else:
            self._painted.append(box)

    def _show(self, operator: bytes, operands: list[Any], outer: Matrix, inner: Matrix) -> None:
        strings = operands[-1] if operator == b"TJ" else operands[-1:]
        length = sum(len(each) for each in strings if isinstance(each, str | bytes))
        is_invisible = self._state.mode in _INVISIBLE_MODES or (self._state.is_clear and self._state.mode == 0)
        self.invisible += length * is_invisible
        if not self._is_scan if is_invisible else self._is_out_of_sight(length, outer, inner):
            operands[-1] = type(operands[-1])() if operator == b"TJ" else b""
        else:
            self.shown, self.rise = self.shown + length, self._state.rise

    def _is_out_of_sight(self, length: int, outer: Matrix, inner: Matrix) -> bool:
        if self.depth:
            return False
        x, y = placed(inner[4], inner[5], outer)
        size = self._state.size * scale(outer, inner)
        is_blank = self._state.is_white and self._state.mode == 0
        return (
            size < _SMALLEST_SIZE
            or not self.page.holds(x, y, margin=size * (length if x < self.page.left else 2))
            or (is_blank and not any(box.holds(x, y, margin=size) for box in self._painted))
        )


def _resolved(dictionary: Any) -> Any:
    return dictionary.get_object() if dictionary is not None else {}
